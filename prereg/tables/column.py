"""The cells of one column, as text."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, overload

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Index = NDArray[np.intp]

INT64_DIGITS = 18  # any number of this many digits fits in 64 bits
BATCH_ROWS = 4096  # whose texts stay in the processor's cache


class Coded(Sequence[str]):
    """Cells given as a list of values and each row's position in it.

    This is the quick way to hand a long column to `Table.changed`.
    """

    def __init__(self, values: Sequence[str], index: Index) -> None:
        self.values = values
        self.positions = index

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[str]:
        return map(self.values.__getitem__, self.positions.tolist())

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> Coded: ...
    def __getitem__(self, row: int | slice) -> str | Coded:
        if isinstance(row, slice):
            return Coded(self.values, self.positions[row])
        return self.values[int(self.positions[row])]


class Packed(Sequence[str]):
    """Cells of ASCII text that all have one length, held end to end.

    This is the quick way to hand `Table.changed` a long column of different codes.
    """

    def __init__(self, data: bytes, width: int) -> None:
        self.data = data
        self.width = width

    def __len__(self) -> int:
        return len(self.data) // self.width

    def __iter__(self) -> Iterator[str]:
        text = self.data.decode()
        return (text[start : start + self.width] for start in range(0, len(text), self.width))

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> Packed: ...
    def __getitem__(self, row: int | slice) -> str | Packed:
        if isinstance(row, slice):
            return Packed(self.as_array()[row].tobytes(), self.width)
        start = range(len(self))[row] * self.width
        return self.data[start : start + self.width].decode()

    def as_array(self) -> NDArray[np.bytes_]:
        """Return the cells as an array of bytes, without copying them."""
        import numpy as np

        return np.frombuffer(self.data, dtype=f"S{self.width}")

    def select(self, rows: Index) -> Packed:
        """Return the cells of these rows. They are copied in batches, which halves the memory."""
        cells = self.as_array()
        selected = io.BytesIO()
        for start in range(0, len(rows), BATCH_ROWS):
            selected.write(cells.take(rows[start : start + BATCH_ROWS]).tobytes())
        return Packed(selected.getvalue(), self.width)


def encode(cells: Sequence[str]) -> Coded:
    """Return the same cells, coded by their distinct values in order of first appearance."""
    import numpy as np

    if isinstance(cells, Coded):
        return _encode_again(cells)
    values = list(dict.fromkeys(cells))
    position_of = {value: position for position, value in enumerate(values)}
    positions = np.fromiter(map(position_of.__getitem__, cells), np.intp, len(cells))
    return Coded(values, positions)


def _encode_again(cells: Coded) -> Coded:
    """Encode cells whose values may repeat, be out of order, or occur in no row."""
    import numpy as np

    never = len(cells)
    first_row = np.full(len(cells.values), never)
    np.minimum.at(first_row, cells.positions, np.arange(len(cells)))
    used_count = np.count_nonzero(first_row < never)
    used = np.argsort(first_row, kind="stable")[:used_count]

    distinct = encode([cells.values[position] for position in used])
    new_position = np.zeros_like(first_row)
    new_position[used] = distinct.positions
    return Coded(distinct.values, new_position[cells.positions])


class Decimals(NamedTuple):
    """Each row's digits and power of ten: -12.5 has the digits -125 and the exponent -1.

    Both are 0 in a row that is not `known`.
    """

    known: NDArray[np.bool_]
    digits: NDArray[np.int64]
    exponents: NDArray[np.int64]


class Cells:
    """Cells held as Python strings.

    Long columns are ArrowCells, which give the same answers faster.
    """

    is_arrow = False

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells

    def text(self, start: int = 0, stop: int | None = None) -> list[str]:
        """Return the cells of the rows from `start` up to `stop`."""
        return list(self.cells[start:stop])

    def at(self, row: int) -> str:
        """Return the cell of one row."""
        return self.text(row, row + 1)[0]

    def coded(self) -> Coded:
        """Return the cells, coded by their distinct values in order of first appearance."""
        return encode(self.cells)

    def holds(self, characters: str) -> bool:
        """Return True if any cell holds any of these ASCII characters."""
        if isinstance(self.cells, Packed):
            return any(byte in self.cells.data for byte in characters.encode())
        values = self.cells.values if isinstance(self.cells, Coded) else self.cells
        joined = "".join(values)
        return any(character in joined for character in characters)

    def find(self, pattern: str) -> int | None:
        """Return the first row whose trimmed cell matches the whole pattern, or None."""
        regex = re.compile(pattern)
        for row, cell in enumerate(self.cells):
            if regex.fullmatch(cell.strip()):
                return row
        return None

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        """Return for each row whether its trimmed cell matches the whole pattern."""
        import numpy as np

        regex = re.compile(pattern)
        coded = self.coded()
        matches = [bool(regex.fullmatch(value.strip())) for value in coded.values]
        by_row: NDArray[np.bool_] = np.array(matches, bool)[coded.positions]
        return by_row

    def packed(self, width: int) -> Packed:
        """Return the trimmed cells, which must all be ASCII text of this length."""
        return Packed("".join(map(str.strip, self.cells)).encode(), width)

    def is_blank(self) -> bool:
        """Return True if no cell holds more than white space."""
        return self.find("(?s).+") is None

    def plain_decimals(self) -> Decimals | None:
        """Return the cells that are written like -12.5, or None if there is no quick way."""
        return None

    def select(self, rows: Index) -> Cells:
        """Return the cells of these rows."""
        if isinstance(self.cells, Coded):
            return Cells(Coded(self.cells.values, self.cells.positions[rows]))
        if isinstance(self.cells, Packed):
            return Cells(self.cells.select(rows))
        return Cells(list(map(self.cells.__getitem__, rows.tolist())))


class Body(NamedTuple):
    """The cells under a header, column by column."""

    columns: Sequence[Cells]
    rows: int
