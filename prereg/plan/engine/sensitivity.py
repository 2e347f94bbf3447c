"""What is reported beside an estimate, never in its place: group means, missing-data checks, subgroups."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.conclusions import NOT_ESTIMABLE, Result
from prereg.plan.engine.estimand import Estimate, Layout
from prereg.plan.engine.selection import fill
from prereg.plan.engine.vector import Groups, Mask, Vector
from prereg.plan.spec.expression import TRUTH, Expression
from prereg.plan.spec.schema import Plan, show

MAX_SUBGROUPS = 200


def describe(
    plan: Plan, layout: Layout, outcome: Vector, estimate: Estimate, result: Result
) -> None:
    hypothesis, frame = layout.hypothesis, layout.frame
    assert hypothesis.outcome
    complete = estimate.units.known[layout.of_rows().ids]
    result.rows = int(np.count_nonzero(complete & outcome.known))
    if hypothesis.compared:
        result.groups = _groups(layout, estimate, complete)
    sources = plan.sources(hypothesis.outcome)
    # A summary has mixed imputed values into the measured rows already.
    summarised = any(rule.per for name, rule in plan.derived.items() if name in sources)
    if plan.status and plan.status.imputed and plan.status.outcome in sources and not summarised:
        measured = frame.among(plan.status.column, plan.status.measured)[layout.rows]
        result.success_only = layout.estimate(
            outcome._replace(known=outcome.known & measured)
        ).value
    if (
        result.missing_rows
        and not layout.unplaced
        and (limits := outcome_range(plan, hypothesis.outcome))
    ):
        raising = np.array([weight > 0 for weight in layout.weights])[layout.row_labels]
        result.bounds = [
            layout.estimate(
                fill(fill(outcome, ~outcome.known, low), ~outcome.known & raising, high)
            ).value
            for low, high in (limits[::-1], limits)
        ]
    if hypothesis.simple_effects:
        split, values = _split(layout, outcome, estimate, complete, hypothesis.simple_effects)
        stable = "stable nonnegative" if min(values, default=0) >= 0 else "stable nonpositive"
        label = (
            NOT_ESTIMABLE
            if len(values) < 2
            else "discordant"
            if min(values) < 0 < max(values)
            else stable
        )
        result.simple_effects = {**split, "label": label}
    for name in hypothesis.subgroups:
        split, values = _split(layout, outcome, estimate, complete, name)
        material = (
            min(max(values), -min(values)) >= (hypothesis.reversal or 0)
            if len(values) > 1
            else None
        )
        result.subgroups.append({**split, "material_reversal": material})


def _groups(layout: Layout, estimate: Estimate, complete: Mask) -> list[dict[str, Any]]:
    """Each level's mean, from the same units and in the same stages as the estimate, so that they add up to it."""
    count, groups = len(layout.weights), []
    used = estimate.observations.known & (
        layout.assigned.any(complete) if layout.assigned else complete
    )
    sizes = np.bincount(layout.labels[used], minlength=count).tolist()
    present = layout.of_rows(1).pick(complete)
    for label, name in enumerate(layout.names):
        means = estimate.means.take(slice(label, None, count))
        mean = layout.average(means, present & means.known)[0] if layout.stages else means.at(0)
        groups.append(
            {"level": name, "weight": layout.weights[label], "n": sizes[label], "mean": mean}
        )
    return groups


def outcome_range(plan: Plan, outcome: Expression) -> tuple[Fraction, Fraction] | None:
    if outcome.kind == TRUTH:
        return Fraction(0), Fraction(1)
    column = plan.contract.get(str(outcome.tree.value)) if outcome.tree.op == "name" else None
    if column and column.levels:
        return Fraction(min(column.levels)), Fraction(max(column.levels))
    return (
        (column.min, column.max)
        if column and column.min is not None and column.max is not None
        else None
    )


def _split(
    layout: Layout, outcome: Vector, estimate: Estimate, complete: Mask, name: str
) -> tuple[dict[str, Any], list[Fraction]]:
    """The estimate at each level of a column, from the units that the main estimate uses."""
    frame, estimates = layout.frame, []
    groups = frame.groups(name)
    levels = Groups(groups.ids[layout.rows], groups.size)
    found = np.flatnonzero(levels.counts())
    if len(found) > MAX_SUBGROUPS:
        message = f"{frame.files()}: {name} has {len(found):,} values, and at most {MAX_SUBGROUPS} subgroups are reported"
        raise TableError(message, "group them in a derived column, with `prereg amend`")
    inner = layout.of_rows(1)
    inner_levels, inner_complete = inner.pick(levels.ids), inner.pick(complete)
    # Where the column splits no innermost group, their contrasts can be used again.
    intact = bool(layout.stages) and (
        name in layout.hypothesis.within or (inner_levels[inner.ids] == levels.ids).all()
    )
    for index, row in zip(found, levels.pick(layout.rows)[found], strict=True):
        if intact:
            value, units = layout.average(
                estimate.contrasts, inner_complete & (inner_levels == index)
            )
        else:
            value, *_, units = layout.estimate(outcome, complete & (levels.ids == index))
        if (level := frame.columns[name].at(row)) is not None:
            estimates.append({"level": show(level), "estimate": value, "n": int(units.known.sum())})
    values = [each["estimate"] for each in estimates]
    return {"column": name, "estimates": estimates}, [
        value for value in values if isinstance(value, Fraction)
    ]
