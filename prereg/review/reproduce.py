"""Computes a plan's reports again, and compares them with the committed ones."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.checkout.labelling import labels_for, plan_report
from prereg.checkout.runs import analysis_inputs, inputs_digest
from prereg.evidence.content import digests_of
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.errors import PreregError, Unavailable
from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.ledger import SEAL, UNBLIND
from prereg.rules import open_findings
from prereg.rules.case import Case
from prereg.rules.standing import last_run

# With one of these, the inputs of a report are themselves in doubt.
_UNRELIABLE = {
    "ledger-changed",
    "mapping-mismatch",
    "tag-moved",
    "tag-missing",
    "history-shallow",
    "format-unknown",
}


def reproduce(objects: Objects, case: Case) -> tuple[list[Finding], list[str]]:
    """Every sealed report, and the latest one if the study is open. Gives findings and notes."""
    if not case.timeline.events or any(one.code in _UNRELIABLE for one in open_findings(case)):
        return [], ["nothing was reproduced, because of the findings"]
    evidence, last = case.evidence, case.timeline.events[-1]
    stages = [(event, event.commit) for event in case.timeline.events if event.record.event == SEAL]
    if last.record.event not in (SEAL, UNBLIND) and evidence.receipts:
        stages.append((last, evidence.revision))
    findings, notes = [], []
    for event, commit in stages:
        if event.study and event.study.plan:
            name = event.record.tag if event.record.event == SEAL else "the latest run"
            differing = list(_compare(objects, case, event, commit, name))
            findings += differing
            notes += [] if differing else [f"reproduced the plan's report of {name}, byte for byte"]
    if last.study and last.study.command:
        notes.append(
            "the study's own command was not run, so its output is bound but not reproduced"
        )
    if not findings and not notes:
        notes.append("there is no report of a [plan] to reproduce")
    return findings, notes


def _compare(
    objects: Objects, case: Case, event: Event, commit: str, name: str
) -> Iterator[Finding]:
    evidence, study = case.evidence, event.study
    assert study
    files = evidence.files[commit]
    receipt = last_run(one for path, one in evidence.receipts.items() if path in files)
    inputs = analysis_inputs(study, files)
    if (
        event.record.event != SEAL
        and receipt
        and receipt.inputs != inputs_digest(digests_of(objects, case.content, inputs))
    ):
        message = "the latest report is of an earlier protocol or earlier outcomes"
        yield finding("not-reproduced", message, commit, hint="run `prereg analyze`")
        return
    blind = all(one.record.event != UNBLIND for one in case.timeline.events[: event.record.number])
    try:
        labels = labels_for(
            objects, evidence, study, blind=blind, seed=(receipt and receipt.seed) or "0"
        )
        report = plan_report(objects, case, event, files, labels)
    except Unavailable as error:
        yield finding(
            "not-reproduced",
            f"the report of {name} cannot be computed: {error.message}",
            commit,
            hint=error.hint,
        )
    except PreregError as error:
        yield finding(
            "report-differs", f"the plan gives no report for {name}: {error.message}", commit
        )
    else:
        committed = digests_of(
            objects, case.content, {path: files[path] for path in report if path in files}
        )
        for path, data in report.items():
            if committed.get(path) != sha256(data):
                yield finding(
                    "report-differs",
                    f"{path} of {name} is not what the plan computes",
                    commit,
                    path,
                )
