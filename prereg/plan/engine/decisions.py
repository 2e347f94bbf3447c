"""Criteria, gates and the decision table. What could not be computed is neither met nor failed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from prereg import stats
from prereg.plan.engine.conclusions import Result
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.vector import Vector
from prereg.plan.spec.expression import COMPARISONS, Node, Value
from prereg.plan.spec.load_plan import result_fields
from prereg.plan.spec.schema import Plan

_UNBOUNDED = Fraction(10**400)  # beyond any threshold, for the open end of an interval


def decide(plan: Plan, results: Sequence[Result]) -> dict[str, Any]:
    scope = _scope(plan, results)
    truths = with_gates(
        plan, {name: evaluate(criterion.tree, scope) for name, criterion in plan.criteria.items()}
    )
    criteria = []
    for name, criterion in plan.criteria.items():
        value = (
            evaluate(criterion.tree.args[0], scope).at(0)
            if criterion.tree.op in COMPARISONS
            else None
        )
        criteria.append(
            {"id": name, "rule": criterion.text, "value": value, "met": truths[name].at(0)}
        )
    gates, reached, open_to = [], True, dict[str, bool]()
    for name, members in plan.gates.items():
        passed = truths[name].at(0)
        status = {True: "passed", False: "failed", None: "undetermined"}[
            None if passed is None else bool(passed)
        ]
        gates.append(
            {"id": name, "criteria": list(members), "status": status if reached else "not reached"}
        )
        for used in (used for member in members for used in plan.criteria[member].tree.names()):
            open_to.setdefault(used if used in scope.curves else used.rpartition(".")[0], reached)
        reached = bool(passed)
    for result in results:
        gated = [open_to[name] for name in (result.id, result.hypothesis) if name in open_to]
        if gated and not any(gated):
            result.label = "not reached"
    decisions = [
        {"decision": name, "when": when.text, "applies": evaluate(when.tree, Scope(truths)).at(0)}
        for name, when in plan.decisions.items()
    ]
    chosen = [row["decision"] for row in decisions if row["applies"]]
    return {
        "criteria": criteria,
        "gates": gates,
        "decisions": decisions,
        "decision": chosen[0] if len(chosen) == 1 else None,
    }


def with_gates(plan: Plan, criteria: Mapping[str, Vector]) -> dict[str, Vector]:
    """A gate is true if its criteria and those of every gate before it are."""
    truths, needed = dict(criteria), list[str]()
    for name, members in plan.gates.items():
        needed += members
        truths[name] = evaluate(
            Node("and", tuple(Node("name", value=each) for each in needed)), Scope(criteria)
        )
    return truths


def _scope(plan: Plan, results: Sequence[Result]) -> Scope:
    values: dict[str, list[Value | None]] = {}
    for result in results:
        parts = {**(result.interval or {}), **(result.curve or {})}
        for field in result_fields(plan.hypotheses[result.hypothesis]):
            for name in {result.id, result.hypothesis}:
                values.setdefault(f"{name}.{field}", []).append(
                    _exact(getattr(result, field, parts.get(field)))
                )
    curves = {result.id: partial(_height, result.curve) for result in results if result.curve}
    return Scope({name: Vector.of(found) for name, found in values.items()}, curves=curves)


def _exact(value: Any) -> Value | None:
    if isinstance(value, float) and math.isinf(value):
        return _UNBOUNDED if value > 0 else -_UNBOUNDED
    return value if value is None or isinstance(value, bool) else stats.fraction(value)


def _height(curve: Mapping[str, Any], x: Fraction) -> Fraction | None:
    if curve["slope"] is None:
        return None
    return stats.fraction(stats.logistic_curve(x, slope=curve["slope"], midpoint=curve["midpoint"]))
