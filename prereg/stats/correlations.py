"""Pearson's and Spearman's correlations, from exact sums, with the p-values of R's `cor.test`."""

from __future__ import annotations

import math
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Literal, TypeAlias, get_args

import numpy as np

from prereg.stats.elementary import exp
from prereg.stats.exact import Number, Numbers, fraction, scale
from prereg.stats.ranking import Ranks
from prereg.stats.student import precise, to_decimal
from prereg.stats.tested import Ends, Sides, Tested, normal_tail
from prereg.stats.ttests import t_p_value
from prereg.stats.validation import (
    Alternative,
    NotEstimable,
    StatsError,
    check_choice,
    check_same_length,
)
from prereg.stats.wide import Array, magnitude, total, widen

CorrelationMethod: TypeAlias = Literal["pearson", "spearman"]

# Released format: the sizes up to which untied ranks are counted, and get Edgeworth's series.
FORMAT_SPEARMAN_EXACT_UP_TO = 9
FORMAT_SPEARMAN_SERIES_UP_TO = 1289

_LEAST_PAIRS = 4  # Fisher's z has the variance 1 / (n - 3).
_ANY_CORRELATION = Ends(Fraction(-1), Fraction(1))


def correlation(
    x: Numbers,
    y: Numbers,
    *,
    method: CorrelationMethod = "pearson",
    null: Number = 0,
    alternative: Alternative = "two-sided",
    level: Number = 0.95,
) -> Tested:
    """Test the correlation of `x` and `y`, row by row, against `null`.

    The interval, and the test of any `null` but 0, come from Fisher's z. For "spearman" its
    variance is that of Bonett and Wright.
    """
    check_choice("method", method, get_args(CorrelationMethod))
    sides = Sides.of(alternative, level)
    tested = fraction(null, "null")
    if not -1 < tested < 1:
        raise StatsError(f"null is {null}", "give a correlation between -1 and 1")
    first = scale(x, "x").integers
    second = scale(y, "y").integers
    check_same_length({"x": len(first), "y": len(second)})
    size = len(first)
    if size < _LEAST_PAIRS:
        raise NotEstimable("not estimable: a correlation needs four pairs", "collect more")

    untied_ranks = False
    if method == "spearman":
        ranks = [Ranks.of(first), Ranks.of(second)]
        first, second = (each.doubled for each in ranks)
        untied_ranks = not any(each.ties for each in ranks)
    r = _coefficient(first, second)
    with precise():
        inflation = 1 + r * r / 2 if method == "spearman" else Decimal(1)
        error = (inflation / (size - 3)).sqrt()
        reach = Decimal(sides.z) * error
        both = Ends(float(_tanh(_atanh(r) - reach)), float(_tanh(_atanh(r) + reach)))
        distance = float(_atanh(r) - _atanh(to_decimal(tested)))
        t = r * ((size - 2) / (1 - r * r)).sqrt()

    if tested:
        name = "Fisher's z"
        p = sides.p(
            greater=normal_tail(distance, float(error)), less=normal_tail(-distance, float(error))
        )
    elif untied_ranks and size <= FORMAT_SPEARMAN_SERIES_UP_TO:
        name = "rank distribution"
        p = _spearman_p(total((first - second) ** 2) // 4, size, sides)
    elif t.is_infinite():
        name = "t"
        p = sides.p(greater=float(r < 0), less=float(r > 0))
    else:
        name = "t"
        p = t_p_value(t, Decimal(size - 2), sides.alternative)
    estimate = Fraction(r)
    ends = sides.ends(both, _ANY_CORRELATION)
    return Tested.of(p, estimate, ends, method=f"{method}, by {name}", excess=estimate - tested)


def _coefficient(x: Array, y: Array) -> Decimal:
    """Return Pearson's r, or raise NotEstimable if either side is constant."""
    spread = _co_moment(x, x) * _co_moment(y, y)
    if not spread:
        raise NotEstimable(
            "not estimable: one of the two columns does not vary", "report that it is constant"
        )
    product = _co_moment(x, y)
    with precise():
        size = to_decimal(Fraction(product * product, spread)).sqrt()
        return -size if product < 0 else size


def _co_moment(x: Array, y: Array) -> int:
    """Return n times the sum of the products about the means."""
    return len(x) * total(widen(x, magnitude(y)) * y) - total(x) * total(y)


def _atanh(r: Decimal) -> Decimal:
    """Return Fisher's z, which is infinite at -1 and 1."""
    return ((1 + r) / (1 - r)).ln() / 2


def _tanh(z: Decimal) -> Decimal:
    """Return the correlation that has this z."""
    return 1 - 2 / ((2 * z).exp() + 1)


def _spearman_p(squares: int, size: int, sides: Sides) -> float:
    """Return the p-value of a sum of squared differences of ranks, which is symmetric."""
    largest = size * (size * size - 1) // 3
    return sides.p(greater=_at_least(largest - squares, size), less=_at_least(squares, size))


def _at_least(squares: int, size: int) -> float:
    """Return the probability of a sum of squared differences of ranks that is no smaller."""
    if size <= FORMAT_SPEARMAN_EXACT_UP_TO:
        ways = _count_orders(size)
        return sum(ways[each] for each in ways if each >= squares) / math.factorial(size)
    if squares <= 0:
        return 1.0
    # This is the series of Best and Roberts (1975), algorithm AS 89.
    b = 1 / size
    x = (6 * (squares - 1) / (size**3 - size) - 1) * math.sqrt(size - 1)
    y = x * x
    series = 0.0072 - 0.0831 * b + y * b * (0.0131 - 0.00046 * y)
    series = 0.0879 + 0.0151 * b - y * series
    series = -0.0758 + b * (0.1033 + 0.3932 * b) - y * b * series
    series = 0.2274 + b * (0.2531 + 0.1745 * b) + y * series
    tail = x * b * series * float(exp(np.array([-y / 2]))[0]) + normal_tail(x, 1)
    # Far out the series turns negative, but the observed order is always one of them all.
    return min(max(tail, 1 / math.factorial(size)), 1)


@lru_cache
def _count_orders(size: int) -> Counter[int]:
    """Return how many orders of the ranks give each sum of squared differences."""
    by_ranks_used = [Counter[int]() for _ in range(2**size)]
    by_ranks_used[0][0] = 1
    for used, ways in enumerate(by_ranks_used):
        position = used.bit_count()
        for rank in range(size):
            if used >> rank & 1:
                continue
            for squares, count in ways.items():
                by_ranks_used[used | 1 << rank][squares + (rank - position) ** 2] += count
    return by_ranks_used[-1]
