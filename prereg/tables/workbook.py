"""Reads xlsx workbooks."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from io import BytesIO
from itertools import zip_longest
from typing import Any, NamedTuple
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from prereg.model.errors import TableError
from prereg.tables import grid, literals
from prereg.tables.column import Cells
from prereg.tables.names import counted, shown
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Origin, Table

MOST_BYTES = 500_000_000  # once unpacked
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >]")


class Cell(NamedTuple):
    """A cell's text, and what is needed to write its value as it was."""

    text: str = ""
    value: object = None
    data_type: str = "s"  # as openpyxl names it
    number_format: str = "General"


class Sheet(NamedTuple):
    title: str
    rows: list[list[Cell]]
    texts: list[list[str]]  # the same rows, as text
    visible: bool


class Layout(NamedTuple):
    """Where the table is in a workbook."""

    sheet: Sheet
    header: grid.Header
    body: list[int]  # the row of the sheet for each row of the table


class _Books(NamedTuple):
    """One file, loaded by openpyxl in two ways."""

    values: openpyxl.Workbook
    formulas: openpyxl.Workbook | None  # None if the file has none


class _Fit(NamedTuple):
    """How likely a sheet is to be the table. Earlier fields count for more."""

    expected_columns: int
    has_rows: bool
    visible: bool = True
    has_several_columns: bool = True


class WorkbookOrigin(Origin):
    def __init__(self, sheets: list[Sheet], layout: Layout, blank_columns: list[Column]) -> None:
        super().__init__("workbook")
        self.sheets = sheets
        self.layout = layout
        self.blank_columns = blank_columns

    def place(self, row: int) -> str:
        place = f"row {self.layout.body[row] + 1}"
        if len(self.sheets) > 1:
            return f"sheet {shown(self.layout.sheet.title)}, {place}"
        return place

    def cells(self, position: int) -> list[Cell]:
        """Return the cells of one of the table's columns."""
        rows = [self.layout.sheet.rows[number] for number in self.layout.body]
        return [row[position] if position < len(row) else Cell() for row in rows]

    def literals(self, position: int) -> list[str]:
        return [_literal(cell) for cell in self.cells(position)]

    def description(self, position: int) -> str:
        return self.layout.header.description(self.layout.sheet.texts, position)

    def left_out(self, table: Table, screen: Screen) -> tuple[str, ...]:
        sheet, header, _ = self.layout
        phrases = grid.screened_top(table, sheet.texts, header, screen).left_out
        hidden = [other for other in self._other_sheets() if other.rows and hides(screen, other)]
        if hidden:
            return (*phrases, counted(len(hidden), "other sheet"))
        return phrases

    def surroundings(self) -> Sequence[object]:
        sheet = self.layout.sheet
        title_rows = sheet.texts[: self.layout.header.row]
        others = {other.title: other.texts for other in self._other_sheets()}
        return [sheet.title, title_rows, others]

    def _other_sheets(self) -> list[Sheet]:
        return [sheet for sheet in self.sheets if sheet is not self.layout.sheet]


def hides(screen: Screen, sheet: Sheet) -> bool:
    """Return True if the screen hides a sheet's name, or a column with or without its head."""
    if screen.hides(sheet.title):
        return True
    for column in zip_longest(*sheet.rows, fillvalue=Cell()):
        filled = [cell for cell in column if cell.text]
        values = [cell.text.encode() if cell.data_type == "n" else cell.text for cell in filled]
        if screen.hides(values) or screen.hides(values[1:]):
            return True
    return False


def read(data: bytes, name: str, expect: Sequence[str], *, rows_only: bool) -> Table:
    """Return the table on the sheet that fits the expected columns best."""
    books = _load(data, name)
    sheets = [_sheet(worksheet) for worksheet in books.values.worksheets]
    layout = _find_layout(sheets, name, expect, rows_only)
    _refuse_uncalculated(books, layout.sheet.title, name)

    columns = _columns(layout)
    origin = WorkbookOrigin(sheets, layout, columns.blank)
    table = Table(name, parts=columns.filled, rows=len(layout.body), origin=origin)
    grid.refuse_totals(table)
    return table


def _load(data: bytes, name: str) -> _Books:
    try:
        with ZipFile(BytesIO(data)) as archive, warnings.catch_warnings(action="ignore"):
            _refuse_oversize(archive, name)
            values = openpyxl.load_workbook(BytesIO(data), data_only=True, keep_links=False)
            formulas = None
            if _has_formulas(archive):
                formulas = openpyxl.load_workbook(BytesIO(data), keep_links=False)
            return _Books(values, formulas)
    except TableError:
        raise
    except MemoryError:
        raise  # That says nothing about the file.
    except Exception:  # openpyxl has no error type of its own for a damaged file
        raise TableError(
            f"{name} is not an xlsx workbook, or is damaged or protected by a password",
            "save it again as .xlsx without a password, or as CSV",
        ) from None


