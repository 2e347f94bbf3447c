"""xlsx. A workbook is always written anew from values, so no string, comment or property of the old one stays."""

from __future__ import annotations

import datetime as dt
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import openpyxl
from openpyxl.utils.escape import unescape
from openpyxl.writer.excel import ExcelWriter

from prereg.model.errors import TableError
from prereg.tables import grid
from prereg.tables.column import Cells
from prereg.tables.table import Column, Origin, Table, shown

MOST_ROWS, MOST_CHARACTERS, MOST_BYTES = 1_048_576, 32_767, 500_000_000
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_UNSAFE_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class Cell(NamedTuple):
    text: str = ""
    value: Any = None
    kind: str = "s"
    number_format: str = "General"


Sheet = list[list[Cell]]


@dataclass
class Source(Origin):
    sheets: dict[str, Sheet]
    title: str
    header: grid.Header
    rows: list[int]  # where each row of the table is in its sheet
    skipped: tuple[str, ...] = ()
    format: str = "workbook"

    def place(self, row: int) -> str:
        return f"sheet {shown(self.title)}, " * (len(self.sheets) > 1) + f"row {self.rows[row] + 1}"


def read(data: bytes, name: str, expect: Sequence[str]) -> Table:
    book, formulas = _load(data, name)
    sheets = {sheet.title: _cells(sheet) for sheet in book.worksheets}
    texts = {title: [[cell.text for cell in row] for row in rows] for title, rows in sheets.items()}
    title, header = _choose(book, texts, name, expect)
    for place, cell in formulas[title]._cells.items() if formulas else ():
        saved = book[title].cell(*place)
        if cell.data_type == "f" and saved.value is None and saved.data_type == "n":
            raise TableError(
                f"{name}, cell {cell.coordinate} has a formula that was never calculated",
                "open the file in a spreadsheet and save it, or write values instead of formulas",
            )
    rows = texts[title]
    body = [number for number in range(header.body, len(rows)) if grid.extent(rows[number])]
    others = sum(map(bool, sheets.values())) - 1
    skipped = header.skipped(rows) + (f"{others} other sheet{'s' * (others > 1)}",) * bool(others)
    names = rows[header.row] + [""] * (max(map(len, rows)) - len(rows[header.row]))
    cells = [
        Cells([rows[n][at] if at < len(rows[n]) else "" for n in body]) for at in range(len(names))
    ]
    return grid.table(name, names, cells, len(body), Source(sheets, title, header, body, skipped))


