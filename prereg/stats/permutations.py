"""The permutation test within strata, and the interval that inverts it for two groups."""

from __future__ import annotations

import numpy as np

from prereg.stats.arrangements import count_arrangements, enumerate_halves
from prereg.stats.contrastweights import Weights
from prereg.stats.exact import Number, Numbers, proportion, scale
from prereg.stats.groups import Names
from prereg.stats.inversion import Observed, Rearranged, check_enumerable, invert
from prereg.stats.randomization import Extreme
from prereg.stats.resampled import Interval, Randomization
from prereg.stats.shuffles import draw_sums, limbs_for, steps_per_draw
from prereg.stats.strata import Batch, Design
from prereg.stats.stream import Seed, Stream
from prereg.stats.validation import (
    MAX_DRAWS,
    MAX_INTERVAL_ARRANGEMENTS,
    Alternative,
    StatsError,
    check_alternative,
    check_repetitions,
)
from prereg.stats.wide import narrow, pack, unpack


def permutation(
    values: Numbers,
    labels: Names,
    strata: Names | None = None,
    *,
    weights: Weights,
    alternative: Alternative = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Randomization:
    """Test that labels are exchangeable within strata.

    The statistic is the mean over strata of the sum of `weights[label]` times that label's mean.
    Every label needs a weight, and one with 0 is shuffled but not scored. Where a stratum lacks a
    label, the other labels of the same sign share its weight in proportion. If there are none, the
    stratum is left out of the mean.

    Each row of `values` may be a vector, with a vector of weights for each label. Every column is
    then a contrast of its own under the rules above, and the statistic is their sum.

    "two-sided" measures distance from the statistic's mean over all arrangements, which is 0 if the
    weights add up to 0. `draws=None` is exact, and `total` then counts labels that weigh the same
    as one label.
    """
    alternative = check_alternative(alternative)
    design = Design.of(values, labels, strata, weights)
    batches = design.batches
    extreme = Extreme(design.observed, alternative, centre=design.expected)
    if draws is None:
        total = count_arrangements(batches)
        count = extreme.count_enumerated(enumerate_halves(batches), total)
    else:
        steps = steps_per_draw(batches)
        total = check_repetitions("draws", draws, limit=MAX_DRAWS, steps_each=steps)
        limbs = limbs_for(batches)
        drawn = draw_sums(batches, limbs, total, Stream(seed))
        count = extreme.count_drawn(drawn, limbs)
    return Randomization.of(design.estimate, count, total, exact=draws is None)


def permutation_interval(
    values: Numbers,
    labels: Names,
    strata: Names | None = None,
    *,
    weights: Weights,
    level: Number = 0.95,
    alternative: Alternative = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Interval:
    """Return a difference in means, and each shift at which `permutation` has p >= 1 - level.

    There must be two labels, weighted 1 and -1. The interval assumes that the label adds one
    constant to every unit. With the same draws and seed, it leaves out zero exactly when the test
    gives p < 1 - level. `draws=None` is exact, up to MAX_INTERVAL_ARRANGEMENTS.
    """
    alternative = check_alternative(alternative)
    coverage = proportion(level, "level")
    design = Design.of(scale(values), labels, strata, weights)
    _check_two_groups(weights)

    # A shift of 1 moves the observed statistic by 1, and that of no other arrangement by more.
    full_response = design.weight_denominator
    batches = [_with_responses(batch, full_response) for batch in design.batches]
    if draws is None:
        check_enumerable(count_arrangements(batches))
        packed = np.concatenate([halves.every_sum() for halves in enumerate_halves(batches)])
    else:
        steps = steps_per_draw(batches)
        draws = check_repetitions("draws", draws, limit=MAX_INTERVAL_ARRANGEMENTS, steps_each=steps)
        limbs = limbs_for(batches)
        drawn = draw_sums(batches, limbs, draws, Stream(seed))
        packed = limbs.join(np.hstack(list(drawn)))
    statistics, responses = unpack(packed, full_response)
    return invert(
        Observed(statistic=design.observed, response=full_response),
        Rearranged(statistics=statistics, responses=responses),
        denominator=design.value_denominator,
        level=coverage,
        alternative=alternative,
        exact=draws is None,
    )


def _check_two_groups(weights: Weights) -> None:
    """Raise StatsError unless the weights are 1 and -1."""
    contrast = scale(weights.values(), "weights", vectors=True)
    numerators = sorted(contrast.integers.ravel().tolist())
    if numerators != [-contrast.denominator, contrast.denominator]:
        raise StatsError(
            "a permutation interval compares two labels", "give them the weights 1 and -1"
        )


def _with_responses(batch: Batch, full_response: int) -> Batch:
    """Return the batch with each score packed together with its response to a shift.

    The response is the score for a value of 1 in the group weighted 1, and of 0 in the other.
    """
    # Roles rise with their weight, so the observed role is that very value.
    indicator = batch.roles[:, :, None]
    responses = narrow(indicator * batch.weights[:, 0])
    return batch._replace(scores=pack(batch.scores, responses, full_response))
