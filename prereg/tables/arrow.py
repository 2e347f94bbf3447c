"""Long columns, held and worked on by Arrow.

Arrays are built from buffers and viewed through numpy, because pa.array, pa.scalar and to_numpy
import pandas wherever it is installed, which takes longer than reading a million rows. So no
Python value is passed where Arrow wants data.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prereg.tables.column import BATCH_ROWS, INT64_DIGITS, Cells, Coded, Decimals, Packed

_MOST_PLAIN_DIGITS = 40  # leading zeros included

# What str.strip removes. Arrow's own idea of white space differs.
_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))


def strings(cells: Sequence[str]) -> pa.Array:
    """Return the cells as one Arrow array of strings."""
    if isinstance(cells, Coded):
        return take(strings(cells.values), cells.positions)
    data, sizes = _end_to_end(cells)
    offsets = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    array = pa.Array.from_buffers(pa.large_string(), len(cells), buffers)
    return array.cast(pa.string())


def _end_to_end(cells: Sequence[str]) -> tuple[bytes, NDArray[np.int64]]:
    """Return the cells as one string of UTF-8, and the size of each in it."""
    if isinstance(cells, Packed):
        return cells.data, np.full(len(cells), cells.width, np.int64)
    joined = "".join(cells)
    if joined.isascii():
        return joined.encode(), np.fromiter(map(len, cells), np.int64)
    return joined.encode(), np.fromiter(map(len, map(str.encode, cells)), np.int64)


def scalar(text: str) -> pa.Scalar:
    """Return the text as an Arrow value."""
    return strings([text])[0]


def as_array(cells: Cells) -> pa.ChunkedArray:
    """Return any cells as Arrow strings."""
    if isinstance(cells, ArrowCells):
        return cells.array
    return pa.chunked_array([strings(cells.cells)])


def take(source: pa.Array | pa.ChunkedArray | pa.Table, rows: NDArray[Any]) -> Any:
    """Return these rows of an array or a table."""
    return source.take(_from_rows(rows))


def take_later(source: pa.Array, rows: NDArray[Any]) -> pa.ChunkedArray:
    """Return these rows of an array of strings. They are copied only when cast to strings."""
    return pa.chunked_array([pa.DictionaryArray.from_arrays(_from_rows(rows), source)])


def _from_rows(rows: NDArray[Any]) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(rows, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer])


def to_numpy(array: pa.ChunkedArray, dtype: str) -> NDArray[Any]:
    """Return Arrow's numbers, which are of this type and have no nulls, as numpy's."""
    pieces = [np.empty(0, dtype)]
    for chunk in array.chunks:
        if len(chunk):
            _, data = chunk.buffers()
            values = np.frombuffer(data, dtype, chunk.offset + len(chunk))
            pieces.append(values[chunk.offset :])
    return np.concatenate(pieces)


def to_mask(array: pa.ChunkedArray) -> NDArray[np.bool_]:
    """Return Arrow's booleans as numpy's."""
    return to_numpy(array.cast(pa.uint8()), "bool")


def from_mask(mask: NDArray[np.bool_]) -> pa.Array:
    """Return numpy's booleans as Arrow's."""
    return pa.Array.from_buffers(pa.uint8(), len(mask), [None, pa.py_buffer(mask)]).cast(pa.bool_())


def byte_lengths(array: pa.ChunkedArray) -> NDArray[np.int32]:
    """Return each cell's length in bytes."""
    return to_numpy(pc.binary_length(array), "int32")


def joined_bytes(chunk: pa.Array) -> memoryview:
    """Return the cells of one chunk, end to end."""
    _, offsets, data = chunk.buffers()
    bounds = np.frombuffer(offsets, np.int32, chunk.offset + len(chunk) + 1)
    return memoryview(data or b"")[bounds[chunk.offset] : bounds[-1]]


def joined(pieces: Sequence[Any], separator: str) -> Any:
    """Return each row's pieces, which are arrays or scalars, as one string."""
    return pc.binary_join_element_wise(*pieces, scalar(separator))


def trimmed_rows(columns: Sequence[Cells], between: str, after: str) -> Iterator[str]:
    """Yield the trimmed rows in batches, each as the text that `joined_lines` gives."""
    trimmed = [_as_arrow(cells).trimmed() for cells in columns]
    table = pa.Table.from_arrays(trimmed, names=[""] * len(trimmed))
    for batch in table.to_batches(BATCH_ROWS):
        if len(batch):
            yield str(joined_lines(batch, between, after), "utf-8")


def joined_lines(batch: pa.RecordBatch, between: str, after: str) -> memoryview:
    """Return the rows as UTF-8, with `between` between their cells and `after` after each row."""
    *columns, last_column = (column.cast(pa.string()) for column in batch.columns)
    line_ends = joined([last_column, scalar(after)], "")
    return joined_bytes(joined([*columns, line_ends], between))


def _as_arrow(cells: Cells) -> ArrowCells:
    return cells if isinstance(cells, ArrowCells) else ArrowCells(as_array(cells))


