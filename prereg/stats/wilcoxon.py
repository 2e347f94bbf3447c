"""Wilcoxon's rank-sum and signed-rank tests, with the estimates of Hodges and Lehmann.

As in R, a test is exact for samples below 50 without ties or zeros. Otherwise it takes the normal
distribution, corrected for ties and for continuity. With `interval=False` the ends are infinite.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from prereg.stats.exact import Number, Numbers, Scaled, fraction, scale
from prereg.stats.ranking import PairSums, Ranks, ties_among
from prereg.stats.tested import UNBOUNDED, Ends, Sides, Tested, normal_tail
from prereg.stats.validation import Alternative, NotEstimable
from prereg.stats.wide import Array, narrow, total, widen

FORMAT_RANKS_EXACT_BELOW = 50


class _Exact(NamedTuple):
    """A symmetric statistic from 0 up, by how many arrangements give at most each value."""

    cumulative: tuple[int, ...]

    def at_most(self, statistic: Fraction) -> float:
        """Return the probability of a statistic that is no larger."""
        return self.cumulative[int(statistic)] / self.cumulative[-1]

    def rejected(self, sides: Sides) -> int:
        """Return how many of the lowest values of the statistic the test rejects."""
        return bisect_left(self.cumulative, sides.tail * self.cumulative[-1])


class _Normal(NamedTuple):
    """A statistic from 0 to `largest`, by its variance at the null and between pairwise sums."""

    largest: int
    variance: Fraction
    shifted_variance: Fraction

    def at_most(self, statistic: Fraction) -> float:
        """Return the probability of a statistic that is no larger."""
        distance = Fraction(self.largest - 1, 2) - statistic
        return normal_tail(float(distance), math.sqrt(self.variance))

    def rejected(self, sides: Sides) -> int:
        """Return how many of the lowest values of the statistic the test rejects."""
        reach = sides.z * math.sqrt(self.shifted_variance)
        return min(math.ceil((self.largest - 1) / 2 - reach), self.largest)


def rank_sum(
    a: Numbers,
    b: Numbers,
    *,
    null: Number = 0,
    alternative: Alternative = "two-sided",
    level: Number = 0.95,
    interval: bool = True,
) -> Tested:
    """Test that `a` is `b` shifted by `null`. The estimate is the median of all differences.

    The statistic counts the pairs in which `a` minus `null` is the larger, and half of the ties.
    """
    sides = Sides.of(alternative, level)
    first = scale(a, "a")
    second = scale(b, "b")
    shift = fraction(null, "null")
    denominator = math.lcm(first.denominator, second.denominator, shift.denominator)
    x = _minus(first, shift, denominator)
    y = _minus(second, Fraction(0), denominator)

    ranks = Ranks.of(np.concatenate([x, y]))
    of_x, of_y = np.split(ranks.doubled, [len(x)])
    statistic = Fraction(total(of_x) - len(x) * (len(x) + 1), 2)
    distribution: _Exact | _Normal
    if max(len(x), len(y)) < FORMAT_RANKS_EXACT_BELOW and not ranks.ties:
        distribution = _exact_rank_sum(len(x), len(y))
    else:
        distribution = _Normal(
            largest=len(x) * len(y),
            variance=_rank_sum_variance(len(x), len(y), ranks.ties),
            shifted_variance=_rank_sum_variance(
                len(x), len(y), ties_among(of_x) + ties_among(of_y)
            ),
        )
    sums = PairSums.differences(x, y, denominator)
    return _tested(statistic, distribution, sums, shift, sides, "rank-sum", interval=interval)


def signed_rank(
    values: Numbers,
    *,
    null: Number = 0,
    alternative: Alternative = "two-sided",
    level: Number = 0.95,
    interval: bool = True,
) -> Tested:
    """Test that the values are symmetric about `null`. Those that equal it are left out.

    The estimate is the median of the averages of all pairs. The statistic is the sum of the ranks
    of the values above `null`.
    """
    sides = Sides.of(alternative, level)
    scaled = scale(values)
    shift = fraction(null, "null")
    denominator = math.lcm(scaled.denominator, shift.denominator)
    x = _minus(scaled, shift, denominator)
    x = x[x != 0]
    size = len(x)
    if not size:
        raise NotEstimable(
            "not estimable: every value equals the one that is tested, so none has a rank",
            "report that the values do not differ",
        )

    ranks = Ranks.of(np.abs(x))
    statistic = Fraction(total(ranks.doubled[x > 0]), 2)
    distribution: _Exact | _Normal
    if size == len(scaled) and size < FORMAT_RANKS_EXACT_BELOW and not ranks.ties:
        distribution = _exact_signed_rank(size)
    else:
        signed_ranks = np.where(x > 0, ranks.doubled, -ranks.doubled)
        untied = Fraction(size * (size + 1) * (2 * size + 1), 24)
        distribution = _Normal(
            largest=size * (size + 1) // 2,
            variance=untied - Fraction(ranks.ties, 48),
            shifted_variance=untied - Fraction(ties_among(signed_ranks), 48),
        )
    sums = PairSums.averages(x, denominator)
    return _tested(statistic, distribution, sums, shift, sides, "signed-rank", interval=interval)


def _tested(
    statistic: Fraction,
    distribution: _Exact | _Normal,
    sums: PairSums,
    null: Fraction,
    sides: Sides,
    name: str,
    *,
    interval: bool,
) -> Tested:
    """Return the test of a statistic that counts the positive ones among `sums`."""
    p = sides.p(
        greater=distribution.at_most(sums.size - statistic), less=distribution.at_most(statistic)
    )
    ends = UNBOUNDED
    rejected = distribution.rejected(sides)
    if interval and rejected > 0:
        both = Ends(null + sums.at(rejected), null + sums.at(sums.size + 1 - rejected))
        ends = sides.ends(both, UNBOUNDED)
    return Tested.of(
        p,
        null + sums.median(),
        ends,
        method=f"exact {name}" if isinstance(distribution, _Exact) else name,
        excess=2 * statistic - sums.size,
        statistic=float(statistic),
        standardized=float(2 * statistic / sums.size - 1),
    )


def _minus(values: Scaled, shift: Fraction, denominator: int) -> Array:
    """Return the numerators of the values minus `shift`, over a common denominator."""
    factor = denominator // values.denominator
    offset = int(shift * denominator)
    return narrow(widen(values.integers, factor + abs(offset)) * factor - offset)


def _rank_sum_variance(m: int, n: int, ties: int) -> Fraction:
    """Return the variance of the rank sum of groups of m and n."""
    size = m + n
    return Fraction(m * n, 12) * (size + 1 - Fraction(ties, size * (size - 1)))


@lru_cache
def _exact_rank_sum(m: int, n: int) -> _Exact:
    """Return the coefficients of the product of (1 - q**(n + i)) / (1 - q**i), for i up to m."""
    ways = [1] + [0] * (m * n)
    for i in range(1, m + 1):
        for power in range(m * n, n + i - 1, -1):
            ways[power] -= ways[power - n - i]
        for power in range(i, m * n + 1):
            ways[power] += ways[power - i]
    return _Exact(tuple(accumulate(ways)))


@lru_cache
def _exact_signed_rank(size: int) -> _Exact:
    """Return the coefficients of the product of (1 + q**rank), over the ranks."""
    largest = size * (size + 1) // 2
    ways = [1] + [0] * largest
    for rank in range(1, size + 1):
        for power in range(largest, rank - 1, -1):
            ways[power] += ways[power - rank]
    return _Exact(tuple(accumulate(ways)))
