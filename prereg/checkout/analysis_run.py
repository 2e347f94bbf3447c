"""Runs the registered analysis, and stages its output with a receipt."""

from __future__ import annotations

import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prereg.checkout import outcomes
from prereg.checkout.events import add_to_ledger
from prereg.checkout.labelling import (
    Data,
    Labels,
    analysis_of,
    data_among,
    labels_for,
    plan_in_force,
    require_due,
)
from prereg.checkout.masks.stand_in_notes import stand_in_notes
from prereg.checkout.outside_git.external import Progress
from prereg.checkout.outside_git.withholding import keep_withheld, withhold_rows
from prereg.checkout.personal_files import without_personal_columns
from prereg.checkout.recorded_output import (
    PREPARED,
    before_corrections_folder,
    prepared_tables,
    rests_on_code,
)
from prereg.checkout.results.amended_marks import with_amended_marks
from prereg.checkout.runs import course_on_receipt, inputs_digest
from prereg.checkout.sample.sample_size import course_of
from prereg.checkout.scripts.held_output import held_output
from prereg.checkout.scripts.other_runs import run_as_registered, run_before_corrections
from prereg.checkout.scripts.preparation import keep_prepared, run_prepare
from prereg.checkout.scripts.script import (
    checked_outputs,
    current_script,
    results_in,
    run_script,
)
from prereg.checkout.scripts.script_environment import environment_on_record
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import NewCommit
from prereg.git.objects import Objects
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.errors import AnalysisFailed, Refused, Unavailable
from prereg.model.ledger import Receipt
from prereg.model.study_file import StudyFile
from prereg.plan import Course, Plan, Report, report_files
from prereg.plan.report.remarks import notes_on_counts
from prereg.rules.case import Case

if TYPE_CHECKING:
    from prereg.plan.engine.analysis import Analysis


class Run(NamedTuple):
    """A finished analysis whose output is not committed yet."""

    root: Path  # a temporary folder that holds the output, laid out like the repository
    outputs: list[str]
    labels: Labels
    commit: str  # the one that was analysed
    inputs: str  # the digest of all that the analysis could read
    environment: dict[str, str]
    rows: int  # the size of the sample, if a plan ran
    course: dict[str, int]  # the other counts on which the plan's report depends
    notes: list[str]  # for the user


class _ReadyPlan(NamedTuple):
    """A plan whose tables keep its contract, and whose result may be seen."""

    plan: Plan
    analysis: Analysis
    course: Course
    digests: Mapping[str, str]  # of the files that it read, by path


@contextmanager
def analysed(
    workspace: Workspace, case: Case, study: StudyFile, progress: Progress
) -> Iterator[Run]:
    """Run the study's plan and its commands, and yield the run while its output exists.

    The caller commits the run inside the block. What a look printed is shown after that.
    """
    with (
        held_output(is_look=not case.standing.is_blind) as stdout,
        tempfile.TemporaryDirectory(prefix="prereg-") as folder,
    ):
        run = _run(workspace, case, study, progress, Path(folder, "output"), stdout)
        yield run
        keep_withheld(workspace, run.root)


def _run(
    workspace: Workspace, case: Case, study: StudyFile, progress: Progress, root: Path, stdout: int
) -> Run:
    repo = workspace.repo
    evidence = case.evidence

    # 1. Make sure that what the analysis reads is on record, and is here.
    _require_all_outcomes(workspace, case, study, progress)
    environment = environment_on_record(repo, evidence.revision, study)
    environment_digests = workspace.digests(case, environment.committed)

    # 2. Choose the labels and make the plan's tables, and refuse a look that is not due.
    script = current_script(evidence, study, environment)._replace(stdout=stdout)
    with Objects(repo) as objects:
        seed = str(secrets.randbits(64))
        labels = labels_for(objects, evidence, study, blind=case.standing.is_blind, seed=seed)
        prepared = run_prepare(repo, evidence, script, labels)
        ready = _ready_plan(objects, case, study, labels, prepared) if study.plan else None
        notes = stand_in_notes(objects, evidence, study) if labels.kind == "dummy" else []
    input_digests = _input_digests(workspace, case, study, ready.digests if ready else {})

    # 3. Run the study's own command.
    out = root / labels.folder(study)
    out.mkdir(parents=True)
    if study.command:
        run_script(repo, evidence, script, labels, out)
        _refuse_reserved_folders(out, study, ready.plan if ready else None)

    # 4. Compute the plan's report, and check all that came out.
    keep_prepared(evidence, study, prepared, out)
    if ready:
        report = _report_of(ready, case, study, labels, out)
        _write_plan_report(out, report)
        notes += notes_on_counts(report)
    outputs = checked_outputs(root, study, labels)

    # 5. If the commands or the data were changed, run them as they were too.
    if labels.kind != "dummy":
        outputs += run_as_registered(workspace, case, script, labels, root)
    if labels.kind != "dummy" and ready:
        outputs += run_before_corrections(workspace, case, script, ready.plan, labels, root)

    # 6. Keep rows of external data, and people's details, out of git.
    admitted = withhold_rows(workspace, evidence, study, labels.key, root, outputs)
    cleaned = without_personal_columns(study, root, admitted.outputs)
    return Run(
        root=root,
        outputs=cleaned.outputs,
        notes=[*notes, *admitted.notes, *cleaned.notes],
        labels=labels,
        commit=evidence.revision,
        inputs=inputs_digest(input_digests),
        environment=environment_digests | environment.untracked_digests(),
        rows=ready.analysis.size.rows if ready else 0,
        course=course_on_receipt(study, ready.course, ready.analysis.size.rows) if ready else {},
    )


