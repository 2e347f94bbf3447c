"""Finds columns that follow the arm so closely that they give it away."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from prereg.model.blinding import Blinding
from prereg.tables import Coded, Table
from prereg.tables.table import fold

if TYPE_CHECKING:
    from prereg.tables.column import Index

SAMPLE_ROWS = 20_000
_LEAST_ROWS_PER_VALUE = 3  # with fewer, a column follows the arm by chance
_MOST_VALUES_PER_ARM = 4  # with more, the column is rather an id or a measurement


class _SampledColumn(NamedTuple):
    name: str
    cells: Coded


class _Assignment(NamedTuple):
    """Each sampled row's stratum and arm. The same code in two strata counts as two arms."""

    stratum: Index
    arm: Index
    stratum_count: int
    arm_count: int


def telling_columns(table: Table, blinding: Blinding, *, coded: bool = True) -> Iterator[str]:
    """Yield the name of each column whose values, or whose gaps, follow the arm.

    If `coded`, the blinded columns hold codes, and a code means one arm only within its stratum.
    """
    sample = _sample(table)
    design = _design_columns(blinding)
    others = [sample[name] for name in sample if name not in design]

    for blinded in blinding.columns:
        if not table.has(blinded.column):
            continue
        arm = sample[fold(blinded.column)].cells.positions
        stratum = None
        if coded and blinded.per and table.has(blinded.per):
            stratum = sample[fold(blinded.per)].cells.positions
        assignment = _assignment(arm, stratum)

        has_enough_rows = len(arm) >= _LEAST_ROWS_PER_VALUE * assignment.arm_count
        arm_varies = assignment.arm_count > assignment.stratum_count
        if not has_enough_rows or not arm_varies:
            continue
        for name, cells in others:
            if _follows(cells.positions, assignment) or _follows(_gaps(cells), assignment):
                yield name


def _sample(table: Table) -> dict[str, _SampledColumn]:
    """Return the same random rows of each column, by the column's folded name."""
    import numpy as np

    size = min(len(table), SAMPLE_ROWS)
    rows = np.random.default_rng(0).choice(len(table), size, replace=False)
    sample = {}
    for part in table.parts:
        sample[fold(part.name)] = _SampledColumn(part.name, part.cells.select(rows).coded())
    return sample


def _design_columns(blinding: Blinding) -> set[str]:
    """Return the folded names of the columns that follow the arm by design."""
    names = [blinding.unit, *blinding.within]
    for blinded in blinding.columns:
        names += [blinded.column, blinded.per]
    return {fold(name) for name in names if name}


def _assignment(arm: Index, stratum: Index | None) -> _Assignment:
    import numpy as np

    if stratum is None:
        stratum = np.zeros_like(arm)
    return _Assignment(
        stratum=stratum,
        arm=arm,
        stratum_count=_count_combinations(stratum),
        arm_count=_count_combinations(stratum, arm),
    )


def _gaps(cells: Coded) -> Index:
    """Return 1 for each blank cell, and 0 for each other."""
    import numpy as np

    is_blank = [not value.strip() for value in cells.values]
    return np.array(is_blank, np.intp)[cells.positions]


def _follows(values: Index, assignment: _Assignment) -> bool:
    """Return True if, inside each stratum, the arm fixes the value or the value fixes the arm.

    For the arms X Y X Y, the doses 0 10 0 10 are fixed by the arm, and the batches 1 3 2 4 fix it.
    """
    value_count = _count_combinations(assignment.stratum, values)
    if value_count <= assignment.stratum_count:
        return False  # no stratum has two values
    pair_count = _count_combinations(assignment.stratum, assignment.arm, values)
    arm_fixes_value = pair_count == assignment.arm_count
    value_fixes_arm = pair_count == value_count
    most_values = min(
        _MOST_VALUES_PER_ARM * assignment.arm_count, len(values) // _LEAST_ROWS_PER_VALUE
    )
    return arm_fixes_value or (value_fixes_arm and value_count <= most_values)


def _count_combinations(*columns: Index) -> int:
    """Return how many different rows these sampled columns have."""
    import numpy as np

    one_number_per_row = np.ravel_multi_index(columns, [SAMPLE_ROWS] * len(columns))
    return len(np.unique(one_number_per_row))
