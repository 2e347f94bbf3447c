"""Looks at one column at a time for signs of the arm: in its values, gaps, sizes and order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prereg.blinding import association
from prereg.blinding.ciphers import is_hidden_cell
from prereg.tables import Table
from prereg.tables.column import Cells, encode

if TYPE_CHECKING:
    from prereg.tables.column import Index

_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]{1,2})?")
_LAST_DIGITS = re.compile(r"([0-9]{1,9})[^0-9]*$")
_BINS = (2, 6)  # a shift shows best in halves, and a difference in spread in more parts
_MOST_CATEGORIES = 200
_WORD = re.compile(r"[^\W\d_]+")
_MOST_WORDS = 40
_CHARACTERS_READ = 1000  # of each text, in the search for words


class Values(NamedTuple):
    """One column in the sampled rows."""

    texts: Sequence[str]  # each different value, trimmed
    positions: Index  # each row's place among them
    numbers: list[float] | None  # of the texts, if all are numbers or blank

    def of_rows(self, of_values: Sequence[object]) -> Index:
        """Return a number for each row, which rows share if their values have the same entry."""
        return encode(list(map(str, of_values))).positions[self.positions]

    def recur_like_ids(self) -> bool:
        """Return True if the rows of each value come together, or each value has as many rows."""
        is_in_runs = np.count_nonzero(np.diff(self.positions)) < len(self.texts)
        return bool(is_in_runs or not np.ptp(np.bincount(self.positions)))


class Sample:
    """Some rows of a table, with their arms."""

    def __init__(self, table: Table, rows: Index, arm: str, stratum: str, unit: str) -> None:
        self._rows = rows
        self._arms = self._numbered(table, arm)
        self._strata = self._numbered(table, stratum)
        # The rows of one unit are no independent evidence, so a test takes only the first.
        self._independent = np.arange(len(rows))
        if unit and table.has(unit):
            units = self._numbered(table, unit) * len(rows) + self._arms
            self._independent = np.unique(units, return_index=True)[1]

    def _numbered(self, table: Table, column: str) -> Index:
        if not column:
            return np.zeros(len(self._rows), dtype=np.intp)
        positions = table.levels(column).positions[self._rows]
        numbers: Index = np.unique(positions, return_inverse=True)[1]
        return numbers

    def values_of(self, cells: Cells) -> Values:
        """Return a column's values in these rows."""
        coded = encode([cell.strip() for cell in cells.select(self._rows).text()])
        numbers = None
        if all(_NUMBER.fullmatch(text) for text in coded.values if text):
            numbers = [float(text.replace(",", ".") or "-inf") for text in coded.values]
        return Values(coded.values, coded.positions, numbers)

    def follows(self, values: Values, is_unmeasured: bool) -> bool:
        """Return True if the values or their gaps go exactly with the arm.

        In a column that is known to be no outcome, any association counts, of sizes and words too.
        """
        gaps = values.of_rows([not text for text in values.texts])
        for feature in (values.positions, gaps):
            if association.follows_exactly(feature, self._arms, self._strata):
                return True
        if not is_unmeasured or not values.texts:
            return False
        if any(map(self._is_associated, (gaps, *_traits(values)))):
            return True
        return any(self._is_associated(word, is_one_of_many=True) for word in _words(values))

    def _is_associated(self, feature: Index, *, is_one_of_many: bool = False) -> bool:
        """Return True if a number for each row differs between the arms by more than chance."""
        rows = self._independent
        return association.is_associated(
            feature[rows], self._arms[rows], is_one_of_many=is_one_of_many
        )

    def is_ranged_id(self, values: Values, *, is_declared: bool) -> bool:
        """Return True for an id or a time whose place among the others tells the arm.

        That is so where 1 to 30 are controls, or the odd numbers are, or those that begin with C.
        """
        arms = np.zeros(len(values.texts), dtype=np.intp)
        arms[values.positions] = self._arms
        has_one_arm_each = np.array_equal(arms[values.positions], self._arms)
        if not has_one_arm_each or any(map(is_hidden_cell, values.texts[:1])):
            return False
        if not is_declared and not _may_be_id(values):
            return False
        if len(arms) < association.LEAST_ROWS_FOR_A_PATTERN:
            return False
        if association.has_pattern(arms[_sorted_values(values)]):
            return True

        # A sample of a long table has gaps, which hide a period. A remainder still shows it.
        endings = np.array([_last_number(text) for text in values.texts])
        remainders = endings % (int(arms.max()) + 1)
        return association.follows_exactly(remainders, arms, np.zeros_like(arms))


def _may_be_id(values: Values) -> bool:
    """Return False for numbers that look measured: they neither count nor rise from row to row."""
    if values.numbers is None:
        return True
    if not values.recur_like_ids():
        return False
    numbers = np.array(values.numbers)
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < association.LEAST_ROWS_FOR_A_PATTERN:
        return False
    steps = np.diff(numbers)  # the values are in the order of their first rows
    is_steady = bool((steps > 0).all() or (steps < 0).all())
    is_counted = np.median(np.diff(np.sort(numbers))) == 1
    return is_steady or bool(is_counted)


def _last_number(text: str) -> int:
    digits = _LAST_DIGITS.search(text[-32:])
    return int(digits[1]) if digits else 0


def _sorted_values(values: Values) -> Index:
    """Return the places of the values in their natural order, in which p9 comes before p10."""
    if values.numbers is not None:
        return np.argsort(values.numbers, kind="stable")
    keys = [(len(text), text) for text in values.texts]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)


def _traits(values: Values) -> Iterator[Index]:
    """Yield ways to sort the rows into a few classes: by value, by size and by how they begin."""
    if len(values.texts) <= _MOST_CATEGORIES:
        yield values.positions
    sizes = np.argsort(_sorted_values(values))[values.positions]
    for count in _BINS:
        limits = np.quantile(sizes, np.arange(1, count) / count)
        yield np.searchsorted(limits, sizes)
    if values.numbers is None:
        yield values.of_rows([text[:1] for text in values.texts])
        yield values.of_rows([text[-1:] for text in values.texts])


def _words(values: Values) -> Iterator[Index]:
    """Yield for each of the commonest words that some texts lack whether each row has it."""
    if values.numbers is not None:
        return
    word_sets = [set(_WORD.findall(text[:_CHARACTERS_READ].lower())) for text in values.texts]
    counts = Counter(word for words in word_sets for word in words)
    varying = [word for word, count in counts.items() if count < len(word_sets)]
    for word in sorted(varying, key=lambda word: (-counts[word], word))[:_MOST_WORDS]:
        has_word = np.array([word in words for words in word_sets], dtype=np.intp)
        yield has_word[values.positions]
