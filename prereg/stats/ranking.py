"""Ranks, and the order statistics of all pairwise sums, which are never all listed."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from prereg.stats.wide import SAFE, Array, Limbs, magnitude, narrow, total, widen

# Released format: of more values than this, only the leading bits enter the pairwise sums.
FORMAT_PAIRS_EXACT_UP_TO = 5_000
FORMAT_PAIRS_BITS = 60
TUNING_PAIRS_LISTED = 20_000


class Ranks(NamedTuple):
    """Twice each value's rank from 1, where tied values share the mean of their ranks."""

    doubled: Array
    ties: int  # the sum of t**3 - t over the runs of t equal values

    @classmethod
    def of(cls, values: Array) -> Ranks:
        """Return the ranks of integers."""
        runs = _runs_of_equal(values)
        lengths = np.bincount(runs)
        doubled = 2 * np.cumsum(lengths) - lengths + 1
        return cls(doubled[runs], _tie_term(lengths))


def _runs_of_equal(values: Array) -> Array:
    """Return each value's place among the distinct ones, in order and from 0."""
    if values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    # Python's own integers sort several times slower than their limbs.
    limbs = Limbs(magnitude(values), terms=1).split(values)
    order = np.lexsort(limbs)
    in_order = limbs[:, order]
    differs_from_previous = (in_order[:, 1:] != in_order[:, :-1]).any(axis=0)
    runs = np.zeros(len(values), np.int64)
    runs[order[1:]] = np.cumsum(differs_from_previous)
    return runs


def ties_among(values: Array) -> int:
    """Return the `ties` of the values' ranks."""
    return _tie_term(np.unique(values, return_counts=True)[1])


def _tie_term(lengths: Array) -> int:
    """Return the sum of t**3 - t."""
    wide = widen(lengths, magnitude(lengths) ** 2)
    return total(wide * wide * wide - wide)


class PairSums(NamedTuple):
    """The sums of pairs of integers, in order, each times `unit`."""

    size: int
    possible: range
    count_up_to: Callable[[int], int]
    between: Callable[[int, int], Array]  # lists the sums from one limit to another, in order
    unit: Fraction

    @classmethod
    def differences(cls, a: Array, b: Array, denominator: int) -> PairSums:
        """Return every value of `a` minus every value of `b`."""
        shift = _surplus_bits(np.concatenate([a, b]))
        first = np.sort(narrow(a >> shift))
        second = np.sort(-narrow(b >> shift))
        pairs = _Pairs(first, second)
        return cls(
            size=len(a) * len(b),
            possible=range(int(first[0]) + int(second[0]), int(first[-1]) + int(second[-1]) + 1),
            count_up_to=cache(pairs.count_up_to),
            between=pairs.between,
            unit=Fraction(2**shift, denominator),
        )

    @classmethod
    def averages(cls, values: Array, denominator: int) -> PairSums:
        """Return Walsh's averages, of each value with itself and with each later one."""
        shift = _surplus_bits(values)
        ordered = np.sort(narrow(values >> shift))
        in_both_orders = _Pairs(ordered, ordered)

        def count_up_to(limit: int) -> int:
            with_itself = int(np.searchsorted(ordered, limit // 2, side="right"))
            return (in_both_orders.count_up_to(limit) + with_itself) // 2

        def between(low: int, high: int) -> Array:
            doubled = 2 * ordered
            with_itself = doubled[(low <= doubled) & (doubled <= high)]
            each_twice = np.concatenate([in_both_orders.between(low, high), with_itself])
            return np.sort(each_twice)[::2]

        return cls(
            size=len(values) * (len(values) + 1) // 2,
            possible=range(2 * int(ordered[0]), 2 * int(ordered[-1]) + 1),
            count_up_to=cache(count_up_to),
            between=between,
            unit=Fraction(2**shift, 2 * denominator),
        )

    def at(self, rank: int) -> Fraction:
        """Return the sum of this rank, where 1 is the smallest.

        The range that holds it is halved until it has one value, or so few sums as can be listed.
        """
        low = self.possible.start
        high = self.possible.stop - 1
        below_low = 0
        up_to_high = self.size
        while low < high:
            if up_to_high - below_low <= TUNING_PAIRS_LISTED:
                return int(self.between(low, high)[rank - below_low - 1]) * self.unit
            middle = (low + high) // 2
            up_to_middle = self.count_up_to(middle)
            if up_to_middle < rank:
                low = middle + 1
                below_low = up_to_middle
            else:
                high = middle
                up_to_high = up_to_middle
        return low * self.unit

    def median(self) -> Fraction:
        """Return the median of the sums."""
        upper = self.at(self.size // 2 + 1)
        return upper if self.size % 2 else (self.at(self.size // 2) + upper) / 2


def _surplus_bits(values: Array) -> int:
    """Return how many low bits to drop, since many long integers would take minutes to search."""
    if len(values) <= FORMAT_PAIRS_EXACT_UP_TO:
        return 0
    return max(magnitude(values).bit_length() - FORMAT_PAIRS_BITS, 0)


class _Pairs:
    """The sums of each of `first` with each of `second`, which is sorted."""

    def __init__(self, first: Array, second: Array) -> None:
        distinct, repeats = np.unique(first, return_counts=True)
        if magnitude(first) + magnitude(second) >= SAFE:
            distinct = distinct.astype(object)
            second = second.astype(object)
        # A search is quickest for rising keys.
        self._falling = distinct[::-1].copy()
        self._repeats = repeats[::-1].copy()
        self._second = second

    def count_up_to(self, limit: int) -> int:
        """Return how many sums are at most the limit."""
        return int(self._partners(limit) @ self._repeats)

    def between(self, low: int, high: int) -> Array:
        """Return the sums from `low` to `high`, in order."""
        starts = self._partners(low - 1)
        sizes = self._partners(high) - starts
        owners = np.repeat(np.arange(len(sizes)), sizes)
        steps = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
        sums = self._falling[owners] + self._second[starts[owners] + steps]
        return np.sort(np.repeat(sums, self._repeats[owners]))

    def _partners(self, limit: int) -> Array:
        """Return for each distinct first value how many second ones keep the sum in the limit."""
        return np.asarray(np.searchsorted(self._second, limit - self._falling, side="right"))
