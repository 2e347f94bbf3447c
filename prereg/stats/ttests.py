"""t tests and equivalence by two one-sided t tests. Means and variances are exact."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from prereg.stats.checks import NotEstimable, StatsError, check_alternative, one_of, same_length
from prereg.stats.exact import Number, Numbers, Scaled, fraction, proportion, scale, to_float
from prereg.stats.student import critical, decimal, precise, upper_tail
from prereg.stats.wide import magnitude, total, widen


@dataclass(frozen=True)
class TTest:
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
    """`p` is the larger one-sided p-value. `low` and `high` are the 1 - 2 * alpha interval that matches the test."""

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
    method: str | None = None,
    alternative: str = "two-sided",
    null: Number = 0,
    level: Number = 0.95,
) -> TTest:
    """Test the mean of `a`, or of `a` minus `b`, against `null`. A one-sided test has a one-sided interval.

    `method` is "welch", "pooled" or "paired" for two samples, and "one-sample" or left out for one.
    Raises NotEstimable if there are too few values or they do not vary.
    """
    check_alternative(alternative)
    tail = (1 - proportion(level, "level")) / (2 if alternative == "two-sided" else 1)
    mean = _Mean.of(a, b, method)
    t = mean.t(fraction(null, "null"))
    with precise():
        p = {"greater": 1, "less": 1, "two-sided": 2}[alternative] * upper_tail(
            {"greater": t, "less": -t, "two-sided": abs(t)}[alternative], mean.df
        )
    low, high = mean.interval(tail)
    low, high = (
        -math.inf if alternative == "less" else low,
        math.inf if alternative == "greater" else high,
    )
    return TTest(
        float(p),
        to_float(mean.value),
        low,
        high,
        float(t),
        float(mean.df),
        float(mean.error),
        mean.value,
    )


def tost(
    a: Numbers, b: Numbers | None = None, *, margin: Number, method: str, alpha: Number = 0.05
) -> Equivalence:
    """Test that the mean of `a` minus `b` lies within `margin` of zero, in the values' own unit.

    `method` is as in `t_test`. `alpha` sets only the interval.
    """
    bound, tail = fraction(margin, "margin"), proportion(alpha, "alpha")
    if bound <= 0 or 2 * tail >= 1:
        raise StatsError(
            f"margin is {margin} and alpha is {alpha}",
            "give a positive margin, and an alpha below 0.5",
        )
    mean = _Mean.of(a, b, method)
    t_lower, t_upper = mean.t(-bound), mean.t(bound)
    p_lower, p_upper = (
        float(upper_tail(t_lower, mean.df)),
        float(upper_tail(t_upper.copy_negate(), mean.df)),
    )
    return Equivalence(
        max(p_lower, p_upper), to_float(mean.value), *mean.interval(tail), float(t_lower), p_lower, float(t_upper),
        p_upper, float(mean.df), float(mean.error), mean.value,
    )  # fmt: skip


class _Sample(NamedTuple):
    size: int
    mean: Fraction
    squares: Fraction  # about the mean

    @classmethod
    def of(cls, values: Scaled, least: int = 2) -> _Sample:
        size, integers, unit = len(values), values.integers, values.denominator
        if size < least:
            raise NotEstimable(
                "not estimable: a sample has one value", "a variance needs at least two"
            )
        first, second = total(integers), total(widen(integers, magnitude(integers)) * integers)
        return cls(
            size,
            Fraction(first, size * unit),
            Fraction(second * size - first * first, size * unit * unit),
        )

    @property
    def variance_of_mean(self) -> Fraction:
        return self.squares / (self.size * (self.size - 1))


class _Mean(NamedTuple):
    value: Fraction
    error: Decimal
    df: Decimal

    @classmethod
    def of(cls, a: Numbers, b: Numbers | None, method: str | None) -> _Mean:
        if b is None:
            one_of("method, for one sample,", method, "one-sample", None)
        else:
            one_of("method, for two samples,", method, "welch", "pooled", "paired")
        if b is None or method == "paired":
            x = _Sample.of(
                scale(a, "a") if b is None else _differences(scale(a, "a"), scale(b, "b"))
            )
            value, variance, df = x.mean, x.variance_of_mean, Fraction(x.size - 1)
        elif method == "pooled":
            x, y = _Sample.of(scale(a, "a"), 1), _Sample.of(scale(b, "b"), 1)
            value, df = x.mean - y.mean, Fraction(x.size + y.size - 2)
            variance = (
                (x.squares + y.squares) / (df or 1) * Fraction(x.size + y.size, x.size * y.size)
            )
        else:
            x, y = _Sample.of(scale(a, "a")), _Sample.of(scale(b, "b"))
            value, variance = x.mean - y.mean, x.variance_of_mean + y.variance_of_mean
            df = variance**2 / (
                x.variance_of_mean**2 / (x.size - 1) + y.variance_of_mean**2 / (y.size - 1) or 1
            )
        if not variance:
            raise NotEstimable(
                "not estimable: the values do not vary, so t is undefined",
                "use a randomization test",
            )
        with precise():
            return cls(value, decimal(variance).sqrt(), decimal(df))

    def t(self, null: Fraction) -> Decimal:
        with precise():
            return decimal(self.value - null) / self.error

    def interval(self, tail: Fraction) -> tuple[float, float]:
        with precise():
            reach = critical(tail, self.df) * self.error
            return float(decimal(self.value) - reach), float(decimal(self.value) + reach)


def _differences(a: Scaled, b: Scaled) -> Scaled:
    same_length(a=len(a), b=len(b))
    unit = math.lcm(a.denominator, b.denominator)
    first, second = (
        widen(x.integers, 2 * unit // x.denominator) * (unit // x.denominator) for x in (a, b)
    )
    return Scaled(first - second, unit)
