"""What the tests of shares, ranks and correlations return, and the steps that they share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from prereg.stats import normal
from prereg.stats.exact import Number, proportion, to_float
from prereg.stats.validation import Alternative, check_alternative

# Released format: these fix the last digits of a p-value and of an interval's ends.
FORMAT_P_DIGITS = 12
FORMAT_BISECTIONS = 70

_HALF = Fraction(1, 2)
_LEAST_P = 1e-300  # Below this, floats lose their digits.


class Ends(NamedTuple):
    """The ends of a closed interval. One that the data do not bound is an infinite float."""

    low: Fraction | float
    high: Fraction | float


@dataclass(frozen=True)
class Tested:
    """A test with its estimate and interval. `method` names the variant that the data called for.

    Only a rank test has a `statistic`, and the rank-biserial correlation as `standardized`.
    `direction` is 1 if the data lie above the null, -1 if below, and 0 if on it.
    """

    p: float
    estimate: float
    low: float
    high: float
    method: str
    statistic: float | None
    standardized: float | None
    direction: int = field(repr=False)
    exact_estimate: Fraction = field(repr=False)
    exact_ends: Ends = field(repr=False)

    @classmethod
    def of(
        cls,
        p: float,
        estimate: Fraction,
        ends: Ends,
        *,
        method: str,
        excess: Fraction | int,
        statistic: float | None = None,
        standardized: float | None = None,
    ) -> Tested:
        """Return the result of data that lie `excess` above the null.

        The p-value is rounded, so that one of exactly 1/20 is not taken to be below 0.05.
        """
        rounded_p = float(f"{min(p, 1):.{FORMAT_P_DIGITS - 1}e}")
        return cls(
            p=rounded_p if rounded_p >= _LEAST_P else 0.0,
            estimate=to_float(estimate),
            low=to_float(ends.low),
            high=to_float(ends.high),
            method=method,
            statistic=statistic,
            standardized=standardized,
            direction=(excess > 0) - (excess < 0),
            exact_estimate=estimate,
            exact_ends=ends,
        )


class Sides(NamedTuple):
    """The alternative of a test, and the probability that its interval leaves out at each end."""

    alternative: Alternative
    tail: Fraction

    @classmethod
    def of(cls, alternative: str, level: Number) -> Sides:
        """Return the sides, or raise StatsError if an argument is wrong."""
        checked = check_alternative(alternative)
        missed = 1 - proportion(level, "level")
        return cls(checked, missed / 2 if checked == "two-sided" else missed)

    @property
    def z(self) -> float:
        """Return the z beyond which the normal distribution has `tail`."""
        return critical_z(self.tail)

    def p(self, *, greater: float, less: float) -> float:
        """Return the p-value from the two one-sided ones. Two-sided, it is twice the smaller."""
        if self.alternative == "two-sided":
            return 2 * min(greater, less)
        return greater if self.alternative == "greater" else less

    def ends(self, both: Ends, limits: Ends) -> Ends:
        """Return the interval, in which a one-sided test leaves the other end at its limit."""
        low = limits.low if self.alternative == "less" else both.low
        high = limits.high if self.alternative == "greater" else both.high
        return Ends(low, high)


@lru_cache
def critical_z(tail: Fraction) -> float:
    """Return the z at which P(Z >= z) equals any probability."""
    if tail == _HALF:
        return 0.0
    if tail > _HALF:
        return -critical_z(1 - tail)
    return normal.critical(float(tail))


def normal_tail(distance: float, standard_error: float) -> float:
    """Return P(Z >= distance / standard_error). An error of 0 leaves no doubt."""
    if not standard_error:
        return 0.0 if distance > 0 else 1.0
    z = distance / standard_error
    if abs(z) > 2 * normal.FORMAT_NORMAL_LARGEST_Z:
        return 0.0 if z > 0 else 1.0
    return normal.tail_at(z).probability


def bisect(is_below: Callable[[float], bool], low: float, high: float) -> float:
    """Return the point between `low` and `high` at which `is_below` turns from true to false.

    The function is never called at either end.
    """
    for _ in range(FORMAT_BISECTIONS):
        middle = (low + high) / 2
        if middle in (low, high):
            break
        if is_below(middle):
            low = middle
        else:
            high = middle
    return (low + high) / 2


UNBOUNDED = Ends(-math.inf, math.inf)
