"""One run of one command, and how its result reaches the user."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterable, Mapping
from typing import TextIO

import click

import prereg
from prereg import render
from prereg.model.errors import PreregError, UsageError
from prereg.render import terminal

# The report in the answer of any other command comes from the whole history.
_EVERYDAY = ("gate", "status", "mask", "record", "run", "allocate")


class Call:
    """The options that all commands share, and the ways in which a command can end."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.study_id: str | None = None
        self.offline = False
        self.progress = terminal.ProgressBar().draw
        self._study: prereg.Study | None = None
        self._is_everyday = False

    @property
    def study(self) -> prereg.Study:
        """Return the study that the command works on."""
        if self._study is None:
            self._is_everyday = click.get_current_context().info_name in _EVERYDAY
            # Stop as for Ctrl-C, so that scratch copies of the data are removed.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            study = prereg.Study(self.study_id, offline=self.offline, progress=self.progress)
            self._study = study._for_one_command()
        return self._study

    def show(self, lines: Iterable[str]) -> None:
        """Print lines before the answer. With --json they go to standard error."""
        stream: TextIO = sys.stderr if self.as_json else sys.stdout
        terminal.write(lines, stream)

    def answer(self, lines: Iterable[str], fields: Mapping[str, object], exit_code: int = 0) -> int:
        """Print the lines, or with --json the fields, and return the exit code."""
        if self.as_json:
            lines = [render.json_output.dumps(self._with_study(fields), exit_code)]
        terminal.write(lines)
        return exit_code

    def done(self, step: prereg.Step) -> int:
        """Print what the command did, and return 0."""
        if self.study_id and step.next.startswith("prereg "):  # it may be one study of several
            step = step._replace(next=f"{step.next} --study {self.study_id}")
        return self.answer(render.text.step_lines(step), step._asdict())

    def failed(self, error: PreregError) -> int:
        """Print the error, and return its exit code."""
        terminal.write(terminal.error_lines(error), sys.stderr)
        if not self.as_json:
            return error.exit_code
        fields = render.json_output.error_fields(error, self._reports())
        return self.answer([], fields, error.exit_code)

    def confirmed(self, yes: bool, question: str) -> bool:
        """Return True if the user gave --yes, or agrees to the question at a terminal."""
        if yes:
            return True
        if not sys.stdin.isatty():
            raise UsageError(
                "this cannot be undone, and there is no terminal at which to ask", "add --yes"
            )
        return click.confirm(question, err=True)

    def _with_study(self, fields: Mapping[str, object]) -> Mapping[str, object]:
        """Return the fields with the study as it now stands, which every answer about one has."""
        if "studies" in fields:
            return fields
        reports = self._reports()
        if not reports:
            return fields
        return {"verdict": reports[0].verdict, **fields, "studies": reports}

    def _reports(self) -> list[prereg.StudyReport]:
        """Return the study's report in a list, which is empty if no study can be judged."""
        if self._study is None:
            return []
        try:
            return [self._study.report(use_checkpoint=self._is_everyday)]
        except PreregError:
            return []
