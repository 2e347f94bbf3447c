"""What happened in a study, in order, and the phases that it belongs with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from prereg.git.objects import Objects
from prereg.model.collection_runs import CollectionRun
from prereg.model.evidence import Event, Introduction
from prereg.model.ledger import (
    AMENDMENT,
    FREEZE,
    UNBLIND,
    WITHDRAWAL,
    Receipt,
    iso_time,
    ledger_path,
)
from prereg.model.results import EventReport
from prereg.model.review import LogEntry
from prereg.model.stages import LabelKind
from prereg.review.verify import Judged, Request, Results, audited
from prereg.rules.case import Case

_Runs = dict[int, CollectionRun]  # by their numbers, from 1
_LABELS: Mapping[LabelKind, str] = {
    "dummy": "on dummy labels",
    "true": "on true labels",
    "open": "",
}


def with_earlier_phases(objects: Objects, results: Results, request: Request) -> Results:
    """Return these results, and then those of the studies that they follow, however far back."""
    phases = list(results)
    unvisited = list(results)
    while unvisited:
        case, report = unvisited.pop(0)
        is_listed = any(phase.report.id == report.follows for phase in phases)
        if is_listed or report.follows not in case.evidence.others:
            continue
        earlier = request._replace(study=report.follows, expect=())
        with audited(objects.repo.root, earlier) as (_, earlier_results):
            phases += earlier_results
            unvisited += earlier_results
    return phases


def timelines(results: Results) -> list[tuple[LogEntry, ...]]:
    """Return one timeline for each family of studies that `follows` links, earlier phases first."""
    follows = {report.id: report.follows for _, report in results}
    lineages = {study: _lineage(study, follows) for study in follows}
    families: dict[str, list[LogEntry]] = {}
    for result in sorted(results, key=lambda result: lineages[result.report.id]):
        first_phase = lineages[result.report.id][0]
        families.setdefault(first_phase, []).extend(_entries(result))
    return [tuple(entries) for entries in families.values() if entries]


def _lineage(study: str, follows: Mapping[str, str]) -> list[str]:
    """Return the phases that lead to a study, from the first one to the study itself."""
    lineage = [study]
    earlier = follows[study]
    while earlier in follows and earlier not in lineage:
        lineage.insert(0, earlier)
        earlier = follows[earlier]
    return lineage


def _entries(result: Judged) -> list[LogEntry]:
    """Return a study's entries, placed by ancestry and by the ledger, and never by their dates."""
    case, report = result
    unplaced_outcomes = _outcomes_in_scope(case)
    unplaced_runs = dict(case.evidence.receipts)
    unplaced_collection = dict(enumerate(case.evidence.collection.runs, 1))
    entries = []
    for event, event_report in zip(case.evidence.events, report.events, strict=True):
        # The first outcome stands before the first event that some outcome does not follow.
        earlier = unplaced_outcomes.intersection(case.timeline.outcomes_not_after(event))
        if earlier:
            detail = "not after the freeze" if event.kind == FREEZE else "committed"
            entries.append(_first_outcome_entry(case, earlier, detail))
            unplaced_outcomes = set()

        # A run stands before the first event that binds its receipt.
        attached = {ledger_path(report.id, name) for name in event.record.attachments}
        bound = [path for path in unplaced_runs if path in attached]
        receipts = {path: unplaced_runs.pop(path) for path in bound}
        collected = _take(unplaced_collection, partial(_is_not_after, case, event))
        entries += _run_entries(case, receipts, collected)
        entries.append(_event_entry(case, event, event_report))

    if unplaced_outcomes:
        entries.append(_first_outcome_entry(case, unplaced_outcomes, "committed"))
    entries += _run_entries(case, unplaced_runs, unplaced_collection)
    return entries


def _is_not_after(case: Case, event: Event, commit: str) -> bool:
    return not case.timeline.follows(commit, event)


def _outcomes_in_scope(case: Case) -> set[Introduction]:
    """Return the outcomes of the audited history, or none if a gap there could hide the first."""
    if not case.history.whole:
        return set()
    scope = case.timeline.scope
    return {outcome for outcome in case.evidence.introductions if outcome.commit in scope}


def _first_outcome_entry(case: Case, outcomes: Collection[Introduction], detail: str) -> LogEntry:
    earliest = min(case.history.commits[outcome.commit].authored for outcome in outcomes)
    return LogEntry(
        study=case.evidence.id,
        kind="outcomes",
        title="First outcome",
        time=iso_time(earliest),
        detail=detail,
    )


