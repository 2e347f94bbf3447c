"""Gets from the rows that were read to those that are analysed, and accounts for the others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import UNSET

from prereg.plan.engine.attempts import judge_attempts
from prereg.plan.engine.contract import (
    check_column,
    check_rows,
    check_unique,
    rows_of_the_grid,
    unlisted_cells,
)
from prereg.plan.engine.exclusions import Exclusions
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.merged_ids import refuse_merged_ids
from prereg.plan.engine.used_values import require_defined_values
from prereg.plan.engine.vector import INFINITE, NEGATIVELY_INFINITE, Mask, Vector, count
from prereg.plan.report.report_schema import ExclusionCount, Sample, StatusCount
from prereg.plan.spec.conventions import FIRST_ALGORITHM
from prereg.plan.spec.data_schema import Design, Rerun, Rule, Status
from prereg.plan.spec.expression import Names
from prereg.plan.spec.schema import Plan


class Selection(NamedTuple):
    """The rows to analyse, and the account of all the others."""

    kept: Mask
    sample: Sample
    exclusions: list[ExclusionCount]
    statuses: list[StatusCount]
    forfeited: int


def select(plan: Plan, frame: Frame) -> Selection:
    """Apply reruns and exclusions, check the rows, and add the derived columns to the frame."""
    # 1. Keep the cells as they were read, for the contract. Then impute and derive.
    as_read = _cells_as_read(plan, frame)
    if plan.conventions.contract == "binds-every-row":
        check_rows(plan, as_read)
    derive(plan, frame, (plan.rerun.attempt,) if plan.rerun else ())

    # 2. Reruns. The sample counts one attempt at each thing, even if that one failed too.
    exclusions = Exclusions(plan, frame)
    collected = frame.everything()
    forfeited = 0
    if plan.rerun:
        collected = _apply_reruns(plan, plan.rerun, frame, as_read, exclusions)
        forfeited = _forfeited(plan.design, frame, collected, collected & ~exclusions.kept)
        _show_summaries(plan, frame, collected)

    # 3. The exclusion rules, in order.
    conditions = []
    for name in plan.exclude:
        conditions.append(_apply_rule(plan, name, frame, as_read, exclusions))
    kept = exclusions.kept
    _hide_excluded_rows(plan, frame, kept)

    # 4. What is left must meet the contract, and have a value wherever one was observed.
    check_rows(plan, as_read, kept)
    refuse_merged_ids(plan, as_read, kept)
    in_grid = rows_of_the_grid(plan, as_read, collected, kept)
    for rule, condition in zip(plan.exclude.values(), conditions, strict=True):
        frame.require_defined(condition, kept, rule.expression.text)
    require_defined_values(plan, frame, kept)

    sample = Sample(
        planned=plan.design.total,
        planned_most=plan.design.most or UNSET,
        read=frame.rows,
        actual=count(collected),
        analysed=count(kept),
        departures=list(_departures(plan, frame, count(collected), in_grid)),
    )
    statuses = _count_statuses(plan.status, frame, kept) if plan.status else []
    return Selection(
        kept=kept,
        sample=sample,
        exclusions=exclusions.counts,
        statuses=statuses,
        forfeited=forfeited,
    )


def _cells_as_read(plan: Plan, frame: Frame) -> Frame:
    """Return a copy of the frame. In the frame itself, make undefined what is no listed level.

    A rule such as `consent != 'yes'` must not exclude a row for saying "Yes".
    """
    status = plan.status
    if status:  # A status such as "diverged" says what becomes of its infinite outcome.
        outcome = frame.columns[status.outcome]
        is_measured = frame.among(status.column, status.measured)
        is_infinite = outcome.flawed(INFINITE, NEGATIVELY_INFINITE)
        frame.put(status.outcome, outcome.only(is_measured | ~is_infinite))
    as_read = frame.with_columns({})
    as_read.tables = frame.tables
    for name, column in plan.contract.items():
        unlisted = unlisted_cells(column, frame.columns[name])
        if unlisted.any():
            frame.put(name, frame.columns[name].with_flaw(unlisted))
    return as_read


def derive(plan: Plan, frame: Frame, apart: Names = ()) -> None:
    """Put imputed outcomes and derived columns into the frame.

    Summaries never mix rows that differ in the columns of `apart`.
    """
    status = plan.status
    if status:
        for name, value in status.imputed.items():
            rows = frame.among(status.column, [name])
            frame.put(status.outcome, frame.columns[status.outcome].filled(rows, value))
    for name, rule in plan.derived.items():
        frame.put(name, frame.value(rule.expression, (*rule.per, *apart)))


def _show_summaries(plan: Plan, frame: Frame, rows: Mask) -> None:
    """Let summaries see only these rows from now on, also those in derived columns."""
    frame.visible = rows
    for name, rule in plan.derived.items():
        if plan.summarises(rule.expression):
            frame.put(name, frame.value(rule.expression, rule.per))


def _hide_excluded_rows(plan: Plan, frame: Frame, kept: Mask) -> None:
    visible = frame.everything() if frame.visible is None else frame.visible
    if plan.conventions.summaries == "skip-excluded-rows" and not np.array_equal(visible, kept):
        _show_summaries(plan, frame, kept)


def _apply_reruns(
    plan: Plan, rerun: Rerun, frame: Frame, as_read: Frame, exclusions: Exclusions
) -> Mask:
    """Exclude the attempts that do not count, and return those that belong to the sample."""
    for name in (*rerun.per, rerun.attempt):
        check_column(as_read, name, plan.contract[name], frame.everything())
    check_unique(plan, as_read, frame.everything())
    attempts = judge_attempts(frame, rerun)
    for name, rows in attempts.excluded.items():
        exclusions.take_out(name, Rule(rerun.when, rerun.per), rows)
    return attempts.collected


def _apply_rule(
    plan: Plan, name: str, frame: Frame, as_read: Frame, exclusions: Exclusions
) -> Vector:
    """Exclude the rows that meet a rule, and return its condition."""
    rule = plan.exclude[name]
    _hide_excluded_rows(plan, frame, exclusions.kept)
    visible = frame.everything() if frame.visible is None else frame.visible
    if plan.summarises(rule.expression):
        # A wild value would move the summary, and so decide about other rows than its own.
        for source in sorted(plan.sources(rule.expression).intersection(plan.contract)):
            filled = visible & as_read.columns[source].observed()
            check_column(as_read, source, plan.contract[source], filled)

    condition = frame.value(rule.expression, rule.per)
    rows = condition.true()
    if rule.per:
        rows = frame.groups(*rule.per).widen(rows & visible)
    undetermined = count(exclusions.kept & ~rows & ~condition.known)
    exclusions.take_out(name, rule, rows, undetermined=undetermined)
    return condition


def _forfeited(design: Design, frame: Frame, collected: Mask, failed: Mask) -> int:
    """Return how many planned rows are lacking in cells that hold only a rerun that failed."""
    if not design.cells:
        return 0
    cells = frame.groups(*design.cells)
    is_lost = cells.any(failed) & ~cells.any(collected & ~failed)
    sizes = np.bincount(cells.ids[collected], minlength=cells.size)
    return int(np.maximum(design.rows_per_cell - sizes[is_lost], 0).sum())


def _count_statuses(status: Status, frame: Frame, kept: Mask) -> list[StatusCount]:
    counts = []
    for name, policy in status.policies():
        rows = kept & frame.among(status.column, [name])
        counts.append(StatusCount(name, policy, count(rows)))
    return counts


def _departures(plan: Plan, frame: Frame, size: int, rows: Mask) -> Iterator[str]:
    """Yield how the rows differ in number from the design, in ways that the contract allows.

    Reproduction compares the numbers of these sentences, so a rewording must keep their order.
    """
    design = plan.design
    if not design.allows(size):
        # More may have been collected, and then removed. Released reports keep their bytes.
        state = "were collected" if plan.algorithm == FIRST_ALGORITHM else "are in the data"
        yield f"{size:,} rows {state}, not the planned {design.planned}"
    if design.cells:
        yield from _uneven_cells(design, frame, rows)
    for name, column in plan.contract.items():
        if column.count:
            actual = frame.count_as_written(name, rows & frame.columns[name].known)
            if actual != column.count:
                yield f"{name} takes {actual:,} values, not the planned {column.count:,}"


def _uneven_cells(design: Design, frame: Frame, rows: Mask) -> Iterator[str]:
    sizes = np.bincount(frame.groups(*design.cells).ids[rows])
    sizes = sizes[sizes > 0]
    uneven = sizes[sizes != design.rows_per_cell]
    if len(uneven):
        extremes = sorted({uneven.min(), uneven.max()})
        span = " to ".join(f"{size:,}" for size in extremes)
        yield (
            f"{len(uneven):,} of {len(sizes):,} cells do not have the planned "
            f"{design.rows_per_cell:,} rows; they have {span}"
        )
