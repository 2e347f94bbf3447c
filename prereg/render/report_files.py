"""How the page shows each kind of file in a report."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from prereg.model.changes import Version
from prereg.model.review import Analysis

MOST_FILES = 100
MOST_CHARACTERS = 300_000
MOST_ROWS = 50
MOST_COLUMNS = 20

# About as many lines as a reader passes over on the way to the changes.
_ROOM_AT_THE_TOP = 60
_LINES_OF_A_PICTURE = 20
_LINES_OF_A_FRAME = 4
_LINE_LENGTH = 100

_REGISTERED = "As registered"
_REPORTED = "As reported"
_RUN_FOLDER = re.compile(r".*?/final/(?:as-registered/|before-corrections/)?")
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


class Copy(NamedTuple):
    """One version of a file, and each run that gave exactly this."""

    path: str
    version: Version
    labels: tuple[str, ...]  # such as "As registered"


class Files(NamedTuple):
    """The files of a report that one part of the page shows."""

    written: list[list[Copy]]  # the different versions of each file that the script wrote
    by_hand: dict[str, Version]
    made_blind: tuple[str, ...]

    @property
    def total(self) -> int:
        """Return how many files these are, however many versions each has."""
        return len(self.written) + len(self.by_hand) + len(self.made_blind)


def top_and_rest(analysis: Analysis) -> tuple[Files, Files]:
    """Return the files that stand at the top of the page as its results, and all others.

    Without a plan, the top has as many as fit. If runs differ, it has only the files that differ.
    The authors' own files never displace the script's.
    """
    top = Files([], {}, ())
    rest = Files([], {}, analysis.made_blind)
    room = 0 if analysis.claims else _ROOM_AT_THE_TOP
    written = _written(analysis)
    candidates = [copies for copies in written if differs(analysis, copies)] or written
    for copies in written:
        height = sum(_height(analysis, copy.version) for copy in copies)
        if height <= room and copies in candidates:
            top.written.append(copies)
            room -= height
        else:
            rest.written.append(copies)

    for path in in_reading_order(analysis.by_hand):
        version = analysis.by_hand[path]
        height = _height(analysis, version)
        if height <= room and not rest.written:
            top.by_hand[path] = version
            room -= height
        else:
            rest.by_hand[path] = version
    return top, rest


def differs(analysis: Analysis, copies: list[Copy]) -> bool:
    """Return True if a file has several versions, or the reported or registered run lacks it."""
    labels = copies[0].labels
    is_new = bool(analysis.as_registered) and _REGISTERED not in labels
    return len(copies) > 1 or is_new or _REPORTED not in labels


def _written(analysis: Analysis) -> list[list[Copy]]:
    """Return the versions of each file that the script wrote. The files that differ come first."""
    by_name: dict[str, dict[str, Copy]] = {}
    for label, files in _runs(analysis):
        for path, version in files.items():
            copies = by_name.setdefault(_RUN_FOLDER.sub("", path, count=1), {})
            equal = copies.get(version.digest, Copy(path, version, ()))
            shown_path = path if label == _REPORTED else equal.path
            copies[version.digest] = Copy(shown_path, version, (*equal.labels, label))
    in_order = [list(by_name[name].values()) for name in in_reading_order(by_name)]
    return sorted(in_order, key=lambda copies: not differs(analysis, copies))


def _runs(analysis: Analysis) -> Iterator[tuple[str, Mapping[str, Version]]]:
    yield _REGISTERED, analysis.as_registered
    yield _REPORTED, analysis.outputs
    yield "At the first look", analysis.first_look
    yield "Before corrections", analysis.before_corrections
    for tag, files in analysis.sealed_earlier.items():
        yield f"As sealed by {tag}", files


def _height(analysis: Analysis, version: Version) -> int:
    """Return about how many lines of the page a file takes."""
    pictures = len(analysis.pictures.get(version.digest, ()))
    text = version.text or ""
    lines = max(text.count("\n"), len(text) // _LINE_LENGTH)
    return _LINES_OF_A_FRAME + lines + pictures * _LINES_OF_A_PICTURE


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
