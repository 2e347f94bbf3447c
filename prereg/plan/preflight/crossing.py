"""Deals the levels of a synthetic column so that it does not mirror another by accident."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from prereg.plan.engine.grouping import Groups
from prereg.stats.wide import Array


def crossed_with(others: Sequence[Groups], units: Groups, levels: Array) -> Array:
    """Return each row's level, dealt anew if some group of another column needlessly lacks one.

    The rows of a unit share their level. The new deal is a Latin square:

        site   0 1 0 1
        arm    0 1 0 1   becomes   0 1 1 0
    """
    size = int(levels.max()) + 1
    of_units = []
    for other in others:
        has_room = 1 < other.size <= units.size // size
        if has_room and not units.conflicts(other.ids).any():
            of_units.append(Groups(units.pick(other.ids), other.size))

    # The columns of fewest values should also be crossed with it all at once, for interactions.
    smallest: list[Groups] = []
    cells = size
    for other in sorted(of_units, key=lambda other: other.size):
        cells *= other.size
        if cells <= units.size:
            smallest.append(other)
    together = Groups.crossing(units.size, smallest)

    def variety(deal: Groups) -> tuple[int, int]:
        return _count_combinations([together], deal), _count_combinations(of_units, deal)

    dealt = Groups(units.pick(levels), size)
    if variety(dealt) == (together.size * size, sum(other.size * size for other in of_units)):
        return levels
    squares = [_latin_square(columns, dealt) for columns in (of_units, smallest)]
    return max([dealt, *squares], key=variety).ids[units.ids]


def _latin_square(others: Sequence[Groups], dealt: Groups) -> Groups:
    """Return the levels dealt in turn inside each cell, each of which begins with another."""
    turns = _places_in(Groups.crossing(len(dealt.ids), others))
    for other in others:
        turns += other.ids
    return Groups(turns % dealt.size, dealt.size)


def _count_combinations(others: Sequence[Groups], levels: Groups) -> int:
    """Return how many pairs of a level and another column's value occur."""
    total = 0
    for other in others:
        pairs = other.ids.astype(np.int64) * levels.size + levels.ids
        total += int(np.count_nonzero(np.bincount(pairs)))
    return total


def _places_in(groups: Groups) -> Array:
    """Return the place of each member in its group, from 0."""
    sizes = groups.counts()
    places = np.empty(len(groups.ids), np.int64)
    places[np.argsort(groups.ids, kind="stable")] = np.arange(len(places))
    return np.asarray(places - (np.cumsum(sizes) - sizes)[groups.ids])
