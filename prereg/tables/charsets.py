"""Turns bytes into text and back, in the same way on every machine."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from prereg.model.errors import TableError

# Such high bytes belong to another script's code page, or to UTF-8 that is damaged elsewhere.
_NOT_WESTERN = rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80|[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]"


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes, name: str) -> Decoded:
    """Return the file's text and its encoding: Unicode in any form, or else Windows-1252."""
    encoding: str = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        if encoding != "utf-8" or re.search(_NOT_WESTERN, data):
            raise TableError(
                f"{name} is not text in UTF-8, UTF-16 or Windows-1252, or mixes encodings",
                'save it again as UTF-8 (in Excel, "CSV UTF-8")',
            ) from None
        encoding = "cp1252"
        text = data.decode(encoding)

    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise TableError(
            f"{name}, line {line} holds a NUL byte",
            "the file is damaged or is not text: export it again",
        )
    return Decoded(text, encoding)


def encode(text: str, encoding: str) -> bytes:
    """Return the text in this encoding, or as UTF-8 with a byte-order mark if it does not fit."""
    try:
        return text.encode(encoding)
    except UnicodeError:
        return text.encode("utf-8-sig")
