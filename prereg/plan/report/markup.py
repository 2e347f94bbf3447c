"""Turns text, numbers and tables into Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# A "<" before a space or "=", and a "_" inside a word, are no markup.
_MARKUP = re.compile(r"[\\`*\[\]|~&$#]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d+(?=[.)])|(?=[>+-]))")


def escaped(text: str) -> str:
    """Return a user's text on one line, kept from becoming markup."""
    line = " ".join(_CONTROL.sub(" ", text).split())
    return _MARKUP.sub(r"\\\g<0>", line)


def paragraph(text: str) -> str:
    """Return a user's text as a paragraph, kept from becoming a list or a quotation too."""
    return _BLOCK_START.sub(r"\1\\", escaped(text))


def cell(value: object, *beside: object) -> str:
    """Return a value for a reader.

    A float gets four digits, or as many more as tell it apart from the numbers `beside` it.
    """
    if value is None:
        return ""
    if type(value) is int:
        return f"{value:,}"
    if not isinstance(value, float):
        return escaped(str(value))
    digits = _digits_to_tell_apart({each for each in (value, *beside) if isinstance(each, float)})
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def _digits_to_tell_apart(numbers: set[float]) -> int:
    digits = 4
    while len({f"{number:.{digits}g}" for number in numbers}) < len(numbers):
        digits += 1
    return digits


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table, or "" if it would have no rows."""
    body = [_table_line(map(cell, row)) for row in rows]
    if not body:
        return ""
    rule = ["---"] * len(head)
    return "\n".join([_table_line(head), _table_line(rule), *body])


def _table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
