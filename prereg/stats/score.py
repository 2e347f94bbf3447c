"""Score tests of shares, and the intervals that invert them.

The standard error is taken at the likeliest shares that agree with the value tested, so it is
sound where a group has no event. For two groups that is the test of Farrington and Manning, and
for pairs that of Tango. The estimate is moved towards the null by half of its coarsest step,
without which rare events in a small group are too often significant.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from prereg.stats.counts import Pairs, Share
from prereg.stats.tested import Ends, Sides, bisect, normal_tail
from prereg.stats.validation import NotEstimable


class Score(NamedTuple):
    """An estimate, and its standard error as a function of the true value."""

    estimate: Fraction
    limits: Ends
    correction: Fraction
    error_at: Callable[[float], float]

    @classmethod
    def of_groups(cls, shares: Sequence[Share], weights: Sequence[Fraction]) -> Score:
        """Return the weighted sum of independent shares."""
        terms = list(zip(shares, weights, strict=True))
        lowest = Fraction(sum(weight for weight in weights if weight < 0))
        highest = Fraction(sum(weight for weight in weights if weight > 0))
        return cls(
            estimate=Fraction(sum(weight * share.value for share, weight in terms)),
            limits=Ends(lowest, highest),
            correction=max(abs(weight) / share.trials for share, weight in terms) / 2,
            error_at=partial(_error_of_groups, shares, [float(weight) for weight in weights]),
        )

    @classmethod
    def of_pairs(cls, pairs: Pairs) -> Score:
        """Return the difference between two paired shares."""
        return cls(
            estimate=pairs.value,
            limits=Ends(Fraction(-1), Fraction(1)),
            correction=Fraction(1, 2 * pairs.total),
            error_at=partial(_error_of_pairs, pairs),
        )

    def p(self, null: Fraction, sides: Sides) -> float:
        """Return the p-value of the test against `null`."""
        if not self.limits.low < null < self.limits.high:
            raise NotEstimable(
                "not estimable: shares cannot lie on both sides of the value that is tested",
                "give `null` as a share, such as 0.05 for 5 points",
            )
        error = self.error_at(float(null))
        return sides.p(
            greater=normal_tail(float(self.estimate - null - self.correction), error),
            less=normal_tail(float(null - self.estimate - self.correction), error),
        )

    def interval(self, sides: Sides) -> Ends:
        """Return the values that the test does not reject."""
        z = sides.z
        lowered = float(self.estimate - self.correction)
        raised = float(self.estimate + self.correction)
        lowest = float(self.limits.low)
        highest = float(self.limits.high)
        low = bisect(lambda value: lowered - value > z * self.error_at(value), lowest, highest)
        high = bisect(lambda value: value - raised <= z * self.error_at(value), lowest, highest)
        return sides.ends(Ends(low, high), self.limits)


def _error_of_groups(shares: Sequence[Share], weights: Sequence[float], value: float) -> float:
    """Return the standard error at the likeliest shares whose weighted sum is `value`."""
    terms = list(zip(shares, weights, strict=True))
    unit = sum(share.trials for share in shares) / max(map(abs, weights))

    def shares_at(position: float) -> list[float]:
        # This stretches -1 to 1 over all values of Lagrange's multiplier.
        multiplier = unit * position / max(1 - abs(position), math.ulp(1))
        return [_pulled(share, multiplier * weight) for share, weight in terms]

    def sum_is_too_high(position: float) -> bool:
        fitted = zip(weights, shares_at(position), strict=True)
        return math.fsum(weight * share for weight, share in fitted) > value

    likeliest = shares_at(bisect(sum_is_too_high, -1, 1))
    variances = []
    for (share, weight), p in zip(terms, likeliest, strict=True):
        variances.append(weight * weight * p * (1 - p) / share.trials)
    return math.sqrt(math.fsum(variances))


def _pulled(share: Share, pull: float) -> float:
    """Return the p that maximises the log-likelihood minus pull * p.

    It solves pull * p**2 - (trials + pull) * p + successes = 0.
    """
    linear = share.trials + pull
    root = math.sqrt(max(linear * linear - 4 * pull * share.successes, 0))
    if linear > 0:
        return min(2 * share.successes / (linear + root), 1)
    return min((linear - root) / (2 * pull), 1)


def _error_of_pairs(pairs: Pairs, value: float) -> float:
    """Return the standard error at the likeliest shares of pairs whose difference is `value`."""
    # The share of pairs in which only the second succeeds solves a quadratic equation.
    square = 2 * pairs.total
    discordant = pairs.only_first + pairs.only_second
    linear = (square - pairs.only_first + pairs.only_second) * value - discordant
    constant = -pairs.only_second * value * (1 - value)
    root = math.sqrt(max(linear * linear - 4 * square * constant, 0))
    only_second = (root - linear) / (2 * square)
    return math.sqrt(max(2 * only_second + value * (1 - value), 0) / pairs.total)
