"""Exact distributions of sums, and the limit on the work of finding them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prereg.stats.validation import StatsError
from prereg.stats.wide import Array, dtype_for

# Released format: when a budget runs out, a plan draws at random instead, and so gets another p.
FORMAT_BUDGET_IN_ALL = 2**26
FORMAT_BUDGET_PER_STEP = 2**23
FORMAT_BUDGET_LONG_SUM = 2**60  # From this size a sum costs 2, not 1.
FORMAT_BUDGET_BITS_PER_COST = 512  # It then costs 1 more for each so many bits.


class Distribution(NamedTuple):
    """Distinct sums in rising order, and the number of ways to reach each."""

    sums: Array
    ways: Array

    @classmethod
    def of_empty_sum(cls, largest_sum: int, arrangements: int) -> Distribution:
        """Return the one way to reach 0, in dtypes that hold every later sum and count."""
        sums: Array = np.zeros(1, dtype=dtype_for(4 * largest_sum))
        ways: Array = np.ones(1, dtype=dtype_for(arrangements))
        return cls(sums, ways)

    @classmethod
    def merge(cls, parts: list[Distribution]) -> Distribution:
        """Return the distribution that has the ways of all the parts."""
        sums = np.concatenate([part.sums for part in parts])
        ways = np.concatenate([part.ways for part in parts])
        order = sums.argsort(kind="stable")  # This merges sorted runs in linear time.
        sums = sums[order]
        ways = ways[order]
        first_of_its_value = np.concatenate([[True], sums[1:] != sums[:-1]])
        starts = np.flatnonzero(first_of_its_value)
        return cls(sums[starts], np.add.reduceat(ways, starts))

    def shifted(self, term: int) -> Distribution:
        """Return the distribution with `term` added to every sum."""
        return Distribution(self.sums + term, self.ways)

    def every_sum(self) -> Array:
        """Return each sum as many times as there are ways to reach it."""
        return np.repeat(self.sums, self.ways)


class Halves(NamedTuple):
    """The distribution of a sum in two independent parts, for meeting in the middle."""

    first: Distribution
    second: Distribution

    def count_at_least(self, threshold: int) -> int:
        """Return the number of ways in which the two parts together reach the threshold."""
        # Entry i counts the ways to reach second.sums[i] or more.
        upper_tail = np.append(np.cumsum(self.second.ways[::-1])[::-1], 0)
        least_enough = self.second.sums.searchsorted(threshold - self.first.sums)
        return int((self.first.ways * upper_tail[least_enough]).sum())

    def every_sum(self) -> Array:
        """Return the total of the two parts for each pair of their ways."""
        totals: Array = np.add.outer(self.first.every_sum(), self.second.every_sum())
        return totals.ravel()


class Budget:
    """Stops an enumeration before it outgrows a few seconds or about a gigabyte.

    It counts sums, not time, so the same data are stopped on every machine.
    """

    def __init__(self, largest_sum: int) -> None:
        self._remaining = FORMAT_BUDGET_IN_ALL
        self._cost_per_sum = 1
        if largest_sum >= FORMAT_BUDGET_LONG_SUM:
            self._cost_per_sum = 2 + largest_sum.bit_length() // FORMAT_BUDGET_BITS_PER_COST

    def spend(self, sums: int) -> None:
        """Pay for a step that makes so many sums, or raise StatsError if it costs too much."""
        cost = sums * self._cost_per_sum
        self._remaining -= cost
        if self._remaining < 0 or cost > FORMAT_BUDGET_PER_STEP:
            raise StatsError(
                "these data have too many distinct arrangements to count exactly",
                "give draws and a seed",
            )
