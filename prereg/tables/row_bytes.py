"""Gives each row one string of bytes, which is equal for two rows only if their cells are.

It is the row's trimmed cells in composed Unicode form, as UTF-8, with a NUL between them. Codes
are derived from these bytes, so their form must never change.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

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
    escaped = [_escaped(cells) for cells in columns]
    if not any(cells.is_arrow for cells in escaped):
        trimmed = [map(str.strip, cells.text()) for cells in escaped]
        lines = map(_BETWEEN_CELLS.join, zip(*trimmed, strict=True))
        text = _AFTER_ROW.join(lines) + _AFTER_ROW
    else:
        from prereg.tables import arrow

        text = arrow.trimmed_rows(escaped, _BETWEEN_CELLS, _AFTER_ROW)
    composed = unicodedata.normalize("NFC", text)
    return composed.encode(errors="surrogatepass").split(_AFTER_ROW.encode())[:-1]


def _escaped(cells: Cells) -> Cells:
    if not cells.holds(_RESERVED):
        return cells
    return Cells([cell.translate(_ESCAPES) for cell in cells.text()])
