"""What is reported beside an estimate, and never in its place.

That is each group's mean, the checks on missing data, and the breakdowns by a column.
"""

from __future__ import annotations

from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.effect_sizes import add_effect_sizes
from prereg.plan.engine.layout import Average, Estimate, Layout
from prereg.plan.engine.result import NOT_ESTIMABLE, Result, rounded
from prereg.plan.engine.threads import run_all
from prereg.plan.engine.vector import Mask, Vector, count
from prereg.plan.report.result_schema import (
    GroupMean,
    LevelEstimate,
    RankFigures,
    SimpleEffects,
    Stability,
    Subgroups,
)
from prereg.plan.spec.expression import TRUTH, Expression, show
from prereg.plan.spec.schema import Plan

MAX_SUBGROUPS = 200
_WITHOUT_EFFECT_SIZES = "1.1"  # the algorithm whose reports do not have them


class Range(NamedTuple):
    """The least and the greatest value that an outcome can take."""

    low: Fraction
    high: Fraction


class _Measured(NamedTuple):
    layout: Layout
    outcome: Vector
    estimate: Estimate
    complete: Mask  # the layout's rows whose group enters the estimate


class _ByLevel(NamedTuple):
    reported: list[LevelEstimate]
    exact: list[Fraction]  # without the levels that have no estimate


def add_diagnostics(
    plan: Plan, layout: Layout, outcome: Vector, estimate: Estimate, result: Result
) -> None:
    """Fill in all that a result reports beside its estimate."""
    complete = layout.used_rows(estimate)
    measured = _Measured(layout=layout, outcome=outcome, estimate=estimate, complete=complete)
    result.rows = count(complete & outcome.known)
    # A rank test of two values has given way to one of shares, whose estimate is one of means.
    if isinstance(result.figures, RankFigures):
        _add_group_means(measured, result)
        return
    if plan.algorithm != _WITHOUT_EFFECT_SIZES:
        add_effect_sizes(layout, estimate, result)
    jobs = [
        partial(_add_checks_on_missing_values, plan, measured, result),
        partial(_add_breakdowns, measured, result),
        partial(_add_group_means, measured, result),
    ]
    run_all(jobs, len(layout.rows))


def _add_group_means(measured: _Measured, result: Result) -> None:
    if measured.layout.estimand.compared:
        result.groups = _group_means(measured)


def _add_checks_on_missing_values(plan: Plan, measured: _Measured, result: Result) -> None:
    layout, outcome, _, _ = measured
    result.success_only = rounded(_without_imputed_values(plan, layout, outcome))
    if result.missing_rows and not layout.unplaced:
        result.bounds = _worst_case_bounds(plan, layout, outcome)


def _add_breakdowns(measured: _Measured, result: Result) -> None:
    breakdowns = result.hypothesis.breakdowns
    if breakdowns.simple_effects:
        column = breakdowns.simple_effects
        by_level = _by_level(measured, column)
        result.simple_effects = SimpleEffects(column, by_level.reported, _stability(by_level.exact))
    for column in breakdowns.subgroups:
        by_level = _by_level(measured, column)
        if breakdowns.reversal:
            reverses = _reverses(by_level.exact, breakdowns.reversal)
            result.subgroups.append(Subgroups(column, by_level.reported, reverses))
        else:
            result.subgroups.append(Subgroups(column, by_level.reported))


def _group_means(measured: _Measured) -> list[GroupMean]:
    """Return each group's mean, from the units and stages of the estimate, so that they add up."""
    layout, _, estimate, complete = measured
    complete_observations = layout.assigned.any(complete) if layout.assigned else complete
    used = estimate.observations.known & complete_observations
    sizes = np.bincount(layout.labels[used], minlength=len(layout.weights)).tolist()
    complete_groups = layout.innermost_groups_of_rows().pick(complete)

    groups = []
    for label, name in enumerate(layout.names):
        means = layout.means_of_label(estimate.means, label)
        if layout.stages:
            mean = layout.average(means, complete_groups & means.known).value
        else:
            mean = means.number_at(0)
        weight = rounded(layout.weights[label])
        groups.append(GroupMean(level=name, weight=weight, n=sizes[label], mean=rounded(mean)))
    return groups


