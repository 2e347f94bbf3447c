"""A commit graph, and what each commit did to the paths that were watched."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Entry(NamedTuple):
    oid: str
    is_link: bool = False  # a symbolic link or a submodule


Files = Mapping[str, Entry]


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Commit(NamedTuple):
    parents: tuple[str, ...]
    authored: int
    changes: tuple[
        tuple[Change, ...], ...
    ]  # against each parent; a root commit has one, against nothing
    committed: int = 0

    def introduced(self) -> list[tuple[str, Entry]]:
        """Content that this commit holds at a path where none of its parents does."""
        first = [(change.path, change.new) for change in self.changes[0] if change.new]
        for changes in self.changes[1:]:
            changed = {change.path for change in changes}
            first = [pair for pair in first if pair[0] in changed]
        return first


class History(NamedTuple):
    """Commits that change nothing watched and join nothing are left out; ancestry among the rest is kept."""

    commits: Mapping[str, Commit]  # parents before children
    examined: int = 0
    shallow: bool = False  # some parents are missing
    damaged: bool = False  # some trees are missing, so `changes` cannot be relied on

    @property
    def whole(self) -> bool:
        return not self.shallow and not self.damaged

    def at_or_after(self, starts: Iterable[str]) -> set[str]:
        found = set(starts)
        return found | self.after(found)

    def after(self, starts: Iterable[str]) -> set[str]:
        origins, found = set(starts), set[str]()
        for name, commit in self.commits.items() if origins else ():
            if not (found.isdisjoint(commit.parents) and origins.isdisjoint(commit.parents)):
                found.add(name)
        return found

    def marks_behind(self, marks: Mapping[str, int]) -> dict[str, int]:
        """For each commit, the union of the bits with which its ancestors are marked."""
        found: dict[str, int] = {}
        for name, commit in self.commits.items():
            bits = 0
            for parent in commit.parents:
                bits |= found[parent] | marks.get(parent, 0)
            found[name] = bits
        return found

    def marks_ahead(self, marks: Mapping[str, int]) -> dict[str, int]:
        """For each commit, the union of the bits with which it and its descendants are marked."""
        found = dict.fromkeys(self.commits, 0) | dict(marks)
        for name in reversed(list(self.commits)):
            for parent in self.commits[name].parents:
                found[parent] |= found[name]
        return found

    def at_or_before(self, starts: Iterable[str]) -> set[str]:
        found: set[str] = set()
        pending = [name for name in starts if name in self.commits]
        while pending:
            name = pending.pop()
            if name not in found:
                found.add(name)
                pending.extend(self.commits[name].parents)
        return found

    def first_of(self, names: Iterable[str]) -> frozenset[str]:
        """Those that descend from none of the others."""
        chosen = frozenset(names)
        return chosen if len(chosen) < 2 else chosen - self.after(chosen)
