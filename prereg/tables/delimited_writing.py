"""Writes CSV and TSV. In a table's own file, a cell that was not replaced keeps its bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from prereg.tables import grid
from prereg.tables.charsets import Charset
from prereg.tables.delimited import DelimitedOrigin
from prereg.tables.dialect import TextRow, usual_delimiter
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Table

LONG_ROWS = 20_000  # below this, importing Arrow costs more than it saves


class Style(NamedTuple):
    """How new cells are written."""

    delimiter: str
    newline: str = "\n"
    spaced: bool = False
    quoted: frozenset[int | None] = frozenset()  # the positions whose names are in quotes

    def cell(self, text: str, position: int | None) -> str:
        """Return a cell as it is written. That never depends on the cell that it replaces."""
        needs_quotes = self.delimiter in text or '"' in text or "\r" in text or "\n" in text
        if needs_quotes or position in self.quoted or (self.spaced and text.startswith(" ")):
            text = '"' + text.replace('"', '""') + '"'
        return " " + text if self.spaced and position != 0 else text

    def line(self, cells: Iterable[str]) -> str:
        """Return a row of written cells, without a line end."""
        # A lone empty cell needs quotes, or it would be read as a blank line.
        return self.delimiter.join(cells) or '""'


class _Written(NamedTuple):
    """A row as the file spells it."""

    cells: list[str]
    ending: str  # the line end, and any blank rows after it


def write(table: Table, name: str, screen: Screen) -> bytes:
    """Return the table as CSV or TSV. `name` is the new file's, or "" to keep the format."""
    origin = table.origin
    if not isinstance(origin, DelimitedOrigin):
        return _new_file(table, Style(usual_delimiter(name or table.name)), Charset())
    if origin.keeps_layout(table.name, name):
        return _own_file(grid.with_blank_columns(table, origin.blank_columns), origin, screen)
    return _new_file(table, Style(usual_delimiter(name), _style(origin).newline), origin.charset)


def _new_file(table: Table, style: Style, charset: Charset) -> bytes:
    top = style.line(style.cell(part.name, None) for part in table.parts) + style.newline
    if len(table) >= LONG_ROWS and len(table.parts) > 1:
        from prereg.tables import arrow_csv

        columns = [arrow_csv.quoted(part.cells, style.delimiter) for part in table.parts]
        return charset.encode(top, arrow_csv.write_rows(columns, style.delimiter, style.newline))
    rows = zip(*[_new_cells(part, style) for part in table.parts], strict=True)
    return charset.encode(top + "".join(style.line(row) + style.newline for row in rows))


def _new_cells(part: Column, style: Style) -> list[str]:
    return [style.cell(text, part.position) for text in part.cells.text()]


def _own_file(table: Table, origin: DelimitedOrigin, screen: Screen) -> bytes:
    text, _, header = origin.layout
    style = _style(origin)
    top = _top(table, origin, style, screen)
    if origin.rows and len(table) >= LONG_ROWS and len(table.parts) > 1:
        from prereg.tables import arrow_splice

        blocks = arrow_splice.write_rows(table, origin, style.newline, style.quoted)
        if blocks is not None:
            return origin.charset.encode(top, blocks)

    body = list(origin.layout.body())
    if not body:
        return origin.charset.encode(top + text.content[text.offset(header.body) :])
    ends = [*(row.start for row in body[1:]), len(text.content)]
    old = []
    for row, end in zip(body, ends, strict=True):
        old.append(_as_written(text.content, row, end, is_spaced=text.spaced))
    rows = [old[row] for row in table.file_rows()]
    lines = _lines(table, rows, style, width=len(origin.layout.head[header.row]))
    if table.order is None:
        blank_rows = text.content[text.offset(header.body) : body[0].start]
        ended = [line + row.ending for line, row in zip(lines, rows, strict=True)]
        return origin.charset.encode(top + blank_rows + "".join(ended))
    # A blank row, or another line end, could mark where one arm's rows ended.
    return origin.charset.encode(top + style.newline.join(lines) + old[-1].ending)


