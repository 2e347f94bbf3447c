"""Sample quantiles, numbered as by Hyndman and Fan (1996)."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from prereg.stats.checks import StatsError, one_of
from prereg.stats.exact import Number, Numbers, fraction, scale, to_float
from prereg.stats.wide import Array, magnitude, widen

Ranked = Callable[[int], Fraction]


def quantile(values: Numbers, q: Number, *, type: int = 7) -> float:
    """The quantile at `q`, by Hyndman-Fan `type` 1 to 9. Type 7 is the default of R and numpy."""
    return to_float(quantile_exact(values, q, type=type))


def quantile_exact(values: Numbers, q: Number, *, type: int = 7) -> Fraction:
    """`quantile`, as a fraction."""
    scaled = scale(values)
    ordered = np.sort(scaled.integers)
    return interpolate(
        lambda rank: Fraction(int(ordered[rank]), scaled.denominator),
        len(ordered),
        fraction(q),
        type,
    )


def check_type(type: int) -> None:
    one_of("the quantile type", type, *range(1, 10))


def position(size: int, q: Fraction, type: int) -> tuple[int, int, Fraction]:
    """The two ranks, from 0, that the quantile lies between, and the weight of the second."""
    check_type(type)
    if not 0 <= q <= 1:
        raise StatsError("q is outside 0 to 1", "give a probability, not a percentage")
    half = Fraction(1, 2)
    offset = {3: -half, 5: half, 6: q, 7: 1 - q, 8: (q + 1) / 3, 9: q / 4 + Fraction(3, 8)}.get(
        type, 0
    )
    rank, weight = divmod(size * q + offset, 1)
    if type <= 3:
        weight = Fraction(1) if weight else (Fraction(0), half, Fraction(rank % 2))[type - 1]
    below, above = (
        min(max(index, 0), size - 1)
        for index in (rank - 1 + math.floor(weight), rank - 1 + (weight > 0))
    )
    return below, above, weight


def interpolate(ranked: Ranked, size: int, q: Fraction, type: int) -> Fraction:
    below, above, weight = position(size, q, type)
    return ranked(below) * (1 - weight) + ranked(above) * weight


def rank_ratios(tops: Array, bottoms: Array) -> Ranked:
    """Looks up the fractions `tops / bottoms` by rank. The bottoms are positive."""
    resolution = magnitude(bottoms) ** 2  # unequal fractions differ by at least 1 / resolution
    keys = widen(tops, resolution) * resolution // bottoms
    ordered = sorted(keys.tolist()) if keys.dtype == object else np.sort(keys)

    def ranked(rank: int) -> Fraction:
        index = np.argmax(keys == ordered[rank])
        return Fraction(int(tops[index]), int(bottoms[index]))

    return ranked
