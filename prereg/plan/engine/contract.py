"""Holds tables to the data contract. Whatever breaks it stops the analysis, naming the file and the row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Mask, Vector, align, join
from prereg.plan.spec.expression import NUMBER, Value
from prereg.plan.spec.schema import Column, Part, Plan, Status, show
from prereg.tables import Table, merged
from prereg.tables.table import shown

MEND = "correct the table, or change the plan with `prereg amend`"
_TRUTHS = {"true": 1, "yes": 1, "1": 1, "1.0": 1, "false": 0, "no": 0, "0": 0, "0.0": 0}


def read(plan: Plan, tables: Sequence[Table]) -> Frame:
    tables = merged(sorted((table for table in tables if len(table)), key=lambda table: table.name))
    if not tables:
        raise TableError(
            "no table holds a row for the plan", "check `plan.files` and `outcomes`", code="no-data"
        )
    columns = {name: _joined(tables, name, column) for name, column in plan.contract.items()}
    return Frame(columns, sum(map(len, tables)), tables)


def _joined(tables: Sequence[Table], name: str, column: Column) -> Vector:
    """A file for one run may leave out what that run lacks; a column that no file has is a mistake."""
    may_lack = column.optional and any(table.has(name) for table in tables)
    parts = [
        read_column(table, name, column) if table.has(name) or not may_lack else None
        for table in tables
    ]
    some = next(part for part in parts if part)
    blank = some._replace(values=some.values[:1], known=np.zeros(1, bool))
    return join(
        [part or blank.spread(len(table)) for part, table in zip(parts, tables, strict=True)]
    )


def read_column(table: Table, name: str, column: Column) -> Vector:
    if column.kind == NUMBER:
        numbers = table.numbers(name)
        return Vector(numbers.scaled, numbers.finite, 10**-numbers.exponent)
    texts, index = table.levels(name)
    listed = column.levels or column.type == "boolean"
    blanks = ("", "NA") if listed and "NA" not in column.levels else ("",)
    filled = np.array([text not in blanks for text in texts])
    known = np.ones(len(index), bool) if filled.all() else filled[index]
    if column.type == "text":
        order = sorted(range(len(texts)), key=texts.__getitem__)
        return Vector(
            np.argsort(order).astype(np.min_scalar_type(-len(texts)))[index],
            known,
            1,
            [texts[position] for position in order],
        )
    truths = np.array([_TRUTHS.get(text.lower(), -1) for text in texts])[index]
    for row in np.flatnonzero(known & (truths < 0))[:1]:
        message = (
            f"{table.where(row)}: {name} = {shown(texts[index[row]])} is neither true nor false"
        )
        raise TableError(message, MEND, code="unknown-level")
    return Vector(truths == 1, known)


def check_rows(plan: Plan, frame: Frame) -> None:
    for name, column in plan.contract.items():
        _check_column(frame, name, column)
    if plan.status:
        _check_status(frame, plan.status)
    unique = (*plan.design.unique, *([plan.rerun.attempt] if plan.rerun else []))
    if plan.design.unique and (keys := frame.groups(*unique)).size < frame.rows:
        first, second = np.flatnonzero(keys.ids == np.argmax(keys.counts() > 1))[:2].tolist()
        message = (
            f"{frame.where(second)}: {frame.describe(second, unique)} repeats {frame.where(first)}"
        )
        raise TableError(message, "the design has one row for each; " + MEND, code="duplicate-cell")
    for name, column in plan.contract.items():
        if column.per:
            groups, values = frame.groups(*column.per), frame.groups(name).ids
            why = f"conflicts with another row: the plan has one {name} for each {' and '.join(column.per)}"
            frame.refuse(
                groups.pick(values)[groups.ids] != values,
                [*column.per, name],
                why,
                MEND,
                "not-nested",
            )
    for name, separate in {
        (each.cluster, each.separate): 0 for each in plan.hypotheses.values() if each.cluster
    }:
        if name in frame.columns:
            _check_clusters(frame, name, [separate] if separate else [])


def _check_column(frame: Frame, name: str, column: Column) -> None:
    vector = frame.columns[name]
    if not column.optional:
        hint = (
            "if values may be absent or not finite, the plan must declare the column `optional`; "
            + MEND
        )
        frame.refuse(~vector.known, [name], "has no usable value", hint, "value-absent")
    if column.levels:
        why = f"is not a registered level ({', '.join(map(show, column.levels[:20]))})"
        frame.refuse(
            vector.known & ~vector.among(column.levels), [name], why, MEND, "unknown-level"
        )
    if column.type == "integer" and vector.scale > 1:
        broken = vector.values.astype(object) % vector.scale != 0
        frame.refuse(vector.known & broken, [name], "is not a whole number", MEND, "out-of-range")
    for bound, word, beyond in ((column.min, "below", np.less), (column.max, "above", np.greater)):
        if bound is not None:
            values, limit = align(vector, Vector.of([bound]))
            outside = vector.known & beyond(values.values, limit.values)
            frame.refuse(
                outside,
                [name],
                f"is {word} {show(bound)}, the registered limit",
                MEND,
                "out-of-range",
            )


def _check_status(frame: Frame, status: Status) -> None:
    measured, present = (
        frame.among(status.column, status.measured),
        frame.columns[status.outcome].known,
    )
    frame.refuse(
        measured & ~present,
        [status.column],
        f"needs a value of {status.outcome}",
        MEND,
        "value-absent",
    )
    why = "go against the plan, which allows no value with that status"
    frame.refuse(
        present & ~measured, [status.column, status.outcome], why, MEND, "value-unexpected"
    )


def _check_clusters(frame: Frame, name: str, separate: list[str]) -> None:
    groups, clusters = frame.groups(*separate), frame.groups(name).ids
    several = groups.any(groups.pick(clusters)[groups.ids] != clusters)
    why = "is the only cluster, and uncertainty cannot be judged from one"
    frame.refuse(~several[groups.ids], [*separate, name], why, MEND, "single-cluster")


def part_rows(frame: Frame, part: Part) -> Mask:
    rows = frame.everything()
    for name, levels in part.levels.items():
        rows &= frame.among(name, levels)
    return rows


def check_grid(plan: Plan, frame: Frame, rows: Mask) -> None:
    cells, stray = plan.design.cells, rows.copy()
    if not cells:
        return
    for name in cells:
        count, found = plan.contract[name].count, int(frame.groups(name).any(rows).sum())
        if count and found != count:
            message = f"{frame.files()}: {name} takes {found:,} different values, where the design has {count:,}"
            raise TableError(
                message, MEND, code="missing-cell" if found < count else "unknown-cell"
            )
    for part in plan.design.parts.values():
        inside = rows & part_rows(frame, part)
        stray &= ~inside
        filled = frame.groups(*cells).any(inside)
        if absent := math.prod(part.sizes(cells, plan.contract)) - int(filled.sum()):
            raise TableError(
                f"{frame.files()}: no row has {_absent_cell(plan, frame, part, inside)}"
                + (f" ({absent:,} cells are missing)" if absent > 1 else ""),
                "every planned cell needs a row, also where the run failed; " + MEND,
                code="missing-cell",
            )
    frame.refuse(stray, cells, "is in no part of the design", MEND, "unknown-cell")


def _absent_cell(plan: Plan, frame: Frame, part: Part, rows: Mask) -> str:
    """Narrows down, one column at a time, to a level that has too few cells."""
    cells, found = plan.design.cells, []
    sizes = part.sizes(cells, plan.contract)
    for position, name in enumerate(cells):
        column, vector, groups = plan.contract[name], frame.columns[name], frame.groups(name)
        one_each = frame.groups(*cells).pick(groups.ids)[frame.groups(*cells).any(rows)]
        counts = np.bincount(one_each, minlength=groups.size).tolist()
        seen = dict(zip(map(vector.at, groups.pick(np.arange(frame.rows))), counts, strict=True))
        levels: Sequence[Value | None] = (
            part.levels.get(name) or column.levels or ([*seen] if column.count else [])
        )
        if not levels:
            low = column.min or Fraction(0)
            levels = (
                [False, True]
                if column.type == "boolean"
                else [low + step for step in range(sizes[position])]
            )
        level = next(
            level for level in levels if seen.get(level, 0) < math.prod(sizes[position + 1 :])
        )
        rows = rows & vector.among([level] if level is not None else [])
        found.append(f"{name} = {shown(show(level))}")
    return ", ".join(found)
