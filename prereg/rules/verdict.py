"""The verdict on a study, and the facts that an auditor should see beside it."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.model.evidence import Event, Evidence, versions_of
from prereg.model.findings import Finding, Verdict, worst
from prereg.model.ledger import AMENDMENT, iso_time
from prereg.model.public_keys import ssh_fingerprint
from prereg.model.results import BlindingReport, EventReport, StudyReport
from prereg.rules import open_findings
from prereg.rules.case import Case
from prereg.rules.notes import first_outcome, notes_on
from prereg.rules.reveal import valid_releases
from prereg.rules.standing import standing_after
from prereg.rules.timeline import Timeline
from prereg.rules.timing import timing_of


def judge(case: Case, further: Sequence[Finding] = ()) -> StudyReport:
    """Return the report on a study. `further` are findings from checks that need a disk."""
    evidence = case.evidence
    timeline = case.timeline
    freeze = timeline.freeze
    findings = (*open_findings(case), *further)
    events = tuple(_describe(case, event) for event in evidence.events)
    first = first_outcome(evidence)
    return StudyReport(
        id=evidence.id,
        title=evidence.versions[-1].title if evidence.versions else "",
        stage=standing_after(timeline.events or evidence.events).stage,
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
        analysis_runs=_count_in_ledger(timeline, "runs/"),
        blinding=_blinding(timeline),
        follows=next(iter(freeze.record.follows), "") if freeze else "",
        overlaps=tuple(overlapping(evidence)),
        notes=tuple(notes_on(case)),
    )


def _verdict(findings: Sequence[Finding], events: Sequence[EventReport]) -> Verdict:
    if findings:
        return worst(finding.verdict for finding in findings)
    for event in events:
        if event.event == AMENDMENT and event.timing != "before-outcomes":
            return "deviated"
    return "verified"


def overlapping(evidence: Evidence) -> list[str]:
    """Return the other registered studies that claim any of this one's outcomes."""
    paths = {outcome.path for outcome in evidence.introductions}
    studies = []
    for study, events in evidence.others.items():
        for version in versions_of(events):
            if any(version.is_outcome(path) for path in paths):
                studies.append(study)
                break
    return studies


def _describe(case: Case, event: Event) -> EventReport:
    record = event.record
    witness = event.witness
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
    )


def _count_in_ledger(timeline: Timeline, folder: str) -> int:
    """Count a folder's files on every ref, so that a run on an unmerged branch counts too."""
    names = {addition.name for addition in timeline.added_to_ledger}
    return sum(name.startswith(folder) for name in names)


def _blinding(timeline: Timeline) -> BlindingReport | None:
    draw = timeline.evidence.draw
    study = timeline.freeze.study if timeline.freeze else None
    if not draw or not study or not study.blinding:
        return None
    blinding = study.blinding
    custodians = tuple(ssh_fingerprint(key) for key in blinding.custodians)
    operator = ssh_fingerprint(blinding.operator) if blinding.operator else ""

    summary = f"self-held: {draw.drawn_by} drew the mapping and could open it at any time"
    if custodians:
        summary = (
            f"any {blinding.threshold} of {len(custodians)} custodians together could open the "
            f"mapping; {draw.drawn_by} drew it, and could have seen it then"
        )
    if operator:
        summary += f"; so could the operator, {operator}, at any time"
    return BlindingReport(
        custody="custodians" if custodians else "self-held",
        summary=summary,
        commitment=draw.commitment,
        drawn_by=draw.drawn_by,
        custodians=custodians,
        threshold=blinding.threshold,
        operator=operator,
        released_by=tuple(ssh_fingerprint(key) for key in valid_releases(timeline.evidence)),
        vault_uses=_count_in_ledger(timeline, "uses/"),
    )
