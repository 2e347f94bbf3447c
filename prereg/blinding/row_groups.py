"""Numbers the rows of several tables by their values, and puts them in random orders.

A recorded seed must give the same dummy labels for ever. So the numbering of groups, and the order
and size of the draws from the stream, are part of the format. Only `random_raw` is drawn from, and
a sort is stable wherever keys can tie, since that gives the same answers in every version of numpy.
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
    draws = stream.random_raw(count)
    # Unless two draws are equal, every sort gives the same order, and the default is far quicker.
    order = np.argsort(draws)
    if np.diff(draws[order]).all():
        return order
    return np.argsort(draws, kind="stable")


def in_random_order_within(groups: Index, stream: np.random.PCG64) -> Index:
    """Return the rows sorted by their group, and in random order inside each group."""
    count = len(groups)
    shuffled = permutation(count, stream)
    # One number holds both a row's group and its place in the random order.
    keys = without_gaps(groups)[shuffled] * count + np.arange(count)
    places: Index = np.sort(keys) % max(count, 1)
    return shuffled[places]


def without_gaps(numbers: Index) -> Index:
    """Return the numbers' ranks among the distinct ones: [7, 2, 7] gives [1, 0, 1]."""
    numbers = numbers - numbers.min(initial=0)
    span = int(numbers.max(initial=0)) + 1
    if span > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)[1]
    is_used = np.zeros(span, dtype=bool)
    is_used[numbers] = True
    ranks: Index = np.cumsum(is_used)[numbers] - 1
    return ranks


def combined(numberings: Sequence[Index]) -> Index:
    """Return a number for each row, which two rows share if they agree in every numbering.

    [0, 0, 1, 1] and [0, 1, 0, 0] give [0, 1, 2, 2].
    """
    result = numberings[0]
    for numbering in numberings[1:]:
        result = result * (int(numbering.max(initial=0)) + 1) + numbering
        # Closing the gaps keeps the numbers from overflowing.
        if result.max(initial=0) >= 2 * len(result):
            result = without_gaps(result)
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
    columns = [table.cells(column) for table in tables if table.has(column)]
    if len(columns) == len(tables) and all(cells.is_arrow for cells in columns):
        from prereg.tables.arrow import number_ascii_values

        quick = number_ascii_values(columns)
        if quick is not None:
            return quick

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
