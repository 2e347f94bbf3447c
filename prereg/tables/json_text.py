"""Finds and edits values in JSON text that is known to be valid, and leaves all else as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from prereg.tables.json_values import KeyPath
from prereg.tables.literals import ABSENT, of_text

# For each key, its new literal, or the edits inside its object. ABSENT removes the key.
Edits: TypeAlias = "dict[str, str | Edits]"

_GAP = re.compile(r"[ \t\r\n,:]*")
_PADDING = re.compile(r"(?<![ \t\r\n])[ \t]{2,}")
_LINE_BREAK = re.compile(r"[ \t]*[\r\n][ \t\r\n]*")
# A colon and a short value, with no padding before or after.
_PLAIN_VALUE = re.compile(r'(: ?)(?:"[^"\\]*"|[\w.+-]+)(?=,(?! [ \t]|\t)|\}|\r?\n)')
_scan = json.JSONDecoder(parse_float=len, parse_int=len).raw_decode  # only the ends are wanted


class Span(NamedTuple):
    start: int
    end: int


class _Member(NamedTuple):
    """A key and its value, as four pieces of text that follow each other."""

    gap: str  # since the brace or the previous value
    key: str
    colon: str
    value: str


def items(text: str, start: int) -> Iterator[Span]:
    """Yield the place of each item of the array that begins at `start`."""
    position = _after_gap(text, start + 1)
    while text[position] not in "]}":
        _, end = _scan(text, position)
        yield Span(position, end)
        position = _after_gap(text, end)


def start_of(text: str, start: int, path: KeyPath) -> int:
    """Return where the value at `path` begins, in the object that begins at `start`."""
    for step in path:
        position = _after_gap(text, start + 1)
        while True:
            key, key_end = _scan(text, position)
            start = _after_gap(text, key_end)
            if key == step:
                break
            position = _after_gap(text, _scan(text, start)[1])
    return start


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def on_one_line(text: str) -> str:
    """Return a JSON value without its line breaks."""
    return _LINE_BREAK.sub(" ", text)


def add_edit(edits: Edits, path: KeyPath, literal: str) -> None:
    """Note that the value at `path` becomes `literal`."""
    for step in path[:-1]:
        inner = edits.setdefault(step, {})
        if isinstance(inner, str):
            return  # The whole object is replaced already.
        edits = inner
    edits[path[-1]] = literal


def replaced(text: str, spelt_key: str, literal: str) -> str | None:
    """Return an object's text with a new value for a key that it has, at any depth.

    This is the quick way. It gives None unless the key's spelling is sure to occur only there.
    """
    before, found, after = text.partition(spelt_key)
    if not found or spelt_key in after or "\\u00" in text:
        return None
    match = _PLAIN_VALUE.match(after)
    if match is None:
        return None
    return f"{before}{found}{match[1]}{literal}{after[match.end() :]}"


def edited(text: str, edits: Edits) -> str:
    """Return the text of an object with these edits. New keys go to its end.

    Nothing shows what was there: neither padding, nor an inner object that is left empty.
    """
    members: list[_Member] = []
    pending = dict(edits)
    position = 1
    is_after_edit = False
    start = _after_gap(text, position)
    first_gap = text[position:start]
    while text[start] != "}" and (pending or is_after_edit):
        key, key_end = _scan(text, start)
        value_start = _after_gap(text, key_end)
        _, end = _scan(text, value_start)
        gap = text[position:start] if members else first_gap
        colon = text[key_end:value_start]
        value = text[value_start:end]
        if is_after_edit:
            gap = _unpadded(gap)
        is_after_edit = key in pending
        if is_after_edit:
            colon = _unpadded(colon)
            value = _new_value(value, pending.pop(key))
        if value != ABSENT:
            members.append(_Member(gap, text[start:key_end], colon, value))
        position = end
        start = _after_gap(text, end)

    rest = text[position:]
    for key, edit in pending.items():
        value = _new_value("{}", edit)
        if value != ABSENT:
            members.append(_new_member(members, key, value))
    return "{" + "".join(map("".join, members)) + (_unpadded(rest) if is_after_edit else rest)


def _unpadded(gap: str) -> str:
    return _PADDING.sub(" ", gap) if len(gap) > 2 else gap


def _new_value(old: str, edit: str | Edits) -> str:
    if isinstance(edit, str):
        return edit
    inner = edited(old, edit)
    return inner if '"' in inner else ABSENT


def _new_member(earlier: list[_Member], key: str, value: str) -> _Member:
    """Return a member that is spaced like the last of the earlier ones."""
    if not earlier:
        return _Member("", of_text(key), ": ", value)
    last = earlier[-1]
    gap = last.gap
    if len(earlier) == 1:
        gap = "," + (gap or last.colon.partition(":")[2])
    return _Member(gap, of_text(key), last.colon, value)