def _trimmed(array: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim(array, characters=_WHITE_SPACE)


def number_ascii_values(columns: Sequence[Cells]) -> NDArray[np.intp] | None:
    """Return a number for each trimmed cell of the stacked columns, or None unless all are ASCII.

    Equal cells have equal numbers, which count from 0 in order of first appearance.
    """
    held = [_as_arrow(cells) for cells in columns]
    chunks = [chunk for cells in held for chunk in cells.values.chunks]
    stacked = pa.chunked_array(chunks, pa.string())
    if not to_mask(pc.string_is_ascii(stacked)).all():
        return None
    numbers = _indices(_trimmed(stacked).dictionary_encode())
    pieces = []
    for cells in held:
        pieces.append(cells.for_each_row(numbers[: len(cells.values)]))
        numbers = numbers[len(cells.values) :]
    return np.concatenate(pieces)


def _indices(encoded: pa.ChunkedArray) -> NDArray[np.intp]:
    indices = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
    return to_numpy(indices, "int32").astype(np.intp)


class ArrowCells(Cells):
    """Cells held as Arrow strings. Each method answers as that of Cells does."""

    is_arrow = True

    def __init__(self, array: pa.ChunkedArray) -> None:
        self._array = array
        self._matching: dict[str, NDArray[np.bool_]] = {}

    @property
    def array(self) -> pa.ChunkedArray:
        """Return the cells as chunks of strings, without nulls."""
        return self._array

    @property
    def values(self) -> pa.ChunkedArray:
        """Return the cells in their order, perhaps without some that repeat an earlier one."""
        return self.array

    def for_each_row(self, for_each_value: NDArray[Any]) -> NDArray[Any]:
        """Return, for each row, what is given for its entry in `values`."""
        return for_each_value

    def trimmed(self) -> pa.ChunkedArray:
        """Return the cells without outer white space, in chunks that can be cast to strings."""
        return _trimmed(self.array)

    def text(self, start: int = 0, stop: int | None = None) -> list[str]:
        cells: list[str] = self.array[start:stop].to_pylist()
        return cells

    def coded(self) -> Coded:
        encoded = self.array.dictionary_encode()
        # The chunks share one dictionary.
        values = encoded.chunks[-1].dictionary.to_pylist() if encoded.chunks else []
        return Coded(values, _indices(encoded))

    def holds(self, characters: str) -> bool:
        for chunk in self.array.chunks:
            if not len(chunk):
                continue
            block = joined_bytes(chunk).tobytes()
            if any(byte in block for byte in characters.encode()):
                return True
        return False

    def find(self, pattern: str) -> int | None:
        rows_before = 0
        for chunk in self.array.chunks:
            trimmed = pc.utf8_trim_whitespace(chunk)
            matches = pc.match_substring_regex(trimmed, f"^(?:{pattern})$")
            if matches.true_count:
                first_match: int = pc.indices_nonzero(matches)[0].as_py()
                return rows_before + first_match
            rows_before += len(chunk)
        return None

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        if pattern not in self._matching:
            matches = pc.match_substring_regex(_trimmed(self.array), f"^(?:{pattern})$")
            self._matching[pattern] = to_mask(matches)
        return self._matching[pattern].copy()

    def packed(self, width: int) -> Packed:
        chunks = _trimmed(self.array).chunks
        return Packed(b"".join(joined_bytes(chunk) for chunk in chunks if len(chunk)), width)

    def plain_decimals(self) -> Decimals:
        mark = self._decimal_mark()
        middle = len(self.array) // 2
        halves = [self.array[:middle], self.array[middle:]]
        with ThreadPoolExecutor(2) as pool:
            top, bottom = pool.map(lambda half: _plain_decimals(half, mark), halves)
        return Decimals(
            known=np.concatenate([top.known, bottom.known]),
            digits=np.concatenate([top.digits, bottom.digits]),
            exponents=np.concatenate([top.exponents, bottom.exponents]),
        )

    def _decimal_mark(self) -> str:
        """Return a comma if any cell has one, or else a point if any has one, or else ""."""
        for mark in ",.":
            if self.holds(mark):
                return mark
        return ""

    def select(self, rows: NDArray[np.intp]) -> Cells:
        return _Selected(self, rows)

    def take(self, rows: NDArray[np.intp]) -> pa.ChunkedArray:
        """Return the cells of these rows as chunks of strings."""
        return take(self.array, rows)


class _Selected(ArrowCells):
    """Some rows of a column, taken when first used. A reordered file is written without them."""

    def __init__(self, source: ArrowCells, rows: NDArray[np.intp]) -> None:
        self._source = source
        self._rows = rows
        self._matching = {}

    @cached_property
    def array(self) -> pa.ChunkedArray:
        return self._source.take(self._rows)


def _plain_decimals(array: pa.ChunkedArray, mark: str) -> Decimals:
    """Return the cells that hold only digits, with at most one minus sign and one `mark`."""
    figures = pc.ascii_ltrim(array, "-")
    lengths = byte_lengths(figures)
    minus_signs = byte_lengths(array) - lengths

    exponents = np.zeros(len(array), np.int64)
    if mark:
        mark_at = to_numpy(pc.find_substring(figures, mark), "int32")
        has_mark = mark_at >= 0
        exponents[:] = np.where(has_mark, mark_at + 1 - lengths, 0)
        figures = pc.replace_substring(figures, mark, "", max_replacements=1)
        lengths -= has_mark

    plain = to_mask(pc.ascii_is_decimal(figures))
    plain &= minus_signs <= 1
    if lengths.max(initial=0) > INT64_DIGITS:
        significant = byte_lengths(pc.ascii_ltrim(figures, "0"))
        plain &= significant <= INT64_DIGITS
        plain &= lengths <= _MOST_PLAIN_DIGITS

    if not plain.all():
        figures = take(figures, np.flatnonzero(plain))
    digits = np.zeros(len(array), np.int64)
    digits[plain] = to_numpy(figures.cast(pa.int64()), "int64")
    return Decimals(
        known=plain,
        digits=np.where(minus_signs, -digits, digits),
        exponents=np.where(plain, exponents, 0),
    )
