"""Runs a plan: contract, exclusions, each hypothesis, families, then criteria and decisions."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from prereg import stats
from prereg.model.errors import TableError
from prereg.plan.engine import contract, inference
from prereg.plan.engine.conclusions import NOT_ESTIMABLE, Result, conclude
from prereg.plan.engine.decisions import decide
from prereg.plan.engine.estimand import Estimate, Layout
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.selection import select
from prereg.plan.engine.sensitivity import describe
from prereg.plan.engine.vector import Mask, Vector
from prereg.plan.spec.schema import Plan, Variant
from prereg.tables import Table


def analyse(plan: Plan, tables: Sequence[Table]) -> dict[str, Any]:
    frame = contract.read(plan, tables)
    try:
        kept, account = select(plan, frame)
        return {**account, **findings(plan, frame, kept)}
    except OverflowError:
        message = f"{frame.files()}: an expression of the plan gives a number that is too large to work with"
        raise TableError(message, "look for a wild value in the table; " + contract.MEND) from None


def findings(plan: Plan, frame: Frame, kept: Mask) -> dict[str, Any]:
    results: list[Result] = []
    for name, hypothesis in plan.hypotheses.items():
        if hypothesis.elsewhere:
            results.append(
                Result(name, name, hypothesis.statement, hypothesis.role, note=hypothesis.elsewhere)
            )
            continue
        where = (
            frame.value(hypothesis.where) if hypothesis.where else Vector(kept, frame.everything())
        )
        rows = Vector(kept & where.true(), where.known | ~kept)
        expressions = [plan.hypotheses[member].outcome for member in hypothesis.mean_of or [name]]
        outcomes = [frame.value(expression) for expression in expressions if expression]
        results += [
            _result(plan, frame, rows, outcomes, results, variant)
            for variant in plan.variants(name)
        ]
    conclude(plan, results)
    return {"hypotheses": results, **decide(plan, results)}


def _result(
    plan: Plan,
    frame: Frame,
    rows: Vector,
    outcomes: Sequence[Vector],
    earlier: Sequence[Result],
    variant: Variant,
) -> Result:
    layout = Layout(frame, plan.hypotheses[variant.hypothesis], variant, rows)
    taken = [outcome.take(layout.rows).whole() for outcome in outcomes]
    result, estimate = measure(plan, variant, layout, taken, earlier)
    if estimate:
        describe(plan, layout, taken[0], estimate, result)
    return result


def measure(
    plan: Plan,
    variant: Variant,
    layout: Layout,
    outcomes: Sequence[Vector],
    earlier: Sequence[Result],
) -> tuple[Result, Estimate | None]:
    """The estimate, test and interval of one result."""
    hypothesis, seeds, estimate = layout.hypothesis, (plan.seed, *variant.seed_parts), None
    result = Result(
        variant.id,
        variant.hypothesis,
        hypothesis.statement,
        hypothesis.role,
        alpha=hypothesis.alpha,
    )
    result.n_of = (
        "trials"
        if hypothesis.curve
        else ", ".join(hypothesis.within[:1] or hypothesis.unit) or "rows"
    )
    result.missing_rows = layout.unplaced + int(
        (~np.logical_and.reduce([each.known for each in outcomes])).sum()
    )
    try:
        if hypothesis.curve:
            inference.fit_curve(layout, outcomes[0], seeds, result)
        elif hypothesis.mean_of:
            values = [other.estimate for other in earlier if other.hypothesis in hypothesis.mean_of]
            if None in values:
                raise stats.NotEstimable("not estimable: one of its members is not")
            result.estimate = sum(filter(None, values), Fraction(0)) / len(values)
            contrasts = [plan.hypotheses[member].contrast for member in hypothesis.mean_of]
            inference.infer_jointly(
                layout, list(zip(contrasts, outcomes, strict=True)), seeds, result
            )
        else:
            estimate = layout.estimate(outcomes[0])
            known = estimate.units.known
            result.estimate, result.n, result.incomplete = (
                estimate.value,
                int(known.sum()),
                int((~known).sum()),
            )
            if hypothesis.cluster:
                result.clusters = int(np.count_nonzero(np.bincount(layout.clusters[known])))
            if estimate.value is None:
                raise stats.NotEstimable(
                    "not estimable: no complete unit, or a group with no value"
                )
            inference.infer(layout, estimate, seeds, result)
    except stats.NotEstimable as error:
        only_interval = result.estimate is not None and (
            result.p is not None or not hypothesis.alpha
        )
        result.note = (
            error.message.replace(NOT_ESTIMABLE, "no interval") if only_interval else error.message
        )
    return result, estimate
