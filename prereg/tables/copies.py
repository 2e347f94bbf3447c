"""Finds rows that were copied from another table, as opposed to rows that agree by chance.

A pilot and a study often number their participants alike, and a yes-or-no answer then agrees in
half the rows. So agreement counts only when chance cannot explain it. Rows are paired by their key,
and there are three signs of a copy:

1. Nearly all the pairs agree in every cell, and together they hold enough information.
2. Only some pairs agree, but in rare values, and far more often than chance would have it.
3. Rows under new keys repeat measurements of many digits.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence

from prereg.tables.rows import Row

_TELLING_BITS = 20  # chance gives this much agreement about once in a million times
_NEARLY_ALL = 0.95
_RARE_BITS = 4  # a value that at most one row in sixteen has
_MANY_DIGITS = re.compile(r"-?(?=(?:0\.0*)?[1-9](?:\.?[0-9]){4})[0-9]*\.[0-9]+(?:e[+-][0-9]+)?")
_FEWEST_REPEATS = 3


class CopySearch:
    """Tells which of some rows are copies, for one earlier table after another.

    All rows are over the same columns. `key` has the positions of those that identify a row.
    Without any, the first columns that tell all the rows apart serve. If none do, rows are paired
    by position, or also in `any_order`.
    """

    def __init__(self, rows: Sequence[Row], key: Sequence[int], *, any_order: bool = False) -> None:
        width = len(rows[0]) if rows else 0
        self._rows = rows
        self._any_order = any_order
        self._key = key or _leading_key(rows, width)
        self._measures = [column for column in range(width) if column not in self._key]
        self._measured = {_part(row, self._measures) for row in rows}

    def copied_from(self, earlier: Sequence[Row]) -> set[int]:
        """Return the positions of the rows that are copies of these earlier ones."""
        # Every sign of a copy needs some row with the same measures, and most tables have none.
        if not any(_part(row, self._measures) in self._measured for row in earlier):
            return set()
        if self._key and self._measures:
            return _copies_by_key(self._rows, earlier, self._key, self._measures)
        copies = _copies_in_same_order(self._rows, earlier)
        if self._any_order and not copies:
            return _copies_in_any_order(self._rows, earlier)
        return copies


def _copies_by_key(
    rows: Sequence[Row], earlier: Sequence[Row], key: Sequence[int], measures: list[int]
) -> set[int]:
    by_key: dict[Row, list[Row]] = {}
    for row in earlier:
        by_key.setdefault(_part(row, key), []).append(row)
    paired = {}
    unpaired = []
    for position, row in enumerate(rows):
        twins = by_key.get(_part(row, key))
        if twins:
            paired[position] = row if row in twins else twins[0]
        else:
            unpaired.append(position)
    copies = _copies_among_pairs(rows, earlier, paired, measures)
    return copies | _copies_under_new_keys(rows, earlier, unpaired, measures)


def _part(row: Row, columns: Sequence[int]) -> Row:
    return tuple([row[column] for column in columns])


def _leading_key(rows: Sequence[Row], width: int) -> list[int]:
    """Return the fewest first columns that tell the rows apart, leaving at least one over."""
    for count in range(1, width):
        if len({row[:count] for row in rows}) == len(rows):
            return list(range(count))
    return []


def _copies_among_pairs(
    rows: Sequence[Row], earlier: Sequence[Row], paired: dict[int, Row], measures: list[int]
) -> set[int]:
    agreeing = [position for position, twin in paired.items() if rows[position] == twin]
    if not agreeing:
        return set()
    is_nearly_all = len(agreeing) >= _NEARLY_ALL * len(paired)
    # A column in which every pair agrees may only follow from the key, as an item's text does.
    differing = []
    for column in measures:
        if any(rows[position][column] != twin[column] for position, twin in paired.items()):
            differing.append(column)
    telling = measures if is_nearly_all else differing

    counts = Counter(_part(row, telling) for row in (*rows, *earlier))
    total = len(rows) + len(earlier)
    bits = {}
    for position in agreeing:
        row_bits = math.log2(total / counts[_part(rows[position], telling)])
        if is_nearly_all or row_bits >= _RARE_BITS:
            bits[position] = row_bits
    # Among many pairs, some agree by luck. That many bits are spent on choosing which.
    evidence = sum(bits.values()) - _bits_to_choose(len(bits), len(paired))
    return set(bits) if evidence >= _TELLING_BITS else set()


def _bits_to_choose(chosen: int, among: int) -> float:
    ways = math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
    return ways / math.log(2)


def _copies_under_new_keys(
    rows: Sequence[Row], earlier: Sequence[Row], unpaired: list[int], measures: list[int]
) -> set[int]:
    """Return the rows whose precise measurements one earlier row has, and no other row.

    A fraction such as 0.333333 has many digits too, but then many rows have it.
    """
    if not unpaired:
        return set()
    earlier_counts = Counter(_part(row, measures) for row in earlier)
    own_counts = Counter(_part(row, measures) for row in rows)
    precise = set()
    for position in unpaired:
        values = _part(rows[position], measures)
        is_single = earlier_counts[values] == 1 and own_counts[values] == 1
        if is_single and any(_MANY_DIGITS.fullmatch(value) for value in values):
            precise.add(position)
    is_most_of_either = 2 * len(precise) >= min(len(earlier), len(unpaired))
    return precise if len(precise) >= _FEWEST_REPEATS and is_most_of_either else set()


def _copies_in_same_order(rows: Sequence[Row], earlier: Sequence[Row]) -> set[int]:
    """Return the copies among rows that nothing identifies: they are paired by position."""
    length = min(len(rows), len(earlier))
    return _copies_among_pairs(
        rows, earlier, dict(enumerate(earlier[:length])), list(range(len(rows[0])))
    )


def _copies_in_any_order(rows: Sequence[Row], earlier: Sequence[Row]) -> set[int]:
    """Return the copies among shuffled rows, if one table has every row of the other.

    Two samples agree in how often they have a value at most half the time, which is a bit for
    each value. And a larger sample has a new row about as often as it repeats its own.
    """
    fewer, more = sorted([Counter(rows), Counter(earlier)], key=Counter.total)
    if not fewer <= more:
        return set()
    repeated = 1 - sum(count == 1 for count in more.values()) / more.total()
    bits_of_a_value = 1 if fewer == more else -math.log2(max(repeated, 0.5))
    if len(fewer) * bits_of_a_value < _TELLING_BITS:
        return set()

    copies = set()
    for position, row in enumerate(rows):
        if fewer[row]:
            fewer[row] -= 1
            copies.add(position)
    return copies
