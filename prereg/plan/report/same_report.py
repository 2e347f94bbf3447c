"""Decides whether a stored report.json says what a computed report says, wording aside."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from msgspec import UNSET, Struct
from msgspec.structs import FieldInfo, fields

from prereg.plan.report.report_json import parse_strictly
from prereg.plan.report.report_schema import WORDING, Report
from prereg.plan.report.same_models import Leeway, leeway_of

_NUMBER = re.compile(r"\d+(?:[,.]\d+)*")
_EMPTY: tuple[object, ...] = (None, "", [], {})


def says_the_same(stored: bytes, computed: Report) -> bool:
    """Return True if no number, label or decision differs, is missing or is extra.

    Key order, spacing and the fields of WORDING play no part. A field that only one of the two
    has must be at its default, or empty:

        stored lacks "p":                                  differs
        stored lacks a later field, computed its default:  the same
        stored has an unknown "q": 0.01; "q": null:        differs; the same

    Numbers are equal to the last digit, but for those from a fitted model: see `same_models`.
    """
    try:
        return _Comparison(computed, Leeway()).same(parse_strictly(stored), computed)
    except ValueError:
        return False


class _Comparison(NamedTuple):
    """The computed report, and the leeway of the part of it that is being compared."""

    report: Report
    leeway: Leeway

    def same(self, stored: object, computed: object) -> bool:
        if isinstance(computed, Struct):
            inside = self._replace(leeway=leeway_of(computed, self.report) or self.leeway)
            return isinstance(stored, dict) and inside.same_object(stored, computed)
        if isinstance(computed, list):
            if not isinstance(stored, list) or len(stored) != len(computed):
                return False
            return all(map(self.same, stored, computed))
        # Python takes true for 1.
        if isinstance(stored, bool) != isinstance(computed, bool):
            return False
        return stored == computed

    def same_object(self, stored: dict[str, object], computed: Struct) -> bool:
        unread = dict(stored)
        config = computed.__struct_config__
        if config.tag_field and unread.pop(config.tag_field, None) != config.tag:
            return False

        for field in _fields_of(type(computed)):
            value = getattr(computed, field.name)
            if value is UNSET and field.name not in WORDING:
                continue
            if field.name in unread:
                agrees = self.same_field(field.name, unread.pop(field.name), value)
            else:
                agrees = field.name in WORDING or self.same(field.default, value)
            if not agrees:
                return False
        return all(value in _EMPTY for value in unread.values())

    def same_field(self, name: str, stored: object, computed: object) -> bool:
        if name in WORDING:
            return stored is None or isinstance(stored, str)
        if name == "library":  # The reader may have another version of it than the author had.
            return isinstance(stored, str)
        if name == "departures":
            return _numbers_in(stored) == _numbers_in(computed)
        if isinstance(stored, float) and isinstance(computed, float):
            return abs(stored - computed) <= self.leeway.of(name, computed)
        return self.same(stored, computed)


@cache
def _fields_of(kind: type[Struct]) -> tuple[FieldInfo, ...]:
    """Return a type's fields. msgspec would resolve its annotations anew for each object."""
    return fields(kind)


def _numbers_in(sentences: object) -> list[list[str]] | None:
    """Return the numbers of each sentence in a list, or None if it is no list of sentences."""
    if not isinstance(sentences, list) or not all(isinstance(each, str) for each in sentences):
        return None
    return [_NUMBER.findall(sentence) for sentence in sentences]
