"""Sums up how much data a study has, and what was done to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from prereg.model.evidence import Run
from prereg.model.results import Changes, DataReport, LookOutput, Recomputed
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange, data_changes
from prereg.rules.looks import first_outdated_look, inputs_of, looks_of


def data_report(case: Case, recomputed: Recomputed, *, was_blind: bool) -> DataReport:
    """Return the counts, whether or not an amendment has declared what they count."""
    changes = data_changes(case)
    periods = _by_period(changes, was_blind=was_blind)
    uncounted = {change.loss.departure.path for change in changes if change.rows is None}
    copied = sum(count for count, _ in case.rows.seen.values())

    looks = looks_of(case)
    registered = {look.run.receipt.rows for look in looks if look.is_registered}
    outdated = first_outdated_look(case)
    paths = {outcome.path for outcome in case.evidence.introductions}
    return DataReport(
        rows=recomputed.rows,
        cells_changed=sum(period.cells_changed for period in periods),
        rows_removed=sum(period.rows_removed for period in periods),
        seen_before_freeze=copied + recomputed.rows_from_inputs,
        cells=recomputed.cells,
        planned=recomputed.planned,
        planned_at_first=recomputed.planned_at_first,
        files_rewritten=len(uncounted),
        changed_when=periods[-1].when if periods else "",
        changes=periods,
        counted_by_author=any(period.counted_by_author for period in periods),
        looks=len({inputs_of(case, look) for look in looks}),
        registered_looks=len(registered),
        arrived_after_look=outdated is not None,
        rows_without_value=recomputed.rows_without_value,
        rows_unread=recomputed.rows_unread,
        rows_unmerged=recomputed.rows_unmerged,
        files_unmerged=recomputed.files_unmerged,
        tables_moved=recomputed.tables_moved,
        rows_repeated=recomputed.rows_repeated,
        rows_identical=recomputed.rows_identical,
        rows_outside=recomputed.rows_outside,
        repeats=recomputed.repeats,
        analysed_by_arm=recomputed.analysed_by_arm,
        files=len(paths & case.timeline.final_files.keys()),
        rows_gone=recomputed.rows_gone,
        gone_by_arm=recomputed.gone_by_arm,
        missing_by_arm=recomputed.missing_by_arm,
        first_look=_output_of(case, outdated, recomputed) if outdated else None,
    )


def _output_of(case: Case, run: Run, recomputed: Recomputed) -> LookOutput:
    study = case.timeline.study_in(run.commit)
    folder = f"{study.report}/final/" if study else ""
    return LookOutput(run.receipt.number, run.commit, folder, recomputed.first_looks)


def _by_period(changes: Sequence[DataChange], *, was_blind: bool) -> tuple[Changes, ...]:
    """Return the counts from before the first look and from after it, where there are any."""
    early = [change for change in changes if change.is_before_look]
    late = [change for change in changes if not change.is_before_look]
    periods = []
    if early:
        periods.append(_summed(early, "while-blind" if was_blind else "before-look"))
    if late:
        periods.append(_summed(late, "after-look"))
    return tuple(periods)


def _summed(
    changes: Sequence[DataChange], when: Literal["while-blind", "before-look", "after-look"]
) -> Changes:
    counted = [change.rows for change in changes if change.rows is not None]
    uncounted = {change.loss.departure.path for change in changes if change.rows is None}
    columns: set[str] = set()
    if not any(loss.is_stated and loss.cells_changed for loss in counted):
        for loss in counted:
            columns.update(*[correction.columns for correction in loss.corrections])
    return Changes(
        when=when,
        cells_changed=sum(loss.cells_changed for loss in counted),
        rows_removed=sum(loss.rows_removed for loss in counted),
        files_rewritten=len(uncounted),
        counted_by_author=any(loss.is_stated for loss in counted),
        columns=tuple(sorted(columns)),
    )
