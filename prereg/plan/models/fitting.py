"""Fits a design with statsmodels. Each kind of model imports only its own part of the library."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from statsmodels.base.model import LikelihoodModel

from prereg.plan.models.design import Design
from prereg.plan.models.rows import Floats, ModelRows, not_estimable
from prereg.plan.models.survival import RiskSets, spells_of
from prereg.plan.spec.model import Model

_NEWTON_STEPS = 35
_NO_RESIDUAL = 1e-12  # as a share of the response
# The columns have a mean square of 1, so a larger variance means that the likelihood is flat.
_LARGEST_VARIANCE = 1e8
_NO_MAXIMUM = (
    "the fit does not converge, as under separation, "
    "where some variables predict the outcome perfectly"
)


class Fit(NamedTuple):
    """The coefficients of a design's columns, and what their errors are computed from."""

    coefficients: Floats
    inverse_information: Floats
    dispersion: float  # the residual variance of a linear model, and else 1


class Residuals(NamedTuple):
    """How each row moves the tested coefficients, and how much information it holds."""

    influences: Floats  # one column for each tested coefficient
    weights: Floats


class Regression:
    """A model on its rows."""

    def __init__(self, model: Model, rows: ModelRows, design: Design) -> None:
        self.model = model
        self.rows = rows
        self.design = design
        self.residual_df = rows.size - design.matrix.shape[1]
        self._spells = spells_of(model.formula, rows) if model.kind == "cox" else None

    def fit(self) -> Fit:
        """Return the fit, or raise NotEstimable."""
        if self.model.kind == "linear":
            return self._least_squares()
        matrix = self.design.matrix
        offset = self.design.offset
        return _maximum(self._likelihood(matrix, offset), self._start(matrix, offset))

    def log_likelihood(self, tested: Floats) -> float:
        """Return the highest log likelihood with the tested coefficients held at these values."""
        others, own = np.hsplit(self.design.matrix, [-self.design.tested])
        if not others.size:
            with np.errstate(all="ignore"):
                return float(self._likelihood(own, self.design.offset).loglike(tested))
        offset = self.design.offset + own @ tested
        likelihood = self._likelihood(others, offset)
        fit = _maximum(likelihood, self._start(others, offset))
        return float(likelihood.loglike(fit.coefficients))

    def residuals(self, fit: Fit) -> Residuals:
        """Return the residuals of a fit."""
        matrix = self.design.matrix
        response = self.rows.response
        predictor = matrix @ fit.coefficients + self.design.offset
        levers = matrix @ fit.inverse_information[:, -self.design.tested :]
        if self._spells:
            risk_sets = RiskSets(self._spells, response, np.exp(predictor - predictor.max()))
            influences = np.column_stack([risk_sets.score_residuals(each) for each in levers.T])
            return Residuals(influences, np.maximum(risk_sets.expected_events(), 0))

        means = predictor
        weights = np.ones(len(response))
        if self.model.kind == "logistic":
            means = np.exp(-np.logaddexp(0, -predictor))
            weights = means * (1 - means)
        elif self.model.kind == "poisson":
            means = np.exp(predictor)
            weights = means
        return Residuals(levers * (response - means)[:, None], weights)

    def _least_squares(self) -> Fit:
        from statsmodels.regression.linear_model import OLS

        if self.residual_df < 1:
            raise not_estimable("the model has as many coefficients as rows")
        response = self.rows.response - self.design.offset
        fitted = OLS(response, self.design.matrix, hasconst=False).fit(method="qr")
        if np.sqrt(fitted.ssr) <= _NO_RESIDUAL * np.linalg.norm(response):
            raise not_estimable("the model fits every row exactly, so nothing shows its error")
        return Fit(fitted.params, fitted.normalized_cov_params, fitted.ssr / self.residual_df)

    def _likelihood(self, matrix: Floats, offset: Floats) -> Any:
        response = self.rows.response
        if self._spells:
            from statsmodels.duration.hazard_regression import PHReg

            start, stop, strata = self._spells
            return PHReg(
                stop, matrix, response, entry=start, strata=strata, offset=offset, ties="efron"
            )
        from statsmodels.discrete.discrete_model import Logit, Poisson

        family = Logit if self.model.kind == "logistic" else Poisson
        return family(response, matrix, offset=offset, check_rank=False, hasconst=False)

    def _start(self, matrix: Floats, offset: Floats) -> Floats:
        """Return the coefficients whose predictor is nearest to a rough guess."""
        guess = np.zeros(len(offset))
        if self.model.kind == "poisson":
            guess += np.log(self.rows.response.mean()) + offset - np.log(np.exp(offset).mean())
        return np.asarray((guess - offset) @ matrix / len(offset))


def _maximum(likelihood: Any, start: Floats) -> Fit:
    """Return the maximum of a likelihood, or raise NotEstimable if it has none."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        fit = _newton(likelihood, start)
        if fit is None:
            # Newton's steps can overshoot from afar, so a slower method goes ahead of them.
            nearer = LikelihoodModel.fit(
                likelihood, start, method="bfgs", maxiter=200, disp=False, skip_hessian=True
            )
            fit = _newton(likelihood, nearer.params)
    if fit is None:
        raise not_estimable(_NO_MAXIMUM)
    return fit


def _newton(likelihood: Any, start: Floats) -> Fit | None:
    # The subclasses' own `fit` methods differ in whether they tell of convergence.
    try:
        fitted = LikelihoodModel.fit(
            likelihood, start, method="newton", maxiter=_NEWTON_STEPS, disp=False, ridge_factor=0
        )
    except np.linalg.LinAlgError:
        return None
    variances = np.diag(fitted.normalized_cov_params)
    is_peak = np.all((variances > 0) & (variances < _LARGEST_VARIANCE))
    if not (fitted.mle_retvals["converged"] and is_peak and np.isfinite(fitted.params).all()):
        return None
    return Fit(fitted.params, fitted.normalized_cov_params, 1.0)
