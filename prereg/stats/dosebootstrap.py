"""Percentile intervals for a logistic curve, from resampling the trials within each level."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.stats.curves import FitMethod, fit_curves
from prereg.stats.doselevels import Levels
from prereg.stats.doseresponse import FORMAT_FLAT_SLOPE, check_fit_method, fit_line
from prereg.stats.exact import Number, Numbers, proportion
from prereg.stats.quantiles import check_quantile_type, quantile_position
from prereg.stats.resampled import Interval
from prereg.stats.separation import best_steps
from prereg.stats.stream import Seed, Stream, block_sizes
from prereg.stats.validation import MAX_REPLICATES, check_repetitions
from prereg.stats.wide import Array

# Released format: this decides which random word goes to which level in which replicate.
FORMAT_LOGISTIC_COUNTS_PER_BLOCK = 2**15
# Released format: resampled counts stay within a margin plus so many standard deviations.
FORMAT_BINOMIAL_MARGIN = 40
FORMAT_BINOMIAL_DEVIATIONS = 10

_STEPS_PER_LEVEL = 1000  # what one level of one refit counts towards MAX_WORK


@dataclass(frozen=True)
class LogisticIntervals:
    """Intervals for the slope and the midpoint.

    `not_estimable` counts the replicates without a finite fit. They widen the intervals, and are
    never dropped.
    """

    slope: Interval
    midpoint: Interval
    replicates: int
    not_estimable: int


class _Bounds(NamedTuple):
    """The least and the greatest value of a parameter that each replicate allows."""

    least: Array
    greatest: Array

    @classmethod
    def concatenate(cls, parts: list[_Bounds]) -> _Bounds:
        """Return the bounds of several blocks of replicates as one."""
        least = np.concatenate([part.least for part in parts])
        greatest = np.concatenate([part.greatest for part in parts])
        return cls(least, greatest)

    def are_finite(self) -> Array:
        """Return True for each replicate that bounds the parameter on both sides."""
        finite: Array = np.isfinite(self.least) & np.isfinite(self.greatest)
        return finite


def logistic_bootstrap(
    x: Numbers,
    successes: Numbers,
    trials: Numbers | None = None,
    *,
    method: FitMethod = "mle",
    replicates: int = 2000,
    level: Number = 0.95,
    seed: Seed,
    quantile_type: int = 7,
) -> LogisticIntervals:
    """Return percentile intervals for `logistic`, from resampling the trials within each level.

    A separated replicate has an infinite slope, and a midpoint anywhere in its gap. Each end of an
    interval takes the value that widens it.
    """
    tail = (1 - proportion(level, "level")) / 2
    check_quantile_type(quantile_type)
    data = Levels.of(x, successes, trials)
    stream = Stream(seed)
    replicates = check_repetitions(
        "replicates", replicates, limit=MAX_REPLICATES, steps_each=_STEPS_PER_LEVEL * len(data.x)
    )
    method = check_fit_method(method)
    line = fit_line(data, method)

    slope_blocks = []
    midpoint_blocks = []
    for shares in _resample_shares(data, replicates, stream):
        slopes, midpoints = _refit(data, shares, method)
        slope_blocks.append(slopes)
        midpoint_blocks.append(midpoints)
    slopes = _Bounds.concatenate(slope_blocks)
    midpoints = _Bounds.concatenate(midpoint_blocks)
    estimable = slopes.are_finite() & midpoints.are_finite()

    def interval(
        estimate: float, bounds: _Bounds, unscale: Callable[[float], Fraction]
    ) -> Interval:
        low = _percentile(bounds.least, tail, quantile_type, unscale, outermost=min)
        high = _percentile(bounds.greatest, 1 - tail, quantile_type, unscale, outermost=max)
        return Interval.of(unscale(estimate), low, high)

    return LogisticIntervals(
        slope=interval(line.slope, slopes, data.unscale_slope),
        midpoint=interval(line.midpoint, midpoints, data.unscale_x),
        replicates=replicates,
        not_estimable=int(np.count_nonzero(~estimable)),
    )


def _percentile(
    values: Array,
    q: Fraction,
    quantile_type: int,
    unscale: Callable[[float], Fraction],
    *,
    outermost: Callable[[float, float], float],
) -> Fraction | float:
    """Return a quantile in the user's unit, or beside an infinite value the outer neighbour."""
    ordered = np.sort(values)
    position = quantile_position(len(ordered), q, quantile_type)
    below = float(ordered[position.below])
    above = float(ordered[position.above])
    if math.isfinite(below) and math.isfinite(above):
        return position.interpolate(unscale(below), unscale(above))
    return outermost(below, above)


