"""Text for a terminal. Whatever comes from a repository passes through `plain` first."""

from __future__ import annotations

import errno
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TextIO

from prereg.model.errors import PreregError
from prereg.model.findings import Finding, Verdict

Colour = Literal["red", "green", "yellow", "cyan", "bold", "dim"]

VERDICT_COLOURS: dict[Verdict, Colour] = {
    "verified": "green",
    "deviated": "cyan",
    "incomplete": "yellow",
    "failed": "red",
}
SHOWN_PER_CODE = 5

_COLOUR_CODES: dict[Colour, int] = {
    "red": 31,
    "green": 32,
    "yellow": 33,
    "cyan": 36,
    "bold": 1,
    "dim": 2,
}
_OWN_COLOUR = re.compile(r"\x1b\[\d+m")
_UNSAFE = re.compile(
    "["
    "\x00-\x1f\x7f-\x9f"  # control characters
    "\u2028-\u202e\u2066-\u2069"  # line separators, and changes of writing direction
    "\ud800-\udfff"  # bytes that were not UTF-8
    "\U000e0000-\U000e007f"  # invisible tags
    "]"
)


def plain(text: str) -> str:
    """Return the text as one line that cannot steer a terminal.

    Characters that could move the cursor, start an escape sequence or reorder text become escapes.
    """
    return _UNSAFE.sub(_escaped, text)


def _escaped(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def paint(text: str, colour: Colour) -> str:
    """Return the text, made `plain`, in a colour. `write` removes colour where it is unwanted."""
    return f"\x1b[{_COLOUR_CODES[colour]}m{plain(text)}\x1b[0m"


def write(lines: Iterable[str], stream: TextIO | None = None) -> None:
    """Write the lines to the stream, or else to standard output.

    If nobody reads them, or they only remark on the answer, a failure is passed over. The exit
    code still tells the result.
    """
    stream = stream or sys.stdout
    text = "".join(f"{line}\n" for line in lines)
    if not _wants_colour(stream):
        text = _OWN_COLOUR.sub("", text)
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        is_closed = error.errno in (errno.EPIPE, errno.EBADF)
        if not is_closed and stream is not sys.stderr:
            raise


def _wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32" and os.environ.keys().isdisjoint(("WT_SESSION", "TERM")):
        return False  # The old console would print the codes, unlike Windows Terminal and Git Bash.
    return stream.isatty()


def aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    """Yield the rows as lines whose columns line up. Cells must be `plain` or painted already."""
    column_widths = []
    for column in zip(*rows, strict=True):
        column_widths.append(max(map(_width, column)))
    for row in rows:
        cells = []
        for cell, column_width in zip(row, column_widths, strict=True):
            padding = " " * (column_width - _width(cell))
            cells.append(cell + padding)
        line = indent + "  ".join(cells)
        yield line.rstrip()


def _width(cell: str) -> int:
    """Return how many of a terminal's columns the text takes."""
    width = 0
    for character in _OWN_COLOUR.sub("", cell):
        if unicodedata.combining(character):
            continue
        is_wide = unicodedata.east_asian_width(character) in ("W", "F")
        width += 2 if is_wide else 1
    return width


def fact_lines(facts: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Return a table of labels and their values, without the facts whose value is empty."""
    rows = []
    for label, value in facts:
        if value:
            rows.append([paint(label, "dim"), plain(value)])
    return aligned(rows)


def labelled(label: str, text: str, colour: Colour = "dim") -> str:
    """Return an indented line such as "hint: run `prereg freeze`"."""
    return f"  {paint(label, colour)} {plain(text)}"


def note_lines(notes: Iterable[str], label: str = "note:") -> Iterator[str]:
    """Yield a labelled line for each note."""
    for note in notes:
        yield labelled(label, note, "yellow")


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield the findings, grouped by their code, with only the first few of each group."""
    by_code: dict[str, list[Finding]] = {}
    for finding in findings:
        by_code.setdefault(finding.code, []).append(finding)
    for group in by_code.values():
        yield from _group_lines(group)


def _group_lines(group: Sequence[Finding]) -> Iterator[str]:
    """Yield findings of one code. A hint that neighbours share stands once, after the last."""
    shown = group[:SHOWN_PER_CODE]
    hidden = len(group) - len(shown)
    for position, finding in enumerate(shown):
        code = paint(finding.code, VERDICT_COLOURS[finding.verdict])
        yield f"  {code}: {plain(finding.message)}"
        is_last = position == len(shown) - 1
        if is_last and hidden:
            yield f"  ... and {hidden:,} more"
        hint_ends_here = is_last or shown[position + 1].hint != finding.hint
        if finding.hint and hint_ends_here:
            yield "  " + labelled("hint:", finding.hint)


def error_lines(error: PreregError) -> Iterator[str]:
    """Yield an error's message, its findings and its hint."""
    label = paint(f"{error.label}:", "red")
    yield f"{label} {plain(error.message)}"
    yield from finding_lines(error.findings)
    if error.hint:
        yield labelled("hint:", error.hint)


class ProgressBar:
    """A bar on standard error. It shows only on a terminal, and for work that takes a while."""

    MIN_BYTES = 2**27

    def __init__(self) -> None:
        self._drawn_percent: int | None = None

    def draw(self, done: int, total: int) -> None:
        """Show how many of the bytes are hashed, and clear the bar once all are."""
        if total < self.MIN_BYTES:
            return
        percent = 100 * done // total
        if percent == self._drawn_percent or not sys.stderr.isatty():
            return
        self._drawn_percent = percent
        marks = "#" * (percent // 4)
        bar = f"hashing [{marks:25}] {percent}% of {total / 1e9:.1f} GB"
        if percent < 100:
            sys.stderr.write(f"\r{bar}")
        else:
            blank = " " * len(bar)
            sys.stderr.write(f"\r{blank}\r")
        sys.stderr.flush()
