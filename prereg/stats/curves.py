"""Fits many logistic curves at once. Arrays are [level, data set], and x runs within -1 to 1."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prereg.stats.elementary import add_up, expit, log
from prereg.stats.stream import BLOCK, blocks
from prereg.stats.wide import Array

_ITERATIONS = 200
_SETTLED = 1e-9
_GRAIN = 2**14
_LOGITS = (-4.0, -2.5, -1.5, -0.7, 0.0, 0.7, 1.5, 2.5, 4.0)


class Curves(NamedTuple):
    """The logit is `intercept + slope * x`. Both are NaN where no finite curve fits best."""

    intercept: Array
    slope: Array


class Steps(NamedTuple):
    """The best vertical step, which is what a curve tends to as its slope grows. It may take any height on a level."""

    rss: Array
    rising: Array
    falling: Array
    first: Array  # the lowest and highest levels at which it can stand
    last: Array


def best_steps(shares: Array) -> Steps:
    def before(terms: Array) -> Array:
        return np.vstack([np.zeros_like(terms[:1]), np.add.accumulate(terms[:-1])])

    zero, one = shares * shares, (1 - shares) * (1 - shares)
    up, down = before(zero) + before(one[::-1])[::-1], before(one) + before(zero[::-1])[::-1]
    rss = np.minimum(up, down).min(axis=0)
    up, down = up <= rss * (1 + 1e-12), down <= rss * (1 + 1e-12)
    either = up | down
    return Steps(
        rss, up.any(0), down.any(0), either.argmax(0), len(shares) - 1 - either[::-1].argmax(0)
    )


def fit(x: Array, shares: Array, trials: Array, method: str) -> Curves:
    steps = best_steps(shares)
    found = np.full((2, shares.shape[1]), np.nan)
    overlap = np.flatnonzero(steps.rss > 0)
    with np.errstate(all="ignore"):
        if len(overlap) and method == "mle":
            found[:, overlap] = _likelihood(x, shares[:, overlap], trials)
        elif len(overlap):
            found[:, overlap] = _least_squares(x, shares[:, overlap], steps.rss[overlap])
    return Curves(*found)


def _solve(x: Array, weights: Array, pulls: Array) -> Array:
    """The Newton step for a line, solved about the weighted centre of x so that it keeps its digits."""
    weight = add_up(weights)
    centre = add_up(weights * x) / weight
    offset = x - centre
    slope = add_up(pulls * offset) / add_up(weights * offset * offset)
    return np.array([add_up(pulls) / weight - slope * centre, slope])


def _likelihood(x: Array, shares: Array, trials: Array) -> Array:
    """Newton's method. The likelihood is concave, and a step is cut until it changes no logit that matters by much."""
    eased = (shares * trials + 0.5) / (trials + 1)
    weights = trials * eased * (1 - eased)
    line = _solve(x, weights, weights * log(eased / (1 - eased)))
    found, active = np.full_like(line, np.nan), np.arange(line.shape[1])
    for _ in range(_ITERATIONS):
        logits = line[0] + line[1] * x
        p, q = expit(logits)
        step = _solve(x, trials * p * q, trials * (shares * q - (1 - shares) * p))
        moves = step[0] + step[1] * x
        # A level that is far out on the curve may move further out freely, and back by half its distance.
        risk = np.where(
            moves * logits > 0,
            np.abs(moves) / (2 + 4 * np.abs(logits)),
            np.abs(moves) / (2 + np.abs(logits) / 2),
        )
        line = line + step / np.maximum(risk.max(axis=0), 1)
        done = risk.max(axis=0) < _SETTLED
        found[:, active[done]] = line[:, done]
        line, shares, active = line[:, ~done], shares[:, ~done], active[~done]
        if not len(active):
            break
    return found


def _least_squares(x: Array, shares: Array, step_rss: Array) -> Array:
    """Squared error has local minima, so descend from several starts and keep the best that beats a step."""
    starts = _starts(x, shares)
    lines, rss = _descend(x, np.tile(shares, len(starts)), np.hstack(starts))
    rss = rss.reshape(len(starts), -1)
    best = lines.reshape(2, len(starts), -1)[:, rss.argmin(axis=0), np.arange(shares.shape[1])]
    return np.where(rss.min(axis=0) < step_rss * (1 - 1e-10), best, np.nan)


def _starts(x: Array, shares: Array) -> list[Array]:
    """For gentle, middling and steep curves, the best of a grid. Over 64 levels are pooled with their neighbours."""
    edges = np.arange(min(len(x), 64) + 1) * len(x) // min(len(x), 64)
    levels = x[(edges[:-1] + edges[1:]) // 2]
    # Whole numbers below 2**53, so sums and products of them are exact in any order.
    heights = np.rint(
        np.add.reduceat(np.rint(shares * _GRAIN), edges[:-1]) / np.diff(edges)[:, None]
    )
    heights = np.vstack([-2 * heights, np.ones_like(heights[0])]).T
    slopes = [0.5]
    while slopes[-1] * np.diff(levels[:, 0]).min() < 6 and len(slopes) < 60:
        slopes.append(slopes[-1] * 1.6)
    starts = []
    for band in np.array_split(np.array(slopes), 3):
        slope, level, logit = (
            axis.ravel() for axis in np.meshgrid(np.concatenate([band, -band]), levels, _LOGITS)
        )
        grid = np.array([logit - slope * level, slope])
        curves = np.rint(expit(grid[0] + grid[1] * levels)[0] * _GRAIN)
        curves = np.vstack([curves, add_up(curves * curves)])
        nearest = [
            (heights[some] @ curves).argmin(axis=1)
            for some in blocks(len(heights), BLOCK // len(slope))
        ]
        starts.append(grid[:, np.concatenate(nearest)])
    return starts


def _descend(x: Array, shares: Array, line: Array) -> tuple[Array, Array]:
    """Newton's method where the error curves upward and Gauss-Newton elsewhere, halving a step that does harm."""
    found, lowest = line.copy(), np.full(line.shape[1], np.inf)
    active, step = np.arange(line.shape[1]), np.zeros_like(line)
    for _ in range(_ITERATIONS):
        trial = line + step
        logits = trial[0] + trial[1] * x
        p, q = expit(logits)
        errors, gain = shares * q - (1 - shares) * p, p * q
        rss = add_up(errors * errors)
        better = rss <= lowest[active] * (1 + 1e-14)
        pulls, weights = errors * gain, gain * gain
        curved = weights - pulls * (q - p)
        a, b, c = add_up(curved), add_up(curved * x), add_up(curved * x * x)
        proposal = _solve(x, np.where((a > 0) & (a * c > b * b), curved, weights), pulls)
        proposal /= np.maximum(
            (np.abs(proposal[0] + proposal[1] * x) / (2 + np.abs(logits))).max(axis=0), 1
        )
        line, step = np.where(better, trial, line), np.where(better, proposal, step / 2)
        found[:, active], lowest[active[better]] = line, rss[better]
        moving = (np.abs(step[0] + step[1] * x) / (1 + np.abs(logits))).max(axis=0) > _SETTLED / 100
        moving &= add_up(gain) - gain.max(axis=0) > 1e-9  # else it has become a step
        line, step, shares, active = (
            line[:, moving],
            step[:, moving],
            shares[:, moving],
            active[moving],
        )
        if not len(active):
            break
    return found, lowest
