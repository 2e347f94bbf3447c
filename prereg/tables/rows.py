"""A table as rows of values, which are the same in whatever dialect or format it was saved."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from prereg.tables.table import Column, Table, fold

Row = tuple[str, ...]
BLANK = ""
_CODES = " (numbers)"

# "None" is not here, since it is also an answer that people give.
_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_TRUTH = frozenset({"true", "false"})
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]0*)?")
_DECIMAL = re.compile(r"[+-]?(?=[.,]?[0-9])(?:0|[1-9][0-9]*)?(?:[.,][0-9]*)?(?:e[+-]?[0-9]{1,2})?")
_DIGITS_KEPT = 15  # Excel and R both round to this many when they save


def value_of(cell: str) -> str:
    """Return what a cell says, apart from how it is spelt.

    "1,50" and "1.5" give "1.5", "TRUE" gives "true", and "NA" gives BLANK. "009" stays as it is.
    """
    text = cell.strip()
    lower = text.lower()
    if lower in _NO_VALUE:
        return BLANK
    if lower in _TRUTH:
        return lower
    whole = _WHOLE.fullmatch(lower)
    if whole:
        return whole[1]
    if _DECIMAL.fullmatch(lower):
        return f"{float(lower.replace(',', '.')):.{_DIGITS_KEPT}g}"
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


def _with_twins_sorted(table: Table) -> Sequence[Column]:
    """Return the table's columns, with "n" before "N" whichever of them its first row has first."""
    if not table.origin.names_have_case:
        return table.parts
    by_name: dict[str, list[Column]] = {}
    for part in table.parts:
        by_name.setdefault(fold(part.name), []).append(part)
    parts = []
    for twins in by_name.values():
        parts += sorted(twins, key=lambda part: part.name, reverse=True)
    return parts


class Rows:
    """The values of one table, by folded column name. A column is converted when first used."""

    def __init__(self, table: Table, names: Mapping[str, str] | None = None) -> None:
        self.table = table
        self._names = names or {}  # for each renamed column, the name that it goes by
        self._parts: dict[str, Column] = {}
        for part in _with_twins_sorted(table):
            name = self._names.get(fold(part.name), fold(part.name))
            while name in self._parts:  # a second column of one name must not hide the first
                name += "'"
            self._parts[name] = part
            if part.codes:  # a plan may read the numbers behind value labels
                self._parts[name + _CODES] = Column(part.name, part.codes)
        self.columns = tuple(self._parts)
        self._values: dict[str, list[str]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def renamed(self, renames: Mapping[str, str]) -> Rows:
        """Return the rows with these columns under new names, but for names that are taken."""
        names: dict[str, str] = {}
        for part in self.table.parts:
            own = fold(part.name)
            current = self._names.get(own, own)
            new = renames.get(current, current)
            is_taken = new in self.columns or new in names.values()
            names[own] = current if is_taken else new
        is_same = all(name in self.columns for name in names.values())
        return self if is_same else Rows(self.table, names)

    def values(self, column: str) -> list[str]:
        """Return a column's values. A column that the table lacks is blank."""
        if column not in self._values:
            part = self._parts.get(column)
            found = part.cells if part else self.table.origin.unlisted(column)
            if found is None:
                return [BLANK] * len(self)
            cells = found.text()
            meaning = {cell: value_of(cell) for cell in set(cells)}
            self._values[column] = [meaning[cell] for cell in cells]
        return self._values[column]

    def over(self, columns: Sequence[str]) -> list[Row]:
        """Return every row, as its values in these columns."""
        return list(zip(*[self.values(column) for column in columns], strict=True))

    @cached_property
    def as_written(self) -> Counter[Row]:
        """Return how often each row occurs, with its cells exactly as they are written."""
        return Counter(zip(*[part.cells.text() for part in self._parts.values()], strict=True))

    def written(self, row: int) -> dict[str, str]:
        """Return one row's cells exactly as they are written."""
        return {name: part.cells.at(row) for name, part in self._parts.items()}

    @cached_property
    def filled_columns(self) -> frozenset[str]:
        """Return the columns that have a value in at least one row."""
        return frozenset(column for column in self.columns if any(self.values(column)))


def columns_of(tables: Iterable[Rows]) -> list[str]:
    """Return every column that any of the tables has, each once."""
    columns: dict[str, None] = {}
    for rows in tables:
        columns.update(dict.fromkeys(rows.columns))
    return list(columns)


def stacked(tables: Iterable[Rows], columns: Sequence[str]) -> list[Row]:
    """Return the rows of all the tables, one table after the other, over these columns."""
    rows: list[Row] = []
    for table in tables:
        rows += table.over(columns)
    return rows
