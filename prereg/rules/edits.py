"""For a history without a ledger: which commits register the protocol, and which then edit it.

`audit` uses these rules. `verify` needs none of them, since a ledger says what was registered.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from prereg.model.audit import EditTiming
from prereg.model.history import Change, Commit, Entry, History
from prereg.model.patterns import Patterns

# A protocol path with what it holds. None stands for no file.
_FileState = tuple[str, Entry | None]


class Registration(NamedTuple):
    """The commits in which a protocol began, and those that stand for its freeze."""

    beginnings: frozenset[str]  # each has a text of the protocol, and no ancestor of it has one
    creations: frozenset[str]  # the beginning that counts, and its copies on other branches
    anchors: frozenset[str]  # the tag's commit if the auditor named a tag, or else the creations


class ProtocolEdit(NamedTuple):
    """A commit that edits the protocol."""

    commit: str
    timing: EditTiming
    changes: tuple[Change, ...]


def oldest(history: History, commits: Iterable[str]) -> str:
    """Return the commit with the earliest stated date, or "" if there is none.

    This only chooses among commits that ancestry leaves unordered.
    """
    return min(commits, key=lambda name: (history.commits[name].authored, name), default="")


def find_registration(
    history: History,
    protocol: Patterns,
    *,
    written_in: Iterable[str],
    first_outcomes: Collection[str],
    tagged: str,
) -> Registration | None:
    """Return where the protocol was registered, or None if it never had any text.

    `written_in` has the commits that give a protocol file some text, and `tagged` may be "".
    Texts can begin on several branches. The one that counts is in the history of the tag, or else
    of the outcomes. Any different text is an edit, however early it is dated.
    """
    beginnings = history.first_of(written_in)
    if not beginnings:
        return None
    relied_on = beginnings & history.at_or_before([tagged] if tagged else first_outcomes)
    original = oldest(history, relied_on or beginnings)
    original_files = _introduced_files(history.commits[original], protocol)

    copies = set()
    for name in beginnings:
        if _introduced_files(history.commits[name], protocol) == original_files:
            copies.add(name)
    creations = frozenset(copies)
    anchors = frozenset([tagged]) if tagged else creations
    return Registration(beginnings, creations, anchors)


def find_edits(
    history: History,
    protocol: Patterns,
    *,
    registration: Registration,
    first_outcomes: Collection[str],
    scope: set[str],
) -> list[ProtocolEdit]:
    """Return each commit in `scope` that edits the protocol after its registration or outcomes.

        begin --- draft --- tag --- early --- outcome --- late
                                        `--- beside

    `draft` is no edit, and `early` is one before outcomes. `late` and `beside` are after outcomes,
    since the outcome does not descend from them.
    """
    early = _before_every_outcome(history, first_outcomes, scope)
    drafts = early & history.at_or_before(registration.anchors)
    candidates = scope & history.at_or_after(registration.beginnings)
    candidates -= registration.creations
    candidates -= drafts
    with_outcomes = history.at_or_after(first_outcomes)

    # The texts that are known to be late. A merge that only passes one on is no further edit.
    reported: set[_FileState] = set()
    for name in registration.creations - early:
        reported.update(history.commits[name].introduced())

    edits = []
    for name, commit in history.commits.items():
        if name not in candidates:
            continue
        changes = _changes_under_outcomes(commit, protocol, with_outcomes, reported)
        changes.update(_own_changes(commit, protocol))
        if not changes:
            continue
        timing: EditTiming = "before-outcomes" if name in early else "after-outcomes"
        edits.append(ProtocolEdit(name, timing, tuple(changes.values())))
        if name not in early:
            reported.update((change.path, change.new) for change in changes.values())
    return edits


def undone_edits(history: History, edits: Sequence[ProtocolEdit], outcomes: set[str]) -> set[str]:
    """Return the commits of each edit that the next one undoes byte for byte, and of that one.

    `outcomes` has the commits that bring any. If one was made under the changed text, then the
    edit stands. A protocol that was only absent for a while had no other text.
    """
    undone: set[str] = set()
    for edit, following in pairwise(edits):
        reversal = {Change(path, new, old) for path, old, new in edit.changes}
        if edit.commit in undone or set(following.changes) != reversal:
            continue
        since = history.at_or_after([edit.commit])
        afterwards = history.at_or_after([following.commit])
        had_other_text = any(change.new for change in edit.changes)
        was_in_force = had_other_text and not outcomes.isdisjoint(since - afterwards)
        stays_undone = following.commit in since and not _merged_back(history, edit, afterwards)
        if stays_undone and not was_in_force:
            undone.update([edit.commit, following.commit])
    return undone


def _merged_back(history: History, edit: ProtocolEdit, commits: Iterable[str]) -> bool:
    """Return True if a merge among these commits brings back what an edit made."""
    made = {(change.path, change.new) for change in edit.changes}
    for name in commits:
        commit = history.commits[name]
        brought = {(change.path, change.new) for changes in commit.changes for change in changes}
        if len(commit.parents) > 1 and made & brought:
            return True
    return False


def _introduced_files(commit: Commit, protocol: Patterns) -> list[tuple[str, Entry]]:
    return [(path, entry) for path, entry in commit.introduced() if protocol.matches(path)]


def _before_every_outcome(
    history: History, first_outcomes: Collection[str], scope: set[str]
) -> set[str]:
    """Return the commits in `scope` from which every outcome strictly descends."""
    early = scope.difference(first_outcomes)
    for name in first_outcomes:
        early &= history.at_or_before([name])
    return early


def _own_changes(commit: Commit, protocol: Patterns) -> dict[str, Change]:
    """Return, by path, the protocol files in which a commit differs from all its parents.

    Each change is given against the first parent.
    """
    paths = {change.path for change in commit.changes[0] if protocol.matches(change.path)}
    for changes in commit.changes[1:]:
        paths &= {change.path for change in changes}
    return {change.path: change for change in commit.changes[0] if change.path in paths}


def _changes_under_outcomes(
    commit: Commit, protocol: Patterns, with_outcomes: set[str], reported: set[_FileState]
) -> dict[str, Change]:
    """Return, by path, the protocol files in which a commit differs from a parent with outcomes.

    So a merge edits the protocol when it puts an older text in place of the one that outcomes were
    made under, though it has no text of its own:

        draft --- final --- outcome --- merge, which keeps the draft
            `--- other work ------------'
    """
    replaced: dict[str, Change] = {}
    for position, parent in enumerate(commit.parents):
        if parent not in with_outcomes:
            continue
        for change in commit.changes[position]:
            if protocol.matches(change.path) and (change.path, change.new) not in reported:
                replaced.setdefault(change.path, change)
    return replaced
