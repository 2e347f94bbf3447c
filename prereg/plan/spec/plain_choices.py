"""Turns choices into the plain values that a record can hold."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

import msgspec
from msgspec.structs import asdict

from prereg.plan.spec.expression import Expression, show

Choices = dict[str, object]


def applicable(fields: Mapping[str, object]) -> Choices:
    """Return the fields as plain values, without the empty ones, which do not apply."""
    choices = {}
    for key, value in fields.items():
        if value not in (None, "", (), [], {}):
            choices[key] = _plain(value)
    return choices


def _plain(value: object) -> object:
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, Fraction):
        return show(value)
    if isinstance(value, msgspec.Struct):
        return applicable(asdict(value))
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value
