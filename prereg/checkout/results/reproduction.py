"""Computes a plan's reports again, and compares them with the committed ones.

report.json must hold the numbers, labels and decisions that the plan computes, and report.md must
show them. The wording of both may be that of another release.
"""

from __future__ import annotations

from typing import NamedTuple

from prereg import plan as plans
from prereg.checkout.labelling import (
    Data,
    Labels,
    analysis_of,
    data_among,
    labels_for,
    plan_in_force,
)
from prereg.checkout.outcomes import KeptElsewhere, contents
from prereg.checkout.recorded_output import output_among, rests_on_code, scripted_ids
from prereg.checkout.results.amended_marks import with_amended_marks
from prereg.checkout.runs import inputs_digest, is_overtaken
from prereg.checkout.sample.sample_size import course_of
from prereg.evidence.content import digests_of
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.errors import PreregError, Refused, Unavailable
from prereg.model.evidence import UNKNOWN, Event
from prereg.model.findings import FETCH_CONTENT, Finding, finding
from prereg.model.history import Files
from prereg.model.ledger import SEAL, WITHDRAWAL, Receipt
from prereg.model.study_file import StudyFile
from prereg.plan import REPORT_JSON, REPORT_MARKDOWN, Course, Plan, Report
from prereg.plan.engine.analysis import Analysed
from prereg.plan.report.remarks import notes_on_counts
from prereg.plan.report.same_markdown import shows_the_same
from prereg.plan.report.same_report import says_the_same
from prereg.rules.case import Case
from prereg.rules.standing import last_run

_ANALYZE = "run `prereg analyze`"


class Committed(NamedTuple):
    """A committed report: that of a seal, or the latest one of an open study."""

    name: str
    event: Event
    study: StudyFile
    commit: str
    files: Files
    receipt: Receipt | None
    is_blind: bool

    @property
    def is_sealed(self) -> bool:
        """Whether a seal binds the report."""
        return self.event.kind == SEAL

    @property
    def is_rewritten(self) -> bool:
        """Whether a rewrite of history has taken the commit that was sealed."""
        return self.is_sealed and self.event.tag is not None and self.event.tag.is_kept

    def path(self, name: str) -> str:
        """Return the path of one of the report's files."""
        return Labels("dummy" if self.is_blind else "open").folder(self.study) + name


class Computation(NamedTuple):
    """A plan's results, with all that went into them."""

    plan: Plan
    data: Data
    labels: Labels
    course: Course
    analysed: Analysed


class Reproduction(NamedTuple):
    """What came of reproducing one report."""

    committed: Committed
    report: Report | None = None  # the computed one, or else the author's; None if it is outdated
    computation: Computation | None = None
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()


def committed_reports(case: Case) -> list[Committed]:
    """Return the plan's report of each seal, and then the latest one if the study is open."""
    events = [event for event in case.timeline.events if event.kind != WITHDRAWAL]
    reports = []
    for event in events:
        is_latest = event is events[-1] and event.registers
        if event.study and event.study.plan and (is_latest or event.kind == SEAL):
            committed = committed_at(case, event)
            if committed.is_sealed or committed.receipt:
                reports.append(committed)
    return reports


def committed_at(case: Case, event: Event) -> Committed:
    """Return what a seal binds, or what stands under the last freeze or amendment."""
    assert event.study
    timeline = case.timeline
    commit = case.evidence.revision if event.registers else event.commit
    files = timeline.final_files if event.registers else case.evidence.files.get(commit)
    if files is None:
        commit = min(event.anchors & timeline.audited)
        files = case.history.files_at(commit)
    return Committed(
        name="the latest run" if event.registers else event.name,
        event=event,
        study=event.study,
        commit=commit,
        files=files,
        receipt=last_run(run for path, run in case.evidence.receipts.items() if path in files),
        is_blind=timeline.standing_at(event).is_blind,
    )


