"""An amendment's weight: whether it can have affected a confirmatory result.

Like its timing, the weight is computed. Each change is `housekeeping` only if it is of a kind that
is listed here as harmless. Whatever nothing here explains is `substantive`.
"""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from prereg.model.evidence import Event
from prereg.model.findings import Declaration
from prereg.model.history import Files
from prereg.model.ledger import NOT_DATA
from prereg.model.results import Amended
from prereg.model.stages import Weight
from prereg.model.study_file import StudyFile, in_ledger, is_table
from prereg.rules.case import Case
from prereg.rules.continuity import losses
from prereg.rules.prose import changes_only_white_space, is_prose
from prereg.rules.protocol import departures_by_commit
from prereg.rules.study_changes import harmless, serious, study_file_changes
from prereg.rules.timeline import Timeline

_DECLARED = {
    NOT_DATA: "declared that {path} holds no data",
    "history-rewritten": "followed a rewrite of history",
    "blinding-broken": "declared that the blinding was broken",
    "run-unrecorded": "declared that the outcomes are not those of the runs on record",
    "too-many-runs": "declared more runs than were registered",
    "allocation-differs": "declared departures from the allocation",
    "outcome-rewritten": "declared changes to the data in {path}",
    "outcome-existed-earlier": "declared that data in {path} existed before the freeze",
    "data-after-look": "declared that outcomes arrived or changed after a look",
    "sample-differs": "declared that the sample is not of the planned size",
    "environment-changed": "declared that the analysis's environment changed",
}


class _Side(NamedTuple):
    """A registration, with all that is needed to compare it with another."""

    event: Event
    study: StudyFile
    manifest: Mapping[str, str]
    files: Files


def weight_of(changes: Sequence[Amended]) -> Weight:
    """Return the weight of an amendment that makes these changes."""
    return "substantive" if any(change.is_substantive for change in changes) else "housekeeping"


def changes_of(case: Case, amendment: Event) -> list[Amended]:
    """Return all that an amendment changes or declares, the substantive first."""
    timeline = case.timeline
    earlier = timeline.events_until(amendment)[:-1]
    old = _side(timeline, timeline.registration(earlier[-1])) if earlier else None
    new = _side(timeline, amendment)
    if not old or not new:
        return [serious("made an amendment that cannot be compared with the one before")]

    moved = _moves(old, new)
    changes = [
        *_file_changes(case, old, new, moved),
        *study_file_changes(old.study, new.study, moved),
        *_reach_changes(case, old, new),
        *_passing_edits(case, old, new),
        *_changes_since_seal(timeline, earlier[-1], new),
    ]
    for declared in amendment.record.declares:
        changes += _declared(case, new.study, declared)
    if amendment.record.beacon:
        changes.append(serious("named a new round of the beacon"))
    if amendment.record.new_signer:
        changes.append(harmless("replaced a lost key"))
    if not changes:  # then its reason describes something that the repository does not show
        changes.append(serious("declared a deviation that no file shows"))
    return sorted(dict.fromkeys(changes), key=lambda change: not change.is_substantive)


def _side(timeline: Timeline, event: Event) -> _Side | None:
    files = timeline.evidence.files.get(event.commit)
    if event.study is None or event.manifest is None or files is None:
        return None
    return _Side(event, event.study, event.manifest, files)


def _moves(old: _Side, new: _Side) -> dict[str, str]:
    """Return the new path of each frozen file that moved with its whole folder, or is prose."""
    arrivals: dict[tuple[str, str], list[str]] = {}
    for path in sorted(new.manifest.keys() - old.manifest.keys()):
        arrivals.setdefault((posixpath.basename(path), new.manifest[path]), []).append(path)
    moved = {old.study.path: new.study.path}
    for path in sorted(old.manifest.keys() - new.manifest.keys() - moved.keys()):
        candidates = arrivals.get((posixpath.basename(path), old.manifest[path]))
        if candidates and old.study.roles(path) == new.study.roles(candidates[0]):
            moved[path] = candidates.pop(0)

    # To take one module out of its package can change what the others do.
    destinations: dict[str, set[str]] = {}
    for path in old.manifest:
        if path != old.study.path and not is_prose(old.study, path):
            folder = posixpath.dirname(moved.get(path, path))
            destinations.setdefault(posixpath.dirname(path), set()).add(folder)
    for path in list(moved):
        is_split = len(destinations.get(posixpath.dirname(path), ())) > 1
        if is_split and path != old.study.path and not is_prose(old.study, path):
            del moved[path]
    return moved


def _file_changes(
    case: Case, old: _Side, new: _Side, moved: Mapping[str, str]
) -> Iterator[Amended]:
    """Yield what became of the frozen files other than the study file."""
    if any(path != destination for path, destination in moved.items()):
        yield harmless("moved files")
    for path in sorted(old.manifest.keys() - new.manifest.keys() - moved.keys()):
        yield serious(f"removed {path}")
    for path in sorted(new.manifest.keys() - set(moved.values())):
        if path not in old.manifest:
            yield serious(f"added {path}")
        elif old.study.roles(path) != new.study.roles(path):
            yield serious(f"changed the role of {path}")
        elif old.manifest[path] == new.manifest[path]:
            continue
        elif changes_only_white_space(case, old.event, new.event, path):
            yield harmless(f"changed white space in {path}")
        else:
            yield serious(f"changed {path}")


