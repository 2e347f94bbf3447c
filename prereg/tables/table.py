"""A table of text cells, and what it remembers of the file it came from."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from prereg.model.errors import TableError
from prereg.tables.column import Cells, Coded, encode

if TYPE_CHECKING:
    from prereg.tables.column import Index
    from prereg.tables.numbers import Numbers

# Cells that a spreadsheet could run, and those that already begin like a guarded one.
_FORMULA = r"(?='*(?:[\t\r\n]|\s*[=+\-@＝＋－＠]))"


def suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


@lru_cache(maxsize=4096)
def fold(column: str) -> str:
    """What is left of a column's name without case, outer spaces and Unicode form."""
    return (
        unicodedata.normalize("NFKC", column)
        .replace("\ufeff", "")
        .replace("\u200b", "")
        .strip()
        .casefold()
    )


def shown(text: str) -> str:
    """A user's text, short and harmless enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


class Origin:
    """What a format needs to point at a row and to write the table as it was. Each format extends this."""

    delimiter = ""
    skipped: tuple[str, ...] = ()
    blank: tuple[Column, ...] = ()

    def __init__(self, format: str) -> None:
        self.format = format

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def left_out(self, table: Table) -> tuple[str, ...]:
        return self.skipped


class Column(NamedTuple):
    name: str
    cells: Cells
    position: int | None = None  # in the file; None if the column was added
    edited: bool = False


class Table:
    """Columns of text. Rows count from 0. Names match whatever their case, outer spaces and Unicode form."""

    def __init__(self, name: str, parts: Sequence[Column], rows: int, origin: Origin) -> None:
        self.name = name
        self.parts = tuple(parts)
        self.columns = tuple(part.name.strip() for part in parts)
        self.origin = origin
        self._rows = rows

    def __len__(self) -> int:
        return self._rows

    @property
    def skipped(self) -> tuple[str, ...]:
        """What `write` leaves out of the file, such as "2 title rows". Worth telling the user."""
        return self.origin.left_out(self)

    def has(self, column: str) -> bool:
        return fold(column) in map(fold, self.columns)

    def text(self, column: str) -> list[str]:
        """Every cell exactly as written, and "" where it is empty."""
        return self._column(column).cells.text()

    def levels(self, column: str) -> tuple[list[str], Index]:
        """The distinct values, trimmed and in composed Unicode form, by first appearance; and each row's index."""
        raw = self._column(column).cells.coded()
        tidy = [unicodedata.normalize("NFC", value.strip()) for value in raw.values]
        if tidy == raw.values:
            return tidy, raw.positions
        merged = encode(tidy)
        return list(merged.values), merged.positions[raw.positions]

    def numbers(self, column: str) -> Numbers:
        """The column as exact decimals. A cell that is no number, or could be two, raises TableError."""
        from prereg.tables.numbers import parse

        return parse(self, self._column(column))

    def where(self, row: int) -> str:
        """The row's place in the original, such as "results/a.csv, line 12"."""
        return ", ".join(filter(None, (self.name, self.origin.place(int(row)))))

    def changed(self, set: Mapping[str, Sequence[str]], drop: Sequence[str] = ()) -> Table:
        """A copy with the columns of `set` replaced or added, and without those of `drop`, which must exist."""
        for column in drop:
            if not self.has(column):
                raise self._absent(column)
        dropped = {fold(column) for column in drop}
        parts = [part for part in self.parts if fold(part.name) not in dropped]
        for column, values in set.items():
            if len(values) != len(self):
                raise ValueError(
                    f"{len(values)} cells for column {column!r} of a table with {len(self)} rows"
                )
            cells = Cells(values if isinstance(values, Coded) else list(values))
            if self.has(column) and fold(column) not in dropped:
                old = self._column(column)
                parts[parts.index(old)] = old._replace(cells=cells, edited=True)
            else:
                parts.append(Column(column, cells, edited=True))
        return Table(self.name, parts, len(self), self.origin)

    def guarded(self) -> Table:
        """A copy with an apostrophe before each cell and name that a spreadsheet could take for a formula."""
        return self._mapped(lambda cell: re.sub(f"^{_FORMULA}", "'", cell))

    def unguarded(self) -> Table:
        """A sheet that was read back, without the apostrophes that `write_sheet` puts into text files."""
        if self.origin.format != "delimited":
            return self
        return self._mapped(lambda cell: re.sub(f"^'{_FORMULA}", "", cell))

    def _mapped(self, edit: Callable[[str], str]) -> Table:
        parts = [
            Column(
                edit(part.name),
                Cells([edit(cell) for cell in part.cells.text()]),
                part.position,
                edited=True,
            )
            for part in self.parts
        ]
        return Table(self.name, parts, len(self), self.origin)

    def _column(self, column: str) -> Column:
        wanted = fold(column)
        found = [part for part in self.parts if fold(part.name) == wanted]
        if not found:
            raise self._absent(column)
        if len(found) > 1:
            raise TableError(
                f"{self.name} has {len(found)} columns named {shown(column)}",
                "rename or remove all but one; names that differ only in case or outer spaces count as the same",
            )
        return found[0]

    def _absent(self, column: str) -> TableError:
        found = ", ".join(map(shown, self.columns[:30])) + (
            ", ..." if len(self.columns) > 30 else ""
        )
        return TableError(
            f"{self.name} has no column {shown(column)}; its columns are: {found or 'none'}",
            "check the spelling, and that the file has a header row",
        )
