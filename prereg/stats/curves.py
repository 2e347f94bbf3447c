"""Fits a logistic curve to each of many data sets at once.

Shares of successes are indexed by [level, data set]. The trials and x are single columns, and x
lies within -1 to 1. An array of *lines* has a row of intercepts and a row of slopes, and gives the
logits intercept + slope * x. The fitted probability is p, and q is 1 - p.

Floats round, so every number here and the order of the operations are part of the released format.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from prereg.stats.elementary import add_up, expit, log
from prereg.stats.separation import best_steps
from prereg.stats.startgrid import starting_lines
from prereg.stats.wide import Array

FitMethod: TypeAlias = Literal["mle", "least-squares"]

# Released format: these decide when a fit stops, and whether it counts as a curve.
FORMAT_FIT_ITERATIONS = 200
FORMAT_LIKELIHOOD_SETTLED = 1e-9
FORMAT_SQUARES_SETTLED = 1e-9 / 100
FORMAT_SQUARES_ROUNDING = 1e-14  # The error may grow by this share in an update that is kept.
FORMAT_SQUARES_BEATS_STEP = 1e-10  # A curve's error must be lower than a step's by this share.
FORMAT_SQUARES_IS_STEP = 1e-9  # A step has less p * q than this, apart from one level.


class Curves(NamedTuple):
    """The intercept and slope for each data set. Both are NaN where no finite curve fits best."""

    intercept: Array
    slope: Array


def fit_curves(x: Array, shares: Array, trials: Array, method: FitMethod) -> Curves:
    """Return the best curve for each data set, by maximum likelihood or by least squares."""
    lines = np.full((2, shares.shape[1]), np.nan)
    step_rss = best_steps(shares).rss
    overlapping = step_rss > 0  # The other data sets are separated.
    if overlapping.any():
        shares = shares[:, overlapping]
        with np.errstate(all="ignore"):
            if method == "mle":
                lines[:, overlapping] = _maximum_likelihood(x, shares, trials)
            else:
                lines[:, overlapping] = _least_squares(x, shares, step_rss[overlapping])
    return Curves(intercept=lines[0], slope=lines[1])


def _logits(lines: Array, x: Array) -> Array:
    """Return the height of each line at each level."""
    logits: Array = lines[0] + lines[1] * x
    return logits


def _residuals(shares: Array, p: Array, q: Array) -> Array:
    """Return shares - p, in a form that keeps its digits when p is near 1."""
    residuals: Array = shares * q - (1 - shares) * p
    return residuals


def _solve_normal_equations(x: Array, weights: Array, scores: Array) -> Array:
    """Return the line b that solves X'WX b = X'scores, where X has the columns 1 and x.

    It is solved about the weighted mean of x, so that it keeps its digits.
    """
    total_weight = add_up(weights)
    mean_x = add_up(weights * x) / total_weight
    centred = x - mean_x
    slope = add_up(scores * centred) / add_up(weights * centred * centred)
    intercept = add_up(scores) / total_weight - slope * mean_x
    return np.array([intercept, slope])


def _maximum_likelihood(x: Array, shares: Array, trials: Array) -> Array:
    """Return the lines of greatest binomial likelihood, and NaN where they did not converge.

    This is Newton's method. The likelihood is concave, and an update is cut until it changes no
    logit that matters by much.
    """
    lines = _empirical_logit_lines(x, shares, trials)
    fitted = np.full_like(lines, np.nan)
    active = np.arange(lines.shape[1])
    for _ in range(FORMAT_FIT_ITERATIONS):
        logits = _logits(lines, x)
        p, q = expit(logits)
        information = trials * p * q
        scores = trials * _residuals(shares, p, q)
        update = _solve_normal_equations(x, information, scores)
        size = _relative_size(_logits(update, x), logits)
        lines = lines + update / np.maximum(size, 1)

        settled = size < FORMAT_LIKELIHOOD_SETTLED
        fitted[:, active[settled]] = lines[:, settled]
        lines = lines[:, ~settled]
        shares = shares[:, ~settled]
        active = active[~settled]
        if not len(active):
            break
    return fitted


def _empirical_logit_lines(x: Array, shares: Array, trials: Array) -> Array:
    """Return the weighted regression on x of log((successes + 1/2) / (failures + 1/2))."""
    smoothed = (shares * trials + 0.5) / (trials + 1)
    weights = trials * smoothed * (1 - smoothed)
    empirical_logits = log(smoothed / (1 - smoothed))
    return _solve_normal_equations(x, weights, weights * empirical_logits)


def _relative_size(changes: Array, logits: Array) -> Array:
    """Return each data set's largest change in a logit, as a multiple of what is allowed.

    A level that is far out on the curve may move further out freely, and back by half its distance.
    """
    outward = changes * logits > 0
    distance = np.abs(logits)
    allowed = np.where(outward, 2 + 4 * distance, 2 + distance / 2)
    size: Array = (np.abs(changes) / allowed).max(axis=0)
    return size


def _least_squares(x: Array, shares: Array, step_rss: Array) -> Array:
    """Return the lines of least squared error, and NaN where a step fits as well.

    The squared error has local minima, so this descends from several starts and keeps the best.
    """
    starts = starting_lines(x, shares)
    data_sets = shares.shape[1]
    lines, rss = _descend(x, np.tile(shares, len(starts)), np.hstack(starts))
    lines = lines.reshape(2, len(starts), data_sets)
    rss = rss.reshape(len(starts), data_sets)
    best_lines = lines[:, rss.argmin(axis=0), np.arange(data_sets)]
    beats_step = rss.min(axis=0) < step_rss * (1 - FORMAT_SQUARES_BEATS_STEP)
    return np.where(beats_step, best_lines, np.nan)


def _descend(x: Array, shares: Array, lines: Array) -> tuple[Array, Array]:
    """Return the lines at the local minima below the given ones, and their squared errors.

    An update that raises the error is halved and tried again.
    """
    fitted = lines.copy()
    least_rss = np.full(lines.shape[1], np.inf)
    active = np.arange(lines.shape[1])
    update = np.zeros_like(lines)
    for _ in range(FORMAT_FIT_ITERATIONS):
        candidates = lines + update
        logits = _logits(candidates, x)
        p, q = expit(logits)
        residuals = _residuals(shares, p, q)
        rss = add_up(residuals * residuals)
        accepted = rss <= least_rss[active] * (1 + FORMAT_SQUARES_ROUNDING)

        next_update = _least_squares_update(x, residuals, p, q)
        size = _largest_change(next_update, x, 2 + np.abs(logits))
        next_update /= np.maximum(size, 1)
        lines = np.where(accepted, candidates, lines)
        update = np.where(accepted, next_update, update / 2)
        fitted[:, active] = lines
        least_rss[active[accepted]] = rss[accepted]

        moving = _largest_change(update, x, 1 + np.abs(logits)) > FORMAT_SQUARES_SETTLED
        unfinished = moving & _is_still_a_curve(p, q)
        lines = lines[:, unfinished]
        update = update[:, unfinished]
        shares = shares[:, unfinished]
        active = active[unfinished]
        if not len(active):
            break
    return fitted, least_rss


def _least_squares_update(x: Array, residuals: Array, p: Array, q: Array) -> Array:
    """Return Newton's update where the Hessian is positive definite, and else Gauss-Newton's."""
    derivative = p * q  # of p, with respect to the logit
    scores = residuals * derivative
    gauss_newton_weights = derivative * derivative
    newton_weights = gauss_newton_weights - scores * (q - p)

    hessian_00 = add_up(newton_weights)
    hessian_01 = add_up(newton_weights * x)
    hessian_11 = add_up(newton_weights * x * x)
    positive_definite = (hessian_00 > 0) & (hessian_00 * hessian_11 > hessian_01 * hessian_01)
    weights = np.where(positive_definite, newton_weights, gauss_newton_weights)
    return _solve_normal_equations(x, weights, scores)


def _largest_change(update: Array, x: Array, yardstick: Array) -> Array:
    """Return each data set's largest change in a logit, as a multiple of that level's yardstick."""
    size: Array = (np.abs(_logits(update, x)) / yardstick).max(axis=0)
    return size


def _is_still_a_curve(p: Array, q: Array) -> Array:
    """Return True for each data set whose curve is clear of 0 and 1 at more than one level."""
    derivative = p * q
    at_other_levels: Array = add_up(derivative) - derivative.max(axis=0)
    return at_other_levels > FORMAT_SQUARES_IS_STEP
