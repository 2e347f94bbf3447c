"""Picks logistic curves from a grid, as starts for a fit by least squares.

Shares are indexed by [level, data set], and x is one column within -1 to 1. An array of lines has a
row of intercepts and a row of slopes.
"""

from __future__ import annotations

import numpy as np

from prereg.stats.elementary import add_up, expit
from prereg.stats.stream import blocks
from prereg.stats.wide import Array

# Released format: the grid decides where a fit starts, and so its last digits or even its minimum.
FORMAT_GRID_STARTS = 3
FORMAT_GRID_LEVELS = 64  # More levels than this are pooled with their neighbours.
FORMAT_GRID_HEIGHTS = 2**14
FORMAT_GRID_LOGITS = (-4.0, -2.5, -1.5, -0.7, 0.0, 0.7, 1.5, 2.5, 4.0)
FORMAT_GRID_FIRST_SLOPE = 0.5
FORMAT_GRID_SLOPE_RATIO = 1.6
FORMAT_GRID_SLOPES = 60
FORMAT_GRID_STEEPEST_RISE = 6  # in logits, between the two closest levels

# About this many pairs of a data set and a curve are compared at once.
TUNING_GRID_COMPARISONS = 2**16


def starting_lines(x: Array, shares: Array) -> list[Array]:
    """Return the nearest gentle, middling and steep curve of the grid, for every data set."""
    levels, heights = _pool_levels(x, shares)
    starts = []
    for slopes in np.array_split(_slopes(levels), FORMAT_GRID_STARTS):
        grid = _grid_lines(slopes, levels)
        starts.append(grid[:, _nearest(grid, levels, heights)])
    return starts


def _pool_levels(x: Array, shares: Array) -> tuple[Array, Array]:
    """Return the middle x of each pool of levels, and its mean share as a whole height."""
    pools = min(len(x), FORMAT_GRID_LEVELS)
    edges = np.arange(pools + 1) * len(x) // pools
    middles = (edges[:-1] + edges[1:]) // 2
    pool_sums = np.add.reduceat(np.rint(shares * FORMAT_GRID_HEIGHTS), edges[:-1])
    pool_sizes = np.diff(edges)[:, None]
    return x[middles], np.rint(pool_sums / pool_sizes)


def _slopes(levels: Array) -> Array:
    """Return a geometric series of slopes, up to one that is nearly a step at these levels."""
    smallest_gap = np.diff(levels[:, 0]).min()
    slopes = [FORMAT_GRID_FIRST_SLOPE]
    while len(slopes) < FORMAT_GRID_SLOPES:
        if slopes[-1] * smallest_gap >= FORMAT_GRID_STEEPEST_RISE:
            break
        slopes.append(slopes[-1] * FORMAT_GRID_SLOPE_RATIO)
    return np.array(slopes)


def _grid_lines(slopes: Array, levels: Array) -> Array:
    """Return the lines of each slope, rising and falling, through each logit at each level."""
    signed_slopes = np.concatenate([slopes, -slopes])
    slope, level, logit = np.meshgrid(signed_slopes, levels, FORMAT_GRID_LOGITS)
    intercept = logit - slope * level
    return np.array([intercept.ravel(), slope.ravel()])


def _nearest(grid: Array, levels: Array, heights: Array) -> Array:
    """Return, for each data set, the index of the curve with the least squared error.

    For heights h and a curve c, the error is h.h - 2 h.c + c.c, and h.h is the same for all curves.
    All terms are whole numbers below 2**53, so the matrix product is exact in any order.
    """
    intercepts, slopes = grid
    p, _ = expit(intercepts + slopes * levels)
    curves = np.rint(p * FORMAT_GRID_HEIGHTS)
    curve_terms = np.vstack([curves, add_up(curves * curves)])
    data_terms = np.vstack([-2 * heights, np.ones_like(heights[0])]).T
    nearest = []
    for data_sets in blocks(len(data_terms), TUNING_GRID_COMPARISONS // len(slopes)):
        errors = data_terms[data_sets] @ curve_terms
        nearest.append(errors.argmin(axis=1))
    return np.concatenate(nearest)
