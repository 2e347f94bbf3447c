"""Holds the true conditions to the plan's design. A blind analysis cannot, since it draws its own.

Without this, a run that was given the wrong condition would show only after the unblinding.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from prereg.blinding.concealment import Concealment
from prereg.blinding.labels import blinded_in, is_blank, unassigned_rows
from prereg.blinding.row_groups import combinations
from prereg.model.blinding import Blinding
from prereg.model.errors import TableError
from prereg.model.study_file import StudyFile
from prereg.rules.wording import counted
from prereg.tables import Table
from prereg.tables.table import fold, shown

if TYPE_CHECKING:
    from prereg.tables.column import Index

_MEND = "mend those rows, or change the design and amend"


def check_design(table: Table, study: StudyFile) -> None:
    """Raise TableError if these rows, which name their conditions, cannot be part of the design."""
    blinding = study.blinding
    if not blinding or not study.plan:
        return
    rows = _first_attempts(table, blinding, study.plan)
    if not len(rows):
        return
    design = study.plan.get("design", {})
    cells = _names(design.get("cells"))
    _check_cells(table, rows, blinding, cells, design.get("rows_per_cell", 1))
    # The first release let a unit have several conditions, and its studies must still finish.
    if blinding.unit and table.has(blinding.unit) and not study.reads_first_formats:
        _check_units(table, rows, blinding)


def misfit_notes(table: Table, study: StudyFile, concealment: Concealment) -> list[str]:
    """Return a note for each hidden column with values that the plan would refuse.

    It names no row and no value, since either could tell the arm.
    """
    hidden = {fold(name) for name, each in concealment.hidden.items() if each.rows is None}
    if not study.plan_reads_outcomes or hidden.isdisjoint(map(fold, study.declared_columns)):
        return []

    # These load the whole plan engine.
    from prereg.checkout.registered_plan import load_plan
    from prereg.plan.engine.contract import broken_cells
    from prereg.plan.engine.read_frame import read_column

    plan = load_plan(study)
    assert plan
    notes = []
    for name, column in plan.contract.items():
        if fold(name) not in hidden:
            continue
        if count := int(broken_cells(name, column, read_column(table, name, column)).sum()):
            notes.append(
                f"the plan does not allow {counted(count, 'cell')} of the hidden column {name!r}, "
                "which no analysis can show before the unblinding; unless the plan excludes "
                "those rows, correct them and mask again before you commit"
            )
    return notes


def _names(written: str | list[str] | None) -> list[str]:
    return [written] if isinstance(written, str) else list(written or ())


def _first_attempts(table: Table, blinding: Blinding, plan: Mapping[str, Any]) -> Index:
    """Return the rows that have all their conditions, and are no reruns."""
    counts = np.ones(len(table), dtype=bool)
    for blinded in blinded_in(table, blinding):
        counts &= ~unassigned_rows(table, blinded)
    if "rerun" in plan:
        attempt = plan["rerun"].get("attempt", "")
        counts &= np.array(table.text(attempt)) == "1" if table.has(attempt) else False
    return np.flatnonzero(counts)


def _check_cells(
    table: Table, rows: Index, blinding: Blinding, cells: Sequence[str], rows_per_cell: int
) -> None:
    """Refuse a cell that has as many rows as it should have in all, but not every condition."""
    crossed = [blinded for blinded in blinding.columns if blinded.column in cells]
    others = [name for name in cells if name not in blinding.hidden_columns]
    conditions = [blinded.column for blinded in crossed]
    if not crossed or not all(map(table.has, [*others, *conditions])):
        return
    groups = combinations([table], others)[rows]
    planned = math.prod(len(blinded.conditions) for blinded in crossed)
    is_full = np.bincount(groups) >= planned * rows_per_cell
    is_short = is_full & (_variety(groups, combinations([table], conditions)[rows]) < planned)
    if is_short.any():
        row = int(rows[is_short[groups].argmax()])
        raise TableError(
            f"{table.name}: {_described(table, row, others)} do not have every "
            f"{' and '.join(conditions)}, as the design's `cells` demand",
            _MEND,
            code="missing-cell",
        )


def _check_units(table: Table, rows: Index, blinding: Blinding) -> None:
    grouping = list(filter(table.has, blinding.grouping_columns))
    conditions = [blinded.column for blinded in blinded_in(table, blinding)]
    levels = table.levels(blinding.unit)
    has_no_unit = np.array(list(map(is_blank, levels.values)))[levels.positions]
    rows = rows[~has_no_unit[rows]]
    units = combinations([table], grouping)[rows]
    is_mixed = _variety(units, combinations([table], conditions)[rows]) > 1
    if is_mixed.any():
        row = int(rows[is_mixed[units].argmax()])
        raise TableError(
            f"{table.name}: {_described(table, row, grouping)} have different conditions, "
            "though `unit` says that they were assigned together",
            "mend those rows; if a unit is assigned anew in each period or at each site, "
            "add that column to `within` in [blinding], and amend",
            code="not-nested",
        )


def _variety(groups: Index, values: Index) -> Index:
    """Return how many different values each group has."""
    width = int(values.max(initial=0)) + 1
    pairs = np.sort(groups * width + values)  # np.unique takes many times as long
    is_new = np.diff(pairs, prepend=-1) != 0
    return np.bincount(pairs[is_new] // width)


def _described(table: Table, row: int, columns: Sequence[str]) -> str:
    cells = [f"{name} = {shown(table.text(name)[row])}" for name in columns]
    return f"the rows with {', '.join(cells)}" if cells else "the rows"
