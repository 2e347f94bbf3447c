"""Keeps an interval from ending at 0 only because most units tie.

Suppose that 29 of 30 pairs do not differ, and one differs by 1. Any shift below 0 makes all 30
differences positive, so an inverted interval ends at 0, as if no pair could differ the other way.
But 30 pairs cannot show that: Wilson's interval for 0 of 30 reaches 0.11. So the end moves to
-0.11.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from msgspec.structs import replace

from prereg import stats
from prereg.plan.engine.layout import Estimate
from prereg.plan.engine.result import ExactInterval
from prereg.plan.engine.samples import used_observations
from prereg.plan.engine.task import Task
from prereg.plan.spec.hypothesis import DirectedTest, Interval, Permutation
from prereg.stats.tested import Sides


def widened_past_ties(
    task: Task, estimate: Estimate, planned: Interval, interval: ExactInterval
) -> ExactInterval:
    """Return the interval, with an end at 0 moved out if over half of the units have one value."""
    layout = task.layout
    test = task.result.hypothesis.test
    if not layout.estimand.compared or 0 not in (interval.low, interval.high):
        return interval
    if layout.estimand.between or isinstance(test, Permutation):
        used = used_observations(layout, estimate)
        units = estimate.observations.only(used)
        sizes = np.bincount(layout.labels[used])
        size = int(sizes[sizes > 0].min())
    else:
        units = estimate.units
        size = task.result.n
    distinct, repeats = np.unique(units.values[units.known], return_counts=True)
    if 2 * repeats.max() <= repeats.sum():
        return interval

    alternative = "two-sided"
    if isinstance(test, DirectedTest) and planned.method == "inverted":
        alternative = test.alternative
    z = stats.fraction(Sides.of(alternative, planned.level).z)
    span = Fraction(int(distinct[-1]) - int(distinct[0]), units.scale)
    reach = span * z * z / (size + z * z)
    return replace(interval, low=interval.low or -reach, high=interval.high or reach)
