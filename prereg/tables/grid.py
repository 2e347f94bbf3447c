"""Finds the table in rows of cells, as a text file or a worksheet holds them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from prereg.model.errors import TableError
from prereg.tables.column import Cells
from prereg.tables.table import Column, Origin, Table, fold, shown

HEAD = 100  # the header is among this many first rows
Row = Sequence[str]
_NUMERIC = re.compile(r"\s*[+-]?[0-9][0-9.,]*\s*")
_TOTAL = "(?i:(grand )?totals?|sum|mean|average):?"


class Header(NamedTuple):
    row: int
    body: int  # the first row after the header and any further header rows
    matches: int  # how many of the expected columns it names

    def skipped(self, rows: Sequence[Row]) -> tuple[str, ...]:
        counts = {
            "title": sum(map(any, rows[: self.row])),
            "extra header": self.body - self.row - 1,
        }
        return tuple(
            f"{count} {what} row{'s' * (count > 1)}" for what, count in counts.items() if count
        )


def extent(row: Row) -> int:
    """The row's length without its trailing empty cells."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def find_header(rows: Sequence[Row], expect: Sequence[str]) -> Header | None:
    """The first row above the data that names an expected column; failing that, the first that spans the table."""
    head = {number: row for number, row in enumerate(rows[:HEAD]) if extent(row)}
    if not head:
        return None
    widths = {number: extent(row) for number, row in head.items()}
    usual = max(Counter(widths.values()).items(), key=lambda item: item[::-1])[0]
    spanning = [number for number in head if widths[number] >= usual]
    data = next((number for number in spanning if any(map(_NUMERIC.fullmatch, head[number]))), None)
    wanted = set(map(fold, expect))
    labels = []
    for number, cells in head.items():
        matches = len(wanted.intersection(map(fold, cells)))
        # Further down, a lone match may be a cell that happens to equal a column's name.
        if matches and (number <= spanning[0] or (matches > 1 if data is None else number < data)):
            header = _header(rows, number, matches)
            if matches > 1 or widths[number] >= min(usual, 3) or fold(cells[0]) not in wanted:
                return header
            labels.append(header)  # a line such as "Condition,drug" above the real header
    if labels:
        return labels[0]
    # What is above is no title if the widest rows start with numbers, or repeat it: it is a shorter header.
    first = spanning[0]
    names = set(filter(None, head[first]))
    above = [
        n for n in head if n < first and (first == data or len(names.intersection(head[n])) > 1)
    ]
    return _header(rows, max(above, key=widths.__getitem__, default=first), 0)


def _header(rows: Sequence[Row], row: int, matches: int) -> Header:
    return Header(row, row + 1 + _further_headers(rows[row : row + 3]), matches)


def _further_headers(rows: Sequence[Row]) -> int:
    """Qualtrics puts the questions' text and a row of import ids under the header."""
    for count in (2, 1):
        if count < len(rows) and any(
            cell.startswith(('{"ImportId":', "{'ImportId':")) for cell in rows[count]
        ):
            return count
    pairs = set(zip(*rows[:2], strict=False))
    return int({("StartDate", "Start Date"), ("EndDate", "End Date")} <= pairs)


def table(name: str, names: Row, cells: Sequence[Cells], rows: int, origin: Origin) -> Table:
    """The table without its columns that have neither a name nor a value."""
    parts = [Column(title, cells[position], position) for position, title in enumerate(names)]
    origin.blank = tuple(
        part for part in parts if not part.name.strip() and part.cells.find("(?s).+") is None
    )
    found = Table(name, [part for part in parts if part not in origin.blank], rows, origin)
    if rows > 2:
        _refuse_totals(found)
    return found


def _refuse_totals(table: Table) -> None:
    """A last row that says "Total" where no other does, and leaves a gap where no other does, is no observation."""
    last = len(table) - 1
    cells = [part.cells.text(last)[0] for part in table.parts]
    label = next((cell for cell in cells if cell.strip()), "")
    if (
        re.fullmatch(_TOTAL, label.strip())
        and table.parts[cells.index(label)].cells.find(_TOTAL) == last
        and any(part.cells.find("") == last for part in table.parts)
    ):
        raise TableError(
            f"{table.where(last)} looks like a row of totals ({shown(label)}), not like an observation",
            "remove it; if it is an observation, write NA in its empty cells",
        )


def with_blank_columns(table: Table) -> Table:
    """Those columns put back, for a script that counts columns."""
    parts = sorted(
        [*table.parts, *table.origin.blank],
        key=lambda part: (part.position is None, part.position or 0),
    )
    return Table(table.name, parts, len(table), table.origin)


def further_headers(table: Table, rows: Sequence[Row]) -> list[list[str]]:
    """The rows between header and body, for the columns that the table has now."""
    return [
        [
            row[part.position] if part.position is not None and part.position < len(row) else ""
            for part in table.parts
        ]
        for row in rows
    ]
