"""Holds rows to the data contract. What breaks it stops the analysis, naming file and row."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.frame import MEND, Frame
from prereg.plan.engine.read_frame import read_column
from prereg.plan.engine.vector import Mask, Vector, align
from prereg.plan.spec.data_schema import Column, Part, Status
from prereg.plan.spec.expression import Names, Value, show
from prereg.plan.spec.schema import Plan
from prereg.tables import from_columns
from prereg.tables.table import shown

_MOST_LEVELS_SHOWN = 20


def check_rows(plan: Plan, frame: Frame) -> None:
    """Raise TableError unless all rows keep to what the plan says of its columns."""
    for name, column in plan.contract.items():
        _check_column(frame, name, column)
    if plan.status:
        _check_status(frame, plan.status)
    if plan.design.unique:
        attempt = (plan.rerun.attempt,) if plan.rerun else ()
        _check_unique(frame, (*plan.design.unique, *attempt))
    for name, column in plan.contract.items():
        if column.per:
            _check_nesting(frame, name, column.per)

    checked = set()
    for hypothesis in plan.hypotheses.values():
        cluster = hypothesis.estimand.cluster
        separate = hypothesis.estimand.separate
        if cluster and cluster in frame.columns and (cluster, separate) not in checked:
            _check_several_clusters(frame, cluster, (separate,) if separate else ())
            checked.add((cluster, separate))


@lru_cache(maxsize=2**16)
def admits(name: str, column: Column, cell: str) -> bool:
    """Return True if a column may hold this cell, whatever the other rows and columns hold."""
    try:
        vector = read_column(from_columns("", {name: [cell]}), name, column)
        _check_column(Frame({name: vector}, 1), name, column)
    except TableError:
        return False
    return True


def _check_column(frame: Frame, name: str, column: Column) -> None:
    vector = frame.columns[name]
    if not column.optional:
        hint = (
            "if values may be absent or not finite, the plan must declare the column `optional`; "
            + MEND
        )
        frame.refuse(~vector.known, [name], "has no usable value", code="value-absent", hint=hint)
    if column.levels:
        strangers = vector.known & ~vector.among(column.levels)
        levels = ", ".join(map(show, column.levels[:_MOST_LEVELS_SHOWN]))
        why = f"is not a registered level ({levels})"
        frame.refuse(strangers, [name], why, code="unknown-level")
    if column.type == "integer" and vector.scale > 1:
        fractional = vector.known & (vector.values.astype(object) % vector.scale != 0)
        frame.refuse(fractional, [name], "is not a whole number", code="out-of-range")
    for bound, side, is_beyond in (
        (column.min, "below", np.less),
        (column.max, "above", np.greater),
    ):
        if bound is not None:
            own, limit = align(vector, Vector.of([bound]))
            outside = vector.known & is_beyond(own.values, limit.values)
            why = f"is {side} {show(bound)}, the registered limit"
            frame.refuse(outside, [name], why, code="out-of-range")


def _check_status(frame: Frame, status: Status) -> None:
    measured = frame.among(status.column, status.measured)
    present = frame.columns[status.outcome].known
    why = f"needs a value of {status.outcome}"
    frame.refuse(measured & ~present, [status.column], why, code="value-absent")
    why = "go against the plan, which allows no value with that status"
    frame.refuse(present & ~measured, [status.column, status.outcome], why, code="value-unexpected")


def _check_unique(frame: Frame, names: Names) -> None:
    groups = frame.groups(*names)
    if groups.size == frame.rows:
        return
    repeated_group = np.argmax(groups.counts() > 1)
    first, second = np.flatnonzero(groups.ids == repeated_group)[:2].tolist()
    raise TableError(
        f"{frame.where(second)}: {frame.describe(second, names)} repeats {frame.where(first)}",
        "the design has one row for each; " + MEND,
        code="duplicate-cell",
    )


def _check_nesting(frame: Frame, name: str, per: Names) -> None:
    conflicts = frame.groups(*per).conflicts(frame.groups(name).ids)
    why = f"conflicts with another row: the plan has one {name} for each {' and '.join(per)}"
    frame.refuse(conflicts, [*per, name], why, code="not-nested")


def _check_several_clusters(frame: Frame, cluster: str, separate: Names) -> None:
    groups = frame.groups(*separate)
    among_several = groups.widen(groups.conflicts(frame.groups(cluster).ids))
    why = "is the only cluster, and uncertainty cannot be judged from one"
    frame.refuse(~among_several, [*separate, cluster], why, code="single-cluster")


def check_grid(plan: Plan, frame: Frame, rows: Mask) -> None:
    """Raise TableError unless these rows fill every cell of the design, and no other."""
    cells = plan.design.cells
    if not cells:
        return
    for name in cells:
        planned = plan.contract[name].count
        if planned:
            _check_count(frame, name, planned, rows)
    stray = rows.copy()
    for part in plan.design.parts.values():
        inside = rows.copy()
        for name, levels in part.levels.items():
            inside &= frame.among(name, levels)
        _check_part(plan, frame, part, inside)
        stray &= ~inside
    frame.refuse(stray, cells, "is in no part of the design", code="unknown-cell")


def _check_count(frame: Frame, name: str, planned: int, rows: Mask) -> None:
    actual = frame.count_groups((name,), rows)
    if actual != planned:
        raise TableError(
            f"{frame.files()}: {name} takes {actual:,} different values, "
            f"where the design has {planned:,}",
            MEND,
            code="missing-cell" if actual < planned else "unknown-cell",
        )


def _check_part(plan: Plan, frame: Frame, part: Part, rows: Mask) -> None:
    cells = plan.design.cells
    absent = math.prod(part.sizes(cells, plan.contract)) - frame.count_groups(cells, rows)
    if not absent:
        return
    message = f"{frame.files()}: no row has {_an_absent_cell(plan, frame, part, rows)}"
    if absent > 1:
        message += f" ({absent:,} cells are missing)"
    hint = "every planned cell needs a row, also where the run failed; " + MEND
    raise TableError(message, hint, code="missing-cell")


def _an_absent_cell(plan: Plan, frame: Frame, part: Part, rows: Mask) -> str:
    """Describe a cell with no row, by narrowing each column to a level with too few cells."""
    cells = plan.design.cells
    sizes = part.sizes(cells, plan.contract)
    described = []
    for position, name in enumerate(cells):
        filled = _filled_cells_by_level(frame, cells, name, rows)
        planned = math.prod(sizes[position + 1 :])
        levels = part.levels.get(name) or _planned_levels(plan.contract[name], filled)
        short = next(level for level in levels if filled.get(level, 0) < planned)
        rows = rows & frame.among(name, [] if short is None else [short])
        described.append(f"{name} = {shown(show(short))}")
    return ", ".join(described)


def _filled_cells_by_level(
    frame: Frame, cells: Names, name: str, rows: Mask
) -> dict[Value | None, int]:
    grid = frame.groups(*cells)
    levels = frame.groups(name)
    level_of_filled_cells = grid.pick(levels.ids)[grid.any(rows)]
    counts = np.bincount(level_of_filled_cells, minlength=levels.size).tolist()
    values = map(frame.columns[name].at, levels.pick(np.arange(frame.rows)))
    return dict(zip(values, counts, strict=True))


def _planned_levels(column: Column, seen: Iterable[Value | None]) -> Sequence[Value | None]:
    if column.levels:
        return column.levels
    if column.count:
        return list(seen)
    if column.type == "boolean":
        return [False, True]
    lowest = column.min or Fraction(0)
    return [lowest + step for step in range(column.size() or 0)]
