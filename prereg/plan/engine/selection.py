"""From checked rows to those that are analysed: imputation, derived columns, reruns, then exclusions in order."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from prereg.plan.engine.contract import MEND, check_grid, check_rows
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Mask, Vector, align
from prereg.plan.spec.expression import Value
from prereg.plan.spec.schema import Names, Plan, Rerun

_REPLACED = "`replaced`"  # no column of a plan can have a backtick in its name


def select(plan: Plan, frame: Frame) -> tuple[Mask, dict[str, Any]]:
    """The rows to analyse, and the account of all the others."""
    check_rows(plan, frame)
    apart: Names = (plan.rerun.attempt,) if plan.rerun else ()
    derive(plan, frame, apart)
    kept, exclusions = frame.everything(), []

    def exclude(rule: str, when: str, rows: Mask, per: Names, unknown: int = 0) -> None:
        units = int(frame.groups(*per).any(rows & kept).sum()) if per else None
        exclusions.append(
            {
                "rule": rule,
                "when": when,
                "rows": int((rows & kept).sum()),
                "units": units,
                "undetermined": unknown,
            }
        )
        kept[rows] = False

    if rerun := plan.rerun:
        replaced, failed = _reruns(frame, rerun)
        exclude("replaced by a rerun", rerun.when.text, replaced, rerun.per)
        # From here on, no summary may see an attempt that was replaced.
        frame.put(_REPLACED, Vector(replaced, frame.everything()))
        apart = (_REPLACED,)
        derive(plan, frame, apart)
    check_grid(plan, frame, kept)
    collected = kept.copy()
    if rerun:
        exclude("failed twice", rerun.when.text, failed, rerun.per)
    for name, rule in plan.exclude.items():
        met = frame.value(rule.expression, rule.per and (*rule.per, *apart))
        rows = met.true()
        if rule.per:
            rows = frame.groups(*rule.per).any(rows & collected)[frame.groups(*rule.per).ids]
        exclude(name, rule.expression.text, rows, rule.per, int((kept & ~rows & ~met.known).sum()))
    statuses = []
    if status := plan.status:
        for policy, names in (
            ("measured", status.measured),
            ("imputed", status.imputed),
            ("missing", status.missing),
        ):
            for name in names:
                count = int((kept & frame.among(status.column, [name])).sum())
                statuses.append({"status": name, "policy": policy, "rows": count})
    sizes = {
        "planned": plan.design.total,
        "read": frame.rows,
        "actual": int(collected.sum()),
        "analysed": int(kept.sum()),
        "departures": list(_departures(plan, frame, collected)),
    }
    return kept, {"sample": sizes, "exclusions": exclusions, "statuses": statuses}


def _departures(plan: Plan, frame: Frame, rows: Mask) -> Iterator[str]:
    """Where the rows differ in number from the design, in ways that the contract allows."""
    design = plan.design
    if (actual := int(rows.sum())) != design.total:
        yield f"{actual:,} rows were collected, not the planned {design.total:,}"
    if design.cells:
        sizes = np.bincount(frame.groups(*design.cells).ids[rows])
        if len(odd := sizes[(sizes != design.rows_per_cell) & (sizes > 0)]):
            yield (
                f"{len(odd):,} of {np.count_nonzero(sizes):,} cells do not have the planned {design.rows_per_cell:,} "
                f"rows; they have {' to '.join(f'{size:,}' for size in sorted({odd.min(), odd.max()}))}"
            )
    for name, column in plan.contract.items():
        if (
            column.count
            and (found := frame.groups(name).any(rows & frame.columns[name].known).sum())
            != column.count
        ):
            yield f"{name} takes {found:,} values, not the planned {column.count:,}"


def derive(plan: Plan, frame: Frame, apart: Names = ()) -> None:
    """Summaries never mix rows that differ in `apart`."""
    if status := plan.status:
        for name, value in status.imputed.items():
            rows = frame.among(status.column, [name])
            frame.put(status.outcome, fill(frame.columns[status.outcome], rows, value))
    for name, rule in plan.derived.items():
        frame.put(name, frame.value(rule.expression, rule.per and (*rule.per, *apart)))


def fill(vector: Vector, rows: Mask, value: Value) -> Vector:
    vector, constant = align(vector, Vector.of([value]))
    return Vector(
        np.where(rows, constant.values, vector.values),
        vector.known | rows,
        vector.scale,
        vector.names,
    )


def _reruns(frame: Frame, rerun: Rerun) -> tuple[Mask, Mask]:
    """The first attempts that a rerun replaces, and the reruns that failed too."""
    key = (*rerun.per, rerun.attempt)
    units, attempts = frame.groups(*rerun.per), frame.groups(*key)
    second = frame.among(rerun.attempt, [Fraction(2)])
    failed = attempts.any(frame.value(rerun.when, key).true())[attempts.ids]
    due, done = units.any(failed & ~second)[units.ids], units.any(second)[units.ids]
    frame.refuse(
        second & ~due, key, "is a rerun, but no first attempt failed", MEND, "rerun-not-allowed"
    )
    frame.refuse(
        due & ~done,
        key,
        "failed and has no rerun",
        "run it once more, as attempt 2",
        "rerun-missing",
    )
    return due & ~second, failed & second