def _reach_changes(case: Case, old: _Side, new: _Side) -> Iterator[Amended]:
    """Yield the data that the amendment brings into the analysis, or takes out then or later."""
    known = [(path, entry.oid) for path, entry in old.files.items()]
    known += [outcome.version for outcome in case.evidence.introductions]
    # A study with both a script and a plan can change what either of them reads.
    for reads in (StudyFile.analyses, StudyFile.plan_reads):
        for path in sorted(new.files.keys() | case.timeline.final_files.keys()):
            if not reads(old.study, path) or reads(new.study, path):
                continue
            if _is_unread_byproduct(case, new.study, path):
                yield harmless(f"made {path} a byproduct")
            else:
                yield serious(f"took {path} out of the analysis")

        read_before = {oid for path, oid in known if reads(old.study, path)}
        for path, entry in new.files.items():
            is_gained = reads(new.study, path) and not reads(old.study, path)
            if is_gained and entry.oid not in read_before:
                yield serious(f"brought {path} into the analysis")


def _is_unread_byproduct(case: Case, study: StudyFile, path: str) -> bool:
    """Return True for a byproduct that the plan cannot have read. A script could have read any."""
    if not study.byproducts.matches(path) or not study.has_only_a_plan:
        return False
    for outcome in case.evidence.introductions:
        shape = case.rows.shapes.get(outcome.oid) if outcome.path == path else None
        if shape and shape.has_plan_columns:
            return False
    return True


def tables_to_outline(timeline: Timeline) -> dict[str, str]:
    """Return every version of each table that an amendment made a byproduct."""
    versions = timeline.evidence.versions
    tables: dict[str, str] = {}
    if not any(version.byproducts for version in versions[1:]):
        return tables
    for _, path, oid in timeline.evidence.introductions:
        was_data = any(version.is_data(path) for version in versions)
        if was_data and is_table(path) and any(version.may_change(path) for version in versions):
            tables[oid] = path
    return tables


def _passing_edits(case: Case, old: _Side, new: _Side) -> Iterator[Amended]:
    """Yield the edits that were taken back before the amendment, and whether any work used them."""
    departures = departures_by_commit(case)
    busy = {outcome.commit for outcome in case.evidence.introductions}
    busy.update(run.commit for run in case.evidence.runs)
    # Outcomes are collected under the protocol of the commit before the one that adds them.
    for name in list(busy):
        busy.update(case.history.commits[name].parents)

    for name, departed in departures.items():
        for number, (path, oid, _) in departed:
            amended = new.files[path].oid if path in new.manifest and path in new.files else ""
            if number != old.event.record.number or oid == amended:
                continue
            if name in busy:
                yield serious(f"declared an edit of {path} that was in force for a time")
            else:
                yield harmless(f"declared an edit of {path} that was taken back unused")


def _changes_since_seal(timeline: Timeline, previous: Event, new: _Side) -> Iterator[Amended]:
    """Yield a change to what a seal bound, made at any time while the amendment kept it open."""
    sealed = _side(timeline, previous)
    if not previous.seals or not sealed:
        return
    later = timeline.events[len(timeline.events_until(new.event)) :]
    next_seal = next((event for event in later if event.seals), None)
    end = _side(timeline, next_seal) if next_seal else new._replace(files=timeline.evidence.current)
    if not end or _sealed_by_hand(timeline, sealed) != _sealed_by_hand(timeline, end):
        yield serious("reopened the study, and its outcomes or its report then changed")


def _sealed_by_hand(timeline: Timeline, side: _Side) -> Counter[tuple[str, str]]:
    """Return the name and object of each outcome, and of each report written by hand."""
    written: set[str] = set()
    for receipt in timeline.evidence.receipts.values():
        written.update(receipt.outputs)
    bound: Counter[tuple[str, str]] = Counter()
    for path, entry in side.files.items():
        if side.study.is_data(path) or (side.study.is_report(path) and path not in written):
            bound[posixpath.basename(path), entry.oid] += 1
    return bound


def _spared_the_plan(case: Case, path: str) -> bool:
    """Return True if no change to a table ever touched what the plan reads. A script reads all."""
    versions = case.evidence.versions
    if not all(version.has_only_a_plan for version in versions):
        return False
    # The changes were compared with the last plan, so that one must read all that the others did.
    columns = set(versions[-1].declared_columns)
    if not all(columns.issuperset(version.declared_columns) for version in versions):
        return False
    departures = [loss.departure for loss in losses(case) if loss.departure.path == path]
    for departure in departures:
        rows = case.rows.losses.get(departure)
        if rows is None or (rows and not rows.spares_the_plan):
            return False
    return bool(departures)


def _declared(case: Case, study: StudyFile, declared: Declaration) -> list[Amended]:
    """Return the weight of one listed finding, unless the comparisons above have covered it."""
    code, path, _, message = declared
    if code == "protocol-changed":
        return []
    if code == "sealed-content-changed" and not in_ledger(path):
        return []
    if code == "outcome-rewritten" and _is_unread_byproduct(case, study, path):
        return [harmless(f"made {path} a byproduct")]
    if code == "outcome-rewritten" and _spared_the_plan(case, path):
        return [harmless(f"declared changes to columns of {path} that the plan does not read")]
    phrase = _DECLARED[code].format(path=path) if code in _DECLARED else f"declared that {message}"
    return [Amended(phrase, True, "finding", code)]
