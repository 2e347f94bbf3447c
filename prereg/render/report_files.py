"""How the page shows each kind of file in a report."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

from prereg.model.changes import Version
from prereg.model.review import Analysis

MOST_FILES = 100
MOST_CHARACTERS = 300_000
MOST_ROWS = 50
MOST_COLUMNS = 20

# About as much as a reader passes over on the way to the changes.
_BRIEF_FILES = 4
_BRIEF_PICTURES = 2
_BRIEF_LINES = 80

_FORMATTED = (".md", ".html", ".htm")
_DOCUMENTS = (*_FORMATTED, ".pdf", ".docx", ".txt")
_IMAGES = (".png", ".jpg", ".jpeg", ".svg")
_TABLES = (".csv", ".tsv")


class Excerpt(NamedTuple):
    """The first rows and columns of a table, and how many it has."""

    header: list[str]
    rows: list[list[str]]
    all_rows: int
    all_columns: int


def in_reading_order(paths: Iterable[str]) -> list[str]:
    """Return the documents, the figures, the tables, and then all other files."""
    return sorted(paths, key=lambda path: (_rank(path), path))


def _rank(path: str) -> int:
    kinds = (_DOCUMENTS, _IMAGES, _TABLES)
    for rank, suffixes in enumerate(kinds):
        if path.lower().endswith(suffixes):
            return rank
    return len(kinds)


def is_formatted(path: str) -> bool:
    """Return True if the file's text is Markdown."""
    return path.lower().endswith(_FORMATTED)


def file_count(analysis: Analysis) -> int:
    """Return how many files of the report the page shows or names."""
    return len(_versions(analysis)) + len(analysis.made_blind)


def is_brief(analysis: Analysis) -> bool:
    """Return True if the report's files would not push the rest of the page out of sight."""
    lines = 0
    pictures = 0
    for version in _versions(analysis):
        lines += (version.text or "").count("\n")
        pictures += len(analysis.pictures.get(version.digest, ()))
    has_few_files = file_count(analysis) <= _BRIEF_FILES
    return has_few_files and pictures <= _BRIEF_PICTURES and lines <= _BRIEF_LINES


def _versions(analysis: Analysis) -> list[Version]:
    groups = [analysis.outputs, analysis.as_registered, analysis.before_corrections]
    groups += [analysis.by_hand, *analysis.sealed_earlier.values()]
    return [version for files in groups for version in files.values()]


def excerpt(path: str, text: str) -> Excerpt | None:
    """Return the start of a CSV or TSV file, or None unless each cell has one sure heading."""
    if not path.lower().endswith(_TABLES):
        return None
    text = text.removeprefix("\ufeff")
    first_line = text.partition("\n")[0]
    delimiter = max(",;\t", key=first_line.count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        lines = [cells for cells in reader if cells]
    except csv.Error:
        return None
    if len({len(cells) for cells in lines}) != 1:
        return None
    header, *rows = lines
    shown = [cells[:MOST_COLUMNS] for cells in rows[:MOST_ROWS]]
    return Excerpt(header[:MOST_COLUMNS], shown, len(rows), len(header))
