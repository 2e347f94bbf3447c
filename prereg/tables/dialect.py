"""Splits delimited text into rows, and finds the delimiter and the header that a file uses."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from prereg.model.errors import TableError
from prereg.tables import grid
from prereg.tables.charsets import LazyText
from prereg.tables.names import suffix

_DELIMITERS = "\t;,|"  # of two that fit equally well, the earlier wins
_SAMPLE_CHARACTERS = 100_000
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)


class TextRow(NamedTuple):
    line: int  # on which the row begins, counted from 1
    start: int  # the offset in the text at which it begins
    end: int  # the offset in the text at which the next row begins
    cells: list[str]


class DelimitedText(NamedTuple):
    """A file's text, with the rules that split it into rows and cells."""

    name: str
    file: LazyText
    delimiter: str
    start: int  # the offset of the first row, after any "sep=" line
    spaced: bool = False  # typed like `a, "b"`, where the space is no part of the cell

    @property
    def content(self) -> str:
        """Return the whole text. To read a long table needs only its first rows."""
        return self.file.whole

    def up_to(self, end: int) -> str:
        """Return the text before this offset, without decoding the rest."""
        return self.file.open().read(end)

    def rows(self, *, strict: bool = True) -> Iterator[TextRow]:
        """Yield every row, blank ones too. If `strict`, refuse quotes that are out of place."""
        end = self.start

        def lines() -> Iterator[str]:
            nonlocal end
            stream = self.file.open()
            stream.read(self.start)
            for line in stream:
                end += len(line)
                yield line

        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(
            lines(), delimiter=self.delimiter, strict=strict, skipinitialspace=self.spaced
        )
        first_line = 2 if self.start else 1
        line = first_line
        start = self.start
        try:
            for cells in reader:
                yield TextRow(line, start, end, cells)
                start = end
                line = first_line + reader.line_num
        except csv.Error:
            raise TableError(
                f"{self.name}, line {line}: "
                "a quoted cell is not closed, or has text after its closing quote",
                'put the whole cell in quotes, and write a quote inside it as ""',
            ) from None

    def offset(self, row: int) -> int:
        """Return the offset in the text at which this row begins."""
        if row == 0:
            return self.start
        return _nth(self.rows(strict=False), row - 1).end


class Layout(NamedTuple):
    """Where the table is in a file's text."""

    text: DelimitedText
    head: Sequence[grid.Row]  # the first rows, read leniently
    header: grid.Header

    def names(self) -> list[str]:
        """Return the header's cells, read strictly."""
        return _nth(self.text.rows(), self.header.row).cells

    def body(self) -> Iterator[TextRow]:
        """Yield the rows under the header that are not blank.

        In a table of one column, a line that holds "" is a row with an empty cell.
        """
        has_one_column = len(self.head[self.header.row]) == 1
        for row in islice(self.text.rows(), self.header.body, None):
            is_filled = any(map(str.strip, row.cells))
            if is_filled or (has_one_column and len(row.cells) == 1):
                yield row

    def line_of(self, row: int) -> int:
        """Return the line on which this row of the table begins."""
        return _nth(self.body(), row).line


class _Fit(NamedTuple):
    """How well a delimiter fits a file. Earlier fields count for more."""

    expected_columns: int
    splits_header: bool
    regular_rows: int = 0
    is_usual: bool = False


def usual_delimiter(name: str) -> str:
    """Return the delimiter that a file's name suggests."""
    return "\t" if suffix(name) == ".tsv" else ","


def find_layout(file: LazyText, name: str, expect: Sequence[str]) -> Layout:
    """Return the file's layout under the delimiter that fits best.

    That is the one that finds the most expected columns, and then the one that gives the most
    rows as wide as the header. A first line such as "sep=;" leaves no choice.
    """
    sample = file.open().read(_SAMPLE_CHARACTERS)
    sep_line = _SEP_LINE.match(sample)
    if sep_line:
        delimiters = [sep_line[1]]
        start = sep_line.end()
    else:
        delimiters = _possible_delimiters(sample, name)
        start = 0

    layouts = []
    for delimiter in delimiters:
        text = DelimitedText(name=name, file=file, delimiter=delimiter, start=start)
        if layout := _layout(text, expect):
            layouts.append(layout)
    if not layouts:
        raise grid.no_header(name)
    best = max(layouts, key=_fit)
    return best._replace(head=_head(best.text)) if best.text.spaced else best


def _possible_delimiters(sample: str, name: str) -> list[str]:
    delimiters = [delimiter for delimiter in _DELIMITERS if delimiter in sample]
    usual = usual_delimiter(name)
    if usual not in delimiters:
        delimiters.append(usual)
    return delimiters


def _head(text: DelimitedText) -> list[list[str]]:
    first_rows = islice(text.rows(strict=False), grid.HEAD_ROWS + grid.MOST_EXTRA_HEADERS)
    return [row.cells for row in first_rows]


def _layout(text: DelimitedText, expect: Sequence[str]) -> Layout | None:
    """Return the layout under one delimiter, or None if no header is found."""
    head = _head(text)
    header = grid.find_header(head, expect)
    if header is None:
        return None
    later_names = head[header.row][1:]
    if later_names and all(name.startswith(" ") for name in later_names):
        text = text._replace(spaced=True)
    return Layout(text, head, header)


def _fit(layout: Layout) -> _Fit:
    header = layout.header
    names = layout.head[header.row]
    if grid.extent(names) > 1:
        regular_rows = sum(len(row) == len(names) for row in layout.head[header.row :])
        return _Fit(header.matches, splits_header=True, regular_rows=regular_rows)
    is_usual = layout.text.delimiter == usual_delimiter(layout.text.name)
    return _Fit(header.matches, splits_header=False, is_usual=is_usual)


def _nth(rows: Iterator[TextRow], number: int) -> TextRow:
    return next(islice(rows, number, None))
