"""Hands an estimate to the registered test and interval."""

from __future__ import annotations

from fractions import Fraction

from msgspec.structs import replace

from prereg import stats
from prereg.plan.engine.layout import Estimate
from prereg.plan.engine.randomization_tests import run_permutation, run_sign_flip
from prereg.plan.engine.rank_tests import run_rank_test
from prereg.plan.engine.result import ExactInterval, rounded
from prereg.plan.engine.samples import Sample, samples_of, used_observations, weighted
from prereg.plan.engine.share_tests import (
    YES_OR_NO,
    Counted,
    counted,
    run_share_test,
    run_share_tost,
    share_interval,
)
from prereg.plan.engine.task import Task, with_width
from prereg.plan.engine.ties import widened_past_ties
from prereg.plan.engine.vector import count
from prereg.plan.report.result_schema import TFigures, TostFigures
from prereg.plan.spec.expression import TRUTH
from prereg.plan.spec.hypothesis import (
    DirectedTest,
    Hypothesis,
    Interval,
    Permutation,
    SignFlip,
    Test,
    Tost,
    TTest,
)
from prereg.plan.spec.hypothesis_tests import Proportion, Rank

# A standard error that is understated by a fifth doubles the false alarms.
_MISLEADING_RATIO = 0.8

_TESTED_AS_SHARES = "the outcome holds only two values, so it is tested as a share"
_POOLED = "a group has only the value that most units have, so the variances are pooled"
_BOUNDED_AS_SHARES = "the outcome holds only two values, so the interval is that of a share"


def infer(task: Task, estimate: Estimate) -> None:
    """Fill in the test and then the interval, or raise NotEstimable at the first that fails."""
    result = task.result
    test = result.hypothesis.test
    interval = result.hypothesis.interval
    if not test and not interval:
        return
    if result.independent_count < 2 and not isinstance(test, Permutation):
        raise stats.NotEstimable("not estimable: fewer than two independent units are left")

    # 1. See whether the outcome is a matter of yes or no.
    samples = samples_of(task.layout, estimate)
    counts = _yes_or_no_counts(task, estimate, samples)
    if not counts and _has_group_without_events(task, samples):
        result.hypothesis = replace(result.hypothesis, variance="pooled")
        result.note = _POOLED

    # 2. Run the test. An inverted interval comes with it, and so does that of a rank test.
    if counts and test and _needs_share_test(task, test, counts):
        _run_as_shares(task, test, counts)
    elif isinstance(test, Rank):
        run_rank_test(task, test, samples)
        return
    elif test:
        inverted = interval if interval and interval.method == "inverted" and not counts else None
        _run_test(task, test, estimate, samples, inverted)
        if not counts and _spread_misleads(result.hypothesis, samples):
            result.note = (
                "the smaller group varies much more, "
                "so this test's p is too small and its interval too narrow"
            )

    # 3. Give any other interval.
    if interval:
        _add_interval(task, interval, estimate, samples, counts)


def _yes_or_no_counts(task: Task, estimate: Estimate, samples: list[Sample]) -> Counted | None:
    """Return the counts of an outcome that is to be taken as a share."""
    test = task.result.hypothesis.test
    estimand = task.layout.estimand
    if isinstance(test, Proportion):
        counts = counted(task.layout, estimate, samples)
        if counts is None or counts.levels != YES_OR_NO:
            raise stats.NotEstimable(
                "not estimable: a proportion needs one value of 0 or 1 for each unit and level, "
                "and these hold others, or are means of rows that differ"
            )
        return counts
    if task.conventions.two_values == "as-numbers":
        return None
    # A permutation inside strata takes each observation as independent, not each pair of means.
    shuffles_strata = isinstance(test, Permutation) and estimand.within
    if shuffles_strata and count(used_observations(task.layout, estimate)) != 2 * task.result.n:
        return None

    counts = counted(task.layout, estimate, samples)
    if counts is None or (not counts.is_sparse and _suits_common_values(task)):
        return None
    if counts.varies:
        return counts
    # Values that are all 0 could be costs or counts, unless the plan treats them as a share.
    is_condition = estimand.outcome is not None and estimand.outcome.kind == TRUTH
    has_share_as_null = not estimand.compared and 0 < task.result.null < 1
    return counts if is_condition or has_share_as_null else None


def _suits_common_values(task: Task) -> bool:
    """Return True if the registered test is sound for two values, when neither is rare.

    That needs a comparison against 0. One share is skewed, and so is a difference at a margin.
    """
    has_margin = task.result.null != 0 or isinstance(task.result.hypothesis.test, Tost)
    return bool(task.layout.estimand.compared) and not has_margin


def _has_group_without_events(task: Task, samples: list[Sample]) -> bool:
    """Return True if Welch's test would take a group's mean as certain, because events are rare.

    That is so if a smaller group holds only the value that most units have, such as a count of 0.
    """
    if task.result.hypothesis.variance != "welch" or task.conventions.two_values == "as-numbers":
        return False
    groups = [sample.values.integers for sample in weighted(samples)]
    size = sum(map(len, groups))
    largest = max(map(len, groups))
    for group in groups:
        if 1 < len(group) < largest and (group == group[0]).all():
            alike = sum(count(other == group[0]) for other in groups)
            if size < 2 * alike < 2 * size:
                return True
    return False


