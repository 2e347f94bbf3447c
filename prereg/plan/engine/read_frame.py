"""Reads the columns that a plan declares from its tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.frame import MEND, Frame
from prereg.plan.engine.vector import Vector, join
from prereg.plan.spec.data_schema import Column
from prereg.plan.spec.expression import NUMBER
from prereg.plan.spec.schema import Plan
from prereg.tables import Table, merged
from prereg.tables.table import shown

_TRUTHS = {"true": 1, "yes": 1, "1": 1, "1.0": 1, "false": 0, "no": 0, "0": 0, "0.0": 0}
_NO_TRUTH = -1


def read_frame(plan: Plan, tables: Sequence[Table]) -> Frame:
    """Return the rows of all tables, stacked in the order of the tables' names."""
    filled = [table for table in tables if len(table)]
    if not filled:
        raise TableError(
            "no table holds a row for the plan", "check `plan.files` and `outcomes`", code="no-data"
        )
    tables = merged(sorted(filled, key=lambda table: table.name))
    columns = {name: _stacked(tables, name, column) for name, column in plan.contract.items()}
    return Frame(columns, sum(map(len, tables)), tables)


def _stacked(tables: Sequence[Table], name: str, column: Column) -> Vector:
    # A file for one run may leave out what that run lacks. A column in no file is a mistake.
    may_lack = column.optional and any(table.has(name) for table in tables)
    read = {}
    for position, table in enumerate(tables):
        if table.has(name) or not may_lack:
            read[position] = read_column(table, name, column)

    blank = read[min(read)].take(slice(1)).unknown()
    parts = []
    for position, table in enumerate(tables):
        parts.append(read[position] if position in read else blank.spread(len(table)))
    return join(parts)


def read_column(table: Table, name: str, column: Column) -> Vector:
    """Return one column of one table, as the kind of value that the plan declares."""
    if column.kind == NUMBER:
        numbers = table.numbers(name)
        return Vector(numbers.scaled, numbers.finite, 10**-numbers.exponent)

    texts, codes = table.levels(name)
    na_is_blank = not column.is_free_text and "NA" not in column.levels
    blanks = ("", "NA") if na_is_blank else ("",)
    is_filled = np.array([text not in blanks for text in texts])
    known = np.ones(len(codes), bool) if is_filled.all() else is_filled[codes]

    if column.type == "text":
        order = sorted(range(len(texts)), key=texts.__getitem__)
        ranks = np.argsort(order).astype(np.min_scalar_type(-len(texts)))
        return Vector(ranks[codes], known, names=[texts[code] for code in order])

    truths = np.array([_TRUTHS.get(text.lower(), _NO_TRUTH) for text in texts])[codes]
    unreadable = known & (truths == _NO_TRUTH)
    if unreadable.any():
        row = int(unreadable.argmax())
        message = (
            f"{table.where(row)}: {name} = {shown(texts[codes[row]])} is neither true nor false"
        )
        raise TableError(message, MEND, code="unknown-level")
    return Vector(truths == 1, known)
