"""Reads and writes the rows of long CSV and TSV files with Arrow."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from prereg.tables import arrow, arrow_repeated
from prereg.tables.column import Body, Cells

_BLOCK_BYTES = 2**18
_BATCH_ROWS = 10_000
_CHUNK_BYTES = 2**22
_SAMPLE_BYTES = 2**20
_MOST_THREADED_BYTES = 2**28  # With threads, Arrow may hold a second copy of the whole file.

_Quoting = Literal["none", "regular", "irregular"]


def read_rows(utf8_rows: memoryview, delimiter: str, width: int) -> Body | None:
    """Return the cells of the rows that are not blank.

    Return None for anything irregular, which the strict reader then takes on.
    """
    # Arrow would drop a byte-order mark, though here it is part of a cell.
    if not delimiter.isascii() or bytes(utf8_rows[:3]) == codecs.BOM_UTF8:
        return None
    quoting = _quoting(utf8_rows, delimiter)
    if quoting == "irregular":
        return None

    names = [str(position) for position in range(width)]
    syntax = csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoting == "regular")
    try:
        table = _parse(utf8_rows, _types(utf8_rows, names, syntax), syntax)
    except pa.ArrowInvalid:
        return None
    columns: list[Cells] = []
    for column in table.columns:
        if column.type == arrow_repeated.TYPE:
            columns.append(arrow_repeated.RepeatedCells(column))
        else:
            columns.append(arrow.ArrowCells(column))
    return _without_blank_rows(Body(columns, rows=len(table)))


def _types(
    utf8_rows: memoryview, names: list[str], syntax: csv.ParseOptions
) -> dict[str, pa.DataType]:
    """Return how to hold each column's text, by whether values repeat in the first rows."""
    types = dict.fromkeys(names, pa.string())
    first_lines, _, _ = bytes(utf8_rows[:_SAMPLE_BYTES]).rpartition(b"\n")
    with suppress(pa.ArrowInvalid):  # The sample may end inside a row.
        sample = _parse(memoryview(first_lines), types, syntax)
        for name, column in zip(names, sample.columns, strict=True):
            if 2 * len(column.unique()) <= len(column):
                types[name] = arrow_repeated.TYPE
    return types


def _parse(
    utf8_rows: memoryview, types: dict[str, pa.DataType], syntax: csv.ParseOptions
) -> pa.Table:
    use_threads = len(utf8_rows) <= _MOST_THREADED_BYTES
    return csv.read_csv(
        pa.BufferReader(utf8_rows),
        csv.ReadOptions(column_names=list(types), block_size=_CHUNK_BYTES, use_threads=use_threads),
        syntax,
        csv.ConvertOptions(check_utf8=False, column_types=types),
    )


def _quoting(utf8_rows: memoryview, delimiter: str) -> _Quoting:
    """Return "regular" if every quote opens a cell, closes a cell or is doubled.

    Arrow would guess at any other quote. Quotes open and close in turn, so the byte before each
    opening one and after each closing one must be a delimiter, a line break or another quote.
    """
    data = np.frombuffer(utf8_rows, np.uint8)
    may_adjoin = np.zeros(256, bool)
    may_adjoin[list(f'{delimiter}"\r\n'.encode())] = True

    quotes_seen = 0
    for start in range(0, len(data), _BLOCK_BYTES):
        block = data[start : start + _BLOCK_BYTES]
        quotes = np.flatnonzero(block == ord('"'))
        first_opening = quotes_seen % 2
        first_closing = 1 - first_opening
        before_opening = quotes[first_opening::2] + (start - 1)
        after_closing = quotes[first_closing::2] + (start + 1)
        for offsets in (before_opening, after_closing):
            # At either end of the data, clipping gives the quote itself, which may adjoin.
            neighbours = data.take(offsets, mode="clip")
            if not may_adjoin.take(neighbours).all():
                return "irregular"
        quotes_seen += len(quotes)

    if quotes_seen == 0:
        return "none"
    return "regular" if quotes_seen % 2 == 0 else "irregular"


def _without_blank_rows(body: Body) -> Body:
    blank = np.ones(body.rows, bool)
    for cells in body.columns:
        blank &= cells.matching("")
        if not blank.any():
            return body
    filled = np.flatnonzero(~blank)
    return Body([cells.select(filled) for cells in body.columns], rows=len(filled))


def count_lines(utf8_rows: memoryview) -> int:
    """Return the number of lines in text that is not empty. They end in LF, CR LF or CR."""
    data = np.frombuffer(utf8_rows, np.uint8)
    lines = 1  # The last byte ends a line, whatever it is.
    for start in range(0, len(data), _BLOCK_BYTES):
        window = data[start : start + _BLOCK_BYTES + 1]
        is_lf = window == ord("\n")
        is_lone_cr = (window[:-1] == ord("\r")) & ~is_lf[1:]
        lines += int(np.count_nonzero(is_lf[:-1] | is_lone_cr))
    return lines


def write_rows(
    arrays: Sequence[pa.ChunkedArray], delimiter: str, newline: str
) -> Iterator[memoryview]:
    """Yield the rows as blocks of UTF-8. The cells have their quotes already."""
    table = pa.Table.from_arrays(arrays, names=[""] * len(arrays))
    batches = [batch for batch in table.to_batches(_BATCH_ROWS) if len(batch)]
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(lambda batch: arrow.joined_lines(batch, delimiter, newline), batches)


def quoted(cells: Cells, delimiter: str, always: bool = False) -> pa.ChunkedArray:
    """Return the cells, with quotes around all of them or around those that need them."""
    array = arrow.as_array(cells)
    is_plain = not cells.holds(delimiter + '"\r\n')
    if is_plain and not always:
        return array
    quote = arrow.scalar('"')
    doubled = array if is_plain else pc.replace_substring(array, '"', '""')
    all_quoted = arrow.joined([quote, doubled, quote], "")
    if always:
        return all_quoted
    escaped_delimiter = rf"\x{{{ord(delimiter):x}}}"
    needs_quotes = pc.match_substring_regex(array, rf'[{escaped_delimiter}"\r\n]')
    return pc.if_else(needs_quotes, all_quoted, array)
