"""Renders one result for report.md: its row in the table, and its details."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import UNSET

from prereg.plan.report.markup import cell, escaped, paragraph, table
from prereg.plan.report.model_markdown import (
    model_facts,
    model_test_figures,
    ratio_beside,
    tested_value,
)
from prereg.plan.report.model_schema import ModelFigures
from prereg.plan.report.remarks import AMENDED_RESULT
from prereg.plan.report.result_schema import (
    AnyTestFigures,
    Breakdown,
    Ends,
    FittedCurve,
    MethodFigures,
    RankFigures,
    ReportedInterval,
    ReportedResult,
    TFigures,
    TostFigures,
)
from prereg.plan.spec.conventions import FIRST_ALGORITHM

_REVERSALS = {
    True: "**material reversal**",
    False: "no material reversal",
    None: "too few to compare",
}


def result_row(result: ReportedResult) -> list[str]:
    estimate, interval = _with_interval(result.estimate, result.interval)
    if isinstance(result.test, ModelFigures):
        estimate += ratio_beside(result.test)
        if result.test.ratio:
            interval += " on the log scale"
    p = _p_value(result.p, result.alpha)
    adjusted_p = _p_value(result.adjusted_p, result.alpha)
    n = f"{result.n:,} ({result.n_of})" if result.n else ""
    if result.threshold is not UNSET:
        p = _p_value(result.p, result.threshold)
        threshold = cell(result.threshold, result.p)
        return [result.id, estimate, interval, p, threshold, n, result.label]
    return [result.id, estimate, interval, p, adjusted_p, n, result.label]


def _p_value(p: float | None, alpha: float | None) -> str:
    return "< 1e-300" if p == 0 else cell(p, alpha)


def _with_interval(estimate: float | None, interval: Ends | None) -> tuple[str, str]:
    """Return an estimate and its interval, to the same digits."""
    if interval is None:
        return cell(estimate), ""
    numbers = (estimate, interval.low, interval.high)
    low = cell(interval.low, *numbers) or "-inf"
    high = cell(interval.high, *numbers) or "inf"
    span = f"{low} to {high}"
    if isinstance(interval, ReportedInterval):
        span += f" ({100 * interval.level:.6g}%)"
    return cell(estimate, *numbers), span


def details(result: ReportedResult, algorithm: str) -> Iterator[str]:
    yield f"### {escaped(result.id)}"
    yield paragraph(result.statement)
    facts = [
        *_inference_facts(result),
        *_sample_facts(result, algorithm),
        *_facts_beside(result, algorithm),
    ]
    yield "\n".join(f"- {fact}" for fact in facts)

    means = [group.mean for group in result.groups]
    groups = []
    for group in result.groups:
        groups.append((group.level, group.weight, group.n, cell(group.mean, *means)))
    yield table(("Group", "Weight", "n", "Mean"), groups)

    if result.curve:
        points = []
        for point in result.curve.points:
            points.append((str(point.x).removesuffix(".0"), point.successes, point.trials))
        yield table((escaped(result.curve.x), "Successes", "Trials"), points)


def _inference_facts(result: ReportedResult) -> Iterator[str]:
    amended = AMENDED_RESULT[result.amended] if result.amended else ""
    verdict = f"{result.role.capitalize()}{amended}; {result.label}"
    if result.note:
        verdict += f": {escaped(result.note.removeprefix('not estimable: '))}"
    yield verdict
    if result.test:
        test = f"Test: {result.test.test_name}, {_figures(result.test)}"
        if isinstance(result.test, ModelFigures) and result.test.null:
            test += f", against {tested_value(result.test)}"
        elif result.null is not UNSET:
            test += f", against {cell(result.null)}"
        test += f"; alpha {cell(result.alpha)}"
        if result.family:
            test += f", adjusted in the family {escaped(result.family)}"
        yield test
    if isinstance(result.test, ModelFigures):
        yield from model_facts(result.test)
    if result.interval:
        yield f"Interval: {result.interval.method}, not adjusted for multiplicity"
    if result.standard_error:
        yield f"Standard error: {cell(result.standard_error)}"
    if result.standardized:
        yield f"Effect size: {result.standardized.measure} = {cell(result.standardized.value)}"


def _figures(test: AnyTestFigures) -> str:
    if isinstance(test, ModelFigures):
        return model_test_figures(test)
    if isinstance(test, TFigures):
        return f"{test.alternative}, t = {cell(test.t)}, df = {cell(test.df)}"
    if isinstance(test, TostFigures):
        reference = "by score tests" if test.df is None else f"df = {cell(test.df)}"
        return f"margin {cell(test.margin)}, {reference}"
    if isinstance(test, RankFigures):
        return f"{test.alternative}, {escaped(test.method)}, statistic {cell(test.statistic)}"
    if isinstance(test, MethodFigures):
        return f"{test.alternative}, {escaped(test.method)}"
    counted = "arrangements" if test.exact else f"random draws (seed {test.seed})"
    return f"{test.alternative}, {test.count:,} of {test.total:,} {counted} as extreme"


def _sample_facts(result: ReportedResult, algorithm: str) -> Iterator[str]:
    if result.rows not in (0, result.n) or result.clusters:
        clusters = f" in {result.clusters:,} clusters" if result.clusters else ""
        yield f"n = {result.n:,} ({escaped(result.n_of)}){clusters}, from {result.rows:,} rows"
    if result.missing_rows and not result.incomplete and algorithm != FIRST_ALGORITHM:
        rows = f"Rows left out for lack of a value: {result.missing_rows:,}"
        yield f"{rows}; further units left out: 0"
    elif result.missing_rows or result.incomplete:
        why = "in all, for that or for lack of a row"
        if algorithm == FIRST_ALGORITHM:  # Released reports keep their bytes.
            why = "as incomplete"
        yield (
            f"Rows with no value: {result.missing_rows:,}; "
            f"units left out {why}: {result.incomplete:,}"
        )


def _facts_beside(result: ReportedResult, algorithm: str) -> Iterator[str]:
    if result.bounds and None not in result.bounds:
        bounds = " to ".join(cell(bound, *result.bounds) for bound in result.bounds)
        yield f"Worst-case bounds over the rows with no value: {bounds}"
    if result.success_only is not None:
        yield f"Measured values only (a diagnostic, open to selection): {cell(result.success_only)}"
    if result.simple_effects:
        by_level = _by_level(result.simple_effects, algorithm)
        yield f"Simple effects {by_level}: {result.simple_effects.label}"
    for subgroups in result.subgroups:
        fact = f"Subgroups {_by_level(subgroups, algorithm)}"
        if subgroups.material_reversal is not UNSET:
            fact += f": {_REVERSALS[subgroups.material_reversal]}"
        yield fact
    if result.curve and result.curve.slope is not None:
        yield from _curve_facts(result.curve)


def _by_level(breakdown: Breakdown, algorithm: str) -> str:
    colon = "" if algorithm == FIRST_ALGORITHM else ":"  # Released reports keep their bytes.
    levels = []
    for row in breakdown.estimates:
        estimate = cell(row.estimate) or "not estimable"
        levels.append(f"{escaped(row.level)}{colon} {estimate}, n = {row.n:,}")
    return f"by {escaped(breakdown.column)} ({'; '.join(levels)})"


def _curve_facts(curve: FittedCurve) -> Iterator[str]:
    ends = None if curve.slope_interval is UNSET else curve.slope_interval
    slope, span = _with_interval(curve.slope, ends)
    if span:
        slope += f" ({span})"
    yield f"Logistic fit ({curve.fit}); the estimate is its midpoint"
    yield f"Slope {slope}; AIC {cell(curve.aic) or '-inf'}"
