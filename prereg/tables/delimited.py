"""Reads and writes CSV and TSV.

Python's strict reader defines what a file means. Arrow reads the long, regular ones faster.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prereg.model.errors import TableError
from prereg.tables import charsets, grid
from prereg.tables.column import Body, Cells
from prereg.tables.dialect import Layout, find_layout, usual_delimiter
from prereg.tables.table import Column, Origin, Table, counted, suffix

# Below these sizes, importing Arrow costs more than it saves.
LONG_BYTES = 300_000
LONG_ROWS = 20_000


class DelimitedOrigin(Origin):
    def __init__(self, layout: Layout, encoding: str, blank_columns: Sequence[Column]) -> None:
        super().__init__("delimited")
        self.layout = layout
        self.delimiter = layout.text.delimiter
        self.encoding = encoding
        self.blank_columns = blank_columns

    def place(self, row: int) -> str:
        return f"line {self.layout.line_of(row)}"

    def left_out(self, table: Table) -> tuple[str, ...]:
        return self.layout.header.skipped(self.layout.head)

    def surroundings(self) -> Sequence[object]:
        return self.layout.head[: self.layout.header.row]


class _Style(NamedTuple):
    """How a file is written."""

    delimiter: str
    encoding: str = "utf-8"
    newline: str = "\n"


def read(data: bytes, name: str, expect: Sequence[str]) -> Table:
    """Return the table in a CSV or TSV file."""
    content, encoding = charsets.decode(data, name)
    layout = find_layout(content, name, expect)
    names = layout.names()

    body = None
    if len(data) >= LONG_BYTES:
        body = _read_with_arrow(data, encoding, layout, names)
    if body is None:
        body = _read_strictly(layout, names)

    columns = grid.name_columns(names, body.columns)
    origin = DelimitedOrigin(layout, encoding, columns.blank)
    table = Table(name, parts=columns.filled, rows=body.rows, origin=origin)
    grid.refuse_totals(table)
    return table


def _read_strictly(layout: Layout, names: grid.Row) -> Body:
    """Return the cells under the header, and refuse a row that has too many or too few."""
    width = len(names)
    named = grid.extent(names)
    all_cells: list[str] = []
    for line, _, cells in layout.body():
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


def _read_with_arrow(data: bytes, encoding: str, layout: Layout, names: grid.Row) -> Body | None:
    """Return the cells under the header, or None if only the strict reader can judge them."""
    text = layout.text
    if text.spaced or len(names) <= 1:
        return None

    from prereg.tables import arrow_csv

    start = text.offset(layout.header.body)
    if encoding.startswith("utf-8"):
        bytes_above = len(text.content[:start].encode(encoding))
        utf8_rows = memoryview(data)[bytes_above:]
    else:
        utf8_rows = memoryview(text.content[start:].encode())

    # Some programs end each row with the delimiter, but not the header.
    first_rows = layout.head[layout.header.body :]
    width = max(map(len, [names, *first_rows]))
    body = arrow_csv.read_rows(utf8_rows, text.delimiter, width)
    if body is None:
        return None
    beyond_header = body.columns[len(names) :]
    if not all(cells.is_blank() for cells in beyond_header):
        return None
    return body


def write(table: Table, name: str, keep_layout: bool) -> bytes:
    """Return the table as CSV or TSV. `name` is the new file's, or "" to keep the format."""
    origin = table.origin
    style = _style(table, name)
    titles = ""
    extra_headers = []
    if keep_layout and isinstance(origin, DelimitedOrigin) and origin.delimiter == style.delimiter:
        text, head, header = origin.layout
        titles = text.content[: text.offset(header.row)]
        table = grid.with_blank_columns(table, origin.blank_columns)
        extra_headers = grid.extra_headers(table, head, header)

    names = [part.name for part in table.parts]
    header_rows = [_quoted(row, style) for row in [names, *extra_headers]]
    top = titles + _lines(header_rows, style)

    if len(table) >= LONG_ROWS and len(table.parts) > 1:
        return _write_with_arrow(top, table, style)
    columns = [_quoted(part.cells.text(), style) for part in table.parts]
    body = _lines(zip(*columns, strict=True), style)
    return charsets.encode(top + body, style.encoding)


def _style(table: Table, name: str) -> _Style:
    """Return the style of the table's own file, as far as the new file's name allows it."""
    origin = table.origin
    delimiter = usual_delimiter(name or table.name)
    if not isinstance(origin, DelimitedOrigin):
        return _Style(delimiter)

    keeps_suffix = suffix(name) in ("", suffix(table.name))
    suits_csv = delimiter == "," and origin.delimiter != "\t"
    if keeps_suffix or suits_csv:
        delimiter = origin.delimiter

    text = origin.layout.text
    header_end = text.offset(origin.layout.header.row + 1)
    newline = "\r\n" if text.content.endswith("\r\n", 0, header_end) else "\n"
    return _Style(delimiter, origin.encoding, newline)


def _write_with_arrow(top: str, table: Table, style: _Style) -> bytes:
    from prereg.tables import arrow_csv

    columns = [part.cells for part in table.parts]
    blocks = arrow_csv.write_rows(columns, style.delimiter, style.newline)
    if style.encoding.startswith("utf-8"):
        return b"".join([top.encode(style.encoding), *blocks])
    return charsets.encode(top + b"".join(blocks).decode(), style.encoding)


def _quoted(cells: Sequence[str], style: _Style) -> list[str]:
    """Return the cells, with quotes around those that need them."""
    result = []
    for cell in cells:
        if style.delimiter in cell or '"' in cell or "\r" in cell or "\n" in cell:
            cell = '"' + cell.replace('"', '""') + '"'
        result.append(cell)
    return result


def _lines(rows: Iterable[Sequence[str]], style: _Style) -> str:
    lines = []
    for row in rows:
        # A lone empty cell needs quotes, or it would be read as a blank line.
        line = style.delimiter.join(row) or '""'
        lines.append(line + style.newline)
    return "".join(lines)
