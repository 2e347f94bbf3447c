"""The standard normal distribution, with the same bits on every machine.

A tail is accurate relative to its own size, however small it is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prereg.stats.elementary import exp, log
from prereg.stats.wide import Array

FORMAT_NORMAL_SERIES_UP_TO = 2.5  # A larger z takes the continued fraction.
FORMAT_NORMAL_SERIES_TERMS = 30
FORMAT_NORMAL_FRACTION_TERMS = 60
FORMAT_NORMAL_LARGEST_Z = 36.0  # The tail beyond it is 4e-284.
FORMAT_NORMAL_LAST_STEP = 1e-11

_SQRT_TWO_PI = 2.5066282746310007


class Tail(NamedTuple):
    """The probability beyond one z, and the rate at which it falls as z grows."""

    probability: float
    density: float


def density(z: Array) -> Array:
    """Return the density at each z."""
    return exp(-0.5 * z * z) / _SQRT_TWO_PI


def upper_tail(z: Array) -> Array:
    """Return P(Z >= z) for each z."""
    distance = np.abs(z)
    central = distance <= FORMAT_NORMAL_SERIES_UP_TO
    outer = ~central
    tail = density(distance)
    if central.any():
        tail[central] = 0.5 - tail[central] * _power_series(distance[central])
    if outer.any():
        tail[outer] /= _continued_fraction(distance[outer])
    return np.where(z < 0, 1 - tail, tail)


def tail_at(z: float) -> Tail:
    """Return the upper tail and the density at one z."""
    point = np.array([z])
    return Tail(float(upper_tail(point)[0]), float(density(point)[0]))


def critical(probability: float) -> float:
    """Return the z at which P(Z >= z) equals a probability of at most one half."""
    return solve_tail(tail_at, probability, start=2.0)


def solve_tail(tail_of: Callable[[float], Tail], probability: float, *, start: float) -> float:
    """Return the positive z at which a falling tail equals `probability`.

    This is Newton's method on the logarithm of the tail. Where that would leave the interval known
    to hold the answer, or the tail is too small for floats, the interval is halved instead.
    """
    low = 0.0
    high = FORMAT_NORMAL_LARGEST_Z
    z = start
    while high - low > FORMAT_NORMAL_LAST_STEP:
        tail = tail_of(z)
        if tail.probability > probability:
            low = z
        else:
            high = z
        next_z = (low + high) / 2
        if tail.probability > 0 and tail.density > 0:
            log_excess = float(log(np.array([tail.probability / probability]))[0])
            step = log_excess * (tail.probability / tail.density)
            if abs(step) < FORMAT_NORMAL_LAST_STEP:
                return z + step
            if low < z + step < high:
                next_z = z + step
        z = next_z
    return z


def _power_series(z: Array) -> Array:
    """Return P(0 < Z < z) divided by the density, as z + z**3 / 3 + z**5 / (3 * 5) + ..."""
    square = z * z
    value = np.ones_like(z)
    for term in range(FORMAT_NORMAL_SERIES_TERMS, 0, -1):
        value = 1 + value * square / (2 * term + 1)
    result: Array = z * value
    return result


def _continued_fraction(z: Array) -> Array:
    """Return the density divided by P(Z >= z), as z + 1 / (z + 2 / (z + 3 / ...))."""
    value = z
    for term in range(FORMAT_NORMAL_FRACTION_TERMS, 0, -1):
        value = z + term / value
    return value
