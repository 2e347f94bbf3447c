"""Hides the cells that would tell the arm, restores them, and stands in for them meanwhile."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prereg.blinding.ciphers import (
    TAG_BYTES,
    HiddenCells,
    HiddenKind,
    is_hidden_cell,
    power_of_two,
    tags_in_column,
)
from prereg.blinding.mapping import Key
from prereg.model.blinding import HIDDEN_CELL
from prereg.model.errors import TableError
from prereg.tables import Table
from prereg.tables.literals import of_text
from prereg.tables.table import fold

if TYPE_CHECKING:
    from prereg.blinding.ciphers import Tags
    from prereg.tables.column import Index

# An id's hidden form must not depend on the other ids, and most ids fit into this.
_ID_WIDTH = 32
# One long cell must not make all others as long: padding stops at this many times the mean.
_MOST_PADDING = 8
_NUMBER_OR_BLANK = re.compile(r"\s*(?:[+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?|NA)?\s*")


class Hiding(NamedTuple):
    """What to hide in one column."""

    rows: Index | None  # None stands for all
    # An id keeps its use: equal cells look equal when hidden. Other cells all look different.
    is_id: bool
    # The column's cells in other tables. The hidden forms of both must look alike.
    elsewhere: Sequence[str] = ()
    equal_within: Sequence[str] = ()  # rows that agree in these columns get equal cells


def with_cells_hidden(table: Table, column: str, hiding: Hiding, tags: Tags, key: Key) -> Table:
    """Return the table with these cells of one column hidden. Each row has its own tag."""
    import numpy as np

    literals = table.literals(column)
    texts = table.text(column)
    rows: Sequence[int] = range(len(table)) if hiding.rows is None else hiding.rows.tolist()
    if hiding.is_id and not all(map(str.strip, texts)):
        rows = [row for row in rows if texts[row].strip()]
    chosen = literals if len(rows) == len(table) else [literals[row] for row in rows]
    if not chosen:
        return table

    # The kind and the width are the column's, since those of single cells could tell the arm.
    is_numeric = all(map(_NUMBER_OR_BLANK.fullmatch, itertools.chain(texts, hiding.elsewhere)))
    kind: HiddenKind = "N" if is_numeric else "T"
    cipher = HiddenCells(key.secret)
    if hiding.is_id:  # It gets no tag, since it must look the same in every row and table.
        hidden = cipher.write(np.zeros(len(rows), np.uint64), chosen, kind, _ID_WIDTH)
    else:
        chosen_tags = tags if len(rows) == len(table) else tags[list(rows)]
        width = _width([*chosen, *map(of_text, hiding.elsewhere)])
        hidden = cipher.write(tags_in_column(chosen_tags, fold(column)), chosen, kind, width)

    if len(rows) == len(table):
        return table.changed({column: hidden})
    for row, cell in zip(rows, hidden, strict=True):
        literals[row] = of_text(cell)
    return table.with_literals(column, literals)


def _width(literals: Sequence[str]) -> int:
    sizes = [TAG_BYTES + len(literal.encode(errors="surrogatepass")) for literal in literals]
    return power_of_two(min(max(sizes), _MOST_PADDING * sum(sizes) // len(sizes)))


def columns_with_hidden_cells(table: Table) -> list[str]:
    """Return the columns in which at least one cell is hidden."""
    columns = []
    for name, part in zip(table.columns, table.parts, strict=True):
        # Most columns lack the letter that a hidden cell begins with, which is quicker to see.
        if part.cells.holds("NT") and part.cells.find(HIDDEN_CELL) is not None:
            columns.append(name)
    return columns


def _hidden_rows(cells: Sequence[str]) -> list[int]:
    return [row for row, cell in enumerate(cells) if is_hidden_cell(cell.strip())]


def with_cells_restored(table: Table, key: Key) -> Table:
    """Return the table with each hidden cell as it was, type included."""
    cipher = HiddenCells(key.secret)
    for column in columns_with_hidden_cells(table):
        cells = table.text(column)
        rows = _hidden_rows(cells)
        restored = cipher.read(cells[row].strip() for row in rows)
        literals = table.literals(column)
        for row, literal in zip(rows, restored, strict=True):
            if literal is None:
                raise TableError(
                    f"{table.where(row)}: the hidden cell in column {column!r} is damaged, "
                    "or is of another study",
                    "mask that row again",
                )
            literals[row] = literal
        table = table.with_literals(column, literals)
    return table


def with_stand_ins(tables: Sequence[Table], allowed: Mapping[str, Sequence[object]]) -> list[Table]:
    """Return the tables with made-up values in the hidden cells, for a run on dummy labels.

    Equal cells get equal values. They come from `allowed` if it names the column, and are
    otherwise 1, 2, 3 and so on in a column of numbers. Hidden text stays as it is.
    """
    allowed = {fold(column): values for column, values in allowed.items()}
    hidden_columns = [columns_with_hidden_cells(table) for table in tables]

    # 1. Give each hidden cell a value. Their order says nothing, since they are encrypted.
    distinct: dict[str, set[str]] = {}
    for columns in hidden_columns:
        distinct.update({fold(column): set() for column in columns})
    for column, cells in distinct.items():
        for table in tables:
            if table.has(column):
                cells.update(table.levels(column).values)
    stand_ins = {}
    for column, cells in distinct.items():
        stand_ins[column] = _stand_ins(cells, allowed.get(column, ()))

    # 2. Put the values in their place.
    result = []
    for table, columns in zip(tables, hidden_columns, strict=True):
        for column in columns:
            stand_in = stand_ins[fold(column)]
            pairs = zip(table.text(column), table.literals(column), strict=True)
            literals = [stand_in.get(cell.strip(), literal) for cell, literal in pairs]
            table = table.with_literals(column, literals)
        result.append(table)
    return result


def _stand_ins(cells: set[str], allowed: Sequence[object]) -> dict[str, str]:
    """Return the JSON text that stands in for each hidden cell among a column's cells."""
    hidden = sorted(filter(is_hidden_cell, cells))
    if not allowed and hidden[0].startswith("N"):
        allowed = range(1, len(cells) + 1)
    # A value that is in view may be another row's id, so those that are not come first.
    candidates = allowed[: len(cells)]
    unused = [value for value in candidates if str(value) not in cells]
    values = map(json.dumps, itertools.cycle(unused or candidates))
    return dict(zip(hidden, values, strict=False))


def is_wholly_hidden(table: Table, column: str) -> bool:
    """Return True if every cell of the column is hidden or blank."""
    values = table.levels(column).values
    return all(is_hidden_cell(value) for value in values if value)
