"""The part of a plan that a run on dummy labels can be held to."""

from __future__ import annotations

from collections.abc import Set

from msgspec.structs import replace

from prereg.plan.spec.schema import Plan


def for_dummy_labels(plan: Plan) -> Plan:
    """Return the plan without its grid, if some part of that has only some of the conditions.

    Dummy labels deal every condition to every group, so they would never fit such a grid.
    """
    for part in plan.design.parts.values():
        if not part.levels.keys().isdisjoint(plan.hidden_columns):
            return _without_grid(plan)
    return plan


def for_made_up_values(plan: Plan, columns: Set[str]) -> Plan:
    """Return the plan without the demands that only the true values of these columns could meet.

    A made-up value fits its own column, but not the rest of its row, and may be a divisor of 0.
    """
    if not columns:
        return plan
    contract = dict(plan.contract)
    for name, column in contract.items():
        if not columns.isdisjoint([name, *column.per]):
            contract[name] = replace(column, per=())
    conventions = replace(plan.conventions, undefined="becomes-missing")
    plan = replace(plan, contract=contract, conventions=conventions)

    if plan.status and not columns.isdisjoint([plan.status.column, plan.status.outcome]):
        plan = replace(plan, status=None)
    if plan.rerun and not columns.isdisjoint(plan.sources(plan.rerun.when)):
        plan = _with_first_attempts(plan)
    if not columns.isdisjoint(plan.design.cells):
        plan = _without_grid(plan)
    return plan


def _without_grid(plan: Plan) -> Plan:
    return replace(plan, design=replace(plan.design, cells=(), parts={}))


def _with_first_attempts(plan: Plan) -> Plan:
    """Return the plan with one attempt counting, whether or not it seems to have failed."""
    assert plan.rerun
    return replace(plan, rerun=replace(plan.rerun, attempts=1))
