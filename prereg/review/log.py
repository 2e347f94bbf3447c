"""What happened in a study, in order, and the phases that it belongs with."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from prereg.git.objects import Objects
from prereg.model.evidence import Event
from prereg.model.ledger import AMENDMENT, FREEZE, SEAL, UNBLIND, Receipt, iso_time, ledger_path
from prereg.model.results import EventReport, StudyReport
from prereg.model.review import LogEntry
from prereg.review.verify import Request, Results, audited
from prereg.rules.case import Case

_TITLES = {FREEZE: "Protocol frozen", SEAL: "Sealed", UNBLIND: "Unblinded"}
_LABELS = {"dummy": "on dummy labels", "true": "on true labels"}


def with_earlier_phases(objects: Objects, results: Results, request: Request) -> Results:
    """These results, then those of the studies that they follow."""
    found = list(results)
    for case, report in found:
        if report.follows in case.evidence.others and all(
            report.follows != one.id for _, one in found
        ):
            earlier = Request(report.follows, request.rev, tsa_roots=request.tsa_roots)
            with audited(objects.repo.root, earlier) as (_, more):
                found += more
    return found


def timelines(results: Results) -> list[tuple[LogEntry, ...]]:
    follows = {report.id: report.follows for _, report in results}

    def lineage(study: str) -> list[str]:
        line = [study]
        while follows[line[0]] in follows and follows[line[0]] not in line:
            line.insert(0, follows[line[0]])
        return line

    ordered = sorted(results, key=lambda result: lineage(result[1].id))
    chains = groupby(ordered, key=lambda result: lineage(result[1].id)[0])
    return [
        entries
        for _, phases in chains
        if (entries := tuple(one for phase in phases for one in _entries(*phase)))
    ]


def _entries(case: Case, report: StudyReport) -> Iterator[LogEntry]:
    """Placed by ancestry and by the ledger, never by their dates."""
    evidence, history = case.evidence, case.history
    outcomes = {
        one for one in evidence.introductions if one.commit in case.timeline.scope and history.whole
    }
    runs = dict(sorted(evidence.receipts.items(), key=lambda item: item[1].number))
    for event, described in (*zip(evidence.events, report.events, strict=True), (None, None)):
        if (
            earlier := outcomes.intersection(case.timeline.outcomes_not_after(event))
            if event
            else outcomes
        ):
            time = iso_time(min(history.commits[one.commit].authored for one in earlier))
            detail = (
                "not after the freeze" if event and event.record.event == FREEZE else "committed"
            )
            yield LogEntry(report.id, "outcomes", "First outcome", time, detail=detail)
            outcomes = set()
        bound = (
            [ledger_path(report.id, name) for name in event.record.attachments] if event else runs
        )
        yield from _runs(report.id, [runs.pop(path) for path in list(runs) if path in bound])
        if event and described:
            yield _event(case, event, described)


def _runs(study: str, receipts: list[Receipt]) -> Iterator[LogEntry]:
    for labels, group in groupby(receipts, key=lambda receipt: receipt.labels):
        first, *_, last = [*group] * 2
        title = (
            f"Analysis {last.number}" if first is last else f"Analyses {first.number}-{last.number}"
        )
        yield LogEntry(
            study, "analysis", title, iso_time(last.time), detail=_LABELS.get(labels, "")
        )


def _event(case: Case, event: Event, report: EventReport) -> LogEntry:
    record = event.record
    earlier = [
        one.record.event for one in case.evidence.events if one.record.number < record.number
    ]
    title = (
        f"Amendment {earlier.count(AMENDMENT) + 1}"
        if record.event == AMENDMENT
        else _TITLES[record.event]
    )
    if record.event == SEAL and SEAL in earlier:
        title = "Results sealed" if earlier[-1] == UNBLIND else "Sealed again"
    followed = [
        other.record.tag
        for study, fingerprint in record.follows.items()
        for other in case.evidence.others.get(study, ())
        if other.fingerprint == fingerprint
    ]
    return LogEntry(
        record.study,
        record.event,
        title,
        report.time,
        report.time_source,
        report.timing.replace("-", " ")
        or "".join(f"follows {tag}" for tag in followed[:1] if record.event == FREEZE),
        report.tag,
        report.fingerprint,
        report.reason,
    )
