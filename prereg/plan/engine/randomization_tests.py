"""Runs the sign-flip and permutation tests, each with the interval that inverts it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg import stats
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Estimate
from prereg.plan.engine.samples import Sample, used_observations
from prereg.plan.engine.task import Task, with_width
from prereg.plan.engine.vector import Mask, Vector, align, count, known_in_all, plus, times
from prereg.plan.report.result_schema import PermutationFigures, SignFlipFigures
from prereg.plan.spec.hypothesis import Contrast, Interval, Permutation, RandomizationTest, SignFlip
from prereg.stats.wide import Array

# Choosing more than this many of twice as many already passes any `exact_up_to`.
_SURELY_TOO_MANY = 64


class Member(NamedTuple):
    """One of the hypotheses that `mean_of` averages."""

    contrast: Contrast
    outcome: Vector


def run_sign_flip(task: Task, test: SignFlip, sample: Sample, interval: Interval | None) -> None:
    """Fill in the test of one value for each unit, and the inverted `interval` if there is one."""
    result = task.result
    _, values, clusters = sample
    seed = task.test_seed("sign_flip")
    draws = test.draws if result.independent_count > test.exact_up_to else None
    centred = _less_null(values, test.null, np.ones(len(values), bool))
    counted = stats.sign_flip(
        centred, clusters, alternative=test.alternative, draws=draws, seed=seed
    )
    _record(task, test, counted, seed, mirrored=True)

    if interval:
        inverted = stats.sign_flip_interval(
            values,
            clusters,
            level=interval.level,
            alternative=test.alternative,
            draws=draws,
            seed=seed,
        )
        result.interval = with_width(inverted)


def run_permutation(
    task: Task, test: Permutation, estimate: Estimate, interval: Interval | None
) -> None:
    """Fill in the test of one contrast, from the observations of the complete units."""
    layout = task.layout
    observations = estimate.observations
    used = used_observations(layout, estimate)
    values = stats.Scaled(observations.values[used], observations.scale)
    _permute(task, test, values, used, dict(enumerate(layout.weights)), interval)


def run_joint_permutation(task: Task, test: Permutation, members: Sequence[Member]) -> None:
    """Fill in the test of the mean of several contrasts, under one shuffle of the labels."""
    layout = task.layout
    result = task.result
    outcomes = [member.outcome for member in members]
    columns = align(*(layout.estimate(outcome).observations for outcome in outcomes))
    used = known_in_all(columns)
    result.n = Groups.of(layout.stages[0].ids[used]).size if layout.stages else count(used)
    result.rows = count(used[layout.observations_of_rows().ids] & known_in_all(outcomes))

    if used.any():
        matrix = np.column_stack([column.values[used] for column in columns])
        values = stats.Scaled(matrix, columns[0].scale)
        weights = _joint_weights(layout.estimand.contrast, members)
        if _permute(task, test, values, used, weights) == result.estimate:
            return
    result.p = None
    result.figures = None
    raise stats.NotEstimable(
        "not estimable: its members weigh the same units differently, so no one shuffle tests them"
    )


def _joint_weights(groups: Contrast, members: Sequence[Member]) -> dict[int, list[Fraction]]:
    """Return for each label its weight in each member. Pooled levels share their weight."""
    ((column, own_terms),) = groups.items()
    label_of = {term.levels[0]: label for label, term in enumerate(own_terms)}
    weights: dict[int, list[Fraction]] = {label: [] for label in label_of.values()}
    for member in members:
        for term in member.contrast[column]:
            for level in term.levels:
                weights[label_of[level]].append(term.weight / len(term.levels) / len(members))
    return weights


def _permute(
    task: Task,
    test: Permutation,
    values: stats.Scaled,
    used: Mask,
    weights: Mapping[int, Fraction | list[Fraction]],
    interval: Interval | None = None,
) -> Fraction:
    """Fill in the test of the `used` observations, and return the statistic that it tested."""
    layout = task.layout
    labels = layout.labels[used].astype(np.int64)
    strata = layout.cells.ids[used] // len(weights)
    seed = task.test_seed("permutation")
    is_added = np.array([weight > 0 for weight in layout.weights])[labels]
    centred = _less_null(values, test.null, is_added)

    def shuffle(draws: int | None) -> stats.Randomization:
        return stats.permutation(
            centred,
            labels,
            strata,
            weights=weights,
            alternative=test.alternative,
            draws=draws,
            seed=seed,
        )

    tallies = layout.cells.sums(used.astype(np.int64)).reshape(-1, len(weights))
    draws = None if _has_few_arrangements(tallies, test.exact_up_to) else test.draws
    try:
        counted = shuffle(draws)
    except stats.StatsError:
        if draws is not None:
            raise
        # There are too many distinct sums to count. That depends on the data alone, and the
        # report says that p is not exact.
        draws = test.draws
        counted = shuffle(draws)
    mirrored = counted.exact and _has_mirror_image(tallies, layout.weights)
    _record(task, test, counted, seed, mirrored=mirrored)

    if interval:
        inverted = stats.permutation_interval(
            values,
            labels,
            strata,
            weights=weights,
            level=interval.level,
            alternative=test.alternative,
            draws=draws,
            seed=seed,
        )
        task.result.interval = with_width(inverted)
    return counted.exact_estimate


def _less_null(values: stats.Scaled, null: Fraction, rows: Mask) -> stats.Scaled:
    """Return the values with `null` taken out of these rows."""
    if not null:
        return values
    shifts = times(rows.astype(np.int64), -null.numerator * values.denominator)
    shifted = plus(times(values.integers, null.denominator), shifts)
    return stats.Scaled(shifted, values.denominator * null.denominator)


def _has_mirror_image(tallies: Array, weights: Sequence[Fraction]) -> bool:
    """Return True if swapping labels can negate the statistic, as with two groups of one size."""
    if not any(weights):  # Those of `mean_of` are in its members.
        return False
    for stratum in np.unique(tallies, axis=0).tolist():
        groups = Counter(zip(weights, stratum, strict=True))
        if any(groups[-weight, tally] != groups[weight, tally] for weight, tally in groups):
            return False
    return True


def _has_few_arrangements(tallies: Array, limit: int) -> bool:
    """Return True if the labels, tallied by stratum, have at most `limit` arrangements."""
    arrangements = 1
    for stratum in tallies.tolist():
        placed = 0
        for tally in stratum:
            if min(tally, placed) > _SURELY_TOO_MANY:
                return False
            placed += tally
            arrangements *= math.comb(placed, tally)
            if arrangements > limit:
                return False
    return True


def _record(
    task: Task, test: RandomizationTest, counted: stats.Randomization, seed: int, *, mirrored: bool
) -> None:
    """Fill in the counts. If `mirrored`, each arrangement has another that is its negative."""
    always_extreme = test.sides if mirrored else 1
    if counted.exact:
        task.result.least_p = Fraction(always_extreme, counted.total)
    else:
        task.result.least_p = Fraction(1, counted.total + 1)
    figures = SignFlipFigures if isinstance(test, SignFlip) else PermutationFigures
    task.result.p = counted.exact_p
    task.result.figures = figures(
        alternative=test.alternative,
        exact=counted.exact,
        count=counted.count,
        total=counted.total,
        seed=None if counted.exact else str(seed),
    )
