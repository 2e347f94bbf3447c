"""What sign-flip and permutation tests share: distributions of sums, their tails, and inversion to an interval."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from prereg.stats.checks import MAX_INTERVAL_ARRANGEMENTS, StatsError
from prereg.stats.quantiles import rank_ratios
from prereg.stats.resampled import Interval
from prereg.stats.stream import blocks
from prereg.stats.wide import SAFE, Array, Limbs, magnitude

_BITS = np.arange(256) >> np.arange(8)[:, None] & 1


class Distribution(NamedTuple):
    """Distinct sums in rising order, and the number of ways to reach each."""

    sums: Array
    ways: Array

    @classmethod
    def start(cls, largest_sum: int, arrangements: int) -> Distribution:
        sums = np.zeros(1, dtype=np.int64 if 4 * largest_sum < SAFE else object)
        return cls(sums, np.ones(1, dtype=np.int64 if arrangements < SAFE else object))

    @classmethod
    def merge(cls, shifted: list[tuple[Distribution, int]]) -> Distribution:
        sums = np.concatenate([part.sums + shift for part, shift in shifted])
        order = sums.argsort(kind="stable")  # merges sorted runs in linear time
        sums, ways = sums[order], np.concatenate([part.ways for part, _ in shifted])[order]
        fresh = np.concatenate([[True], sums[1:] != sums[:-1]])
        return (
            cls(sums, ways)
            if fresh.all()
            else cls(sums[fresh], np.add.reduceat(ways, np.flatnonzero(fresh)))
        )

    def count_at_least(self, other: Distribution, threshold: int) -> int:
        """Meet in the middle: the pairs of one sum from each that reach the threshold."""
        ways_from = np.concatenate([np.cumsum(other.ways[::-1])[::-1], [0]])
        return int(
            (
                self.ways[::-1] * ways_from[other.sums.searchsorted(threshold - self.sums[::-1])]
            ).sum()
        )


def subset_sums(pieces: Array) -> Iterator[Array]:
    """For each eight numbers along the last axis, the sums of their 256 subsets. Bit i of the index takes number i."""
    for some in blocks(pieces.shape[-1], 8 * max(256 * pieces.shape[-1] // pieces.size, 1)):
        part = pieces[..., some]
        padding = np.zeros((*part.shape[:-1], -part.shape[-1] % 8), dtype=np.int64)
        octets = np.concatenate([part, padding], axis=-1).reshape(*part.shape[:-1], -1, 8)
        yield from np.moveaxis(octets @ _BITS, -2, 0)


def add_picked(sums: Array, table: Array, picks: Array) -> None:
    """Adds the picked columns of a table, in pieces small enough that the allocator reuses their memory."""
    for some in blocks(len(picks), 2**15):
        sums[:, some] += table.take(picks[some], axis=1, mode="wrap")


def count_extreme(
    at_least: Callable[[int], int],
    observed: int,
    alternative: str,
    total: int,
    centre: Fraction | int = 0,
) -> int:
    """How many of `total` integer statistics are as extreme as the observed one, given a counter of the upper tail."""
    if alternative == "greater":
        return at_least(observed)
    if alternative == "less":
        return total - at_least(observed + 1)
    distance = abs(observed - Fraction(centre))
    if not distance:
        return total
    return (
        at_least(math.ceil(centre + distance)) + total - at_least(math.floor(centre - distance) + 1)
    )


def count_drawn(
    limbs: Limbs,
    drawn: Iterable[Array],
    observed: int,
    alternative: str,
    centre: Fraction | int = 0,
) -> int:
    return sum(
        count_extreme(
            partial(limbs.count_at_least, block), observed, alternative, block.shape[1], centre
        )
        for block in drawn
    )


def check_enumerable(arrangements: int) -> None:
    if arrangements > MAX_INTERVAL_ARRANGEMENTS:
        raise StatsError(
            f"an exact interval is limited to {MAX_INTERVAL_ARRANGEMENTS:,} arrangements, and this design has more",
            "give draws and a seed",
        )


def invert(
    statistics: Array,
    responses: Array,
    observed: tuple[int, int],
    unit: int,
    level: Fraction,
    side: str,
    exact: bool,
) -> Interval:
    """The shifts d that the test does not reject (p >= 1 - level), when an arrangement scores statistic - d * response.

    No response is larger in size than the observed one. So each arrangement is as extreme as the data on one closed
    range of d, the p-value falls steadily away from the estimate, and the ends are order statistics of those ranges.
    """
    statistic, response = observed
    room = 2 * max(abs(statistic), response, magnitude(statistics))
    statistics, responses = (
        a.astype(np.int64 if room * response < SAFE else object) for a in (statistics, responses)
    )
    movable = (
        np.abs(responses) if side == "two-sided" else responses
    ) != response  # the others always tie
    always = int(np.count_nonzero(~movable)) + (not exact)
    needed = math.ceil((1 - level) * (len(movable) + (not exact))) - always
    low: Fraction | float = -math.inf
    high: Fraction | float = math.inf
    if needed > 0:
        statistics, responses = statistics[movable], responses[movable]
        sign: Any = 1
        if side == "two-sided":  # of the two crossings, take the one below the estimate first
            sign = np.where(statistics * response >= responses * statistic, 1, -1)
        if side != "less":
            low = (
                rank_ratios(statistic - sign * statistics, response - sign * responses)(needed - 1)
                / unit
            )
        if side == "two-sided":
            sign = -sign
        if side != "greater":
            high = (
                rank_ratios(statistic - sign * statistics, response - sign * responses)(-needed)
                / unit
            )
    return Interval.of(Fraction(statistic, response * unit), low, high)


class Budget:
    """Stops an enumeration before it outgrows a few seconds or about a gigabyte."""

    def __init__(self, largest_sum: int) -> None:
        self.weight = 1 if 4 * largest_sum < SAFE else 2 + largest_sum.bit_length() // 512
        self.left = 2**26

    def spend(self, sums: int) -> None:
        self.left -= sums * self.weight
        if self.left < 0 or sums * self.weight > 2**23:
            raise StatsError(
                "these data have too many distinct arrangements to count exactly",
                "give draws and a seed",
            )
