"""Finds the columns of a table that identify people.

A column counts in two cases:
1. Its header is one that survey tools give to a person's details, and some cell holds such a
   detail. So an empty or anonymized `RecipientEmail` does not count, nor does `phone` = "Android".
2. Whatever its header, at least half of its distinct values are addresses and nothing else.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from prereg.checkout import addresses
from prereg.model.blinding import HIDDEN_CELL
from prereg.model.study_file import StudyFile
from prereg.tables import Table
from prereg.tables.column import Cells
from prereg.tables.table import fold

_SHORT_COLUMN = 5000  # rows; a longer one is first judged by a sample
_SAMPLE_BLOCKS = 16
_BLOCK_ROWS = 8
_ENOUGH_VALUES = 64

# What stands in a cell in place of a detail. The last is Qualtrics's third header row.
_PLACEHOLDER = re.compile(
    r"(?i:[\W_]*|x{3,}|[\[<(]?(n/?a|nan|null|none|unknown|missing|not completed|true|false|yes|no"
    r"|anonymous|anonymi[sz]ed|redacted|removed|withheld|hidden|deleted)[\]>)]?|[0-9a-f]{32,})"
    rf'|{HIDDEN_CELL}|\{{"ImportId".*'
)


class _Detail(NamedTuple):
    """One kind of personal detail."""

    header: re.Pattern[str]  # matches the end of a header, as `_words` spells it
    is_in: Callable[[str], object]  # true for a cell that holds such a detail


def _detail(header: str, is_in: Callable[[str], object]) -> _Detail:
    return _Detail(re.compile(rf"(?:^| )(?:{header})$"), is_in)


_NAME = re.compile(r"(?=.*[^\W\d_])[^/]{1,80}").fullmatch
_DEGREES = re.compile(r"[-+]?\d{1,3}[.,]\d{2,}").match
_PERSON = "participant|respondent|recipient|patient|parent|guardian|contact|your"
_DETAILS = (
    _detail(r"e ?mail( ?address)?|^user ?name", addresses.EMAIL.search),
    _detail(r"ip( ?v ?[46])?( ?addr(ess)?)?|remote addr", addresses.is_ip_address),
    _detail(r"(recipient)?(first|last|middle|given|family|maiden|sur|fore) ?name", _NAME),
    _detail(rf"^full ?name|^[fl] ?name|^name (first|last)|({_PERSON})( full)? ?name", _NAME),
    _detail(r"redcap survey identifier|^survey identifier", _NAME),
    _detail(r"(location|gps|geo ?point|geo ?location) ?(lat(itude)?|lon(g|gitude)?)", _DEGREES),
    _detail(r"^(gps|geo ?point|geo ?location)", _DEGREES),
    _detail(
        r"((tele|cell ?|mobile ?)?phone|mobile)( ?(number|no|home|work|cell))?",
        re.compile(r"\+?(?:[ ()./-]*\d){7,15}(?: ?(?:x|ext\.?) ?\d+)?").fullmatch,
    ),
    _detail(
        rf"^address|(street|home|postal|mailing|{_PERSON}) ?address|street city state zip",
        re.compile(r"(?s)(?=.*\d)(?=.*[^\W\d_]).*\s").match,
    ),
    _detail(
        r"dob|date ?of ?birth|birth ?date",
        re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{8}").match,
    ),
    _detail(
        r"ssn|mrn|(social security|medical record|nhs|passport) (number|no)",
        re.compile(r"\d(?:[ -]?\d){3}").search,
    ),
)
# Beside an IP address these locate a respondent. Elsewhere they may locate a tree.
_BARE_COORDINATE = _detail(r"^(lat|latitude|lon|lng|long|longitude)", _DEGREES)
# Qualtrics's older export numbers its own columns. V3 holds "Last, First".
_OLD_QUALTRICS_NAME = _detail(r"^v 3", re.compile(r"[^\W\d_][^,]{0,40}, [^,]{1,40}").fullmatch)
_VERSION_HEADER = re.compile(r"\b(version|ver|build|release|firmware|revision|section|oid)\b")


def personal_columns(table: Table, study: StudyFile) -> list[str]:
    """Return the columns that identify people, and that `public_columns` does not list."""
    public = {fold(column) for column in study.public_columns}
    headers = [_words(column) for column in table.columns]
    details = _details_to_seek(set(headers))
    found = []
    for column, header, part in zip(table.columns, headers, table.parts, strict=True):
        if fold(column) in public:
            continue
        named = [detail for detail in details if detail.header.search(header)]
        has_detail = _holds_a_detail(part.cells, len(table), header, named)
        if has_detail or _consists_of_addresses(part.cells, len(table), header):
            found.append(column)
    return list(dict.fromkeys(found))


def _words(header: str) -> str:
    """Return a header as lower-case words: "IPAddress" gives "ip address"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)", " ", header)
    words = " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
    # A second field of one kind is often numbered, as in `email_2`.
    return re.sub(r"(?<=[a-z]{3}) \d+$", "", words)


def _details_to_seek(headers: set[str]) -> list[_Detail]:
    """Return the kinds of detail, with those that only the table's other headers make known."""
    details = list(_DETAILS)
    if "ip address" in headers:
        details.append(_BARE_COORDINATE)
    if headers.issuperset(f"v {number}" for number in range(1, 11)):
        details.append(_OLD_QUALTRICS_NAME)
    return details


def _holds_a_detail(cells: Cells, rows: int, header: str, named: Sequence[_Detail]) -> bool:
    """Return True if any cell holds one of the details that the column's header names."""
    if not named:
        return False
    for written in _distinct(cells, rows):
        value = written.strip()
        if not any(detail.is_in(value) for detail in named):
            continue
        is_second_header = _words(value).replace(" ", "") == header.replace(" ", "")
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
