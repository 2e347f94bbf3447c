"""Tells the commits that plainly cannot shut a gate which was open before them.

This finds nothing and words nothing. It knows a few kinds of change, and for any other it answers
None, so that the rules decide. These are harmless, in a straight line on top of the judged commit:

1. A change to a path that the study does not watch.
2. A new file in the ledger for a run, an assignment or a use of the vault.
3. A new outcome, or one that only grew, if nothing suggests that its content is older. The pointer
   of an external outcome stands for it.

A rule that could object to one of these needs a condition here.
tests/checkpoint/test_same_answers.py compares the two.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from prereg.git.new_commits import commits_since
from prereg.git.objects import Objects
from prereg.ledger import records
from prereg.model import run_files
from prereg.model.allocation import ASSIGNMENTS, CODE_BREAKS
from prereg.model.evidence import APPENDED, EXTERNAL
from prereg.model.history import Change, Commit, Entry
from prereg.model.ledger import is_stray, ledger_path, pointed_outcome
from prereg.model.run_files import End, Start
from prereg.model.study_file import LEDGER, StudyFile, in_ledger
from prereg.studyfile.fields import MAX_TOML_BYTES


class Bounds(msgspec.Struct, frozen=True):
    """What a harmless commit must keep clear of. `checkout.bounds` takes it from a judged case."""

    not_before: int | None  # the earliest date of an outcome's commit; None if none is harmless
    objects: str  # the short names of the content that existed earlier, or lies on other branches
    paths: frozenset[str]  # the files that were removed, or that other branches change
    tables: dict[str, str]  # those from before the freeze, each with a path
    lacks_seed: bool


class Harmless(NamedTuple):
    """Some harmless commits, and what they add to the study."""

    commits: Mapping[str, Commit]
    outcomes: list[Change]
    uses: list[str]  # names in the ledger, as are the assignments
    assignments: list[str]
    starts: list[Start]
    ends: list[End]


def harmless_commits(
    objects: Objects, versions: Sequence[StudyFile], bounds: Bounds, start: str, end: str
) -> Harmless | None:
    """Return the commits after `start` up to `end`, or None unless all are harmless."""
    commits = commits_since(objects, start, end)
    if commits is None:
        return None
    found = Harmless(commits, [], [], [], [], [])
    for commit in commits.values():
        for change in commit.changes[0]:
            if not _is_watched(versions, change):
                continue
            placed = _at_its_outcome(versions[-1], change)
            if not _is_fresh_file(bounds, placed):
                return None
            if _is_timely_outcome(versions, bounds, commit, placed):
                found.outcomes.append(placed)
            elif not _add_ledger_file(objects, versions[-1], bounds, change, found):
                return None
    if not _only_adds(objects, versions[-1], bounds, found.outcomes):
        return None
    return None if _may_repeat_rows(objects, versions, bounds, found.outcomes) else found


def short_name(name: str) -> str:
    """Return the start of an object's name or a digest. A clash only costs time."""
    return name.removeprefix(EXTERNAL)[:10]


def is_pointer(change: Change) -> bool:
    """Return True if a change to an outcome is one to its pointer."""
    return change.new is not None and change.new.oid.startswith(EXTERNAL)


def newest(changes: Sequence[Change]) -> dict[str, Entry]:
    """Return what each of the changed paths holds in the end."""
    return {path: new for path, _, new in changes if new}


def _is_watched(versions: Sequence[StudyFile], change: Change) -> bool:
    if change.path == LEDGER or in_ledger(change.path):
        return True
    return any(version.concerns(change.path, _has_link(change)) for version in versions)


def _at_its_outcome(study: StudyFile, change: Change) -> Change:
    """Return the change to a pointer as one to its outcome, which is how the rules see it."""
    outcome = pointed_outcome(study.id, change.path)
    if not outcome or _has_link(change):
        return change
    _, old, new = change
    return Change(outcome, old and Entry(EXTERNAL + old.oid), new and Entry(EXTERNAL + new.oid))


def _has_link(change: Change) -> bool:
    return any(entry and entry.is_link for entry in (change.old, change.new))


def _is_fresh_file(bounds: Bounds, change: Change) -> bool:
    """Return True if a change leaves a plain file, whose path and content have no other past."""
    if not change.new or _has_link(change) or change.path in bounds.paths:
        return False
    return short_name(change.new.oid) not in bounds.objects


def _is_timely_outcome(
    versions: Sequence[StudyFile], bounds: Bounds, commit: Commit, change: Change
) -> bool:
    if bounds.not_before is None or min(commit.authored, commit.committed) < bounds.not_before:
        return False
    roles = {role for version in versions for role in version.roles(change.path)}
    expected = "external" if is_pointer(change) else "outcomes"
    return roles == {expected} and versions[-1].is_outcome(change.path)


def _add_ledger_file(
    objects: Objects, study: StudyFile, bounds: Bounds, change: Change, found: Harmless
) -> bool:
    """Add a new file of the ledger to what was found. Return False if it is not harmless."""
    name = change.path.removeprefix(ledger_path(study.id))
    if change.old or not change.new or name == change.path or is_stray(study.id, change.path):
        return False
    if name.startswith("uses/") and not name.startswith(CODE_BREAKS):
        found.uses.append(name)
        return True
    if bounds.lacks_seed:
        return False
    if name.startswith(ASSIGNMENTS):
        found.assignments.append(name)
        return True

    of_run = run_files.NAME.fullmatch(name)
    if not of_run or not study.collection:
        return False
    data = objects.blobs([change.new.oid], MAX_TOML_BYTES).get(change.new.oid, b"")
    try:
        if of_run["part"] == "start":
            found.starts.append(records.read_as(data, Start))
        else:
            found.ends.append(records.read_as(data, End))
    except ValueError:
        return False
    return True


def _only_adds(
    objects: Objects, study: StudyFile, bounds: Bounds, outcomes: Sequence[Change]
) -> bool:
    """Return True if each outcome keeps what it had, and no pointer stands for a frozen file."""
    if not outcomes:
        return True
    from prereg.evidence.growth import compare_versions
    from prereg.evidence.ledger_files import read_pointers

    oids = [entry.oid for _, old, new in outcomes for entry in (old, new) if entry]
    pointers = read_pointers(objects, oids)
    digests = [short_name(pointer.sha256) for pointer in pointers.values.values()]
    if pointers.defects or any(digest in bounds.objects for digest in digests):
        return False
    pairs = []
    for path, old, new in outcomes:
        if old and new and not study.may_change(path):
            pairs.append((old.oid, new.oid))
    return set(compare_versions(objects, pairs, pointers.values).values()) <= {APPENDED}


def _may_repeat_rows(
    objects: Objects, versions: Sequence[StudyFile], bounds: Bounds, outcomes: Sequence[Change]
) -> bool:
    """Return True if an earlier table has the outcomes' columns. Only all their rows can tell."""
    if not bounds.tables or not outcomes:
        return False
    from prereg.evidence.seen_rows import may_share_rows  # These load the readers of tables.
    from prereg.evidence.table_reader import TableReader

    reader = TableReader(objects, versions[-1], versions[:-1])
    return may_share_rows(reader, newest(outcomes), bounds.tables)
