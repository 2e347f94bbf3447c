"""Draws the outcome of one result, so that its estimate has a chosen true value."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.vector import Vector, integers, plus, times
from prereg.plan.preflight.yes_no import YesNo
from prereg.plan.spec.hypothesis import Curve
from prereg.stats import Stream
from prereg.stats.wide import Array

# These fix the outcomes that are drawn, and so the preflight that a record holds.
TRIALS_IN_A_ROW = 100
_STEPS_IN_ONE_SD = 2**16


class Scenario(NamedTuple):
    """The true value of an estimate, and the noise around it.

    The noise is normal, unless `yes_no` gives the two values that the outcome has.
    """

    effect: Fraction
    sd: Fraction = Fraction(1)
    yes_no: YesNo | None = None
    rate: Fraction | None = None  # of yes in the group with the lowest weight
    side: int | None = None  # of the null, on which a model is to find its own clearest effect


def draw_outcome(layout: Layout, scenario: Scenario, stream: Stream) -> Vector:
    """Return a value for each row. The rows of one `unit` share theirs."""
    if scenario.yes_no:
        observations = _draw_yes_no(layout, scenario, scenario.yes_no, stream)
    else:
        observations = _draw_normal(layout, scenario, stream)
    return _for_rows(layout, observations)


def _for_rows(layout: Layout, observations: Vector) -> Vector:
    return observations.take(layout.assigned.ids) if layout.assigned else observations


def _group_means(layout: Layout, effect: Fraction) -> list[Fraction]:
    """Return the means nearest to 0 whose contrast is the effect."""
    squares = sum(weight * weight for weight in layout.weights)
    return [effect * weight / squares for weight in layout.weights]


def _steps(numbers: Array) -> Array:
    steps: Array = np.rint(numbers * _STEPS_IN_ONE_SD).astype(np.int64)
    return steps


def _draw_normal(layout: Layout, scenario: Scenario, stream: Stream) -> Vector:
    sd = scenario.sd
    noise = _steps(stream.normal(len(layout.labels)))
    means = _group_means(layout, scenario.effect)
    shifts = integers([round(_STEPS_IN_ONE_SD * mean / sd) for mean in means])
    values = times(plus(noise, shifts[layout.labels]), sd.numerator)
    return Vector.complete(values, _STEPS_IN_ONE_SD * sd.denominator)


def shares_of_yes(layout: Layout, scenario: Scenario, values: YesNo) -> list[Fraction]:
    """Return each group's share of yes, which an impossible effect puts outside 0 to 1.

    Without a rate, the shares lie around one half, where an effect is hardest to find.
    """
    means = _group_means(layout, scenario.effect)
    if sum(layout.weights):
        return [values.share(mean) for mean in means]
    offsets = [mean / (values.yes - values.no) for mean in means]
    if scenario.rate is None:
        centre = (1 - min(offsets) - max(offsets)) / 2
    else:
        reference = layout.weights.index(min(layout.weights))
        centre = scenario.rate - offsets[reference]
    return [centre + offset for offset in offsets]


def _draw_yes_no(layout: Layout, scenario: Scenario, values: YesNo, stream: Stream) -> Vector:
    shares = np.array(shares_of_yes(layout, scenario, values), float)
    is_yes = stream.uniform(len(layout.labels)) < shares[layout.labels]
    return Vector.of([values.no, values.yes]).take(is_yes.astype(np.int64))


def draw_counted(layout: Layout, scenario: Scenario, stream: Stream) -> Vector:
    """Return one yes or no for all the rows that a test of shares takes as one value."""
    outcome = draw_outcome(layout, scenario, stream)
    if not layout.stages:
        return outcome
    values = Groups.of(layout.units_of_rows().ids * len(layout.weights) + layout.row_labels)
    return outcome.take(values.pick(np.arange(len(layout.rows)))[values.ids])


def draw_correlated(layout: Layout, partner: str, scenario: Scenario, stream: Stream) -> Vector:
    """Put normal values into the layout's column `partner`, and return correlated outcomes."""
    correlation = float(scenario.effect)
    shared = stream.normal(len(layout.labels))
    own = stream.normal(len(layout.labels))
    outcome = correlation * shared + math.sqrt(1 - correlation * correlation) * own

    column = np.zeros(layout.frame.rows, np.int64)
    column[layout.rows] = _for_rows(layout, Vector.complete(_steps(shared))).values
    layout.frame.put(partner, Vector.complete(column, _STEPS_IN_ONE_SD))
    return _for_rows(layout, Vector.complete(_steps(outcome), _STEPS_IN_ONE_SD))


def draw_successes(layout: Layout, curve: Curve, scenario: Scenario, stream: Stream) -> Vector:
    """Return shares that rise from a fifth to four fifths, or with no effect jump from 0 to 1."""
    levels = Groups.of(layout.frame.groups(curve.x).ids[layout.rows])
    if scenario.effect:
        shares = 0.2 + 0.6 * levels.ids / max(levels.size - 1, 1)
    else:
        shares = np.where(2 * levels.ids >= levels.size, 1.0, 0.0)
    if curve.trials:
        successes = np.rint(shares * TRIALS_IN_A_ROW)
    else:
        successes = stream.uniform(len(shares)) < shares
    return Vector.complete(successes.astype(np.int64))
