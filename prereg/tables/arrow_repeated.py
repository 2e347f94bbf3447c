"""Long columns in which few values repeat, so that each value is worked on once."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prereg.tables.arrow import ArrowCells, to_numpy
from prereg.tables.column import Coded, Decimals

TYPE = pa.dictionary(pa.int32(), pa.string())


class RepeatedCells(ArrowCells):
    """Cells held as chunks of TYPE. Each method answers as that of Cells does.

    Each chunk must list just the values that it uses, in order of first appearance.
    """

    def __init__(self, array: pa.ChunkedArray) -> None:
        super().__init__(array)
        dictionaries = [chunk.dictionary for chunk in array.chunks]
        self._values = ArrowCells(pa.chunked_array(dictionaries, pa.string()))

    @property
    def array(self) -> pa.ChunkedArray:
        return self._array.cast(pa.string())

    @property
    def values(self) -> pa.ChunkedArray:
        return self._values.array

    def trimmed(self) -> pa.ChunkedArray:
        has_no_space = self._values.trimmed().equals(self.values)
        return self._array if has_no_space else super().trimmed()

    def text(self, start: int = 0, stop: int | None = None) -> list[str]:
        return ArrowCells(self._array[start:stop].cast(pa.string())).text()

    def coded(self) -> Coded:
        coded = self._values.coded()
        return Coded(coded.values, self.for_each_row(coded.positions))

    def holds(self, characters: str) -> bool:
        return self._values.holds(characters)

    def find(self, pattern: str) -> int | None:
        if self._values.find(pattern) is None:
            return None
        return super().find(pattern)

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        return self.for_each_row(self._values.matching(pattern))

    def plain_decimals(self) -> Decimals:
        return Decimals(*map(self.for_each_row, self._values.plain_decimals()))

    def take(self, rows: NDArray[np.intp]) -> pa.ChunkedArray:
        positions = self.for_each_row(np.arange(len(self.values), dtype=np.int32))
        return self._values.take(positions[rows])

    def for_each_row(self, for_each_value: NDArray[Any]) -> NDArray[Any]:
        result = np.empty(len(self._array), for_each_value.dtype)
        first_row = 0
        first_value = 0
        for chunk in self._array.chunks:
            indices = to_numpy(pa.chunked_array([chunk.indices]), "int32")
            result[first_row : first_row + len(chunk)] = for_each_value[first_value:].take(indices)
            first_row += len(chunk)
            first_value += len(chunk.dictionary)
        return result
