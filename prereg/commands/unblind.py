"""Reveals the mapping, puts that on record, and only then runs the analysis on true labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from prereg.checkout import outcomes
from prereg.checkout.analysis_run import analysed, stage_run
from prereg.checkout.events import (
    NewEvent,
    add_event,
    add_to_ledger,
    listed_key,
    push_if_possible,
    resumed,
)
from prereg.checkout.gate import gate
from prereg.checkout.labelling import (
    analysis_of,
    labels_for,
    plan_in_force,
    read_data,
    tables_read_by,
)
from prereg.checkout.opening import Access, open_here
from prereg.checkout.outside_git.external import Progress, no_progress
from prereg.checkout.released_shares import accepted_releases, restore_mapping, statements_of
from prereg.checkout.results.recompute import recompute
from prereg.checkout.sample.sample_size import course_of, is_complete, outside_the_plan, refusal
from prereg.checkout.scripts.script_environment import environment_on_record
from prereg.checkout.sealing import refuse_unsealed_overlap, sealed_manifest
from prereg.checkout.timestamps import witnessed
from prereg.checkout.unblindings import remember
from prereg.checkout.uncommitted import changed_report, some
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.git.objects import Objects
from prereg.keystore.signing import SigningKey
from prereg.model.errors import PreregError, Refused, Unavailable, UsageError
from prereg.model.findings import AMEND, Finding
from prereg.model.ledger import MAPPING, SEAL, UNBLIND, ledger_path
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.standing import last_run

_HOW_TO_FINISH = (
    "the mapping is revealed and on record; run `prereg unblind --yes` again, or, if the analysis "
    f"itself must change, `{AMEND}`, then analyze and seal"
)


def unblind(
    workspace: Workspace,
    confirm: Callable[[], bool],
    releases: Sequence[Path],
    access: Access,
    progress: Progress = no_progress,
) -> Step:
    """Take whichever of the two steps of an unblinding are not done yet."""
    with workspace.repo.session(), workspace.writing() as interrupted:
        case, study = gate(workspace)
        if not study.blinding:
            raise UsageError(f"study {study.id} is not blinded", "it is finished once it is sealed")
        step = resumed(workspace, interrupted) if interrupted else None
        key = None

        # 1. Put the mapping on record, before anyone can see a result under it.
        if case.standing.is_blind:
            _require_sealed(workspace, case, study, progress)
            key = listed_key(workspace, case)
            step = _reveal(workspace, case, study, key, confirm, releases, access)
            case = gate(workspace).case
        _remember_unblinding(workspace, case)

        # 2. Analyse the true labels, and seal the output.
        if case.standing.owes_final_analysis:
            try:
                key = key or listed_key(workspace, case)
                step = _seal_final_analysis(workspace, case, study, key, progress)
            except PreregError as error:
                error.hint = _HOW_TO_FINISH
                raise

        if step is None:
            return Step(study.id, f"study {study.id} is unblinded already")
        return witnessed(workspace, study, _with_next_step(workspace, study, step))


def _remember_unblinding(workspace: Workspace, case: Case) -> None:
    """Note the unblinding in the keystore, so that it counts even if history is reset."""
    record = next(event.record for event in case.timeline.events if event.kind == UNBLIND)
    (record_file,) = workspace.read({record.path: case.evidence.current[record.path]}).values()
    remember(workspace.home, record.commitment, record_file)


def _with_next_step(workspace: Workspace, study: StudyFile, step: Step) -> Step:
    """Say so if the true labels show corrections or rows that have to be declared after all."""
    findings: tuple[Finding, ...] = ()
    if study.allocation or (study.plan and study.expects_corrections):
        with Objects(workspace.repo) as objects:
            findings = recompute(objects, workspace.inspect(), demand_data=False).findings
    to_declare = [f"{found.message} [{found.code}]" for found in findings if found.declarable]
    if not to_declare:
        return step._replace(next=push_if_possible(workspace))
    advice = f"declare that with `{AMEND}`, then run `prereg seal` and `prereg push`"
    return step._replace(notes=(*step.notes, *to_declare, advice), next=AMEND)


def _require_sealed(workspace: Workspace, case: Case, study: StudyFile, progress: Progress) -> None:
    """Refuse unless the work tree is as it was sealed, and the final analysis can run here."""
    if not case.standing.awaits_unblinding:
        raise Refused(
            f"study {study.id} is not sealed, so the mapping stays closed",
            "write the report while blind, then run `prereg seal`",
            code="unblinded-before-seal",
        )
    refuse_unsealed_overlap(case)
    edited = changed_report(workspace.repo, case.evidence, study)
    if edited:
        raise Refused(
            f"the report has changed since the seal: {some(edited)}",
            f"undo that, or `{AMEND}` and seal again",
            code="sealed-content-changed",
        )
    absent = outcomes.require_committed(workspace, case, study, progress)
    if absent and study.has_analysis:
        message = f"the final analysis needs {some(absent)}"
        raise Unavailable(message, "unblind where those files are")
    environment_on_record(workspace.repo, case.evidence.revision, study)
    if study.plan_reads_outcomes:
        _require_planned_sample(workspace, case, study)


def _require_planned_sample(workspace: Workspace, case: Case, study: StudyFile) -> None:
    """Refuse while the study is still blind if its final analysis would be refused.

    An earlier release sealed a sample of any size.
    """
    seal = case.timeline.events[-1]
    files = case.evidence.current
    plan = plan_in_force(case, seal)
    with Objects(workspace.repo) as objects:
        labels = labels_for(objects, case.evidence, study, blind=True, seed=_last_seed(case))
        data = read_data(objects, case, study, plan, tables_read_by(plan, study, files))
    size = analysis_of(plan, study, data, labels).size
    rows = size.rows
    if not is_complete(plan.schedule, size, course_of(case, case.evidence.revision, files)):
        raise refusal(
            f"{seal.name} has {outside_the_plan(plan.schedule, rows)}, so the study stays blind",
            f"set `total` in [plan.design] to {rows}, and run `{AMEND}`; "
            "then analyze, seal and unblind",
        )


def _last_seed(case: Case) -> str:
    receipt = last_run(case.evidence.receipts.values())
    return receipt.seed if receipt and receipt.seed else "0"


def _reveal(
    workspace: Workspace,
    case: Case,
    study: StudyFile,
    key: SigningKey,
    confirm: Callable[[], bool],
    release_files: Sequence[Path],
    access: Access,
) -> Step:
    """Open the mapping and, once the user confirms, commit it with a signed record."""
    blinding = study.blinding
    assert blinding
    seal = case.timeline.events[-1]
    commitment = seal.record.commitment
    if release_files and not blinding.custodians:
        raise UsageError(f"study {study.id} has no custodians", "run it without --release")

    releases = accepted_releases(release_files, seal, blinding)
    if releases:
        mapping_file = restore_mapping(workspace, releases, seal, blinding, access.identity)
    else:
        mapping_file, _ = open_here(workspace, blinding, commitment, access)
    if not confirm():
        raise Refused("the study stays blind", "run it again when you are ready")

    mapping_path = ledger_path(study.id, MAPPING)
    with new_commit(workspace.repo, case.evidence.revision) as commit:
        add_to_ledger(workspace, commit, statements_of(releases))
        commit.add_secret(mapping_path, mapping_file)
        event = NewEvent(
            kind=UNBLIND,
            study=study,
            summary="reveal the mapping",
            manifest=seal.manifest or {},
            key=key,
            secrets={MAPPING: commitment},
        )
        step = add_event(workspace, case, commit, event)
    return step._replace(summary=f"unblinded study {study.id}; the mapping is in {mapping_path}")


def _seal_final_analysis(
    workspace: Workspace, case: Case, study: StudyFile, key: SigningKey, progress: Progress
) -> Step:
    """Analyse the true labels, and seal the output in the commit that adds it.

    That way no commit shows a sealed study changed.
    """
    unblinding = case.timeline.events[-1]
    with analysed(workspace, case, study, progress) as run:
        if workspace.repo.head() != case.evidence.revision:  # Work was committed during the run.
            case = gate(workspace).case
        with new_commit(workspace.repo, case.evidence.revision) as commit:
            stage_run(workspace, case, study, commit, run)
            event = NewEvent(
                kind=SEAL,
                study=study,
                summary="seal the analysis of the true labels",
                manifest=sealed_manifest(workspace, case, study, commit),
                key=key,
            )
            step = add_event(workspace, case, commit, event)
    folder = run.labels.folder(study)
    summary = f"unblinded study {study.id} as {unblinding.name}; {folder} is sealed as {step.tag}"
    return step._replace(summary=summary, files=tuple(run.outputs), notes=tuple(run.notes))
