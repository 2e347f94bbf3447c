"""Tests of one share, of paired shares, and of contrasts between independent shares.

With `interval=False` the ends are not computed, and stand at the limits of the estimate.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from prereg.stats.counts import Pairs, Share
from prereg.stats.discrete import binomial, hypergeometric
from prereg.stats.exact import Number, fraction, proportion
from prereg.stats.score import Score
from prereg.stats.tested import Ends, Sides, Tested, bisect
from prereg.stats.validation import Alternative, StatsError, check_same_length

_ANY_SHARE = Ends(Fraction(0), Fraction(1))
_ANY_DIFFERENCE = Ends(Fraction(-1), Fraction(1))


def one_share(
    share: Share,
    *,
    null: Number,
    alternative: Alternative = "two-sided",
    level: Number = 0.95,
    interval: bool = True,
) -> Tested:
    """Return the exact binomial test against `null`, with the interval of Clopper and Pearson."""
    sides = Sides.of(alternative, level)
    tested = proportion(null, "null")
    proportion(float(tested), "null, as a float,")
    p = binomial(share.trials, float(tested)).p(share.successes, sides.alternative)
    ends = _clopper_pearson(share, sides) if interval else _ANY_SHARE
    return Tested.of(p, share.value, ends, method="exact binomial", excess=share.value - tested)


def paired_shares(
    pairs: Pairs,
    *,
    null: Number = 0,
    alternative: Alternative = "two-sided",
    level: Number = 0.95,
    interval: bool = True,
) -> Tested:
    """Return McNemar's exact test, or a score test if `null` is not 0, with a score interval."""
    sides = Sides.of(alternative, level)
    tested = fraction(null, "null")
    score = Score.of_pairs(pairs)
    if tested:
        return _score_test(score, tested, sides, interval=interval)
    discordant = binomial(pairs.only_first + pairs.only_second, 0.5)
    p = discordant.p(pairs.only_first, sides.alternative)
    ends = score.interval(sides) if interval else score.limits
    return Tested.of(p, pairs.value, ends, method="exact McNemar", excess=pairs.value)


def share_contrast(
    shares: Sequence[Share],
    weights: Sequence[Number] = (1, -1),
    *,
    null: Number = 0,
    alternative: Alternative = "two-sided",
    level: Number = 0.95,
    interval: bool = True,
) -> Tested:
    """Test the weighted sum of independent shares against `null`.

    A difference against 0 gets Fisher's exact test and Newcombe's interval. Anything else gets a
    score test and its interval.
    """
    sides = Sides.of(alternative, level)
    tested = fraction(null, "null")
    check_same_length({"shares": len(shares), "weights": len(weights)})
    exact_weights = [fraction(weight, "a weight") for weight in weights]
    if not any(exact_weights):
        raise StatsError("no share has a weight", "give at least one a weight other than 0")
    if tested or sorted(exact_weights) != [-1, 1]:
        score = Score.of_groups(shares, exact_weights)
        return _score_test(score, tested, sides, interval=interval)

    first = shares[exact_weights.index(Fraction(1))]
    second = shares[exact_weights.index(Fraction(-1))]
    successes = first.successes + second.successes
    failures = first.failures + second.failures
    p = hypergeometric(successes, failures, first.trials).p(first.successes, sides.alternative)
    ends = _newcombe(first, second, sides) if interval else _ANY_DIFFERENCE
    difference = first.value - second.value
    return Tested.of(p, difference, ends, method="Fisher's exact", excess=difference)


def _score_test(score: Score, null: Fraction, sides: Sides, *, interval: bool) -> Tested:
    """Return the score test against `null`."""
    p = score.p(null, sides)
    ends = score.interval(sides) if interval else score.limits
    return Tested.of(p, score.estimate, ends, method="score", excess=score.estimate - null)


def _clopper_pearson(share: Share, sides: Sides) -> Ends:
    """Return the shares at which neither tail is as small as the one that is left out."""

    def is_rejected(value: float, alternative: Alternative) -> bool:
        return binomial(share.trials, value).p(share.successes, alternative) < float(sides.tail)

    low = 0.0
    high = 1.0
    if share.successes:
        low = bisect(lambda value: is_rejected(value, "greater"), 0, 1)
    if share.failures:
        high = bisect(lambda value: not is_rejected(value, "less"), 0, 1)
    return sides.ends(Ends(low, high), _ANY_SHARE)


def _newcombe(first: Share, second: Share, sides: Sides) -> Ends:
    """Return the interval that adds up the reaches of two Wilson intervals, as squares."""
    z = sides.z
    down = _diagonal(_wilson_reach(first, -z), _wilson_reach(second, z))
    up = _diagonal(_wilson_reach(first, z), _wilson_reach(second, -z))
    difference = float(first.value - second.value)
    low = max(difference - math.copysign(down, z), -1)
    high = min(difference + math.copysign(up, z), 1)
    return sides.ends(Ends(low, high), _ANY_DIFFERENCE)


def _wilson_reach(share: Share, z: float) -> float:
    """Return how far the end of Wilson's interval at `z` lies from the share."""
    spread = math.sqrt(share.successes * share.failures / share.trials + z * z / 4)
    end = (share.successes + z * z / 2 + z * spread) / (share.trials + z * z)
    return end - float(share.value)


def _diagonal(a: float, b: float) -> float:
    """Return sqrt(a**2 + b**2). The bits of `math.hypot` vary with the version of Python."""
    return math.sqrt(a * a + b * b)
