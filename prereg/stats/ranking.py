"""Ranks, and the order statistics of all pairwise sums, which are never listed."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.stats.wide import Array, magnitude, narrow, total, widen

# Released format: of more values than this, only the leading bits enter the pairwise sums.
FORMAT_PAIRS_EXACT_UP_TO = 5_000
FORMAT_PAIRS_BITS = 60


class Ranks(NamedTuple):
    """Twice each value's rank from 1, where tied values share the mean of their ranks."""

    doubled: Array
    ties: int  # the sum of t**3 - t over the runs of t equal values

    @classmethod
    def of(cls, values: Array) -> Ranks:
        """Return the ranks of integers."""
        _, runs, lengths = np.unique(values, return_inverse=True, return_counts=True)
        doubled = 2 * np.cumsum(lengths) - lengths + 1
        return cls(doubled[runs], _tie_term(lengths))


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
    unit: Fraction

    @classmethod
    def differences(cls, a: Array, b: Array, denominator: int) -> PairSums:
        """Return every value of `a` minus every value of `b`."""
        shift = _surplus_bits(np.concatenate([a, b]))
        first = np.sort(narrow(a >> shift))
        second = np.sort(-narrow(b >> shift))
        return cls(
            size=len(a) * len(b),
            possible=range(int(first[0]) + int(second[0]), int(first[-1]) + int(second[-1]) + 1),
            count_up_to=_pair_counter(first, second),
            unit=Fraction(2**shift, denominator),
        )

    @classmethod
    def averages(cls, values: Array, denominator: int) -> PairSums:
        """Return Walsh's averages, of each value with itself and with each later one."""
        shift = _surplus_bits(values)
        ordered = np.sort(narrow(values >> shift))
        count_in_both_orders = _pair_counter(ordered, ordered)

        def count_up_to(limit: int) -> int:
            with_itself = int(np.searchsorted(ordered, limit // 2, side="right"))
            return (count_in_both_orders(limit) + with_itself) // 2

        return cls(
            size=len(values) * (len(values) + 1) // 2,
            possible=range(2 * int(ordered[0]), 2 * int(ordered[-1]) + 1),
            count_up_to=count_up_to,
            unit=Fraction(2**shift, 2 * denominator),
        )

    def at(self, rank: int) -> Fraction:
        """Return the sum of this rank, where 1 is the smallest."""
        low = self.possible.start
        high = self.possible.stop - 1
        while low < high:
            middle = (low + high) // 2
            if self.count_up_to(middle) < rank:
                low = middle + 1
            else:
                high = middle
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


def _pair_counter(first: Array, second: Array) -> Callable[[int], int]:
    """Return a function that counts the pairs with a sum up to a limit. `second` is sorted."""
    distinct, repeats = np.unique(first, return_counts=True)
    if magnitude(first) + magnitude(second) >= 2**61:
        distinct = distinct.astype(object)
        second = second.astype(object)
    # A search is quickest for rising keys.
    falling = distinct[::-1].copy()
    weights = repeats[::-1].copy()

    def count_up_to(limit: int) -> int:
        return int(np.searchsorted(second, limit - falling, side="right") @ weights)

    return count_up_to
