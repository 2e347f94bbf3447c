"""t tests, and equivalence by two one-sided t tests. Means and variances are exact."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from prereg.stats.exact import Number, Numbers, Scaled, fraction, proportion, scale, to_float
from prereg.stats.moments import Moments
from prereg.stats.student import critical, precise, to_decimal, upper_tail
from prereg.stats.validation import (
    Alternative,
    NotEstimable,
    StatsError,
    check_alternative,
    check_choice,
    check_same_length,
)
from prereg.stats.wide import Array, widen

TTestMethod: TypeAlias = Literal["one-sample", "welch", "pooled", "paired"]


@dataclass(frozen=True)
class TTest:
    """The result of a t test, with the confidence interval from `low` to `high`."""

    p: float
    estimate: float
    low: float
    high: float
    t: float
    df: float
    standard_error: float
    exact_estimate: Fraction = field(repr=False)


@dataclass(frozen=True)
class Equivalence:
    """The result of two one-sided tests, one against each margin.

    `p` is the larger one-sided p-value. `low` and `high` are the 1 - 2 * alpha interval that
    matches the test.
    """

    p: float
    estimate: float
    low: float
    high: float
    t_lower: float
    p_lower: float
    t_upper: float
    p_upper: float
    df: float
    standard_error: float
    exact_estimate: Fraction = field(repr=False)


def t_test(
    a: Numbers,
    b: Numbers | None = None,
    *,
    method: TTestMethod | None = None,
    alternative: Alternative = "two-sided",
    null: Number = 0,
    level: Number = 0.95,
) -> TTest:
    """Test the mean of `a`, or of `a` minus `b`, against `null`.

    `method` is "welch", "pooled" or "paired" for two samples, and "one-sample" or left out for one.
    A one-sided test has a one-sided interval. This raises NotEstimable if there are too few values
    or they do not vary.
    """
    return _test(_estimate(a, b, method), alternative, null, level)


def t_contrast(
    groups: Sequence[Numbers],
    weights: Sequence[Number],
    *,
    method: Literal["welch", "pooled"] = "welch",
    alternative: Alternative = "two-sided",
    null: Number = 0,
    level: Number = 0.95,
) -> TTest:
    """Test the weighted sum of the means of separate groups against `null`.

    "pooled" takes one variance from all the groups, as a linear model does, so a group of weight 0
    still counts. "welch" ignores such a group.
    """
    check_choice("method", method, ("welch", "pooled"))
    check_same_length({"groups": len(groups), "weights": len(weights)})
    terms = []
    for values, given in zip(groups, weights, strict=True):
        weight = fraction(given, "a weight")
        if method == "pooled":  # One value is enough where another group gives the variance.
            terms.append(_Term(weight, Moments.of(scale(values), least_size=1)))
        elif weight:
            terms.append(_Term(weight, Moments.of(scale(values))))
    if not any(term.weight for term in terms):
        raise StatsError("no group has a weight", "give at least one a weight other than 0")
    estimate = _pooled(terms) if method == "pooled" else _welch(terms)
    return _test(estimate, alternative, null, level)


def _test(estimate: _Estimate, alternative: Alternative, null: Number, level: Number) -> TTest:
    """Return the test of an estimate against `null`, with its interval."""
    alternative = check_alternative(alternative)
    alpha = 1 - proportion(level, "level")
    t = estimate.t(fraction(null, "null"))
    low, high = estimate.interval(alpha / 2 if alternative == "two-sided" else alpha)
    if alternative == "less":
        low = -math.inf
    if alternative == "greater":
        high = math.inf
    return TTest(
        p=t_p_value(t, estimate.df, alternative),
        estimate=to_float(estimate.value),
        low=low,
        high=high,
        t=float(t),
        df=float(estimate.df),
        standard_error=float(estimate.standard_error),
        exact_estimate=estimate.value,
    )


def tost(
    a: Numbers,
    b: Numbers | None = None,
    *,
    margin: Number,
    method: TTestMethod,
    alpha: Number = 0.05,
) -> Equivalence:
    """Test that the mean of `a` minus `b` lies within `margin` of zero, in the values' own unit.

    `method` is as in `t_test`. `alpha` sets only the interval.
    """
    exact_margin = fraction(margin, "margin")
    tail = proportion(alpha, "alpha")
    if exact_margin <= 0 or tail >= Fraction(1, 2):
        raise StatsError(
            f"margin is {margin} and alpha is {alpha}",
            "give a positive margin, and an alpha below 0.5",
        )
    estimate = _estimate(a, b, method)
    t_lower = estimate.t(-exact_margin)
    t_upper = estimate.t(exact_margin)
    p_lower = t_p_value(t_lower, estimate.df, "greater")
    p_upper = t_p_value(t_upper, estimate.df, "less")
    low, high = estimate.interval(tail)
    return Equivalence(
        p=max(p_lower, p_upper),
        estimate=to_float(estimate.value),
        low=low,
        high=high,
        t_lower=float(t_lower),
        p_lower=p_lower,
        t_upper=float(t_upper),
        p_upper=p_upper,
        df=float(estimate.df),
        standard_error=float(estimate.standard_error),
        exact_estimate=estimate.value,
    )


def t_p_value(t: Decimal, df: Decimal, alternative: Alternative) -> float:
    """Return the probability of a t at least as extreme as this one."""
    with precise():
        if alternative == "greater":
            return float(upper_tail(t, df))
        if alternative == "less":
            return float(upper_tail(-t, df))
        return float(2 * upper_tail(abs(t), df))


class _Term(NamedTuple):
    """One group of a contrast."""

    weight: Fraction
    sample: Moments


class _Estimate(NamedTuple):
    """A mean or a contrast of means, with its standard error and degrees of freedom."""

    value: Fraction
    standard_error: Decimal
    df: Decimal

    @classmethod
    def of(cls, value: Fraction, variance: Fraction, df: Fraction | int) -> _Estimate:
        """Return the estimate that has this sampling variance."""
        with precise():
            return cls(value, to_decimal(variance).sqrt(), to_decimal(Fraction(df)))

    def t(self, null: Fraction) -> Decimal:
        """Return the distance from `null`, in standard errors."""
        with precise():
            return to_decimal(self.value - null) / self.standard_error

    def interval(self, tail: Fraction) -> tuple[float, float]:
        """Return the ends of the interval that leaves out `tail` on each side."""
        with precise():
            centre = to_decimal(self.value)
            half_width = critical(tail, self.df) * self.standard_error
            return float(centre - half_width), float(centre + half_width)


def _estimate(a: Numbers, b: Numbers | None, method: TTestMethod | None) -> _Estimate:
    """Return the mean of `a`, or of `a` minus `b`, as the method estimates it."""
    if b is None:
        check_choice("method, for one sample,", method, ("one-sample", None))
        return _one_sample(scale(a, "a"))
    check_choice("method, for two samples,", method, ("welch", "pooled", "paired"))
    if method == "paired":
        return _one_sample(_differences(scale(a, "a"), scale(b, "b")))
    if method == "pooled":  # One value is enough where the other sample gives the variance.
        sample_a = Moments.of(scale(a, "a"), least_size=1)
        sample_b = Moments.of(scale(b, "b"), least_size=1)
        return _pooled(_minus(sample_a, sample_b))
    return _welch(_minus(Moments.of(scale(a, "a")), Moments.of(scale(b, "b"))))


def _minus(a: Moments, b: Moments) -> list[_Term]:
    """Return the contrast of `a` minus `b`."""
    return [_Term(Fraction(1), a), _Term(Fraction(-1), b)]


def _one_sample(values: Scaled) -> _Estimate:
    """Return the mean of one sample."""
    sample = Moments.of(values)
    _require_variation(sample)
    return _Estimate.of(sample.mean, sample.variance_of_mean, sample.df)


def _pooled(terms: Sequence[_Term]) -> _Estimate:
    """Return a contrast of means, assuming that the groups have one variance."""
    samples = [term.sample for term in terms]
    _require_variation(*samples)
    df = sum(sample.df for sample in samples)
    pooled_variance = Fraction(sum(sample.sum_of_squares for sample in samples), df)
    variance = pooled_variance * sum(weight**2 / sample.size for weight, sample in terms)
    return _Estimate.of(_weighted_sum(terms), variance, df)


def _welch(terms: Sequence[_Term]) -> _Estimate:
    """Return a contrast of means, with the Welch-Satterthwaite degrees of freedom."""
    _require_variation(*(term.sample for term in terms))
    variance = Fraction(0)
    squares_over_df = Fraction(0)
    for weight, sample in terms:
        part = weight**2 * sample.variance_of_mean
        variance += part
        squares_over_df += part**2 / sample.df
    return _Estimate.of(_weighted_sum(terms), variance, variance**2 / squares_over_df)


def _weighted_sum(terms: Sequence[_Term]) -> Fraction:
    """Return the value of a contrast."""
    return Fraction(sum(weight * sample.mean for weight, sample in terms))


def _require_variation(*samples: Moments) -> None:
    """Raise NotEstimable if every sample is constant."""
    if not any(sample.sum_of_squares for sample in samples):
        raise NotEstimable(
            "not estimable: the values do not vary, so t is undefined", "use a randomization test"
        )


def _differences(a: Scaled, b: Scaled) -> Scaled:
    """Return `a` minus `b`, row by row."""
    check_same_length({"a": len(a), "b": len(b)})
    denominator = math.lcm(a.denominator, b.denominator)
    return Scaled(_numerators(a, denominator) - _numerators(b, denominator), denominator)


def _numerators(values: Scaled, denominator: int) -> Array:
    """Return the values over a multiple of their denominator, with room for a subtraction."""
    factor = denominator // values.denominator
    return widen(values.integers, 2 * factor) * factor
