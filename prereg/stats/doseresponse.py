"""The logistic curve P(x) = 1 / (1 + exp(-slope * (x - midpoint))), fitted to counts of successes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from prereg.stats import curves
from prereg.stats.checks import (
    MAX_REPLICATES,
    NotEstimable,
    StatsError,
    one_of,
    repetitions,
    same_length,
)
from prereg.stats.elementary import exp, expit, log, logistic_curve
from prereg.stats.exact import Number, Numbers, proportion, scale, to_float
from prereg.stats.groups import sums_by
from prereg.stats.quantiles import check_type, position
from prereg.stats.resampled import Interval
from prereg.stats.stream import BLOCK, Seed, Stream, blocks
from prereg.stats.wide import Array, narrow, widen

MAX_TRIALS = 10**9
_FLAT = 1e-10  # a change in logit over the whole range that rounding alone could cause


@dataclass(frozen=True)
class LogisticFit:
    """Every measure is taken at the fitted curve, over the distinct `levels` of x.

    The binomial log-likelihood includes log C(trials, successes) and the Bernoulli one does not. `rss` is the
    unweighted squared error of the shares, and `aic_rss` is levels * log(rss / levels) + 4.
    """

    slope: float
    midpoint: float
    intercept: float
    deviance: float
    loglik_bernoulli: float
    loglik_binomial: float
    aic_bernoulli: float
    aic_binomial: float
    rss: float
    aic_rss: float
    levels: int
    method: str

    def predict(self, x: Number) -> float:
        return logistic_curve(x, slope=self.slope, midpoint=self.midpoint)


@dataclass(frozen=True)
class LogisticIntervals:
    slope: Interval
    midpoint: Interval
    replicates: int
    not_estimable: (
        int  # replicates without a finite fit; they widen the intervals and are never dropped
    )


def logistic(
    x: Numbers, successes: Numbers, trials: Numbers | None = None, *, method: str = "mle"
) -> LogisticFit:
    """Fit by "mle" or by unweighted "least-squares" on the shares. Rows with the same x are pooled into one level.

    `trials=None` means one trial a row. Raises NotEstimable if the outcomes are separated or show no trend.
    """
    data = _Levels.of(x, successes, trials)
    intercept, slope = data.fit(method)
    hits, misses = data.successes, data.trials - data.successes
    logits = intercept + slope * data.x
    softplus = log(1 + exp(-np.abs(logits)))
    bernoulli = -_sum(
        hits * (softplus + np.maximum(-logits, 0)) + misses * (softplus + np.maximum(logits, 0))
    )
    saturated = _sum(*(count * log(np.maximum(count, 1) / data.trials) for count in (hits, misses)))
    binomial = bernoulli + _sum(
        _log_factorial(data.trials), -_log_factorial(hits), -_log_factorial(misses)
    )
    errors = hits / data.trials - expit(logits)[0]
    rss, levels = _sum(errors * errors), len(data.x)
    steepness, midpoint = data.slope(slope), data.place(-intercept / slope)
    return LogisticFit(
        slope=to_float(steepness),
        midpoint=to_float(midpoint),
        intercept=to_float(-steepness * midpoint),
        deviance=max(2 * (saturated - bernoulli), 0.0),
        loglik_bernoulli=bernoulli,
        loglik_binomial=binomial,
        aic_bernoulli=4 - 2 * bernoulli,
        aic_binomial=4 - 2 * binomial,
        rss=rss,
        aic_rss=levels * _sum(log(np.array([rss / levels]))) + 4 if rss else -math.inf,
        levels=levels,
        method=method,
    )


def logistic_bootstrap(
    x: Numbers,
    successes: Numbers,
    trials: Numbers | None = None,
    *,
    method: str = "mle",
    replicates: int = 2000,
    level: Number = 0.95,
    seed: Seed,
    quantile_type: int = 7,
) -> LogisticIntervals:
    """Percentile intervals for `logistic`, from resampling the trials within each level of x.

    A separated replicate has an infinite slope, and a midpoint anywhere in its gap: each end of the interval takes
    the value that widens it.
    """
    tail = (1 - proportion(level, "level")) / 2
    check_type(quantile_type)
    data, stream = _Levels.of(x, successes, trials), Stream(seed)
    replicates = repetitions("replicates", replicates, MAX_REPLICATES, 1000 * len(data.x))
    intercept, slope = data.fit(method)
    tables = [
        _binomial(int(n), int(y))
        for n, y in zip(data.trials[:, 0], data.successes[:, 0], strict=True)
    ]
    parts = []
    for block in blocks(replicates, BLOCK // 2 // len(tables)):
        drawn = [
            least + cdf.searchsorted(stream.uniform(block.stop - block.start), "right")
            for least, cdf in tables
        ]
        parts.append(_refit(data, np.array(drawn) / data.trials, method))
    slopes_low, slopes_high, midpoints_low, midpoints_high = np.sort(np.hstack(parts), axis=1)

    def interval(
        estimate: float, lows: Array, highs: Array, convert: Callable[[float], Fraction]
    ) -> Interval:
        ends: list[Fraction | float] = []
        for ordered, q, outward in ((lows, tail, -math.inf), (highs, 1 - tail, math.inf)):
            *ranks, weight = position(replicates, q, quantile_type)
            below, above = ordered[ranks].tolist()
            if math.isfinite(below) and math.isfinite(above):
                ends.append(convert(below) * (1 - weight) + convert(above) * weight)
            else:
                ends.append(below if outward < 0 else above)
        return Interval.of(convert(estimate), *ends)

    return LogisticIntervals(
        interval(slope, slopes_low, slopes_high, data.slope),
        interval(-intercept / slope, midpoints_low, midpoints_high, data.place),
        replicates,
        sum(int(np.count_nonzero(~np.isfinite(part).all(axis=0))) for part in parts),
    )


@dataclass(frozen=True)
class _Levels:
    """Columns with one row for each distinct x, which is moved and scaled to lie within -1 to 1."""

    x: Array
    successes: Array
    trials: Array
    centre: Fraction
    reach: Fraction

    @classmethod
    def of(cls, x: Numbers, successes: Numbers, trials: Numbers | None) -> _Levels:
        doses, hits = scale(x, "x"), _counts(successes, "successes")
        tries = np.ones_like(hits) if trials is None else _counts(trials, "trials")
        same_length(x=len(doses), successes=len(hits), trials=len(tries))
        if (hits > tries).any():
            raise StatsError(
                f"successes[{(hits > tries).argmax()}] is more than its trials",
                "check both columns",
            )
        levels, codes = np.unique(doses.integers[tries > 0], return_inverse=True)
        if len(levels) < 2:
            raise NotEstimable(
                "not estimable: x has fewer than two levels", "a curve needs trials at two or more"
            )
        hits, tries = (
            sums_by(codes, column[tries > 0], len(levels))[:, None] for column in (hits, tries)
        )
        if tries.max() > MAX_TRIALS:
            raise StatsError(f"a level has over {MAX_TRIALS:,} trials", "check the trials")
        hits, tries = hits.astype(float), tries.astype(float)
        centre = int(
            levels[curves.best_steps(hits / tries).first[0]]
        )  # floats are finest where the curve turns
        reach = max(int(levels[-1]) - centre, centre - int(levels[0]))
        if reach > 10**30 * int(np.diff(levels).min()):
            raise StatsError(
                "the range of x is over 1e30 times its smallest gap", "fit on a logarithmic scale"
            )
        scaled = np.array([[(level - centre) / reach] for level in levels.tolist()])
        unit = doses.denominator
        return cls(scaled, hits, tries, Fraction(centre, unit), Fraction(reach, unit))

    def fit(self, method: str) -> tuple[float, float]:
        one_of("method", method, "mle", "least-squares")
        line = curves.fit(self.x, self.successes / self.trials, self.trials, method)
        intercept, slope = float(line.intercept[0]), float(line.slope[0])
        if (
            math.isnan(slope)
            and method == "mle"
            and curves.best_steps(self.successes / self.trials).rss[0]
        ):
            raise NotEstimable(
                "not estimable: the fit did not converge", "check x for extreme values"
            )
        if math.isnan(slope):
            raise NotEstimable(
                "not estimable: the outcomes are separated, so no finite slope fits better than a step",
                "report the levels between which the outcome changes",
            )
        if abs(slope) < _FLAT:
            raise NotEstimable(
                "not estimable: the best curve is flat, so it has no midpoint", "report the shares"
            )
        return intercept, slope

    def slope(self, scaled: float) -> Fraction:
        return Fraction(scaled) / self.reach

    def place(self, scaled: float) -> Fraction:
        return self.centre + Fraction(scaled) * self.reach


def _counts(values: Numbers, name: str) -> Array:
    scaled = scale(values, name)
    integers = widen(scaled.integers, scaled.denominator)
    wrong = (integers % scaled.denominator != 0) | (integers < 0)
    if wrong.any():
        raise StatsError(
            f"{name}[{wrong.argmax()}] is not a count", "give whole numbers from 0, not shares"
        )
    return narrow(integers // scaled.denominator)


def _refit(data: _Levels, shares: Array, method: str) -> Array:
    """For each replicate, the least and greatest slope and midpoint that it allows."""
    intercept, slope = curves.fit(data.x, shares, data.trials, method)
    steps, stepped, flat = curves.best_steps(shares), np.isnan(slope), np.abs(slope) < _FLAT
    midpoint = -intercept / np.where(flat, 1, slope)
    unplaced = flat | (stepped & steps.rising & steps.falling)
    return np.array([
        np.where(stepped, np.where(steps.falling, -np.inf, np.inf), slope),
        np.where(stepped, np.where(steps.rising, np.inf, -np.inf), slope),
        np.where(unplaced, -np.inf, np.where(stepped, data.x[steps.first, 0], midpoint)),
        np.where(unplaced, np.inf, np.where(stepped, data.x[steps.last, 0], midpoint)),
    ])  # fmt: skip


def _binomial(trials: int, successes: int) -> tuple[int, Array]:
    """The least count worth listing when the trials are resampled, and the distribution function from there."""
    if successes in (0, trials):
        return successes, np.ones(1)
    reach = 40 + 10 * math.isqrt(successes * (trials - successes) // trials)
    counts = np.arange(max(successes - reach, 0), min(successes + reach, trials), dtype=float)
    ratios = (trials - counts) * successes / ((counts + 1) * (trials - successes))
    cumulative = np.add.accumulate(np.multiply.accumulate(np.concatenate([[1.0], ratios])))
    return int(counts[0]), cumulative / cumulative[-1]


def _log_factorial(n: Array) -> Array:
    small = log(np.array([float(math.factorial(k)) for k in range(64)]))
    m = np.maximum(n, 64)
    stirling = (
        m * log(m)
        - m
        + log(2 * math.pi * m) / 2
        + (1 / 12 - (1 / 360 - 1 / (1260 * m * m)) / (m * m)) / m
    )
    return np.where(n < 64, small[np.minimum(n, 63).astype(np.int64)], stirling)


def _sum(*columns: Array) -> float:
    return math.fsum(np.concatenate(columns).ravel().tolist())
