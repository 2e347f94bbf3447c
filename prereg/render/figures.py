"""Where things go in the page's plots. Positions are percentages, so that text keeps its size at any width."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prereg.model.review import Claim, Curve

_FLAT = 20  # this many logits from its midpoint, a curve has long been level


class Axis(NamedTuple):
    low: float
    high: float
    ticks: tuple[float, ...]

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


class CurvePlot(NamedTuple):
    axis: Axis
    points: Sequence[tuple[float, float, float]]
    beyond: Sequence[
        tuple[float, float, float]
    ]  # so far out that they would squeeze the rise into a sliver
    line: str


def axis(values: Iterable[float]) -> Axis:
    values = list(values) or [0.0]
    low, high = min(values), max(values)
    if high - low <= max(abs(high) * 1e-3, 1e-100):
        low, high = (
            (min(low, 0), max(high, 0)) if abs(high) > 1e-100 else (-1, 1)
        )  # a lone value is seen beside zero
    span = high - low
    power = 10.0 ** math.floor(math.log10(span / 3))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 4)
    low, high = low - span / 12, high + span / 12
    return Axis(
        low,
        high,
        tuple(n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)),
    )


def forest_axis(claim: Claim, claims: Iterable[Claim]) -> Axis:
    """Shared by the hypotheses that estimate the same thing, and by no others, whose units may differ."""
    values: list[float | None] = []
    for one in claims:
        if one.scale == claim.scale:
            values += [
                end for result in one.results for end in (result.estimate, *(result.interval or ()))
            ]
            values += [0 if one.against_zero else None, one.margin, one.margin and -one.margin]
    return axis(value for value in values if value is not None)


def curve_plot(curve: Curve) -> CurvePlot:
    slope, midpoint = curve.slope or 0, curve.midpoint or 0
    near = [point for point in curve.points if abs(slope * (point[0] - midpoint)) <= _FLAT]
    points = near if len(near) >= 3 else list(curve.points)
    scale, line = axis(point[0] for point in points), []
    for step in range(201 if slope and curve.midpoint is not None else 0):
        x = scale.low + (scale.high - scale.low) * step / 200
        line.append(f"{step / 2},{50 - 50 * math.tanh(slope * (x - midpoint) / 2):.2f}")
    return CurvePlot(scale, points, sorted(set(curve.points) - set(points)), " ".join(line))