def reproduce(objects: Objects, case: Case, run: Committed, *, demand_data: bool) -> Reproduction:
    """Return a report as the plan computes it, with a finding for each file that says otherwise."""
    if run.is_rewritten and not _is_current(objects, case, run):
        note = f"the data of {run.name} went in a rewrite of history, so it was not reproduced"
        return Reproduction(run, _sealed_report(objects, case, run), notes=(note,))
    if not run.is_sealed and _is_outdated(objects, case, run):
        message = "the protocol, the outcomes or the ledger changed after the latest report"
        problem = finding("not-reproduced", message, run.commit, hint=_ANALYZE)
        return Reproduction(run, findings=(problem,) if demand_data else ())

    try:
        computation = _compute(objects, case, run)
        return _compare(objects, case, run, computation)
    except Unavailable as error:
        return _take_on_trust(objects, case, run, error, demand_data=demand_data)
    except PreregError as error:
        message = f"the plan gives no report for {run.name}: {error.message}"
        hint = "" if run.is_sealed else error.hint
        return Reproduction(
            run, findings=(finding("report-differs", message, run.commit, hint=hint),)
        )


def _is_outdated(objects: Objects, case: Case, run: Committed) -> bool:
    """Return True if an open study has moved on since its latest run."""
    if run.receipt is None or not _is_current(objects, case, run):
        return True
    return is_overtaken(case, run.study, run.receipt)


def _is_current(objects: Objects, case: Case, run: Committed) -> bool:
    """Return True if the receipt is of the labels and the files that the commit has."""
    if run.receipt is None:
        return False
    inputs = inputs_digest(digests_of(objects, case.content, run.study.analysis_inputs(run.files)))
    return case.timeline.standing_at(run.event).state_of(run.receipt, inputs) == "current"


def _require_current(objects: Objects, case: Case, run: Committed) -> None:
    """Refuse unless the commands ran on these very files, since their output is of no others."""
    if _is_current(objects, case, run):
        return
    digests = digests_of(objects, case.content, run.study.analysis_inputs(run.files))
    if UNKNOWN in digests.values():
        raise Unavailable("some files that its command read are not here", FETCH_CONTENT)
    raise Refused("no run of its command on this protocol and these outcomes is on record")


def course_before(case: Case, run: Committed) -> Course:
    """Return what had happened to the sample when the report was made."""
    return course_of(
        case, run.commit, run.files, before=run.receipt.number if run.receipt else None
    )


def _compute(objects: Objects, case: Case, run: Committed) -> Computation:
    """Compute the report again, with the labels and under the conventions of that time."""
    study = run.study
    seed = run.receipt.seed if run.receipt else ""
    labels = labels_for(objects, case.evidence, study, blind=run.is_blind, seed=seed or "0")
    if run.receipt:
        labels = labels._replace(method=run.receipt.dummy_labels)
    plan = plan_in_force(case, run.event)
    if rests_on_code(plan):
        _require_current(objects, case, run)
    given = output_among(objects, case.evidence, study, run.files).results_for(plan)
    data = data_among(objects, case, study, plan, run.files)
    course = course_before(case, run)
    analysis = analysis_of(plan, study, data, labels)
    title = study.title or study.id
    analysed = analysis.run(title=title, labels=labels.kind, course=course, from_script=given)
    return Computation(plan=plan, data=data, labels=labels, course=course, analysed=analysed)


def _compare(
    objects: Objects, case: Case, run: Committed, computation: Computation
) -> Reproduction:
    report = with_amended_marks(computation.analysed.report, case, computation.plan, run.event)
    findings = []
    is_identical = True
    for name, computed in plans.report_files(report).items():
        if _digest(objects, case, run, name) == sha256(computed):
            continue
        is_identical = False
        agrees = says_the_same if name == REPORT_JSON else shows_the_same
        stored = _stored(objects, case, run, name)
        if stored is None and not run.is_sealed:  # nothing false is shown, and `seal` asks for it
            continue
        if stored is None or not agrees(stored, report):
            findings.append(_differs(run, name, "is not what the plan computes"))

    notes = list(notes_on_counts(report))
    if rests_on_code(computation.plan):
        if not findings:
            notes.append(_note_on_script(run, computation.plan))
    elif is_identical:
        notes.append(f"reproduced the plan's report of {run.name}, byte for byte")
    elif not findings:
        notes.append(
            f"reproduced every number, label and decision in the report of {run.name}; "
            "its wording is not what this release writes, and was not compared"
        )
    if computation.plan.ignores_files:
        notes.append(
            f"the report of {run.name} includes the tables that `files` in [plan] excludes, "
            "as the release that registered the plan did; an amendment of `files` leaves them out"
        )
    return Reproduction(run, report, computation, tuple(findings), tuple(notes))


