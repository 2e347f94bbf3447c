"""The headers under which survey tools export a person's details.

They cover Qualtrics, REDCap, SurveyMonkey, LimeSurvey, KoboToolbox and online forms.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from prereg.checkout import addresses


class Detail(NamedTuple):
    """One kind of personal detail."""

    header: re.Pattern[str]  # matches the end of a header, as `words_of` spells it
    is_in: Callable[[str], object]  # true for a cell that holds such a detail


def _detail(header: str, is_in: Callable[[str], object]) -> Detail:
    return Detail(re.compile(rf"(?:^| )(?:{header})$"), is_in)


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
        re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{5}").match,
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


def words_of(header: str) -> str:
    """Return a header as lower-case words: "IPAddress" gives "ip address"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)", " ", header)
    words = " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
    # A second field of one kind is often numbered, as in `email_2`.
    return re.sub(r"(?<=[a-z]{3}) \d+$", "", words)


def details_to_seek(headers: set[str]) -> list[Detail]:
    """Return the kinds of detail, with those that only the table's other headers make known."""
    details = list(_DETAILS)
    if "ip address" in headers:
        details.append(_BARE_COORDINATE)
    if headers.issuperset(f"v {number}" for number in range(1, 11)):
        details.append(_OLD_QUALTRICS_NAME)
    return details


@lru_cache(maxsize=4096)  # Many small files have the same keys.
def is_known_header(text: str) -> bool:
    """Return True if a column with this header could hold a detail."""
    words = words_of(text)
    return any(detail.header.search(words) for detail in (*_DETAILS, _OLD_QUALTRICS_NAME))
