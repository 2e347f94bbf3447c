"""Whether work that depends on the registration may go ahead."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.checkout.uncommitted import changed_protocol
from prereg.checkout.workspace import Workspace
from prereg.model.errors import Refused
from prereg.model.findings import Finding, finding
from prereg.model.ledger import SEAL, UNBLIND
from prereg.model.study_file import StudyFile
from prereg.rules import open_findings
from prereg.rules.timeline import Timeline


def refuse_on(findings: Sequence[Finding], message: str) -> None:
    if findings:
        raise Refused(message, code=findings[0].code, findings=findings)


def require_sound(timeline: Timeline) -> StudyFile:
    """The study file in force, if the verdict is `verified` or `deviated`."""
    findings = open_findings(timeline)
    frozen = bool(timeline.evidence.events)
    refuse_on(
        findings,
        f"study {timeline.evidence.id} {'does not verify' if frozen else 'is not frozen yet'}",
    )
    study = timeline.events[-1].study
    assert study  # or there would be a finding
    return study


def gate(workspace: Workspace) -> tuple[Timeline, StudyFile]:
    timeline = workspace.inspect()
    if not timeline.evidence.events and not timeline.evidence.defects:
        workspace.study_file()  # a malformed one is the better thing to report
    study = require_sound(timeline)
    hint = 'undo the change, or declare it: `prereg amend -m "REASON"`'
    edits = [
        finding(
            "protocol-changed",
            f"{path} in the work tree is not as registered",
            path=path,
            hint=hint,
        )
        for path in changed_protocol(workspace.repo, timeline.evidence, study)
    ]
    refuse_on(edits, f"the protocol of study {study.id} has changed")
    return timeline, study


def require_open(timeline: Timeline) -> None:
    last = timeline.events[-1]
    if last.record.event == UNBLIND and last.study and (last.study.command or last.study.plan):
        raise Refused(
            "the unblinding has not finished its analysis",
            "run `prereg unblind --yes`",
            code="sealed",
        )
    if last.record.event in (SEAL, UNBLIND):
        hint = 'to reopen it, declare why: `prereg amend -m "REASON"`'
        raise Refused(
            f"study {last.record.study} is sealed, by {last.record.tag}", hint, code="sealed"
        )


def is_blind(timeline: Timeline) -> bool:
    records = [event.record for event in timeline.events]
    return bool(records[0].commitment) and all(record.event != UNBLIND for record in records)
