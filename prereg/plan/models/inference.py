"""Tests the term of a fitted model.

The test is R's Wald test, but for two cases in which that rejects a true null far too often:

1. Robust errors rest on too few rows or clusters. They are then corrected for their bias, and get
   their effective degrees of freedom.
2. A compared group expects very few events. The test with the larger p then counts: for a yes or no
   in a linear model, classical or HC3, and for the other models, Wald or likelihood ratio.

Where the cause is mild, R's test counts, and the cautious one only stands beside it.

Coefficients are in the units of the design's columns throughout.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

from prereg.plan.engine.grouping import Groups
from prereg.plan.models.events import Scarcity
from prereg.plan.models.fitting import Fit, Regression
from prereg.plan.models.rows import Floats, not_estimable
from prereg.plan.models.sandwich import Sandwich
from prereg.plan.report.model_schema import Distribution, Method
from prereg.plan.spec.hypothesis import Alternative
from prereg.plan.spec.model import Errors
from prereg.stats import NotEstimable

_USUAL_ALPHA = 0.05
# Shares of true nulls that R's test rejects at that alpha.
_DOUBTFUL_SIZE = 0.075
_UNSOUND_SIZE = 0.09  # as computed; simulations of such designs give about 0.1
_VERY_FEW_CLUSTERS = 10  # With no more than these, a doubtful test is not used either.
_FEW_EVENTS = 5  # in a group: Cochran's rule for a table of counts
_VERY_FEW_EVENTS = 2  # Classical errors hold until a group expects about one event.
_NO_VARIANCE = 1e-12  # as a share of the classical variance
_MOST_DOUBLINGS = 8


class TermTest(NamedTuple):
    """One way to test the term."""

    method: Method
    errors: Errors
    estimates: Floats
    covariance: Floats
    squared: float  # the statistic against the null, on the scale of chi-squared
    sign: float  # of the estimate minus the null
    df: float | None  # None for a normal or chi-squared reference

    @property
    def is_joint(self) -> bool:
        """Whether several coefficients are tested."""
        return len(self.estimates) > 1

    @property
    def standard_error(self) -> float:
        """The root of the mean variance of the coefficients."""
        return math.sqrt(np.trace(self.covariance) / len(self.estimates))

    @property
    def distribution(self) -> Distribution:
        """The distribution of `statistic` under the null."""
        if self.df is None:
            return "chi-squared" if self.is_joint else "z"
        return "F" if self.is_joint else "t"

    @property
    def statistic(self) -> float:
        """The statistic as it is usually reported."""
        if not self.is_joint:
            return self.sign * math.sqrt(self.squared)
        return self.squared if self.df is None else self.squared / len(self.estimates)

    def p(self, alternative: Alternative = "two-sided") -> float:
        """Return the p-value."""
        both_sides = _upper_tail(self.squared, len(self.estimates), self.df)
        if alternative == "two-sided":
            return both_sides
        is_on_that_side = (self.sign > 0) == (alternative == "greater")
        return both_sides / 2 if is_on_that_side else 1 - both_sides / 2


def _upper_tail(squared: float, coefficients: int, df: float | None) -> float:
    if df is None:
        return float(stats.chi2.sf(squared, coefficients))
    return float(stats.f.sf(squared / coefficients, coefficients, df))


def _critical_value(coefficients: int, df: float | None) -> float:
    if df is None:
        return float(stats.chi2.isf(_USUAL_ALPHA, coefficients))
    return coefficients * float(stats.f.isf(_USUAL_ALPHA, coefficients, df))


class Tests(NamedTuple):
    """The test as R prints it, the one that counts, and the one that heeds every doubt."""

    wald: TermTest
    chosen: TermTest
    cautious: TermTest


def _with_larger_p(*tests: TermTest) -> TermTest:
    # Rounding must not decide between tests that agree, as all do when the estimate is null.
    return max(tests, key=lambda test: float(f"{test.p():.5e}"))


class Inference:
    """The tests and intervals of one fit."""

    def __init__(
        self, regression: Regression, fit: Fit, clusters: Groups | None, null: float
    ) -> None:
        self._regression = regression
        self._fit = fit
        self._clusters = clusters
        self._tested = regression.design.tested
        self._estimates = fit.coefficients[-self._tested :]
        self._null = np.full(self._tested, null)
        self._is_linear = regression.model.kind == "linear"
        own = fit.inverse_information[-self._tested :, -self._tested :]
        self._classical = fit.dispersion * own

    def tests(self, scarcity: Scarcity) -> Tests:
        """Return the registered test, and the one that takes its place if it cannot be trusted."""
        registered = self._with_errors(self._regression.model.errors)
        if min(scarcity) >= _FEW_EVENTS:
            return registered
        is_classical = registered.wald.errors == "classical"
        is_unsound = scarcity.expected < (_VERY_FEW_EVENTS if is_classical else _FEW_EVENTS)
        try:
            if self._is_linear:
                other = self._with_errors("HC3" if is_classical else "classical").cautious
            else:
                other = self._likelihood_ratio()
        except NotEstimable:
            if is_unsound:
                raise
            return registered
        cautious = _with_larger_p(registered.cautious, other)
        return Tests(registered.wald, cautious if is_unsound else registered.chosen, cautious)

    def hc3_error(self) -> float | None:
        """Return the HC3 standard error, or None if there is none."""
        with suppress(NotEstimable):
            sandwich = Sandwich(self._regression, self._regression.residuals(self._fit), None)
            return math.sqrt(np.trace(sandwich.covariance()) / self._tested)
        return None

    def _with_errors(self, errors: Errors) -> Tests:
        df = self._regression.residual_df if self._is_linear else None
        if errors == "classical":
            wald = self._wald("Wald", errors, self._classical, df)
            return Tests(wald, wald, wald)

        clusters = self._clusters if errors == "clustered" else None
        if clusters and self._is_linear:
            df = clusters.size - 1
        sandwich = Sandwich(self._regression, self._regression.residuals(self._fit), clusters)
        reliability = sandwich.reliability()
        covariance = sandwich.covariance()
        if np.linalg.eigvalsh(covariance).min() <= _NO_VARIANCE * np.trace(self._classical):
            raise not_estimable("the residuals vary too little to give the term a robust error")
        wald = self._wald("Wald", errors, covariance, df)
        if reliability is None:
            return Tests(wald, wald, wald)

        effective_df = reliability.df - self._tested + 1
        shrinkage = reliability.bias * effective_df / reliability.df
        critical = _critical_value(self._tested, df)
        size = _upper_tail(shrinkage * critical, self._tested, effective_df)
        if size <= _DOUBTFUL_SIZE:
            return Tests(wald, wald, wald)

        cautious = self._wald("effective df", errors, covariance / shrinkage, effective_df)
        if clusters and clusters.size <= _VERY_FEW_CLUSTERS:
            return Tests(wald, cautious, cautious)
        if self._tested == 1:
            # Degrees of freedom overstate the size where one row or cluster stands out.
            size = sandwich.chance_beyond(critical)
        return Tests(wald, cautious if size > _UNSOUND_SIZE else wald, cautious)

    def _wald(
        self, method: Method, errors: Errors, covariance: Floats, df: float | None
    ) -> TermTest:
        distance = self._estimates - self._null
        return TermTest(
            method=method,
            errors=errors,
            estimates=self._estimates,
            covariance=covariance,
            squared=float(distance @ np.linalg.solve(covariance, distance)),
            sign=float(np.sign(distance[0])),
            df=df,
        )

    def _likelihood_ratio(self) -> TermTest:
        wald = self._wald("likelihood ratio", "classical", self._classical, None)
        # So near the null the two tests agree, and a difference of likelihoods is mostly rounding.
        if wald.squared < 0.01:
            return wald
        highest = self._regression.log_likelihood(self._estimates)
        return wald._replace(squared=2 * (highest - self._regression.log_likelihood(self._null)))

    def interval_end(self, test: TermTest, side: int, missed: float) -> float:
        """Return the lower (-1) or upper (1) end that the truth passes with this probability."""
        reference = stats.norm if test.df is None else stats.t(test.df)
        quantile = float(reference.isf(missed))
        estimate = float(self._estimates[0])
        step = side * quantile * test.standard_error
        if test.method != "likelihood ratio" or not step:
            return estimate + step

        limit = self._regression.log_likelihood(self._estimates) - quantile**2 / 2

        def excess(value: float) -> float:
            return self._regression.log_likelihood(np.array([value])) - limit

        with suppress(NotEstimable):
            for doublings in range(_MOST_DOUBLINGS):
                beyond = estimate + step * 2**doublings
                if excess(beyond) < 0:
                    return float(optimize.brentq(excess, estimate, beyond, xtol=1e-14))
        return side * math.inf
