"""Finds condition names, and a study's own patterns, in text."""

from __future__ import annotations

import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import BinaryIO, NamedTuple

from prereg.model.blinding import HIDDEN_CELL, ROW_CODE

A_NAME = "a condition's name"  # never which one: the message would be a leak itself
# How a terminal's escape sequence begins: raw, and as JSON, Python, a shell and `cat -v` write it.
ESCAPE = r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|\\e|\^\[)"

_RARE_LENGTH = 7  # a shorter name turns up by chance in ids and in binary data
_MIN_RESPELT_LENGTH = 4  # "t-1" is not looked for as "t1"
_COMMON_WORDS = {"true", "false", "yes", "null", "none", "nan"}
_CHUNK = 2**20
_OVERLAP = 2**10
_LONGEST_CODE = 2**24
# A letter of a script that puts spaces between words, all of which lie below U+2E80. To compile a
# range, `re` visits each character in it, and takes five times as long if it must ignore case.
_LETTER = r"(?-i:(?=[\0-\u2e7f])[^\W\d_])"
_SEPARATOR = r"(?: - |__|%20|[ _\-./+:\u00a0\u2010-\u2014])"
_WORD_BREAK = re.compile(
    rf"(?<=[^\W_]){_SEPARATOR}(?=[^\W_])"
    r"|(?<=[a-z])(?=[A-Z])"
    r"|(?<=[A-Za-z])(?=\d)"
    r"|(?<=\d)(?=[A-Za-z])"
)
_COLOUR = re.compile(rf"{ESCAPE}(?:\[[0-9;:?]*[A-Za-z]|\(B)")
_COLOURED_WORDS = re.compile(rf"(?:{_COLOUR.pattern}[\w .\-]*)+")
_CODE = re.compile(f"{ROW_CODE}|{HIDDEN_CELL}")
_CODE_CHARACTERS = "RNT0123456789abcdef"


class Needle(NamedTuple):
    """Something to search for."""

    what: str  # what messages call it
    regex: re.Pattern[str]
    word: str = ""  # every hit holds this, in lower case; empty for a study's own pattern
    is_rare: bool = False  # True if it is too long to turn up by chance


class Hit(NamedTuple):
    position: int
    what: str


def is_distinctive(name: str) -> bool:
    """Return False for a name such as "A", "0.5" or "none", which honest files are full of."""
    is_long_enough = len(name.encode()) > 2
    has_letter = any(map(str.isalpha, name))
    return is_long_enough and has_letter and name.lower() not in _COMMON_WORDS


def for_pattern(pattern: str) -> Needle:
    """Return the needle for one of the study's own regular expressions."""
    return Needle(f"a match of {pattern!r}", re.compile(pattern, re.IGNORECASE | re.MULTILINE))


def for_name(name: str) -> list[Needle]:
    """Return a needle for each way in which files spell a condition's name."""
    words = _WORD_BREAK.split(unicodedata.normalize("NFC", name))
    if len("".join(words)) < _MIN_RESPELT_LENGTH:
        words = [name]
    spelt = zip(*map(_spellings, words), strict=True)
    return [_for_words(spelling) for spelling in dict.fromkeys(spelt)]


def _spellings(word: str) -> list[str]:
    """Return the word in lower case: in both Unicode forms, escaped in JSON, saved on Windows."""
    spellings = []
    # The escape of a capital letter differs from that of the small one.
    for cased in (word, word.title(), word.upper()):
        for normal in (unicodedata.normalize("NFC", cased), unicodedata.normalize("NFD", cased)):
            spellings.append(normal)
            spellings.append(json.dumps(normal)[1:-1])

    on_windows = word.encode("cp1252", "ignore")
    is_complete = on_windows.decode("cp1252") == word
    spellings.append(on_windows.decode(errors="replace") if is_complete else word)
    return [spelling.lower() for spelling in spellings]


def _for_words(words: Sequence[str]) -> Needle:
    """Return the needle for these words, with any separator or none, in no longer word.

    "control" is in "run_control2" and "2control", but not in "controller". A short name must not
    be part of an id either: "low" is in "dose_low2", but not in "9low" or "low4x".
    """
    is_rare = len(" ".join(words)) >= _RARE_LENGTH
    if is_rare:
        joins_before = _LETTER
        joins_after = _LETTER
    else:
        joins_before = rf"(?:{_LETTER}|\d)"
        joins_after = rf"\d*{_LETTER}"
    if words[-1][-1].isdigit():
        joins_after += r"|\d"

    # The first word comes first, which lets `re` skip ahead to it. So what precedes the word is
    # checked by looking back over it.
    over_word = f".{{{len(words[0])}}}"
    starts_here = f"(?<!{joins_before}{over_word})"
    follows_escape = rf"(?<=\\[nrt]{over_word})"  # the n of a written \n is no letter
    regex = f"{re.escape(words[0])}(?:{starts_here}|{follows_escape})"
    for before, word in pairwise(words):
        splits_a_number = before[-1].isdigit() and word[0].isdigit()  # 1.5 is not 15
        regex += _SEPARATOR if splits_a_number else f"{_SEPARATOR}?"
        regex += re.escape(word)
    regex += f"(?!{joins_after})"
    return Needle(A_NAME, re.compile(regex), max(words, key=len), is_rare)


def hits(needles: Sequence[Needle], text: str, start: int = 0) -> Iterator[Hit]:
    """Yield the first hit of each needle in each reading of the text, from `start` on.

    Nothing is found inside a row's code or a hidden cell.
    """
    for reading in _readings(text):
        # Most texts have no hit at all, and are spared the search for codes.
        if any(_first_hits(needles, reading, start)):
            yield from _first_hits(needles, _CODE.sub(_blank, reading), start)


def _readings(text: str) -> Iterator[str]:
    """Yield the text, and what a terminal would show of it. All have the same length and lines.

    A change of colour may part two words, or stand inside one.
    """
    yield text
    if any(sign in text for sign in "\x1b\\^") and _COLOUR.search(text):
        yield _COLOUR.sub(_blank, text)
        yield _COLOURED_WORDS.sub(_joined, text)


def _blank(match: re.Match[str]) -> str:
    return "\0" * len(match[0])


def _joined(match: re.Match[str]) -> str:
    return _COLOUR.sub("", match[0]).ljust(len(match[0]), "\0")


def _first_hits(needles: Sequence[Needle], text: str, start: int) -> Iterator[Hit]:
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
        if chunk and chunk[-1] in _CODE_CHARACTERS:
            window += _rest_of_code(text)
        # What begins near the end may be cut short, so it waits for the next chunk.
        end = len(window) if is_last else len(window) - _OVERLAP
        for hit in sorted(hits(needles, window, start)):
            if hit.position < end and hit.what not in lines:
                lines[hit.what] = window_line + window.count("\n", 0, hit.position)
        if is_last:
            break

        needles = [needle for needle in needles if needle.what not in lines]
        # A hidden cell can be longer than the overlap, and is known only by its beginning.
        before_code = len(window[: end - _OVERLAP].rstrip(_CODE_CHARACTERS))
        dropped = max(before_code, end - _LONGEST_CODE)
        window_line += window.count("\n", 0, dropped)
        window = window[dropped:]
        start = end - dropped
    return lines


def _rest_of_code(text: io.TextIOWrapper) -> str:
    """Read on to the first character that is no part of a code, so that no code is cut in two."""
    characters = [text.read(1)]
    while characters[-1] and characters[-1] in _CODE_CHARACTERS and len(characters) < _LONGEST_CODE:
        characters.append(text.read(1))
    return "".join(characters)
