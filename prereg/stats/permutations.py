"""The permutation test within strata, and the interval that inverts it for two groups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from prereg.stats.arrangements import arrangements, draw, halves, limbs_for, steps_per_draw
from prereg.stats.checks import (
    MAX_DRAWS,
    MAX_INTERVAL_ARRANGEMENTS,
    StatsError,
    check_alternative,
    repetitions,
)
from prereg.stats.exact import Number, Numbers, proportion, scale
from prereg.stats.groups import Names
from prereg.stats.randomization import check_enumerable, count_drawn, count_extreme, invert
from prereg.stats.resampled import Interval, Randomization
from prereg.stats.strata import Design
from prereg.stats.stream import Seed, Stream
from prereg.stats.wide import narrow, pack, unpack


def permutation(
    values: Numbers,
    labels: Names,
    strata: Names | None = None,
    *,
    weights: Mapping[Any, Any],
    alternative: str = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Randomization:
    """Test that labels are exchangeable within strata.

    The statistic is the mean over strata of the sum of `weights[label]` times that label's mean. Every label needs a
    weight; one with 0 is shuffled but not scored. Where a stratum lacks a label, the other labels of the same sign
    share its weight in proportion; if there are none, the stratum is left out of the mean.

    Each row of `values` may be a vector, with a vector of weights for each label. Every column is then a contrast of
    its own under the rules above, and the statistic is their sum.

    "two-sided" measures distance from the statistic's mean over all arrangements, which is 0 if the weights add up
    to 0. `draws=None` is exact; `total` then counts labels that weigh the same as one label.
    """
    check_alternative(alternative)
    design = Design.of(values, labels, strata, weights)
    batches = design.batches
    observed = sum(batch.observed for batch in batches)
    centre = sum(batch.expected for batch in batches)
    if draws is None:
        total, pairs = arrangements(batches), halves(batches)
        count = count_extreme(
            lambda least: sum(a.count_at_least(b, least) for a, b in pairs),
            observed,
            alternative,
            total,
            centre,
        )
    else:
        total, limbs = (
            repetitions("draws", draws, MAX_DRAWS, steps_per_draw(batches)),
            limbs_for(batches),
        )
        count = count_drawn(
            limbs, draw(batches, limbs, total, Stream(seed)), observed, alternative, centre
        )
    return Randomization.of(
        Fraction(observed, design.weight_unit * design.value_unit), count, total, draws is None
    )


def permutation_interval(
    values: Numbers,
    labels: Names,
    strata: Names | None = None,
    *,
    weights: Mapping[Any, Any],
    level: Number = 0.95,
    alternative: str = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Interval:
    """The difference between two labels, weighted 1 and -1, and each shift at which `permutation` has p >= 1 - level.

    It assumes that the label adds one constant to every unit. With the same draws and seed, it leaves out zero exactly
    when the test gives p < 1 - level. `draws=None` is exact, up to MAX_INTERVAL_ARRANGEMENTS.
    """
    check_alternative(alternative)
    coverage = proportion(level, "level")
    design = Design.of(scale(values), labels, strata, weights)
    contrast = scale(weights.values(), "weights", vectors=True)
    if sorted(contrast.integers.ravel().tolist()) != [-contrast.denominator, contrast.denominator]:
        raise StatsError(
            "a permutation interval compares two labels", "give them the weights 1 and -1"
        )
    # The same scores for a value of 1 in the first group and 0 in the second: how a shift moves each arrangement.
    unit = design.weight_unit
    batches = [
        replace(
            batch,
            scores=pack(batch.scores, narrow(batch.roles[:, :, None] * batch.weights[:, 0]), unit),
        )
        for batch in design.batches
    ]
    if draws is None:
        check_enumerable(arrangements(batches))
        sums = np.concatenate(
            [np.add.outer(np.repeat(*a), np.repeat(*b)).ravel() for a, b in halves(batches)]
        )
    else:
        draws, limbs = (
            repetitions("draws", draws, MAX_INTERVAL_ARRANGEMENTS, steps_per_draw(batches)),
            limbs_for(batches),
        )
        sums = limbs.join(np.hstack(list(draw(batches, limbs, draws, Stream(seed)))))
    observed = sum(batch.observed for batch in design.batches)
    return invert(
        *unpack(sums, unit),
        (observed, unit),
        design.value_unit,
        coverage,
        alternative,
        draws is None,
    )
