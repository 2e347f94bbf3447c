"""Finds the table in rows of cells, as a text file or a worksheet holds them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from prereg.model.errors import TableError
from prereg.tables.column import Cells
from prereg.tables.names import counted, fold, shown
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Table

HEAD_ROWS = 100  # the header is among this many first rows
MOST_EXTRA_HEADERS = 2

Row = Sequence[str]

_NUMERIC = re.compile(r"\s*[+-]?[0-9][0-9.,]*\s*")
_TOTAL = "(?i:(grand )?totals?|sum|mean|average):?"
_IMPORT_ID = ('{"ImportId":', "{'ImportId':")
# The folded names that Qualtrics' older export has, each with the text under it.
_OLDER_HEADER = {
    ("v1", "responseid"),
    ("v2", "responseset"),
    ("v7", "status"),
    ("v8", "startdate"),
    ("v9", "enddate"),
    ("v10", "finished"),
    ("responseid", "responseid"),
    ("responseset", "responseset"),
}


class Header(NamedTuple):
    """Where the columns' names are among the rows."""

    row: int
    body: int  # the first row after the header and any extra header rows
    matches: int  # how many of the expected columns it names

    def description(self, rows: Sequence[Row], position: int) -> str:
        """Return a column's cell in the first extra header row, or "" if there is no such row."""
        return cell_at(rows[self.row + 1], position) if self.body > self.row + 1 else ""


class Top(NamedTuple):
    """What is written above a table's body. Rows go by their numbers in the file."""

    titles: list[int]
    headers: dict[int, list[str]]  # the names and any extra rows, with a cell for each column
    left_out: tuple[str, ...]


class _Outline(NamedTuple):
    """The shape of a file's first rows."""

    widths: dict[int, int]  # by row number, for the rows that are not blank
    usual_width: int
    first_spanning: int  # the first row that has at least the usual width
    first_data: int | None  # the first such row that holds a number


class Columns(NamedTuple):
    """A grid's columns. The blank ones have neither a name nor a value."""

    filled: list[Column]
    blank: list[Column]


def extent(row: Row) -> int:
    """Return the row's length without its trailing empty cells."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def cell_at(row: Row, position: int | None) -> str:
    """Return the row's cell at this position, or "" if it has none there."""
    if position is None or position >= len(row):
        return ""
    return row[position]


def find_header(rows: Sequence[Row], expect: Sequence[str]) -> Header | None:
    """Return the header, or None if the first rows are all blank.

    The header is the first row above the data that names an expected column. Failing that, it is
    the first row that spans the table.
    """
    outline = _outline(rows)
    if outline is None:
        return None
    return _header_by_names(rows, outline, expect) or _header_by_shape(rows, outline)


def no_header(name: str) -> TableError:
    """Return the error for a file in which `find_header` finds nothing."""
    return TableError(f"{name} has no header row", "put the columns' names in the first row")


def _outline(rows: Sequence[Row]) -> _Outline | None:
    widths = {}
    for number, row in enumerate(rows[:HEAD_ROWS]):
        if width := extent(row):
            widths[number] = width
    if not widths:
        return None

    frequency = Counter(widths.values())
    usual_width = max(frequency, key=lambda width: (frequency[width], width))
    spanning = [number for number in widths if widths[number] >= usual_width]
    first_data = None
    for number in spanning:
        if any(map(_NUMERIC.fullmatch, rows[number])):
            first_data = number
            break
    return _Outline(
        widths=widths, usual_width=usual_width, first_spanning=spanning[0], first_data=first_data
    )


def _header_by_names(
    rows: Sequence[Row], outline: _Outline, expect: Sequence[str]
) -> Header | None:
    """Return the first row above the data that names an expected column, or None.

    A short line such as "Condition,drug" may be a label above the real header, so it is taken
    only if no other row qualifies.
    """
    wanted = set(map(fold, expect))
    first_label = None
    for number, width in outline.widths.items():
        cells = rows[number]
        matches = len(wanted.intersection(map(fold, cells)))
        if not matches or not _is_above_data(outline, number, matches):
            continue
        header = _header_at(rows, number, matches)
        is_short = width < min(outline.usual_width, 3)
        is_label = is_short and matches == 1 and fold(cells[0]) in wanted
        if not is_label:
            return header
        if first_label is None:
            first_label = header
    return first_label


def _is_above_data(outline: _Outline, number: int, matches: int) -> bool:
    """Return True if a row that names `matches` expected columns can be taken for a header."""
    if number <= outline.first_spanning:
        return True
    if outline.first_data is not None:
        return number < outline.first_data
    # Further down, a lone match may be a cell that happens to equal a column's name.
    return matches > 1


