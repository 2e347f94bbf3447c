"""Writes xlsx workbooks.

A workbook is always made anew from values, so no string, comment or property of the old one stays.
"""

from __future__ import annotations

import datetime as dt
import json
import math
import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import count
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import openpyxl
from openpyxl.writer.excel import ExcelWriter

from prereg.model.errors import TableError
from prereg.tables import grid, literals
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Table
from prereg.tables.workbook import Cell, WorkbookOrigin, hides

MOST_ROWS = 1_048_576
MOST_CHARACTERS = 32_767

_FIXED_DATE = dt.datetime(1980, 1, 1)  # so that the same table always gives the same bytes
# Characters that XML cannot hold, and an underscore that would be read as the start of an escape.
_UNSAFE_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

_Rows = Sequence[Sequence[Cell]]


def write(table: Table, name: str, screen: Screen) -> bytes:
    """Return the table as an xlsx file. `name` is the new file's, or "" to use the table's."""
    if isinstance(table.origin, WorkbookOrigin):
        sheets = _sheets_as_they_were(table, table.origin, screen)
    else:
        sheets = {"Sheet1": [_names(table), *_body(table)]}
    return _save(sheets, name or table.name)


def _sheets_as_they_were(table: Table, origin: WorkbookOrigin, screen: Screen) -> dict[str, _Rows]:
    """Return the file's sheets that the screen lets pass, with the table in its place."""
    sheet, header, _ = origin.layout
    table = grid.with_blank_columns(table, origin.blank_columns)
    top = grid.screened_top(table, sheet.texts, header, screen)
    title_rows = [sheet.rows[number] for number in top.titles]
    rows = [*title_rows, *map(_text_cells, top.headers.values()), *_body(table)]

    kept = [other for other in origin.sheets if other is sheet or not hides(screen, other)]
    title = sheet.title
    if screen.hides(title):
        taken = {other.title.casefold() for other in kept if other is not sheet}
        title = next(f"Sheet{number}" for number in count(1) if f"sheet{number}" not in taken)
    sheets: dict[str, _Rows] = {}
    for other in kept:
        if other is sheet:
            sheets[title] = rows
        else:
            sheets[other.title] = other.rows
    return sheets


def _names(table: Table) -> list[Cell]:
    return _text_cells([part.name for part in table.parts])


def _body(table: Table) -> _Rows:
    columns = [_column_cells(table, part) for part in table.parts]
    return list(zip(*columns, strict=True))


def _column_cells(table: Table, part: Column) -> list[Cell]:
    """Return the workbook's own cells where they are untouched, and new ones elsewhere."""
    origin = table.origin
    if not isinstance(origin, WorkbookOrigin) or part.is_all_new or part.position is None:
        return _text_cells(part.cells.text())
    in_file = origin.cells(part.position)
    cells = [in_file[row] for row in table.file_rows()]
    for row, literal in enumerate(part.literals or ()):
        if literal is not None:
            cells[row] = _typed_cell(literal)
    return cells


def _typed_cell(literal: str) -> Cell:
    text = literals.text_of(literal)
    kind = literals.kind_of(literal)
    if kind == "boolean":
        return Cell(text=text, value=literal == "true", data_type="b")
    if kind == "number" and math.isfinite(float(literal)):
        return Cell(text=text, value=json.loads(literal), data_type="n")
    return _text_cells([text])[0]


def _text_cells(texts: Sequence[str]) -> list[Cell]:
    cells = []
    for text in texts:
        if text:
            # The format "@" also stops a spreadsheet from reinterpreting a cell that is edited.
            cells.append(Cell(text=text, value=text, number_format="@"))
        else:
            cells.append(Cell())
    return cells


def _save(sheets: Mapping[str, _Rows], name: str) -> bytes:
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    book.properties.created = _FIXED_DATE
    book.properties.modified = _FIXED_DATE
    for title, rows in sheets.items():
        _fill_sheet(book.create_sheet(title), rows, name)

    # Workbook.save would put the time of day into the properties.
    archive = BytesIO()
    ExcelWriter(book, ZipFile(archive, "w")).save()
    return _without_dates(archive)


def _without_dates(archive: BytesIO) -> bytes:
    """Return the zip file compressed, and without the times at which its members were written."""
    undated = BytesIO()
    with ZipFile(archive) as old, ZipFile(undated, "w") as new:
        for member in old.namelist():
            new.writestr(ZipInfo(member), old.read(member), ZIP_DEFLATED)
    return undated.getvalue()


def _fill_sheet(worksheet: Any, rows: _Rows, name: str) -> None:
    if len(rows) > MOST_ROWS:
        raise TableError(
            f"{name} would have more than the {MOST_ROWS:,} rows that xlsx holds",
            "write CSV instead",
        )
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells, 1):
            if cell.value is not None:
                _fill_cell(worksheet.cell(row, column), cell, name)


def _fill_cell(target: Any, cell: Cell, name: str) -> None:
    value = cell.value
    if isinstance(value, str):
        value = _UNSAFE_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(value) > MOST_CHARACTERS:
            raise TableError(
                f"{name}, cell {target.coordinate} would have more than "
                f"the {MOST_CHARACTERS:,} characters that xlsx holds",
                "write CSV instead",
            )
    # openpyxl would round a number to 16 digits.
    target.value = repr(value) if cell.data_type == "n" else value
    # It would also take text that starts with "=" for a formula.
    target.data_type = cell.data_type
    target.number_format = cell.number_format
