"""The vertical step that fits shares of successes best. Shares are indexed by [level, data set].

A logistic curve tends to a step as its slope grows. A rising step is 0 below one level and 1 above
it, and takes any height on that level itself. If a step has no error, the outcomes are separated.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prereg.stats.wide import Array

# Released format: steps whose squared errors differ by less than this share are equally good.
FORMAT_STEP_TIE = 1e-12


class Steps(NamedTuple):
    """For each data set, the least squared error of a step, and the steps that reach it."""

    rss: Array
    can_rise: Array
    can_fall: Array
    lowest_level: Array
    highest_level: Array


def best_steps(shares: Array) -> Steps:
    """Return the best steps for each data set."""
    error_from_zero = shares * shares
    error_from_one = (1 - shares) * (1 - shares)
    rising_rss = _sum_below(error_from_zero) + _sum_above(error_from_one)
    falling_rss = _sum_below(error_from_one) + _sum_above(error_from_zero)
    rss = np.minimum(rising_rss, falling_rss).min(axis=0)

    tied_rss = rss * (1 + FORMAT_STEP_TIE)
    best_rising = rising_rss <= tied_rss
    best_falling = falling_rss <= tied_rss
    best = best_rising | best_falling
    last_level = len(shares) - 1
    return Steps(
        rss=rss,
        can_rise=best_rising.any(axis=0),
        can_fall=best_falling.any(axis=0),
        lowest_level=best.argmax(axis=0),
        highest_level=last_level - best[::-1].argmax(axis=0),
    )


def _sum_below(terms: Array) -> Array:
    """Return, for each level, the sum of the terms at all lower levels."""
    return np.vstack([np.zeros_like(terms[:1]), np.add.accumulate(terms[:-1])])


def _sum_above(terms: Array) -> Array:
    """Return, for each level, the sum of the terms at all higher levels."""
    return _sum_below(terms[::-1])[::-1]
