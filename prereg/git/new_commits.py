"""The commits that were made in a straight line on top of an earlier one."""

from __future__ import annotations

import re

from prereg.git.graph import peel, read_times
from prereg.git.objects import Objects
from prereg.git.raw_changes import ABSENT_MODE, RAW_OPTIONS, entry_of, read_raw_changes
from prereg.model.history import Change, Commit

_MOST_COMMITS = 500
# Git repeats a line that is no commit, and so this one ends each commit's changes. No path can be
# mistaken for it, since none begins with a slash.
_END = "/"
_ANSWER = re.compile(rb"((?::[^\0]+\0[^\0]+\0)*+)/\n")


def commits_since(objects: Objects, start: str, end: str) -> dict[str, Commit] | None:
    """Return the commits after `start` up to `end`, in order, with their changes at every path.

    Return None unless they are few, are all here, and each has only the one before it as parent.
    """
    parents: dict[str, str] = {}
    name = end
    while name != start:
        node = peel(objects, [name])[name].node
        if not node or len(node.parents) != 1 or len(parents) == _MOST_COMMITS:
            return None
        parents[name] = node.parents[0]
        name = node.parents[0]

    names = list(reversed(parents))
    answers = _raw_changes(objects, names) if names else []
    if len(answers) != len(names):  # Git stops at a missing tree.
        return None
    commits = {}
    for (name, authored, committed), raw in zip(read_times(objects, names), answers, strict=True):
        commits[name] = Commit((parents[name],), (_changes(raw),), authored, committed)
    return commits


def _raw_changes(objects: Objects, commits: list[str]) -> list[bytes]:
    lines = []
    for commit in commits:
        lines += [commit, _END]
    command = ("diff-tree", "--stdin", "-r", "--no-commit-id", *RAW_OPTIONS)
    with objects.start(*command, lines=lines) as output:
        return _ANSWER.findall(output.read())


def _changes(raw: bytes) -> tuple[Change, ...]:
    changes = []
    for path, old_mode, new_mode, old_oid, new_oid in read_raw_changes(raw):
        old = None if old_mode == ABSENT_MODE else entry_of(old_mode, old_oid)
        new = None if new_mode == ABSENT_MODE else entry_of(new_mode, new_oid)
        if old != new:  # a file whose mode alone changed is the same file
            changes.append(Change(path, old, new))
    return tuple(changes)
