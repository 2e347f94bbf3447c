"""Typed access to the [plan] table, with errors that name the key and its line."""

from __future__ import annotations

import math
import re
import tomllib
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

from prereg.plan.spec.expression import TRUTH, Expression, parse, unknown
from prereg.studyfile.fields import Fields

Path = tuple[str, ...]
_KEY = r"""(?:[\w-]+|"[^"\\]*"|'[^']*')(?:\s*\.\s*(?:[\w-]+|"[^"\\]*"|'[^']*'))*"""
_LINE = re.compile(rf"\s*(?:\[\s*({_KEY})\s*\]\s*(?:#|$)|({_KEY})\s*=)")


class Source:
    """Where each key stands in the study file. tomllib keeps no positions."""

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text

    def line(self, *path: str) -> int:
        """The line of this key under [plan], or of the nearest table around it."""
        return self.find(("plan", *path))

    def find(self, wanted: Path) -> int:
        table: Path = ()
        best, shared, in_string = 1, 0, False
        for number, line in enumerate(self.text.split("\n"), 1):
            match = None if in_string else _LINE.match(line)
            in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
            if match:
                table = _split(match[1]) if match[1] else table
                path = table if match[1] else table + _split(match[2])
                common = next((n for n in range(len(wanted), 0, -1) if path[:n] == wanted[:n]), 0)
                if common > shared:
                    best, shared = number, common
        return best


def _split(key: str) -> Path:
    path = []
    try:
        table = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError:
        return ()
    while isinstance(table, dict):
        ((name, table),) = table.items()
        path.append(name)
    return tuple(path)


class WrongKey(ValueError):
    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"`{'.'.join(path)}` {why}")
        self.path = path


class Keys(Fields):
    def __init__(self, table: Mapping[str, Any], path: Path) -> None:
        super().__init__(table, ".".join(path) + ".")
        self.path = path

    def wrong(self, key: str, why: str) -> ValueError:
        return WrongKey((*self.path, key), why)

    def table(self, key: str, *, required: bool = False) -> Keys:
        return Keys(self.get(key, dict, None if required else {}), (*self.path, key))

    def unread(self) -> list[str]:
        return [key for key in self.raw if key not in self._known]

    def each(self, key: str) -> dict[str, Keys]:
        table = self.table(key)
        return {name: table.table(name) for name in table.raw}

    def has(self, key: str) -> bool:
        self._known.append(key)
        return key in self.raw

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        if default is None and not self.has(key):
            self._refuse_misspelling(key)
            raise self.wrong(key, f"is missing; it takes {', '.join(choices)}")
        value = self.get(key, str, default)
        if value not in choices and value != default:
            raise self.wrong(key, f"is {value!r}; here it takes {', '.join(choices)}")
        return value

    def whole(self, key: str, low: int, high: int, default: int | None = None) -> int:
        value = self.get(key, int, default)
        if key in self.raw and not low <= value <= high:
            raise self.wrong(key, f"must lie between {low:,} and {high:,}")
        return value

    def number(self, key: str) -> Fraction | None:
        return self.exact(key, self.raw[key]) if self.has(key) else None

    def exact(self, key: str, value: object) -> Fraction:
        """The number as it was typed, so that 0.1 is one tenth. Text may hold a fraction such as "1/3"."""
        written = type(value) is str and re.fullmatch(
            r"-?[0-9]{1,30}(\.[0-9]{1,30}|/[1-9][0-9]{0,30})?", value
        )
        if (
            written
            or (type(value) is float and math.isfinite(value))
            or (type(value) is int and abs(value) < 10**60)
        ):
            return Fraction(str(value))
        raise self.wrong(key, f"holds {value!r}, which is not a number")

    def share(self, key: str, default: Fraction) -> Fraction:
        value = self.number(key)
        if value is not None and not 0 < value < 1:
            raise self.wrong(key, "must lie between 0 and 1")
        return value or default

    def names(self, key: str, known: Collection[str]) -> tuple[str, ...]:
        """One declared name, or a list of them."""
        names = (self.get(key, str),) if isinstance(self.raw.get(key), str) else self.texts(key)
        for name in names:
            if name not in known:
                raise self.wrong(key, unknown(name, list(known)))
        if len(set(names)) < len(names):
            raise self.wrong(key, "lists a name twice")
        return names

    def name(self, key: str, known: Collection[str], *, required: bool = False) -> str:
        name = self.get(key, str, None if required else "")
        return self.names(key, known)[0] if key in self.raw else name

    def expression(
        self, key: str, kinds: Mapping[str, str], *, summaries: bool = False
    ) -> Expression:
        text = self.get(key, str)
        try:
            return parse(
                f"`{text}`" if text in kinds else text, kinds, summaries=summaries
            )._replace(text=text)
        except ValueError as error:
            raise self.wrong(key, str(error)) from None

    def condition(
        self, key: str, kinds: Mapping[str, str], *, summaries: bool = False
    ) -> Expression:
        expression = self.expression(key, kinds, summaries=summaries)
        if expression.kind != TRUTH:
            raise self.wrong(
                key, f"gives a {expression.kind}, where a condition such as x > 0 is needed"
            )
        return expression
