"""Numbers the rows of several tables by their values, and puts them in random orders.

A recorded seed must give the same dummy labels for ever. So the numbering of groups, and the order
and size of the draws from the stream, are part of the format. Only `random_raw` and stable sorts
are used, since they give the same answers in every version of numpy.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from prereg.model.blinding import BlindedColumn, Blinding
from prereg.tables import Table

if TYPE_CHECKING:
    from prereg.tables.column import Index


def permutation(count: int, stream: np.random.PCG64) -> Index:
    """Return the numbers below `count` in random order."""
    return np.argsort(stream.random_raw(count), kind="stable")


def combined(numberings: Sequence[Index]) -> Index:
    """Return a number for each row, which two rows share if they agree in every numbering.

    [0, 0, 1, 1] and [0, 1, 0, 0] give [0, 1, 2, 2].
    """
    result = numberings[0]
    for numbering in numberings[1:]:
        result = result * (int(numbering.max()) + 1) + numbering
        # Closing the gaps keeps the numbers from overflowing.
        if result.max() >= 2 * len(result):
            _, result = np.unique(result, return_inverse=True)
    return result


def columns_by_tables(
    tables: Sequence[Table], blinding: Blinding
) -> dict[tuple[int, ...], list[BlindedColumn]]:
    """Return the blinded columns, grouped by the numbers of the tables that have them.

    Columns that occur in the same tables get their dummy labels together.
    """
    columns: dict[tuple[int, ...], list[BlindedColumn]] = {}
    for blinded in blinding.columns:
        numbers = [number for number, table in enumerate(tables) if table.has(blinded.column)]
        columns.setdefault(tuple(numbers), []).append(blinded)
    return columns


def combinations(tables: Sequence[Table], columns: Sequence[str]) -> Index:
    """Return a number for each row's combination of values in these columns, across the tables."""
    rows = sum(map(len, tables))
    numberings = [np.zeros(rows, dtype=np.intp)]
    for column in columns:
        numberings.append(_value_numbers(tables, column))
    return combined(numberings)


def _value_numbers(tables: Sequence[Table], column: str) -> Index:
    """Return a number for each row's value, across the tables, in order of first appearance.

    The rows of all tables that lack the column share one number. Some table must have it.
    """
    if not any(table.has(column) for table in tables):
        tables[0].require_column(column)
    number_of: dict[str | None, int] = {}
    pieces = []
    for table in tables:
        values: Sequence[str | None]
        if table.has(column):
            values, positions = table.levels(column)
        else:
            values = [None]
            positions = np.zeros(len(table), dtype=np.intp)
        numbers = []
        for value in values:
            numbers.append(number_of.setdefault(value, len(number_of)))
        pieces.append(np.array(numbers, dtype=np.intp)[positions])
    return np.concatenate(pieces)
