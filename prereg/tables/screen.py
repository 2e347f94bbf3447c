"""Decides which values beside a table's rows may be written with it.

The caller knows which words tell the arm. This module adds what tells without a word: an entry
for each row, an entry for each arm, or the ids of one arm's rows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from prereg.tables.json_values import dump

if TYPE_CHECKING:
    from prereg.tables.table import Table

Tells = Callable[[str], bool]

_FEWEST_ROWS = 3  # a shorter list of words is as long as the table by chance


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
        """Return True if a list has an entry for each row or each arm, or names rows."""
        texts = set(map(_text, entries))
        if len(texts) <= 1:
            return False
        is_one_for_each_row = len(entries) == len(self._table)
        if all(isinstance(entry, str) for entry in entries):
            is_long = len(entries) >= _FEWEST_ROWS
            return (is_one_for_each_row and is_long) or self._names_rows(texts)
        return is_one_for_each_row or len(entries) in self._arm_counts or self._names_rows(texts)

    def _describes_arms(self, values: Sequence[object]) -> bool:
        """Return True if these are objects with the same keys, one for each arm."""
        records = [value for value in values if isinstance(value, dict)]
        shapes = Counter(frozenset(record) for record in records if record)
        return any(count > 1 and count in self._arm_counts for count in shapes.values())

    def _names_rows(self, texts: Collection[str]) -> bool:
        """Return True if the texts hold the ids of all rows, or of as many as an arm has."""
        sizes = {len(self._table)}
        for arms in self._arms:
            sizes.update(arms.values())
        sizes -= {0, 1}
        if not sizes or len(texts) < min(sizes):
            return False
        return any(len(ids.intersection(texts)) in sizes for ids in self._id_columns)

    @cached_property
    def _arms(self) -> list[Counter[str]]:
        """Return how many rows each old value had, for each replaced column."""
        result = []
        for part in self._table.parts:
            if part.replaced is not None:
                result.append(Counter(filter(None, map(str.strip, part.replaced.text()))))
        return result

    @cached_property
    def _arm_counts(self) -> set[int]:
        return set(map(len, self._arms))

    @cached_property
    def _id_columns(self) -> list[set[str]]:
        """Return the cells of each column that differs in every row, as the file had them."""
        columns = [set((part.replaced or part.cells).text()) for part in self._table.parts]
        return [cells for cells in columns if len(cells) == len(self._table)]


def _text(value: object) -> str:
    return value if isinstance(value, str) else dump(value)
