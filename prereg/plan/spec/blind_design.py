"""The part of a design that a run on dummy labels can be held to."""

from __future__ import annotations

from msgspec.structs import replace

from prereg.plan.spec.schema import Plan


def for_dummy_labels(plan: Plan) -> Plan:
    """Return the plan without its grid, if some part of that has only some of the conditions.

    Dummy labels deal every condition to every group, so they would never fit such a grid.
    """
    for part in plan.design.parts.values():
        if not part.levels.keys().isdisjoint(plan.hidden_columns):
            return replace(plan, design=replace(plan.design, cells=(), parts={}))
    return plan
