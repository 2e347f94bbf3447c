"""Starts git and the signing programs, and converts the text that passes to and from them."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from prereg.git.programs import required_program
from prereg.model.errors import SetupError

# Git sets these inside hooks. They would send a command about one repository to another.
_LOCATION = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
# These would change which files our pathspecs select.
_PATHSPEC_MODES = (
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
)
# By default git follows replace refs and grafts, which give a commit other parents or content.
TRUE_HISTORY = {
    "LC_ALL": "C",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.devnull + "/none",
}
# By default a partial clone fetches any object that it is asked about and lacks.
NO_NETWORK = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
TRY_AGAIN = "mend that, then run the command again"
# How programs say that the machine let them down. Git exits with 128 for these as for any error.
# What it passes on from a remote is about another machine.
_MACHINE_TROUBLE = re.compile(
    rb"^(?!remote:|ssh:).*"
    rb"(out of memory|cannot allocate memory|memory allocation failed|mmap failed"
    rb"|no space left on device|disk quota exceeded|file too large|input/output error"
    rb"|too many open files|resource temporarily unavailable|died of signal|no user exists)",
    re.IGNORECASE | re.MULTILINE,
)
# Programs use these to give an answer or to reject their input. Any other status is that of a
# signal, a crash, a program that could not be loaded, or a git that does not know an option.
_DELIBERATE_STATUSES = frozenset([*range(126), 128, 255])


class GitFailed(SetupError):
    """Git exited with an error."""

    code = "git-failed"
    subcommand = ""


class ProgramBroke(ChildProcessError):
    """A program gave no answer, for a reason that lies in this machine.

    Like a full disk, it is an `OSError`. So it passes through all code that makes a finding of a
    `PreregError` or takes `GitFailed` for "none", until the interface reports it.
    """

    def __init__(self, message: str, hint: str = TRY_AGAIN) -> None:
        super().__init__(message)
        self.strerror = message
        self.hint = hint


def environment(*, in_hook: bool = False) -> dict[str, str]:
    """Return this process's environment without the variables that would misdirect git.

    A hook keeps those that give a location. Only through them can it see the temporary index of
    `git commit -a`, or the quarantined objects of a push.
    """
    dropped = set(_PATHSPEC_MODES)
    if not in_hook:
        dropped.update(_LOCATION)
    return {name: value for name, value in os.environ.items() if name not in dropped}


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    detached: bool = False,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run a program to its end and return its status and output.

    Raise ProgramBroke if it is missing, is killed, or runs out of memory or disk space.
    `detached` takes the terminal away, so that the program cannot wait at a prompt.
    """
    with starting(command[0], cwd, env) as executable:
        done = subprocess.run(
            command,
            executable=executable,
            cwd=cwd,
            env=env,
            input=stdin,
            capture_output=True,
            start_new_session=detached,
            timeout=timeout,
        )
    if has_broken(done):
        raise broke(done)
    return done


@contextmanager
def starting(program: str | Path, cwd: Path | None, env: Mapping[str, str] | None) -> Iterator[str]:
    """Give a program's file, and turn the system's refusal to start it into ProgramBroke."""
    try:
        yield required_program(program, cwd, env)
    except FileNotFoundError:
        hint = "install it, or add its folder to PATH"
        raise ProgramBroke(f"`{program}` was not found", hint) from None
    except OSError as error:
        raise ProgramBroke(f"`{program}` could not be started: {error.strerror}") from None


def has_broken(done: subprocess.CompletedProcess[bytes]) -> bool:
    """Return True if a program's failure says something about this machine, and not its input."""
    if done.returncode not in _DELIBERATE_STATUSES:
        return True
    return bool(done.returncode and _MACHINE_TROUBLE.search(done.stderr))


def broke(done: subprocess.CompletedProcess[bytes]) -> ProgramBroke:
    """Return the error for a program that ended without an answer."""
    program, *args = done.args
    name = Path(program).stem
    if name == "git":
        name = f"git {_subcommand(args)}"
    if done.returncode < 0:
        return ProgramBroke(f"`{name}` was killed by signal {-done.returncode}")
    return ProgramBroke(f"`{name}` failed: {complaint(done)}")


def git(*args: str | Path, cwd: Path, env: Mapping[str, str], stdin: bytes = b"") -> bytes:
    """Run git on the history as it is stored and return its output, or raise GitFailed."""
    done = run(["git", *args], cwd=cwd, env={**env, **TRUE_HISTORY}, stdin=stdin)
    if done.returncode:
        error = GitFailed(f"`git {_subcommand(args)}` failed: {complaint(done)}", TRY_AGAIN)
        error.subcommand = _subcommand(args)
        raise error
    return done.stdout


def _subcommand(args: Iterable[str | Path]) -> str:
    for word in map(str, args):
        if re.fullmatch(r"[a-z][a-z-]+", word):
            return word
    return ""


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """Return on one line what a program gave as the reason for its failure."""
    message = " ".join(decode(done.stderr).split())
    return message.removeprefix("fatal: ") or f"exit status {done.returncode}"


def decode(data: bytes) -> str:
    """Return git's bytes as text, from which `encode` restores even paths that are not UTF-8."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    """Return the bytes that `decode` turns into this text."""
    return text.encode("utf-8", "surrogateescape")


def nul_joined(items: Iterable[str]) -> bytes:
    """Return the input for a git command that is run with `-z`."""
    return encode("".join(f"{item}\0" for item in items))


def nul_split(data: bytes) -> list[str]:
    """Return the items in the output of a git command that was run with `-z`."""
    return decode(data).split("\0")[:-1]
