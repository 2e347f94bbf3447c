"""Joins many short tables, so that a file for each run costs no more than a row for each run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from prereg.tables.column import Cells
from prereg.tables.table import Column, Origin, Table, fold

SHORT_ROWS = 1000


class _Merged(Table):
    """The rows of several tables that have the same columns."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._table_of_row: list[Table] = []
        self._own_row: list[int] = []
        for table in tables:
            self._table_of_row += [table] * len(table)
            self._own_row += range(len(table))

        parts = []
        for position, part in enumerate(tables[0].parts):
            cells = []
            for table in tables:
                cells += table.parts[position].cells.text()
            parts.append(Column(part.name, Cells(cells)))

        name = f"{tables[0].name} (and {len(tables) - 1} more)"
        super().__init__(name, parts=parts, rows=len(self._own_row), origin=Origin("delimited"))

    def where(self, row: int) -> str:
        return self._table_of_row[row].where(self._own_row[row])

    def file_of(self, row: int) -> str:
        return self._table_of_row[row].name


def merged(tables: Iterable[Table]) -> list[Table]:
    """Return the same rows in the same order, joining short neighbours with the same columns.

    The result is for reading only. Its `where` still names each row's own file.
    """
    result: list[Table] = []
    for columns, group in groupby(tables, _columns_to_join_on):
        neighbours = list(group)
        if columns and len(neighbours) > 1:
            result.append(_Merged(neighbours))
        else:
            result += neighbours
    return result


def _columns_to_join_on(table: Table) -> tuple[str, ...]:
    """Return the table's column names, or () if it must stay alone."""
    if len(table) >= SHORT_ROWS:
        return ()
    # With another delimiter, what 1.234 means depends on the rest of its own file.
    if table.origin.delimiter not in ("", ","):
        return ()
    has_two_of_one_name = len(set(map(fold, table.columns))) < len(table.columns)
    if has_two_of_one_name or any(part.codes for part in table.parts):
        return ()
    return table.columns
