"""Searches names and contents for what would tell a blind reader the condition."""

from __future__ import annotations

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from prereg import tables
from prereg.model.blinding import Blinding
from prereg.model.errors import TableError
from prereg.tables import Table

_CHUNK = 2**22
_OVERLAP = 2**10
_NAME = "a condition's name"  # never which one: the message would be a leak itself
_BINARY_TABLES = (".xlsx", ".parquet")


class Unsearchable(Exception):
    """A binary file, in which a short name would turn up by chance."""


class Search:
    def __init__(self, blinding: Blinding) -> None:
        self._blinding = blinding
        names = [name for blinded in blinding.columns for name in blinded.conditions]
        # "A" or "0.5" is everywhere, so such names are looked for only in their own column.
        distinctive = [name for name in names if len(name) > 2 and any(map(str.isalpha, name))]
        self._all_distinctive = len(distinctive) == len(names)
        forms = {unicodedata.normalize(form, name) for name in distinctive for form in ("NFC", "NFD")}
        escaped = {"".join(char if char.isascii() else f"\\u{ord(char):04x}" for char in form) for form in forms}
        self._words = [word.lower() for word in forms | escaped]
        self._patterns = [re.compile(pattern, re.IGNORECASE | re.MULTILINE) for pattern in blinding.leak_patterns]

    def in_text(self, text: str) -> tuple[int, str] | None:
        """Where the first hit is, and what it is. A letter next to a name makes it another word; a digit does not."""
        lowered = text.lower()
        hits = [
            (found.start(), _NAME)
            for word in self._words
            if word in lowered
            and (found := re.search(rf"{re.escape(word)}(?![^\W\d_])(?<![^\W\d_].{{{len(word)}}})", lowered))
        ]
        hits += [
            (found.start(), f"a match of {one.pattern!r}") for one in self._patterns if (found := one.search(text))
        ]
        return min(hits, default=None)

    def in_file(self, name: str, stream: BinaryIO) -> Iterator[str]:
        """A sentence for each leak. Text is read in constant memory."""
        if hit := self.in_text(name):
            yield f"the path {name} holds {hit[1]}"
        packed = name.lower().endswith(_BINARY_TABLES)
        in_text = None if packed else self._in_stream(name, stream)
        if tables.is_table(name) and (packed or in_text or not self._all_distinctive):
            stream.seek(0)
            try:
                table = tables.read(stream.read(), name, expect=[one.column for one in self._blinding.columns])
            except TableError:
                if packed:
                    raise Unsearchable from None
            else:
                # Where rows have codes, a header such as "treatment" tells nothing. Elsewhere it may be the arm.
                coded = any(table.has(one.column) for one in self._blinding.columns)
                if packed or (coded and not table.skipped):
                    in_text = (
                        None
                        if coded or not self.in_text(" ".join(table.columns))
                        else f"{name} has {_NAME} in its header"
                    )
                if leaks := list(self.in_table(table, table.columns)):
                    yield from leaks
                    return
        if in_text:
            yield in_text

    def _in_stream(self, name: str, stream: BinaryIO) -> str | None:
        start = stream.read(_OVERLAP)
        wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if b"\0" in start and not wide:
            raise Unsearchable
        stream.seek(0)
        text, lines, tail = io.TextIOWrapper(stream, "utf-16" if wide else "utf-8", "replace", newline=""), 1, ""
        try:
            while chunk := text.read(_CHUNK) + text.readline(_CHUNK):
                if hit := self.in_text(tail + chunk):
                    return f"{name}, line {lines + (tail + chunk).count(chr(10), 0, hit[0])} holds {hit[1]}"
                lines, tail = (
                    lines + chunk.count("\n"),
                    "" if chunk.endswith("\n") else chunk[-_OVERLAP:].partition(" ")[2],
                )
        finally:
            text.detach()
        return None

    def in_table(self, table: Table, columns: Sequence[str]) -> Iterator[str]:
        own = {one.column.casefold(): {name.casefold() for name in one.conditions} for one in self._blinding.columns}
        for column in filter(None, columns):
            cells = table.text(column)
            distinct = list(dict.fromkeys(cells))
            names = own.get(column.casefold(), set())
            if names or self.in_text("\n".join(distinct)):
                for cell in distinct:
                    if hit := (0, _NAME) if cell.strip().casefold() in names else self.in_text(cell):
                        yield f"{table.where(cells.index(cell))} holds {hit[1]}, in column {column!r}"
                        break


def other_columns(table: Table, blinding: Blinding) -> list[str]:
    """Those that masking leaves as they are."""
    hidden = {name.casefold() for one in blinding.columns for name in (one.column, *one.attributes)}
    return [column for column in table.columns if column and column.casefold() not in hidden]


def telling_columns(table: Table, blinding: Blinding) -> Iterator[str]:
    """Warnings for columns that follow the arm so closely that they give it away."""
    import numpy as np

    design = {name.casefold() for name in (blinding.unit, *blinding.within, *(one.per for one in blinding.columns))}
    for blinded in (one for one in blinding.columns if table.has(one.column)):
        arms, arm = table.levels(blinded.column)
        for column in other_columns(table, blinding):
            values, value = table.levels(column)
            if column.casefold() in design or min(len(arms), len(values)) < 2 or len(table) < 3 * len(values):
                continue
            pairs = len(np.unique(arm * len(values) + value))
            follows_arm = pairs == len(arms) and len(table) >= 3 * len(arms)
            names_arm = pairs == len(values) and len(values) <= 4 * len(arms)
            if follows_arm or names_arm:
                yield f"{table.name}: column {column!r} may give the arm away; `mask --drop {column}` removes it"
