"""A cell as JSON text that keeps its type: `10`, `"10"`, `null`, `true` or a nested value.

The empty literal stands for a key that a JSON row lacks.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from json.encoder import encode_basestring
from typing import Literal

Kind = Literal["absent", "null", "text", "boolean", "number", "nested"]

ABSENT = ""
NULL = "null"

# Half of a surrogate pair cannot be encoded, and some programs split lines at the other three.
_UNSAFE = re.compile("[\ud800-\udfff\x85\u2028\u2029]")
_KIND_OF_FIRST_CHARACTER: dict[str, Kind] = {
    "": "absent",
    "n": "null",
    '"': "text",
    "t": "boolean",
    "f": "boolean",
    "[": "nested",
    "{": "nested",
}


def kind_of(literal: str) -> Kind:
    """Return what kind of value the literal is."""
    return _KIND_OF_FIRST_CHARACTER.get(literal[:1], "number")


def of_text(text: str) -> str:
    """Return the literal of a cell of text. It can always be encoded as UTF-8."""
    return encodable(encode_basestring(text))


def of_texts(texts: Sequence[str]) -> list[str]:
    """Return the literal of each cell of text."""
    if all(map(str.isascii, texts)):
        return list(map(encode_basestring, texts))
    return list(map(of_text, texts))


def encodable(literal: str) -> str:
    """Return the literal with escapes for the characters that are not safe in a file."""
    if literal.isascii():
        return literal
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", literal)


def text_of(literal: str) -> str:
    """Return the cell that a reader sees in place of the literal."""
    if literal == NULL:
        return ""
    if not literal.startswith('"'):
        return literal
    if "\\" not in literal:
        return literal[1:-1]
    text: str = json.loads(literal)
    return text
