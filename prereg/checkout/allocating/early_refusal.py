"""Refuses an analysis or a seal while its rows can still be mended at no cost.

The readers of tables are loaded only for a study that allocates.
"""

from __future__ import annotations

from prereg.checkout.allocating.sharing import SharedPlaces
from prereg.checkout.gate import gate, refuse_on
from prereg.checkout.uncommitted import changed_outcomes
from prereg.checkout.workspace import Workspace
from prereg.git.objects import Objects
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


def with_shared_places(workspace: Workspace, case: Case) -> Case:
    """Return the study with the places that other clones have reserved, once it passes the gate."""
    if not case.evidence.allocation.series:
        return case
    before = workspace.repo.refs()
    SharedPlaces(workspace, case.timeline.events[0]).fetch()
    if workspace.repo.refs() == before:
        return case
    return gate(workspace, replacing_report=True).case


def refuse_before_analysis(workspace: Workspace, case: Case, study: StudyFile) -> None:
    """Refuse if the rows differ from the assignments. Only the final look needs them all."""
    if not case.evidence.allocation.series:
        return
    if not changed_outcomes(workspace.repo, case.evidence, study):  # which has its own refusal
        refuse_unallocated_rows(workspace, case, is_final=_is_final_look(workspace, case, study))


def refuse_unallocated_rows(workspace: Workspace, case: Case, *, is_final: bool) -> None:
    """Refuse if the rows differ from the assignments. With `is_final`, none may be awaited."""
    if not case.evidence.allocation.series:
        return
    from prereg.checkout.results.allocated_rows import check_allocated_rows

    with Objects(workspace.repo) as objects:
        findings = check_allocated_rows(objects, case, sealing=is_final).findings
    undeclared = [found for found in findings if not case.declarations.cover(found)]
    refuse_on(undeclared, f"the outcomes of study {workspace.id} differ from its assignments")


def _is_final_look(workspace: Workspace, case: Case, study: StudyFile) -> bool:
    """Return True if an analysis now would show the result after which no data may follow."""
    from prereg.checkout.sample.sample_progress import progress_of

    if case.standing.is_blind:
        return False
    if not study.schedule or not study.schedule.interim:
        return True
    if study.prepare:  # Only the analysis itself can count those rows.
        return False
    progress = progress_of(workspace.repo, case, study)
    return progress.is_final or progress.is_enrolled
