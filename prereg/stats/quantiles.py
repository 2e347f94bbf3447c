"""Sample quantiles, numbered as by Hyndman and Fan (1996).

For n sorted values x[1] to x[n], the quantile at q is (1 - gamma) * x[j] + gamma * x[j + 1]. Here j
is the whole part of n * q + m, and g is its fractional part. The type fixes m, and gamma from g.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.stats.exact import Number, Numbers, fraction, scale, to_float
from prereg.stats.validation import StatsError, check_choice
from prereg.stats.wide import Array, magnitude, widen


def quantile(values: Numbers, q: Number, *, type: int = 7) -> float:
    """Return the quantile at `q`, of Hyndman-Fan `type` 1 to 9. R and numpy default to 7."""
    return to_float(quantile_exact(values, q, type=type))


def quantile_exact(values: Numbers, q: Number, *, type: int = 7) -> Fraction:
    """Return the result of `quantile` as a fraction."""
    scaled = scale(values)
    ordered = np.sort(scaled.integers)
    position = quantile_position(len(ordered), fraction(q), type)
    below = Fraction(int(ordered[position.below]), scaled.denominator)
    above = Fraction(int(ordered[position.above]), scaled.denominator)
    return position.interpolate(below, above)


def check_quantile_type(quantile_type: int) -> None:
    """Raise StatsError unless the type is one of 1 to 9."""
    check_choice("the quantile type", quantile_type, range(1, 10))


class Position(NamedTuple):
    """The two ranks, from 0, between which a quantile lies, and the weight of the upper one."""

    below: int
    above: int
    gamma: Fraction

    def interpolate(self, value_below: Fraction, value_above: Fraction) -> Fraction:
        """Return the quantile, given the values at the two ranks."""
        return value_below * (1 - self.gamma) + value_above * self.gamma


def quantile_position(size: int, q: Fraction, quantile_type: int) -> Position:
    """Return where the quantile at `q` lies among `size` sorted values.

    If one rank has all the weight then both ranks are that one, so its neighbour may be infinite.
    """
    check_quantile_type(quantile_type)
    if not 0 <= q <= 1:
        raise StatsError("q is outside 0 to 1", "give a probability, not a percentage")
    j, g = divmod(size * q + _offset(q, quantile_type), 1)
    gamma = _gamma(j, g, quantile_type)
    below = j - 1 + math.floor(gamma)
    above = j - 1 + math.ceil(gamma)
    last = size - 1
    return Position(min(max(below, 0), last), min(max(above, 0), last), gamma)


def _offset(q: Fraction, quantile_type: int) -> Fraction:
    """Return Hyndman and Fan's m."""
    offsets = {
        1: Fraction(0),
        2: Fraction(0),
        3: Fraction(-1, 2),
        4: Fraction(0),
        5: Fraction(1, 2),
        6: q,
        7: 1 - q,
        8: (q + 1) / 3,
        9: q / 4 + Fraction(3, 8),
    }
    return offsets[quantile_type]


def _gamma(j: int, g: Fraction, quantile_type: int) -> Fraction:
    """Return Hyndman and Fan's gamma. Types 1 to 3 are steps, and the others interpolate."""
    if quantile_type >= 4:
        return g
    if g > 0:
        return Fraction(1)
    if quantile_type == 1:
        return Fraction(0)
    if quantile_type == 2:
        return Fraction(1, 2)
    return Fraction(j % 2)  # Type 3 takes the even order statistic.


class RankedRatios:
    """The fractions `numerators / denominators` in exact order. The denominators are positive."""

    def __init__(self, numerators: Array, denominators: Array) -> None:
        self._numerators = numerators
        self._denominators = denominators
        # Unequal fractions differ by at least 1 / resolution, so they get unequal integer keys.
        resolution = magnitude(denominators) ** 2
        self._keys = widen(numerators, resolution) * resolution // denominators
        # A list sorts Python's own integers faster than numpy does, by a second for a million.
        is_wide = self._keys.dtype == object
        self._sorted_keys = sorted(self._keys.tolist()) if is_wide else np.sort(self._keys)

    def at(self, rank: int) -> Fraction:
        """Return the fraction of this rank, where 0 is the smallest and -1 the largest."""
        index = np.argmax(self._keys == self._sorted_keys[rank])
        return Fraction(int(self._numerators[index]), int(self._denominators[index]))

    def quantile(self, q: Fraction, quantile_type: int) -> Fraction:
        """Return the quantile of the fractions at `q`."""
        position = quantile_position(len(self._keys), q, quantile_type)
        return position.interpolate(self.at(position.below), self.at(position.above))
