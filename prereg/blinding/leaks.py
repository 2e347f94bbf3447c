"""Searches names and contents for what would tell a blind reader the condition."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from prereg import tables
from prereg.blinding.needles import (
    A_NAME,
    ESCAPE,
    Needle,
    first_lines,
    for_name,
    for_pattern,
    hits,
    is_distinctive,
)
from prereg.blinding.phrases import Phrases
from prereg.blinding.telling import SAMPLE_ROWS, telling_columns
from prereg.model.blinding import ROW_CODE, BlindedColumn, Blinding
from prereg.model.errors import TableError, UsageError
from prereg.model.patterns import Patterns
from prereg.model.study_file import StudyFile
from prereg.tables import Table
from prereg.tables.column import Cells
from prereg.tables.table import fold

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_FIRST_BYTES = 2**10  # these tell text from binary data
# These formats need not have a NUL byte near their start: PDF, pickle, gzip, bzip2, xz and zstd.
_BINARY_START = re.compile(rb"%PDF-|\x80[\x02-\x05]|\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd")
_BATCH = 256  # so many cells are searched at once, and singly only if that finds something
# Any cell but a blank, a row's code or a hidden cell. Arrow cannot negate a pattern.
_NO_CODE = r"(?s)[^RNT].*|.{1,32}|..*[^0-9a-f].*"


class Unsearchable(Exception):
    """A file is binary, so it may hold a name in any form, and cannot be given dummy labels."""


class _CellLeak(NamedTuple):
    position: int  # among the column's distinct values
    what: str


class Search:
    """Searches paths, files and tables for one study's condition names and leak patterns."""

    def __init__(self, blinding: Blinding) -> None:
        self._blinding = blinding
        self._phrases = Phrases(blinding)
        self._patterns = [for_pattern(pattern) for pattern in blinding.leak_patterns]
        self._names: list[Needle] = []
        # Attributes, and names that are not distinctive, are looked for only in their own column.
        self._needs_columns = False
        for blinded in blinding.columns:
            if blinded.attributes:
                self._needs_columns = True
            for name in blinded.conditions:
                if is_distinctive(name):
                    self._names += for_name(name)
                else:
                    self._needs_columns = True

    def in_text(self, text: str) -> str:
        """Return what the first hit in the text is, or "" if there is none."""
        first = min(hits(self._names + self._patterns, text), default=None)
        return first.what if first else ""

    def in_file(self, name: str, stream: BinaryIO) -> Iterator[str]:
        """Yield a sentence for each leak in a file's path and content.

        For a binary file that cannot be read and written as a table, then raise Unsearchable.
        """
        if what := self.in_text(name):
            yield f"the path {name} holds {what}"
        yield from self.in_content(name, stream)

    def in_content(self, name: str, stream: BinaryIO) -> Iterator[str]:
        """Do what `in_file` does, but leave the path aside."""
        encoding = _text_encoding(stream.read(_FIRST_BYTES))
        is_table = tables.is_table(name)
        if not tables.can_write(name):
            yield from self._in_binary_table(name, stream)
        elif encoding and is_table:
            yield from self._in_text_table(name, stream, encoding)
        elif encoding:
            yield from _sentences(name, first_lines(self._patterns + self._names, stream, encoding))
        elif is_table:
            yield from self._in_binary_table(name, stream)
        else:
            yield from self._in_binary_file(name, stream)

    def _in_binary_file(self, name: str, stream: BinaryIO) -> Iterator[str]:
        long_names = [needle for needle in self._names if needle.is_rare]
        if first_lines(long_names, stream, "latin-1"):
            yield f"{name} holds {A_NAME}"
        raise Unsearchable

    def _in_binary_table(self, name: str, stream: BinaryIO) -> Iterator[str]:
        table = self._read_table(name, stream)
        if table is None:
            raise Unsearchable
        yield from self._in_and_around(name, table)
        if not tables.can_write(name):
            raise Unsearchable

    def _in_text_table(self, name: str, stream: BinaryIO, encoding: str) -> Iterator[str]:
        """Search a table as plain text, and column by column only where that can change the answer.

        A match of a pattern is a leak wherever it is. A name may be harmless where it stands.
        """
        if self._needs_columns:
            # The columns are searched in any case, so the names need no pass of their own.
            lines = first_lines(self._patterns, stream, encoding)
        else:
            lines = first_lines(self._patterns + self._names, stream, encoding)
            if not lines:
                return
        if any(what != A_NAME for what in lines):
            yield from _sentences(name, lines)
            return

        table = self._read_table(name, stream)
        if table is None:
            yield from _sentences(name, first_lines(self._names, stream, encoding))
        else:
            yield from self._in_and_around(name, table)

    def _read_table(self, name: str, stream: BinaryIO) -> Table | None:
        """Return the file's table, or None if it cannot be read as one."""
        stream.seek(0)
        expect = [blinded.column for blinded in self._blinding.columns]
        try:
            return tables.read(stream.read(), name, expect=expect)
        except TableError:
            return None

    def _in_and_around(self, name: str, table: Table) -> Iterator[str]:
        yield from self.in_table(table)
        if what := self.in_text(self._phrases.without_lists(table.surroundings())):
            yield f"{name} holds {what}, outside its table"

    def in_table(self, table: Table) -> Iterator[str]:
        """Yield a sentence for the first leak in each column, in its header or its cells."""
        forbidden = _forbidden_cells(_blinded_columns_in(table, self._blinding))
        for part in table.parts:
            needles = self._needles_for(part.name)
            in_header = next(hits(needles, self._phrases.without_lists(part.name)), None)
            if in_header and self._header_tells(table, part.name):
                yield f"{table.name} holds {in_header.what}, in the header of column {part.name!r}"
                continue
            forbidden_here = forbidden.get(fold(part.name), set())
            if _is_plainly_clean(part.cells, needles, forbidden_here):
                continue
            coded = part.cells.coded()
            if leak := next(_leaks(coded.values, needles, forbidden_here), None):
                row = int((coded.positions == leak.position).argmax())
                yield f"{table.where(row)} holds {leak.what}, in column {part.name!r}"

    def named_rows(self, table: Table, column: str) -> NDArray[np.bool_]:
        """Return for each row whether its cell in this column is a leak.

        If several columns have this name, a leak in any of them counts.
        """
        import numpy as np

        table.require_column(column)
        needles = self._needles_for(column)
        forbidden = _forbidden_cells(_blinded_columns_in(table, self._blinding))
        forbidden_here = forbidden.get(fold(column), set())
        is_named = np.zeros(len(table), dtype=np.bool_)
        for part in table.parts_named(column):
            if _is_plainly_clean(part.cells, needles, forbidden_here):
                continue
            coded = part.cells.coded()
            positions = [leak.position for leak in _leaks(coded.values, needles, forbidden_here)]
            is_named |= np.isin(coded.positions, positions)
        return is_named

    def _needles_for(self, column: str) -> list[Needle]:
        if fold(column) in map(fold, self._blinding.leak_exclude_columns):
            return self._patterns
        return self._patterns + self._names

    def _header_tells(self, table: Table, column: str) -> bool:
        """Return True if a condition's name in this column's header is a leak.

        Where rows have codes, a header such as "treatment" tells nothing, unless its column
        follows the code.
        """
        if not _blinded_columns_in(table, self._blinding):
            return True
        return column in columns_that_follow_a_code(table, self._blinding)


