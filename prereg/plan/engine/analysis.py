"""Runs a plan from its tables to its report."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.model.errors import TableError
from prereg.model.stages import LabelKind
from prereg.plan.engine.conclusions import conclude
from prereg.plan.engine.decisions import decide
from prereg.plan.engine.diagnostics import add_diagnostics
from prereg.plan.engine.frame import MEND, Frame
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.measurement import measure
from prereg.plan.engine.read_frame import read_frame
from prereg.plan.engine.result import Result
from prereg.plan.engine.selection import select
from prereg.plan.engine.vector import Mask, Vector
from prereg.plan.report.report_schema import FORMAT, Report
from prereg.plan.spec.hypothesis import Estimand
from prereg.plan.spec.schema import Plan
from prereg.tables import Table

_DUMMY_WARNING = (
    "DUMMY LABELS: THESE NUMBERS MEAN NOTHING. The study is still blind, so conditions were given "
    "to the rows at random. This report shows only that the registered analysis runs."
)


def analyse(plan: Plan, tables: Sequence[Table], title: str, labels: LabelKind) -> Report:
    """Return the report of a plan, or raise TableError if the tables break its contract."""
    # 1. Read the declared columns.
    frame = read_frame(plan, tables)
    try:
        # 2. Hold the rows to the contract, and apply reruns and exclusions.
        selection = select(plan, frame)

        # 3. Estimate and test each hypothesis.
        results: list[Result] = []
        for name in plan.hypotheses:
            results.extend(_results_of(plan, name, frame, selection.kept, results))

        # 4. Adjust within families, and give the labels.
        conclude(plan, results)

        # 5. Go through the criteria, the gates and the decision table.
        decisions = decide(plan, results)
    except OverflowError:
        raise TableError(
            f"{frame.files()}: an expression of the plan gives a number that is too large "
            "to work with",
            "look for a wild value in the table; " + MEND,
        ) from None

    return Report(
        format=FORMAT,
        algorithm=plan.algorithm,
        title=title,
        labels=labels,
        warning=_DUMMY_WARNING if labels == "dummy" else None,
        sample=selection.sample,
        exclusions=selection.exclusions,
        statuses=selection.statuses,
        hypotheses=[result.reported() for result in results],
        criteria=decisions.criteria,
        gates=decisions.gates,
        decisions=decisions.rows,
        decision=decisions.chosen,
    )


def _results_of(
    plan: Plan, name: str, frame: Frame, kept: Mask, earlier: Sequence[Result]
) -> list[Result]:
    hypothesis = plan.hypotheses[name]
    if hypothesis.elsewhere:
        return [Result(name, name, hypothesis, note=hypothesis.elsewhere)]

    picked = _picked_rows(hypothesis.estimand, frame, kept)
    outcomes = []
    for member in hypothesis.estimand.mean_of or (name,):
        expression = plan.hypotheses[member].estimand.outcome
        assert expression
        outcomes.append(frame.value(expression))

    results = []
    for variant in plan.variants(name):
        layout = Layout(frame, hypothesis.estimand, variant, picked)
        own_outcomes = [outcome.take(layout.rows).whole() for outcome in outcomes]
        result, estimate = measure(plan, layout, own_outcomes, earlier)
        if estimate:
            add_diagnostics(plan, layout, own_outcomes[0], estimate, result)
        results.append(result)
    return results


def _picked_rows(estimand: Estimand, frame: Frame, kept: Mask) -> Vector:
    """Return whether each row is to be used. An excluded row is known not to be."""
    if estimand.where is None:
        return Vector.complete(kept)
    where = frame.value(estimand.where)
    return Vector(kept & where.true(), where.known | ~kept)
