"""The pieces that several rules put into their messages and hints."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from prereg.model.evidence import Event

_THRESHOLDS = (0.1, 0.05, 0.025, 0.01, 0.005, 0.001)


def short(commit: str) -> str:
    """Return as much of a commit's name as a person needs."""
    return commit[:10]


def revision_of(event: Event) -> str:
    """Return a name for the event's commit that git will understand here."""
    return event.name if event.commit else short(min(event.anchors, default=""))


def restore_command(revision: str, path: str) -> str:
    """Return the command that brings a path back. Both may be a stranger's text, so are quoted."""
    words = ["git", "restore", f"--source={revision}", "--staged", "--worktree"]
    return shlex.join([*words, f":(top,literal){path}"])


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 cell" or "1,200 cells"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def was(count: int) -> str:
    """Return the verb that agrees with a count."""
    return "was" if count == 1 else "were"


def listed(words: Sequence[str], most: int | None = None) -> str:
    """Return "a, b and c". Past `most` words, the rest are only counted."""
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def span(sizes: tuple[int, int]) -> str:
    """Return a planned size, such as "200" or "180-220"."""
    least, most = sizes
    return f"{least:,}" if least == most else f"{least:,}-{most:,}"


def utc(time: str) -> str:
    """Return an ISO 8601 time to the minute, as in "2026-08-07 09:30 UTC"."""
    return time.replace("T", " ")[:16] + " UTC"


def shortened(text: str, length: int) -> str:
    """Return the text on one line, cut off with an ellipsis if it is longer than this."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[:length] + "\u2026"


def p_value(p: float, digits: int = 3) -> str:
    """Return a rounded p-value. It gets more digits if it would else look like a threshold."""
    while float(f"{p:.{digits}g}") in _THRESHOLDS and p not in _THRESHOLDS:
        digits += 1
    return f"{p:.{digits}g}"