def _refuse_oversize(archive: ZipFile, name: str) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MOST_BYTES:
        raise TableError(
            f"{name} unpacks to more than {MOST_BYTES // 10**6} MB", "save it as CSV or Parquet"
        )


def _has_formulas(archive: ZipFile) -> bool:
    for member in archive.namelist():
        if "sheets/" in member and _FORMULA_TAG.search(archive.read(member)):
            return True
    return False


def _stored_cells(worksheet: Any) -> dict[tuple[int, int], Any]:
    """Return the cells that the file stores, by row and column, both counted from 1."""
    # iter_rows would make up every cell as far as the last formatted one, which can be billions.
    cells: dict[tuple[int, int], Any] = worksheet._cells
    return cells


def _sheet(worksheet: Any) -> Sheet:
    filled = {}
    for place, stored in _stored_cells(worksheet).items():
        if stored.value is not None:
            filled[place] = _cell(stored)

    # A value that is shown across several rows belongs to each.
    for merged in worksheet.merged_cells.ranges:
        top = filled.get((merged.min_row, merged.min_col))
        if top is not None:
            for row in range(merged.min_row, merged.max_row + 1):
                filled[row, merged.min_col] = top

    rows: list[list[Cell]] = []
    for (row, column), cell in sorted(filled.items()):
        while len(rows) < row:
            rows.append([])
        cells = rows[-1]
        gap = column - 1 - len(cells)
        if gap:
            cells += [Cell()] * gap
        cells.append(cell)

    texts = []
    for cells in rows:
        texts.append([cell.text for cell in cells])
    visible = worksheet.sheet_state == "visible"
    return Sheet(title=worksheet.title, rows=rows, texts=texts, visible=visible)


def _cell(stored: Any) -> Cell:
    value = stored.value
    if isinstance(value, str):
        value = unescape(value)
    number_format = stored.number_format
    return Cell(
        text=_as_text(value, number_format),
        value=value,
        data_type=stored.data_type,
        number_format=number_format,
    )


def _as_text(value: object, number_format: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        text = repr(value).removesuffix(".0")
        if re.fullmatch("00+", number_format) and text.isdigit():  # 9 shown as 009
            return text.zfill(len(number_format))
        return text
    return str(value).removesuffix(" 00:00:00")


def _literal(cell: Cell) -> str:
    """Return the cell's literal. A date is text, and so is a 9 that is shown as 009."""
    if cell.value is None:
        return literals.NULL
    if isinstance(cell.value, bool):
        return cell.text.lower()
    if isinstance(cell.value, int | float) and cell.text == _as_text(cell.value, "General"):
        return cell.text
    return literals.of_text(cell.text)


def _find_layout(
    sheets: Sequence[Sheet], name: str, expect: Sequence[str], rows_only: bool
) -> Layout:
    """Return the layout of the sheet that fits best, and refuse if two fit equally well."""
    layouts = []
    for sheet in sheets:
        header = grid.find_header(sheet.texts, expect)
        if header is not None:
            if not rows_only:
                header = grid.with_older_header(sheet.texts, header)
            below = range(header.body, len(sheet.texts))
            body = [number for number in below if grid.extent(sheet.texts[number])]
            layouts.append(Layout(sheet, header, body))
    if not layouts:
        raise grid.no_header(name)

    best_fit = max(map(_fit, layouts))
    best = [layout for layout in layouts if _fit(layout) == best_fit]
    if len(best) > 1:
        titles = ", ".join(shown(layout.sheet.title) for layout in best)
        raise TableError(
            f"{name} has more than one sheet that could be the table: {titles}",
            "put all rows on one sheet, or save each sheet as a file of its own",
        )
    return best[0]


def _fit(layout: Layout) -> _Fit:
    sheet, header, _ = layout
    has_rows = len(sheet.rows) > header.body
    if header.matches:
        # Rows with the expected columns are never passed over for being hidden or narrow.
        return _Fit(header.matches, has_rows)
    return _Fit(
        expected_columns=0,
        has_rows=has_rows,
        visible=sheet.visible,
        has_several_columns=grid.extent(sheet.texts[header.row]) > 1,
    )


def _refuse_uncalculated(books: _Books, title: str, name: str) -> None:
    """Raise TableError if a formula on the sheet has no saved value, and so would look empty."""
    if books.formulas is None:
        return
    values = books.values[title]
    for (row, column), stored in _stored_cells(books.formulas[title]).items():
        if stored.data_type != "f":
            continue
        saved = values.cell(row, column)
        if saved.value is None and saved.data_type == "n":
            raise TableError(
                f"{name}, cell {stored.coordinate} has a formula that was never calculated",
                "open the file in a spreadsheet and save it, or write values instead of formulas",
            )


def _columns(layout: Layout) -> grid.Columns:
    texts = layout.sheet.texts
    body = [texts[number] for number in layout.body]
    width = max(map(len, texts))
    names = []
    cells = []
    for position in range(width):
        names.append(grid.cell_at(texts[layout.header.row], position))
        cells.append(Cells([grid.cell_at(row, position) for row in body]))
    return grid.name_columns(names, cells)
