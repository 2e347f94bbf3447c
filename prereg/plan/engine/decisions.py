"""Criteria, gates and the decision table. What could not be computed is neither met nor failed."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from prereg import stats
from prereg.plan.engine.curve_limits import limit_of
from prereg.plan.engine.evaluate import RealFunction, Scope, evaluate
from prereg.plan.engine.result import Result, rounded
from prereg.plan.engine.vector import Vector
from prereg.plan.report.report_schema import CriterionState, DecisionState, GateState, GateStatus
from prereg.plan.report.result_schema import FittedCurve
from prereg.plan.spec.expression import COMPARISONS, Expression, Node, Value
from prereg.plan.spec.hypothesis import DirectedTest, result_fields
from prereg.plan.spec.schema import Plan

_UNBOUNDED = Fraction(10**400)  # beyond any threshold, for the open end of an interval
_GATE_STATUS: dict[bool | None, GateStatus] = {
    True: "passed",
    False: "failed",
    None: "undetermined",
}


class Decisions(NamedTuple):
    """The state of every criterion, gate and row of the decision table."""

    criteria: list[CriterionState]
    gates: list[GateState]
    rows: list[DecisionState]

    @property
    def chosen(self) -> str | None:
        """The decision, if exactly one applies."""
        applying = [row.decision for row in self.rows if row.applies]
        return applying[0] if len(applying) == 1 else None


def decide(plan: Plan, results: Sequence[Result]) -> Decisions:
    """Return what the results decide, and label those that lie behind a gate not passed."""
    scope = _scope(plan, results)
    truths = truths_of(plan, scope)

    criteria = []
    for name, criterion in plan.criteria.items():
        value = _left_side(criterion, scope)
        met = truths[name].truth_at(0)
        criteria.append(CriterionState(id=name, rule=criterion.text, value=value, met=met))

    gates = []
    reached = True
    for name, members in plan.gates.items():
        passed = truths[name].truth_at(0)
        status = _GATE_STATUS[passed] if reached else "not reached"
        gates.append(GateState(name, list(members), status))
        reached = bool(passed)
    _label_unreached(plan, gates, results, scope)

    rows = []
    for name, when in plan.decisions.items():
        applies = evaluate(when.tree, Scope(truths)).truth_at(0)
        rows.append(DecisionState(name, when.text, applies))
    return Decisions(criteria, gates, rows)


def truths_of(plan: Plan, scope: Scope) -> dict[str, Vector]:
    """Return the truth of each criterion and gate.

    A gate is true if its own criteria and those of every gate before it are.
    """
    truths = {name: evaluate(criterion.tree, scope) for name, criterion in plan.criteria.items()}
    needed: list[Node] = []
    for name, members in plan.gates.items():
        needed.extend(Node("name", value=member) for member in members)
        truths[name] = evaluate(Node("and", tuple(needed)), Scope(truths))
    return truths


def _left_side(criterion: Expression, scope: Scope) -> float | bool | str | None:
    if criterion.tree.op not in COMPARISONS:
        return None
    value = evaluate(criterion.tree.args[0], scope).at(0)
    return rounded(value) if isinstance(value, Fraction) else value


def _label_unreached(
    plan: Plan, gates: Sequence[GateState], results: Sequence[Result], scope: Scope
) -> None:
    """Label a result "not reached" if gates use it, and none of those gates was reached."""
    gated = set()
    reached = set()
    for gate in gates:
        for criterion in gate.criteria:
            for name in plan.criteria[criterion].tree.names():
                owner = name if name in scope.curves else name.rpartition(".")[0]
                gated.add(owner)
                if gate.status != "not reached":
                    reached.add(owner)
    for result in results:
        names = {result.id, result.hypothesis_name}
        if names & gated and not names & reached:
            result.label = "not reached"


def _scope(plan: Plan, results: Sequence[Result]) -> Scope:
    """Return the names that criteria can use. "H1.p" holds the p of every result of H1."""
    values: dict[str, list[Value | None]] = defaultdict(list)
    curves: dict[str, RealFunction] = {}
    for result in results:
        quantities = dict(_quantities(result))
        if result.curve:
            curves[result.id] = partial(_height, result.curve)
            limit = limit_of(result.curve)
            if limit and plan.conventions.steps == "judged-in-the-limit":
                curves[result.id] = limit.height
                quantities["slope"] = limit.slope
        for field in result_fields(result.hypothesis):
            for owner in {result.id, result.hypothesis_name}:
                values[f"{owner}.{field}"].append(_exact(quantities.get(field)))
    return Scope({name: Vector.of(each) for name, each in values.items()}, curves=curves)


def _quantities(result: Result) -> Mapping[str, Fraction | float | None]:
    if result.has_too_few:
        return {"estimate": result.estimate, "n": result.n}
    quantities = {
        "estimate": result.estimate,
        "n": None if result.hypothesis.is_scripted and not result.n else result.n,
        "p": result.p,
        "adjusted_p": result.adjusted_p,
        "significant": result.significant,
        "aic": result.aic,
    }
    test = result.hypothesis.test
    if isinstance(test, DirectedTest) and result.significant is not None and not result.is_sideless:
        label = test.label(significant=result.significant, positive=result.is_above_null)
        for direction in test.directions:
            quantities[direction] = label == direction
    if result.interval:
        quantities.update(low=result.interval.low, high=result.interval.high)
    if result.curve:
        quantities.update(slope=result.curve.slope, midpoint=result.curve.midpoint)
    return quantities


def _exact(quantity: Fraction | float | None) -> Value | None:
    if quantity is None or isinstance(quantity, bool):
        return quantity
    if isinstance(quantity, float) and math.isinf(quantity):
        return _UNBOUNDED if quantity > 0 else -_UNBOUNDED
    return stats.fraction(quantity)


def _height(curve: FittedCurve, x: Fraction) -> Fraction | None:
    if curve.slope is None or curve.midpoint is None:
        return None
    return stats.fraction(stats.logistic_curve(x, slope=curve.slope, midpoint=curve.midpoint))
