"""Holds rows to the data contract. What breaks it stops the analysis, naming file and row."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.frame import MEND, Frame
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.read_frame import read_column
from prereg.plan.engine.vector import (
    INFINITE,
    NEGATIVELY_INFINITE,
    UNDEFINED,
    Mask,
    Vector,
    align,
    count,
)
from prereg.plan.spec.data_schema import Column, Part, Status
from prereg.plan.spec.expression import Names, Value, show
from prereg.plan.spec.schema import Plan
from prereg.tables import from_columns
from prereg.tables.table import shown

_MOST_LEVELS_SHOWN = 20
_IF_A_CODE = f"{MEND}; if it is a code for no value, the plan must list it in `missing`"
_IF_IDS_RESTART = 'if ids start again at each site or the like, give their column `inside = "site"`'
_IF_DOWNLOADED_AGAIN = (
    "if one file is a copy or an earlier download of the other, move it out of the outcomes, "
    "then commit, or run `prereg record` if it is external; rows that the other file keeps "
    "need no amendment"
)
_IF_CHOICE_TEXT = "if the survey tool wrote choice text, download it again with numeric values"


class _Fault(NamedTuple):
    """The rows whose cell breaks one demand of its column."""

    rows: Mask
    why: str
    code: str
    hint: str = MEND


def check_rows(plan: Plan, frame: Frame, rows: Mask | None = None) -> None:
    """Raise TableError unless these rows, or all, keep to what the plan says of its columns."""
    rows = frame.everything() if rows is None else rows
    for name, column in plan.contract.items():
        check_column(frame, name, column, rows)
    if plan.status:
        _check_status(frame, plan.status, rows)
    check_unique(plan, frame, rows)
    for name, column in plan.contract.items():
        if column.per:
            _check_nesting(frame, name, column.per, rows)

    checked = set()
    for hypothesis in plan.hypotheses.values():
        cluster = hypothesis.estimand.cluster
        separate = hypothesis.estimand.separate
        if cluster and cluster in frame.columns and (cluster, separate) not in checked:
            _check_several_clusters(frame, cluster, (separate,) if separate else (), rows)
            checked.add((cluster, separate))


@lru_cache(maxsize=2**16)
def admits(name: str, column: Column, cell: str) -> bool:
    """Return True if a column may hold this cell, whatever the other rows and columns hold."""
    try:
        vector = read_column(from_columns("", {name: [cell]}), name, column)
    except TableError:
        return False
    return not broken_cells(name, column, vector).any()


def check_column(frame: Frame, name: str, column: Column, rows: Mask) -> None:
    """Raise TableError unless the column may hold the cells of these rows."""
    for fault in _faults(name, column, frame.columns[name]):
        frame.refuse(fault.rows & rows, [name], fault.why, code=fault.code, hint=fault.hint)


def broken_cells(name: str, column: Column, vector: Vector) -> Mask:
    """Return the rows whose cell the column may not hold."""
    broken = np.zeros(len(vector.known), bool)
    for fault in _faults(name, column, vector):
        broken |= fault.rows
    return broken


def unlisted_cells(column: Column, vector: Vector) -> Mask:
    """Return the rows that hold something other than the column's levels, if it has any."""
    if not column.levels:
        return np.zeros(len(vector.known), bool)
    return vector.observed() & ~vector.among(column.levels)


def _faults(name: str, column: Column, vector: Vector) -> Iterator[_Fault]:
    if vector.flaws is not None:
        yield _unreadable(column, vector)
    if not column.optional:
        yield _Fault(~vector.observed(), "has no usable value", "value-absent", _if_blank(name))
    if column.levels:
        levels = ", ".join(map(show, column.levels[:_MOST_LEVELS_SHOWN]))
        why = f"is not a registered level ({levels})"
        yield _Fault(unlisted_cells(column, vector), why, "unknown-level", _IF_A_CODE)
    if column.type == "integer" and vector.scale > 1:
        fractional = vector.known & (vector.values.astype(object) % vector.scale != 0)
        yield _Fault(fractional, "is not a whole number", "out-of-range")
    for bound, side, is_beyond, infinity in (
        (column.min, "below", np.less, NEGATIVELY_INFINITE),
        (column.max, "above", np.greater, INFINITE),
    ):
        if bound is not None:
            own, limit = align(vector, Vector.of([bound]))
            outside = vector.known & is_beyond(own.values, limit.values)
            why = f"is {side} {show(bound)}, the registered limit"
            yield _Fault(outside | vector.flawed(infinity), why, "out-of-range", _IF_A_CODE)


def _unreadable(column: Column, vector: Vector) -> _Fault:
    rows = vector.flawed(UNDEFINED)
    if column.type == "boolean":
        hint = f"{_IF_CHOICE_TEXT}; {_IF_A_CODE}"
        return _Fault(rows, "is neither true nor false", "unknown-level", hint)
    hint = f"write a plain number such as 1234.5, with no unit; {_IF_CHOICE_TEXT}; {_IF_A_CODE}"
    return _Fault(rows, "is not a number", "table-invalid", hint)


