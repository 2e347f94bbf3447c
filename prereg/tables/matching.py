"""Finds each row of an earlier set of rows in a later one.

A row lives on in a later row that has all its values. The later row may have filled its blanks,
and may stand anywhere. With the key `id`:

    before: (1, 5) (2, _) (3, 7) (4, 1)
    after:  (2, 9) (1, 5) (3, 8) (5, 2)

Rows 1 and 2 live on, row 3 has a changed cell, row 4 was removed, and row 5 is new.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prereg.tables.rows import BLANK, Row


class Lost(NamedTuple):
    """An earlier row that does not live on. Both numbers are positions in their lists."""

    old: int
    new: int | None  # the row that has taken its place, if there is one


class Matching(NamedTuple):
    """How two sets of rows differ."""

    lost: list[Lost]
    spare: set[int]  # the positions of the later rows that stand for no earlier one
    filled: dict[int, int]  # for each earlier row whose blanks were filled, the later one

    @property
    def new_rows(self) -> int:
        """Return how many of the later rows stand for no earlier one."""
        return len(self.spare)


def match_rows(old: Sequence[Row], new: Sequence[Row], key: Sequence[int]) -> Matching:
    """Match rows over the same columns. `key` has the positions of those that identify a row."""
    # 1. Nearly every row has an equal one. Each later row serves once, so that of thirty equal
    #    rows without a key, ten cannot go unnoticed.
    free: dict[Row, list[int]] = {}
    for position, row in enumerate(new):
        free.setdefault(row, []).append(position)
    unmatched = []
    for position, row in enumerate(old):
        if free.get(row):
            free[row].pop()
        elif any(row):
            unmatched.append(position)
    spare: set[int] = set()
    for positions in free.values():
        spare.update(positions)

    # 2. Of the rest, some had blanks that are now filled, and some were repeats of one row.
    filled = _heirs_with_blanks_filled(old, new, unmatched, spare)
    unmatched = [position for position in unmatched if position not in filled]
    if key and unmatched:
        unmatched = _without_repeats(old, new, unmatched, key)

    # 3. What is left was changed, if a spare row has its key or differs only in that, or removed.
    partners: dict[int, int] = {}
    if key and unmatched:
        others = [column for column in range(len(old[0])) if column not in key]
        _pair(old, new, unmatched, spare, key, partners)
        _pair(old, new, unmatched, spare, others, partners)
    lost = [Lost(position, partners.get(position)) for position in unmatched]
    return Matching(lost, spare, filled)


def changed_cells(old: Row, new: Row) -> list[int]:
    """Return the positions at which the earlier row had a value that the later one has not."""
    return [column for column, value in enumerate(old) if value not in (BLANK, new[column])]


def _part(row: Row, columns: Sequence[int]) -> Row:
    return tuple([row[column] for column in columns])


def _heirs_with_blanks_filled(
    old: Sequence[Row], new: Sequence[Row], unmatched: list[int], spare: set[int]
) -> dict[int, int]:
    """Return for each row a spare row that has all its values, if there is one, and take that."""
    by_pattern: dict[tuple[int, ...], list[int]] = {}
    for position in unmatched:
        filled = tuple([column for column, value in enumerate(old[position]) if value])
        by_pattern.setdefault(filled, []).append(position)
    if not by_pattern:
        return {}

    # Only spare rows that agree in the columns which all these rows have need a closer look.
    always_filled = sorted(set.intersection(*map(set, by_pattern)))
    candidates: dict[Row, list[int]] = {}
    for position in sorted(spare):
        candidates.setdefault(_part(new[position], always_filled), []).append(position)

    taken = {}
    # The fullest rows go first, since they have the least choice.
    for filled in sorted(by_pattern, key=len, reverse=True):
        fitting: dict[Row, list[int]] = {}
        for group in {_part(old[position], always_filled) for position in by_pattern[filled]}:
            for position in candidates.get(group, ()):
                if position in spare:
                    fitting.setdefault(_part(new[position], filled), []).append(position)
        for position in by_pattern[filled]:
            heirs = fitting.get(_part(old[position], filled))
            if heirs:
                taken[position] = heirs.pop()
                spare.remove(taken[position])
    return taken


def _without_repeats(
    old: Sequence[Row], new: Sequence[Row], unmatched: list[int], key: Sequence[int]
) -> list[int]:
    """Return the rows that are not mere repeats of the one later row with their key.

    A retry, or an export that overlaps the last, writes a row twice. To drop one loses nothing.
    """
    with_key: dict[Row, list[Row]] = {_part(old[position], key): [] for position in unmatched}
    for row in new:
        rows = with_key.get(_part(row, key))
        if rows is not None:
            rows.append(row)

    remaining = []
    for position in unmatched:
        identity = _part(old[position], key)
        rows = with_key[identity]
        is_repeat = all(identity) and len(rows) == 1 and not changed_cells(old[position], rows[0])
        if not is_repeat:
            remaining.append(position)
    return remaining


def _pair(
    old: Sequence[Row],
    new: Sequence[Row],
    unmatched: list[int],
    spare: set[int],
    columns: Sequence[int],
    partners: dict[int, int],
) -> None:
    """Give each row without a partner a spare row that agrees with it in these columns."""
    waiting: dict[Row, list[int]] = {}
    for position in sorted(spare, reverse=True):
        waiting.setdefault(_part(new[position], columns), []).append(position)
    for position in unmatched:
        values = _part(old[position], columns)
        if position not in partners and any(values) and waiting.get(values):
            partners[position] = waiting[values].pop()
            spare.remove(partners[position])