def _needs_share_test(task: Task, test: Test, counts: Counted) -> bool:
    """Return True if the registered test is not exact for two values, and one of shares can run."""
    if isinstance(test, Tost):
        return counts.can_test(test.margin) and counts.can_test(-test.margin)
    assert isinstance(test, DirectedTest)
    estimand = task.layout.estimand
    flips_pairs = isinstance(test, SignFlip) and bool(estimand.compared)
    is_exact = (isinstance(test, Permutation) or flips_pairs) and not test.null
    return not is_exact and counts.can_test(test.null)


def _run_as_shares(task: Task, test: Test, counts: Counted) -> None:
    if not isinstance(test, Proportion):
        task.result.note = _TESTED_AS_SHARES
    if isinstance(test, Tost):
        run_share_tost(task, test, counts)
    else:
        assert isinstance(test, DirectedTest)
        run_share_test(task, test, counts)


def _run_test(
    task: Task, test: Test, estimate: Estimate, samples: list[Sample], inverted: Interval | None
) -> None:
    if isinstance(test, TTest):
        _run_t_test(task, test, samples)
    elif isinstance(test, Tost):
        _run_tost(task, test, samples)
    elif isinstance(test, SignFlip):
        run_sign_flip(task, test, samples[0], inverted)
    elif isinstance(test, Permutation):
        run_permutation(task, test, estimate, inverted)
    else:
        raise NotImplementedError(test.name)


def _add_interval(
    task: Task,
    interval: Interval,
    estimate: Estimate,
    samples: list[Sample],
    counts: Counted | None,
) -> None:
    result = task.result
    if interval.method == "bootstrap":
        result.interval = _bootstrap_interval(interval, samples, task.bootstrap_seed())
    elif counts:
        result.interval = share_interval(task, interval, counts)
        if result.interval.method != interval.method:
            result.note = result.note or _BOUNDED_AS_SHARES
        return
    elif interval.method == "t":
        tested = _t_test(result.hypothesis, samples)
        result.interval = ExactInterval(tested.low, tested.high)
    if result.interval and task.conventions.inversion == "widened-past-ties":
        result.interval = widened_past_ties(task, estimate, interval, result.interval)


def _t_test(hypothesis: Hypothesis, samples: list[Sample]) -> stats.TTest:
    test = hypothesis.test
    return stats.t_contrast(
        [sample.values for sample in samples],
        [sample.weight for sample in samples],
        method=hypothesis.variance or "welch",
        alternative=test.alternative if isinstance(test, DirectedTest) else "two-sided",
        null=test.null if isinstance(test, DirectedTest) else Fraction(0),
        level=hypothesis.interval.level if hypothesis.interval else 0.95,
    )


def _run_t_test(task: Task, test: TTest, samples: list[Sample]) -> None:
    result = task.result
    tested = _t_test(result.hypothesis, samples)
    result.p = stats.fraction(tested.p)
    result.figures = TFigures(test.alternative, t=rounded(tested.t), df=rounded(tested.df))


def _run_tost(task: Task, test: Tost, samples: list[Sample]) -> None:
    result = task.result
    method = result.hypothesis.variance or "one-sample"
    tested = stats.tost(*(sample.values for sample in samples), method=method, margin=test.margin)
    result.p = stats.fraction(tested.p)
    result.figures = TostFigures(
        margin=rounded(test.margin),
        t_lower=rounded(tested.t_lower),
        p_lower=rounded(tested.p_lower),
        t_upper=rounded(tested.t_upper),
        p_upper=rounded(tested.p_upper),
        df=rounded(tested.df),
    )


def _spread_misleads(hypothesis: Hypothesis, samples: list[Sample]) -> bool:
    """Return True if taking two groups to vary alike understates the standard error by much."""
    assumes_equal_spread = (
        isinstance(hypothesis.test, Permutation) or hypothesis.variance == "pooled"
    )
    if not assumes_equal_spread or [sample.weight for sample in samples] != [1, -1]:
        return False
    first, second = (sample.values for sample in samples)
    if len(first) == len(second):
        return False
    try:
        welch = stats.t_test(first, second, method="welch")
        pooled = stats.t_test(first, second, method="pooled")
    except stats.NotEstimable:
        return False
    return pooled.standard_error < _MISLEADING_RATIO * welch.standard_error


def _bootstrap_interval(interval: Interval, samples: list[Sample], seed: int) -> ExactInterval:
    assert interval.replicates
    if len(samples) == 2:
        first, second = samples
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
        (only,) = samples
        resampled = stats.cluster_bootstrap(
            only.values,
            only.clusters,
            replicates=interval.replicates,
            level=interval.level,
            seed=seed,
        )
    return replace(with_width(resampled), seed=str(seed))
