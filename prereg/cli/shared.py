"""What all commands share: their common options, and how a result reaches the user."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from prereg.api import Study
    from prereg.model.errors import PreregError
    from prereg.model.results import Step, StudyReport

FILE = click.Path(dir_okay=False)
EXISTING_FILE = click.Path(exists=True, dir_okay=False)


class Call:
    """One run of one command."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.study_id: str | None = None
        self.offline = False
        self._study: Study | None = None

    @property
    def study(self) -> Study:
        import signal

        from prereg.api import Study
        from prereg.render.terminal import progress_bar

        signal.signal(
            signal.SIGTERM, signal.default_int_handler
        )  # so that scratch copies of the data are removed
        self._study = self._study or Study(
            self.study_id, offline=self.offline, progress=progress_bar
        )
        return self._study

    def _reports(self) -> tuple[StudyReport, ...]:
        """The study as it now stands, which every JSON answer about one includes."""
        from prereg.model.errors import PreregError

        with suppress(PreregError):
            return (self._study.report(),) if self._study else ()
        return ()

    def answer(self, lines: Iterable[str], fields: Mapping[str, Any], exit_code: int = 0) -> int:
        from prereg.render import terminal

        if not self.as_json:
            terminal.write(lines)
            return exit_code
        from prereg.render import json_output

        if "studies" not in fields and (reports := self._reports()):
            fields = {"verdict": reports[0].verdict, **fields, "studies": reports}
        terminal.write([json_output.dumps(fields, exit_code)])
        return exit_code

    def done(self, step: Step) -> int:
        from prereg.render.text import step_lines

        return self.answer(step_lines(step), step._asdict())

    def failed(self, error: PreregError) -> int:
        from prereg.render import json_output, terminal

        terminal.write(terminal.error_lines(error), sys.stderr)
        return self.answer(
            [],
            json_output.error_fields(error, self._reports() if self.as_json else ()),
            error.exit_code,
        )

    def confirmed(self, yes: bool, question: str) -> bool:
        from prereg.model.errors import UsageError

        if not yes and not sys.stdin.isatty():
            raise UsageError(
                "this cannot be undone, and there is no terminal at which to ask", "add --yes"
            )
        return yes or click.confirm(question, err=True)


def _setting(flags: list[str], name: str, **details: Any) -> click.Option:
    def store(context: click.Context, _: click.Parameter, value: object) -> None:
        if value and context.obj:
            setattr(context.obj, name, value)

    return click.Option(flags, expose_value=False, callback=store, **details)


def command(
    *examples: str, name: str | None = None, study: bool = True, offline: bool = False
) -> Callable[[Callable[..., int]], click.Command]:
    """The function takes the `Call` first, and gives the exit code."""

    def make(function: Callable[..., int]) -> click.Command:
        epilog = "\b\nExample:\n" + "\n".join(f"  {example}" for example in examples)
        made = click.command(name, epilog=epilog)(click.pass_obj(function))
        if study:
            made.params.append(
                _setting(
                    ["--study"], "study_id", metavar="ID", help="Which study, if there are several."
                )
            )
        made.params += [
            _setting(
                ["--offline"],
                "offline",
                is_flag=True,
                hidden=not offline,
                help="Contact no witness or remote.",
            ),
            _setting(["--json"], "as_json", is_flag=True, help="Print one JSON object."),
        ]
        return made

    return make
