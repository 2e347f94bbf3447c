"""What a curve tends to where no finite slope fits best, so that criteria can still be judged.

    x       0     1     2     3
    share   0     0     0.4   1

These outcomes are separated: the steeper the curve, the better it fits. In the limit its height is
0 below x = 2, 0.4 at that level, and 1 above it.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from prereg import stats
from prereg.plan.report.result_schema import FittedCurve
from prereg.stats.curves import fit_curves
from prereg.stats.doselevels import Levels
from prereg.stats.separation import best_steps


class CurveLimit(NamedTuple):
    """A step that lies somewhere from `start` to `end`, or a level line."""

    start: Fraction
    end: Fraction
    before: Fraction
    after: Fraction
    inside: dict[Fraction, Fraction]  # the heights that the data fix from `start` to `end`
    slope: float | None  # infinite, if the data show both the foot and the top of the step

    def height(self, x: Fraction) -> Fraction | None:
        """Return the height at x, or None where it depends on the step's exact place."""
        if x < self.start or self.before == self.after:
            return self.before
        if x > self.end:
            return self.after
        return self.inside.get(x)


def limit_of(curve: FittedCurve) -> CurveLimit | None:
    """Return the limit of a curve that has no fit, or None if it has a fit or no single limit."""
    points = [point for point in curve.points if point.trials]
    if curve.slope is not None or len(points) < 2:
        return None
    shares = {}
    for point in points:
        if point.x is None:
            return None
        shares[stats.fraction(point.x)] = Fraction(point.successes, point.trials)
    xs = list(shares)
    if len(set(shares.values())) == 1:
        level = shares[xs[0]]
        return CurveLimit(xs[0], xs[-1], before=level, after=level, inside={}, slope=None)

    successes = [point.successes for point in points]
    data = Levels.of(xs, successes, [point.trials for point in points])
    steps = best_steps(data.shares)
    is_separated = steps.rss[0] == 0
    if not (is_separated or _step_has_least_squares(curve, data)):
        return None
    if steps.can_rise[0] == steps.can_fall[0]:
        return None

    lowest = steps.lowest_level[0]
    highest = steps.highest_level[0]
    start = xs[lowest]
    end = xs[highest]
    before = Fraction(0 if steps.can_rise[0] else 1)
    inside = {start: shares[start], end: shares[end]}
    is_one_gap = highest == lowest + 1 and inside == {start: before, end: 1 - before}
    if start != end and not is_one_gap:
        return None  # Several steps fit equally well.

    limit = CurveLimit(start, end, before, after=1 - before, inside=inside, slope=None)
    if limit.height(xs[0]) != limit.before or limit.height(xs[-1]) != limit.after:
        return limit
    return limit._replace(slope=math.inf if steps.can_rise[0] else -math.inf)


def _step_has_least_squares(curve: FittedCurve, data: Levels) -> bool:
    """Return True if the fit is by least squares, and no curve has less error than a step."""
    if curve.fit != "least-squares":
        return False
    return math.isnan(fit_curves(data.x, data.shares, data.trials, curve.fit).slope[0])
