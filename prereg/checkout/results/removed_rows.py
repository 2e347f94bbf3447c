"""Counts the rows that were collected and are no longer in the data, in all and by arm."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.checkout.results.reproduction import Reproduction
from prereg.checkout.sample.sample_size import course_of
from prereg.model.results import ArmRows
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange
from prereg.tables.table import fold


def rows_gone(case: Case, last: Reproduction) -> int:
    """Return how many rows had been removed for good when a report was made."""
    if last.computation:
        return last.computation.course.removed
    return course_of(case, case.evidence.revision, last.committed.files).removed


def removed_by_arm(
    before: Sequence[ArmRows], after: Sequence[ArmRows], changes: Sequence[DataChange], total: int
) -> tuple[ArmRows, ...]:
    """Return how many rows each arm has lost, given its rows before and after the corrections.

    A column is left out if its own cells were corrected, or its losses do not add up to `total`.
    """
    corrected: set[str] = set()
    for change in changes:
        for correction in change.rows.corrections if change.rows else ():
            corrected.update(correction.columns)
    left = {(column, arm): rows for column, arm, rows in after}
    by_column: dict[str, list[ArmRows]] = {}
    for column, arm, rows in before:
        lost = ArmRows(column, arm, rows - left.get((column, arm), 0))
        by_column.setdefault(column, []).append(lost)

    removed = []
    for column, losses in by_column.items():
        if fold(column) not in corrected and sum(loss.rows for loss in losses) == total:
            removed += losses
    return tuple(removed) if total else ()