def _load(data: bytes, name: str) -> tuple[Any, Any]:
    """The workbook's values and, if it has any formulas, those."""
    try:
        with ZipFile(BytesIO(data)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(entry.file_size for entry in archive.infolist()) <= MOST_BYTES:
                computed = any(
                    _FORMULA.search(archive.read(part))
                    for part in archive.namelist()
                    if "sheets/" in part
                )
                values = openpyxl.load_workbook(BytesIO(data), data_only=True, keep_links=False)
                return values, openpyxl.load_workbook(
                    BytesIO(data), keep_links=False
                ) if computed else None
    except Exception:  # openpyxl has no error type of its own for a damaged file
        raise TableError(
            f"{name} is not an xlsx workbook, or is damaged or protected by a password",
            "save it again as .xlsx without a password, or as CSV",
        ) from None
    raise TableError(
        f"{name} unpacks to more than {MOST_BYTES // 10**6} MB", "save it as CSV or Parquet"
    )


def _cells(sheet: Any) -> Sheet:
    # iter_rows would make up every cell as far as the last formatted one, which can be billions.
    filled = {place: _cell(cell) for place, cell in sheet._cells.items() if cell.value is not None}
    for merged in sheet.merged_cells.ranges:  # a value shown across several rows belongs to each
        if top := filled.get((merged.min_row, merged.min_col)):
            filled.update(
                {(row, merged.min_col): top for row in range(merged.min_row, merged.max_row + 1)}
            )
    rows: Sheet = [[] for _ in range(max(filled, default=(0, 0))[0])]
    for (row, column), cell in sorted(filled.items()):
        rows[row - 1] += [*[Cell()] * (column - 1 - len(rows[row - 1])), cell]
    return rows


def _cell(cell: Any) -> Cell:
    value, shape = cell.value, cell.number_format
    if isinstance(value, str):
        value = text = unescape(value)
    elif isinstance(value, bool):
        text = str(value).upper()
    elif isinstance(value, int | float):
        text = repr(value).removesuffix(".0")
        if re.fullmatch("00+", shape) and text.isdigit():  # 9 shown as 009
            text = text.zfill(len(shape))
    else:
        text = str(value).removesuffix(" 00:00:00")
    return Cell(text, value, cell.data_type, shape)


def _choose(
    book: Any, texts: dict[str, list[list[str]]], name: str, expect: Sequence[str]
) -> tuple[str, grid.Header]:
    headers = {
        title: header for title, rows in texts.items() if (header := grid.find_header(rows, expect))
    }
    if not headers:
        raise TableError(f"{name} has no header row", "put the columns' names in the first row")
    ranks = {
        title: (
            header.matches,
            len(texts[title]) > header.body,
            bool(header.matches) or (book[title].sheet_state == "visible"),
            bool(header.matches) or grid.extent(texts[title][header.row]) > 1,
        )
        for title, header in headers.items()
    }
    best = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise TableError(
            f"{name} has more than one sheet that could be the table: {', '.join(map(shown, best))}",
            "put all rows on one sheet, or save each sheet as a file of its own",
        )
    return best[0], headers[best[0]]


def write(table: Table, name: str, keep_layout: bool) -> bytes:
    source = table.origin if isinstance(table.origin, Source) else None
    if source and keep_layout:
        table = grid.with_blank_columns(table)
    rows = [_strings([part.name for part in table.parts])]
    rows += map(list, zip(*(_column(part, source) for part in table.parts), strict=True))
    if not (source and keep_layout):
        return _save({"Sheet1": rows}, name or table.name)
    old, header = source.sheets[source.title], source.header
    further = grid.further_headers(
        table, [[cell.text for cell in row] for row in old[header.row + 1 : header.body]]
    )
    rows = [*old[: header.row], rows[0], *map(_strings, further), *rows[1:]]
    return _save({**source.sheets, source.title: rows}, name or table.name)


def _strings(cells: Sequence[str]) -> list[Cell]:
    # The text format also stops a spreadsheet from reinterpreting the cell when someone edits it.
    return [Cell(text, text, "s", "@") if text else Cell() for text in cells]


def _column(part: Column, source: Source | None) -> list[Cell]:
    if not source or part.edited or part.position is None:
        return _strings(part.cells.text())
    rows = (source.sheets[source.title][row] for row in source.rows)
    return [row[part.position] if part.position < len(row) else Cell() for row in rows]


def _save(sheets: dict[str, Sheet], name: str) -> bytes:
    book: Any = openpyxl.Workbook()
    book.remove(book.active)
    book.properties.created = book.properties.modified = dt.datetime(1980, 1, 1)
    for title, rows in sheets.items():
        if len(rows) > MOST_ROWS:
            raise TableError(
                f"{name} would have more than the {MOST_ROWS:,} rows that xlsx holds",
                "write CSV instead",
            )
        sheet = book.create_sheet(title)
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                if cell.value is not None:
                    _fill(sheet.cell(row, column), cell, name)
    dated, undated = BytesIO(), BytesIO()
    ExcelWriter(book, ZipFile(dated, "w")).save()
    with ZipFile(dated) as old, ZipFile(undated, "w") as new:
        for part in old.namelist():
            new.writestr(ZipInfo(part), old.read(part), ZIP_DEFLATED)
    return undated.getvalue()


def _fill(target: Any, cell: Cell, name: str) -> None:
    value = cell.value
    if isinstance(value, str):
        value = _UNSAFE_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(value) > MOST_CHARACTERS:
            problem = f"would have more than the {MOST_CHARACTERS:,} characters that xlsx holds"
            raise TableError(f"{name}, cell {target.coordinate} {problem}", "write CSV instead")
    # openpyxl would round a number to 16 digits, and take text that starts with "=" for a formula.
    target.value = repr(value) if cell.kind == "n" else value
    target.data_type, target.number_format = cell.kind, cell.number_format
