"""Gives each row one string of bytes, which is equal for two rows only if their cells are.

It is the row's trimmed cells in composed Unicode form, as UTF-8, with a NUL between them. Codes
are derived from these bytes, so their form must never change.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence

from prereg.tables.column import Cells

_BETWEEN_CELLS = "\0"
_AFTER_ROW = "\1"
_ESCAPE = "\2"
_RESERVED = _BETWEEN_CELLS + _AFTER_ROW + _ESCAPE
_ESCAPES = {ord(character): f"{_ESCAPE}{ord(character)}" for character in _RESERVED}


def row_bytes(columns: Sequence[Cells], rows: int) -> list[bytes]:
    """Return the bytes of each row, over these columns."""
    if not columns or not rows:
        return [b""] * rows
    result = []
    for text in _batches([_escaped(cells) for cells in columns]):
        composed = unicodedata.normalize("NFC", text)
        result += composed.encode(errors="surrogatepass").split(_AFTER_ROW.encode())[:-1]
    return result


def _batches(columns: Sequence[Cells]) -> Iterator[str]:
    """Yield the trimmed rows, many in each text."""
    if any(cells.is_arrow for cells in columns):
        from prereg.tables import arrow

        yield from arrow.trimmed_rows(columns, _BETWEEN_CELLS, _AFTER_ROW)
    else:
        trimmed = [map(str.strip, cells.text()) for cells in columns]
        lines = map(_BETWEEN_CELLS.join, zip(*trimmed, strict=True))
        yield _AFTER_ROW.join(lines) + _AFTER_ROW


def _escaped(cells: Cells) -> Cells:
    if not cells.holds(_RESERVED):
        return cells
    return Cells([cell.translate(_ESCAPES) for cell in cells.text()])