def _header_by_shape(rows: Sequence[Row], outline: _Outline) -> Header:
    """Return the first row that spans the table, unless a shorter header stands above it.

    A row above is such a header, and no title, if the spanning row holds numbers or repeats it.
    """
    first = outline.first_spanning
    first_is_data = first == outline.first_data
    first_cells = set(rows[first]) - {""}
    shorter_headers = []
    for number in outline.widths:
        if number >= first:
            break
        is_repeated = len(first_cells.intersection(rows[number])) > 1
        if first_is_data or is_repeated:
            shorter_headers.append(number)
    widest = max(shorter_headers, key=lambda number: outline.widths[number], default=first)
    return _header_at(rows, widest, matches=0)


def _header_at(rows: Sequence[Row], number: int, matches: int) -> Header:
    below = rows[number + 1 : number + 1 + MOST_EXTRA_HEADERS]
    body = number + 1 + _count_extra_headers(rows[number], below)
    return Header(row=number, body=body, matches=matches)


def _count_extra_headers(names: Row, below: Sequence[Row]) -> int:
    """Return how many rows under the names are Qualtrics' question texts and import ids."""
    for count in range(len(below), 0, -1):
        if any(cell.startswith(_IMPORT_ID) for cell in below[count - 1]):
            return count
    if not below:
        return 0
    name_and_text = set(zip(names, below[0], strict=False))
    if name_and_text >= {("StartDate", "Start Date"), ("EndDate", "End Date")}:
        return 1
    return 0


def with_older_header(rows: Sequence[Row], header: Header) -> Header:
    """Return the header with its second row, if it is that of Qualtrics' older export."""
    below = rows[header.row + 1 : header.row + 2]
    if header.body == header.row + 1 and below and _is_older_header(rows[header.row], below[0]):
        return header._replace(body=header.body + 1)
    return header


def _is_older_header(names: Row, texts: Row) -> bool:
    return not _OLDER_HEADER.isdisjoint(zip(map(fold, names), map(fold, texts), strict=False))


def name_columns(names: Row, cells: Sequence[Cells]) -> Columns:
    """Return a column for each name, and set apart those with neither a name nor a value."""
    columns = Columns(filled=[], blank=[])
    for position, name in enumerate(names):
        column = Column(name, cells[position], position)
        if not name.strip() and column.cells.is_blank():
            columns.blank.append(column)
        else:
            columns.filled.append(column)
    return columns


def refuse_totals(table: Table) -> None:
    """Raise TableError if the last row sums up the others.

    Such a row says "Total" where no other row does, and leaves a gap where no other row does.
    """
    if len(table) <= 2:
        return
    last = len(table) - 1
    filled = [part for part in table.parts if part.cells.at(last).strip()]
    if not filled:
        return
    label_cells = filled[0].cells
    label = label_cells.at(last)
    if not re.fullmatch(_TOTAL, label.strip()):
        return
    if label_cells.find(_TOTAL) != last:
        return
    if any(part.cells.find("") == last for part in table.parts):
        raise TableError(
            f"{table.where(last)} looks like a row of totals ({shown(label)}), "
            "not like an observation",
            "remove it; if it is an observation, write NA in its empty cells",
        )


def with_blank_columns(table: Table, blank: Sequence[Column]) -> Table:
    """Return the table with its blank columns put back, for a script that counts columns."""
    from_file = [part for part in table.parts if part.position is not None]
    added = [part for part in table.parts if part.position is None]
    in_order = sorted([*from_file, *blank], key=lambda part: part.position or 0)
    return table.with_parts(in_order + added)


def screened_top(table: Table, rows: Sequence[Row], header: Header, screen: Screen) -> Top:
    """Return the rows above the body, cut to the table's columns, as the screen lets them pass."""
    titles = [number for number in range(header.row) if not _hides_row(screen, rows[number])]
    hidden_titles = sum(any(rows[number]) for number in range(header.row) if number not in titles)
    left_out = [counted(hidden_titles, "title row")] if hidden_titles else []

    names = [part.name for part in table.parts]
    extra_rows = []
    emptied = 0
    for row in rows[header.row + 1 : header.body]:
        cells = [cell_at(row, part.position) for part in table.parts]
        for number, cell in enumerate(cells):
            if cell and screen.hides(_without_name(cell, names[number])):
                cells[number] = ""
                emptied += 1
        extra_rows.append(cells)
    if extra_rows and not _are_extra_headers(names, extra_rows):
        # Without the cells that mark them, they would be read as observations.
        left_out.append(counted(len(extra_rows), "extra header row"))
        extra_rows = []
    elif emptied:
        left_out.append(f"{counted(emptied, 'cell')} of the extra header rows")
    headers = dict(enumerate([names, *extra_rows], header.row))
    return Top(titles, headers, tuple(left_out))


def _hides_row(screen: Screen, row: Row) -> bool:
    return any(map(screen.hides, row or [""]))


def _without_name(cell: str, name: str) -> str:
    """Return a cell of an extra header row, or "" if it only repeats its column's name."""
    return "" if cell in (name, f'{{"ImportId":"{name}"}}') else cell


def _are_extra_headers(names: Row, below: Sequence[Row]) -> bool:
    is_older = len(below) == 1 and _is_older_header(names, below[0])
    return is_older or _count_extra_headers(names, below) == len(below)
