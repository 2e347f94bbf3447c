"""Finds the columns of a table that identify people.

A column counts in two cases:
1. Its header is one that survey tools give to a person's details, and some cell holds such a
   detail. So an empty or anonymized `RecipientEmail` does not count, nor does `phone` = "Android".
2. Whatever its header, at least half of its distinct values are addresses and nothing else.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from prereg.checkout import addresses
from prereg.checkout.personal_headers import Detail, details_to_seek, words_of
from prereg.model.blinding import HIDDEN_CELL
from prereg.model.study_file import StudyFile
from prereg.tables import Table
from prereg.tables.column import Cells
from prereg.tables.table import Column, fold

_SHORT_COLUMN = 5000  # rows; a longer one is first judged by a sample
_SAMPLE_BLOCKS = 16
_BLOCK_ROWS = 8
_ENOUGH_VALUES = 64
_MOST_LABEL_WORDS = 5  # "What is your first name?", but not "How much do you like your first name?"

# What stands in a cell in place of a detail. The last is Qualtrics's third header row.
_PLACEHOLDER = re.compile(
    r"(?i:[\W_]*|x{3,}|[\[<(]?(n/?a|nan|null|none|unknown|missing|not completed|true|false|yes|no"
    r"|anonymous|anonymi[sz]ed|redacted|removed|withheld|hidden|deleted)[\]>)]?|[0-9a-f]{32,})"
    rf'|{HIDDEN_CELL}|\{{"ImportId".*'
)
_VERSION_HEADER = re.compile(r"\b(version|ver|build|release|firmware|revision|section|oid)\b")


def personal_columns(table: Table, study: StudyFile) -> list[str]:
    """Return the columns that identify people, and that `public_columns` does not list."""
    public = {fold(column) for column in study.public_columns}
    headers = [words_of(column) for column in table.columns]
    details = details_to_seek(set(headers))
    found = []
    for column, header, part in zip(table.columns, headers, table.parts, strict=True):
        if fold(column) in public:
            continue
        titles = (header, _label(table, part))
        named = [detail for detail in details if any(map(detail.header.search, titles))]
        has_detail = _holds_a_detail(part.cells, len(table), header, named)
        if has_detail or _consists_of_addresses(part.cells, len(table), header):
            found.append(column)
    return list(dict.fromkeys(found))


def _label(table: Table, part: Column) -> str:
    """Return the words of a column's label, as a second header row or SPSS has it, if they are few.

    Of "Please tell us how to reach you - First name", only the end is the label.
    """
    if part.position is None:
        return ""
    _, _, label = table.origin.description(part.position).rpartition(" - ")
    words = words_of(label)
    return words if len(words.split()) <= _MOST_LABEL_WORDS else ""


def _holds_a_detail(cells: Cells, rows: int, header: str, named: Sequence[Detail]) -> bool:
    """Return True if any cell holds one of the details that the column's header names."""
    if not named:
        return False
    for written in _all_values(cells, rows):
        value = written.strip()
        if not any(detail.is_in(value) for detail in named):
            continue
        is_second_header = value.casefold().replace(" ", "") == header.replace(" ", "")
        if not is_second_header and not _PLACEHOLDER.fullmatch(value):
            return True
    return False


def _consists_of_addresses(cells: Cells, rows: int, header: str) -> bool:
    """Return True if at least half of the column's distinct values are addresses."""
    if not cells.holds("@.:+-"):
        return False
    values = _some_values(cells, rows)
    may_be_version = bool(_VERSION_HEADER.search(header))
    count = 0
    for value in values:
        is_ip_address = not may_be_version and addresses.is_plainly_ip_address(value)
        if is_ip_address or addresses.is_contact(value):
            count += 1
    if not count:
        return False
    filled = [value for value in values if not _PLACEHOLDER.fullmatch(value)]
    return 2 * count >= len(filled)


def _all_values(cells: Cells, rows: int) -> Iterator[str]:
    """Yield every value of the column. The first few cost nothing, and usually decide."""
    yield from cells.text(0, _ENOUGH_VALUES)
    if rows > _ENOUGH_VALUES:
        yield from _distinct(cells, rows)


def _some_values(cells: Cells, rows: int) -> list[str]:
    """Return a few dozen of the column's distinct values, from all over it."""
    sample: dict[str, None] = {}
    if rows > _SHORT_COLUMN:
        for start in range(0, rows, rows // _SAMPLE_BLOCKS):
            sample.update(dict.fromkeys(cells.text(start, start + _BLOCK_ROWS)))
    values = list(sample) if len(sample) >= _ENOUGH_VALUES else _distinct(cells, rows)
    step = max(1, len(values) // _ENOUGH_VALUES)
    return [value.strip() for value in values[::step]]


def _distinct(cells: Cells, rows: int) -> Sequence[str]:
    if rows > _SHORT_COLUMN:
        return cells.coded().values
    return list(dict.fromkeys(cells.text()))  # This spares a commit the import of numpy.
