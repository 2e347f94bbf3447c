"""Text for a terminal. Whatever comes from a repository passes through `plain` first."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from prereg.model.errors import PreregError
    from prereg.model.findings import Finding

_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
_COLOURS = {"red": 31, "green": 32, "yellow": 33, "cyan": 36, "bold": 1, "dim": 2}
_OWN_COLOUR = re.compile(r"\x1b\[\d+m")
VERDICT_COLOURS = {"verified": "green", "deviated": "cyan", "incomplete": "yellow", "failed": "red"}
SHOWN_PER_CODE = 5


def plain(text: str) -> str:
    """One line, in which no character can move the cursor, start an escape sequence or reorder the text."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def paint(text: str, colour: str) -> str:
    return f"\x1b[{_COLOURS[colour]}m{plain(text)}\x1b[0m"


def write(lines: Iterable[str], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    if stream is None:  # it was closed; the exit code still tells
        return
    text = "".join(f"{line}\n" for line in lines)
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        text = _OWN_COLOUR.sub("", text)
    stream.write(
        text.encode(stream.encoding or "utf-8", "backslashreplace").decode(
            stream.encoding or "utf-8"
        )
    )
    stream.flush()


def _width(text: str) -> int:
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(one) else 2 if east_asian_width(one) in "WF" else 1 for one in text)


def aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    """Cells must be `plain` or painted already."""
    lengths = [[_width(_OWN_COLOUR.sub("", cell)) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*lengths, strict=True)]
    for row, used in zip(rows, lengths, strict=True):
        cells = (
            cell + " " * (width - length)
            for cell, width, length in zip(row, widths, used, strict=True)
        )
        yield (indent + "  ".join(cells)).rstrip()


def finding_lines(findings: Sequence[Finding], *, hints: bool = True) -> Iterator[str]:
    by_code: dict[str, list[Finding]] = {}
    for finding in findings:
        by_code.setdefault(finding.code, []).append(finding)
    for code, group in by_code.items():
        shown = group[:SHOWN_PER_CODE]
        for finding, following in zip(shown, [*shown[1:], None], strict=True):
            yield f"  {paint(code, VERDICT_COLOURS[finding.verdict])}: {plain(finding.message)}"
            if not following and len(group) > len(shown):
                yield f"  ... and {len(group) - len(shown):,} more"
            if hints and finding.hint and (not following or following.hint != finding.hint):
                yield f"    {paint('hint:', 'dim')} {plain(finding.hint)}"


def error_lines(error: PreregError) -> Iterator[str]:
    yield f"{paint(error.label + ':', 'red')} {plain(error.message)}"
    yield from finding_lines(error.findings)
    if error.hint:
        yield f"  {paint('hint:', 'dim')} {plain(error.hint)}"


def note_lines(notes: Iterable[str], label: str = "note:") -> Iterator[str]:
    return (f"  {paint(label, 'yellow')} {plain(note)}" for note in notes)


def progress_bar(done: int, total: int, _drawn: list[int] = [-1]) -> None:  # noqa: B006 (it remembers)
    """On a terminal, and only for work that is large enough to take a while."""
    percent = 100 * done // max(total, 1)
    if total >= 2**27 and percent != _drawn[0] and sys.stderr.isatty():
        _drawn[0] = percent
        bar = f"hashing [{'#' * (percent // 4):25}] {percent}% of {total / 1e9:.1f} GB"
        sys.stderr.write(f"\r{bar}" if percent < 100 else f"\r{' ' * len(bar)}\r")
        sys.stderr.flush()
