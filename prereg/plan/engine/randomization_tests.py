"""Runs the sign-flip and permutation tests, each with the interval that inverts it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg import stats
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Estimate
from prereg.plan.engine.task import Task, with_width
from prereg.plan.engine.vector import Mask, Vector, align, count, known_in_all
from prereg.plan.report.result_schema import PermutationFigures, SignFlipFigures
from prereg.plan.spec.hypothesis import Contrast, Permutation, RandomizationTest, SignFlip
from prereg.stats.wide import Array

# Choosing more than this many of twice as many already passes any `exact_up_to`.
_SURELY_TOO_MANY = 64


class Member(NamedTuple):
    """One of the hypotheses that `mean_of` averages."""

    contrast: Contrast
    outcome: Vector


def run_sign_flip(task: Task, test: SignFlip, values: stats.Scaled, clusters: Array | None) -> None:
    """Fill in the test of one value for each unit."""
    result = task.result
    seed = task.test_seed("sign_flip")
    draws = test.draws if result.independent_count > test.exact_up_to else None
    counted = stats.sign_flip(
        values, clusters, alternative=test.alternative, draws=draws, seed=seed
    )
    _record(task, test, counted, seed)

    interval = result.hypothesis.interval
    if interval and interval.method == "inverted":
        inverted = stats.sign_flip_interval(
            values,
            clusters,
            level=interval.level,
            alternative=test.alternative,
            draws=draws,
            seed=seed,
        )
        result.interval = with_width(inverted)


def run_permutation(task: Task, test: Permutation, estimate: Estimate) -> None:
    """Fill in the test of one contrast, from the observations of the complete units."""
    layout = task.layout
    observations = estimate.observations
    used = observations.known
    if layout.stages:
        used = used & estimate.units.known[layout.stages[0].ids]
    values = stats.Scaled(observations.values[used], observations.scale)
    _permute(task, test, values, used, dict(enumerate(layout.weights)))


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
) -> Fraction:
    """Fill in the test of the `used` observations, and return the statistic that it tested."""
    layout = task.layout
    labels = layout.labels[used].astype(np.int64)
    strata = layout.cells.ids[used] // len(weights)
    seed = task.test_seed("permutation")

    def shuffle(draws: int | None) -> stats.Randomization:
        return stats.permutation(
            values,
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
    _record(task, test, counted, seed)

    interval = task.result.hypothesis.interval
    if interval and interval.method == "inverted":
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


def _record(task: Task, test: RandomizationTest, counted: stats.Randomization, seed: int) -> None:
    figures = SignFlipFigures if isinstance(test, SignFlip) else PermutationFigures
    task.result.p = counted.exact_p
    task.result.figures = figures(
        alternative=test.alternative,
        exact=counted.exact,
        count=counted.count,
        total=counted.total,
        seed=None if counted.exact else str(seed),
    )
