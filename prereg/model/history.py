"""A commit graph, and what each commit did to the paths that were watched."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Entry(NamedTuple):
    """What a commit holds at one path."""

    oid: str
    is_link: bool = False  # a symbolic link or a submodule


Files = Mapping[str, Entry]


class Change(NamedTuple):
    """How one path differs between a commit and its parent. None stands for no file."""

    path: str
    old: Entry | None
    new: Entry | None


class Commit(NamedTuple):
    """A commit, with its changes against each parent. A root has one set, against nothing."""

    parents: tuple[str, ...]
    changes: tuple[tuple[Change, ...], ...]
    authored: int = 0  # both times are the author's own claims, in seconds since 1970
    committed: int = 0

    def introduced(self) -> list[tuple[str, Entry]]:
        """Return the content that this commit holds at a path where none of its parents does."""
        introduced = [(change.path, change.new) for change in self.changes[0] if change.new]
        for changes in self.changes[1:]:
            changed = {change.path for change in changes}
            introduced = [(path, entry) for path, entry in introduced if path in changed]
        return introduced


class History(NamedTuple):
    """The commits that matter to a study.

    A commit that changes nothing watched and joins nothing is left out. Ancestry among the
    remaining commits is kept.
    """

    commits: Mapping[str, Commit]  # parents come before their children
    examined: int = 0  # the number of commits before any were left out
    shallow: bool = False  # some parents are missing
    absent_trees: frozenset[str] = frozenset()

    @property
    def damaged(self) -> bool:
        """Return True if some trees are missing, so that `changes` cannot be relied on."""
        return bool(self.absent_trees)

    @property
    def whole(self) -> bool:
        """Return True if no commit and no watched tree is missing."""
        return not self.shallow and not self.damaged

    def after(self, starts: Iterable[str]) -> set[str]:
        """Return the commits that strictly descend from any of these."""
        descendants: set[str] = set()
        reached = set(starts)
        if not reached:
            return descendants
        for name, commit in self.commits.items():
            if not reached.isdisjoint(commit.parents):
                descendants.add(name)
                reached.add(name)
        return descendants

    def at_or_after(self, starts: Iterable[str]) -> set[str]:
        """Return these commits and their descendants."""
        origins = set(starts)
        return origins | self.after(origins)

    def at_or_before(self, starts: Iterable[str]) -> set[str]:
        """Return these commits and their ancestors. A name that is not here is ignored."""
        ancestors: set[str] = set()
        pending = [name for name in starts if name in self.commits]
        while pending:
            name = pending.pop()
            if name not in ancestors:
                ancestors.add(name)
                pending.extend(self.commits[name].parents)
        return ancestors

    def first_of(self, names: Iterable[str]) -> frozenset[str]:
        """Return those of the commits that descend from none of the others."""
        commits = frozenset(names)
        if len(commits) < 2:
            return commits
        return commits - self.after(commits)

    def files_at(self, name: str) -> Files:
        """Return the watched files of a commit, from the changes along its first parents."""
        latest: dict[str, Entry | None] = {}
        commit: Commit | None = self.commits[name]
        while commit:
            for path, _, new in commit.changes[0]:
                latest.setdefault(path, new)
            commit = self.commits[commit.parents[0]] if commit.parents else None
        return {path: entry for path, entry in latest.items() if entry}

    def marks_behind(self, marks: Mapping[str, int]) -> dict[str, int]:
        """Return, for each commit, the union of the bits that mark its ancestors."""
        behind: dict[str, int] = {}
        for name, commit in self.commits.items():
            bits = 0
            for parent in commit.parents:
                bits |= behind[parent] | marks.get(parent, 0)
            behind[name] = bits
        return behind

    def marks_ahead(self, marks: Mapping[str, int]) -> dict[str, int]:
        """Return, for each commit, the union of the bits that mark it and its descendants."""
        ahead = dict.fromkeys(self.commits, 0)
        ahead.update(marks)
        for name in reversed(list(self.commits)):
            for parent in self.commits[name].parents:
                ahead[parent] |= ahead[name]
        return ahead
