"""Binds the outcomes, the code and the report."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.checkout import outcomes
from prereg.checkout.allocating.early_refusal import refuse_unallocated_rows, with_shared_places
from prereg.checkout.allocation_secret import reveal_secrets
from prereg.checkout.events import NewEvent, add_event, listed_key, push_if_possible, resumed
from prereg.checkout.gate import gate, require_open
from prereg.checkout.outside_git import dvc
from prereg.checkout.outside_git.external import Progress, no_progress
from prereg.checkout.outside_git.withholding import refuse_rows_in_report
from prereg.checkout.personal_files import refuse_personal_files
from prereg.checkout.runs import inputs_digest
from prereg.checkout.sealing import refuse_unsound_results, sealed_manifest
from prereg.checkout.timestamps import witnessed
from prereg.checkout.uncommitted import changed_report
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.model.errors import Refused
from prereg.model.ledger import SEAL, Receipt, storable
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.standing import last_run

_PLACEHOLDERS = ("/.gitkeep", "/.gitignore")


def seal(workspace: Workspace, progress: Progress = no_progress) -> Step:
    """Commit the report in the work tree, and sign a record that binds it and the outcomes."""
    with workspace.repo.session(), workspace.writing() as interrupted:
        if interrupted and interrupted.verb == SEAL:
            return resumed(workspace, interrupted)
        case, study = gate(workspace)
        case = with_shared_places(workspace, case)
        require_open(case)
        key = listed_key(workspace, case)
        absent = outcomes.require_committed(workspace, case, study, progress)
        _require_outcomes_for_each_pattern(case, study)
        refuse_unallocated_rows(workspace, case, is_final=True)

        with new_commit(workspace.repo, case.evidence.revision) as commit:
            report = changed_report(workspace.repo, case.evidence, study)
            refuse_personal_files(study, workspace.repo.root, report)
            refuse_rows_in_report(workspace.repo, case.evidence, study, report)
            commit.add_files(report)
            manifest = sealed_manifest(workspace, case, study, commit)
            _require_report(study, manifest)
            if study.has_analysis:
                _require_room_for_final_analysis(case, study, manifest)
                _require_unedited_output(_current_run(case, study, manifest), manifest)
            refuse_unsound_results(workspace, case, study)
            event = NewEvent(
                kind=SEAL,
                study=study,
                summary="seal the report",
                manifest=manifest,
                key=key,
                secrets=reveal_secrets(workspace, case, commit),
            )
            step = add_event(workspace, case, commit, event)

        notes = []
        if absent:
            notes.append(f"{len(absent)} external outcome(s) are bound, not checked here")
        unbound = dvc.unbound_outcomes(workspace.repo, study, case.evidence.current)
        if unbound:
            notes.append(f"{unbound.message}; to bind them, {unbound.hint}")
        step = step._replace(
            summary=f"sealed study {study.id} as {step.tag}",
            notes=tuple(notes),
            next=push_if_possible(workspace),
        )
        return witnessed(workspace, study, step)


def _require_outcomes_for_each_pattern(case: Case, study: StudyFile) -> None:
    committed = outcomes.committed_outcomes(case.evidence, study)
    committed += filter(study.is_external_input, case.evidence.current)
    for pattern in (*study.outcomes.each(), *study.external.each()):
        if not any(pattern.matches(path) for path in committed):
            hint = "commit those outcomes, or take the pattern out and amend"
            raise Refused(f"no outcome matches {pattern.written[0]!r}", hint, code="no-outcomes")


def _is_report_content(study: StudyFile, path: str) -> bool:
    return study.is_report(path) and not path.endswith(_PLACEHOLDERS)


def _require_report(study: StudyFile, manifest: Mapping[str, str]) -> None:
    if not any(_is_report_content(study, path) for path in manifest):
        hint = "run `prereg analyze`" if study.has_analysis else "write it there first"
        raise Refused(f"there is no report under {study.report}/", hint, code="no-report")


def _require_room_for_final_analysis(
    case: Case, study: StudyFile, manifest: Mapping[str, str]
) -> None:
    """Refuse to bind a file of a blind study in the folder that the unblinding will fill."""
    if not case.standing.is_blind:
        return
    for path in manifest:
        if path.startswith(f"{study.report}/final/") and _is_report_content(study, path):
            message = f"{path} is where the analysis of the true labels will go"
            raise Refused(message, "move it elsewhere under the report")


def _current_run(case: Case, study: StudyFile, manifest: Mapping[str, str]) -> Receipt:
    """Return the last run, or refuse if it is not of the very files that are being sealed."""
    hint = "run `prereg analyze`"
    receipt = last_run(case.evidence.receipts.values())
    if receipt is None:
        raise Refused("the analysis has not run", hint, code="analysis-stale")
    inputs = {}
    for path, digest in manifest.items():
        if study.is_frozen(path) or study.is_data(path):
            inputs[path] = digest
    if case.standing.state_of(receipt, inputs_digest(inputs)) != "current":
        message = "the last analysis is not of the current protocol and outcomes"
        raise Refused(message, hint, code="analysis-stale")
    return receipt


def _require_unedited_output(receipt: Receipt, manifest: Mapping[str, str]) -> None:
    sealed = {storable(path): digest for path, digest in manifest.items()}
    for path, digest in receipt.outputs.items():
        if sealed.get(path) != digest:
            raise Refused(
                f"{path} is not what the analysis wrote",
                "restore it, or run `prereg analyze` again; "
                "your own text belongs in a file beside it",
                code="analysis-stale",
            )
