"""What a table remembers of its JSON file: the rows, the header around them, and the text."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from prereg.model.errors import TableError
from prereg.tables.charsets import Charset
from prereg.tables.column import Cells
from prereg.tables.json_columns import WHOLE, Field, FieldCells, cell_text, find_fields
from prereg.tables.json_values import KeyPath, Record, dump, leaves
from prereg.tables.literals import encodable
from prereg.tables.names import counted, fold, suffix
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Origin, Table

# One object on each line; an array of objects; one object, which is one row; or an object around
# an array of rows.
Shape = Literal["lines", "array", "object", "wrapped"]


class JsonText(NamedTuple):
    """A file's text, and where each of its outermost values starts and ends."""

    content: str
    charset: Charset
    starts: Sequence[int]
    ends: Sequence[int]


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
            level = others.pop(step, {})
            yield others

    def header(self) -> dict[KeyPath, Any]:
        """Return the innermost values beside the rows, by their paths in the document."""
        values = leaves(self.wrapper or {})
        values.pop(self.path, None)
        return values

    def require_objects(self, name: str) -> None:
        """Raise TableError if a row is no JSON object."""
        for row, record in enumerate(self.records):
            if not isinstance(record, dict):
                raise TableError(
                    f"{name}, {self.place(row)} is not a JSON object",
                    'write each row as an object, such as {"condition": "a", "score": 1}',
                )


class JsonOrigin(Origin):
    """A column's position is that of its field. The header's fields follow those of the rows."""

    names_have_case = True

    def __init__(
        self,
        rows: Rows,
        text: JsonText | None,
        expect: Sequence[str],
        header: Sequence[str],
        whole: Collection[KeyPath] = (),
    ) -> None:
        """`header` names the fields beside the rows that are columns, unless the rows have them."""
        super().__init__("json")
        self.rows = rows
        self.text = text
        self.fields = find_fields(rows.records, expect, whole)
        self.row_fields = len(self.fields)
        wanted = set(map(fold, header)) - {fold(field.name) for field in self.fields}
        for path in rows.header():
            if fold(".".join(path)) in wanted:
                self.fields.append(Field(".".join(path), [path]))

    def table(self, name: str) -> Table:
        """Return the table as the file holds it."""
        parts = []
        for position, field in enumerate(self.fields):
            parts.append(Column(field.name, FieldCells(field, self._holders(position)), position))
        return Table(name, parts=parts, rows=len(self.rows.records), origin=self)

    def _holders(self, position: int) -> Sequence[Any]:
        """Return, for each row, the object that holds its value of a field."""
        if position < self.row_fields:
            return self.rows.records
        return [self.rows.wrapper] * len(self.rows.records)

    def place(self, row: int) -> str:
        return self.rows.place(row)

    def literals(self, position: int) -> list[str]:
        return self.fields[position].literals(self._holders(position))

    def unlisted(self, column: str) -> Cells | None:
        is_whole = column.endswith(WHOLE)
        whole_names = [fold(field.name) for field in self.fields if field.is_whole]
        if not is_whole and not any(column.startswith(name[:-1]) for name in whole_names):
            return None
        paths = self._paths_by_name.get(column.removesuffix(WHOLE), ())
        return FieldCells(Field(column, list(paths), is_whole), self.rows.records)

    @cached_property
    def _paths_by_name(self) -> dict[str, set[KeyPath]]:
        """Return the paths to all values in the rows, objects too, by their folded names."""
        paths: set[KeyPath] = set()
        for record in self.rows.records:
            for path in leaves(record):
                paths.update(path[:length] for length in range(1, len(path) + 1))
        by_name: dict[str, set[KeyPath]] = {}
        for path in paths:
            by_name.setdefault(fold(".".join(path)), set()).add(path)
        return by_name

    def surroundings(self) -> Sequence[object]:
        return list(self.rows.beside())

    def keeps_layout(self, old_name: str, new_name: str) -> bool:
        return suffix(new_name) in ("", suffix(old_name), ".json")

    def for_another_layout(self, table: Table, screen: Screen) -> Table:
        """Return the table with the header's plain values as columns, as far as they may pass."""
        hidden = self.hidden_members(table, screen)
        taken = {fold(field.name) for field in self.fields}.union(map(fold, table.columns))
        parts = list(table.parts)
        for path, value in self.rows.header().items():
            name = ".".join(path)
            is_hidden = any(path[: len(member)] == member for member in hidden)
            if self._is_carried(path, value) and not is_hidden and fold(name) not in taken:
                cells = Cells([cell_text(value)] * len(table))
                literals = [encodable(dump(value))] * len(table)
                parts.append(Column(name, cells, edited=True, literals=literals))
        return table.with_parts(parts)

    def _is_carried(self, path: KeyPath, value: object) -> bool:
        return not isinstance(value, list | dict)

    def left_out(self, table: Table, screen: Screen) -> tuple[str, ...]:
        count = len(self.hidden_members(table, screen))
        return (f"{counted(count, 'value')} beside the rows",) if count else ()

    def hidden_members(self, table: Table, screen: Screen) -> list[KeyPath]:
        """Return the paths of the values beside the rows that the screen hides.

        A value goes as a whole, since what stands next to an arm's name is about that arm. The
        screen is not asked about fields that are columns: the caller has seen to those.
        """
        columns = {field.name for field in self.fields[self.row_fields :]}
        columns.update(part.name for part in table.parts if part.literals and part.position is None)
        paths = []
        for depth, members in enumerate(self.rows.beside()):
            outer = self.rows.path[:depth]
            for key, value in _without(members, outer, columns).items():
                if screen.hides({key: value}):
                    paths.append((*outer, key))
        return paths


def _without(record: Record, path: KeyPath, columns: Collection[str]) -> Record:
    """Return the object at `path` without these columns, or inner objects that hold only them."""
    rest = {}
    for key, value in record.items():
        if isinstance(value, dict) and value:
            if inner := _without(value, (*path, key), columns):
                rest[key] = inner
        elif ".".join((*path, key)) not in columns:
            rest[key] = value
    return rest
