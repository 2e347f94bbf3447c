"""Finds tests and intervals that would take related rows for independent evidence."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.problems import Problem
from prereg.plan.engine.estimand import Layout
from prereg.plan.engine.vector import Groups
from prereg.plan.spec.schema import Plan
from prereg.stats.wide import Array


def check_independence(plan: Plan, layout: Layout, name: str) -> Iterator[Problem]:
    """The surest first. Only what the design proves is an error."""
    hypothesis, frame, design = plan.hypotheses[name], layout.frame, plan.design
    # A permutation shuffles observations inside its strata; the others take whole clusters or units as independent.
    shuffles = hypothesis.test == "permutation"
    units = layout.of_rows(0).ids if shuffles else layout.clusters[layout.of_rows().ids]
    strata = [layout.of_rows().ids] if shuffles and layout.stages else []

    def ids(*columns: str) -> Array:
        return frame.groups(*columns).ids[layout.rows]

    def distinct(*columns: Array) -> int:
        return Groups.crossing(len(layout.rows), [Groups.of(each) for each in columns]).size

    def problem(shared: str, why: str, sure: bool) -> Problem:
        hint = f"name {shared} in `unit`, `cluster` or first in `within`; if it is a fixed factor, list its levels"
        hint = (
            'a curve has no interval for such rows; set interval = "none"'
            if hypothesis.curve
            else hint
        )
        message = f"{name} takes rows as independent, but {why}"
        return plan.problem(
            "rows-not-independent",
            ("hypotheses", name),
            message,
            hint,
            sure and hypothesis.role == "confirmatory",
        )

    assigned = {column: declared.per for column, declared in plan.contract.items()}
    if plan.blinding and plan.blinding.unit in plan.contract:
        for blinded in plan.blinding.columns:
            assigned |= dict.fromkeys((blinded.column, *blinded.attributes), (plan.blinding.unit,))
    for column in hypothesis.compared:
        if (per := assigned.get(column)) and distinct(ids(*per), units) > distinct(ids(*per)):
            yield problem(
                " and ".join(per), f"{column} is the same for a whole {' and '.join(per)}", True
            )

    group = (
        ids(hypothesis.curve)
        if hypothesis.curve
        else layout.row_labels
        if hypothesis.between or shuffles
        else 0 * units
    )
    unlisted = {
        key: column
        for key, column in plan.contract.items()
        if not column.levels and column.type != "boolean"
    }
    identifiers = [key for key, column in unlisted.items() if column.count or column.type == "text"]
    for key in dict.fromkeys([*identifiers, *unlisted]):
        if key in (*hypothesis.compared, hypothesis.curve) or not (
            key in design.unique or unlisted[key].count
        ):
            continue
        values = ids(key)
        if distinct(values, units) > distinct(units) or (
            strata and distinct(values, *strata) == distinct(*strata)
        ):
            continue  # it varies inside a unit, or is a stratum
        if distinct(values, group, *strata) < distinct(group, units):
            yield problem(
                key, f"several share one {key}", key in identifiers and key in design.unique
            )
        elif key in identifiers and distinct(values, *strata) < distinct(units):
            yield problem(key, f"one {key} is in several of the groups compared", False)
    if not (design.unique or hypothesis.unit or hypothesis.within or hypothesis.cluster):
        for key in (key for key in identifiers if key not in hypothesis.compared):
            message = (
                f"{name} takes rows as independent, but nothing keeps one {key} from having several"
            )
            yield plan.problem(
                "rows-not-independent",
                ("design",),
                message,
                f"name {key} in `unique` or `unit`",
                False,
            )