def _without_imputed_values(plan: Plan, layout: Layout, outcome: Vector) -> Fraction | None:
    """Return the estimate from measured values alone, if the outcome has imputed ones."""
    assert layout.estimand.outcome
    status = plan.status
    sources = plan.sources(layout.estimand.outcome)
    if not status or not status.imputed or status.outcome not in sources:
        return None
    # A summary has mixed imputed values into the measured rows already.
    if any(plan.derived[name].per for name in sources & plan.derived.keys()):
        return None
    measured_rows = layout.frame.among(status.column, status.measured)[layout.rows]
    return layout.estimate(outcome.only(measured_rows)).value


def _worst_case_bounds(plan: Plan, layout: Layout, outcome: Vector) -> list[float | None] | None:
    """Return the lowest and highest estimate that the missing values could give."""
    assert layout.estimand.outcome
    limits = outcome_range(plan, layout.estimand.outcome)
    if limits is None:
        return None
    missing = ~outcome.known
    raises_estimate = np.array([weight > 0 for weight in layout.weights])[layout.row_labels]

    def bound(if_raising: Fraction, otherwise: Fraction) -> float | None:
        filled = outcome.filled(missing, otherwise).filled(missing & raises_estimate, if_raising)
        return rounded(layout.estimate(filled).value)

    return [bound(limits.low, limits.high), bound(limits.high, limits.low)]


def outcome_range(plan: Plan, outcome: Expression) -> Range | None:
    """Return the range of a condition, or of a column that declares its levels or both limits."""
    if outcome.kind == TRUTH:
        return Range(Fraction(0), Fraction(1))
    column = plan.contract.get(str(outcome.tree.value))
    if outcome.tree.op != "name" or column is None:
        return None
    if column.levels:
        return Range(Fraction(min(column.levels)), Fraction(max(column.levels)))
    if column.min is None or column.max is None:
        return None
    return Range(column.min, column.max)


def _stability(estimates: list[Fraction]) -> Stability:
    if len(estimates) < 2:
        return NOT_ESTIMABLE
    if min(estimates) >= 0:
        return "stable nonnegative"
    if max(estimates) <= 0:
        return "stable nonpositive"
    return "discordant"


def _reverses(estimates: list[Fraction], size: Fraction) -> bool | None:
    if len(estimates) < 2:
        return None
    return max(estimates) >= size and min(estimates) <= -size


def _by_level(measured: _Measured, column: str) -> _ByLevel:
    """Return the estimate at each level of a column, from the units of the main estimate."""
    layout, outcome, estimate, complete = measured
    frame = layout.frame
    levels = frame.slots(column).take(layout.rows)
    occurring = np.flatnonzero(levels.occupied())
    if len(occurring) > MAX_SUBGROUPS:
        raise TableError(
            f"{frame.files()}: {column} has {len(occurring):,} values, "
            f"and at most {MAX_SUBGROUPS} subgroups are reported",
            "group them in a derived column, with `prereg amend`",
        )

    # Where the column splits no innermost group, the groups' contrasts can be used again.
    innermost = layout.innermost_groups_of_rows()
    splits_groups = column not in layout.estimand.within and innermost.conflicts(levels.ids).any()
    level_of_group = innermost.pick(levels.ids)
    complete_groups = innermost.pick(complete)

    def average_at(level_id: int) -> Average:
        if layout.stages and not splits_groups:
            present = complete_groups & (level_of_group == level_id)
            return layout.average(estimate.contrasts, present)
        own = layout.estimate(outcome, complete & (levels.ids == level_id))
        return Average(own.value, own.units)

    by_level = _ByLevel([], [])
    example_rows = levels.pick(layout.rows)
    for level_id in occurring.tolist():
        level = frame.columns[column].at(example_rows[level_id])
        if level is None:
            continue
        value, units = average_at(level_id)
        by_level.reported.append(LevelEstimate(show(level), rounded(value), count(units.known)))
        if value is not None:
            by_level.exact.append(value)
    return by_level
