"""Reads and writes tables: CSV, TSV, JSON Lines, JSON, Parquet and xlsx.

It also reads the logs of Inspect, and the data files of SPSS, Stata and R.

Every cell is read as text, so `009` stays `009`, and becomes a number only on request, exactly.
A file that could be read in two ways raises TableError. Importing this package loads none of
numpy, pyarrow and openpyxl, and each format's code is loaded when a file needs it.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prereg.model.errors import TableError
from prereg.model.study_file import is_table
from prereg.tables import delimited
from prereg.tables.column import Cells, Coded
from prereg.tables.merge import merged
from prereg.tables.names import suffix
from prereg.tables.origin import Format, Origin
from prereg.tables.screen import ArmScreen, OpenScreen, Screen, Tells
from prereg.tables.table import Column, Table

__all__ = [
    "Coded",
    "Table",
    "can_write",
    "from_columns",
    "is_table",
    "left_out",
    "merged",
    "read",
    "require_writable",
    "write",
    "write_sheet",
]

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
    ".xlsx": "workbook",
    ".eval": "inspect",
    ".sav": "spss",
    ".zsav": "spss",
    ".dta": "stata",
    ".rds": "r",
    ".rdata": "r",
    ".rda": "r",
}
# For each format that is only read, the suffix of one that can take its tables.
_WRITTEN_AS: dict[Format, str] = {"inspect": ".jsonl", "spss": ".csv", "stata": ".csv", "r": ".csv"}
_FIRST_BYTES: dict[Format, bytes] = {
    "parquet": rb"PAR1\x15",
    "inspect": rb"(?s)PK\x03\x04.{26}(_journal/|samples/|header\.json)",
    "spss": rb"\$FL[23]@\(#\)",
    "stata": rb"<stata_dta>",
    # The second form is an old .xls file, or a workbook with a password.
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    # Byte-order marks and NUL bytes are allowed for, so that this matches in any Unicode encoding.
    "json": rb'[\s\0\xef\xbb\xbf\xfe\xff]*(\[[\s\0]*[{\]]|\{[\s\0]*["}])',
}


def read(data: bytes, name: str, *, expect: Sequence[str] = (), rows_only: bool = False) -> Table:
    """Return the table that a file holds.

    `name` appears in messages, and its suffix gives the format. Without a known suffix, the
    content decides.

    `expect` names the columns that the caller wants. It helps to find the header under title rows,
    the sheet of a workbook and the rows of a JSON document. It is no error if they are absent.
    A field in the header of a JSON document is a column only if it is expected.

    `rows_only` reads as the first release did: no field of a header is a column, and the second
    header row of Qualtrics' older export is an observation.
    """
    if name == "-":
        name = "standard input"
    if not data or data.isspace():
        raise TableError(f"{name} is empty", "check that the program that writes it has finished")

    match _format_to_read(data, name):
        case "delimited":
            return delimited.read(data, name, expect, rows_only=rows_only)
        case "json":
            from prereg.tables import json_rows

            return json_rows.read(data, name, expect, rows_only=rows_only)
        case "parquet":
            from prereg.tables import parquet

            return parquet.read(data, name)
        case "workbook":
            from prereg.tables import workbook

            return workbook.read(data, name, expect, rows_only=rows_only)
        case "inspect":
            from prereg.tables import inspect_logs

            return inspect_logs.read_archive(data, name, expect)
        case "spss":
            from prereg.tables import spss_stata

            return spss_stata.read_spss(data, name)
        case "stata":
            from prereg.tables import spss_stata

            return spss_stata.read_stata(data, name)
        case "r":
            from prereg.tables import r_data

            return r_data.read(data, name, expect)


def _format_to_read(data: bytes, name: str) -> Format:
    """Return the file's format, and refuse a file whose content contradicts its suffix."""
    by_suffix = _FORMAT_OF_SUFFIX.get(suffix(name))
    by_content = _format_of_content(data)
    if by_suffix == "inspect" and by_content == "workbook":
        return by_suffix  # Both are zip archives.
    if by_suffix and by_content and by_suffix != by_content:
        raise TableError(
            f"{name} does not hold what its suffix says",
            "rename it, or save it again in that format",
        )
    return by_suffix or by_content or "delimited"


def _format_of_content(data: bytes) -> Format | None:
    """Return the format that the first bytes show. Delimited text can begin with anything."""
    for candidate, pattern in _FIRST_BYTES.items():
        if re.match(pattern, data):
            return candidate
    return None


