"""Tells from the plan alone whether an outcome has only two values."""

from __future__ import annotations

from fractions import Fraction
from itertools import product
from typing import NamedTuple

from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.spec.expression import (
    COMPARISONS,
    NUMBER,
    SUMMARIES,
    TEXT,
    TRUTH,
    Expression,
    Node,
)
from prereg.plan.spec.schema import Plan

_Values = frozenset[Fraction]  # empty if there are more than two, or the plan does not say

_UNKNOWN: _Values = frozenset()
_ZERO_AND_ONE: _Values = frozenset([Fraction(0), Fraction(1)])
_CONDITIONS = (*COMPARISONS, "and", "or", "not", "any of", "missing", "finite", "any", "all")


class YesNo(NamedTuple):
    """The two values of an outcome, such as -0.9 and 0.1 for `correct - 0.9`."""

    no: Fraction
    yes: Fraction

    def share(self, mean: Fraction) -> Fraction:
        """Return the share of yes that gives the outcome this mean."""
        return (mean - self.no) / (self.yes - self.no)


ZERO_OR_ONE = YesNo(Fraction(0), Fraction(1))


def yes_no(plan: Plan, outcome: Expression | None) -> YesNo | None:
    """Return the two values of an outcome, or None if it may have more."""
    values = _values(plan, outcome.tree) if outcome else _UNKNOWN
    if len(values) != 2:
        return None
    return YesNo(min(values), max(values))


def _values(plan: Plan, node: Node) -> _Values:
    if node.op in _CONDITIONS:
        return _ZERO_AND_ONE
    if node.op in (NUMBER, TRUTH):
        return frozenset([Fraction(node.value)])
    if node.op == "name":
        return _values_of_column(plan, str(node.value))
    if node.op in ("min", "max") and len(node.args) == 1:
        return _values(plan, node.args[0])
    if node.op == TEXT or node.op in SUMMARIES:
        return _UNKNOWN
    if node.op == "if":
        branches = [_values(plan, branch) for branch in node.args[1:]]
        return _at_most_two(set().union(*branches)) if all(branches) else _UNKNOWN
    return _results_of_operation(plan, node)


def _results_of_operation(plan: Plan, node: Node) -> _Values:
    results = set()
    for numbers in product(*(_values(plan, arg) for arg in node.args)):
        constants = tuple(Node(NUMBER, value=number) for number in numbers)
        try:
            result = evaluate(node._replace(args=constants), Scope({})).number_at(0)
        except OverflowError:
            return _UNKNOWN
        if result is not None:
            results.add(result)
    return _at_most_two(results)


def _values_of_column(plan: Plan, name: str) -> _Values:
    if name in plan.derived:
        return _values(plan, plan.derived[name].expression.tree)
    column = plan.contract[name]
    if column.kind == TRUTH:
        values = set(_ZERO_AND_ONE)
    elif column.kind == NUMBER and column.levels:
        values = {Fraction(level) for level in column.levels}
    elif column.type == "integer" and column.min is not None and column.max == column.min + 1:
        values = {column.min, column.min + 1}
    else:
        return _UNKNOWN
    if plan.status and plan.status.outcome == name:
        values.update(plan.status.imputed.values())
    return _at_most_two(values)


def _at_most_two(values: set[Fraction]) -> _Values:
    return frozenset(values) if len(values) <= 2 else _UNKNOWN
