"""Takes a DER element apart, for the pieces of a token that the library does not hand out.

Input that is cut short raises IndexError.
"""

from __future__ import annotations

from typing import NamedTuple


class _Span(NamedTuple):
    start: int
    end: int


def content(element: bytes) -> bytes:
    """Return an element without its header."""
    span = _content_span(element, 0)
    return element[span.start : span.end]


def children(element: bytes) -> list[bytes]:
    """Return the elements inside an element, each with its own header."""
    span = _content_span(element, 0)
    found = []
    position = span.start
    while position < span.end:
        child = element[position : _content_span(element, position).end]
        found.append(child)
        position += len(child)
    return found


def _content_span(data: bytes, position: int) -> _Span:
    """Return where the content lies of the element that begins at a position."""
    length = data[position + 1]
    start = position + 2
    if length > 0x80:  # This is the long form, in which it counts the bytes of the real length.
        length_bytes = length - 0x80
        length = int.from_bytes(data[start : start + length_bytes])
        start += length_bytes
    return _Span(start, start + length)
