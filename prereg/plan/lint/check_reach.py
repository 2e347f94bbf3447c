"""Checks what a result can reach on the planned rows, given an overwhelming effect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

from prereg.model.problems import Problem, Severity
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.result import NOT_ESTIMABLE, Result
from prereg.plan.lint.check_independence import check_independence
from prereg.plan.report.result_schema import RandomizationFigures
from prereg.plan.spec.expression import show
from prereg.plan.spec.hypothesis import Estimand, Hypothesis
from prereg.plan.spec.schema import Plan

FEW_CLUSTERS = 20
DESCRIBE_ROWS = (
    "describe the rows with `cells`, `unique`, and the columns' `levels`, `count` and `per`"
)


def check_reach(plan: Plan, layout: Layout, best: Result) -> Iterator[Problem]:
    """Yield what stands between a result in its best case and a sound conclusion."""
    hypothesis = plan.hypotheses[best.hypothesis_name]
    if not _is_estimable(best):
        message = f"on the planned rows, {best.id} is {best.note}"
        key = ("hypotheses", best.hypothesis_name)
        yield plan.problem("never-estimable", key, message, DESCRIBE_ROWS)
        return
    yield from _check_significance(plan, hypothesis, best)
    yield from _check_interval(plan, hypothesis, best)
    yield from _check_count_known(plan, hypothesis.estimand)
    if hypothesis.test or hypothesis.interval:
        surest = next(check_independence(plan, layout), None)
        if surest:
            yield surest


def _is_estimable(best: Result) -> bool:
    # Whether a curve fits depends on the draw. Only its levels are a matter of design.
    if best.curve:
        return len(best.curve.points) >= 2
    return best.label != NOT_ESTIMABLE


def _with_units(best: Result) -> str:
    return f"with {best.independent_count:,} {'clusters' if best.clusters else 'units'}"


def _severity(hypothesis: Hypothesis) -> Severity:
    return "error" if hypothesis.is_confirmatory else "warning"


def _check_significance(plan: Plan, hypothesis: Hypothesis, best: Result) -> Iterator[Problem]:
    if hypothesis.test is None or best.adjusted_p is None or best.significant:
        return
    adjusted = f" after adjustment in {best.family!r}" if best.family else ""
    yield plan.problem(
        "threshold-unreachable",
        ("hypotheses", best.hypothesis_name),
        f"{_with_units(best)}, {best.id} has p >= {float(best.adjusted_p):.4g}{adjusted}, "
        f"never below {show(hypothesis.test.alpha)}",
        "plan more units or draws, or a smaller family",
        _severity(hypothesis),
    )


def _check_interval(plan: Plan, hypothesis: Hypothesis, best: Result) -> Iterator[Problem]:
    interval = hypothesis.interval
    if interval is None:
        return
    key = ("hypotheses", best.hypothesis_name, "interval")
    if interval.method == "inverted" and best.p and best.p >= 1 - interval.level:
        percent = show(100 * interval.level)
        message = f"{_with_units(best)}, the {percent}% interval of {best.id} has no ends"
        hint = "plan more, or lower `level`"
        yield plan.problem("too-few-clusters", key, message, hint, _severity(hypothesis))
    if interval.method == "bootstrap" and best.independent_count < FEW_CLUSTERS:
        message = (
            f"{_with_units(best)}, the bootstrap interval of {best.hypothesis_name} "
            "covers less often than it says"
        )
        hint = f'use interval = "inverted", or plan at least {FEW_CLUSTERS}'
        yield plan.problem("too-few-clusters", key, message, hint, "warning")


def _check_count_known(plan: Plan, estimand: Estimand) -> Iterator[Problem]:
    name = estimand.cluster or next(iter(estimand.independent_unit), "")
    column = plan.contract.get(name)
    if column is None or column.size() or column.per or name in plan.design.unique:
        return
    message = f"the plan does not say how many values {name} has, so the checks assume the best"
    yield plan.problem("count-unknown", ("columns", name), message, "give it a `count`", "warning")


def check_criteria_reach(plan: Plan, best_results: Sequence[Result]) -> Iterator[Problem]:
    """Yield a problem for each criterion that asks for a smaller p than a count can give."""
    least_p = {}
    for best in best_results:
        if isinstance(best.figures, RandomizationFigures) or best.least_p is not None:
            for owner in (best.id, best.hypothesis_name):
                least_p[f"{owner}.p"] = best.p
                least_p[f"{owner}.adjusted_p"] = best.adjusted_p

    for name, criterion in plan.criteria.items():
        for node in criterion.tree.walk():
            if node.op not in ("<", "<="):
                continue
            subject, limit = node.args
            p = least_p.get(str(subject.value))
            if subject.op != "name" or not p or not isinstance(limit.value, Fraction):
                continue
            can_be_met = p < limit.value if node.op == "<" else p <= limit.value
            if not can_be_met:
                message = f"{name} can never be met: {subject.value} is at least {float(p):.4g}"
                hint = "plan more units or draws"
                yield plan.problem("threshold-unreachable", ("criteria", name), message, hint)
