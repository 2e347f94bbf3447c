"""Decides which values beside a table's rows may be written with it.

The caller knows which words tell the arm. This module adds what tells without a word: an entry
for each row, unit or arm, or the ids of one arm's units.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from prereg.tables.json_values import dump

if TYPE_CHECKING:
    from prereg.tables.table import Table

Tells = Callable[[str], bool]

_FEWEST_ROWS = 3  # a shorter list of words is as long as the table by chance


class _Units(NamedTuple):
    """The ids in one column, and how many there are in all and in each arm."""

    ids: set[str]
    sizes: set[int]


class Screen:
    """Lets no value through."""

    def hides(self, value: object) -> bool:
        """Return True if a JSON value, whose numbers are bytes, must be left out."""
        return True


class OpenScreen(Screen):
    """Lets every value through."""

    def hides(self, value: object) -> bool:
        return False


class ArmScreen(Screen):
    """Lets through what does not tell the old values of the table's replaced columns."""

    def __init__(self, table: Table, tells: Tells) -> None:
        self._table = table
        self._tells = tells

    def hides(self, value: object) -> bool:
        if isinstance(value, dict):
            if self._names_rows(value) or self._describes_arms(list(value.values())):
                return True
            return any(map(self._tells, value)) or any(map(self.hides, value.values()))
        if isinstance(value, list):
            return self._follows_table(value) or any(map(self.hides, value))
        return value not in (None, "") and self._tells(_text(value))

    def _follows_table(self, entries: Sequence[object]) -> bool:
        """Return True if a list has an entry for each row, unit or arm, or names rows."""
        texts = set(map(_text, entries))
        if len(texts) <= 1:
            return False
        if self._names_rows(texts):
            return True
        lengths = {len(self._table), *[len(units.ids) for units in self._units]}
        if all(isinstance(entry, str) for entry in entries):
            return len(entries) in lengths and len(entries) >= _FEWEST_ROWS
        return len(entries) in lengths or len(entries) in self._arm_counts

    def _describes_arms(self, values: Sequence[object]) -> bool:
        """Return True if these are objects with the same keys, one for each arm."""
        records = [value for value in values if isinstance(value, dict)]
        shapes = Counter(frozenset(record) for record in records if record)
        return any(count > 1 and count in self._arm_counts for count in shapes.values())

    def _names_rows(self, texts: Collection[str]) -> bool:
        """Return True if the texts hold the ids of all units, or of as many as an arm has."""
        if len(texts) <= 1:
            return False
        return any(len(units.ids.intersection(texts)) in units.sizes for units in self._units)

    @cached_property
    def _arms(self) -> list[list[str]]:
        """Return the old cells of each replaced column."""
        replaced = [part.replaced for part in self._table.parts if part.replaced]
        return [list(map(str.strip, cells.text())) for cells in replaced]

    @cached_property
    def _arm_counts(self) -> set[int]:
        return {len(set(arms) - {""}) for arms in self._arms}

    @cached_property
    def _units(self) -> list[_Units]:
        """Return the columns that name rows, or groups of rows that share an arm."""
        rows = len(self._table)
        found = []
        for part in self._table.parts:
            cells = (part.replaced or part.cells).text()
            ids = set(cells)
            sizes = {rows} if len(ids) == rows else set()
            if len(ids) == rows or 2 * len(ids) <= rows:
                for arms in self._arms:
                    sizes |= _sizes_in_units(cells, arms)
            if sizes:
                found.append(_Units(ids, sizes - {0, 1}))
        return found


def _sizes_in_units(ids: Sequence[str], arms: Sequence[str]) -> set[int]:
    """Return how many ids there are, in all and in each arm, if the ids divide the arms further."""
    pairs = set(zip(ids, arms, strict=True))
    per_arm = Counter(arm for _, arm in pairs)
    if len(pairs) > len(set(ids)) or len(pairs) == len(per_arm):
        return set()
    return {len(pairs), *per_arm.values()}


def _text(value: object) -> str:
    return value if isinstance(value, str) else dump(value)
