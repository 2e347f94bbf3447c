"""Takes the names of a study's conditions out of free text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from prereg.blinding.leaks import Search
from prereg.blinding.needles import ESCAPE, for_name, for_pattern, hits
from prereg.model.blinding import Blinding
from prereg.tables.table import fold

MARK = "[...]"  # the same for every name, whatever its length
_COLOUR = re.compile(rf"{ESCAPE}(?:\[[0-9;:?]*[A-Za-z]|\(B)")


class Blackout:
    """Replaces all that a search for leaks would find."""

    def __init__(self, blinding: Blinding) -> None:
        self._patterns = [for_pattern(pattern) for pattern in blinding.leak_patterns]
        self._other_meaning = {fold(column) for column in blinding.leak_exclude_columns}

        search = Search(blinding)
        names = []
        for blinded in blinding.columns:
            names += [name for name in blinded.conditions if search.in_text(name)]
        self._names = []
        # The longer name goes first, or "no treatment" would leave its "no" behind.
        for name in sorted(names, key=len, reverse=True):
            self._names += for_name(name)

    def of_column(self, column: str, cells: Sequence[str], mark: str = MARK) -> list[str]:
        """Return the cells with `mark` in place of each name.

        A cell in which a name can still be found after that is replaced as a whole.
        """
        needles = self._patterns
        if fold(column) not in self._other_meaning:
            needles = self._patterns + self._names
        if not any(hits(needles, "\n".join(cells))):
            return list(cells)

        regexes = [
            re.compile(needle.regex.pattern, needle.regex.flags | re.I) for needle in needles
        ]
        clean = {}
        for cell in set(cells):
            # Colours go from every cell, or those without them would be the ones with a name.
            text = _COLOUR.sub("", cell)
            if any(hits(needles, cell)):
                for regex in regexes:
                    text = _without(regex, text, mark)
            still_tells = any(hits(needles, text.replace(MARK, " ")))
            clean[cell] = mark if still_tells else text
        return [clean[cell] for cell in cells]


def _without(regex: re.Pattern[str], text: str, mark: str) -> str:
    """Return the text with the mark in place of each match. No mark leaves no double space."""
    pieces = []
    start = 0
    for match in regex.finditer(text):
        before = text[start : match.start()]
        pieces.append(before + mark if mark else before.removesuffix(" "))
        start = match.end()
    pieces.append(text[start:])
    joined = "".join(pieces)
    return joined if mark or not start else joined.lstrip(" ")
