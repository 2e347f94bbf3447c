"""Asks what git would make of the files in a folder that may have no repository."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from prereg.git import process
from prereg.git.repository import Repository


class LooseFiles:
    """A folder, seen through its own git directory or an empty one. Nothing is written to it."""

    def __init__(self, root: Path, repo: Repository | None) -> None:
        self._root = root
        self._repo = repo

    def ignored(self, pathspecs: Iterable[str]) -> set[str]:
        """Return the untracked files that git ignores."""
        options = ("-z", "--others", "--ignored", "--exclude-standard")
        with self._environment() as env:
            return set(process.nul_split(self._git(env, "ls-files", *options, "--", *pathspecs)))

    def stored_digest(self, path: str) -> str:
        """Return the SHA-256 of a file after git's conversions, as of CRLF to LF."""
        with self._environment() as env, tempfile.TemporaryDirectory(prefix="prereg-") as objects:
            env["GIT_OBJECT_DIRECTORY"] = objects
            oid = self._git(env, "-c", "core.safecrlf=false", "hash-object", "-w", "--", path)
            stored = self._git(env, "cat-file", "blob", oid.decode().strip())
        return hashlib.sha256(stored).hexdigest()

    def _git(self, env: dict[str, str], *args: str) -> bytes:
        return process.git(*args, cwd=self._root, env=env)

    @contextmanager
    def _environment(self) -> Iterator[dict[str, str]]:
        if self._repo:
            yield dict(self._repo.env)
            return
        with tempfile.TemporaryDirectory(prefix="prereg-") as git_dir:
            env = process.environment() | {"GIT_DIR": git_dir, "GIT_WORK_TREE": str(self._root)}
            self._git(env, "init", "--quiet", "--template=")
            # The files may have been copied from a checkout on Windows.
            self._git(env, "config", "core.autocrlf", "input")
            yield env