class _Binomial(NamedTuple):
    """The distribution function of a level's resampled successes, from `least_count` upward."""

    least_count: int
    cumulative: Array

    @classmethod
    def of(cls, trials: int, successes: int) -> _Binomial:
        """Return Binomial(trials, successes / trials), without counts too rare to be drawn."""
        failures = trials - successes
        if successes == 0 or failures == 0:
            return cls(successes, np.ones(1))
        deviation = math.isqrt(successes * failures // trials)
        spread = FORMAT_BINOMIAL_MARGIN + FORMAT_BINOMIAL_DEVIATIONS * deviation
        least = max(successes - spread, 0)
        greatest = min(successes + spread, trials)
        counts = np.arange(least, greatest, dtype=float)
        # These are P(count + 1) / P(count).
        ratios = (trials - counts) * successes / ((counts + 1) * failures)
        relative_mass = np.multiply.accumulate(np.concatenate([[1.0], ratios]))
        cumulative = np.add.accumulate(relative_mass)
        return cls(least, cumulative / cumulative[-1])

    def draw(self, size: int, stream: Stream) -> Array:
        """Return random counts, by inverting the distribution function."""
        return self.least_count + self.cumulative.searchsorted(stream.uniform(size), "right")


def _resample_shares(data: Levels, replicates: int, stream: Stream) -> Iterator[Array]:
    """Yield resampled shares of successes, in blocks of [level, replicate]."""
    binomials = []
    for trials, successes in zip(data.trials.flat, data.successes.flat, strict=True):
        binomials.append(_Binomial.of(int(trials), int(successes)))
    for block_size in block_sizes(replicates, FORMAT_LOGISTIC_COUNTS_PER_BLOCK // len(binomials)):
        counts = [binomial.draw(block_size, stream) for binomial in binomials]
        yield np.array(counts) / data.trials


def _refit(data: Levels, shares: Array, method: FitMethod) -> tuple[_Bounds, _Bounds]:
    """Return the slopes and the midpoints that each replicate allows, against the scaled x."""
    curves = fit_curves(data.x, shares, data.trials, method)
    steps = best_steps(shares)
    is_step = np.isnan(curves.slope)
    is_flat = np.abs(curves.slope) < FORMAT_FLAT_SLOPE

    least_step_slope = np.where(steps.can_fall, -np.inf, np.inf)
    greatest_step_slope = np.where(steps.can_rise, np.inf, -np.inf)
    slopes = _Bounds(
        least=np.where(is_step, least_step_slope, curves.slope),
        greatest=np.where(is_step, greatest_step_slope, curves.slope),
    )

    midpoint = -curves.intercept / np.where(is_flat, 1, curves.slope)
    least_midpoint = np.where(is_step, data.x[steps.lowest_level, 0], midpoint)
    greatest_midpoint = np.where(is_step, data.x[steps.highest_level, 0], midpoint)
    has_no_direction = is_flat | (is_step & steps.can_rise & steps.can_fall)
    midpoints = _Bounds(
        least=np.where(has_no_direction, -np.inf, least_midpoint),
        greatest=np.where(has_no_direction, np.inf, greatest_midpoint),
    )
    return slopes, midpoints
