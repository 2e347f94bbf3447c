"""The binomial and hypergeometric distributions, with the same bits on every machine.

Each probability comes from its neighbour's, outwards from the mode, so the work grows only with
the square root of the sample.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prereg.stats.elementary import add_up
from prereg.stats.validation import Alternative
from prereg.stats.wide import Array

# Released format: counts further from the mode than this have probabilities below 1e-300.
FORMAT_DISCRETE_MARGIN = 200
FORMAT_DISCRETE_DEVIATIONS = 40
# Probabilities within this share of each other tie, as they do in R.
FORMAT_DISCRETE_TIE = 1e-7


class Discrete(NamedTuple):
    """The counts that are not vanishingly rare, and their probabilities times one constant."""

    counts: Array
    weights: Array

    def p(self, observed: int, alternative: Alternative) -> float:
        """Return the p-value. Two-sided, it adds up each count that is no likelier than this."""
        if alternative == "greater":
            extreme = self.counts >= observed
        elif alternative == "less":
            extreme = self.counts <= observed
        else:
            own_weight = self.weights[self.counts == observed].max(initial=0)
            extreme = self.weights <= own_weight * (1 + FORMAT_DISCRETE_TIE)
        return float(add_up(self.weights * extreme) / add_up(self.weights))


def binomial(trials: int, share: float) -> Discrete:
    """Return the distribution of the successes, for a share strictly between 0 and 1."""
    odds = share / (1 - share)
    return _from_ratios(
        lambda count: (trials - count) / (count + 1) * odds,
        possible=range(trials + 1),
        mode=min(math.floor((trials + 1) * share), trials),
        variance=trials * share * (1 - share),
    )


def hypergeometric(successes: int, failures: int, drawn: int) -> Discrete:
    """Return the distribution of the successes among units drawn without replacement."""

    def ratio(count: Array) -> Array:
        ways_up = (successes - count) * (drawn - count)
        ways_down = (count + 1) * (failures - drawn + count + 1)
        return np.asarray(ways_up / ways_down)

    size = successes + failures
    return _from_ratios(
        ratio,
        possible=range(max(0, drawn - failures), min(drawn, successes) + 1),
        mode=(drawn + 1) * (successes + 1) // (size + 2),
        variance=drawn * successes * failures / size**2,  # with replacement, which is more
    )


def _from_ratios(
    ratio: Callable[[Array], Array], *, possible: range, mode: int, variance: float
) -> Discrete:
    """Return the distribution in which `ratio(k)` is P(k + 1) / P(k)."""
    reach = FORMAT_DISCRETE_MARGIN + math.ceil(FORMAT_DISCRETE_DEVIATIONS * math.sqrt(variance))
    lowest = max(mode - reach, possible[0])
    highest = min(mode + reach, possible[-1])
    above = np.cumprod(ratio(np.arange(mode, highest, dtype=np.float64)))
    below = np.cumprod(1 / ratio(np.arange(mode - 1, lowest - 1, -1, dtype=np.float64)))
    weights = np.concatenate([below[::-1], [1.0], above])
    return Discrete(np.arange(lowest, highest + 1), weights)
