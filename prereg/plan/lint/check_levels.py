"""Checks that every level which a plan names is one that its design has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.problems import Problem, Severity
from prereg.plan.engine.vector import Mask
from prereg.plan.preflight.synthetic_rows import SyntheticRows
from prereg.plan.spec.expression import Expression, Names, Value, show
from prereg.plan.spec.hypothesis import Estimand, levels_of
from prereg.plan.spec.schema import Plan


class _Use(NamedTuple):
    """A level of a column, and the key under [plan] that names it."""

    key: Names
    column: str
    level: Value


def check_levels(plan: Plan, rows: SyntheticRows) -> Iterator[Problem]:
    """Yield a problem for each level that no arm has, and each compared column without levels."""
    for name, hypothesis in plan.hypotheses.items():
        # The levels of a `mean_of` are those of its members, which are checked themselves.
        if not hypothesis.estimand.mean_of:
            yield from _check_compared(plan, rows, name, hypothesis.estimand)
    for key, expression in _expressions(plan):
        for use in _levels_in(key, expression):
            yield from _check_present(plan, rows, use, rows.frame.everything())
            if use.column not in plan.design.unique:
                yield from _check_listed(plan, use.column, "warning")


def _check_compared(
    plan: Plan, rows: SyntheticRows, name: str, estimand: Estimand
) -> Iterator[Problem]:
    picked = rows.possible(estimand.where).values
    for column in estimand.compared:
        yield from _check_listed(plan, column, "error")
        if estimand.pairs:
            key = ("hypotheses", name, "pairs", column)
            levels = list(estimand.pairs[column])
        else:
            key = ("hypotheses", name, "contrast", column)
            levels = levels_of(estimand.contrast[column])
        for level in levels:
            yield from _check_present(plan, rows, _Use(key, column, level), picked)


def _expressions(plan: Plan) -> Iterator[tuple[Names, Expression]]:
    """Yield each expression over rows, with its key."""
    if plan.rerun:
        yield ("rerun", "when"), plan.rerun.when
    for name, rule in plan.derived.items():
        yield ("derived", name), rule.expression
    for name, rule in plan.exclude.items():
        yield ("exclude", name), rule.expression
    for name, hypothesis in plan.hypotheses.items():
        estimand = hypothesis.estimand
        if hypothesis.model:
            for variable in hypothesis.model.formula.variables():
                yield ("hypotheses", name, "formula"), variable.expression
        elif estimand.outcome:
            yield ("hypotheses", name, "outcome"), estimand.outcome
        if estimand.where and not estimand.mean_of:
            yield ("hypotheses", name, "where"), estimand.where


def _levels_in(key: Names, expression: Expression) -> Iterator[_Use]:
    for node in expression.tree.walk():
        threshold = node.threshold()
        if node.op in ("==", "!=") and threshold and threshold.subject.op == "name":
            yield _Use(key, str(threshold.subject.value), threshold.constant)


def _check_listed(plan: Plan, column: str, severity: Severity) -> Iterator[Problem]:
    if column in plan.contract and plan.contract[column].is_free_text:
        message = f"{column} is compared but has no levels, so a misspelt value would go unnoticed"
        key = ("columns", column)
        yield plan.problem("levels-unlisted", key, message, "list its levels", severity)


def _check_present(plan: Plan, rows: SyntheticRows, use: _Use, picked: Mask) -> Iterator[Problem]:
    if not _can_occur(plan, rows, use, picked):
        yield plan.problem(
            "level-not-in-design",
            use.key,
            f"`{'.'.join(use.key)}` uses {use.column} = {show(use.level)}, "
            "which is in no arm of the design",
            "correct the level, or add it to the design",
        )


def _can_occur(plan: Plan, rows: SyntheticRows, use: _Use, picked: Mask) -> bool:
    declared = plan.contract.get(use.column)
    if declared is None:
        texts = rows.frame.columns[use.column].names
        return texts is None or use.level in texts or _copies_free_text(plan, use.column)
    if not declared.allows(use.level):
        return False
    # A column that the plan only counts has made-up values here.
    if use.column not in plan.design.cells or declared.count:
        return True
    return bool((picked & rows.frame.among(use.column, [use.level])).any())


def _copies_free_text(plan: Plan, derived: str) -> bool:
    """Return True if a derived column could copy text that the plan does not list."""
    sources = plan.sources(plan.derived[derived].expression)
    return any(plan.contract[name].is_free_text for name in sources & plan.contract.keys())
