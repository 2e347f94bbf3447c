"""Searches names and contents for what would tell a blind reader the condition."""

from __future__ import annotations

import codecs
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from prereg import tables
from prereg.model.blinding import Blinding
from prereg.model.errors import TableError
from prereg.tables import Table
from prereg.tables.table import Column, fold

if TYPE_CHECKING:
    from prereg.tables.column import Index

_CHUNK = 2**20
_OVERLAP = 2**10
_SAMPLE = 20_000
_NAME = "a condition's name"  # never which one: the message would be a leak itself
_EVERYWHERE = {"true", "false", "yes", "null", "none", "nan"}
_RARE = 7  # a shorter name turns up by chance in ids and in binary data
_LETTER = r"[^\W\d_\u2e80-\U0010ffff]"  # of a script that puts spaces between words


class Unsearchable(Exception):
    """A binary file, which may hold a name in any form."""


class _Needle(NamedTuple):
    what: str
    regex: re.Pattern[str]
    word: str = ""  # in lower case; empty for one of the study's own patterns


def _needles(name: str) -> Iterator[_Needle]:
    """A name as files spell it: in either Unicode form, escaped in JSON, or saved on Windows."""
    forms = {
        unicodedata.normalize(form, case)
        for case in (name, name.title(), name.upper())
        for form in ("NFC", "NFD")
    }
    forms |= {json.dumps(form)[1:-1] for form in forms}
    if name.encode("cp1252", "ignore").decode("cp1252") == name:
        forms.add(name.encode("cp1252").decode(errors="replace"))
    for word in {form.lower() for form in forms}:
        before, after = (
            (_LETTER, _LETTER) if len(word) >= _RARE else (rf"(?:{_LETTER}|\d)", rf"\d*{_LETTER}")
        )
        # The word comes first, which lets `re` skip ahead to it. The n of a written \n is no letter.
        alone = rf"(?!{after})(?:(?<!{before}.{{{len(word)}}})|(?<=\\[nrt].{{{len(word)}}}))"
        yield _Needle(_NAME, re.compile(re.escape(word) + alone), word)


