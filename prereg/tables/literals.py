"""A cell as JSON text that keeps its type: `10`, `"10"`, `null`, `true` or a nested value.

The empty literal stands for a key that a JSON row lacks.
"""

from __future__ import annotations

import json
import re
from json.encoder import encode_basestring
from typing import Literal

Kind = Literal["absent", "null", "text", "boolean", "number", "nested"]

ABSENT = ""
NULL = "null"

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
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
    literal = encode_basestring(text)
    return literal if literal.isascii() else encodable(literal)


def encodable(literal: str) -> str:
    """Return the literal with each half of a surrogate pair as its JSON escape."""
    return _HALF_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", literal)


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
