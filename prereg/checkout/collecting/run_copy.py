"""The copy in which a run takes place: the frozen files, the environment, and earlier outcomes.

The copy is used again, and only what differs is written anew. So a run costs little more after
thousands of others. Each file is dated back, so that any write to it shows in its time.
"""

from __future__ import annotations

import json
import os
import posixpath
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.collecting.run_folder import RunFolder, remove
from prereg.checkout.outside_git.external import external_files_here, external_root
from prereg.checkout.scripts.script_environment import Environment, files_in
from prereg.checkout.scripts.stand_ins import is_python_environment, link
from prereg.git import worktree
from prereg.git.disk import is_link, write_durably
from prereg.git.process import GitFailed
from prereg.git.raw_changes import ABSENT_MODE
from prereg.git.repository import Repository
from prereg.git.spelling import respelled
from prereg.model.study_file import StudyFile, in_ledger, is_table

_SECONDS_BACK = 60

Stamp = list[int]  # a file's size, its time and its inode


class Placed(NamedTuple):
    """A file as the command got it."""

    oid: str
    size: int


class RunCopy:
    """What a folder's copy held when its command began."""

    def __init__(self, folder: RunFolder) -> None:
        self.root = folder.copy
        self._file = folder.path / "copy.json"
        self._study_text = ""
        self._commit = ""
        self._entries: dict[str, str] = {}  # "MODE OBJECT" of all that the study lets it have
        self._stamps: dict[str, Stamp] = {}  # of all that it does have
        with suppress(OSError, ValueError):
            stored = json.loads(self._file.read_bytes())
            self._study_text, self._commit, self._entries, self._stamps = stored

    def placed(self, path: str) -> Placed | None:
        """Return what the command found at this path, if git had it."""
        if path not in self._stamps or path not in self._entries:
            return None
        return Placed(self._entries[path].partition(" ")[2], self._stamps[path][0])

    def written(self, stand_ins: Collection[str] = ()) -> dict[str, Stamp]:
        """Return the files that are new or have changed since the command began."""
        for path in stand_ins:
            remove(self.root / path)
        found = self._found()
        return {path: stamp for path, stamp in found.items() if self._stamps.get(path) != stamp}

    def bring_to(
        self, repo: Repository, commit: str, study: StudyFile, masked: Collection[str]
    ) -> None:
        """Make the copy hold a commit's files, and nothing else.

        A table that was masked is left out, since rows that are added to it would not fit.
        """
        changed = self._follow(repo, commit, study)
        wanted = self._entries.keys() - set(masked)
        self.root.mkdir(parents=True, exist_ok=True)
        sound = {}
        for path, stamp in self._found().items():
            if self._stamps.get(path) == stamp and path in wanted and path not in changed:
                sound[path] = stamp
            else:
                remove(self.root / path)
        self._stamps = sound

        missing = {path: self._entries[path] for path in wanted - sound.keys()}
        worktree.check_out_entries(repo, missing, self.root)
        self._stamp(missing)
        (self.root / study.folder).mkdir(parents=True, exist_ok=True)
        for patterns in study.outcome_patterns:
            for prefix in patterns.prefixes():
                with suppress(OSError):  # The command may not need it.
                    (self.root / posixpath.dirname(prefix)).mkdir(parents=True, exist_ok=True)

    def add_from_outside(
        self, repo: Repository, study: StudyFile, environment: Environment
    ) -> None:
        """Add what the commit only names or lacks: external inputs, submodules and lock files."""
        paths = [path for path in external_files_here(repo, study) if study.is_external_input(path)]
        for path in paths:
            link(self.root / path, external_root(repo) / path)
        for path, content in environment.untracked_locks.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content)
            paths.append(path)
        for path, entry in environment.committed.items():
            if entry.is_link and (repo.root / path / ".git").exists():
                submodule = Repository(repo.root / path)
                inside = files_in(submodule, entry.oid)
                worktree.check_out(submodule, entry.oid, inside, self.root / path)
                paths += [f"{path}/{name}" for name in inside]
        self._stamp(paths)

    def save(self) -> None:
        """Store what the copy holds, for the end of the run and for the next one."""
        stored = [self._study_text, self._commit, self._entries, self._stamps]
        write_durably(self._file, json.dumps(stored).encode())

    def _found(self) -> dict[str, Stamp]:
        """Return the stamp of each file in the copy, by its path as git spells it."""
        stamps = dict(_stamps_under(os.fspath(self.root)))
        return dict(zip(respelled(self.root, stamps, self._stamps), stamps.values(), strict=True))

    def _follow(self, repo: Repository, commit: str, study: StudyFile) -> set[str]:
        """Bring the entries up to a commit, and return the paths at which they have changed."""
        changes = None
        if self._commit and self._study_text == study.path + study.text:
            with suppress(GitFailed):  # A rebase may have taken the earlier commit away.
                changes = worktree.changes_between(repo, self._commit, commit)
        if changes is None:
            self._entries = {}
            changes = worktree.changes_between(repo, "", commit)
        for change in changes:
            if change.new_mode == ABSENT_MODE:
                self._entries.pop(change.path, None)
            elif _belongs(study, change.path):
                self._entries[change.path] = f"{change.new_mode} {change.new_oid}"
        self._study_text = study.path + study.text
        self._commit = commit
        return {change.path for change in changes}

    def _stamp(self, paths: Collection[str]) -> None:
        earlier = time.time() - _SECONDS_BACK
        for path in paths:
            file = self.root / path
            if not file.is_symlink():
                os.utime(file, (earlier, earlier))
            self._stamps[path] = _stamp_of(file.lstat())


def _belongs(study: StudyFile, path: str) -> bool:
    if in_ledger(path):
        return False
    if study.is_frozen(path) or study.environment.matches(path) or path.endswith("/.gitkeep"):
        return True
    return study.is_outcome(path) and not (study.blinding and is_table(path))


def _stamp_of(status: os.stat_result) -> Stamp:
    return [status.st_size, status.st_mtime_ns, status.st_ino]


def _stamps_under(folder: str, prefix: str = "") -> Iterator[tuple[str, Stamp]]:
    """Yield each file and link. Caches and installed packages are removed on the way."""
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        status = os.lstat(entry.path)  # On Windows a listing has no inodes, and stale sizes.
        if is_link(status) or not stat.S_ISDIR(status.st_mode):
            yield prefix + entry.name, _stamp_of(status)
        elif entry.name == "__pycache__" or is_python_environment(Path(entry.path)):
            remove(Path(entry.path))
        else:
            yield from _stamps_under(entry.path, f"{prefix}{entry.name}/")
