"""Finds the differences between two lists of lines or of words, with libgit2.

Libgit2 is given one number for each item, and no repository. So no setting, attribute, encoding or
guess about binary files can affect the answer.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from prereg.model.changes import Hunk

if TYPE_CHECKING:
    from pygit2 import DiffHunk

# The shortest diff can take time in the square of the length: about a second for this many items
# on both sides together. Longer lists get git's usual diff, which may be a little longer.
_MAX_ITEMS_FOR_SHORTEST = 30_000


def find_hunks(old: Sequence[str], new: Sequence[str], context: int) -> list[Hunk]:
    """Return the hunks that turn `old` into `new`, with `context` unchanged items around each.

    If `new` is `old` with items inserted, no hunk removes anything.
    """
    numbers: dict[str, int] = {}
    old_numbers = _numbered(old, numbers)
    new_numbers = _numbered(new, numbers)
    hunks = _diff(old_numbers, new_numbers, context)

    # Git's usual diff gives up on a frequent line, such as a blank one, that stands among new
    # lines, and reports it as removed and added again. Numbered by place, no line is frequent.
    places = _places_in(new, old)
    if places is not None and _removes_any(hunks):
        hunks = _diff(places, range(len(new)), context)
    return [_with_text(hunk, old, new) for hunk in hunks]


def _numbered(items: Iterable[str], numbers: dict[str, int]) -> list[int]:
    """Return the number of each item. One that `numbers` lacks is given the next."""
    return [numbers.setdefault(item, len(numbers)) for item in items]


def _places_in(new: Sequence[str], old: Sequence[str]) -> list[int] | None:
    """Return where each old item stands in `new`, or None unless all are there, in their order."""
    places = []
    start = 0
    for item in old:
        try:
            place = new.index(item, start)
        except ValueError:
            return None
        places.append(place)
        start = place + 1
    return places


def _diff(old: Sequence[int], new: Sequence[int], context: int) -> list[DiffHunk]:
    from prereg.git.libgit2 import pygit2

    flags = pygit2.enums.DiffOption.FORCE_TEXT
    if len(old) + len(new) <= _MAX_ITEMS_FOR_SHORTEST:
        flags |= pygit2.enums.DiffOption.MINIMAL
    patch = pygit2.Patch.create_from(
        _as_lines(old), _as_lines(new), flag=flags, context_lines=context
    )
    # Their lines' `content` must not be read: it points into the two buffers, which are now freed.
    return patch.hunks


def _as_lines(numbers: Iterable[int]) -> bytes:
    return "".join(f"{number}\n" for number in numbers).encode()


def _removes_any(hunks: Iterable[DiffHunk]) -> bool:
    for hunk in hunks:
        for line in hunk.lines:
            if line.origin == "-":
                return True
    return False


def _with_text(hunk: DiffHunk, old: Sequence[str], new: Sequence[str]) -> Hunk:
    lines = []
    for line in hunk.lines:
        if line.origin == "+":
            lines.append("+" + new[line.new_lineno - 1])
        else:
            lines.append(line.origin + old[line.old_lineno - 1])
    # Git places a hunk that leaves no lines at the line before it.
    start = hunk.new_start if hunk.new_lines else hunk.new_start + 1
    return Hunk(start, tuple(lines))
