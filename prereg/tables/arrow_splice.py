"""Writes a long CSV or TSV file again from its own bytes, with Arrow."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prereg.tables import arrow, arrow_csv

if TYPE_CHECKING:
    from prereg.tables.delimited import DelimitedOrigin
    from prereg.tables.table import Column, Table

_BLOCK_BYTES = 2**20
_MOST_BYTES = 2**31 - 3  # Arrow's strings have offsets of 32 bits
_CR = ord("\r")
_LF = ord("\n")


class _Grid:
    """A file's rows as bytes, and the offset at which each cell ends."""

    def __init__(self, data: NDArray[np.uint8], ends: NDArray[np.int32], newline: str) -> None:
        self._data = data
        self._ends = ends
        self._newline = newline

    def cut(self, first: int, last: int, rows: NDArray[np.intp]) -> pa.ChunkedArray:
        """Return, for each of these rows, its bytes from cell `first` to cell `last`."""
        # Every second string of this array is wanted. The others are what lies between those.
        offsets = np.zeros(2 * len(self._ends), np.int32)
        if first:
            offsets[0::2] = self._ends[:, first - 1] + 1
        else:
            offsets[2::2] = self._ends[:-1, -1] + len(self._newline)
        offsets[1::2] = self._ends[:, last]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._data)]
        pieces = pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
        return arrow.take_later(pieces, 2 * rows)


def write_rows(
    table: Table, origin: DelimitedOrigin, newline: str, quoted: Collection[int | None]
) -> Iterator[memoryview] | None:
    """Return the rows as blocks of UTF-8, or None if the file is too irregular for this way."""
    if origin.regular_rows is None or len(origin.regular_rows) > _MOST_BYTES or newline == "\r":
        return None
    data = np.frombuffer(origin.regular_rows, np.uint8)
    tail = _line_ends_at_end(data)
    data = data[: len(data) - len(tail)]
    ends = _cell_ends(data, origin, newline)
    if ends is None:
        return None

    grid = _Grid(data, ends, newline)
    rows = np.arange(len(table)) if table.order is None else table.order
    columns = []
    for run in _runs(table):
        part = run[0]
        if part.position is None or part.is_all_new:
            columns.append(arrow_csv.quoted(part.cells, origin.delimiter, part.position in quoted))
            continue
        cells = grid.cut(part.position, part.position + len(run) - 1, rows)
        if part.literals is not None:
            new = arrow_csv.quoted(part.cells, origin.delimiter, part.position in quoted)
            is_new = np.array([literal is not None for literal in part.literals])
            cells = pc.if_else(arrow.from_mask(is_new), new, cells.cast(pa.string()))
        columns.append(cells)
    width = len(origin.layout.head[origin.layout.header.row])
    if ends.shape[1] > width:
        columns.append(grid.cut(width, ends.shape[1] - 1, rows))

    blocks = arrow_csv.write_rows(columns, origin.delimiter, newline)
    return _with_tail(blocks, newline, tail)


def _with_tail(blocks: Iterator[memoryview], newline: str, tail: bytes) -> Iterator[memoryview]:
    """Yield the blocks, with the tail in place of the last row's line end."""
    latest = next(blocks)
    for block in blocks:
        yield latest
        latest = block
    yield latest[: -len(newline)]
    yield memoryview(tail)


def _line_ends_at_end(data: NDArray[np.uint8]) -> bytes:
    last_bytes = data[-_BLOCK_BYTES:].tobytes()
    return last_bytes[len(last_bytes.rstrip(b"\r\n")) :]


def _runs(table: Table) -> list[list[Column]]:
    """Return the columns in groups: untouched neighbours together, and each other one alone."""
    runs: list[list[Column]] = []
    next_position = None
    for part in table.parts:
        is_untouched = part.position is not None and not part.edited
        if is_untouched and part.position == next_position:
            runs[-1].append(part)
        else:
            runs.append([part])
        next_position = (part.position or 0) + 1 if is_untouched else None
    return runs


def _cell_ends(data: NDArray[np.uint8], origin: DelimitedOrigin, newline: str) -> Any:
    """Return where each cell of each row ends, or None at a blank row or another line end."""
    marks = _marks_outside_quotes(data, ord(origin.delimiter))
    found = data[marks]
    breaks = len(newline) * (origin.rows - 1)
    if np.count_nonzero(found != ord(origin.delimiter)) != breaks:
        return None
    if newline == "\r\n":
        if not np.array_equal(marks[found == _CR] + 1, marks[found == _LF]):
            return None
        marks = marks[found != _LF]
    elif _CR in found:
        return None
    # Arrow has read these bytes, so all rows are equally wide.
    return np.append(marks, np.int32(len(data))).reshape(origin.rows, -1)


def _marks_outside_quotes(data: NDArray[np.uint8], delimiter: int) -> NDArray[np.int32]:
    """Return the offsets of the delimiters and line ends that are in no cell."""
    pieces = []
    quotes_seen = 0
    for start in range(0, len(data), _BLOCK_BYTES):
        block = data[start : start + _BLOCK_BYTES]
        marks = np.flatnonzero((block == delimiter) | (block == _LF) | (block == _CR))
        is_quote = block == ord('"')
        if is_quote.any() or quotes_seen % 2:
            is_inside = np.logical_xor.accumulate(is_quote)[marks] ^ bool(quotes_seen % 2)
            marks = marks[~is_inside]
            quotes_seen += int(np.count_nonzero(is_quote))
        pieces.append((marks + start).astype(np.int32))
    return np.concatenate(pieces)
