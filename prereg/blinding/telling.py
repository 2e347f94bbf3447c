"""Finds the columns, and the orders of rows, that follow the arm and so give it away.

A study's outcome may rightly follow the arm. Where it is not known which column that is, only
what no measurement does counts: following the arm exactly, or being an id that does.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from prereg.model.blinding import BlindedColumn, Blinding
from prereg.tables import Table
from prereg.tables.table import fold

if TYPE_CHECKING:
    from prereg.tables.column import Index

SAMPLE_ROWS = 20_000

# "value": the value itself goes with the arm, like a dose. "range": an id's place among the others.
Sign = Literal["value", "range"]


class Telling(NamedTuple):
    """A column that gives the arm away, and how."""

    column: str
    sign: Sign


def telling_columns(table: Table, blinding: Blinding, *, coded: bool = True) -> Iterator[str]:
    """Yield the name of each column that plainly follows the arm.

    If `coded`, the blinded columns hold shared codes, which mean one arm only within a stratum.
    """
    for telling in find_telling(table, blinding, coded=coded):
        yield telling.column


def find_telling(
    table: Table,
    blinding: Blinding,
    *,
    coded: bool = False,
    unmeasured: Collection[str] = (),
    ids: Collection[str] = (),
) -> Iterator[Telling]:
    """Yield each column that follows the arm, once for each blinded column that it follows.

    The columns in `unmeasured` are known to be no outcome, so in them any association counts.
    Those in `ids` are known to identify rows, whatever they look like.
    """
    from prereg.blinding.signs import Sample

    skipped = set(map(fold, blinding.hidden_columns))
    grouping = set(map(fold, blinding.grouping_columns))
    unmeasured = set(map(fold, unmeasured))
    ids = grouping.union(map(fold, ids))
    for blinded in blinding.columns:
        if not table.has(blinded.column):
            continue
        rows = _sampled(assigned_rows(table, blinded, unit=""))
        if not len(rows):
            continue
        strata = blinded.per if coded and table.has(blinded.per) else ""
        sample = Sample(table, rows, blinded.column, strata, blinding.unit)
        for name, part in zip(table.columns, table.parts, strict=True):
            if fold(name) in skipped:
                continue
            values = sample.values_of(part.cells)
            # A unit or a group goes with its arm by design. Only its place can say more.
            if fold(name) not in grouping and sample.follows(values, fold(name) in unmeasured):
                yield Telling(name, "value")
            elif sample.is_ranged_id(values, is_declared=fold(name) in ids):
                is_id = fold(name) in ids or values.recur_like_ids()
                yield Telling(name, "range" if is_id else "value")


def order_tells(table: Table, blinding: Blinding) -> bool:
    """Return True if a row's place in a table that names the conditions says something of them."""
    from prereg.blinding.association import has_pattern

    for blinded in blinding.columns:
        if table.has(blinded.column):
            arms = table.levels(blinded.column).positions
            if has_pattern(arms[assigned_rows(table, blinded, blinding.unit)]):
                return True
    return False


def has_one_arm(table: Table, blinding: Blinding, *, least_rows: int) -> bool:
    """Return True if at least so many rows or units all have the same condition."""
    for blinded in blinding.columns:
        if table.has(blinded.column):
            rows = assigned_rows(table, blinded, blinding.unit)
            arms = table.levels(blinded.column).positions[rows]
            if len(arms) >= least_rows and arms.min() == arms.max():
                return True
    return False


def assigned_rows(table: Table, blinded: BlindedColumn, unit: str) -> Index:
    """Return the rows that have a condition. With a `unit`, only the first of each unit's."""
    import numpy as np

    from prereg.blinding.labels import unassigned_rows
    from prereg.blinding.row_groups import combinations

    rows = np.flatnonzero(~unassigned_rows(table, blinded))
    if not unit or not table.has(unit) or not len(rows):
        return rows
    _, firsts = np.unique(combinations([table], [unit, blinded.column])[rows], return_index=True)
    return rows[np.sort(firsts)]


def _sampled(rows: Index) -> Index:
    """Return at most SAMPLE_ROWS of the rows, always the same ones, in their order."""
    import numpy as np

    if len(rows) <= SAMPLE_ROWS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))
