"""Runs the registered tests on outcomes that are drawn with a chosen effect."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from prereg.plan.engine.conclusions import conclude
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.measurement import measure
from prereg.plan.engine.result import Result
from prereg.plan.engine.vector import Vector, integers, plus, times
from prereg.plan.preflight.synthetic_rows import SyntheticRows
from prereg.plan.spec.hypothesis import Curve, DirectedTest, Hypothesis, Tost
from prereg.plan.spec.schema import Plan
from prereg.stats import Stream

Direction = Literal[1, -1, 0]

# These fix the outcomes that are drawn, and so the preflight that a record holds.
_OVERWHELMING = Fraction(10_000)  # standard deviations: p is then as small as the design allows
_STEPS_IN_ONE_SD = 2**16
_TRIALS_IN_A_ROW = 100


class Scenario(NamedTuple):
    """The true value of an estimate, and the standard deviation of the noise around it."""

    effect: Fraction
    sd: Fraction


class Simulation:
    """The plan's results, laid over the synthetic rows.

    Outcomes are drawn directly and not from their columns, so any expression can have any effect.
    """

    def __init__(self, plan: Plan, rows: SyntheticRows) -> None:
        self.plan = plan
        self.rows = rows
        self.layouts: list[Layout] = []
        for name, hypothesis in plan.hypotheses.items():
            if not hypothesis.elsewhere:
                self._lay_out(name, hypothesis)
        # Intervals take most of the time, and change no label.
        bare = {name: replace(each, interval=None) for name, each in plan.hypotheses.items()}
        self._plan_without_intervals = replace(plan, hypotheses=bare)

    def _lay_out(self, name: str, hypothesis: Hypothesis) -> None:
        frame = self.rows.frame
        picked = self.rows.possible(hypothesis.estimand.where)
        if hypothesis.curve and hypothesis.curve.trials:
            trials = Vector.of([Fraction(_TRIALS_IN_A_ROW)]).spread(frame.rows)
            frame = frame.with_columns({hypothesis.curve.trials: trials})
        for variant in self.plan.variants(name):
            self.layouts.append(Layout(frame, hypothesis.estimand, variant, picked))

    def run_clearest(
        self, direction: Direction, seed: int = 0, *, intervals: bool = False
    ) -> list[Result]:
        """Return every result in its clearest case in a direction, or with 0 in its emptiest."""
        scenarios = {}
        for name, hypothesis in self.plan.hypotheses.items():
            scenarios[name] = _clearest(hypothesis, direction)
        return self.run(scenarios, seed, intervals=intervals)

    def run(
        self, scenarios: Mapping[str, Scenario], seed: int, *, intervals: bool = False
    ) -> list[Result]:
        """Return the results of the hypotheses that have a scenario, from one draw."""
        plan = self.plan if intervals else self._plan_without_intervals
        stream = Stream(seed)
        drawn: dict[str, Vector] = {}
        results: list[Result] = []
        for layout in self.layouts:
            name = layout.variant.hypothesis
            if name not in scenarios:
                continue
            curve = plan.hypotheses[name].curve
            if curve:
                drawn[name] = _draw_successes(layout, curve, scenarios[name], stream)
            elif not layout.estimand.mean_of:
                drawn[name] = _draw_outcome(layout, scenarios[name], stream)
            outcomes = [drawn[member] for member in layout.estimand.mean_of or (name,)]
            results.append(measure(plan, layout, outcomes, results).result)
        conclude(plan, results)
        return results


def _clearest(hypothesis: Hypothesis, direction: Direction) -> Scenario:
    test = hypothesis.test
    if isinstance(test, Tost):
        effect = Fraction(0) if direction else 10 * test.margin
        return Scenario(effect, test.margin / _OVERWHELMING)
    if direction and isinstance(test, DirectedTest) and test.alternative != "two-sided":
        direction = 1 if test.alternative == "greater" else -1
    return Scenario(direction * _OVERWHELMING, Fraction(1))


def _draw_outcome(layout: Layout, scenario: Scenario, stream: Stream) -> Vector:
    """Return normal noise for each observation, shifted so that the contrast is the effect."""
    effect, sd = scenario
    noise = np.rint(stream.normal(len(layout.labels)) * _STEPS_IN_ONE_SD).astype(np.int64)
    squares = sum(weight * weight for weight in layout.weights)
    shift_per_weight = _STEPS_IN_ONE_SD * effect / sd / squares
    shifts = integers([round(shift_per_weight * weight) for weight in layout.weights])
    values = times(plus(noise, shifts[layout.labels]), sd.numerator)
    if layout.assigned:
        values = values[layout.assigned.ids]
    return Vector.complete(values, _STEPS_IN_ONE_SD * sd.denominator)


def _draw_successes(layout: Layout, curve: Curve, scenario: Scenario, stream: Stream) -> Vector:
    """Return shares that rise from a fifth to four fifths, or with no effect jump from 0 to 1."""
    levels = Groups.of(layout.frame.groups(curve.x).ids[layout.rows])
    if scenario.effect:
        shares = 0.2 + 0.6 * levels.ids / max(levels.size - 1, 1)
    else:
        shares = np.where(2 * levels.ids >= levels.size, 1.0, 0.0)
    if curve.trials:
        successes = np.rint(shares * _TRIALS_IN_A_ROW)
    else:
        successes = stream.uniform(len(shares)) < shares
    return Vector.complete(successes.astype(np.int64))
