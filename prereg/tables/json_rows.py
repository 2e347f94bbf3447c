"""Reads JSON and JSON Lines. Nested keys become columns with dotted names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from json.encoder import encode_basestring
from typing import Any, Literal, NamedTuple

from prereg.model.errors import TableError
from prereg.tables import charsets, json_values
from prereg.tables.column import Cells
from prereg.tables.json_values import Documents, KeyPath, Record, dump, leaves
from prereg.tables.literals import ABSENT, encodable
from prereg.tables.table import Column, Origin, Table, counted, fold, shown, suffix

# One object on each line; an array of objects; one object, which is one row; or an object around
# an array of rows.
Shape = Literal["lines", "array", "object", "wrapped"]


class Rows(NamedTuple):
    """The rows of a JSON file, and where they are in it."""

    records: list[Any]
    shape: Shape
    lines: Sequence[int] = ()  # of each record, if the shape is "lines"
    wrapper: Record | None = None  # the whole document, if the shape is "wrapped"
    path: KeyPath = ()  # to the rows inside the wrapper

    def place(self, row: int) -> str:
        """Return where the row is in the file, or "" if the whole file is that row."""
        if self.shape == "lines":
            return f"line {self.lines[row]}"
        if self.shape == "object":
            return ""
        return f"item {row + 1}"

    def beside(self) -> Iterator[Record]:
        """Yield the other members of each object on the path to the rows, outermost first."""
        level = self.wrapper or {}
        for step in self.path:
            others = dict(level)
            level = others.pop(step)
            yield others


class JsonOrigin(Origin):
    def __init__(self, rows: Rows, parts: Sequence[Column]) -> None:
        super().__init__("json")
        self.rows = rows
        self.parts = parts  # as they were read

    def place(self, row: int) -> str:
        return self.rows.place(row)

    def literals(self, position: int) -> list[str]:
        name = fold(self.parts[position].name)
        result = []
        for record in self.rows.records:
            values = {fold(".".join(path)): value for path, value in leaves(record).items()}
            result.append(encodable(dump(values[name])) if name in values else ABSENT)
        return result

    def left_out(self, table: Table) -> tuple[str, ...]:
        count = len(self.telling_keys(table))
        if not count:
            return ()
        return (f"{counted(count, 'value')} beside the rows",)

    def surroundings(self) -> Sequence[object]:
        return list(self.rows.beside())

    def telling_keys(self, table: Table) -> set[KeyPath]:
        """Return the keys beside the rows that mention a replaced or dropped column.

        A key mentions a column if it, or its value, holds the column's name or an old cell.
        """
        if self.rows.wrapper is None:
            return set()
        words = self._removed_words(table)
        paths = set()
        for depth, members in enumerate(self.rows.beside()):
            for key, value in members.items():
                if _mentions(dump({key: value}), words):
                    paths.add((*self.rows.path[:depth], key))
        return paths

    def _removed_words(self, table: Table) -> set[str]:
        """Return the folded names and old cells of the columns that were replaced or dropped."""
        untouched = {part.position for part in table.parts if not part.edited}
        words = set()
        for part in self.parts:
            if part.position in untouched:
                continue
            for text in {part.name, *part.cells.text()}:
                word = fold(text)
                escaped = encode_basestring(word)[1:-1]
                words.update([word, escaped])
        return words - {""}


def _mentions(text: str, words: set[str]) -> bool:
    """Return True if the text holds any of the words.

    A word of one or two letters or digits must stand alone: "b" is in "a-b", but not in "Bern".
    """
    content = fold(text)
    whole_words = set(re.findall(r"[^\W_]+", content))
    for word in words:
        must_stand_alone = len(word) < 3 and word.isalnum()
        haystack = whole_words if must_stand_alone else content
        if word in haystack:
            return True
    return False


def read(data: bytes, name: str, expect: Sequence[str]) -> Table:
    """Return the table in a JSON or JSON Lines file."""
    content = charsets.decode(data, name).text
    try:
        rows = _find_rows(json_values.parse(content, name), name, expect)
        _require_objects(rows, name)
        parts = _columns(rows.records)
    except RecursionError:
        raise TableError(
            f"{name} is nested too deeply to be a table", "write each row as a flat object"
        ) from None
    return Table(name, parts=parts, rows=len(rows.records), origin=JsonOrigin(rows, parts))


def _find_rows(documents: Documents, name: str, expect: Sequence[str]) -> Rows:
    if len(documents.values) == 1:
        document = documents.values[0]
        if isinstance(document, list):
            return Rows(document, "array")
        if isinstance(document, dict) and suffix(name) not in (".jsonl", ".ndjson"):
            return _rows_of_object(document, name, expect)
    return Rows(documents.values, "lines", documents.lines)


def _rows_of_object(document: Record, name: str, expect: Sequence[str]) -> Rows:
    """Return the object as one row, or an array inside it, whichever has most expected columns.

    If nothing has any, the rows are the object's only array of objects, or else the object.
    """
    whole = Rows([document], "object")
    arrays = _arrays_of_rows(document)
    if not arrays:
        return whole

    options = [whole, *arrays]
    counts = [_count_expected(option, expect) for option in options]
    most = max(counts)
    if most == 0:
        return arrays[0] if len(arrays) == 1 else whole

    best = [option for option, count in zip(options, counts, strict=True) if count == most]
    if len(best) > 1:
        places = " and ".join(map(_describe_place, best))
        raise TableError(
            f"{name} has the same columns in {places}",
            "keep them in one place, or use one file for each",
        )
    return best[0]


def _arrays_of_rows(document: Record) -> list[Rows]:
    """Return the arrays in the object that hold objects. An empty one counts if it is alone."""
    arrays = []
    for path, value in leaves(document).items():
        if not isinstance(value, list):
            continue
        holds_objects = any(isinstance(item, dict) for item in value)
        is_empty_table = not value and len(document) == 1
        if holds_objects or is_empty_table:
            arrays.append(Rows(records=value, shape="wrapped", wrapper=document, path=path))
    return arrays


def _count_expected(rows: Rows, expect: Sequence[str]) -> int:
    """Return how many of the expected columns these rows have."""
    paths: set[KeyPath] = set()
    for record in rows.records:
        paths.update(leaves(record))
    names = {fold(".".join(path)) for path in paths}
    return len(names.intersection(map(fold, expect)))


def _describe_place(rows: Rows) -> str:
    return shown(".".join(rows.path)) if rows.path else "the top level"


def _require_objects(rows: Rows, name: str) -> None:
    for row, record in enumerate(rows.records):
        if not isinstance(record, dict):
            raise TableError(
                f"{name}, {rows.place(row)} is not a JSON object",
                'write each row as an object, such as {"condition": "a", "score": 1}',
            )


class _ColumnKey(NamedTuple):
    folded_name: str
    occurrence: int  # 2 for the second key of one record that folds to this name


class _ColumnBuilder:
    """Gives each key of each record a column.

    "arm" in one record and "ARM" in the next share a column. In the same record, they get two.
    """

    def __init__(self, rows: int) -> None:
        self.columns: list[Column] = []
        self._rows = rows
        self._cells: dict[_ColumnKey, list[str]] = {}
        self._cells_by_names: dict[tuple[str, ...], list[list[str]]] = {}

    def cells_for(self, names: tuple[str, ...]) -> list[list[str]]:
        """Return the column of cells for each of one record's names, to be filled in."""
        # Records mostly share their keys, so the answer is kept.
        if names not in self._cells_by_names:
            self._cells_by_names[names] = self._find_or_add(names)
        return self._cells_by_names[names]

    def _find_or_add(self, names: tuple[str, ...]) -> list[list[str]]:
        occurrences: Counter[str] = Counter()
        result = []
        for name in names:
            folded_name = fold(name)
            occurrences[folded_name] += 1
            key = _ColumnKey(folded_name, occurrences[folded_name])
            if key not in self._cells:
                cells = [""] * self._rows
                self._cells[key] = cells
                self.columns.append(Column(name, Cells(cells), position=len(self.columns)))
            result.append(self._cells[key])
        return result


def _columns(records: list[Record]) -> list[Column]:
    """Return the records' columns. Null and a missing key are empty cells."""
    builder = _ColumnBuilder(len(records))
    for row, record in enumerate(records):
        is_nested = dict in map(type, record.values())
        if is_nested:
            by_path = leaves(record)
            names = tuple(map(".".join, by_path))
            values = list(by_path.values())
        else:
            names = tuple(record)
            values = list(record.values())

        for cells, value in zip(builder.cells_for(names), values, strict=True):
            if isinstance(value, str):
                cells[row] = value
            elif value is not None:
                cells[row] = dump(value)
    return builder.columns
