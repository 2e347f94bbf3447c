"""Confidence intervals that invert a randomization test.

To test that the effect is d, one takes d out of the data. That lowers the statistic of every
arrangement along a line, T(d) = statistic - d * response. The interval holds each d at which
p >= 1 - level.

No response is larger in size than the observed one. So each arrangement is as extreme as the data
on one closed range of d, and p falls steadily away from the estimate. The ends of the interval are
therefore order statistics of the ends of those ranges, and no search is needed.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.stats.quantiles import RankedRatios
from prereg.stats.resampled import Interval
from prereg.stats.validation import MAX_INTERVAL_ARRANGEMENTS, Alternative, StatsError
from prereg.stats.wide import Array, dtype_for, magnitude


class Observed(NamedTuple):
    """The line T(d) of the data as they were observed. Its response is positive."""

    statistic: int
    response: int


class Rearranged(NamedTuple):
    """The lines T*(d) of all arrangements, or of the drawn ones."""

    statistics: Array
    responses: Array


def check_enumerable(arrangements: int) -> None:
    """Raise StatsError if there are too many arrangements to list for an exact interval."""
    if arrangements > MAX_INTERVAL_ARRANGEMENTS:
        raise StatsError(
            f"an exact interval is limited to {MAX_INTERVAL_ARRANGEMENTS:,} arrangements, "
            "and this design has more",
            "give draws and a seed",
        )


def invert(
    observed: Observed,
    rearranged: Rearranged,
    *,
    denominator: int,
    level: Fraction,
    alternative: Alternative,
    exact: bool,
) -> Interval:
    """Return the estimate, and the effects that the test does not reject.

    The lines measure d in units of 1 / `denominator`. `exact` says that they are all the
    arrangements, and not random draws.
    """
    estimate = Fraction(observed.statistic, observed.response * denominator)
    crossing = _without_permanent_ties(observed, rearranged, alternative)

    # A Monte Carlo p counts the data as one more arrangement, which always ties.
    total = len(rearranged.statistics)
    if not exact:
        total += 1
    always_extreme = total - len(crossing.statistics)
    needed = math.ceil((1 - level) * total) - always_extreme
    if needed <= 0:
        return Interval.of(estimate, -math.inf, math.inf)

    # A two-sided range ends where T* = T and where T* = -T. This sign gives its lower end.
    sign: Array | int = 1
    if alternative == "two-sided":
        positive_at_estimate = (
            crossing.statistics * observed.response >= crossing.responses * observed.statistic
        )
        sign = np.where(positive_at_estimate, 1, -1)

    low: Fraction | float = -math.inf
    high: Fraction | float = math.inf
    if alternative != "less":
        lower_ends = _crossings(observed, crossing, sign)
        low = lower_ends.at(needed - 1) / denominator
    if alternative != "greater":
        upper_sign = -sign if alternative == "two-sided" else sign
        upper_ends = _crossings(observed, crossing, upper_sign)
        high = upper_ends.at(-needed) / denominator
    return Interval.of(estimate, low, high)


def _without_permanent_ties(
    observed: Observed, rearranged: Rearranged, alternative: Alternative
) -> Rearranged:
    """Return the lines that do not tie with the data at every d, in a dtype fit for products."""
    largest = max(abs(observed.statistic), observed.response, magnitude(rearranged.statistics))
    dtype = dtype_for(2 * largest * observed.response)
    statistics: Array = rearranged.statistics.astype(dtype)
    responses: Array = rearranged.responses.astype(dtype)
    compared = np.abs(responses) if alternative == "two-sided" else responses
    crosses = compared != observed.response
    return Rearranged(statistics[crosses], responses[crosses])


def _crossings(observed: Observed, rearranged: Rearranged, sign: Array | int) -> RankedRatios:
    """Return, for each arrangement, the d at which sign * T*(d) = T(d)."""
    numerators = observed.statistic - sign * rearranged.statistics
    denominators = observed.response - sign * rearranged.responses
    return RankedRatios(numerators, denominators)
