"""The few things that reach beyond one repository."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prereg.git import process
from prereg.git.repository import Repository
from prereg.model.errors import SetupError

_ANSWER_WITHIN = 5  # seconds


@contextmanager
def opened(source: str | Path) -> Iterator[Repository]:
    """A folder as it is; a bundle or URL as a temporary bare copy."""
    path = Path(source)
    if path.is_dir():
        yield Repository(path)
        return
    if not path.is_file() and not re.match(
        r"[A-Za-z][\w+.-]*://|[\w.@][\w.@-]+:(?!:)", str(source)
    ):
        raise SetupError(
            f"{source} does not exist", "name a repository's folder, a bundle or a URL"
        )
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        origin = path.resolve() if path.is_file() else str(source)
        process.git(
            "clone",
            "--mirror",
            "--template=",
            "--",
            origin,
            ".",
            cwd=Path(folder),
            env=process.environment(),
        )
        yield Repository(Path(folder))


def default_remote(repo: Repository) -> str:
    """Where `git push` would go, or "" if that is nowhere."""
    remotes, branch = repo.text("remote").split(), repo.branch().removeprefix("refs/heads/")
    if len(remotes) < 2:
        return "".join(remotes)
    settings = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    return next((name for name in (*map(repo.config, settings), "origin") if name in remotes), "")


def remote_tags(repo: Repository, remote: str, *, offline: bool) -> dict[str, str] | None:
    """A remote's tags by their full names, or None if it does not say soon and unprompted."""
    env = (
        repo.env
        | {"GIT_TERMINAL_PROMPT": "0"}
        | ({"GIT_ALLOW_PROTOCOL": "file"} if offline else {})
    )
    try:
        command = ["git", "ls-remote", "--tags", "--refs", "--", remote]
        done = process.run(command, cwd=repo.root, env=env, detached=True, timeout=_ANSWER_WITHIN)
    except subprocess.TimeoutExpired:
        return None
    words = process.decode(done.stdout).split()
    return None if done.returncode else dict(zip(words[1::2], words[::2], strict=False))
