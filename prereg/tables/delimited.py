"""Reads CSV and TSV.

Python's strict reader defines what a file means. Arrow reads the long, regular ones faster.
"""

from __future__ import annotations

from collections.abc import Sequence

from prereg.model.errors import TableError
from prereg.tables import grid
from prereg.tables.charsets import Charset, LazyText
from prereg.tables.column import Body, Cells
from prereg.tables.dialect import Layout, find_layout, usual_delimiter
from prereg.tables.names import counted, suffix
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Origin, Table

LONG_BYTES = 300_000  # below this, importing Arrow costs more than it saves
_USUAL_COLUMNS = (
    300  # A wider table must be larger in step, since Arrow has a cost for each column.
)


class DelimitedOrigin(Origin):
    def __init__(
        self,
        layout: Layout,
        charset: Charset,
        blank_columns: Sequence[Column],
        rows: int,
        regular_rows: memoryview | None,
    ) -> None:
        super().__init__("delimited")
        self.layout = layout
        self.delimiter = layout.text.delimiter
        self.charset = charset
        self.blank_columns = blank_columns
        self.rows = rows
        self.regular_rows = regular_rows  # as UTF-8, if Arrow could read them

    def place(self, row: int) -> str:
        return f"line {self.layout.line_of(row)}"

    def description(self, position: int) -> str:
        return self.layout.header.description(self.layout.head, position)

    def surroundings(self) -> Sequence[object]:
        return self.layout.head[: self.layout.header.row]

    def for_reading(self) -> Origin:
        if self.regular_rows is None or not self.rows:
            return self
        from prereg.tables.arrow_csv import count_lines

        is_line_per_row = count_lines(self.regular_rows) == self.rows
        return _LinePerRow(self) if is_line_per_row else self

    def keeps_layout(self, old_name: str, new_name: str) -> bool:
        if suffix(new_name) in ("", suffix(old_name)):
            return True
        return (usual_delimiter(new_name) == "\t") == (self.delimiter == "\t")

    def left_out(self, table: Table, screen: Screen) -> tuple[str, ...]:
        return grid.screened_top(table, self.layout.head, self.layout.header, screen).left_out


class _LinePerRow(Origin):
    """A file in which each row has one line, so that a row's place is known without the text."""

    def __init__(self, origin: DelimitedOrigin) -> None:
        super().__init__("delimited")
        self.delimiter = origin.delimiter
        self._first_line = origin.layout.line_of(0)
        self._head = origin.layout.head
        self._header = origin.layout.header

    def place(self, row: int) -> str:
        return f"line {self._first_line + row}"

    def description(self, position: int) -> str:
        return self._header.description(self._head, position)

    def surroundings(self) -> Sequence[object]:
        return self._head[: self._header.row]


def read(data: bytes, name: str, expect: Sequence[str], *, rows_only: bool) -> Table:
    """Return the table in a CSV or TSV file."""
    file = LazyText(data, name)
    charset = file.charset
    layout = find_layout(file, name, expect)
    if not rows_only:
        layout = layout._replace(header=grid.with_older_header(layout.head, layout.header))
    names = layout.names()

    body = None
    regular_rows = None
    is_long = len(data) >= LONG_BYTES * max(1, len(names) / _USUAL_COLUMNS)
    if is_long and not layout.text.spaced and len(names) > 1:
        regular_rows = _utf8_rows(data, charset, layout)
        body = _read_with_arrow(regular_rows, layout, names)
    if body is None:
        regular_rows = None
        body = _read_strictly(layout, names)

    columns = grid.name_columns(names, body.columns)
    origin = DelimitedOrigin(layout, charset, columns.blank, body.rows, regular_rows)
    table = Table(name, parts=columns.filled, rows=body.rows, origin=origin)
    grid.refuse_totals(table)
    return table


def _read_strictly(layout: Layout, names: grid.Row) -> Body:
    """Return the cells under the header, and refuse a row that has too many or too few."""
    width = len(names)
    named = grid.extent(names)
    all_cells: list[str] = []
    for line, _, _, cells in layout.body():
        if len(cells) != width:
            if len(cells) < named or grid.extent(cells) > width:
                raise TableError(
                    f"{layout.text.name}, line {line} has {counted(len(cells), 'cell')}, "
                    f"but the header has {named}",
                    "give every row one cell per column, put quotes around a cell that holds "
                    f"{layout.text.delimiter!r}, and remove notes under the table",
                )
            padded = cells + [""] * width
            cells = padded[:width]
        all_cells += cells
    columns = [Cells(all_cells[position::width]) for position in range(width)]
    return Body(columns, rows=len(all_cells) // width)


def _utf8_rows(data: bytes, charset: Charset, layout: Layout) -> memoryview:
    """Return all that stands under the header, as UTF-8."""
    start = layout.text.offset(layout.header.body)
    if charset.encoding == "utf-8":
        top = layout.text.up_to(start)
        return memoryview(data)[len(charset.encode(top)) :]
    return memoryview(layout.text.content[start:].encode())


def _read_with_arrow(utf8_rows: memoryview, layout: Layout, names: grid.Row) -> Body | None:
    """Return the cells under the header, or None if only the strict reader can judge them."""
    from prereg.tables import arrow_csv

    # Some programs end each row with the delimiter, but not the header.
    first_rows = layout.head[layout.header.body :]
    width = max(map(len, [names, *first_rows]))
    body = arrow_csv.read_rows(utf8_rows, layout.text.delimiter, width)
    if body is None:
        return None
    beyond_header = body.columns[len(names) :]
    if not all(cells.is_blank() for cells in beyond_header):
        return None
    return body
