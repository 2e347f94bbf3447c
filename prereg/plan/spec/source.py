"""Finds the line of a key in the study file, since tomllib keeps no positions."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prereg.plan.spec.expression import Names

_PART = r"""(?:[\w-]+|"[^"\\]*"|'[^']*')"""
_KEY = rf"{_PART}(?:\s*\.\s*{_PART})*"
_LINE = re.compile(rf"\s*(?:\[\s*(?P<table>{_KEY})\s*\]\s*(?:#|$)|(?P<key>{_KEY})\s*=)")


class Source(NamedTuple):
    """The study file that a plan comes from."""

    file: str
    text: str
    table: Mapping[str, object]  # [plan] as it is written, without defaults

    def line_of(self, wanted: Names) -> int:
        """Return the line of a key, or else that of the nearest table around it."""
        best_line = 1
        best_length = 0
        for number, path in _keys_by_line(self.text):
            length = _common_length(path, wanted)
            if length > best_length:
                best_line = number
                best_length = length
        return best_line


def _keys_by_line(text: str) -> Iterator[tuple[int, Names]]:
    """Yield the number and full path of each line that opens a table or sets a key."""
    table: Names = ()
    in_long_string = False
    for number, line in enumerate(text.split("\n"), 1):
        match = None if in_long_string else _LINE.match(line)
        delimiters = line.count('"""') + line.count("'''")
        if delimiters % 2:
            in_long_string = not in_long_string
        if match and match["table"]:
            table = _split(match["table"])
            yield number, table
        elif match:
            yield number, table + _split(match["key"])


def _common_length(path: Names, other: Names) -> int:
    length = 0
    for name, other_name in zip(path, other, strict=False):
        if name != other_name:
            break
        length += 1
    return length


def _split(dotted_key: str) -> Names:
    try:
        table = tomllib.loads(f"{dotted_key} = 0")
    except tomllib.TOMLDecodeError:
        return ()
    path = []
    while isinstance(table, dict):
        (name,) = table
        path.append(name)
        table = table[name]
    return tuple(path)