def _require_all_outcomes(
    workspace: Workspace, case: Case, study: StudyFile, progress: Progress
) -> None:
    absent = outcomes.require_committed(workspace, case, study, progress)
    needed = [path for path in absent if study.is_data(path)]
    if needed:
        raise Unavailable(
            f"some recorded outcomes are not on this machine: {some(needed)}",
            "if newer files have taken their place, run `prereg record --forget-absent`; if not, "
            "put them there, or set PREREG_EXTERNAL to a folder laid out like the repository",
        )


def _ready_plan(
    objects: Objects, case: Case, study: StudyFile, labels: Labels, prepared: Mapping[str, bytes]
) -> _ReadyPlan:
    """Return the plan in force on its tables, or refuse before any result is computed."""
    evidence = case.evidence
    plan = plan_in_force(case, case.timeline.events[-1])
    if plan.prepare:
        data = Data(prepared_tables(study, plan, prepared), [])
    else:
        data = data_among(objects, case, study, plan, evidence.current)
    analysis = analysis_of(plan, study, data, labels)
    course = course_of(case, evidence.revision, evidence.current)
    if labels.kind != "dummy":
        require_due(objects, case, plan, analysis.size, course)
    return _ReadyPlan(plan, analysis, course, data.digests)


def _input_digests(
    workspace: Workspace, case: Case, study: StudyFile, known: Mapping[str, str]
) -> dict[str, str]:
    """Return the digest of all that the analysis could read, reading only what is not `known`."""
    inputs = study.analysis_inputs(case.evidence.current)
    unread = {path: entry for path, entry in inputs.items() if path not in known}
    return workspace.digests(case, unread) | {path: known[path] for path in inputs if path in known}


def _report_of(
    ready: _ReadyPlan, case: Case, study: StudyFile, labels: Labels, out: Path
) -> Report:
    """Return the plan's report, with the results that the command has written into `out`."""
    analysed = ready.analysis.run(
        title=study.title or study.id,
        labels=labels.kind,
        course=ready.course,
        from_script=results_in(out, ready.plan),
    )
    return with_amended_marks(analysed.report, case, ready.plan, case.timeline.events[-1])


def _refuse_reserved_folders(out: Path, study: StudyFile, plan: Plan | None) -> None:
    """Refuse output that a reader would take for that of another run or command."""
    reserved = [study.as_registered_folder]
    if study.prepare:
        reserved.append(PREPARED)
    if plan and rests_on_code(plan):
        reserved.append(before_corrections_folder(study))
    names = [Path(folder).name for folder in reserved]
    for entry in out.iterdir():
        if entry.name.lower() in names:
            message = f"the command wrote {entry.name}, a name that prereg keeps for itself"
            raise AnalysisFailed(message, "give it another name")


def _write_plan_report(out: Path, report: Report) -> None:
    for name, data in report_files(report).items():
        file = out / name
        if file.exists():
            message = f"the command wrote {name}, which is the plan's report"
            raise AnalysisFailed(message, "give its file another name")
        file.write_bytes(data)


def stage_run(
    workspace: Workspace, case: Case, study: StudyFile, commit: NewCommit, run: Run
) -> int:
    """Put a run's output and receipt into a commit, and return the run's number."""
    _replace_earlier_output(workspace, case, commit, run, run.labels.folder(study))

    staged = commit.files()
    outputs = {path: staged[path] for path in run.outputs}
    earlier_numbers = [receipt.number for receipt in case.evidence.receipts.values()]
    number = max(earlier_numbers, default=0) + 1
    _, time = workspace.repo.identity()
    receipt = Receipt(
        number=number,
        time=time,
        commit=run.commit,
        labels=run.labels.kind,
        seed=run.labels.seed,
        inputs=run.inputs,
        environment=run.environment,
        outputs=workspace.digests(case, outputs),
        rows=run.rows,
        course=run.course,
        dummy_labels=run.labels.method,
    )
    receipt_file = records.write(receipt)
    name = f"runs/{number:03}-{sha256(receipt_file)[:8]}.toml"
    commitment = case.timeline.events[0].record.commitment
    add_to_ledger(workspace, commit, {name: receipt_file}, commitment)
    return number


def _replace_earlier_output(
    workspace: Workspace, case: Case, commit: NewCommit, run: Run, folder: str
) -> None:
    """Stage the run's output, and the removal of what only earlier runs wrote in its folder."""
    repo = workspace.repo
    committed = commit.files()
    touched = set(run.outputs)
    for receipt in case.evidence.receipts.values():
        for path in receipt.outputs:
            if path.startswith(folder) and path in committed:
                touched.add(path)

    on_disk = [path for path in touched if (repo.root / path).exists()]
    edited = worktree.uncommitted(repo, commit.parent, committed, on_disk)
    if edited:
        message = f"the analysis would overwrite uncommitted changes to {some(edited)}"
        raise Refused(message, f"move your own work out of {folder}, or undo it")
    commit.add_files(sorted(touched), run.root)
