"""Computes a plan's reports again, and compares them with the committed ones.

report.json must hold the numbers, labels and decisions that the plan computes, in any wording.
report.md is a rendering, which a release may change. It only has to be the file that the run
wrote, which the seal binds.
"""

from __future__ import annotations

from typing import NamedTuple

from prereg import plan as plans
from prereg.checkout.labelling import compute_report, labels_for, plan_in_force
from prereg.checkout.outcomes import contents
from prereg.checkout.runs import analysis_inputs, inputs_digest
from prereg.evidence.content import digests_of
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.errors import PreregError, Unavailable
from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.history import Files
from prereg.model.ledger import SEAL, UNBLIND, Receipt
from prereg.model.study_file import StudyFile
from prereg.plan.report.same_report import says_the_same
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings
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


class Reproduction(NamedTuple):
    """What went wrong in reproducing reports, and what a reader should know besides."""

    findings: list[Finding]
    notes: list[str]


class _Run(NamedTuple):
    """A committed report: that of a seal, or the latest one of an open study."""

    name: str
    event: Event
    study: StudyFile
    commit: str
    files: Files
    receipt: Receipt | None


def reproduce(objects: Objects, case: Case) -> Reproduction:
    """Reproduce every sealed report, and the latest one if the study is open."""
    events = case.timeline.events
    if not events or any(each.code in _UNRELIABLE for each in open_findings(case)):
        return Reproduction([], ["nothing was reproduced, because of the findings"])

    findings = []
    notes = []
    for run in _runs(case):
        reproduction = _reproduce_run(objects, case, run)
        findings.extend(reproduction.findings)
        notes.extend(reproduction.notes)
    study = events[-1].study
    if study and study.command:
        notes.append(
            "the study's own command was not run, so its output is bound but not reproduced"
        )
    if not findings and not notes:
        notes.append("there is no report of a [plan] to reproduce")
    return Reproduction(findings, notes)


def _runs(case: Case) -> list[_Run]:
    evidence = case.evidence
    events = case.timeline.events
    runs = []
    for event in events:
        if event.kind == SEAL:
            name = event.record.tag
            commit = event.commit
        elif event is events[-1] and event.kind != UNBLIND and evidence.receipts:
            name = "the latest run"
            commit = evidence.revision
        else:
            continue
        study = event.study
        if study and study.plan:
            files = evidence.files[commit]
            receipt = last_run(each for path, each in evidence.receipts.items() if path in files)
            runs.append(
                _Run(name, event=event, study=study, commit=commit, files=files, receipt=receipt)
            )
    return runs


def _reproduce_run(objects: Objects, case: Case, run: _Run) -> Reproduction:
    if run.event.kind != SEAL and _is_outdated(objects, case, run):
        message = "the latest report is of an earlier protocol or earlier outcomes"
        problem = finding("not-reproduced", message, run.commit, hint="run `prereg analyze`")
        return Reproduction([problem], [])
    try:
        return _compute_and_compare(objects, case, run)
    except Unavailable as error:
        message = f"the report of {run.name} cannot be computed: {error.message}"
        return Reproduction([finding("not-reproduced", message, run.commit, hint=error.hint)], [])
    except PreregError as error:
        message = f"the plan gives no report for {run.name}: {error.message}"
        return Reproduction([finding("report-differs", message, run.commit)], [])


def _is_outdated(objects: Objects, case: Case, run: _Run) -> bool:
    if run.receipt is None:
        return False
    inputs = digests_of(objects, case.content, analysis_inputs(run.study, run.files))
    return run.receipt.inputs != inputs_digest(inputs)


def _compute_and_compare(objects: Objects, case: Case, run: _Run) -> Reproduction:
    # 1. Compute the report again, with the labels and under the conventions of that time.
    events_so_far = case.timeline.events[: run.event.record.number]
    blind = all(event.kind != UNBLIND for event in events_so_far)
    seed = run.receipt.seed if run.receipt else ""
    labels = labels_for(objects, case.evidence, run.study, blind=blind, seed=seed or "0")
    plan = plan_in_force(case, run.event)
    report = compute_report(objects, case.evidence, run.study, plan, run.files, labels)

    # 2. Compare each file that does not have the very same bytes.
    findings = []
    is_identical = True
    for name, data in plans.report_files(report).items():
        path = labels.folder(run.study) + name
        digest = _committed_digest(objects, case, run, path)
        if digest == sha256(data):
            continue
        is_identical = False
        if digest is None:
            agrees = False
        elif name == plans.REPORT_JSON:
            ((_, stored),) = contents(objects, case.evidence, {path: run.files[path]})
            agrees = says_the_same(stored, report)
        else:
            agrees = run.receipt is not None and run.receipt.outputs.get(path) == digest
        if not agrees:
            message = f"{path} of {run.name} is not what the plan computes"
            findings.append(finding("report-differs", message, run.commit, path))
    if findings:
        return Reproduction(findings, [])

    # 3. Say what was shown.
    if is_identical:
        notes = [f"reproduced the plan's report of {run.name}, byte for byte"]
    else:
        notes = [
            f"reproduced every number, label and decision in report.json of {run.name}; "
            "its wording, and report.md, are not what this release writes and were not compared"
        ]
    if plan.ignores_files:
        notes.append(
            f"the report of {run.name} includes the tables that `files` in [plan] excludes, "
            "as the release that registered the plan did; after an amendment they are left out"
        )
    return Reproduction([], notes)


def _committed_digest(objects: Objects, case: Case, run: _Run, path: str) -> str | None:
    if path not in run.files:
        return None
    return digests_of(objects, case.content, {path: run.files[path]}).get(path)
