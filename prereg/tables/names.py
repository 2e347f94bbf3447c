"""Compares the names of files and columns, and words them for messages."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

_MOST_CHARACTERS_SHOWN = 60


def suffix(name: str) -> str:
    """Return the file name's last suffix in lower case, such as ".csv", or "" if it has none."""
    _, dot, ending = name.rpartition(".")
    return (dot + ending).lower() if dot else ""


@lru_cache(maxsize=2**16)
def fold(column: str) -> str:
    """Return what is left of a column's name without case, outer spaces and Unicode form."""
    normal = unicodedata.normalize("NFKC", column)
    visible = normal.replace("\ufeff", "").replace("\u200b", "")
    return visible.strip().casefold()


def shown(text: str) -> str:
    """Return a user's text in quotes, short and harmless enough for a message."""
    if len(text) > _MOST_CHARACTERS_SHOWN:
        text = text[: _MOST_CHARACTERS_SHOWN - 3] + "..."
    return repr(text)


def counted(count: int, noun: str) -> str:
    """Return a positive count with its noun, such as "1 cell" or "2 cells"."""
    return f"{count} {noun}s" if count > 1 else f"{count} {noun}"
