"""What is reported beside an estimate, never in its place: group means, missing-data checks, subgroups."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.estimand import Estimate, Layout
from prereg.plan.expression import TRUTH, Expression
from prereg.plan.results import Result
from prereg.plan.schema import Plan, show
from prereg.plan.selection import fill
from prereg.plan.vector import Groups, Mask, Vector

MAX_SUBGROUPS = 200


def describe(plan: Plan, layout: Layout, outcome: Vector, estimate: Estimate, result: Result) -> None:
    hypothesis, frame = layout.hypothesis, layout.frame
    assert hypothesis.outcome
    if hypothesis.compared:
        groups, seen = Groups(layout.labels, len(layout.weights)), estimate.observations
        means, sizes = groups.means(seen), groups.sums(seen.known.astype(np.int64)).tolist()
        result.groups = [
            {"level": name, "weight": layout.weights[label], "n": sizes[label], "mean": means.at(label)}
            for label, name in enumerate(layout.names)
        ]
    if plan.status and plan.status.imputed and plan.status.outcome in plan.sources(hypothesis.outcome):
        measured = frame.among(plan.status.column, plan.status.measured)[layout.rows]
        result.success_only = layout.estimate(outcome._replace(known=outcome.known & measured)).value
    if result.missing_rows and not layout.unplaced and (limits := _range(plan, hypothesis.outcome)):
        raising = np.array([weight > 0 for weight in layout.weights])[layout.row_labels]
        result.bounds = [
            layout.estimate(fill(fill(outcome, ~outcome.known, low), ~outcome.known & raising, high)).value
            for low, high in (limits[::-1], limits)
        ]
    if hypothesis.simple_effects or hypothesis.subgroups:
        complete = estimate.units.known[layout.of_rows().ids]
        if hypothesis.simple_effects:
            split, values = _split(layout, outcome, estimate, complete, hypothesis.simple_effects)
            stable = "stable nonnegative" if min(values, default=0) >= 0 else "stable nonpositive"
            mixed = min(values, default=0) < 0 < max(values, default=0)
            result.simple_effects = {
                **split,
                "label": "not estimable" if len(values) < 2 else "discordant" if mixed else stable,
            }
        for name in hypothesis.subgroups:
            split, values = _split(layout, outcome, estimate, complete, name)
            material = min(max(values, default=0), -min(values, default=0)) >= (hypothesis.reversal or 0)
            result.subgroups.append({**split, "material_reversal": material})


def _range(plan: Plan, outcome: Expression) -> tuple[Fraction, Fraction] | None:
    if outcome.kind == TRUTH:
        return Fraction(0), Fraction(1)
    column = plan.contract.get(str(outcome.tree.value)) if outcome.tree.op == "name" else None
    if column and column.levels:
        return Fraction(min(column.levels)), Fraction(max(column.levels))
    return (column.min, column.max) if column and column.min is not None and column.max is not None else None


def _split(
    layout: Layout, outcome: Vector, estimate: Estimate, complete: Mask, name: str
) -> tuple[dict[str, Any], list[Fraction]]:
    """The estimate at each level of a column, from the units that the main estimate uses."""
    frame, estimates = layout.frame, []
    groups = frame.groups(name)
    levels = Groups(groups.ids[layout.rows], groups.size)
    found = np.flatnonzero(levels.counts())
    if len(found) > MAX_SUBGROUPS:
        message = (
            f"{frame.files()}: {name} has {len(found):,} values, and at most {MAX_SUBGROUPS} subgroups are reported"
        )
        raise TableError(message, "group them in a derived column, with `prereg amend`")
    inner = layout.of_rows(1)
    inner_levels, inner_complete = inner.pick(levels.ids), inner.pick(complete)
    # Where the column splits no innermost group, their contrasts can be used again.
    intact = bool(layout.stages) and (name in layout.hypothesis.within or (inner_levels[inner.ids] == levels.ids).all())
    for index, row in zip(found, levels.pick(layout.rows)[found], strict=True):
        if intact:
            value, units = layout.average(estimate.contrasts, inner_complete & (inner_levels == index))
        else:
            value, _, _, units = layout.estimate(outcome, complete & (levels.ids == index))
        if (level := frame.columns[name].at(row)) is not None:
            estimates.append({"level": show(level), "estimate": value, "n": int(units.known.sum())})
    values = [each["estimate"] for each in estimates]
    return {"column": name, "estimates": estimates}, [value for value in values if isinstance(value, Fraction)]
