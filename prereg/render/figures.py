"""Where things go in the page's plots.

Positions are percentages, so that text keeps its size at any width.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prereg.model.review import LARGEST_SHOWN, Claim, Curve, Result
from prereg.render import hypotheses

Point = tuple[float, float, float]  # x, successes and trials

_FLAT_LOGITS = 20  # This far from its midpoint, a curve has long been level.
_FEWEST_POINTS = 3
_LINE_SEGMENTS = 200
_MOST_TICK_STEPS = 4
_NEGLIGIBLE = 1e-100


class Axis(NamedTuple):
    """The values at the two ends of a plot, and those that are marked between them."""

    low: float
    high: float
    ticks: tuple[float, ...]

    def at(self, value: float) -> float:
        """Return the value's position, as a percentage of the axis."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)


class CurvePlot(NamedTuple):
    """A fitted curve and its observed points."""

    axis: Axis
    points: Sequence[Point]
    beyond: Sequence[Point]  # so far out that they would squeeze the rise into a sliver
    line: str  # the points of an SVG polyline, or "" if no curve was fitted


def axis(values: Iterable[float]) -> Axis:
    """Return an axis that holds the values, with room at both ends and a few round ticks."""
    low, high = _value_range(list(values) or [0.0])
    span = high - low
    step = _tick_step(span)
    low -= span / 12
    high += span / 12
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(low, high, tuple(multiple * step for multiple in multiples))


def _value_range(values: Sequence[float]) -> tuple[float, float]:
    """Return the least and the greatest value. If they are about equal, reach out to zero."""
    low = min(values)
    high = max(values)
    if high - low > max(abs(high) * 1e-3, _NEGLIGIBLE):
        return low, high
    if abs(high) > _NEGLIGIBLE:
        return min(low, 0), max(high, 0)
    return -1, 1


def _tick_step(span: float) -> float:
    """Return 1, 2 or 5 times a power of ten, so that only a few steps cover the span."""
    power = 10.0 ** math.floor(math.log10(span / 3))
    for factor in (1, 2, 5):
        step = power * factor
        if span / step <= _MOST_TICK_STEPS:
            return step
    return power * 10


def forest_axis(claim: Claim, claims: Iterable[Claim]) -> Axis:
    """Return the axis for a hypothesis's estimates.

    Hypotheses that estimate the same thing share it. No others do, since their units may differ.
    """
    values: list[float] = []
    for other in claims:
        if other.scale == claim.scale:
            values.extend(_plotted_values(other))
    return axis(values)


def is_plotted(claim: Claim) -> bool:
    """Return True if a plot would show more than one lone dot."""
    has_estimate = any(result.estimate is not None for result in claim.results)
    return has_estimate and len(list(_plotted_values(claim))) > 1


def shares_plot(claim: Claim) -> bool:
    """Return True if a claim's results as registered can be drawn on the reported ones' axis."""
    values = _values_of(hypotheses.registered_results(claim))
    return claim.keeps_its_axis and all(abs(value) < LARGEST_SHOWN for value in values)


def _values_of(results: Iterable[Result]) -> Iterator[float]:
    for result in results:
        if result.estimate is not None:
            yield result.estimate
        for end in result.interval or ():
            if end is not None:
                yield end


def _plotted_values(claim: Claim) -> Iterator[float]:
    yield from _values_of(claim.results)
    if hypotheses.departs(claim) and shares_plot(claim):
        yield from _values_of(hypotheses.registered_results(claim))
    if claim.null is not None:
        yield claim.null
    if claim.margin is not None:
        yield claim.margin
        yield -claim.margin


def curve_plot(curve: Curve) -> CurvePlot:
    """Return the plot of a curve, whose axis covers only the points near its rise."""
    points = _points_near_rise(curve)
    x_axis = axis(x for x, _, _ in points)
    beyond = sorted(set(curve.points) - set(points))
    return CurvePlot(axis=x_axis, points=points, beyond=beyond, line=_fitted_line(curve, x_axis))


def _points_near_rise(curve: Curve) -> list[Point]:
    """Return the points where the curve is not yet level, or all points if too few are."""
    slope = curve.slope or 0
    midpoint = curve.midpoint or 0
    near = []
    for x, successes, trials in curve.points:
        if abs(slope * (x - midpoint)) <= _FLAT_LOGITS:
            near.append((x, successes, trials))
    return near if len(near) >= _FEWEST_POINTS else list(curve.points)


def _fitted_line(curve: Curve, x_axis: Axis) -> str:
    if not curve.slope or curve.midpoint is None:
        return ""
    corners = []
    for segment in range(_LINE_SEGMENTS + 1):
        x = x_axis.low + (x_axis.high - x_axis.low) * segment / _LINE_SEGMENTS
        logit = curve.slope * (x - curve.midpoint)
        from_left = 100 * segment / _LINE_SEGMENTS
        from_top = 50 - 50 * math.tanh(logit / 2)  # This form of the logistic cannot overflow.
        corners.append(f"{from_left},{from_top:.2f}")
    return " ".join(corners)
