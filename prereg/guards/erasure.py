"""Finds the published outcomes and receipts that a forced push, or a deletion, would erase.

Commits may go, as in a rebase or a squash, so long as some ref still has all that they showed.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from prereg.evidence.growth import compare_versions
from prereg.evidence.ledger_files import read_pointers
from prereg.evidence.own_part import own_part
from prereg.evidence.row_answers import read_rows
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.model.evidence import APPENDED, INTERLEAVED, UNKNOWN
from prereg.model.history import Entry, Files, History
from prereg.model.ledger import ledger_path
from prereg.model.rows import Departure, Replacement, RowRequest
from prereg.rules.case import Case
from prereg.rules.corrections import data_changes


class Erased(NamedTuple):
    """The paths of a study at which something would be gone from every ref."""

    certainly: list[str]
    perhaps: list[str]  # the content that would tell is not here, as with LFS on a server


class _Remainder(NamedTuple):
    """What the refs still have of a study after the push."""

    outcomes: set[str]  # the object of every version
    receipts: Mapping[str, str]  # the path of each object
    newest: Files  # at each path, the last version from a commit that the old ref lacked


def erased_by_push(objects: Objects, old: Case, refs_after: Mapping[str, str]) -> Erased:
    """Return what is lost of a study, given as it stands at a ref that is about to be replaced."""
    if not old.evidence.versions or not old.history.whole:
        return Erased([], [])
    remainder = _remainder(objects, old, refs_after)

    # 1. A receipt, and a version that was corrected or came out of order, must stay as they are.
    gone = []
    for oid, path in _receipts(old.history, old.timeline.audited, old.evidence.id).items():
        if oid not in remainder.receipts:
            gone.append(path)
    for path, oid in _versions_without_heir(old):
        if oid not in remainder.outcomes:
            gone.append(path)

    # 2. Every other version lives on in the ref's last ones, which may live on in a later table.
    last = {}
    for path, entry in old.evidence.current.items():
        if _is_data(old, path) and entry.oid not in remainder.outcomes:
            last[path] = entry
    not_continued = _not_continued(objects, old, last, remainder.newest)
    return Erased(sorted({*gone, *not_continued.certainly}), not_continued.perhaps)


def _remainder(objects: Objects, old: Case, refs: Mapping[str, str]) -> _Remainder:
    study = old.evidence.id
    # The study files are given, since no ref may have the study's ledger any more.
    survey = Survey(objects, refs, revision="", only=[study], proposed=old.evidence.versions)
    history, _, introductions = own_part(survey, study, old.evidence.not_data)
    newest = {}
    for commit, path, oid in introductions:
        if commit not in old.timeline.audited and _is_data(old, path):
            newest[path] = Entry(oid)
    return _Remainder(
        outcomes={outcome.oid for outcome in introductions},
        receipts=_receipts(history, set(history.commits), study),
        newest=newest,
    )


def _receipts(history: History, commits: set[str], study: str) -> dict[str, str]:
    """Return the path of each receipt that these commits add, by its object."""
    folder = ledger_path(study, "runs/")
    receipts = {}
    for name in commits:
        for path, entry in history.commits[name].introduced():
            if path.startswith(folder):
                receipts[entry.oid] = path
    return receipts


def _is_data(case: Case, path: str) -> bool:
    evidence = case.evidence
    if path in evidence.not_data or evidence.versions[-1].may_change(path):
        return False
    return evidence.is_outcome(path)


def _versions_without_heir(old: Case) -> list[tuple[str, str]]:
    """Return the versions that no later one stands for: they were changed, or came too early."""
    versions = [change.loss.fate.version for change in data_changes(old)]
    timeline = old.timeline
    for commit, path, oid in old.evidence.introductions:
        is_early = commit in timeline.audited and commit not in timeline.after_freeze
        if is_early and _is_data(old, path):
            versions.append((path, oid))
    return versions


def _not_continued(objects: Objects, old: Case, files: Files, newest: Files) -> Erased:
    """Return those of the files whose lines or rows are not all among the newest outcomes."""
    later_pointers = read_pointers(objects, [entry.oid for entry in newest.values()]).values
    pointers = {**old.evidence.pointers, **later_pointers}
    pairs = {path: (files[path].oid, newest[path].oid) for path in files if path in newest}
    growth = compare_versions(objects, list(pairs.values()), pointers)

    unknown = set()
    departures = []
    for path, entry in files.items():
        grew = growth[pairs[path]] if path in pairs else None
        if grew == UNKNOWN:
            unknown.add(path)
        if grew not in (APPENDED, INTERLEAVED):
            departures.append(Departure(old.evidence.revision, path, entry.oid))
    if not departures:
        return Erased([], [])

    # No commit makes this step, so the rows may be sought only among the newest outcomes.
    step = Replacement(tuple(departures), old.evidence.revision, newest, is_plain=False)
    request = RowRequest(replacements=(step,), final=newest)
    content = old.content._replace(pointers=pointers)
    losses = read_rows(objects, old.evidence, content, request).losses
    erased = Erased([], [])
    for departure in departures:
        loss = losses.get(departure)
        if loss is None and departure.path in unknown:
            erased.perhaps.append(departure.path)
        elif loss is None or loss:
            erased.certainly.append(departure.path)
    return erased
