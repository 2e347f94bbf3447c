"""Parses and writes JSON values so that every number keeps its digits.

A number is held as the bytes of its digits, which no other JSON value can be mistaken for.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from prereg.model.errors import TableError
from prereg.tables.names import shown

Record = dict[str, Any]  # a JSON object from a user's file, which may have any shape
KeyPath = tuple[str, ...]

_SPACE = re.compile(r"[\s\ufeff]*")


class Documents(NamedTuple):
    """The JSON values in a text, the line on which each begins, and its offsets."""

    values: list[Any]
    lines: list[int]
    starts: list[int]
    ends: list[int]


class _RepeatedKey(Exception):
    def __init__(self, key: str) -> None:
        self.key = key


def _record(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        repeated = [key for key in counts if counts[key] > 1]
        raise _RepeatedKey(repeated[0])
    return record


_DECODER = json.JSONDecoder(
    object_pairs_hook=_record,
    parse_float=str.encode,
    parse_int=str.encode,
    parse_constant=str.encode,
)


def parse(content: str, name: str) -> Documents:
    """Return every JSON value in the text. Refuse an object that has a key twice."""
    documents = Documents(values=[], lines=[], starts=[], ends=[])
    line = 1
    start = _after_space(content, 0)
    previous_start = 0
    while start < len(content):
        line += content.count("\n", previous_start, start)
        try:
            value, end = _DECODER.raw_decode(content, start)
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at")
            raise TableError(
                f"{name}, line {error.lineno}, character {error.colno} is not JSON: {problem}",
                "check that the file was written to its end; "
                "JSON allows no comments, single quotes or trailing commas",
            ) from None
        except _RepeatedKey as error:
            raise TableError(
                f"{name}: an object from line {line} on has the key {shown(error.key)} twice",
                "remove one of them",
            ) from None
        documents.values.append(value)
        documents.lines.append(line)
        documents.starts.append(start)
        documents.ends.append(end)
        previous_start = start
        start = _after_space(content, end)
    return documents


def _after_space(content: str, offset: int) -> int:
    space = _SPACE.match(content, offset)
    return space.end() if space else offset


def leaves(value: object) -> dict[KeyPath, Any]:
    """Return the innermost values of nested objects, by the keys that lead to them.

    {"run": {"seed": 1}, "tags": {}} gives {("run", "seed"): 1, ("tags",): {}}.
    """
    if not isinstance(value, dict):
        return {(): value}
    by_path: dict[KeyPath, Any] = {}
    _collect_leaves(value, (), by_path)
    return by_path


def _collect_leaves(record: Record, path: KeyPath, by_path: dict[KeyPath, Any]) -> None:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            _collect_leaves(value, (*path, key), by_path)
        else:
            by_path[(*path, key)] = value


def dump(value: object) -> str:
    """Return the value as JSON text on one line. Bytes are JSON text already, and are copied."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        members = []
        for key, inner in value.items():
            members.append(f"{encode_basestring(key)}: {dump(inner)}")
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump, value)) + "]"
    return json.dumps(value)
