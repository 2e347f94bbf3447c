"""Runs Wilcoxon's tests and the tests of a correlation, whose estimates are not means."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import partial

import numpy as np

from prereg import stats
from prereg.plan.engine.result import ExactInterval
from prereg.plan.engine.samples import Sample
from prereg.plan.engine.share_tests import has_rare_value, two_values
from prereg.plan.engine.task import Task
from prereg.plan.engine.vector import Vector, count, known_in_all
from prereg.plan.report.result_schema import CorrelationFigures, RankFigures, Standardized
from prereg.plan.spec.hypothesis_tests import Correlation, Rank

# With more units than this in each group, a rank test can reach any alpha.
_SURELY_ENOUGH = 64
_FIRST_VALUES = 1000


def run_rank_test(task: Task, test: Rank, samples: list[Sample]) -> None:
    """Fill in the test and its interval, and put Hodges and Lehmann's estimate for the mean."""
    result = task.result
    interval = result.hypothesis.interval
    sizes = [len(sample.values) for sample in samples]
    if len(samples) == 1:
        run = partial(stats.signed_rank, samples[0].values)
    else:
        run = partial(stats.rank_sum, samples[0].values, samples[1].values)
    tested = run(
        null=test.null,
        alternative=test.alternative,
        level=interval.level if interval else 0.95,
        interval=interval is not None,
    )
    _record(task, tested)
    result.figures = RankFigures(test.alternative, tested.method, tested.statistic)
    result.standardized = Standardized("rank-biserial r", tested.standardized)
    if min(sizes) <= _SURELY_ENOUGH:
        orders = 2 ** sizes[0] if len(sizes) == 1 else math.comb(sum(sizes), min(sizes))
        result.least_p = Fraction(test.sides, orders)
    chance = _chance_of_rare_values(samples) if len(samples) == 2 and not test.null else 0
    if chance > tested.p:
        result.p = stats.fraction(chance)
        result.note = "nearly all values tie, so p is that of Fisher's exact test on the others"

    why_no_shift = ""
    if result.estimate == test.null and tested.p < test.alpha:
        why_no_shift = "ties keep the median shift from moving, so the ranks give the direction"
    if interval and tested.exact_ends.low == tested.exact_ends.high:
        result.interval = None
        if result.note:
            return
        reason = "not estimable: so many values tie that the ranks cannot bound the shift"
        raise stats.NotEstimable(f"{reason}; {why_no_shift}" if why_no_shift else reason)
    if why_no_shift and not result.note:
        result.note = why_no_shift


def _chance_of_rare_values(samples: list[Sample]) -> float:
    """Return the chance that the smaller group gets so many values other than the commonest.

    It is 0 unless that group expects less than one, where the normal distribution is far off.
    """
    small, large = sorted((sample.values.integers for sample in samples), key=len)
    size = len(small) + len(large)
    # A few values nearly always show that too many are rare, which spares sorting them all.
    surely_rare = len(set(large[:_FIRST_VALUES].tolist())) - 1
    if surely_rare * max(len(small), 2) >= size:
        return 0
    distinct, repeats = np.unique(np.concatenate([small, large]), return_counts=True)
    rare = size - int(repeats.max())
    if rare * max(len(small), 2) >= size:
        return 0
    commonest = distinct[repeats.argmax()]
    shares = [stats.Share(count(group != commonest), len(group)) for group in (small, large)]
    return stats.share_contrast(shares, alternative="greater", interval=False).p


def run_correlation(task: Task, test: Correlation, outcome: Vector) -> None:
    """Fill in the result from the rows that have both values. A `unit` has the means of those."""
    layout = task.layout
    result = task.result
    other = layout.frame.columns[test.with_column].take(layout.rows).whole()
    both = known_in_all([outcome, other])
    x = layout.estimate(outcome.only(both)).units
    y = layout.estimate(other.only(both)).units
    result.n = count(x.known)
    result.incomplete = count(~x.known)
    result.rows = count(both)
    result.missing_rows = layout.unplaced + count(~both)
    if not result.n:
        raise stats.NotEstimable("not estimable: no row has both values")

    first = stats.Scaled(x.values[x.known], x.scale)
    second = stats.Scaled(y.values[x.known], y.scale)
    interval = result.hypothesis.interval
    tested = stats.correlation(
        first,
        second,
        method=test.method,
        null=test.null,
        alternative=test.alternative,
        level=interval.level if interval else 0.95,
    )
    _record(task, tested)
    result.figures = CorrelationFigures(test.alternative, tested.method)
    if test.method == "spearman" and not test.null and result.n <= _SURELY_ENOUGH:
        result.least_p = Fraction(test.sides, math.factorial(result.n))
    table = _sparse_table(first, second)
    if table:
        _test_as_table(task, test, table)
    elif interval and abs(tested.exact_estimate) == 1:
        result.interval = None
        raise stats.NotEstimable("not estimable: the correlation is perfect")


def _sparse_table(x: stats.Scaled, y: stats.Scaled) -> list[stats.Share] | None:
    """Return the shares of `y` by `x`, if both hold two values and some combination is rare."""
    if not all(two_values([each.integers], each.denominator) for each in (x, y)):
        return None
    in_first = x.integers == x.integers.max()
    succeeds = y.integers == y.integers.max()
    shares = []
    for group in (in_first, ~in_first):
        shares.append(stats.Share(count(group & succeeds), count(group)))
    return shares if has_rare_value(shares) else None


def _test_as_table(task: Task, test: Correlation, table: list[stats.Share]) -> None:
    """Put Fisher's exact test for one that takes the two columns to be normal."""
    result = task.result
    result.interval = None
    result.p = None
    result.figures = None
    if not test.null:
        tested = stats.share_contrast(table, alternative=test.alternative, interval=False)
        result.p = stats.fraction(tested.p)
        result.figures = CorrelationFigures(test.alternative, tested.method)
    raise stats.NotEstimable(
        "not estimable: both columns hold only two values, and some combination is rare"
    )


def _record(task: Task, tested: stats.Tested) -> None:
    result = task.result
    result.estimate = tested.exact_estimate
    result.p = stats.fraction(tested.p)
    result.direction = tested.direction
    if result.hypothesis.interval:
        result.interval = ExactInterval(*tested.exact_ends)
