"""Reads the columns that a plan declares from its tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.threads import run_all
from prereg.plan.engine.vector import INFINITE, NEGATIVELY_INFINITE, Vector, join
from prereg.plan.spec.data_schema import Column
from prereg.plan.spec.expression import NUMBER, show
from prereg.plan.spec.schema import Plan
from prereg.tables import Coded, Table, merged
from prereg.tables.declared import TRUTHS, Declared, as_declared
from prereg.tables.numbers import is_word
from prereg.tables.table import fold

_NO_TRUTH = -1
_SHARES = {"true": "1", "false": "0"}
_INFINITY = re.compile(r"(?:\+|([-−]))?inf(?:inity)?", re.IGNORECASE)


def read_frame(plan: Plan, tables: Sequence[Table]) -> Frame:
    """Return the rows of all tables, stacked in the order of the tables' names."""
    filled = [table for table in tables if len(table)]
    if not filled:
        raise TableError(
            "no table holds a row for the plan", "check `plan.files` and `outcomes`", code="no-data"
        )
    tables = merged(sorted(filled, key=lambda table: table.name))
    rows = sum(map(len, tables))
    vectors = run_all([partial(_stacked, plan, tables, name) for name in plan.contract], rows)
    frame = Frame(dict(zip(plan.contract, vectors, strict=True)), rows, tables)
    frame.inside = plan.nesting
    frame.marks_undefined = plan.conventions.undefined == "is-refused"
    return frame


def _stacked(plan: Plan, tables: Sequence[Table], name: str) -> Vector:
    column = plan.contract[name]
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
    stacked = join(parts)
    if plan.conventions.undefined == "becomes-missing":
        return stacked.only(~stacked.flawed(INFINITE, NEGATIVELY_INFINITE))
    return stacked


def read_column(table: Table, name: str, column: Column) -> Vector:
    """Return one column of one table, as the kind of value that the plan declares.

    A cell that holds no such value is undefined, which the contract refuses in a row that counts.
    """
    table = as_declared(table, {name: Declared(column.type, tuple(map(show, column.missing)))})
    if column.kind == NUMBER:
        return _read_numbers(table, name, column)

    texts, codes = table.levels(name)
    blanks = {"", *column.missing}
    if not column.is_free_text and "NA" not in column.levels:
        blanks.add("NA")
    is_filled = np.array([text not in blanks for text in texts])
    known = np.ones(len(codes), bool) if is_filled.all() else is_filled[codes]

    if column.type == "text":
        order = sorted(range(len(texts)), key=texts.__getitem__)
        ranks = np.argsort(order).astype(np.min_scalar_type(-len(texts)))
        return Vector(ranks[codes], known, names=[texts[code] for code in order])

    truths = np.array([TRUTHS.get(text.lower(), _NO_TRUTH) for text in texts])[codes]
    return Vector(truths == 1, known).with_flaw(known & (truths == _NO_TRUTH))


def _read_numbers(table: Table, name: str, column: Column) -> Vector:
    table.require_column(name)
    if any(isinstance(code, str) for code in column.missing):
        table = _with_cells(table, name, lambda text: "" if text in column.missing else text)
    try:
        vector = _numbers(table, name)
    except TableError:
        vector = _numbers_among_words(table, name, column)

    if not vector.known.all():
        vector = _with_infinities(table, name, vector)
    codes = [code for code in column.missing if isinstance(code, Fraction)]
    return vector.only(~vector.among(codes)) if codes else vector


def _numbers(table: Table, name: str) -> Vector:
    numbers = table.numbers(name)
    return Vector(numbers.scaled, numbers.finite, 10**-numbers.exponent)


def _numbers_among_words(table: Table, name: str, column: Column) -> Vector:
    """Return the numbers of a column in which some cells hold something else."""
    if column.is_share:
        table = _with_cells(table, name, lambda text: _SHARES.get(text.lower(), text))
    texts, codes = table.levels(name)
    words = {text for text in texts if is_word(text)}
    vector = _numbers(_with_cells(table, name, lambda text: "" if text in words else text), name)
    return vector.with_flaw(np.array([text in words for text in texts])[codes])


def _with_infinities(table: Table, name: str, vector: Vector) -> Vector:
    rows = np.flatnonzero(~vector.known)
    (part,) = [part for part in table.parts if fold(part.name) == fold(name)]
    cells = part.cells.select(rows).coded()
    for position, text in enumerate(cells.values):
        infinity = _INFINITY.fullmatch(text.strip())
        if infinity:
            holds_it = np.zeros(len(table), bool)
            holds_it[rows] = cells.positions == position
            vector = vector.with_flaw(holds_it, NEGATIVELY_INFINITE if infinity[1] else INFINITE)
    return vector


def _with_cells(table: Table, name: str, rewrite: Callable[[str], str]) -> Table:
    texts, codes = table.levels(name)
    return table.changed({name: Coded([rewrite(text) for text in texts], codes)})
