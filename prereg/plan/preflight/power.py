"""Runs the registered tests on simulated outcomes of a chosen effect, over the planned rows."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from prereg.plan.engine.analysis import measure
from prereg.plan.engine.conclusions import Result, conclude
from prereg.plan.engine.estimand import Layout
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Groups, Vector, integers, plus, times
from prereg.plan.preflight.synthetic import Synthetic
from prereg.plan.spec.schema import Plan, Variant
from prereg.stats import Stream

OVERWHELMING = Fraction(
    10_000
)  # in standard deviations: the p-value is then as small as the design allows
_GRAIN = 2**16
_TRIALS = 100


class Simulation:
    """Outcomes are made directly, not from their columns, so that any expression can be given any effect."""

    def __init__(self, plan: Plan, synthetic: Synthetic) -> None:
        self.plan, self.synthetic = plan, synthetic
        self.layouts: list[tuple[Variant, Layout]] = []
        for name, hypothesis in plan.hypotheses.items():
            frame, rows = synthetic.frame, synthetic.possible(hypothesis.where)
            if hypothesis.trials:
                trials = Vector.of([Fraction(_TRIALS)]).spread(frame.rows)
                frame = Frame({**frame.columns, hypothesis.trials: trials}, frame.rows)
            if not hypothesis.elsewhere:
                self.layouts += [
                    (each, Layout(frame, hypothesis, each, rows)) for each in plan.variants(name)
                ]

    def extreme(self, sign: int, seed: int = 0, *, intervals: bool = False) -> list[Result]:
        """Every test gets its clearest case in one direction, or with `sign` 0 a case that should show nothing."""
        cases = {}
        for name, each in self.plan.hypotheses.items():
            side = {"greater": 1, "less": -1}.get(each.alternative, sign) if sign else 0
            cases[name] = (side * OVERWHELMING, Fraction(1))
            if each.margin:
                cases[name] = ((0 if sign else 10) * each.margin, each.margin / OVERWHELMING)
        return self.run(cases, seed, intervals=intervals)

    def run(
        self, cases: dict[str, tuple[Fraction, Fraction]], seed: int, *, intervals: bool = False
    ) -> list[Result]:
        """`cases` gives hypotheses their effect and the standard deviation of their noise. Others are skipped."""
        stream, results, made = Stream(seed), list[Result](), dict[str, Vector]()
        for variant, layout in self.layouts:
            hypothesis = self.plan.hypotheses[variant.hypothesis]
            if variant.hypothesis not in cases:
                continue
            if hypothesis.mean_of:
                outcomes = [made[member] for member in hypothesis.mean_of]
            else:
                effect, sd = cases[variant.hypothesis]
                outcomes = [
                    _successes(layout, bool(effect), stream)
                    if hypothesis.curve
                    else _outcome(layout, effect, sd, stream)
                ]
                made[variant.hypothesis] = outcomes[0]
            layout.hypothesis = (
                hypothesis if intervals else hypothesis._replace(interval="none", level=None)
            )
            results.append(measure(self.plan, variant, layout, outcomes, results)[0])
        conclude(self.plan, results)
        return results


def _outcome(layout: Layout, effect: Fraction, sd: Fraction, stream: Stream) -> Vector:
    noise = np.rint(stream.normal(len(layout.labels)) * _GRAIN).astype(np.int64)
    squares = sum(weight * weight for weight in layout.weights)
    shifts = integers([round(_GRAIN * effect / sd * weight / squares) for weight in layout.weights])
    values = times(plus(noise, shifts[layout.labels]), sd.numerator)
    values = values[layout.assigned.ids] if layout.assigned else values
    return Vector(values, np.ones(len(values), bool), _GRAIN * sd.denominator)


def _successes(layout: Layout, gradual: bool, stream: Stream) -> Vector:
    """Shares that rise from a fifth to four fifths along the curve, or that jump from none to all."""
    levels = Groups.of(layout.frame.groups(layout.hypothesis.curve).ids[layout.rows])
    shares = (
        0.2 + 0.6 * levels.ids / max(levels.size - 1, 1)
        if gradual
        else 1.0 * (2 * levels.ids >= levels.size)
    )
    values = (
        np.rint(shares * _TRIALS)
        if layout.hypothesis.trials
        else stream.uniform(len(shares)) < shares
    )
    return Vector(values.astype(np.int64), np.ones(len(shares), bool))
