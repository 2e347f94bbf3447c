"""Turns JSON objects into columns. Nested keys get dotted names.

An object whose keys are ids, and so differ from row to row, would give a column for each id.
It is one cell instead, in a column with a name such as `tool_calls.*`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Final, NamedTuple

from prereg.tables.column import Cells
from prereg.tables.json_values import KeyPath, Record, dump, leaves
from prereg.tables.literals import ABSENT, encodable
from prereg.tables.names import fold

WHOLE = ".*"  # ends the name of a column whose cells are whole objects
LACKING: Final = object()

_MOST_COLUMNS = 500  # an object that would give more columns may be keyed by ids
_MOST_SPARSE = 10  # and it is, if they are on average filled in under one row in this many


class Field(NamedTuple):
    """Where a column's values are in the records."""

    name: str
    paths: list[KeyPath]  # one for each spelling; no record has two of them
    is_whole: bool = False

    def path_in(self, record: Record) -> KeyPath | None:
        """Return the path at which the record has a value of this column, if it has one."""
        for path in self.paths:
            if self._is_own(value_at(record, path)):
                return path
        return None

    def values(self, records: Sequence[Record], lacking: object) -> list[Any]:
        """Return each record's value, or `lacking` where it has none."""
        result = [lacking] * len(records)
        for path in self.paths:
            for row, record in enumerate(records):
                value = value_at(record, path)
                if self._is_own(value):
                    result[row] = value
        return result

    def literals(self, records: Sequence[Record]) -> list[str]:
        """Return each record's value as JSON text."""
        values = self.values(records, lacking=ABSENT.encode())
        return [encodable(dump(value)) for value in values]

    def _is_own(self, value: object) -> bool:
        has_inner_values = isinstance(value, dict) and bool(value)
        return value is not LACKING and has_inner_values == self.is_whole


class FieldCells(Cells):
    """A column that is turned into text when it is first used. Null is an empty cell."""

    def __init__(self, field: Field, records: Sequence[Record]) -> None:
        self._field = field
        self._records = records

    @cached_property
    def cells(self) -> Sequence[str]:  # type: ignore[override]
        return list(map(cell_text, self._field.values(self._records, lacking=None)))


def cell_text(value: object) -> str:
    """Return the cell that a JSON value gives."""
    if isinstance(value, str):
        return value
    return "" if value is None else dump(value)


def value_at(record: Any, path: KeyPath) -> Any:
    """Return the value that these keys lead to, or LACKING."""
    for step in path:
        if not isinstance(record, dict):
            return LACKING
        record = record.get(step, LACKING)
    return record


def find_fields(
    records: Sequence[Record], expect: Sequence[str], whole: Collection[KeyPath] = ()
) -> list[Field]:
    """Return the records' columns, in order of first appearance.

    The objects at `whole`, and those keyed by ids, stay whole unless a column in them is expected.
    """
    shapes = _shapes(records)
    wanted = [fold(column) for column in expect]
    kept_whole = set()
    for path in {*whole, *_keyed_by_ids(shapes, len(records))}:
        prefix = fold(".".join(path)) + "."
        if not any(name.startswith(prefix) and not name.endswith(WHOLE) for name in wanted):
            kept_whole.add(path)
    return _fields([_names(shape, kept_whole) for shape in shapes])


def _shapes(records: Sequence[Record]) -> Counter[tuple[KeyPath, ...]]:
    """Return how many records have each sequence of paths."""
    counts: Counter[tuple[Any, ...]] = Counter()
    for record in records:
        is_nested = dict in map(type, record.values())
        counts[tuple(leaves(record) if is_nested else record)] += 1
    shapes: Counter[tuple[KeyPath, ...]] = Counter()
    for keys, count in counts.items():
        shapes[tuple((key,) if isinstance(key, str) else key for key in keys)] += count
    return shapes


def _keyed_by_ids(shapes: Counter[tuple[KeyPath, ...]], rows: int) -> list[KeyPath]:
    """Return the objects that would give many columns, each nearly empty.

    The innermost are judged first, and one that stays whole is one column of the object around it.
    """
    filled: Counter[KeyPath] = Counter()  # for each column, how many rows have it
    for shape, count in shapes.items():
        for path in shape:
            filled[path] += count

    found = []
    for depth in reversed(range(1, max(map(len, filled), default=0))):
        columns_in: defaultdict[KeyPath, list[KeyPath]] = defaultdict(list)
        for path in filled:
            if len(path) > depth:
                columns_in[path[:depth]].append(path)
        for outer, columns in columns_in.items():
            cells = sum(filled[path] for path in columns)
            if len(columns) > _MOST_COLUMNS and cells * _MOST_SPARSE < len(columns) * rows:
                found.append(outer)
                for path in columns:
                    del filled[path]
                filled[outer] = min(cells, rows)
    return found


def _names(shape: Sequence[KeyPath], whole: Collection[KeyPath]) -> dict[KeyPath, str]:
    """Return the column's name for each path of one record."""
    names = {}
    for path in shape:
        for length in range(1, len(path)):
            if path[:length] in whole:
                names[path[:length]] = ".".join(path[:length]) + WHOLE
                break
        else:
            names[path] = ".".join(path)
    return names


def _fields(shapes: Sequence[dict[KeyPath, str]]) -> list[Field]:
    """Return a field for each name.

    "arm" in one record and "ARM" in the next share a column. If any record has both, they are two
    columns in all records.
    """
    kept_apart: set[str] = set()
    for names in shapes:
        counts = Counter(map(fold, names.values()))
        kept_apart.update(name for name, count in counts.items() if count > 1)

    fields: dict[str | KeyPath, Field] = {}
    for names in shapes:
        for path, name in names.items():
            identity = path if fold(name) in kept_apart else fold(name)
            field = fields.setdefault(identity, Field(name, [], is_whole=name != ".".join(path)))
            if path not in field.paths:
                field.paths.append(path)
    return list(fields.values())
