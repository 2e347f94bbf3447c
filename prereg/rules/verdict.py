"""The verdict on a study, and the facts that an auditor should see beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prereg.model.evidence import Event
from prereg.model.findings import Finding, Verdict, worst
from prereg.model.ledger import AMENDMENT, NOT_DATA, iso_time
from prereg.model.results import Analyser, EventReport, Recomputed, StudyReport
from prereg.rules.allocation_report import allocation_report, code_breaks
from prereg.rules.assurance import with_assurance
from prereg.rules.beacon import beacon_report
from prereg.rules.blinding_report import blinding_report
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings
from prereg.rules.data_report import data_report
from prereg.rules.headline import headline
from prereg.rules.looks import follows_a_look
from prereg.rules.notes import first_outcome, notes_on
from prereg.rules.recorded_runs import runs_report
from prereg.rules.related import overlapping, related_studies
from prereg.rules.seals import moved_on
from prereg.rules.standing import last_run, standing_after
from prereg.rules.timing import follows_empty_runs, timing_of
from prereg.rules.weight import changes_of, weight_of

_NOTHING = Recomputed()
# After these, the order, the blinding or the collection is not as registered, whatever the timing.
_ALWAYS_DEVIATE = (
    NOT_DATA,
    "history-rewritten",
    "blinding-broken",
    "run-unrecorded",
    "too-many-runs",
    "allocation-differs",
)


def judge(case: Case, recomputed: Recomputed = _NOTHING) -> StudyReport:
    """Return the report on a study. `recomputed` comes from checks that read the data."""
    evidence = case.evidence
    timeline = case.timeline
    freeze = timeline.freeze
    findings = (*open_findings(case), *recomputed.findings)
    events = tuple(_describe(case, event) for event in evidence.events)
    first = first_outcome(evidence)
    standing = standing_after(timeline.events or evidence.events)
    blinding = blinding_report(case, findings)
    was_blind = case.standing.is_blinded and not (blinding and blinding.broken)
    report = StudyReport(
        id=evidence.id,
        title=evidence.versions[-1].title if evidence.versions else "",
        registry=evidence.versions[-1].registry if evidence.versions else "",
        stage=standing.stage,
        verdict=_verdict(findings, events),
        fingerprint=freeze.fingerprint if freeze else "",
        latest=events[-1].fingerprint if events else "",
        findings=findings,
        events=events,
        revision=evidence.revision,
        commits=case.history.examined,
        outcomes=len({outcome.path for outcome in evidence.introductions}),
        first_outcome_commit=first.commit if first else "",
        first_outcome_time=iso_time(case.history.commits[first.commit].authored) if first else "",
        analysis_runs=timeline.count_in_ledger("runs/"),
        blinding=blinding,
        follows=next(iter(freeze.record.follows), "") if freeze else "",
        overlaps=tuple(overlapping(evidence)),
        notes=(*notes_on(case), *recomputed.notes),
        finished=case.standing.is_finished,
        missing=tuple(_missing(case)),
        data=data_report(case, recomputed, was_blind=was_blind),
        results=recomputed.results,
        results_are_stated=recomputed.results_are_stated,
        related=related_studies(case, recomputed.shares_rows),
        moved_on=tuple(difference.path for difference in moved_on(case)),
        as_registered_files=_as_registered_files(case),
        beacon=beacon_report(case),
        collection=runs_report(case),
        allocation=allocation_report(case, recomputed.allocated),
        code_breaks=code_breaks(case),
        analysed_by=_analyser(case),
    )
    return summed_up(report)


def summed_up(report: StudyReport) -> StudyReport:
    """Return the report with the headline and the assurance that follow from the rest of it."""
    return with_assurance(report._replace(headline=headline(report)))


def _analyser(case: Case) -> Analyser:
    study = case.standing.study
    if not study or not study.has_analysis:
        return "authors"
    if not study.plan:
        return "script"
    return "plan-and-script" if study.command else "plan"


def _verdict(findings: Sequence[Finding], events: Sequence[EventReport]) -> Verdict:
    if findings:
        return worst(finding.verdict for finding in findings)
    for event in events:
        if event.is_late_and_substantive:
            return "deviated"
        if any(declared.code in _ALWAYS_DEVIATE for declared in event.declares):
            return "deviated"
    return "verified"


def _missing(case: Case) -> Iterator[str]:
    """Yield what an unfinished study still lacks, in the order in which it will come."""
    standing = case.standing
    study = standing.study
    if standing.has_ended:
        return
    if not standing.last:
        yield "a freeze"
    if not case.timeline.analysed_among(case.evidence.current):
        yield "outcomes"
    if study and study.has_analysis and not case.evidence.receipts:
        yield "an analysis"
    if not standing.is_sealed or standing.owes_final_analysis:
        yield "a seal"
    if standing.is_blind:
        yield "the unblinding"


def _as_registered_files(case: Case) -> tuple[str, ...]:
    """Return the files that the registered version of a script wrote in the last run."""
    study = case.standing.study
    receipt = last_run(case.evidence.receipts.values())
    if not study or not receipt:
        return ()
    folder = study.as_registered_folder
    return tuple(path for path in sorted(receipt.outputs) if path.startswith(folder))


def _describe(case: Case, event: Event) -> EventReport:
    record = event.record
    witness = event.witness
    changes = changes_of(case, event) if event.kind == AMENDMENT else []
    return EventReport(
        event=event.kind,
        tag=event.name,
        fingerprint=event.fingerprint,
        commit=event.commit or min(event.anchors, default=""),
        time=iso_time(witness.time if witness else record.time),
        witnessed_by=witness.authority if witness else "",
        signer=event.tag.tagger if event.tag else "",
        key=event.tag.key_id if event.tag else "",
        timing=timing_of(case, event) if event.kind == AMENDMENT else "",
        reason=record.reason,
        declares=record.declares,
        weight=weight_of(changes) if event.kind == AMENDMENT else "",
        amended=tuple(changes),
        follows_look=follows_a_look(case.timeline, event),
        follows_empty_runs=event.kind == AMENDMENT and follows_empty_runs(case, event),
    )
