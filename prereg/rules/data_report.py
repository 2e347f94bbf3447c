"""Sums up how much data a study has, and what was done to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from prereg.model.evidence import Run
from prereg.model.results import DataReport, LookOutput, Recomputed
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange, data_changes
from prereg.rules.looks import first_outdated_look, inputs_of, looks_of


def data_report(case: Case, recomputed: Recomputed, *, was_blind: bool) -> DataReport:
    """Return the counts, whether or not an amendment has declared what they count."""
    changes = data_changes(case)
    counted = [change.rows for change in changes if change.rows is not None]
    uncounted = {change.loss.departure.path for change in changes if change.rows is None}
    copied = sum(count for count, _ in case.rows.seen.values())

    looks = looks_of(case)
    registered = {look.run.receipt.rows for look in looks if look.is_registered}
    outdated = first_outdated_look(case)
    return DataReport(
        rows=recomputed.rows,
        cells_changed=sum(loss.cells_changed for loss in counted),
        rows_removed=sum(loss.rows_removed for loss in counted),
        seen_before_freeze=copied + recomputed.rows_from_inputs,
        cells=recomputed.cells,
        planned=recomputed.planned,
        planned_at_first=recomputed.planned_at_first,
        files_rewritten=len(uncounted),
        changed_when=_when(changes, was_blind=was_blind),
        counted_by_author=any(loss.is_stated for loss in counted),
        looks=len({inputs_of(case, look) for look in looks}),
        registered_looks=len(registered),
        arrived_after_look=outdated is not None,
        rows_without_value=recomputed.rows_without_value,
        rows_unread=recomputed.rows_unread,
        rows_unmerged=recomputed.rows_unmerged,
        files_unmerged=recomputed.files_unmerged,
        tables_moved=recomputed.tables_moved,
        rows_repeated=recomputed.rows_repeated,
        repeats=recomputed.repeats,
        analysed_by_arm=recomputed.analysed_by_arm,
        first_look=_output_of(case, outdated, recomputed) if outdated else None,
    )


def _output_of(case: Case, run: Run, recomputed: Recomputed) -> LookOutput:
    study = case.timeline.study_in(run.commit)
    folder = f"{study.report}/final/" if study else ""
    return LookOutput(run.receipt.number, run.commit, folder, recomputed.first_looks)


def _when(
    changes: Sequence[DataChange], *, was_blind: bool
) -> Literal["", "while-blind", "before-look", "after-look"]:
    """Return the latest point at which any of the changes was made."""
    if not changes:
        return ""
    if not all(change.is_before_look for change in changes):
        return "after-look"
    return "while-blind" if was_blind else "before-look"
