"""Follows each version of an outcome through one set of changes, to the file that it lives on in.

    before: results/a.csv         after: results/b.csv, which is a.csv with rows added

Here `b.csv` is the heir of `a.csv`, and nothing was lost. `verify` and the commit hook both ask
here, so they agree.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from prereg.model.evidence import APPENDED, UNKNOWN, Growth
from prereg.model.history import Change
from prereg.model.path_columns import values_in_path
from prereg.model.study_file import StudyFile, is_table

Version = tuple[str, str]  # a path, and the object at it

ONLY_APPENDING: tuple[Growth, ...] = (APPENDED,)

# Up to this many new files, each may be the renamed and extended form of a removed one.
_FEW = 20


class Succession(NamedTuple):
    """A version that left its path, and the files in which it might live on."""

    version: Version
    candidates: list[Version]
    is_replaced: bool  # something else is at its path now


class Fate(NamedTuple):
    """What became of a version that left its path."""

    version: Version
    heir: Version | None
    is_replaced: bool
    is_unknown: bool  # content that might show an heir is not here


def successions(versions: Sequence[StudyFile], changes: Iterable[Change]) -> list[Succession]:
    """Return each outcome that these changes replace or remove, with its possible heirs."""
    outcomes = []
    for change in changes:
        if any(version.is_outcome(change.path) for version in versions):
            outcomes.append(change)
    new_files = _NewFiles(outcomes)

    found = []
    for path, old, new in outcomes:
        if not old or old.is_link:
            continue
        elsewhere = []
        moved = new_files.take_copy_of(old.oid)
        if moved:
            elsewhere.append(moved)
        elif not new:
            elsewhere += new_files.possible_renames_of(path)
        candidates = [(path, new.oid)] if new and not new.is_link else []
        candidates += [heir for heir in elsewhere if _may_move(versions, path, heir[0])]
        found.append(Succession((path, old.oid), candidates, is_replaced=new is not None))
    return found


def versions_to_compare(found: Iterable[Succession]) -> list[tuple[str, str]]:
    """Return the pairs of objects whose growth `fates` needs."""
    pairs = []
    for (_, old), candidates, _ in found:
        pairs += [(old, new) for _, new in candidates if new != old]
    return pairs


def fates(
    found: Iterable[Succession],
    growth: Mapping[tuple[str, str], Growth],
    keeping: Collection[Growth] = ONLY_APPENDING,
) -> list[Fate]:
    """Return what became of each version. `keeping` are the kinds of growth that lose nothing."""
    taken: set[Version] = set()  # two files cannot both live on in one
    decided = []
    for version, candidates, is_replaced in found:
        old = version[1]
        heir = None
        is_unknown = False
        for candidate in candidates:
            new = candidate[1]
            grew: Growth = APPENDED if new == old else growth[old, new]
            if grew == UNKNOWN:
                is_unknown = True
            if heir is None and grew in keeping and candidate not in taken:
                heir = candidate
                taken.add(heir)
        decided.append(Fate(version, heir, is_replaced, is_unknown))
    return decided


def _may_move(versions: Sequence[StudyFile], old: str, new: str) -> bool:
    """Return True if an outcome is the same to the analysis at the new path as at the old."""
    keeps_its_columns = values_in_path(versions, new) == values_in_path(versions, old)
    return keeps_its_columns and not hides(versions, old, new)


def hides(versions: Sequence[StudyFile], old: str, new: str) -> bool:
    """Return True if to move an outcome so is to take it out of the analysis's reach."""
    in_force = versions[-1]
    if in_force.is_outcome(old) and not in_force.is_outcome(new):
        return True
    if not any(version.analyses(old) for version in versions):
        return False
    if in_force.analyses(old) and not in_force.analyses(new):
        return True
    # Nobody knows what a script reads, but one that read a.csv will not read a.csv.bak.
    suffix = posixpath.splitext(old)[1].lower()
    keeps_its_kind = new.lower().endswith(suffix) or (is_table(old) and is_table(new))
    return not keeps_its_kind or not any(version.analyses(new) for version in versions)


class _NewFiles:
    """The outcomes that a set of changes adds at new paths."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._all: list[Version] = []
        self._by_object: dict[str, list[Version]] = {}
        self._by_name: dict[str, list[Version]] = {}
        for path, old, new in changes:
            if new and not old and not new.is_link:
                version = (path, new.oid)
                self._all.append(version)
                self._by_object.setdefault(new.oid, []).append(version)
                self._by_name.setdefault(_file_name(path), []).append(version)

    def take_copy_of(self, oid: str) -> Version | None:
        """Return a new file with this very content. Each is given out only once."""
        copies = self._by_object.get(oid)
        return copies.pop() if copies else None

    def possible_renames_of(self, path: str) -> list[Version]:
        """Return the new files worth comparing with a removed one."""
        if len(self._all) <= _FEW:
            return self._all
        return self._by_name.get(_file_name(path), [])[:_FEW]


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]
