"""Finds condition names, and a study's own patterns, in text."""

from __future__ import annotations

import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

A_NAME = "a condition's name"  # never which one: the message would be a leak itself
RARE_LENGTH = 7  # a shorter name turns up by chance in ids and in binary data

_CHUNK = 2**20
_OVERLAP = 2**10
_LETTER = r"[^\W\d_\u2e80-\U0010ffff]"  # of a script that puts spaces between words


class Needle(NamedTuple):
    """Something to search for."""

    what: str  # what messages call it
    regex: re.Pattern[str]
    word: str = ""  # in lower case; empty for one of the study's own patterns


class Hit(NamedTuple):
    position: int
    what: str


def for_pattern(pattern: str) -> Needle:
    """Return the needle for one of the study's own regular expressions."""
    return Needle(f"a match of {pattern!r}", re.compile(pattern, re.IGNORECASE | re.MULTILINE))


def for_name(name: str) -> list[Needle]:
    """Return a needle for each way in which files spell a condition's name."""
    return [Needle(A_NAME, _as_whole_word(word), word) for word in _spellings(name)]


def _spellings(name: str) -> set[str]:
    """Return the name in lower case: in both Unicode forms, escaped in JSON, saved on Windows."""
    spellings = set()
    # The escape of a capital letter differs from that of the small one.
    for cased in (name, name.title(), name.upper()):
        for normal in (unicodedata.normalize("NFC", cased), unicodedata.normalize("NFD", cased)):
            escaped = json.dumps(normal)[1:-1]
            spellings.add(normal.lower())
            spellings.add(escaped.lower())

    on_windows = name.encode("cp1252", "ignore")
    if on_windows.decode("cp1252") == name:
        read_as_utf8 = on_windows.decode(errors="replace")
        spellings.add(read_as_utf8.lower())
    return spellings


def _as_whole_word(word: str) -> re.Pattern[str]:
    """Return a regex for the word where it is no part of a longer word.

    "control" is in "run_control2" and "2control", but not in "controller". A short word must not
    be part of an id either: "low" is in "dose_low2", but not in "9low" or "low4x".
    """
    if len(word) >= RARE_LENGTH:
        joins_before = _LETTER
        joins_after = _LETTER
    else:
        joins_before = rf"(?:{_LETTER}|\d)"
        joins_after = rf"\d*{_LETTER}"

    # The word comes first, which lets `re` skip ahead to it. So what precedes the word is checked
    # by looking back over it.
    over_word = f".{{{len(word)}}}"
    ends_here = f"(?!{joins_after})"
    starts_here = f"(?<!{joins_before}{over_word})"
    follows_escape = rf"(?<=\\[nrt]{over_word})"  # the n of a written \n is no letter
    return re.compile(f"{re.escape(word)}{ends_here}(?:{starts_here}|{follows_escape})")


def hits(needles: Sequence[Needle], text: str, start: int = 0) -> Iterator[Hit]:
    """Yield the first hit of each needle from `start` on, in the order of the needles."""
    lowered = text.lower()
    for needle in needles:
        if not needle.word:
            match = needle.regex.search(text, start)
        elif needle.word in lowered:
            match = needle.regex.search(lowered, start)
        else:
            continue
        if match:
            yield Hit(match.start(), needle.what)


def first_lines(needles: Sequence[Needle], stream: BinaryIO, encoding: str) -> dict[str, int]:
    """Return the line of the file's first hit of each kind, by `what`, in constant memory."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, "replace", newline="")
    try:
        return _scan(needles, text)
    finally:
        text.detach()  # or closing the wrapper would close the caller's stream


def _scan(needles: Sequence[Needle], text: io.TextIOWrapper) -> dict[str, int]:
    lines: dict[str, int] = {}
    window = ""
    window_line = 1  # on which the window begins
    start = 0  # what is before this offset was searched already, and is kept as context
    while needles:
        chunk = text.read(_CHUNK)
        is_last = len(chunk) < _CHUNK
        window += chunk
        # What begins near the end may be cut short, so it waits for the next chunk.
        end = len(window) if is_last else len(window) - _OVERLAP
        for hit in sorted(hits(needles, window, start)):
            if hit.position < end and hit.what not in lines:
                lines[hit.what] = window_line + window.count("\n", 0, hit.position)
        if is_last:
            break

        needles = [needle for needle in needles if needle.what not in lines]
        dropped = end - _OVERLAP
        window_line += window.count("\n", 0, dropped)
        window = window[dropped:]
        start = _OVERLAP
    return lines
