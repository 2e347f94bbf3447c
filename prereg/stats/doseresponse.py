"""Fits the curve P(x) = 1 / (1 + exp(-slope * (x - midpoint))) to counts of successes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from prereg.stats.curves import FitMethod, fit_curves
from prereg.stats.doselevels import Levels
from prereg.stats.elementary import exp, expit, log, logistic_curve
from prereg.stats.exact import Number, Numbers, to_float
from prereg.stats.separation import best_steps
from prereg.stats.validation import NotEstimable, check_choice
from prereg.stats.wide import Array

# Released format: a curve is flat if its logit changes by less than this over the range of x.
# Rounding alone could cause such a change.
FORMAT_FLAT_SLOPE = 1e-10
# Released format: log(n!) comes from Stirling's series from this n on.
FORMAT_FACTORIAL_STIRLING_FROM = 64

_AIC_PENALTY = 4  # twice the number of parameters


@dataclass(frozen=True)
class LogisticFit:
    """A fitted curve. Every measure is taken at that curve, over the distinct `levels` of x.

    The binomial log-likelihood includes log C(trials, successes) and the Bernoulli one does not.
    `rss` is the unweighted squared error of the shares, and `aic_rss` is
    levels * log(rss / levels) + 4.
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
    method: FitMethod

    def predict(self, x: Number) -> float:
        """Return the fitted probability of success at x."""
        return logistic_curve(x, slope=self.slope, midpoint=self.midpoint)


class Line(NamedTuple):
    """The logit of a fitted curve, against the scaled x of `Levels`."""

    intercept: float
    slope: float

    @property
    def midpoint(self) -> float:
        """Return the scaled x at which the curve is 1/2."""
        return -self.intercept / self.slope


def logistic(
    x: Numbers,
    successes: Numbers,
    trials: Numbers | None = None,
    *,
    method: FitMethod = "mle",
) -> LogisticFit:
    """Fit the curve by "mle", or by unweighted "least-squares" on the shares.

    Rows with the same x are pooled into one level. `trials=None` means one trial a row. This raises
    NotEstimable if the outcomes are separated or show no trend.
    """
    data = Levels.of(x, successes, trials)
    method = check_fit_method(method)
    line = fit_line(data, method)
    slope = data.unscale_slope(line.slope)
    midpoint = data.unscale_x(line.midpoint)

    logits = line.intercept + line.slope * data.x
    bernoulli = _bernoulli_log_likelihood(data, logits)
    binomial = bernoulli + _log_binomial_coefficients(data)
    deviance = 2 * (_saturated_log_likelihood(data) - bernoulli)
    p, _ = expit(logits)
    residuals = data.shares - p
    rss = _exact_sum(residuals * residuals)
    return LogisticFit(
        slope=to_float(slope),
        midpoint=to_float(midpoint),
        intercept=to_float(-slope * midpoint),
        deviance=max(deviance, 0.0),
        loglik_bernoulli=bernoulli,
        loglik_binomial=binomial,
        aic_bernoulli=_AIC_PENALTY - 2 * bernoulli,
        aic_binomial=_AIC_PENALTY - 2 * binomial,
        rss=rss,
        aic_rss=_aic_from_rss(rss, len(data.x)),
        levels=len(data.x),
        method=method,
    )


def check_fit_method(method: str) -> FitMethod:
    """Return the method of fitting, or raise StatsError if there is none of that name."""
    allowed: tuple[FitMethod, ...] = get_args(FitMethod)
    return check_choice("method", method, allowed)


def fit_line(data: Levels, method: FitMethod) -> Line:
    """Return the logit of the best curve, or raise NotEstimable if it is a step or flat."""
    curves = fit_curves(data.x, data.shares, data.trials, method)
    line = Line(float(curves.intercept[0]), float(curves.slope[0]))
    if math.isnan(line.slope):
        separated = best_steps(data.shares).rss[0] == 0
        if method == "mle" and not separated:
            raise NotEstimable(
                "not estimable: the fit did not converge", "check x for extreme values"
            )
        raise NotEstimable(
            "not estimable: the outcomes are separated, so no finite slope fits better than a step",
            "report the levels between which the outcome changes",
        )
    if abs(line.slope) < FORMAT_FLAT_SLOPE:
        raise NotEstimable(
            "not estimable: the best curve is flat, so it has no midpoint", "report the shares"
        )
    return line


def _bernoulli_log_likelihood(data: Levels, logits: Array) -> float:
    """Return the sum of successes * log(p) + failures * log(1 - p)."""
    # -log(p) is log(1 + exp(-logit)), which is split so that exp cannot overflow.
    shared = log(1 + exp(-np.abs(logits)))
    minus_log_p = shared + np.maximum(-logits, 0)
    minus_log_q = shared + np.maximum(logits, 0)
    return -_exact_sum(data.successes * minus_log_p + data.failures * minus_log_q)


def _saturated_log_likelihood(data: Levels) -> float:
    """Return the Bernoulli log-likelihood when each level's p is its own share of successes."""
    terms = []
    for count in (data.successes, data.failures):
        share = np.maximum(count, 1) / data.trials  # This makes 0 * log(0) equal 0.
        terms.append(count * log(share))
    return _exact_sum(*terms)


def _log_binomial_coefficients(data: Levels) -> float:
    """Return the sum over the levels of log C(trials, successes)."""
    return _exact_sum(
        _log_factorial(data.trials),
        -_log_factorial(data.successes),
        -_log_factorial(data.failures),
    )


def _aic_from_rss(rss: float, levels: int) -> float:
    """Return the AIC for normal errors, without its constant."""
    if rss == 0:
        return -math.inf
    log_variance = float(log(np.array([rss / levels]))[0])
    return levels * log_variance + _AIC_PENALTY


def _log_factorial(counts: Array) -> Array:
    """Return log(n!) for each count, from a table if it is small and else by Stirling's series."""
    table_size = FORMAT_FACTORIAL_STIRLING_FROM
    factorials = [float(math.factorial(count)) for count in range(table_size)]
    table = log(np.array(factorials))
    from_table = table[np.minimum(counts, table_size - 1).astype(np.int64)]

    n = np.maximum(counts, table_size)
    correction = (1 / 12 - (1 / 360 - 1 / (1260 * n * n)) / (n * n)) / n
    from_series = n * log(n) - n + log(2 * math.pi * n) / 2 + correction
    return np.where(counts < table_size, from_table, from_series)


def _exact_sum(*columns: Array) -> float:
    """Return the sum of all entries, rounded only once."""
    return math.fsum(np.concatenate(columns).ravel().tolist())
