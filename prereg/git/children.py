"""A git command that runs beside us, and whose output cannot end early without an error."""

from __future__ import annotations

import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from prereg.git import process

if sys.platform == "linux":
    import fcntl
if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_PIPE_BYTES = 2**20
_BUFFER_BYTES = 2**16
# Whenever git stops at something that is damaged or missing in a repository, it names it.
_ABOUT_AN_OBJECT = re.compile(
    rb"[0-9a-f]{40}|\b(object|tree|commit|revision|pack|packfile|delta)\b"
)


class Child:
    """A running git command. The caller must close it."""

    def __init__(
        self,
        args: Iterable[str],
        env: Mapping[str, str],
        stdin: IO[bytes] | int,
        stdout: IO[bytes] | int,
    ) -> None:
        # Unlike a pipe, a file never makes git wait.
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        with process.starting("git", None, env) as executable:
            self._git = subprocess.Popen(
                ["git", *args],
                executable=executable,
                bufsize=0,
                stdin=stdin,
                stdout=stdout,
                stderr=self._complaints,
                env=env,
            )
        if sys.platform == "linux" and self._git.stdout:
            with suppress(OSError):  # a wide pipe lets git run ahead; the system may refuse one
                fcntl.fcntl(self._git.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self.output: IO[bytes] = io.BufferedReader(_Output(self, self._git.stdout), _BUFFER_BYTES)

    def send(self, request: bytes) -> None:
        """Write a request that fits a pipe. If git has died, reading its reply says why."""
        assert self._git.stdin
        with suppress(OSError):
            self._git.stdin.write(request)

    def succeeded(self) -> bool:
        """Wait for git, and return False if it stopped at an object that is damaged or missing.

        Raise ProgramBroke if it stopped for any other reason.
        """
        status = self._git.wait()
        if status == 0:
            return True
        self._complaints.seek(0)
        done = subprocess.CompletedProcess(self._git.args, status, b"", self._complaints.read())
        if process.has_broken(done) or not _ABOUT_AN_OBJECT.search(done.stderr):
            raise process.broke(done)
        return False

    def close(self) -> None:
        """End git if it still runs, and close its files."""
        self._complaints.close()
        with self._git:
            self._git.kill()


class _Output(io.RawIOBase):
    """Git's output, which looks at how git ended before it reports its own end."""

    def __init__(self, child: Child, pipe: IO[bytes] | None) -> None:
        self._child = child
        self._pipe = pipe

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        assert self._pipe
        return self._pipe.fileno()

    def readinto(self, buffer: WriteableBuffer) -> int:
        assert isinstance(self._pipe, io.FileIO)
        count = self._pipe.readinto(buffer)
        if not count:
            self._child.succeeded()
        return count

    def close(self) -> None:
        if self._pipe:
            self._pipe.close()
        super().close()