def _run_entries(case: Case, receipts: Mapping[str, Receipt], runs: _Runs) -> list[LogEntry]:
    """Return the analyses between two events, and the collection runs among them.

    Analyses share an entry unless their labels differ, or data were collected between two looks.
    """
    commits = {run.path: run.commit for run in case.evidence.runs}
    unplaced = dict(runs)
    entries = []
    series: list[Receipt] = []
    before_series: _Runs = {}
    for path, receipt in sorted(receipts.items(), key=lambda item: item[1].number):
        earlier: _Runs = {}
        if unplaced and path in commits:
            ancestors = case.history.at_or_before([commits[path]])
            earlier = _take(unplaced, ancestors.__contains__)
        follows_new_data = bool(earlier) and receipt.labels != "dummy"
        if series and (follows_new_data or receipt.labels != series[-1].labels):
            entries += _collection_entries(case, before_series) + _analysis_entries(case, series)
            series = []
            before_series = {}
        before_series |= earlier
        series.append(receipt)
    entries += _collection_entries(case, before_series) + _analysis_entries(case, series)
    return entries + _collection_entries(case, unplaced)


def _take(runs: _Runs, is_wanted: Callable[[str], bool]) -> _Runs:
    """Remove and return the runs whose start is in a wanted commit."""
    numbers = [number for number, run in runs.items() if is_wanted(run.commit)]
    return {number: runs.pop(number) for number in numbers}


def _collection_entries(case: Case, runs: _Runs) -> list[LogEntry]:
    """Return one entry for a stretch of collection runs, or none if it is empty."""
    if not runs:
        return []
    title = f"{len(runs):,} collection runs" if len(runs) > 1 else f"Collection run {min(runs):,}"
    states = Counter(run.state for run in runs.values())
    entry = LogEntry(
        study=case.evidence.id,
        kind="runs",
        title=title,
        time=iso_time(runs[max(runs)].start.time),
        detail=", ".join(f"{count:,} {state}" for state, count in states.items()),
    )
    return [entry]


def _analysis_entries(case: Case, series: Sequence[Receipt]) -> list[LogEntry]:
    """Return one entry for a series of analyses, or none if it is empty."""
    if not series:
        return []
    first = series[0]
    last = series[-1]
    title = f"Analyses {first.number}-{last.number}" if series[1:] else f"Analysis {last.number}"
    entry = LogEntry(
        study=case.evidence.id,
        kind="analysis",
        title=title,
        time=iso_time(last.time),
        detail=_LABELS[last.labels],
    )
    return [entry]


def _event_entry(case: Case, event: Event, report: EventReport) -> LogEntry:
    detail = ""
    if event.kind == AMENDMENT:
        detail = _timing_and_weight(report)
    elif event.kind == FREEZE:
        detail = _what_it_follows(case, event)
    return LogEntry(
        study=event.record.study,
        kind=event.kind,
        title=_title(case, event),
        time=report.time,
        time_source=report.time_source,
        detail=detail,
        tag=report.tag,
        fingerprint=report.fingerprint,
        reason=report.reason,
        changes=report.changes,
    )


def _timing_and_weight(amendment: EventReport) -> str:
    """Return a phrase such as "after outcomes, substantive". Housekeeping says so first."""
    timing = amendment.timing_in_words
    if amendment.weight == "housekeeping":
        return f"housekeeping, {timing}"
    if amendment.follows_look:
        timing += ", with the result known"
    return f"{timing}, {amendment.weight}"


def _title(case: Case, event: Event) -> str:
    """Return what a reader calls the event, which depends on the events before it."""
    if event.kind == FREEZE:
        return "Protocol frozen"
    if event.kind == UNBLIND:
        return "Unblinded"
    if event.kind == WITHDRAWAL:
        return "Withdrawn"
    number = event.record.number
    earlier = [other.kind for other in case.evidence.events if other.record.number < number]
    if event.kind == AMENDMENT:
        return f"Amendment {earlier.count(AMENDMENT) + 1}"
    if event.kind not in earlier:
        return "Sealed"
    return "Results sealed" if earlier[-1] == UNBLIND else "Sealed again"


def _what_it_follows(case: Case, freeze: Event) -> str:
    """Return "follows TAG" for a freeze that builds on another study's event, or else ""."""
    for study, fingerprint in freeze.record.follows.items():
        for other in case.evidence.others.get(study, ()):
            if other.fingerprint == fingerprint:
                return f"follows {other.name}"
    return ""