def _text_encoding(first_bytes: bytes) -> str | None:
    """Return the encoding in which to search a file that begins so, or None if it is binary."""
    if first_bytes.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return json.detect_encoding(first_bytes)
    if b"\0" in first_bytes or _BINARY_START.match(first_bytes):
        return None
    return "utf-8"


def text_of(data: bytes) -> str:
    """Return the text of a file, or "" if it is binary."""
    encoding = _text_encoding(data[:_FIRST_BYTES])
    return data.decode(encoding, "replace") if encoding else ""


def exclusions(study: StudyFile, folder: str, further: Sequence[str] = ()) -> Patterns:
    """Return the patterns of `leak_exclude`, and any further ones, as seen from a folder."""
    assert study.blinding
    try:
        return Patterns([*study.blinding.leak_exclude, *further], folder, ignore_case=True)
    except ValueError as error:
        raise UsageError(f"a pattern in `leak_exclude` or --exclude {error}") from None


def columns_that_follow_a_code(table: Table, blinding: Blinding) -> list[str]:
    """Return the columns that follow a shared code. Nothing can be seen to follow a row's own."""
    shared = []
    for blinded in _blinded_columns_in(table, blinding):
        if table.parts_named(blinded.column)[0].cells.find(ROW_CODE) is None:
            shared.append(blinded)
    return list(dict.fromkeys(telling_columns(table, blinding._replace(columns=tuple(shared)))))


def _sentences(name: str, lines: Mapping[str, int]) -> Iterator[str]:
    for what, line in lines.items():
        yield f"{name}, line {line} holds {what}"


def _blinded_columns_in(table: Table, blinding: Blinding) -> list[BlindedColumn]:
    return [blinded for blinded in blinding.columns if table.has(blinded.column)]


def _forbidden_cells(blinded_columns: Sequence[BlindedColumn]) -> dict[str, set[str]]:
    """Return the cells that are a leak in one column only, by that column. All are folded.

    They are the conditions in a blinded column, and an attribute's values in its own column.
    """
    forbidden = {}
    for blinded in blinded_columns:
        for attribute, value_of in blinded.attributes.items():
            forbidden[fold(attribute)] = set(map(fold, value_of.values())) - {""}
    for blinded in blinded_columns:
        forbidden[fold(blinded.column)] = set(map(fold, blinded.conditions)) - {""}
    return forbidden


def _leaks(
    values: Sequence[str], needles: Sequence[Needle], forbidden: set[str]
) -> Iterator[_CellLeak]:
    """Yield each value that has a hit or is one of `forbidden`, in order."""
    for start in range(0, len(values), _BATCH):
        batch = values[start : start + _BATCH]
        has_hit = any(hits(needles, "\n".join(batch)))
        if not has_hit and not forbidden:
            continue
        for position, cell in enumerate(batch, start):
            if forbidden and fold(cell) in forbidden:
                yield _CellLeak(position, "a condition's name or attribute")
            elif has_hit and (hit := next(hits(needles, cell), None)):
                yield _CellLeak(position, hit.what)


def _is_plainly_clean(cells: Cells, needles: Sequence[Needle], forbidden: set[str]) -> bool:
    """Return True if a quick search shows that no cell is a leak. False leaves that open.

    This spares a long column of many values a Python string for each cell. It does not look for a
    study's own patterns, which Arrow may not understand.
    """
    if not needles and not forbidden:
        return True
    distinct = set(cells.text(0, SAMPLE_ROWS))
    if len(distinct) <= SAMPLE_ROWS / 2:
        return False
    if forbidden or not all(needle.word for needle in needles):
        return cells.find(_NO_CODE) is None
    words = "|".join(re.escape(needle.word) for needle in needles)
    return cells.find(f"(?is).*(?:{words}|{ESCAPE}).*") is None
