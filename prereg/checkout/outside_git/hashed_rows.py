"""A table in which every name and value is replaced by a keyed hash.

Equal values have equal hashes and a blank stays blank, so two such tables compare exactly as the
real ones would.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from msgspec import Struct

from prereg.tables.column import Cells
from prereg.tables.rows import BLANK, Rows
from prereg.tables.table import Column, Origin, Table

_HASH_BYTES = 8


class HashedColumn(Struct, array_like=True):
    """The hashes of a column's distinct values, and for each row the position of its own."""

    values: list[str]
    positions: list[int]


class HashedTable(Struct):
    """The hashes of a table, or of the rows that were appended to one."""

    rows: int
    columns: dict[str, HashedColumn]  # by the hash of the name, since a header can be data too
    surroundings: str = ""


def hash_text(key: bytes, text: str) -> str:
    """Return the keyed hash of a name or a value."""
    data = text.encode("utf-8", "surrogatepass")
    return hashlib.blake2b(data, key=key, digest_size=_HASH_BYTES).hexdigest()


def hash_table(key: bytes, rows: Rows, skip: int = 0) -> HashedTable:
    """Return the hashes of a table, without its first `skip` rows."""
    columns = {}
    for name in rows.columns:
        values = rows.values(name)[skip:]
        position_of = {value: position for position, value in enumerate(dict.fromkeys(values))}
        hashes = [hash_text(key, f"{name}\0{value}") if value else BLANK for value in position_of]
        columns[hash_text(key, name)] = HashedColumn(hashes, [position_of[cell] for cell in values])
    table = HashedTable(len(rows) - skip, columns)
    if rows.table.has_surroundings and not skip:
        table.surroundings = hash_text(key, rows.table.surroundings())
    return table


class _HashedOrigin(Origin):
    def __init__(self, surroundings: str) -> None:
        super().__init__("json")
        self._surroundings = surroundings

    def surroundings(self) -> Sequence[object]:
        return [self._surroundings]


class HashedRows(Rows):
    """A table and what was appended to it, as one table of hashes."""

    def __init__(self, parts: Sequence[HashedTable]) -> None:
        cells: dict[str, list[str]] = {}
        for part in parts:
            cells.update({name: [] for name in part.columns})
        for name, hashes in cells.items():
            for part in parts:
                column = part.columns.get(name) or HashedColumn([BLANK], [0] * part.rows)
                hashes.extend([column.values[position] for position in column.positions])

        columns = [Column(name, Cells(hashes)) for name, hashes in cells.items()]
        length = sum(part.rows for part in parts)
        super().__init__(Table("", columns, length, _HashedOrigin(parts[0].surroundings)))
        self._values = cells  # A hash that looks like a number must not be rounded like one.
