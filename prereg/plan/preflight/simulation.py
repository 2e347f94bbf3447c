"""Runs the registered tests on outcomes that are drawn with a chosen effect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Literal

from msgspec.structs import replace

from prereg.plan.engine.conclusions import conclude
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.measurement import measure
from prereg.plan.engine.result import Result
from prereg.plan.engine.vector import Vector
from prereg.plan.models.simulation import ModelSimulation, Truth
from prereg.plan.preflight.outcome_draws import (
    TRIALS_IN_A_ROW,
    Scenario,
    draw_correlated,
    draw_counted,
    draw_outcome,
    draw_successes,
)
from prereg.plan.preflight.synthetic_rows import SyntheticRows
from prereg.plan.preflight.yes_no import ZERO_OR_ONE
from prereg.plan.spec.hypothesis import DirectedTest, Estimand, Hypothesis, Test, Tost
from prereg.plan.spec.hypothesis_tests import Correlation, Proportion
from prereg.plan.spec.schema import Plan
from prereg.stats import Stream

Direction = Literal[1, -1, 0]

# These fix the outcomes that are drawn, and so the preflight that a record holds.
_OVERWHELMING = Fraction(10_000)  # standard deviations: p is then as small as the design allows
_NEARLY_PERFECT = 1 - Fraction(1, 10**8)


class Simulation:
    """The plan's results, laid over the synthetic rows.

    Outcomes are drawn directly and not from their columns, so any expression can have any effect.
    """

    def __init__(self, plan: Plan, rows: SyntheticRows) -> None:
        self.plan = plan
        self.rows = rows
        self.layouts: list[Layout] = []
        self.models: dict[str, ModelSimulation] = {}  # by the id of the result
        for name, hypothesis in plan.hypotheses.items():
            if hypothesis.is_computed:
                self._lay_out(name, hypothesis)
        # Intervals take most of the time, and change no label.
        bare = {name: replace(each, interval=None) for name, each in plan.hypotheses.items()}
        self._plan_without_intervals = replace(plan, hypotheses=bare)

    def _lay_out(self, name: str, hypothesis: Hypothesis) -> None:
        frame = self.rows.frame
        picked = self.rows.picked(hypothesis.estimand.where)
        if hypothesis.curve and hypothesis.curve.trials:
            trials = Vector.of([Fraction(TRIALS_IN_A_ROW)]).spread(frame.rows)
            frame = frame.with_columns({hypothesis.curve.trials: trials})
        if isinstance(hypothesis.test, Correlation):
            frame = frame.with_columns({})  # Each draw replaces a column of this copy.
        for variant in self.plan.variants(name):
            layout = Layout(frame, hypothesis.estimand, variant, picked)
            self.layouts.append(layout)
            if hypothesis.model:
                self.models[variant.id] = ModelSimulation(self.plan, layout, self.rows.settled)

    def run_clearest(
        self, direction: Direction, seed: int = 0, *, intervals: bool = False
    ) -> list[Result]:
        """Return every result in its clearest case, or with 0 in its emptiest.

        Direction 1 is each test's `open_direction`, and -1 is the other.
        """
        scenarios = {}
        for name, hypothesis in self.plan.hypotheses.items():
            scenarios[name] = _clearest(hypothesis, direction)
        return self.run(scenarios, seed, intervals=intervals, other_p=Fraction(0))

    def run(
        self,
        scenarios: Mapping[str, Scenario],
        seed: int,
        *,
        intervals: bool = False,
        other_p: Fraction = Fraction(1),
    ) -> list[Result]:
        """Return the results of the hypotheses that have a scenario, from one draw.

        A test that is not simulated, such as a script's, counts in its family with `other_p`.
        """
        plan = self.plan if intervals else self._plan_without_intervals
        stream = Stream(seed)
        drawn: dict[str, Vector] = {}
        results: list[Result] = []
        for layout in self.layouts:
            name = layout.variant.hypothesis
            if name not in scenarios:
                continue
            model = self.models.get(layout.variant.id)
            if model:
                results.append(_run_model(model, plan.hypotheses[name], scenarios[name], stream))
                continue
            if not layout.estimand.mean_of:
                drawn[name] = _draw(plan.hypotheses[name], layout, scenarios[name], stream)
            outcomes = [drawn[member] for member in layout.estimand.mean_of or (name,)]
            results.append(measure(plan, layout, outcomes, results).result)
        conclude(plan, [*results, *_stand_ins(plan, results, other_p)])
        return results


def _stand_ins(plan: Plan, simulated: list[Result], p: Fraction) -> Iterator[Result]:
    done = {result.hypothesis_name for result in simulated}
    for name, hypothesis in plan.hypotheses.items():
        if hypothesis.test and name not in done:
            for variant in plan.variants(name):
                yield Result(variant.id, name, hypothesis, p=p)


def truth_of(scenario: Scenario) -> Truth:
    """Return a scenario as a model takes it."""
    rate = None if scenario.rate is None else float(scenario.rate)
    return Truth(float(scenario.effect), float(scenario.sd), rate)


def _run_model(
    model: ModelSimulation, hypothesis: Hypothesis, scenario: Scenario, stream: Stream
) -> Result:
    if scenario.side is None:
        return model.drawn(hypothesis, truth_of(scenario), stream)
    return model.clearest(scenario.side, stream)


def _draw(hypothesis: Hypothesis, layout: Layout, scenario: Scenario, stream: Stream) -> Vector:
    if hypothesis.curve:
        return draw_successes(layout, hypothesis.curve, scenario, stream)
    if isinstance(hypothesis.test, Correlation):
        return draw_correlated(layout, hypothesis.test.with_column, scenario, stream)
    if isinstance(hypothesis.test, Proportion):
        return draw_counted(layout, scenario, stream)
    return draw_outcome(layout, scenario, stream)


def open_direction(test: Test | None, estimand: Estimand) -> Direction:
    """Return the side of the tested value on which an estimate has the most room.

    Of 20 trials against a share of 0.9, only too few successes can be significant.
    """
    if not isinstance(test, Proportion):
        return 1
    middle = 0 if estimand.compared else Fraction(1, 2)
    return -1 if test.null > middle else 1


def _clearest(hypothesis: Hypothesis, direction: Direction) -> Scenario:
    test = hypothesis.test
    if isinstance(test, Tost):
        effect = Fraction(0) if direction else 10 * test.margin
        return Scenario(effect, test.margin / _OVERWHELMING)
    if not isinstance(test, DirectedTest):
        return Scenario(direction * _OVERWHELMING, side=direction)

    sign = direction * open_direction(test, hypothesis.estimand)
    if direction and test.alternative != "two-sided":
        sign = 1 if test.alternative == "greater" else -1
    if isinstance(test, Correlation):
        return Scenario(sign * _NEARLY_PERFECT if sign else test.null)
    effect = test.null + sign * _OVERWHELMING
    return Scenario(effect, yes_no=ZERO_OR_ONE if isinstance(test, Proportion) else None, side=sign)
