"""Reads and writes outcome tables: CSV, TSV, JSON Lines, JSON, Parquet and xlsx.

Every cell is read as text, so `009` stays `009`, and becomes a number only on request, exactly. A file that could be
read in two ways raises TableError. Importing this package loads nothing heavy.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Protocol, cast

from prereg.model.errors import TableError
from prereg.tables.column import Coded
from prereg.tables.merge import merged
from prereg.tables.table import Origin, Table, suffix

__all__ = ["Coded", "Table", "from_columns", "is_table", "merged", "read", "write", "write_sheet"]

_FORMATS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".json": "json_rows",
    ".jsonl": "json_rows",
    ".ndjson": "json_rows",
    ".parquet": "parquet",
    ".xlsx": "workbook",
}
_SIGNATURES = {
    "parquet": rb"PAR1\x15",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "json_rows": rb'[\s\0\xef\xbb\xbf\xfe\xff]*(\[[\s\0]*[{\]]|\{[\s\0]*["}])',
}


class _Format(Protocol):
    def read(self, data: bytes, name: str, expect: Sequence[str]) -> Table: ...
    def write(self, table: Table, name: str, keep_layout: bool) -> bytes: ...


def _format(module: str) -> _Format:
    return cast(_Format, import_module(f"prereg.tables.{module}"))


def is_table(name: str) -> bool:
    """Whether the file name's suffix is that of a table format."""
    return suffix(name) in _FORMATS


def read(data: bytes, name: str, *, expect: Sequence[str] = ()) -> Table:
    """Read a table. `name` gives the format and appears in messages; without a known suffix, the content decides.

    `expect` names the columns that the caller wants. It helps to find the header under title rows, the sheet of a
    workbook and the rows of a JSON document. It is no error if they are absent.
    """
    name = "standard input" if name == "-" else name
    if not data or data.isspace():
        raise TableError(f"{name} is empty", "check that the program that writes it has finished")
    by_content = next(
        (module for module, start in _SIGNATURES.items() if re.match(start, data)), "delimited"
    )
    module = _FORMATS.get(suffix(name), by_content)
    if module != by_content != "delimited":
        raise TableError(
            f"{name} does not hold what its suffix says",
            "rename it, or save it again in that format",
        )
    return _format(module).read(data, name, expect)


def write(table: Table, name: str | None = None, *, keep_layout: bool = False) -> bytes:
    """The table in its own format, or in that of `name`'s suffix. The same table always gives the same bytes.

    In its own format, untouched cells keep their value and type; in another, every cell is text. Nothing of a replaced
    or dropped column is written, nor anything in `table.skipped`, which could give a condition away.

    `keep_layout` puts back what was skipped (title rows, extra header rows, other sheets), for a script that expects
    the file as it was. Use it to turn codes into names, and never to hide names.
    """
    target = name if name and is_table(name) else ""
    try:
        return _format(_FORMATS.get(suffix(target), table.origin.format)).write(
            table, target, keep_layout
        )
    except UnicodeError:
        raise TableError(
            f"{table.name} holds half of a Unicode character", "only JSON can hold that: write JSON"
        ) from None


def write_sheet(table: Table, name: str) -> bytes:
    """A .csv, .tsv or .xlsx file that is safe to open in a spreadsheet: no cell is taken for a formula.

    In text files such cells get a leading apostrophe, which `table.unguarded()` removes after `read`.
    """
    if suffix(name) not in (".csv", ".tsv", ".xlsx"):
        raise TableError(
            f"{name} is not a file that a spreadsheet opens", "end its name with .xlsx or .csv"
        )
    columns = {column: table.text(column) for column in table.columns}
    if suffix(name) == ".xlsx":
        return write(from_columns(name, columns))
    # Without the byte-order mark, Excel takes UTF-8 for a Windows code page.
    return b"\xef\xbb\xbf" + write(from_columns(name, columns).guarded())


def from_columns(name: str, columns: Mapping[str, Sequence[str]]) -> Table:
    """A table of text cells. `write` gives it the format of `name`'s suffix, or CSV."""
    rows = len(next(iter(columns.values()), ()))
    return Table(name, (), rows, Origin(_FORMATS.get(suffix(name), "delimited"))).changed(columns)