def _note_on_script(run: Committed, plan: Plan) -> str:
    """Return how far a report was reproduced that rests on what the study's own code wrote."""
    parts = []
    if plan.prepare:
        parts.append("the tables that `prepare` wrote")
    if scripted_ids(plan):
        parts.append(f"the script's numbers for {', '.join(scripted_ids(plan))}")
    return (
        f"the plan's report of {run.name} follows from {' and '.join(parts)}, "
        "which its receipt binds, and which were not recomputed"
    )


def _take_on_trust(
    objects: Objects, case: Case, run: Committed, error: Unavailable, *, demand_data: bool
) -> Reproduction:
    """Return the author's report, after the checks that need no data."""
    message = f"the report of {run.name} cannot be computed: {error.message}"
    unchecked = finding("not-reproduced", message, run.commit, hint=error.hint)
    if not isinstance(error, KeptElsewhere):
        return Reproduction(run, findings=(unchecked,))
    findings = [unchecked] if demand_data else []
    notes: tuple[str, ...] = (f"the results of {run.name} are the author's word: {error.message}",)
    try:
        stored = _stored(objects, case, run, REPORT_JSON)
        shown = _stored(objects, case, run, REPORT_MARKDOWN)
    except Unavailable:
        return Reproduction(run, findings=tuple(findings), notes=notes)
    if stored is None and not run.is_sealed:
        return Reproduction(run, findings=tuple(findings), notes=notes)

    report = _bound_report(case, run, stored)
    if report:
        notes += tuple(notes_on_counts(report))
    if report is None:
        findings.append(_differs(run, REPORT_JSON, "is no report of the registered plan"))
    elif shown is not None and not shows_the_same(shown, report):
        findings.append(_differs(run, REPORT_MARKDOWN, f"does not show what {REPORT_JSON} holds"))
    return Reproduction(run, report, findings=tuple(findings), notes=notes)


def _bound_report(case: Case, run: Committed, stored: bytes | None) -> Report | None:
    """Return the stored report if the receipt binds it, and it has the registered results."""
    if stored is None or run.receipt is None:
        return None
    if run.receipt.outputs.get(run.path(REPORT_JSON)) != sha256(stored):
        return None
    report = _parsed(stored)
    if report is None or report.labels != case.timeline.standing_at(run.event).labels:
        return None
    reported = [(result.id, result.role) for result in report.hypotheses]
    return report if reported == list(plan_in_force(case, run.event).roles().items()) else None


def _sealed_report(objects: Objects, case: Case, run: Committed) -> Report | None:
    """Return the stored report, if the rewrite of history has left it as it was sealed."""
    try:
        stored = _stored(objects, case, run, REPORT_JSON)
    except Unavailable:
        return None
    sealed = (run.event.manifest or {}).get(run.path(REPORT_JSON))
    return _parsed(stored) if stored is not None and sha256(stored) == sealed else None


def _parsed(stored: bytes) -> Report | None:
    try:
        return plans.read_report(stored)
    except ValueError:
        return None


def _differs(run: Committed, name: str, how: str) -> Finding:
    path = run.path(name)
    hint = "" if run.is_sealed else f"{_ANALYZE}; your own text belongs in another file"
    return finding("report-differs", f"{path} of {run.name} {how}", run.commit, path, hint=hint)


def _digest(objects: Objects, case: Case, run: Committed, name: str) -> str | None:
    path = run.path(name)
    if path not in run.files:
        return None
    return digests_of(objects, case.content, {path: run.files[path]}).get(path)


def _stored(objects: Objects, case: Case, run: Committed, name: str) -> bytes | None:
    path = run.path(name)
    if path not in run.files or run.files[path].is_link:
        return None
    ((_, data),) = contents(objects, case.evidence, {path: run.files[path]})
    return data