class _Output(NamedTuple):
    """A table as it goes into one file."""

    table: Table
    format: Format
    name: str  # "" for the table's own format
    screen: Screen


def write(
    table: Table, name: str | None = None, *, tells: Tells | None = None, keep_layout: bool = False
) -> bytes:
    """Return the table as a file in its own format, or in the format of `name`'s suffix.

    The same table always gives the same bytes. In its own format, untouched cells keep their bytes
    or their type; in another, every cell is text. Nothing of a replaced or dropped cell is written.

    What stands beside the rows (title rows, a JSON header, other sheets, metadata) could give an
    arm away. With `tells`, which is asked of each key and value as text, the rest of it is kept.
    With `keep_layout` all is kept: use that to turn codes into names, never to hide names.
    """
    output = _output(table, name, tells, keep_layout)
    try:
        return _write(output)
    except UnicodeError:
        raise TableError(
            f"{table.name} holds half of a Unicode character", "only JSON can hold that: write JSON"
        ) from None


def left_out(
    table: Table, name: str | None = None, *, tells: Tells | None = None
) -> tuple[str, ...]:
    """Return what `write` leaves out of the table's file, in words such as "2 title rows"."""
    output = _output(table, name, tells, keep_layout=False)
    return table.origin.left_out(output.table, output.screen)


def can_write(name: str) -> bool:
    """Return False if the name's suffix is that of a format that is only read."""
    return _FORMAT_OF_SUFFIX.get(suffix(name)) not in _WRITTEN_AS


def require_writable(name: str) -> None:
    """Raise TableError if the name's suffix is that of a format that is only read."""
    if not can_write(name):
        raise TableError(
            f"{name} cannot be written: prereg reads {suffix(name)} files, but does not write them",
            f"write a {_WRITTEN_AS[_FORMAT_OF_SUFFIX[suffix(name)]]} file instead",
        )


def _output(table: Table, name: str | None, tells: Tells | None, keep_layout: bool) -> _Output:
    origin = table.origin
    require_writable(name or table.name)
    if not name or suffix(name) not in _FORMAT_OF_SUFFIX:
        name = _WRITTEN_AS.get(origin.format, "")
    file_format = _FORMAT_OF_SUFFIX.get(suffix(name), origin.format)

    screen = Screen()
    if keep_layout:
        screen = OpenScreen()
    elif tells:
        screen = ArmScreen(table, tells)
    if file_format == origin.format and origin.keeps_layout(table.name, name):
        return _Output(table, file_format, name, screen)
    return _Output(origin.for_another_layout(table, screen), file_format, name, Screen())


def _write(output: _Output) -> bytes:
    table, file_format, name, screen = output
    match file_format:
        case "json":
            from prereg.tables import json_writing

            return json_writing.write(table, name, screen)
        case "parquet":
            from prereg.tables import parquet

            return parquet.write(table, screen)
        case "workbook":
            from prereg.tables import workbook_writing

            return workbook_writing.write(table, name, screen)
        case _:
            from prereg.tables import delimited_writing

            return delimited_writing.write(table, name, screen)


def write_sheet(table: Table, name: str) -> bytes:
    """Return a file that holds nothing but the table's names and cells, all as text.

    In .csv, .tsv and .xlsx, a spreadsheet takes no cell for a formula. In the first two, such
    cells get a leading apostrophe, which `table.unguarded()` removes again. JSON Lines is for a
    program, and its cells stay as they are.
    """
    if suffix(name) not in (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson"):
        raise TableError(
            f"{name} is not a file that a spreadsheet opens, nor JSON Lines",
            "end its name with .xlsx, .csv or .jsonl",
        )
    sheet = from_columns(name, table.as_text())
    if sheet.origin.format != "delimited":
        return write(sheet)
    # Without the byte-order mark, Excel takes UTF-8 for a Windows code page.
    return codecs.BOM_UTF8 + write(sheet.guarded())


def from_columns(name: str, columns: Mapping[str, Sequence[str]]) -> Table:
    """Return a table of text cells, which `write` gives the format of `name`'s suffix, or CSV."""
    first_column = next(iter(columns.values()), ())
    origin = Origin(_FORMAT_OF_SUFFIX.get(suffix(name), "delimited"))
    parts = []
    for column, cells in columns.items():
        if len(cells) != len(first_column):
            raise ValueError(f"column {column!r} is not as long as the first")
        parts.append(Column(column, Cells(cells if isinstance(cells, Coded) else list(cells))))
    return Table(name, parts=parts, rows=len(first_column), origin=origin)
