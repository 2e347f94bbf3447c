"""Tells whether a file that an analysis wrote repeats single rows of external data.

A file that is wrongly kept out of git costs a copy by hand, and one that wrongly enters it stays
for good. So a doubt counts against the file. docs/people.md lists what is caught and what is not.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby

from prereg import tables
from prereg.documents import document_text, is_document
from prereg.model.errors import TableError
from prereg.model.study_file import StudyFile
from prereg.tables import Table
from prereg.tables.names import fold, suffix
from prereg.tables.rows import BLANK, value_of

_MANY = 10  # A column with this many different values can tell people apart.
_LONG = 50  # rows; no summary is taken to be this long
_QUOTED_WORDS = 6
_OPENING = 200  # characters of a cell, in which its first words are sought

_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp", ".bmp", ".eps", ".emf")
_LAID_OUT = (".pdf", ".svg", ".html", ".htm")  # Their lines are not rows.
_ID = re.compile(r"(?=.*[^\W\d_])(?=.*[\d_])(?!-?\d+e-?\d+$)[\w-]{3,}")  # P01, R_abc; not 1e-05
_TOKEN = re.compile(r"[\w-]+")
_WORD = re.compile(r"[^\W\d_]+")
_FIELD = re.compile(r'"[^"]*"|[^\s,;|&]+')
_EMBEDDED = re.compile(r"base64,[\w+/=]+")

_UNSEARCHED = "cannot be searched for rows of the external data"
_AS_LONG = "is long enough to hold a row for each unit of the external data"
_REPEATS = "repeats rows of the external data"
_QUOTES = "quotes ids or free text of the external data"


class ExternalRows:
    """What a study's external tables hold about single rows, but for its `public_columns`."""

    def __init__(self, study: StudyFile, read: Sequence[Table], *, is_whole: bool = True) -> None:
        """Without `is_whole`, some tables were too large to read, and any table may repeat them."""
        self._is_whole = is_whole
        self._public = {fold(column) for column in study.public_columns}
        self._values: dict[str, set[str]] = {}  # by folded column
        rows: dict[str, int] = {}
        for table in read:
            for part in table.parts:
                name = fold(part.name)
                self._values.setdefault(name, set()).update(part.cells.coded().values)
                rows[name] = rows.get(name, 0) + len(table)

        self._telling = set()
        for name, values in self._values.items():
            tells_rows_apart = len(values) >= _MANY or len(values) == rows[name] > 1
            if tells_rows_apart and name not in self._public:
                self._telling.add(name)
        cells = {cell.strip() for name in self._telling for cell in self._values[name]}
        self._ids = {cell for cell in cells if len(cell) < _OPENING and _ID.fullmatch(cell)}
        self._openings = {tuple(_words(cell[:_OPENING])[:_QUOTED_WORDS]) for cell in cells}

        # With 30 people in 6,000 rows, a table of 30 rows has one for each person.
        keys = self._telling.intersection(map(fold, study.key))
        units = min([len(self._values[name]) for name in keys], default=sum(map(len, read)))
        self._long = min(max(units // 2, _MANY), _LONG) if read else _LONG

    def is_named_in(self, path: str) -> bool:
        """Return True if a file is named after an id, as "plots/fit_P01.png" is."""
        return any(each in path for each in self._ids)

    def objection_to(self, path: str, data: bytes) -> str:
        """Return why a file must stay out of git, as a phrase with its verb, or ""."""
        if self.is_named_in(path):
            return "is named after an id of the external data"
        if suffix(path) in _PICTURES:
            return ""
        if is_document(path):
            text = document_text(path, data).text
            if text is None:
                return "" if suffix(path) == ".pdf" else _UNSEARCHED  # A figure may have no text.
            return self._objection_to_text(path, text)

        table = table_in(path, data)
        is_binary = b"\0" in data
        if table is None:
            return _UNSEARCHED if is_binary else self._objection_to_text(path, _text(data))
        if table.origin.format in ("workbook", "r", "inspect") and table.has_surroundings:
            return _UNSEARCHED
        if self._is_public(table):
            return ""
        if is_binary:
            cells = [cell for part in table.parts for cell in part.cells.coded().values]
            text = "\n".join([*table.columns, *cells, table.surroundings()])
        else:
            text = _text(data)
        return self._objection_to_table(table) or self._objection_to_text(path, text, is_table=True)

    def _is_public(self, table: Table) -> bool:
        is_bare = table.origin.format == "parquet" or not table.has_surroundings
        return is_bare and bool(self._public) and self._public.issuperset(_named_columns(table))

    def _objection_to_table(self, table: Table) -> str:
        copied = set()
        for part in table.parts:
            if self._is_copied(fold(part.name), part.cells.coded().values):
                copied.add(fold(part.name))
        has_nothing_else = len(copied) > 1 and copied.issuperset(_named_columns(table))
        if has_nothing_else or copied & self._telling:
            return _REPEATS
        if len(table) >= self._long:
            return _AS_LONG
        return "" if self._is_whole else "may repeat external tables that are too large to compare"

    def _is_copied(self, column: str, cells: Iterable[str]) -> bool:
        """Return True if most values of a column are in the external column of the same name."""
        if column not in self._values:
            return False
        own = set(map(value_of, cells)) - {BLANK}
        found = own.intersection(map(value_of, self._values[column]))
        return 2 * len(found) > len(own)

    def _objection_to_text(self, path: str, text: str, *, is_table: bool = False) -> str:
        plain = _EMBEDDED.sub("", text).replace("\\_", "_")  # as Markdown and LaTeX write it
        if not self._ids.isdisjoint(_TOKEN.findall(plain)):
            return _QUOTES
        words = _words(plain)
        for start in range(len(words) - _QUOTED_WORDS + 1):
            if tuple(words[start : start + _QUOTED_WORDS]) in self._openings:
                return _QUOTES

        length = 0
        if suffix(path) == ".json":
            with suppress(ValueError, RecursionError):
                length = _longest_list(json.loads(text))
        if not is_table and suffix(path) not in _LAID_OUT:
            length = max(length, _longest_listing(text))
        return _AS_LONG if length >= self._long else ""


def table_in(path: str, data: bytes, expect: Sequence[str] = ()) -> Table | None:
    """Return the table that a file holds, or None if it holds none that can be read."""
    if tables.is_table(path):
        with suppress(TableError):
            return tables.read(data, path, expect=expect)
    return None


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _named_columns(table: Table) -> set[str]:
    """Return the folded columns, but for the one without a name in which R numbers the rows."""
    return set(map(fold, table.columns)) - {""}


def _longest_list(value: object) -> int:
    """Return the number of items in the longest list or object of a JSON value."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return 0
    return max([len(value), *map(_longest_list, value)])


def _longest_listing(text: str) -> int:
    """Return the most successive lines that hold a digit and the same number of fields."""
    widths = []
    for line in text.splitlines():
        widths.append(len(_FIELD.findall(line)) if re.search(r"\d", line) else 0)
    return max([len(list(run)) for width, run in groupby(widths) if width], default=0)
