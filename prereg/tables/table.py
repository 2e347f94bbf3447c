"""A table of text cells, and what it remembers of the file that it came from."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from prereg.model.errors import TableError
from prereg.tables.column import Cells, Coded, Packed, encode
from prereg.tables.literals import of_texts, text_of
from prereg.tables.names import fold, shown
from prereg.tables.origin import Origin
from prereg.tables.row_bytes import row_bytes
from prereg.tables.screen import Screen

if TYPE_CHECKING:
    from prereg.tables.column import Index
    from prereg.tables.numbers import Numbers

__all__ = ["Column", "Levels", "Origin", "Table", "fold", "shown"]

# Cells that a spreadsheet could run, and those that already begin like a guarded one.
_FORMULA = r"(?='*(?:[\t\r\n]|\s*[=+\-@＝＋－＠]))"
_MOST_COLUMNS_SHOWN = 30


class Column(NamedTuple):
    name: str
    cells: Cells
    position: int | None = None  # in the file; None if the column was added
    edited: bool = False
    # Of a column that was edited by its literals. None stands for a cell that is as in the file.
    literals: Sequence[str | None] | None = None
    replaced: Cells | None = None  # the cells before `Table.changed`
    codes: Cells | None = None  # the numbers behind cells that are value labels

    @property
    def is_all_new(self) -> bool:
        """Return True if every cell is new text."""
        return self.edited and self.literals is None


class Levels(NamedTuple):
    """The distinct values of a column, and for each row the position of its value among them."""

    values: list[str]
    positions: Index

    @classmethod
    def of(cls, cells: Cells) -> Levels:
        """Return the levels of these cells, as `Table.levels` describes them."""
        written = cells.coded()
        tidy = [unicodedata.normalize("NFC", value.strip()) for value in written.values]
        if tidy == written.values:
            return cls(tidy, written.positions)
        distinct = encode(tidy)
        return cls(list(distinct.values), distinct.positions[written.positions])


class Table:
    """Columns of text, whose rows count from 0.

    Column names match whatever their case, outer spaces and Unicode form.
    """

    def __init__(
        self,
        name: str,
        parts: Sequence[Column],
        rows: int,
        origin: Origin,
        order: Index | None = None,
    ) -> None:
        self.name = name
        self.parts = tuple(parts)
        self.columns = tuple(part.name.strip() for part in parts)
        self.origin = origin
        self.order = order  # each row's number in the file, if the table was reordered
        self._rows = rows

    def __len__(self) -> int:
        return self._rows

    @property
    def skipped(self) -> tuple[str, ...]:
        """Return what the file holds besides the table, in words such as "2 title rows"."""
        return self.origin.left_out(self, Screen())

    @property
    def has_surroundings(self) -> bool:
        """Return True if the file holds title rows, other sheets, or JSON beside the rows."""
        if self.origin.format in ("delimited", "workbook"):
            return bool(self.skipped)
        return self.origin.format == "inspect" or any(self.origin.surroundings())

    def surroundings(self) -> str:
        """Return what the file holds besides the table, as JSON text that can be searched.

        That is its title rows, the names of its sheets, its other sheets, and JSON values beside
        the rows.
        """
        # The JSON reader holds a number as the bytes of its digits.
        return json.dumps(self.origin.surroundings(), default=bytes.decode, ensure_ascii=False)

    def has(self, column: str) -> bool:
        """Return True if at least one column has this name."""
        return fold(column) in self._parts_by_name

    def parts_named(self, column: str) -> Sequence[Column]:
        """Return every column that has this name."""
        return self._parts_by_name.get(fold(column), ())

    def require_column(self, column: str) -> None:
        """Raise TableError, with a list of the table's columns, if none has this name."""
        if not self.has(column):
            raise self._absent(column)

    def packed(self, column: str) -> Packed | None:
        """Return the column's cells if they are still held as they were given to `changed`."""
        held = self._column(column).cells
        if held.is_arrow or not isinstance(held.cells, Packed):
            return None
        return held.cells

    def cells(self, column: str) -> Cells:
        """Return the column's cells, for work that should not make a Python string of each."""
        return self._column(column).cells

    def text(self, column: str) -> list[str]:
        """Return every cell of the column exactly as written, and "" where it is empty."""
        return self._column(column).cells.text()

    def as_text(self) -> dict[str, list[str]]:
        """Return the cells of every column, by the column's name."""
        return {column: self.text(column) for column in self.columns}

    def levels(self, column: str) -> Levels:
        """Return the column's distinct values, by first appearance, and each row's position there.

        Values are trimmed and in composed Unicode form, so "b", " a", "a" gives ["b", "a"] and
        the positions [0, 1, 1].
        """
        return Levels.of(self.cells(column))

    def numbers(self, column: str) -> Numbers:
        """Return the column as exact decimals. Refuse a cell that is no number, or could be two."""
        from prereg.tables.numbers import parse

        part = self._column(column)
        return parse(self, part._replace(cells=part.codes or part.cells))

    def with_numbers(self, columns: Sequence[str]) -> Table:
        """Return a copy in which those of these columns that have value labels show the numbers."""
        wanted = set(map(fold, columns))
        parts = []
        for part in self.parts:
            if part.codes and fold(part.name) in wanted:
                part = Column(part.name, part.codes)
            parts.append(part)
        return self.with_parts(parts)

    def description(self, column: str) -> str:
        """Return the column's text in a second header row, or its variable label, or ""."""
        position = self._column(column).position
        return "" if position is None else self.origin.description(position)

    def where(self, row: int) -> str:
        """Return the row's place in the original file, such as "results/a.csv, line 12"."""
        place = self.origin.place(int(row if self.order is None else self.order[row]))
        if self.name and place:
            return f"{self.name}, {place}"
        return self.name or place

    def file_of(self, row: int) -> str:
        """Return the name of the file that a row came from."""
        return self.name

    def changed(self, set: Mapping[str, Sequence[str]], drop: Sequence[str] = ()) -> Table:
        """Return a copy with the columns of `set` replaced or added, and without those of `drop`.

        Every column in `drop` must exist.
        """
        for column in drop:
            self.require_column(column)
        dropped = {fold(column) for column in drop}
        parts = [part for part in self.parts if fold(part.name) not in dropped]

        number_of = {fold(part.name): number for number, part in enumerate(parts)}
        for column, values in set.items():
            self._require_length(column, values)
            cells = Cells(values if isinstance(values, Coded | Packed) else list(values))
            if fold(column) in number_of:
                # Even where names have case, a twin would carry the old cells through.
                old = self._only(column, self._parts_by_name[fold(column)])
                new = Column(old.name, cells, old.position, edited=True)
                parts[number_of[fold(column)]] = new._replace(replaced=old.replaced or old.cells)
            else:
                parts.append(Column(column, cells, edited=True))
        return self.with_parts(parts)

    def reordered(self, order: Index) -> Table:
        """Return a copy whose row i is this table's row `order[i]`, with its bytes and types."""
        parts = []
        for part in self.parts:
            literals = part.literals
            if literals is not None:
                literals = [literals[row] for row in order.tolist()]
            moved = part._replace(
                cells=part.cells.select(order),
                literals=literals,
                replaced=part.replaced and part.replaced.select(order),
                codes=part.codes and part.codes.select(order),
            )
            parts.append(moved)
        in_file = order if self.order is None else self.order[order]
        return Table(self.name, parts=parts, rows=len(order), origin=self.origin, order=in_file)

    def file_rows(self) -> Sequence[int]:
        """Return the number that each row has in the file."""
        return range(len(self)) if self.order is None else self.order.tolist()

    def literals(self, column: str) -> list[str]:
        """Return each cell as JSON text that keeps its type, or "" for a key that a row lacks."""
        return self.literals_of(self._column(column))

    def literals_of(self, part: Column) -> list[str]:
        """Return the literals of one of the table's parts."""
        in_file = None
        if not part.is_all_new and part.position is not None:
            in_file = self.origin.literals(part.position)
        if in_file is None:
            literals = of_texts(part.cells.text())
        else:
            literals = [in_file[row] for row in self.file_rows()]
        for row, literal in enumerate(part.literals or ()):
            if literal is not None:
                literals[row] = literal
        return literals

    def with_literals(self, column: str, literals: Sequence[str]) -> Table:
        """Return a copy in which the column has these literals. Equal ones keep their bytes."""
        self._require_length(column, literals)
        old = self._column(column)
        cells = old.cells.text()
        if old.literals is not None:
            new_literals = list(old.literals)
        else:
            new_literals = list(literals) if old.edited else [None] * len(self)
        for row, old_literal in enumerate(self.literals_of(old)):
            if literals[row] != old_literal:
                new_literals[row] = literals[row]
                cells[row] = text_of(literals[row])
        if new_literals.count(None) == len(self):
            return self
        new = old._replace(cells=Cells(cells), edited=True, literals=new_literals, codes=None)
        return self.with_parts([new if part is old else part for part in self.parts])

    def row_bytes(self, columns: Sequence[str]) -> list[bytes]:
        """Return bytes for each row that identify its trimmed cells in these columns."""
        return row_bytes([self._column(column).cells for column in columns], len(self))

    def with_parts(self, parts: Sequence[Column]) -> Table:
        """Return a table of the same file and rows that has these columns."""
        return Table(self.name, parts=parts, rows=len(self), origin=self.origin, order=self.order)

    def for_reading(self) -> Table:
        """Return the same table, which need not keep its file in memory and is not for writing."""
        origin = self.origin.for_reading()
        return Table(self.name, parts=self.parts, rows=len(self), origin=origin, order=self.order)

    def guarded(self) -> Table:
        """Return a copy with an apostrophe before each cell and name that looks like a formula."""
        return self._edit_all(lambda cell: re.sub(f"^{_FORMULA}", "'", cell))

    def unguarded(self) -> Table:
        """Return a copy without the apostrophes that `write_sheet` puts into text files."""
        if self.origin.format != "delimited":
            return self
        return self._edit_all(lambda cell: re.sub(f"^'{_FORMULA}", "", cell))

    def _edit_all(self, edit: Callable[[str], str]) -> Table:
        """Return a copy in which every cell and every column's name has passed through `edit`."""
        parts = []
        for part in self.parts:
            cells = Cells([edit(cell) for cell in part.cells.text()])
            parts.append(Column(edit(part.name), cells, part.position, edited=True))
        return self.with_parts(parts)

    def _require_length(self, column: str, cells: Sequence[str]) -> None:
        if len(cells) != len(self):
            raise ValueError(
                f"{len(cells)} cells for column {column!r} of a table with {len(self)} rows"
            )

    @cached_property
    def _parts_by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for part in self.parts:
            by_name.setdefault(fold(part.name), []).append(part)
        return by_name

    def _column(self, column: str) -> Column:
        """Return the column of this name. Where names have case, the same spelling wins."""
        matching = self._parts_by_name.get(fold(column), [])
        if self.origin.names_have_case:
            matching = [part for part in matching if part.name == column] or matching
        return self._only(column, matching)

    def _only(self, column: str, matching: Sequence[Column]) -> Column:
        """Return the only matching column. Refuse if there is none, or more than one."""
        if not matching:
            raise self._absent(column)
        if len(matching) > 1:
            raise TableError(
                f"{self.name} has {len(matching)} columns named {shown(column)}",
                "rename or remove all but one; "
                "names that differ only in case or outer spaces count as the same",
            )
        return matching[0]

    def _absent(self, column: str) -> TableError:
        listing = ", ".join(map(shown, self.columns[:_MOST_COLUMNS_SHOWN]))
        if len(self.columns) > _MOST_COLUMNS_SHOWN:
            listing += ", ..."
        return TableError(
            f"{self.name} has no column {shown(column)}; its columns are: {listing or 'none'}",
            "check the spelling, and that the file has a header row",
        )
