"""Robust errors as R's sandwich and survival packages give them, and how far they can be trusted.

A sandwich that rests on few rows or clusters is too small on average, and varies much. Both follow
from the design if the rows vary as the model says, since the sandwich is a quadratic form in the
errors. Its mean gives the bias, and its variance the degrees of freedom: Satterthwaite's for one
coefficient, and those of Hotelling's T-squared for several.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from prereg.plan.engine.grouping import Groups
from prereg.plan.models.fitting import Regression, Residuals
from prereg.plan.models.rows import Floats, not_estimable

_NEGLIGIBLE = 1e-9
# If no row or cluster holds more of the information, there are hundreds of degrees of freedom.
_SMALL_SHARE = 0.002
_ANGLES = 24  # at which an integral over a quarter turn is evaluated
_TOO_FEW = "too few rows or clusters bear on the term to give it a robust error"


class Reliability(NamedTuple):
    """The mean of a sandwich as a share of the true variance, and its degrees of freedom."""

    bias: float
    df: float


class Sandwich:
    """The robust covariance of the tested coefficients: over clusters, or else HC3."""

    def __init__(self, regression: Regression, residuals: Residuals, clusters: Groups | None):
        self._regression = regression
        self._residuals = residuals
        self._clusters = clusters
        self._basis = self._weighted_basis()
        self._factors = self._row_factors()[:, None]

    def covariance(self) -> Floats:
        """Return the covariance of the tested coefficients."""
        sums = self._sums(self._residuals.influences * self._factors)
        covariance: Floats = sums.T @ sums
        return covariance

    def reliability(self) -> Reliability | None:
        """Return the bias and the degrees of freedom, or None if there is no cause for doubt."""
        tested = self._regression.design.tested
        levers = self._basis[:, -tested:] * self._factors
        if self._sums((levers**2).sum(axis=1)).max() < _SMALL_SHARE:
            return None

        # What fitting takes out of each cluster's residuals, along each column of the basis.
        taken = np.stack([self._sums(lever[:, None] * self._basis) for lever in levers.T])
        mean = levers.T @ levers - np.einsum("sgk,tgk->st", taken, taken)
        if np.linalg.eigvalsh(mean).min() < _NEGLIGIBLE:
            raise not_estimable(_TOO_FEW)

        whitener = np.linalg.inv(np.linalg.cholesky(mean))
        variance = self._total_variance(levers @ whitener.T, np.tensordot(whitener, taken, 1))
        df = tested * (tested + 1) / variance
        if df - tested + 1 <= 0:
            raise not_estimable(_TOO_FEW)
        return Reliability(float(np.trace(mean)) / tested, df)

    def chance_beyond(self, critical: float) -> float:
        """Return the chance under the null that one coefficient's squared statistic is larger.

        With normal errors, the sandwich is a quadratic form with the matrix M = diag(own) - taken
        taken', and independent of the estimate. By Craig's formula for the normal tail, the chance
        is the mean over a quarter turn of det(I + critical M / sin(angle)^2)^(-1/2).
        """
        lever = self._basis[:, -1:] * self._factors
        own = self._sums(lever**2)
        taken = self._sums(lever * self._basis)
        angles = (np.arange(_ANGLES) + 0.5) * np.pi / (2 * _ANGLES)
        total = 0.0
        for scale in critical / np.sin(angles) ** 2:
            diagonal = 1 + scale * own
            rest = np.eye(taken.shape[1]) - scale * taken.T @ (taken / diagonal)
            total += np.exp(-(np.log(diagonal).sum() + np.linalg.slogdet(rest)[1]) / 2)
        return float(total / _ANGLES)

    def _total_variance(self, levers: Floats, taken: Floats) -> float:
        """Return the sum of the variances of all entries of a sandwich whose mean is the identity.

        Entry (s, t) has the matrix M_st = diag(own) - taken_s taken_t' over clusters, and the
        variance trace(M_st M_st) + trace(M_ss M_tt).
        """
        total = 0.0
        for s, t in product(range(len(taken)), repeat=2):
            own = self._sums(levers[:, s] * levers[:, t])
            total += own @ (own - 2 * (taken[s] * taken[t]).sum(axis=1))
            own_s = self._sums(levers[:, s] ** 2)
            own_t = self._sums(levers[:, t] ** 2)
            total += own_s @ (own_t - 2 * (taken[t] ** 2).sum(axis=1))
            crossed = taken[s].T @ taken[t]
            total += (crossed * (crossed + crossed.T)).sum()
        return total

    def _weighted_basis(self) -> Floats:
        """Return orthonormal columns that span the weighted design, the tested ones last."""
        matrix = self._regression.design.matrix
        weights = self._residuals.weights
        if self._regression.model.kind == "cox":
            matrix = np.column_stack([np.ones(len(weights)), matrix])
        weighted = matrix * np.sqrt(weights)[:, None]
        return np.asarray(weighted @ np.linalg.inv(np.linalg.cholesky(weighted.T @ weighted)).T)

    def _row_factors(self) -> Floats:
        """Return what each row's residual is multiplied by."""
        regression = self._regression
        rows = regression.rows.size
        if self._clusters is None:
            return self._hc3_factors()
        clusters = self._clusters.size
        if clusters < 2:
            raise not_estimable("fewer than two clusters are left")
        factor = 1.0 if regression.model.kind == "cox" else clusters / (clusters - 1)
        if regression.model.kind == "linear":
            factor *= (rows - 1) / regression.residual_df
        return np.full(rows, np.sqrt(factor))

    def _hc3_factors(self) -> Floats:
        free = 1 - np.einsum("ik,ik->i", self._basis, self._basis)
        # A row with a coefficient of its own has no residual. That is harmless unless it is tested.
        is_pinned = free < _NEGLIGIBLE
        levers = self._basis[is_pinned, -self._regression.design.tested :]
        if (levers**2).sum() > _NEGLIGIBLE:
            raise not_estimable(_TOO_FEW)
        return np.asarray(1 / np.where(is_pinned, np.inf, free))

    def _sums(self, values: Floats) -> Floats:
        """Return the sum of each cluster's rows."""
        if self._clusters is None:
            return values
        rows = len(values)
        members = csr_array((np.ones(rows), self._clusters.ids, np.arange(rows + 1)))
        return np.asarray(members.T @ values)