def _style(origin: DelimitedOrigin) -> Style:
    """Return the style that the file's header shows."""
    text, _, header = origin.layout
    row = next(islice(text.rows(), header.row, None))
    names = _as_written(text.up_to(row.end), row, row.end, is_spaced=text.spaced)
    quoted: set[int | None] = set()
    for position, name in enumerate(names.cells):
        if name.lstrip(" ").startswith('"'):
            quoted.add(position)
    if len(quoted) == len(names.cells):
        quoted.add(None)
    return Style(text.delimiter, names.ending or "\n", text.spaced, frozenset(quoted))


def _as_written(content: str, row: TextRow, end: int, *, is_spaced: bool) -> _Written:
    """Return a row's cells with their quotes and spaces, and what follows them up to `end`."""
    cells = []
    position = row.start
    for cell in row.cells:
        start = position
        while is_spaced and content.startswith(" ", position):
            position += 1
        if content.startswith('"', position):
            position += cell.count('"') + 2
        position += len(cell)
        cells.append(content[start:position])
        position += 1
    return _Written(cells, content[max(position - 1, row.start) : end])


def _top(table: Table, origin: DelimitedOrigin, style: Style, screen: Screen) -> str:
    """Return all that stands above the first row: a "sep=" line, titles and headers."""
    text, head, header = origin.layout
    kept = grid.screened_top(table, head, header, screen)
    content = text.up_to(text.offset(header.body))
    pieces = [content[: text.start]]
    for number, row in enumerate(islice(text.rows(), header.body)):
        if number in kept.titles:
            pieces.append(content[row.start : row.end])
        if number not in kept.headers:
            continue
        old = _as_written(content, row, row.end, is_spaced=text.spaced)
        cells = []
        for part, cell in zip(table.parts, kept.headers[number], strict=True):
            if part.position is not None and cell == grid.cell_at(row.cells, part.position):
                cells.append(grid.cell_at(old.cells, part.position))
            else:
                cells.append(style.cell(cell, part.position))
        pieces.append(style.line(cells) + old.ending)
    return "".join(pieces)


def _lines(table: Table, rows: Sequence[_Written], style: Style, width: int) -> list[str]:
    """Return each row without its line end. `width` is that of the file's header."""
    columns = [_cells(part, rows, style) for part in table.parts]
    if style.spaced:
        _remove_padding(table.parts, columns)
    is_reshaped = [part.position for part in table.parts] != list(range(width))
    lines = []
    for old, cells in zip(rows, map(list, zip(*columns, strict=True)), strict=True):
        # Some programs end rows with more delimiters than the header has, and some with fewer.
        if not is_reshaped and not any(cells[len(old.cells) :]):
            del cells[len(old.cells) :]
        lines.append(style.line(cells + old.cells[width:]))
    return lines


def _cells(part: Column, rows: Sequence[_Written], style: Style) -> list[str]:
    """Return a column's cells as they are written."""
    if part.position is None or part.is_all_new:
        return _new_cells(part, style)
    cells = [grid.cell_at(row.cells, part.position) for row in rows]
    for row, literal in enumerate(part.literals or ()):
        if literal is not None:
            cells[row] = style.cell(part.cells.at(row), part.position)
    return cells


def _remove_padding(parts: Sequence[Column], columns: list[list[str]]) -> None:
    """Take out the spaces that align a column, where they show the length of an old cell."""
    for number, (before, part) in enumerate(pairwise(parts), 1):
        follows_gap = part.position != (before.position or 0) + 1
        if before.edited or follows_gap:
            columns[number] = [re.sub("^ +", " ", cell) for cell in columns[number]]
    if parts and parts[0].position != 0:
        columns[0] = [cell.lstrip(" ") for cell in columns[0]]
