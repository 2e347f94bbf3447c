"""Turns bytes into text and back, in the same way on every machine."""

from __future__ import annotations

import codecs
import io
import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from prereg.model.errors import TableError

_MARK = "\ufeff"
# Such high bytes belong to another script's code page, or to UTF-8 that is damaged elsewhere.
_NOT_WESTERN = rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80|[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]"


class Charset(NamedTuple):
    """An encoding with a fixed byte order, and whether the file begins with a byte-order mark."""

    encoding: str = "utf-8"
    mark: str = ""

    def encode(self, text: str, utf8_blocks: Iterable[memoryview] = ()) -> bytes:
        """Return the text and the blocks as a file, in UTF-8 with a mark if they do not fit."""
        if self.encoding == "utf-8":
            file = io.BytesIO()  # Unlike `join`, this needs only one block at a time.
            file.write((self.mark + text).encode())
            file.writelines(utf8_blocks)
            return file.getvalue()
        text += b"".join(utf8_blocks).decode()
        try:
            return (self.mark + text).encode(self.encoding)
        except UnicodeError:
            return text.encode("utf-8-sig")


class Decoded(NamedTuple):
    text: str
    charset: Charset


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
    return Decoded(text, _charset(data, encoding))


class LazyText:
    """A file's text, of which only as much is decoded as is asked for."""

    def __init__(self, data: bytes, name: str) -> None:
        """Refuse what `decode` refuses."""
        is_plain = data.isascii() and b"\0" not in data
        self.charset = Charset() if is_plain else decode(data, name).charset
        self._data = data

    def open(self) -> io.TextIOWrapper:
        """Return the text as a stream, in which a line keeps its line end."""
        stream = io.TextIOWrapper(io.BytesIO(self._data), self.charset.encoding, newline="")
        stream.read(len(self.charset.mark))
        return stream

    @cached_property
    def whole(self) -> str:
        """Return all of the text."""
        return self._data.decode(self.charset.encoding).removeprefix(self.charset.mark)


def _charset(data: bytes, encoding: str) -> Charset:
    if encoding == "utf-8-sig":
        return Charset("utf-8", _MARK)
    if encoding in ("utf-16", "utf-32"):
        byte_order = "-le" if data.startswith(codecs.BOM_LE) else "-be"
        return Charset(encoding + byte_order, _MARK)
    return Charset(encoding)
