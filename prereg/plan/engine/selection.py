"""Gets from the rows that were read to those that are analysed, and accounts for the others."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from msgspec import UNSET

from prereg.plan.engine.contract import check_grid, check_rows
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Mask, Vector, count
from prereg.plan.report.report_schema import ExclusionCount, Sample, StatusCount
from prereg.plan.spec.data_schema import Design, Rerun, Rule, Status
from prereg.plan.spec.expression import Names
from prereg.plan.spec.schema import Plan

FAILED_TWICE = "failed twice"
_REPLACED = "`replaced`"  # no column of a plan can have a backtick in its name


class Selection(NamedTuple):
    """The rows to analyse, and the account of all the others."""

    kept: Mask
    sample: Sample
    exclusions: list[ExclusionCount]
    statuses: list[StatusCount]
    forfeited: int


class _Exclusions:
    """Takes rows out rule by rule. A row counts under the first rule that it meets."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self.kept = frame.everything()
        self.counts: list[ExclusionCount] = []

    def take_out(self, name: str, rule: Rule, rows: Mask, *, undetermined: int = 0) -> None:
        """Exclude these rows, and count those among them that were still kept."""
        newly = rows & self.kept
        units = self._frame.count_groups(rule.per, newly) if rule.per else None
        self.counts.append(
            ExclusionCount(
                rule=name,
                when=rule.expression.text,
                rows=count(newly),
                units=units,
                undetermined=undetermined,
            )
        )
        self.kept = self.kept & ~rows


def select(plan: Plan, frame: Frame) -> Selection:
    """Check the rows, add the derived columns to the frame, and apply reruns and exclusions."""
    # 1. The contract, imputation and derived columns.
    check_rows(plan, frame)
    rerun = plan.rerun
    apart: Names = (rerun.attempt,) if rerun else ()
    derive(plan, frame, apart)

    # 2. Reruns. The grid counts a rerun that failed too, and not the attempt that it replaced.
    exclusions = _Exclusions(frame)
    collected = frame.everything()
    forfeited = 0
    if rerun:
        replaced, failed_twice = _attempts_to_exclude(frame, rerun)
        failure = Rule(rerun.when, rerun.per)
        exclusions.take_out("replaced by a rerun", failure, replaced)
        exclusions.take_out(FAILED_TWICE, failure, failed_twice)
        collected = ~replaced
        forfeited = _forfeited(plan.design, frame, collected, failed_twice)
        # From here on, no summary may see an attempt that was replaced.
        frame.put(_REPLACED, Vector.complete(replaced))
        apart = (_REPLACED,)
        derive(plan, frame, apart)
    check_grid(plan, frame, collected)

    # 3. The exclusion rules, in order.
    for name, rule in plan.exclude.items():
        condition = _value_of(rule, frame, apart)
        rows = condition.true()
        if rule.per:
            rows = frame.groups(*rule.per).widen(rows & collected)
        undetermined = count(exclusions.kept & ~rows & ~condition.known)
        exclusions.take_out(name, rule, rows, undetermined=undetermined)

    kept = exclusions.kept
    sample = Sample(
        planned=plan.design.total,
        planned_most=plan.design.most or UNSET,
        read=frame.rows,
        actual=count(collected),
        analysed=count(kept),
        departures=list(_departures(plan, frame, collected)),
    )
    statuses = _count_statuses(plan.status, frame, kept) if plan.status else []
    return Selection(
        kept=kept,
        sample=sample,
        exclusions=exclusions.counts,
        statuses=statuses,
        forfeited=forfeited,
    )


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
        frame.put(name, _value_of(rule, frame, apart))


def _value_of(rule: Rule, frame: Frame, apart: Names) -> Vector:
    per = (*rule.per, *apart) if rule.per else ()
    return frame.value(rule.expression, per)


def _attempts_to_exclude(frame: Frame, rerun: Rerun) -> tuple[Mask, Mask]:
    """Return the first attempts that a rerun replaces, and the reruns that failed too."""
    attempt_key = (*rerun.per, rerun.attempt)
    units = frame.groups(*rerun.per)
    is_second = frame.among(rerun.attempt, [Fraction(2)])
    failed = frame.groups(*attempt_key).widen(frame.value(rerun.when, attempt_key).true())
    needs_rerun = units.widen(failed & ~is_second)
    has_rerun = units.widen(is_second)
    frame.refuse(
        is_second & ~needs_rerun,
        attempt_key,
        "is a rerun, but no first attempt failed",
        code="rerun-not-allowed",
    )
    frame.refuse(
        needs_rerun & ~has_rerun,
        attempt_key,
        "failed and has no rerun",
        code="rerun-missing",
        hint="run it once more, as attempt 2",
    )
    return needs_rerun & ~is_second, failed & is_second


def _forfeited(design: Design, frame: Frame, collected: Mask, failed_twice: Mask) -> int:
    """Return how many planned rows are lacking in cells that hold only a rerun that failed."""
    if not design.cells:
        return 0
    cells = frame.groups(*design.cells)
    is_lost = cells.any(failed_twice) & ~cells.any(collected & ~failed_twice)
    sizes = np.bincount(cells.ids[collected], minlength=cells.size)
    return int(np.maximum(design.rows_per_cell - sizes[is_lost], 0).sum())


def _count_statuses(status: Status, frame: Frame, kept: Mask) -> list[StatusCount]:
    counts = []
    for name, policy in status.policies():
        rows = kept & frame.among(status.column, [name])
        counts.append(StatusCount(name, policy, count(rows)))
    return counts


def _departures(plan: Plan, frame: Frame, rows: Mask) -> Iterator[str]:
    """Yield how the rows differ in number from the design, in ways that the contract allows.

    Reproduction compares the numbers of these sentences, so a rewording must keep their order.
    """
    design = plan.design
    if not design.allows(count(rows)):
        yield f"{count(rows):,} rows were collected, not the planned {design.planned}"
    if design.cells:
        yield from _uneven_cells(design, frame, rows)
    for name, column in plan.contract.items():
        if column.count:
            actual = frame.count_groups((name,), rows & frame.columns[name].known)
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
