"""Hands an estimate to the registered test and interval."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from prereg import stats
from prereg.plan.engine.layout import Estimate, Layout
from prereg.plan.engine.randomization_tests import run_permutation, run_sign_flip
from prereg.plan.engine.result import ExactInterval, rounded
from prereg.plan.engine.task import Task, with_width
from prereg.plan.engine.vector import Mask, Vector
from prereg.plan.report.result_schema import TFigures, TostFigures
from prereg.plan.spec.hypothesis import (
    DirectedTest,
    Interval,
    Permutation,
    SignFlip,
    Test,
    Tost,
    TTest,
)
from prereg.stats.wide import Array

# A standard error that is understated by a fifth doubles the false alarms.
_MISLEADING_RATIO = 0.8


class _Sample(NamedTuple):
    values: stats.Scaled
    clusters: Array | None


class _Samples(NamedTuple):
    """The values of the complete units. With `second`, the estimate is first minus second."""

    first: _Sample
    second: _Sample | None = None

    def values(self) -> tuple[stats.Scaled, stats.Scaled | None]:
        """Return the two arguments of a t test."""
        return self.first.values, self.second.values if self.second else None


def infer(task: Task, estimate: Estimate) -> None:
    """Fill in the test and then the interval, or raise NotEstimable at the first that fails."""
    result = task.result
    hypothesis = result.hypothesis
    test = hypothesis.test
    interval = hypothesis.interval
    if not test and not interval:
        return
    shuffles = isinstance(test, Permutation)
    if result.independent_count < 2 and not shuffles:
        raise stats.NotEstimable("not estimable: fewer than two independent units are left")

    samples = _samples(task.layout, estimate.units)
    if test:
        _run_test(task, test, estimate, samples)
    assumes_equal_spread = shuffles or hypothesis.variance == "pooled"
    if assumes_equal_spread and _spread_misleads(samples):
        result.note = (
            "the smaller group varies much more, "
            "so this test's p is too small and its interval too narrow"
        )

    # An inverted interval has come with its test.
    if interval and interval.method == "t":
        tested = _t_test(task, estimate)
        result.interval = ExactInterval(tested.low, tested.high)
    elif interval and interval.method == "bootstrap":
        result.interval = _bootstrap_interval(interval, samples, task.bootstrap_seed())


def _samples(layout: Layout, units: Vector) -> _Samples:
    def sample(picked: Mask) -> _Sample:
        clusters = layout.clusters[picked] if layout.estimand.cluster else None
        return _Sample(stats.Scaled(units.values[picked], units.scale), clusters)

    if not layout.estimand.between or sorted(layout.weights) != [-1, 1]:
        return _Samples(sample(units.known))
    is_added = layout.labels == layout.weights.index(Fraction(1))
    return _Samples(sample(units.known & is_added), sample(units.known & ~is_added))


def _run_test(task: Task, test: Test, estimate: Estimate, samples: _Samples) -> None:
    if isinstance(test, TTest):
        _run_t_test(task, test, estimate)
    elif isinstance(test, Tost):
        _run_tost(task, test, samples)
    elif isinstance(test, SignFlip):
        run_sign_flip(task, test, samples.first.values, samples.first.clusters)
    elif isinstance(test, Permutation):
        run_permutation(task, test, estimate)
    else:
        raise NotImplementedError(test.name)


def _run_t_test(task: Task, test: TTest, estimate: Estimate) -> None:
    result = task.result
    tested = _t_test(task, estimate)
    result.p = stats.fraction(tested.p)
    result.figures = TFigures(test.alternative, t=rounded(tested.t), df=rounded(tested.df))


def _run_tost(task: Task, test: Tost, samples: _Samples) -> None:
    result = task.result
    method = result.hypothesis.variance or "one-sample"
    tested = stats.tost(*samples.values(), method=method, margin=test.margin)
    result.p = stats.fraction(tested.p)
    result.figures = TostFigures(
        margin=rounded(test.margin),
        t_lower=rounded(tested.t_lower),
        p_lower=rounded(tested.p_lower),
        t_upper=rounded(tested.t_upper),
        p_upper=rounded(tested.p_upper),
        df=rounded(tested.df),
    )


def _spread_misleads(samples: _Samples) -> bool:
    """Return True if taking two groups to vary alike understates the standard error by much."""
    first, second = samples.values()
    if second is None or len(first) == len(second):
        return False
    try:
        welch = stats.t_test(first, second, method="welch")
        pooled = stats.t_test(first, second, method="pooled")
    except stats.NotEstimable:
        return False
    return pooled.standard_error < _MISLEADING_RATIO * welch.standard_error


def _t_test(task: Task, estimate: Estimate) -> stats.TTest:
    hypothesis = task.result.hypothesis
    test = hypothesis.test
    units = estimate.units
    groups = []
    weights = []
    for label, weight in enumerate(task.layout.weights if hypothesis.variance else [Fraction(1)]):
        picked = units.known & (task.layout.labels == label) if hypothesis.variance else units.known
        if picked.any():
            groups.append(stats.Scaled(units.values[picked], units.scale))
            weights.append(weight)
    return stats.t_contrast(
        groups,
        weights,
        method=hypothesis.variance or "welch",
        alternative=test.alternative if isinstance(test, DirectedTest) else "two-sided",
        null=test.null if isinstance(test, DirectedTest) else 0,
        level=hypothesis.interval.level if hypothesis.interval else 0.95,
    )


def _bootstrap_interval(interval: Interval, samples: _Samples, seed: int) -> ExactInterval:
    assert interval.replicates
    first, second = samples
    if second:
        resampled = stats.cluster_bootstrap_difference(
            first.values,
            second.values,
            first.clusters,
            second.clusters,
            replicates=interval.replicates,
            level=interval.level,
            seed=seed,
        )
    else:
        resampled = stats.cluster_bootstrap(
            first.values,
            first.clusters,
            replicates=interval.replicates,
            level=interval.level,
            seed=seed,
        )
    return replace(with_width(resampled), seed=str(seed))
