"""The cells of one column, as text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Index = NDArray[np.intp]


class Coded(Sequence[str]):
    """Cells given as values and each row's index into them: the quick way to hand a long column to `Table.changed`."""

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


def encode(cells: Sequence[str]) -> Coded:
    """The distinct cells, in order of first appearance."""
    import numpy as np

    if isinstance(cells, Coded):  # its values may repeat, or occur in no row
        first = np.full(len(cells.values), len(cells))
        np.minimum.at(first, cells.positions, np.arange(len(cells)))
        used = np.argsort(first, kind="stable")[: np.count_nonzero(first < len(cells))]
        merged, renumbered = (
            encode([cells.values[position] for position in used]),
            np.zeros_like(first),
        )
        renumbered[used] = merged.positions
        return Coded(merged.values, renumbered[cells.positions])
    distinct = {cell: position for position, cell in enumerate(dict.fromkeys(cells))}
    return Coded(list(distinct), np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells)))


class Cells:
    """Cells held as Python strings. Long columns are ArrowCells, which give the same answers faster."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells

    def text(self, start: int = 0, stop: int | None = None) -> list[str]:
        return list(self.cells[start:stop])

    def coded(self) -> Coded:
        return encode(self.cells)

    def holds(self, characters: str) -> bool:
        """Whether any cell holds any of these ASCII characters."""
        joined = "".join(self.cells.values if isinstance(self.cells, Coded) else self.cells)
        return any(character in joined for character in characters)

    def find(self, pattern: str) -> int | None:
        """The first row whose trimmed cell matches the whole pattern."""
        matches = re.compile(pattern).fullmatch
        return next((row for row, cell in enumerate(self.cells) if matches(cell.strip())), None)

    def plain_decimals(
        self,
    ) -> tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.int64]] | None:
        """If there is a quick way: which rows are like -12.5, and their digits (-125) and exponents (-1)."""
        return None

    def select(self, rows: Index) -> Cells:
        return Cells([self.cells[row] for row in rows.tolist()])
