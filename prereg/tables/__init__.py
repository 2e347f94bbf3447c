"""Reads and writes outcome tables: CSV, TSV, JSON Lines, JSON, Parquet and xlsx.

Every cell is read as text, so `009` stays `009`, and becomes a number only on request, exactly.
A file that could be read in two ways raises TableError. Importing this package loads none of
numpy, pyarrow and openpyxl.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping, Sequence

from prereg.model.errors import TableError
from prereg.model.study_file import is_table
from prereg.tables import delimited, json_rows, json_writing
from prereg.tables.column import Coded
from prereg.tables.merge import merged
from prereg.tables.table import Format, Origin, Table, suffix

__all__ = ["Coded", "Table", "from_columns", "is_table", "merged", "read", "write", "write_sheet"]

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
    ".xlsx": "workbook",
}
_FIRST_BYTES: dict[Format, bytes] = {
    "parquet": rb"PAR1\x15",
    # The second form is an old .xls file, or a workbook with a password.
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    # Byte-order marks and NUL bytes are allowed for, so that this matches in any Unicode encoding.
    "json": rb'[\s\0\xef\xbb\xbf\xfe\xff]*(\[[\s\0]*[{\]]|\{[\s\0]*["}])',
}


def read(data: bytes, name: str, *, expect: Sequence[str] = ()) -> Table:
    """Return the table that a file holds.

    `name` appears in messages, and its suffix gives the format. Without a known suffix, the
    content decides.

    `expect` names the columns that the caller wants. It helps to find the header under title rows,
    the sheet of a workbook and the rows of a JSON document. It is no error if they are absent.
    """
    if name == "-":
        name = "standard input"
    if not data or data.isspace():
        raise TableError(f"{name} is empty", "check that the program that writes it has finished")

    match _format_to_read(data, name):
        case "delimited":
            return delimited.read(data, name, expect)
        case "json":
            return json_rows.read(data, name, expect)
        case "parquet":
            from prereg.tables import parquet

            return parquet.read(data, name)
        case "workbook":
            from prereg.tables import workbook

            return workbook.read(data, name, expect)


def _format_to_read(data: bytes, name: str) -> Format:
    """Return the file's format, and refuse a file whose content contradicts its suffix."""
    by_suffix = _FORMAT_OF_SUFFIX.get(suffix(name))
    by_content = _format_of_content(data)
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


def write(table: Table, name: str | None = None, *, keep_layout: bool = False) -> bytes:
    """Return the table as a file in its own format, or in the format of `name`'s suffix.

    The same table always gives the same bytes. In its own format, untouched cells keep their value
    and type; in another, every cell is text. Nothing of a replaced or dropped column is written,
    nor anything in `table.skipped`, which could give a condition away.

    `keep_layout` puts back what was skipped (title rows, extra header rows, other sheets), for a
    script that expects the file as it was. Use it to turn codes into names, never to hide names.
    """
    target = name if name and is_table(name) else ""
    try:
        return _write(table, target, keep_layout)
    except UnicodeError:
        raise TableError(
            f"{table.name} holds half of a Unicode character", "only JSON can hold that: write JSON"
        ) from None


def _write(table: Table, target: str, keep_layout: bool) -> bytes:
    match _FORMAT_OF_SUFFIX.get(suffix(target), table.origin.format):
        case "delimited":
            return delimited.write(table, target, keep_layout)
        case "json":
            return json_writing.write(table, target, keep_layout)
        case "parquet":
            from prereg.tables import parquet

            return parquet.write(table, keep_layout)
        case "workbook":
            from prereg.tables import workbook_writing

            return workbook_writing.write(table, target, keep_layout)


def write_sheet(table: Table, name: str) -> bytes:
    """Return a .csv, .tsv or .xlsx file in which a spreadsheet takes no cell for a formula.

    In text files such cells get a leading apostrophe, which `table.unguarded()` removes again.
    """
    if suffix(name) not in (".csv", ".tsv", ".xlsx"):
        raise TableError(
            f"{name} is not a file that a spreadsheet opens", "end its name with .xlsx or .csv"
        )
    sheet = from_columns(name, table.as_text())
    if suffix(name) == ".xlsx":
        return write(sheet)
    # Without the byte-order mark, Excel takes UTF-8 for a Windows code page.
    return codecs.BOM_UTF8 + write(sheet.guarded())


def from_columns(name: str, columns: Mapping[str, Sequence[str]]) -> Table:
    """Return a table of text cells, which `write` gives the format of `name`'s suffix, or CSV."""
    first_column = next(iter(columns.values()), ())
    origin = Origin(_FORMAT_OF_SUFFIX.get(suffix(name), "delimited"))
    empty = Table(name, parts=(), rows=len(first_column), origin=origin)
    return empty.changed(columns)