def _if_blank(name: str) -> str:
    quoted = name if name.isidentifier() else f"`{name}`"
    rule = json.dumps(f"missing({quoted})", ensure_ascii=False)
    label = re.sub(r"\W", "_", f"no_{name}", flags=re.ASCII)
    return (
        f"to leave such rows out, put {label} = {rule} under [plan.exclude]; to keep them, "
        f"declare the column `optional`; {MEND}"
    )


def _check_status(frame: Frame, status: Status, rows: Mask) -> None:
    measured = frame.among(status.column, status.measured)
    outcome = frame.columns[status.outcome]
    why = f"needs a value of {status.outcome}"
    frame.refuse(rows & measured & ~outcome.observed(), [status.column], why, code="value-absent")
    why = "go against the plan, which allows no value with that status"
    unexpected = rows & outcome.known & ~measured
    frame.refuse(unexpected, [status.column, status.outcome], why, code="value-unexpected")


def check_unique(plan: Plan, frame: Frame, rows: Mask) -> None:
    """Raise TableError if two of these rows agree in the design's `unique` and in the attempt."""
    if not plan.design.unique:
        return
    attempt = (plan.rerun.attempt,) if plan.rerun else ()
    names = (*plan.design.unique, *attempt)
    groups = frame.groups(*names)
    if groups.size == frame.rows:
        return
    is_repeated = np.bincount(groups.ids[rows], minlength=groups.size) > 1
    if not is_repeated.any():
        return
    first, second = np.flatnonzero(rows & (groups.ids == is_repeated.argmax()))[:2].tolist()
    hint = f"the design has one row for each; {_IF_IDS_RESTART}; {MEND}"
    if frame.file_of(first) != frame.file_of(second):
        hint = f"{_IF_DOWNLOADED_AGAIN}; {_IF_IDS_RESTART}; {MEND}"
    raise TableError(
        f"{frame.where(second)}: {frame.describe(second, names)} repeats {frame.where(first)}",
        hint,
        code="duplicate-cell",
    )


def _check_nesting(frame: Frame, name: str, per: Names, rows: Mask) -> None:
    groups = frame.slots(*per) if len(per) == 1 else frame.groups(*per)
    conflicts = np.zeros(frame.rows, bool)
    conflicts[rows] = groups.take(rows).conflicts(frame.slots(name).ids[rows])
    why = f"conflicts with another row: the plan has one {name} for each {' and '.join(per)}"
    frame.refuse(conflicts, [*per, name], why, code="not-nested", hint=f"{_IF_IDS_RESTART}; {MEND}")


def _check_several_clusters(frame: Frame, cluster: str, separate: Names, rows: Mask) -> None:
    groups = frame.slots(*separate) if separate else Groups.single(frame.rows)
    among_several = groups.widen(groups.conflicts(frame.slots(cluster).ids))
    why = "is the only cluster, and uncertainty cannot be judged from one"
    frame.refuse(rows & ~among_several, [*separate, cluster], why, code="single-cluster")


def rows_of_the_grid(plan: Plan, frame: Frame, collected: Mask, kept: Mask) -> Mask:
    """Return the rows that fill the grid, or raise TableError if they do not fill it.

    An excluded row fills its cell if it has one. It may also lie outside, as a practice item does.
    """
    cells = plan.design.cells
    if not cells or np.array_equal(collected, kept):
        check_grid(plan, frame, collected)
        return collected

    has_a_cell = np.zeros(frame.rows, bool)
    for part in plan.design.parts.values():
        has_a_cell |= _rows_in(part, frame, collected)
    for name in cells:
        has_a_cell &= ~broken_cells(name, plan.contract[name], frame.columns[name])
    rows = kept | has_a_cell

    # Where the plan only counts a column's values, those that no kept row has may be extra.
    for name in cells:
        if plan.contract[name].count:
            groups = frame.groups_as_written(name)
            if count(groups.any(kept)) == plan.contract[name].count:
                rows &= groups.widen(kept)
    check_grid(plan, frame, rows)
    return rows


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
        inside = _rows_in(part, frame, rows)
        _check_part(plan, frame, part, inside)
        stray &= ~inside
    frame.refuse(stray, cells, "is in no part of the design", code="unknown-cell")


def _rows_in(part: Part, frame: Frame, rows: Mask) -> Mask:
    for name, levels in part.levels.items():
        rows = rows & frame.among(name, levels)
    return rows


def _check_count(frame: Frame, name: str, planned: int, rows: Mask) -> None:
    actual = frame.count_as_written(name, rows)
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
    levels = frame.groups_as_written(name)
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
