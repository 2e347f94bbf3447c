"""The one place that starts other programs for git's sake."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from prereg.model.errors import SetupError

# Set inside hooks; they would send a command about one repository to another.
_LOCATION = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE",
)  # fmt: skip
_PATHSPEC_MODES = (
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
TRUE_HISTORY = {
    "LC_ALL": "C",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.devnull + "/none",
}
NO_NETWORK = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class GitFailed(SetupError):
    code = "git-failed"


def environment(*, in_hook: bool = False) -> dict[str, str]:
    dropped = _PATHSPEC_MODES if in_hook else _PATHSPEC_MODES + _LOCATION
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
    """`detached` takes the terminal away, so that the program cannot wait at a prompt."""
    try:
        return subprocess.run(
            command,
            cwd=cwd,
            env=env,
            input=stdin,
            capture_output=True,
            start_new_session=detached,
            timeout=timeout,
        )
    except FileNotFoundError:
        raise SetupError(
            f"`{command[0]}` was not found", "install it, or add its folder to PATH"
        ) from None


def git(*args: str | Path, cwd: Path, env: Mapping[str, str], stdin: bytes = b"") -> bytes:
    done = run(["git", *args], cwd=cwd, env={**env, **TRUE_HISTORY}, stdin=stdin)
    if done.returncode:
        verb = next((word for word in map(str, args) if re.fullmatch(r"[a-z][a-z-]+", word)), "")
        raise GitFailed(
            f"`git {verb}` failed: {complaint(done)}", "mend that, then run the command again"
        )
    return done.stdout


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return (
        " ".join(decode(done.stderr).split()).removeprefix("fatal: ")
        or f"exit status {done.returncode}"
    )


def decode(data: bytes) -> str:
    """Git's paths are bytes; those that are not UTF-8 survive the round trip."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def nul_joined(items: Iterable[str]) -> bytes:
    return encode("".join(f"{item}\0" for item in items))


def nul_split(data: bytes) -> list[str]:
    return decode(data).split("\0")[:-1]
