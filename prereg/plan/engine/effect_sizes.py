"""The standard error and the standardized effect that stand beside an estimate of means."""

from __future__ import annotations

from fractions import Fraction

from prereg import stats
from prereg.plan.engine.layout import Estimate, Layout
from prereg.plan.engine.result import Result, rounded
from prereg.plan.engine.samples import Sample, samples_of, weighted
from prereg.plan.engine.share_tests import YES_OR_NO, counted
from prereg.plan.report.result_schema import Standardized
from prereg.plan.spec.hypothesis import DirectedTest
from prereg.stats.groups import Clusters
from prereg.stats.moments import Moments, square_root


def add_effect_sizes(layout: Layout, estimate: Estimate, result: Result) -> None:
    """Fill in both, as far as the data determine them."""
    if estimate.value is None:
        return
    samples = samples_of(layout, estimate)
    moments = [Moments.of(sample.values, least_size=1) for sample in samples]
    pooled_variance = _pooled_variance(moments)
    if result.hypothesis.variance == "pooled":
        parts = [
            sample.weight**2 * pooled_variance / len(sample.values) for sample in weighted(samples)
        ]
        variance = sum(parts, Fraction(0))
    elif layout.estimand.cluster:
        variance = Fraction(0) if layout.estimand.between else _clustered_variance(samples[0])
    else:
        variance = _separate_variance(samples, moments)
    if variance:
        result.standard_error = rounded(square_root(variance))

    counts = counted(layout, estimate, samples)
    if counts and counts.levels == YES_OR_NO:
        if layout.estimand.is_difference:
            result.standardized = _odds_ratio(counts.counts)
    # A lone mean that is not tested has no value from which to measure an effect.
    elif pooled_variance and (layout.estimand.compared or result.hypothesis.test):
        result.standardized = _cohen(layout, result, estimate.value, pooled_variance)


def _pooled_variance(moments: list[Moments]) -> Fraction:
    """Return the variance inside the groups, or 0 if none has two values."""
    df = sum(each.df for each in moments)
    return Fraction(sum(each.sum_of_squares for each in moments), df) if df else Fraction(0)


def _separate_variance(samples: list[Sample], moments: list[Moments]) -> Fraction:
    """Return the variance of the estimate from each group's own, or 0 if a group has one value."""
    variance = Fraction(0)
    for sample, own in zip(samples, moments, strict=True):
        if not sample.weight:
            continue
        if not own.df:
            return Fraction(0)
        variance += sample.weight**2 * own.variance_of_mean
    return variance


def _clustered_variance(sample: Sample) -> Fraction:
    """Return the sandwich variance of a mean, times G / (G - 1), or 0 for one cluster."""
    try:
        clusters = Clusters.of(sample.values, sample.clusters)
    except stats.NotEstimable:
        return Fraction(0)
    squares = 0
    rows = clusters.rows
    grand_sum = clusters.grand_sum
    for own_sum, size in zip(clusters.sums.tolist(), clusters.sizes.tolist(), strict=True):
        squares += (own_sum * rows - size * grand_sum) ** 2
    correction = Fraction(clusters.cluster_count, clusters.cluster_count - 1)
    return correction * Fraction(squares, (rows * rows * clusters.denominator) ** 2)


def _odds_ratio(counts: list[stats.Share] | stats.Pairs) -> Standardized | None:
    """Return the odds ratio of two groups or of the pairs that differ, if it is finite."""
    if isinstance(counts, stats.Pairs):
        above = counts.only_first
        below = counts.only_second
    else:
        first, second = counts
        above = first.successes * second.failures
        below = first.failures * second.successes
    return Standardized("odds ratio", above / below) if below else None


def _cohen(layout: Layout, result: Result, value: Fraction, variance: Fraction) -> Standardized:
    """Return the estimate in standard deviations. One mean is measured from the value tested."""
    estimand = layout.estimand
    test = result.hypothesis.test
    if not estimand.compared and isinstance(test, DirectedTest):
        value -= test.null
    is_paired = estimand.compared and estimand.within
    return Standardized("dz" if is_paired else "d", rounded(value / square_root(variance)))
