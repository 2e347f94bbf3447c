"""Pools counts of successes by the level of x, and scales x for fitting."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.stats.exact import Numbers, scale
from prereg.stats.groups import sums_by
from prereg.stats.separation import best_steps
from prereg.stats.validation import NotEstimable, StatsError, check_same_length
from prereg.stats.wide import Array, narrow, widen

MAX_TRIALS = 10**9
MAX_RANGE_IN_GAPS = 10**30


class Levels(NamedTuple):
    """Columns of floats, with one row for each distinct x in rising order.

    The column `x` lies within -1 to 1, and stands for the user's `centre + x * radius`.
    """

    x: Array
    successes: Array
    trials: Array
    centre: Fraction
    radius: Fraction

    @classmethod
    def of(cls, x: Numbers, successes: Numbers, trials: Numbers | None) -> Levels:
        """Return the rows pooled by x. Rows without trials are left out."""
        doses = scale(x, "x")
        row_successes, row_trials = _read_outcomes(successes, trials, len(doses))
        tried = row_trials > 0
        levels, codes = np.unique(doses.integers[tried], return_inverse=True)
        if len(levels) < 2:
            raise NotEstimable(
                "not estimable: x has fewer than two levels", "a curve needs trials at two or more"
            )
        pooled_successes = sums_by(codes, row_successes[tried], len(levels))
        pooled_trials = sums_by(codes, row_trials[tried], len(levels))
        if pooled_trials.max() > MAX_TRIALS:
            raise StatsError(f"a level has over {MAX_TRIALS:,} trials", "check the trials")
        success_column = pooled_successes.astype(float)[:, None]
        trial_column = pooled_trials.astype(float)[:, None]

        # Floats are finest near 0, so 0 goes where the curve turns.
        turning_level = best_steps(success_column / trial_column).lowest_level[0]
        centre = int(levels[turning_level])
        radius = _radius(levels, centre)
        scaled_x = [(level - centre) / radius for level in levels.tolist()]
        return cls(
            x=np.array(scaled_x)[:, None],
            successes=success_column,
            trials=trial_column,
            centre=Fraction(centre, doses.denominator),
            radius=Fraction(radius, doses.denominator),
        )

    @property
    def shares(self) -> Array:
        """Return the share of the trials at each level that succeeded."""
        shares: Array = self.successes / self.trials
        return shares

    @property
    def failures(self) -> Array:
        """Return the number of trials at each level that failed."""
        failures: Array = self.trials - self.successes
        return failures

    def unscale_slope(self, slope: float) -> Fraction:
        """Return a slope against the scaled x as a slope against the user's x."""
        return Fraction(slope) / self.radius

    def unscale_x(self, x: float) -> Fraction:
        """Return a scaled x as the user's x."""
        return self.centre + Fraction(x) * self.radius


def _read_outcomes(successes: Numbers, trials: Numbers | None, rows: int) -> tuple[Array, Array]:
    """Return the successes and the trials of each row. Without `trials`, each row has one."""
    row_successes = _read_counts(successes, "successes")
    row_trials = np.ones_like(row_successes) if trials is None else _read_counts(trials, "trials")
    check_same_length({"x": rows, "successes": len(row_successes), "trials": len(row_trials)})
    too_many = row_successes > row_trials
    if too_many.any():
        raise StatsError(
            f"successes[{too_many.argmax()}] is more than its trials", "check both columns"
        )
    return row_successes, row_trials


def _read_counts(values: Numbers, name: str) -> Array:
    """Return the values as integers, or raise StatsError if one is negative or not whole."""
    scaled = scale(values, name)
    integers = widen(scaled.integers, scaled.denominator)
    not_a_count = (integers % scaled.denominator != 0) | (integers < 0)
    if not_a_count.any():
        raise StatsError(
            f"{name}[{not_a_count.argmax()}] is not a count",
            "give whole numbers from 0, not shares",
        )
    return narrow(integers // scaled.denominator)


def _radius(levels: Array, centre: int) -> int:
    """Return the distance to the farthest level, or raise StatsError if floats cannot span it."""
    radius = max(int(levels[-1]) - centre, centre - int(levels[0]))
    smallest_gap = int(np.diff(levels).min())
    if radius > MAX_RANGE_IN_GAPS * smallest_gap:
        raise StatsError(
            "the range of x is over 1e30 times its smallest gap", "fit on a logarithmic scale"
        )
    return radius
