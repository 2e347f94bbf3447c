"""Runs the collection's command in its copy, and outlives the signals that stop it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from prereg.checkout.collecting.run_folder import RunFolder, remove
from prereg.checkout.collecting.starting import collection_of
from prereg.checkout.quick_gate import Pass
from prereg.checkout.scripts.installers import may_install
from prereg.checkout.scripts.script_environment import Environment
from prereg.checkout.scripts.script_variables import variables_for
from prereg.checkout.scripts.stand_ins import StandIns
from prereg.git.programs import command_program
from prereg.model.errors import Refused, SetupError, UsageError
from prereg.model.findings import AMEND
from prereg.model.study_file import StudyFile

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_CANNOT_START = 126  # A shell gives this status too.


class Launch(NamedTuple):
    """A command that is ready to start."""

    words: list[str]
    folder: Path
    variables: dict[str, str]


def prepared_launch(
    checkout: Path,
    folder: RunFolder,
    arguments: Sequence[str],
    passed: Pass,
    environment: Environment,
) -> Launch:
    """Return the frozen command with its arguments, or refuse if it could not start."""
    study = passed.study
    collection = collection_of(study)
    if not collection.command:
        raise UsageError(
            f"study {study.id} has no `command` under [collection]",
            f"add one and run `{AMEND}`, or collect from Python, inside `with prereg.run():`",
        )
    for name in ("guard", "ipython"):  # what the last run's stand-ins left
        remove(folder.path / name)
    code = [*passed.note.frozen, *environment.committed]
    installs = may_install(study, collection.command, code, folder.copy)
    stand_ins = StandIns(checkout, folder.copy, may_install=installs)
    for installed in environment.installed:
        stand_ins.add(installed)
    for word in collection.command:
        stand_ins.add_around(word)

    _refuse_unfrozen_files(study, collection.command, checkout, folder.copy)

    working = folder.copy / study.folder
    variables = variables_for(study._replace(env=collection.env), stand_ins, working)
    del variables["PREREG_OUT"]
    words = [stand_ins.redirected(word) for word in (*collection.command, *arguments)]
    try:
        found = command_program(words[0], working, variables)
    except FileNotFoundError:
        raise SetupError(
            f"the collection command {collection.command[0]!r} cannot start, so no run began",
            "install it; if it is a file of this repository, it must be executable and frozen",
        ) from None
    return Launch([found, *words[1:]], working, variables)


def _refuse_unfrozen_files(
    study: StudyFile, command: Sequence[str], checkout: Path, copy: Path
) -> None:
    for word in command:
        path = Path(study.folder, word)
        is_here = os.path.isfile(checkout / path)  # noqa: PTH113 (this one accepts any text)
        if is_here and not os.path.lexists(copy / path) and not study.is_outcome(path.as_posix()):
            message = f"the collection command names {word}, which is not frozen, so no run began"
            hint = f"list it under `protocol`, and run `{AMEND}`"
            raise Refused(message, hint, code="script-not-frozen")


class Runner:
    """Passes the signals that would stop prereg on to the command, so that its end is recorded."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Handle those signals inside the block. Only the main thread can."""
        earlier = {}
        if threading.current_thread() is threading.main_thread():
            for name in _STOPPING:
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) != signal.SIG_IGN:
                    earlier[number] = signal.signal(number, self._pass_on)
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def run(
        self, launch: Launch, own: Mapping[str, str], lock: Sequence[int], stdout: int | None
    ) -> int:
        """Return the command's exit status, which is -N if signal N stopped it."""
        # What came through a pipe would be an input that is neither frozen nor on record.
        stdin = None if os.isatty(0) else subprocess.DEVNULL
        try:
            self._child = subprocess.Popen(
                launch.words,
                cwd=launch.folder,
                env={**launch.variables, **own},
                stdin=stdin,
                stdout=stdout,
                pass_fds=lock,
            )
        except OSError as error:
            print(f"prereg: {launch.words[0]} cannot start: {error.strerror}", file=sys.stderr)
            return _CANNOT_START
        return self._child.wait()

    def _pass_on(self, number: int, frame: FrameType | None) -> None:
        if self._child and not _reaches_the_command(number):
            self._child.send_signal(number)


def _reaches_the_command(number: int) -> bool:
    """Return True for a signal that the terminal sends to the command too, as for Ctrl-C."""
    if sys.platform == "win32":
        return number in (signal.SIGINT, signal.SIGBREAK)
    with suppress(OSError):
        return number == signal.SIGINT and os.tcgetpgrp(0) == os.getpgrp()
    return False
