"""Tests an outcome that holds only two values, by counting the units that have the higher one."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from prereg import stats
from prereg.plan.engine.layout import Estimate, Layout
from prereg.plan.engine.result import ExactInterval, rounded
from prereg.plan.engine.samples import Sample, weighted
from prereg.plan.engine.task import Task
from prereg.plan.engine.vector import count
from prereg.plan.report.result_schema import ProportionFigures, TostFigures
from prereg.plan.spec.hypothesis import Alternative, DirectedTest, Interval, Tost
from prereg.plan.spec.load_inference import interval_of_shares
from prereg.stats.wide import Array

# Part of the format: fewer values than this may be just two by chance, unless those are 0 and 1.
MIN_TWO_VALUED = 10
# With this many units at each value in every group, an approximate test is sound.
MIN_COMMON = 5


class Levels(NamedTuple):
    """The two values of an outcome."""

    low: Fraction
    high: Fraction


YES_OR_NO = Levels(Fraction(0), Fraction(1))


class Counted(NamedTuple):
    """How many units of each group have the higher value, or how the pairs differ."""

    levels: Levels
    weights: list[Fraction]
    counts: list[stats.Share] | stats.Pairs

    @property
    def varies(self) -> bool:
        """Whether any two units, or the halves of any pair, are known to differ."""
        if isinstance(self.counts, stats.Pairs):
            return self.counts.only_first + self.counts.only_second > 0
        has_successes = any(share.successes for share in self.counts)
        return has_successes and any(share.failures for share in self.counts)

    @property
    def is_sparse(self) -> bool:
        """Whether a value is rare in some group, or the pairs seldom differ in some direction."""
        if isinstance(self.counts, stats.Pairs):
            return min(self.counts.only_first, self.counts.only_second) < MIN_COMMON
        return has_rare_value(self.counts)

    def can_test(self, null: Fraction) -> bool:
        """Return True if the estimate could lie on either side of `null`."""
        lowest = sum(weight for weight in self.weights if weight < 0)
        highest = sum(weight for weight in self.weights if weight > 0)
        return lowest < self.as_share(null) < highest

    def as_share(self, value: Fraction) -> Fraction:
        """Return what an estimate would be if the two values were 0 and 1."""
        low, high = self.levels
        return (value - low * sum(self.weights)) / (high - low)

    def as_value(self, share: Fraction | float) -> Fraction:
        """Return the estimate in the outcome's unit. This undoes `as_share`."""
        low, high = self.levels
        return stats.fraction(share) * (high - low) + low * sum(self.weights)

    def test(
        self, null: Fraction, alternative: Alternative, interval: Interval | None = None
    ) -> stats.Tested:
        """Return the test against a value in the outcome's unit. Its own numbers are shares."""
        share = self.as_share(null)
        level = interval.level if interval else 0.95
        wanted = interval is not None
        if isinstance(self.counts, stats.Pairs):
            return stats.paired_shares(
                self.counts, null=share, alternative=alternative, level=level, interval=wanted
            )
        if self.weights == [1]:
            return stats.one_share(
                self.counts[0], null=share, alternative=alternative, level=level, interval=wanted
            )
        return stats.share_contrast(
            self.counts,
            self.weights,
            null=share,
            alternative=alternative,
            level=level,
            interval=wanted,
        )

    def extremes(self) -> list[Counted]:
        """Return the counts in as many units that give the highest and the lowest estimate."""
        if isinstance(self.counts, stats.Pairs):
            total = self.counts.total
            highest = self._replace(counts=stats.Pairs(total, 0, total))
            return [highest, self._replace(counts=stats.Pairs(0, total, total))]
        extremes = []
        for sign in (1, -1):
            shares = []
            for share, weight in zip(self.counts, self.weights, strict=True):
                successes = share.trials if sign * weight > 0 else 0
                shares.append(stats.Share(successes, share.trials))
            extremes.append(self._replace(counts=shares))
        return extremes


def has_rare_value(shares: list[stats.Share]) -> bool:
    """Return True if some group has few successes or few failures."""
    return any(min(share.successes, share.failures) < MIN_COMMON for share in shares)


def counted(layout: Layout, estimate: Estimate, samples: list[Sample]) -> Counted | None:
    """Return the counts if the independent units, or the halves of pairs, hold only two values."""
    estimand = layout.estimand
    if estimand.cluster:
        return None
    if estimand.within and estimand.compared:
        is_paired = estimand.is_difference and len(estimand.within) == 1
        return _count_pairs(layout, estimate) if is_paired else None

    groups = weighted(samples)
    levels = two_values([group.values.integers for group in groups], estimate.units.scale)
    if levels is None:
        return None
    high = int(levels.high * estimate.units.scale)
    shares = []
    for group in groups:
        shares.append(stats.Share(count(group.values.integers == high), len(group.values)))
    return Counted(levels, [group.weight for group in groups], shares)


def _count_pairs(layout: Layout, estimate: Estimate) -> Counted | None:
    weights = [Fraction(1), Fraction(-1)]
    halves = []
    for weight in weights:
        means = layout.means_of_label(estimate.means, layout.weights.index(weight))
        halves.append(means.values[estimate.units.known])
    levels = two_values(halves, estimate.means.scale)
    if levels is None:
        return None
    first, second = halves
    pairs = stats.Pairs(count(first > second), count(first < second), len(first))
    return Counted(levels, weights, pairs)


def two_values(groups: list[Array], scale: int) -> Levels | None:
    """Return the two values that integers over `scale` hold. All 0 or all 1 is yes or no too."""
    low = min(int(group.min()) for group in groups)
    high = max(int(group.max()) for group in groups)
    if any(((group != low) & (group != high)).any() for group in groups):
        return None
    if {low, high} <= {0, scale}:
        return YES_OR_NO
    if low == high or sum(map(len, groups)) < MIN_TWO_VALUED:
        return None
    return Levels(Fraction(low, scale), Fraction(high, scale))


def run_share_test(task: Task, test: DirectedTest, counts: Counted) -> None:
    """Fill in the test of shares."""
    result = task.result
    tested = counts.test(test.null, test.alternative)
    result.p = stats.fraction(tested.p)
    result.figures = ProportionFigures(test.alternative, tested.method)
    least_p = min(extreme.test(test.null, test.alternative).p for extreme in counts.extremes())
    result.least_p = min(result.p, stats.fraction(least_p))


def run_share_tost(task: Task, test: Tost, counts: Counted) -> None:
    """Fill in two one-sided tests of shares, one against each margin."""
    p_lower = counts.test(-test.margin, "greater").p
    p_upper = counts.test(test.margin, "less").p
    task.result.p = stats.fraction(max(p_lower, p_upper))
    task.result.figures = TostFigures(
        margin=rounded(test.margin),
        t_lower=None,
        p_lower=p_lower,
        t_upper=None,
        p_upper=p_upper,
        df=None,
    )


def share_interval(task: Task, interval: Interval, counts: Counted) -> ExactInterval:
    """Return the interval that goes with the test of shares, in the outcome's unit."""
    test = task.result.hypothesis.test
    alternative = test.alternative if isinstance(test, DirectedTest) else "two-sided"
    null = test.null if isinstance(test, DirectedTest) else Fraction(0)
    if isinstance(test, Tost):
        null = test.margin
    if not counts.can_test(null):
        # Only the interval is wanted, so the middle of the range will do.
        null = counts.as_value(Fraction(sum(counts.weights), 2))
    low, high = counts.test(null, alternative, interval).exact_ends
    method = interval_of_shares(task.layout.estimand, null)
    return ExactInterval(counts.as_value(low), counts.as_value(high), method=method)
