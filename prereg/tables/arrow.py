"""Long columns, held and worked on by Arrow.

Arrays are built from buffers and viewed through numpy, because pa.array, pa.scalar and to_numpy import pandas wherever
it is installed, which takes longer than reading a million rows. So no Python value is passed where Arrow wants data.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prereg.tables.column import Cells, Coded


def strings(cells: Sequence[str]) -> Any:
    if isinstance(cells, Coded):
        return strings(cells.values).take(_positions(cells.positions))
    joined = "".join(cells)
    offsets = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(
        np.fromiter(map(len, cells if joined.isascii() else map(str.encode, cells)), np.int64),
        out=offsets[1:],
    )
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined.encode())]
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers).cast(pa.string())


def as_array(cells: Cells) -> Any:
    return (
        cells.array if isinstance(cells, ArrowCells) else pa.chunked_array([strings(cells.cells)])
    )


def _positions(rows: NDArray[Any]) -> Any:
    return pa.Array.from_buffers(
        pa.int64(), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))]
    )


def _numpy(array: Any, dtype: str = "int32") -> NDArray[Any]:
    chunks = [
        np.frombuffer(c.buffers()[1], dtype, c.offset + len(c))[c.offset :]
        for c in array.chunks
        if len(c)
    ]
    return np.concatenate([np.empty(0, dtype), *chunks])


def _mask(array: Any) -> NDArray[np.bool_]:
    return _numpy(array.cast(pa.uint8()), "bool")


def _lengths(array: Any) -> NDArray[Any]:
    return _numpy(pc.binary_length(array))


def _bytes(chunk: Any) -> memoryview:
    """The cells of one chunk, end to end."""
    _, offsets, data = chunk.buffers()
    bounds = np.frombuffer(offsets, np.int32, chunk.offset + len(chunk) + 1)
    return memoryview(data or b"")[bounds[chunk.offset] : bounds[-1]]


class ArrowCells(Cells):
    def __init__(self, array: Any) -> None:
        self._array = array

    @property
    def array(self) -> Any:
        """Chunks of strings, without nulls."""
        return self._array

    def text(self, start: int = 0, stop: int | None = None) -> list[str]:
        cells: list[str] = self.array[start:stop].to_pylist()
        return cells

    def coded(self) -> Coded:
        chunks = self.array.dictionary_encode().chunks  # they share one dictionary
        index = _numpy(pa.chunked_array([chunk.indices for chunk in chunks], pa.int32()))
        return Coded(chunks[-1].dictionary.to_pylist() if chunks else [], index.astype(np.intp))

    def holds(self, characters: str) -> bool:
        blocks = (_bytes(chunk).tobytes() for chunk in self.array.chunks if len(chunk))
        return any(character in block for block in blocks for character in characters.encode())

    def find(self, pattern: str) -> int | None:
        start = 0
        for chunk in self.array.chunks:
            matches = pc.match_substring_regex(pc.utf8_trim_whitespace(chunk), f"^(?:{pattern})$")
            if matches.true_count:
                return start + int(pc.indices_nonzero(matches)[0].as_py())
            start += len(chunk)
        return None

    def plain_decimals(self) -> tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.int64]]:
        mark = "," if self.holds(",") else "." if self.holds(".") else ""
        half = len(self.array) // 2
        with ThreadPoolExecutor(2) as pool:
            halves = list(
                pool.map(_plain_decimals, (self.array[:half], self.array[half:]), (mark, mark))
            )
        plain, digits, exponents = map(np.concatenate, zip(*halves, strict=True))
        return plain, digits, exponents

    def select(self, rows: NDArray[np.intp]) -> Cells:
        return ArrowCells(self.array.take(_positions(rows)))


def _plain_decimals(
    array: Any, mark: str
) -> tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.int64]]:
    body = pc.ascii_ltrim(array, "-")
    lengths = _lengths(body)
    minus = _lengths(array) - lengths
    exponents = np.zeros(len(array), np.int64)
    if mark:
        at = _numpy(pc.find_substring(body, mark))
        exponents[:] = np.where(at < 0, 0, at + 1 - lengths)
        body = pc.replace_substring(body, mark, "", max_replacements=1)
        lengths -= at >= 0
    plain = _mask(pc.ascii_is_decimal(body)) & (minus <= 1)
    if lengths.max(initial=0) > 18:
        plain &= (_lengths(pc.ascii_ltrim(body, "0")) <= 18) & (lengths <= 40)
    digits = np.zeros(len(array), np.int64)
    body = body if plain.all() else body.take(_positions(np.flatnonzero(plain)))
    digits[plain] = _numpy(body.cast(pa.int64()), "int64")
    return plain, np.where(minus, -digits, digits), exponents * plain


def read_delimited(body: memoryview, delimiter: str, width: int) -> tuple[list[Cells], int] | None:
    """Columns and row count of UTF-8 rows, or None for anything irregular, which the strict reader then takes on."""
    from pyarrow import csv

    quotes = _quotes_are_regular(body, delimiter)
    if quotes is False or not delimiter.isascii() or bytes(body[:3]) == b"\xef\xbb\xbf":
        return None
    names = [str(position) for position in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=bool(quotes)),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    blank = np.ones(len(table), bool)
    for column in table.columns:
        if blank.any():
            blank &= (_lengths(column) == 0) | _mask(pc.utf8_is_space(column))
    if blank.any():
        table = table.take(_positions(np.flatnonzero(~blank)))
    return [ArrowCells(column) for column in table.columns], len(table)


def _quotes_are_regular(body: memoryview, delimiter: str) -> bool | None:
    """Whether every quote opens a cell, closes it or is doubled; None if there is none. Arrow would guess instead."""
    data = np.frombuffer(body, np.uint8)
    beside = np.zeros(256, bool)
    beside[list(f'{delimiter}"\r\n'.encode())] = True
    seen = 0
    for start in range(0, len(data), 1 << 18):
        quotes = np.flatnonzero(data[start : start + (1 << 18)] == ord('"'))
        before, after = quotes[seen % 2 :: 2] + (start - 1), quotes[1 - seen % 2 :: 2] + (start + 1)
        if not all(beside.take(data.take(side, mode="clip")).all() for side in (before, after)):
            return False
        seen += len(quotes)
    return seen % 2 == 0 if seen else None


def write_delimited(columns: Sequence[Cells], delimiter: str, newline: str) -> list[memoryview]:
    """Rows as UTF-8, with quotes only where a cell needs them."""
    between, end, quote, nothing = strings([delimiter, newline, '"', ""])
    arrays = []
    for array in map(as_array, columns):
        if ArrowCells(array).holds(delimiter + '"\r\n'):
            quoted = pc.binary_join_element_wise(
                quote, pc.replace_substring(array, '"', '""'), quote, nothing
            )
            array = pc.if_else(
                pc.match_substring_regex(array, f'[\\x{{{ord(delimiter):x}}}"\\r\\n]'),
                quoted,
                array,
            )
        arrays.append(array)

    def lines(batch: Any) -> memoryview:
        *cells, last = batch.columns
        last = pc.binary_join_element_wise(last, nothing, end)
        return _bytes(pc.binary_join_element_wise(*cells, last, between))

    with ThreadPoolExecutor(2) as pool:
        batches = pa.Table.from_arrays(arrays, names=[""] * len(arrays)).to_batches(50_000)
        return list(pool.map(lines, filter(len, batches)))
