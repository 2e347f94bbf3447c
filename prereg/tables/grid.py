"""Finds the table in rows of cells, as a text file or a worksheet holds them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from prereg.tables.column import Cells
from prereg.tables.table import Column, Origin, Table, fold

HEAD = 100  # the header is among this many first rows
Row = Sequence[str]
_NUMERIC = re.compile(r"\s*[+-]?[0-9][0-9.,]*\s*")


class Header(NamedTuple):
    row: int
    body: int  # the first row after the header and any further header rows
    matches: int  # how many of the expected columns it names

    def skipped(self, rows: Sequence[Row]) -> tuple[str, ...]:
        counts = {"title": sum(map(any, rows[: self.row])), "extra header": self.body - self.row - 1}
        return tuple(f"{count} {what} row{'s' * (count > 1)}" for what, count in counts.items() if count)


def extent(row: Row) -> int:
    """The row's length without its trailing empty cells."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def find_header(rows: Sequence[Row], expect: Sequence[str]) -> Header | None:
    """The row that names the most expected columns; failing that, the first that spans the table."""
    head = {number: row for number, row in enumerate(rows[:HEAD]) if extent(row)}
    if not head:
        return None
    usual = max(Counter(map(extent, head.values())).items(), key=lambda item: item[::-1])[0]
    spanning = next(number for number, row in head.items() if extent(row) >= usual)
    if any(map(_NUMERIC.fullmatch, head[spanning])):  # data: so the header, too short, is above it
        spanning = max((number for number in head if number < spanning), default=spanning)
    wanted = set(map(fold, expect))
    matches = {number: len(wanted.intersection(map(fold, row))) if wanted else 0 for number, row in head.items()}
    # A lone match below the start of the table is a cell that happens to equal a column's name.
    named = [n for n in head if matches[n] > (n > spanning and extent(head[n]) <= extent(head[spanning]))]
    row = max(named, key=lambda n: (matches[n], min(extent(head[n]), usual), -n), default=spanning)
    return Header(row, row + 1 + _further_headers(rows[row : row + 3]), matches[row])


def _further_headers(rows: Sequence[Row]) -> int:
    """Qualtrics puts the questions' text and a row of import ids under the header."""
    for count in (2, 1):
        if count < len(rows) and any(cell.startswith(('{"ImportId":', "{'ImportId':")) for cell in rows[count]):
            return count
    pairs = set(zip(*rows[:2], strict=False))
    return int({("StartDate", "Start Date"), ("EndDate", "End Date")} <= pairs)


def table(name: str, names: Row, cells: Sequence[Cells], rows: int, origin: Origin) -> Table:
    """The table without its columns that have neither a name nor a value."""
    parts = [Column(title, cells[position], position) for position, title in enumerate(names)]
    origin.blank = tuple(part for part in parts if not part.name.strip() and part.cells.find("(?s).+") is None)
    return Table(name, [part for part in parts if part not in origin.blank], rows, origin)


def with_blank_columns(table: Table) -> Table:
    """Those columns put back, for a script that counts columns."""
    parts = sorted([*table.parts, *table.origin.blank], key=lambda part: (part.position is None, part.position or 0))
    return Table(table.name, parts, len(table), table.origin)


def further_headers(table: Table, rows: Sequence[Row]) -> list[list[str]]:
    """The rows between header and body, for the columns that the table has now."""
    return [
        [row[part.position] if part.position is not None and part.position < len(row) else "" for part in table.parts]
        for row in rows
    ]
