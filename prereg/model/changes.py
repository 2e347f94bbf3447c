"""How files differ between two moments, by line and by word."""

from __future__ import annotations

from typing import NamedTuple

MAX_TEXT_BYTES = 2**21


class Version(NamedTuple):
    digest: str
    text: str | None  # None if it is not text, too long, or not in this copy


class Hunk(NamedTuple):
    line: int  # where it starts in the later version
    lines: tuple[str, ...]  # each begins with " ", "-" or "+"


class FileChange(NamedTuple):
    path: str
    kind: (
        str  # "new", "removed", "renamed", "addition", "rewrite", "line-endings" or "not-compared"
    )
    added: int | None = 0  # lines; None if they could not be counted
    removed: int | None = 0
    hunks: tuple[Hunk, ...] = ()
    renamed_from: str = ""
