"""Bytes to text and back, the same on every machine."""

from __future__ import annotations

import json
import re

from prereg.model.errors import TableError


def decode(data: bytes, name: str) -> tuple[str, str]:
    """The text and its encoding: Unicode in any form, or else Western Windows."""
    encoding = json.detect_encoding(data)
    # Runs of high bytes belong to another script's code page, or to UTF-8 that is damaged elsewhere.
    for attempt in (encoding, "cp1252"):
        try:
            text = data.decode(attempt)
        except UnicodeError:
            if encoding != "utf-8" or re.search(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80|[\x80-\xff]{4}", data):
                break
        else:
            if "\0" not in text:
                return text, attempt
    raise TableError(
        f"{name} is not text in UTF-8, UTF-16 or Windows-1252, or mixes encodings",
        'save it again as UTF-8 (in Excel, "CSV UTF-8")',
    )


def encode(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeError:
        return text.encode("utf-8-sig", "backslashreplace")
