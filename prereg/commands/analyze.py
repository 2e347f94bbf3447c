"""Runs the registered analysis, and commits its output with a receipt."""

from __future__ import annotations

from prereg.checkout.allocating.early_refusal import refuse_before_analysis, with_shared_places
from prereg.checkout.analysis_run import Run, analysed, stage_run
from prereg.checkout.collecting.runs_left import hints_for_runs
from prereg.checkout.events import may_sign, publish, resumed
from prereg.checkout.gate import gate, require_open
from prereg.checkout.outside_git.external import Progress, no_progress
from prereg.checkout.sample.repeated_rows import refuse_unused_rerun
from prereg.checkout.sample.sample_progress import obstacle_to_seal
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.git.objects import Objects
from prereg.model.errors import UsageError
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.plan import REPORT_JSON, read_report
from prereg.plan.report.report_schema import LookState
from prereg.rules.case import Case
from prereg.rules.looks import looks_of


def analyze(workspace: Workspace, progress: Progress = no_progress) -> Step:
    """Analyse the committed outcomes, on dummy labels while the study is blind."""
    repo = workspace.repo
    with workspace.repo.session(), workspace.writing() as interrupted:
        if interrupted and interrupted.verb == "analyze":
            return resumed(workspace, interrupted)
        case, study = gate(workspace, replacing_report=True)
        require_open(case)
        if not study.has_analysis:
            raise UsageError(
                f"study {study.id} registers no analysis",
                "add [analysis] or [plan] and amend, "
                f"or write your report under {study.report}/ and seal it",
            )
        if not case.standing.is_blind:
            case = with_shared_places(workspace, case)
        refuse_before_analysis(workspace, case, study)
        with Objects(repo) as objects:
            refuse_unused_rerun(objects, case, study)
        with hints_for_runs(case, study), analysed(workspace, case, study, progress) as run:
            # HEAD is read again, so that committing other work during a long run does not lose it.
            parent = repo.head()
            with new_commit(repo, parent) as commit:
                number = stage_run(workspace, case, study, commit, run)
                written = publish(workspace, commit, "analyze", f"analysis run {number}")
            look = _look_in(run, study)

    how = " on dummy labels" if run.labels.kind == "dummy" else ""
    notes = [] if run.labels.kind == "dummy" else [_note_on(look, case)]
    if any(path.startswith(study.as_registered_folder) for path in run.outputs):
        notes.append(f"the registered version was run too; see {study.as_registered_folder}")
    next_command = ""
    obstacle = obstacle_to_seal(repo, case, study, run.rows) if case.standing.is_blind else ""
    if obstacle:
        notes.append(f"the study cannot be sealed yet: {obstacle}")
    elif look is None or look.final or look.crossed:
        if may_sign(workspace, case):
            next_command = "prereg seal"
        else:
            notes.append("a signer of the study must run `prereg seal`; you have no key")
    return Step(
        study=study.id,
        summary=f"analysis run {number}{how} is in {run.labels.folder(study)}",
        commit=written,
        files=tuple(run.outputs),
        notes=(*notes, *run.notes),
        next=next_command,
    )


def _look_in(run: Run, study: StudyFile) -> LookState | None:
    """Return which look a run was, if the plan registers interim looks."""
    if not study.plan:
        return None
    report = read_report((run.root / run.labels.folder(study) / REPORT_JSON).read_bytes())
    return report.look or None


def _note_on(look: LookState | None, before: Case) -> str:
    seen = [each.run.receipt.number for each in looks_of(before) if not each.is_registered]
    if seen and (look is None or look.final):
        return (
            f"the result was first seen in analysis run {seen[0]}; "
            "outcomes that arrive or change after a look must be declared"
        )
    if look is None or look.final:
        which = "final look" if look else "look"
        return (
            f"this run was the study's {which} at its result; "
            "outcomes that arrive or change from now on must be declared"
        )
    if look.crossed:
        return (
            f"this run was interim look {look.number}; every confirmatory test crossed its "
            "boundary, so the study may be sealed now"
        )
    return (
        f"this run was interim look {look.number}; not every confirmatory test crossed its "
        "boundary, so keep collecting"
    )
