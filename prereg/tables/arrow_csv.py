"""Reads and writes the rows of long CSV and TSV files with Arrow."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from prereg.tables import arrow
from prereg.tables.column import Body, Cells

_BLOCK_BYTES = 2**18
_BATCH_ROWS = 50_000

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
    try:
        table = csv.read_csv(
            pa.BufferReader(utf8_rows),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoting == "regular"),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    table = _without_blank_rows(table)
    columns = [arrow.ArrowCells(column) for column in table.columns]
    return Body(columns, rows=len(table))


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


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = np.ones(len(table), bool)
    for column in table.columns:
        is_empty = arrow.byte_lengths(column) == 0
        is_space = arrow.to_mask(pc.utf8_is_space(column))
        blank &= is_empty | is_space
        if not blank.any():
            return table
    return arrow.take(table, np.flatnonzero(~blank))


def write_rows(arrays: Sequence[pa.ChunkedArray], delimiter: str, newline: str) -> list[memoryview]:
    """Return the rows as blocks of UTF-8. The cells have their quotes already."""
    table = pa.Table.from_arrays(arrays, names=[""] * len(arrays))
    batches = [batch for batch in table.to_batches(_BATCH_ROWS) if len(batch)]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda batch: _lines(batch, delimiter, newline), batches))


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


def _lines(batch: pa.RecordBatch, delimiter: str, newline: str) -> memoryview:
    *columns, last_column = batch.columns
    line_ends = arrow.joined([last_column, arrow.scalar(newline)], "")
    return arrow.joined_bytes(arrow.joined([*columns, line_ends], delimiter))
