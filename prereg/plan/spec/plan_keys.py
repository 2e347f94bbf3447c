"""Typed access to the tables under [plan], with errors that know the path of their key."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, TypeVar

from prereg.plan.spec.expression import TRUTH, Expression, Kinds, Names
from prereg.plan.spec.expression_kinds import undeclared
from prereg.plan.spec.expression_parser import parse
from prereg.studyfile.fields import Fields

Choice = TypeVar("Choice", bound=str)

_NUMBER_AS_TEXT = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30}|/[1-9][0-9]{0,30})?")
_RESERVED_WORDS = ("and", "or", "not", "in", "true", "false")


class WrongKey(ValueError):
    """A key of the plan is missing, is unknown, or holds what it cannot."""

    def __init__(self, path: Names, why: str) -> None:
        super().__init__(f"`{'.'.join(path)}` {why}")
        self.path = path


class Keys(Fields):
    """One table of the plan. It remembers which keys were asked for, and raises WrongKey."""

    def __init__(self, table: Mapping[str, Any], path: Names) -> None:
        super().__init__(table, ".".join(path) + ".")
        self.path = path

    def wrong(self, key: str, why: str) -> ValueError:
        return WrongKey((*self.path, key), why)

    def table(self, key: str, *, required: bool = False) -> Keys:
        """Return the table under a key, which is empty if an optional key is absent."""
        return Keys(self.get(key, dict, None if required else {}), (*self.path, key))

    def named_tables(self, key: str) -> dict[str, Keys]:
        """Return the tables under a key by their names."""
        table = self.table(key)
        return {name: table.table(name) for name in table.raw}

    def unread(self) -> list[str]:
        """Return the keys that are written and were never asked for."""
        return self._unknown()

    def allow(self, key: str) -> None:
        """Count a key as known without reading it."""
        self._known.append(key)

    def has(self, key: str) -> bool:
        """Return True if the key is written, and count it as known."""
        self.allow(key)
        return key in self.raw

    def choice(
        self, key: str, choices: Collection[Choice], default: Choice | None = None
    ) -> Choice:
        """Return one of the choices, or the default. Without a default the key is required."""
        if default is None and not self.has(key):
            self._refuse_misspelling(key)
            raise self.wrong(key, f"is missing; it takes {', '.join(choices)}")
        written = self.get(key, str, default)
        for choice in (*choices, default):
            if choice is not None and choice == written:
                return choice
        raise self.wrong(key, f"is {written!r}; here it takes {', '.join(choices)}")

    def whole(self, key: str, low: int, high: int, *, default: int | None = None) -> int:
        """Return a whole number from `low` to `high`. Without a default the key is required."""
        value = self.get(key, int, default)
        if key in self.raw and not low <= value <= high:
            raise self.wrong(key, f"must lie between {low:,} and {high:,}")
        return value

    def number(self, key: str) -> Fraction | None:
        """Return the number under a key exactly, or None if the key is absent."""
        return self.exact(key, self.raw[key]) if self.has(key) else None

    def exact(self, key: str, value: object) -> Fraction:
        """Return a number as it was typed, so that 0.1 is a tenth and "1/3" is a third."""
        if not _is_number(value):
            raise self.wrong(key, f"holds {value!r}, which is not a number")
        return Fraction(str(value))

    def share(self, key: str, default: Fraction) -> Fraction:
        """Return a number strictly between 0 and 1."""
        value = self.number(key)
        if value is None:
            return default
        if not 0 < value < 1:
            raise self.wrong(key, "must lie between 0 and 1")
        return value

    def size_of_effect(self, key: str, meaning: str) -> Fraction:
        """Return a required positive number, which is in the outcome's unit."""
        value = self.number(key)
        if value is None or value <= 0:
            raise self.wrong(key, f"must be a positive number: {meaning}, in the outcome's unit")
        return value

    def names(self, key: str, declared: Collection[str]) -> Names:
        """Return the declared names that a key lists. One name will do in place of a list."""
        is_single = isinstance(self.raw.get(key), str)
        names = (self.get(key, str),) if is_single else self.texts(key)
        for name in names:
            if name not in declared:
                raise self.wrong(key, undeclared(name, declared))
        if has_repeats(names):
            raise self.wrong(key, "lists a name twice")
        return names

    def name(self, key: str, declared: Collection[str], *, required: bool = False) -> str:
        """Return the one declared name that a key holds, or "" if an optional key is absent."""
        name = self.get(key, str, None if required else "")
        if key in self.raw and name not in declared:
            raise self.wrong(key, undeclared(name, declared))
        return name

    def require_identifier(self, key: str) -> None:
        """Raise unless the key itself could stand as a name in an expression."""
        if not re.fullmatch(r"[^\W\d]\w*", key) or key in _RESERVED_WORDS:
            raise self.wrong(
                key,
                "must be a name that an expression can use: letters, digits and _, "
                "starting with a letter",
            )

    def expression(self, key: str, kinds: Kinds, *, summaries: bool = False) -> Expression:
        """Return the expression under a key. A column's name alone needs no backticks."""
        text = self.get(key, str)
        quoted = f"`{text}`" if text in kinds else text
        try:
            expression = parse(quoted, kinds, summaries=summaries)
        except ValueError as error:
            raise self.wrong(key, str(error)) from None
        return expression._replace(text=text)

    def condition(self, key: str, kinds: Kinds, *, summaries: bool = False) -> Expression:
        """Return the expression under a key, which must be true or false."""
        expression = self.expression(key, kinds, summaries=summaries)
        if expression.kind != TRUTH:
            raise self.wrong(
                key, f"gives a {expression.kind}, where a condition such as x > 0 is needed"
            )
        return expression


def has_repeats(values: Collection[object]) -> bool:
    """Return True if any value is there twice."""
    return len(set(values)) < len(values)


def _is_number(value: object) -> bool:
    if type(value) is str:
        return _NUMBER_AS_TEXT.fullmatch(value) is not None
    if type(value) is float:
        return math.isfinite(value)
    return type(value) is int and abs(value) < 10**60