def _hits(needles: Sequence[_Needle], text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    lowered = text.lower()
    for what, regex, word in needles:
        if word in lowered and (found := regex.search(lowered if word else text, start)):
            yield found.start(), what


def _first_lines(needles: Sequence[_Needle], stream: BinaryIO, encoding: str) -> dict[str, int]:
    """The line of the first hit of each kind, in constant memory."""
    text, found = io.TextIOWrapper(stream, encoding, "replace", newline=""), dict[str, int]()
    window, start, line = "", 0, 1
    try:
        while needles := [one for one in needles if one.what not in found]:
            window += (chunk := text.read(_CHUNK))
            # What begins near the end may be cut short, so it waits for the next chunk.
            end = len(window) - _OVERLAP * (len(chunk) == _CHUNK)
            for position, what in sorted(_hits(needles, window, start)):
                if position < end:
                    found.setdefault(what, line + window.count("\n", 0, position))
            if end == len(window):
                break
            window, start, line = (
                window[end - _OVERLAP :],
                _OVERLAP,
                line + window.count("\n", 0, end - _OVERLAP),
            )
    finally:
        text.detach()
    return found


class Search:
    def __init__(self, blinding: Blinding) -> None:
        self._blinding = blinding
        names = [name for blinded in blinding.columns for name in blinded.conditions]
        # "A", "0.5" or "none" is everywhere, so such names are looked for only in their own column, as attributes are.
        distinctive = [
            name
            for name in names
            if len(name.encode()) > 2
            and any(map(str.isalpha, name))
            and name.lower() not in _EVERYWHERE
        ]
        self._needs_columns = distinctive != names or any(
            blinded.attributes for blinded in blinding.columns
        )
        self._names = [needle for name in distinctive for needle in _needles(name)]
        self._patterns = [
            _Needle(f"a match of {pattern!r}", re.compile(pattern, re.IGNORECASE | re.MULTILINE))
            for pattern in blinding.leak_patterns
        ]

    def in_text(self, text: str) -> str:
        """What the first hit is, or ""."""
        return min(_hits(self._names + self._patterns, text), default=(0, ""))[1]

    def in_file(self, name: str, stream: BinaryIO) -> Iterator[str]:
        """A sentence for each leak."""
        if what := self.in_text(name):
            yield f"the path {name} holds {what}"
        start = stream.read(_OVERLAP)
        wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        packed = b"\0" in start and not wide
        stream.seek(0)
        if packed and not tables.is_table(name):
            if _first_lines(
                [one for one in self._names if len(one.word) >= _RARE], stream, "latin-1"
            ):
                yield f"{name} holds {_NAME}"
            raise Unsearchable
        encoding = json.detect_encoding(start) if wide else "utf-8"
        by_columns = (
            tables.is_table(name) and self._needs_columns
        )  # then the names need no pass of their own
        lines = (
            {}
            if packed
            else _first_lines(self._patterns + self._names * (not by_columns), stream, encoding)
        )
        if tables.is_table(name) and lines.keys() <= {_NAME} and (lines or packed or by_columns):
            stream.seek(0)
            try:
                table = tables.read(
                    stream.read(), name, expect=[one.column for one in self._blinding.columns]
                )
            except TableError:
                if packed:
                    raise Unsearchable from None
                stream.seek(0)
                lines = _first_lines(self._names, stream, encoding)
            else:
                yield from self.in_table(table)
                if what := self.in_text(_around(table)):
                    yield f"{name} holds {what}, outside its table"
                return
        yield from (f"{name}, line {line} holds {what}" for what, line in lines.items())

    def in_table(self, table: Table) -> Iterator[str]:
        coded = [one for one in self._blinding.columns if table.has(one.column)]
        own = {
            fold(name): tuple(values.values())
            for one in coded
            for name, values in one.attributes.items()
        }
        own |= {fold(one.column): one.conditions for one in coded}
        harmless = set(map(fold, self._blinding.leak_exclude_columns))
        for part in table.parts:
            needles = self._patterns + ([] if fold(part.name) in harmless else self._names)
            # Where rows have codes, a header such as "treatment" tells nothing, unless its column follows the code.
            named = next(_hits(needles, part.name), None)
            if named and (not coded or part.name in telling_columns(table, self._blinding)):
                yield f"{table.name} holds {named[1]}, in the header of column {part.name!r}"
            elif hit := _in_column(
                part, needles, set(map(fold, own.get(fold(part.name), ()))) - {""}
            ):
                yield f"{table.where(hit[0])} holds {hit[1]}, in column {part.name!r}"


def _in_column(part: Column, needles: Sequence[_Needle], whole: set[str]) -> tuple[int, str] | None:
    """The first row with a hit, or with a cell that is one of `whole`."""
    sample = part.cells.text(0, _SAMPLE)
    if not whole and len(set(sample)) > _SAMPLE / 2 and all(one.word for one in needles):
        # A long column of many values is asked first, which spares a Python string for each cell.
        words = "|".join(re.escape(one.word) for one in needles)
        if not needles or part.cells.find(f"(?is).*(?:{words}).*") is None:
            return None
    cells = part.cells.coded()
    if whole or any(_hits(needles, "\n".join(cells.values))):
        for level, cell in enumerate(cells.values):
            if (
                hit := (0, "a condition's name or attribute")
                if fold(cell) in whole
                else next(_hits(needles, cell), ())
            ):
                return int((cells.positions == level).argmax()), hit[1]
    return None


def _around(table: Table) -> str:
    """What a file holds besides its table: title rows, other sheets, or JSON values beside the rows."""
    source, found = vars(table.origin), list[object]()
    if header := source.get("header"):
        sheets = {
            title: [[cell.text for cell in row] for row in rows]
            for title, rows in source.get("sheets", {}).items()
        }
        rows = source.get("head") or sheets.pop(source["title"])
        found += [source.get("title"), rows[: header.row], sheets]
    level = source.get("wrapper") or {}
    for step in source.get("path", ()):
        found.append({key: value for key, value in level.items() if key != step})
        level = level[step]
    return json.dumps(found, default=bytes.decode, ensure_ascii=False)


def without_conditions(table: Table, blinding: Blinding) -> Table:
    """The table as masking leaves it, but with a mere number for each condition."""
    for blinded in (one for one in blinding.columns if table.has(one.column)):
        names, rows = table.levels(blinded.column)
        numbers = tables.Coded([f"#{number}" for number in range(len(names))], rows)
        table = table.changed(
            {blinded.column: numbers}, [name for name in blinded.attributes if table.has(name)]
        )
    return table


def telling_columns(table: Table, blinding: Blinding, *, coded: bool = True) -> Iterator[str]:
    """Those that follow the arm so closely that they give it away. A code means one arm only within its stratum."""
    import numpy as np

    def count(*columns: Index) -> int:
        return len(np.unique(np.ravel_multi_index(columns, [_SAMPLE] * len(columns))))

    rows = np.random.default_rng(0).choice(len(table), min(len(table), _SAMPLE), replace=False)
    sample = {fold(part.name): (part.name, part.cells.select(rows).coded()) for part in table.parts}
    design = [
        name
        for one in blinding.columns
        for name in (one.column, one.per, blinding.unit, *blinding.within)
    ]
    others = [sample[key] for key in sample if key not in map(fold, filter(None, design))]
    for blinded in (one for one in blinding.columns if table.has(one.column)):
        arm = sample[fold(blinded.column)][1].positions
        stratum = (
            sample[fold(blinded.per)][1].positions
            if coded and blinded.per and table.has(blinded.per)
            else 0 * arm
        )
        strata, arms = count(stratum), count(stratum, arm)
        for name, cells in others if len(rows) >= 3 * arms > 3 * strata else ():
            blank = np.array([not cell.strip() for cell in cells.values], np.intp)[cells.positions]
            for value in (cells.positions, blank):
                values, pairs = count(stratum, value), count(stratum, arm, value)
                if values > strata and (
                    pairs == arms or pairs == values <= min(4 * arms, len(rows) // 3)
                ):
                    yield name
                    break
