"""Finds the rows that a look analysed, and that are dropped now because blanks were filled.

To fill a blank loses no data, so no other rule objects. But to flag rows for exclusion once the
interim result is known is to choose the sample by that result.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from prereg.checkout.labelling import Data
from prereg.model.errors import TableError
from prereg.plan import Plan
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.read_frame import read_frame
from prereg.plan.engine.selection import select
from prereg.plan.engine.vector import Vector, known_in_all
from prereg.plan.spec.expression import Expression
from prereg.tables import Table
from prereg.tables.rows import BLANK, Row, Rows, columns_of, stacked
from prereg.tables.table import fold


class Dropped(NamedTuple):
    """How many analysed rows are dropped, and the columns in which blanks were filled."""

    rows: int
    columns: list[str]


class _Fill(NamedTuple):
    """A cell that was blank at the look, and has a value now. Rows count through all tables."""

    earlier_row: int
    later_row: int
    column: str
    blank: str  # as it was written, such as "NA"


class _Use(NamedTuple):
    """The rows that one hypothesis analyses, and those that have a value of its outcome."""

    analysed: set[int]
    measured: set[int]


def dropped_by_filling(plan: Plan, at_look: Data, final: Data) -> Dropped:
    """Return the rows that a hypothesis has lost since a look, but would have with the blanks.

    `flag` was filled, and a rule excludes the row               it counts
    a blank score was filled, and makes another an outlier       it does not
    new rows make an analysed one an outlier                     it does not
    """
    # 1. Find each row of the look among the final ones, and the blanks that it has lost.
    earlier = _in_order(at_look)
    later = _in_order(final)
    heirs, fills = _compare(plan, earlier, later)
    if not fills:
        return Dropped(0, [])

    dropped: set[int] = set()
    columns: set[str] = set()
    uses_now = _uses(plan, later)
    for name, use in _uses(plan, earlier).items():
        # 2. Find the rows that the hypothesis no longer analyses.
        lost = {heirs[row] for row in use.analysed & heirs.keys()} - uses_now[name].analysed
        suspects = _without_late_outcomes(plan, name, use, fills) if lost else []
        if not suspects:
            continue

        # 3. See which of them it would analyse if the cells were still blank. If the data are
        #    then invalid, as a rerun is without its failed first attempt, all of them count.
        with suppress(TableError):
            lost &= _uses(plan, _with_blanks(later, suspects))[name].analysed
        if lost:
            dropped |= lost
            own = [fill for fill in suspects if fill.later_row in lost]
            columns.update(fill.column for fill in own or suspects)
    return Dropped(len(dropped), sorted(columns))


def _in_order(data: Data) -> list[Table]:
    """Return the tables in the order in which the engine stacks their rows."""
    return sorted([*data.outcomes, *data.inputs], key=lambda table: table.name)


def _compare(
    plan: Plan, earlier: Sequence[Table], later: Sequence[Table]
) -> tuple[dict[int, int], list[_Fill]]:
    """Return the later row of each earlier one, and the filled cells in the plan's columns."""
    old_tables = [Rows(table) for table in earlier]
    planned = {fold(name): name for name in plan.columns}
    columns = list(dict.fromkeys([*planned, *columns_of(old_tables)]))
    old = stacked(old_tables, columns)
    new = stacked([Rows(table) for table in later], columns)
    heirs = _heirs(old, new)

    fills = []
    for position, name in enumerate(planned.values()):
        filled = [row for row, heir in heirs.items() if old[row][position] != new[heir][position]]
        written = _cells(earlier, name) if filled else []
        for row in filled:
            fills.append(_Fill(row, heirs[row], column=name, blank=written[row]))
    return heirs, fills


def _heirs(old: Sequence[Row], new: Sequence[Row]) -> dict[int, int]:
    """Return for each earlier row a later one that has all its values. Equal rows pair first.

    A row whose values changed has none. It is a correction, and has a finding of its own.
    """
    heirs: dict[int, int] = {}
    every_column = range(len(old[0])) if old else ()
    _pair(dict(enumerate(old)), new, every_column, heirs)

    by_pattern: dict[tuple[int, ...], dict[int, Row]] = {}
    for position, row in enumerate(old):
        if position not in heirs:
            pattern = tuple(column for column in every_column if row[column] != BLANK)
            by_pattern.setdefault(pattern, {})[position] = row
    # The fullest rows go first, since they have the least choice.
    for pattern in sorted(by_pattern, key=len, reverse=True):
        _pair(by_pattern[pattern], new, pattern, heirs)
    return heirs


def _pair(
    old: Mapping[int, Row], new: Sequence[Row], columns: Sequence[int], heirs: dict[int, int]
) -> None:
    """Give each earlier row the first free later row that agrees with it in these columns."""
    taken = set(heirs.values())
    free: dict[Row, deque[int]] = {}
    for position, row in enumerate(new):
        if position not in taken:
            free.setdefault(tuple([row[column] for column in columns]), deque()).append(position)
    for position, row in old.items():
        fitting = free.get(tuple([row[column] for column in columns]))
        if fitting:
            heirs[position] = fitting.popleft()


def _cells(tables: Sequence[Table], column: str) -> list[str]:
    cells = []
    for table in tables:
        cells += table.text(column) if table.has(column) else [BLANK] * len(table)
    return cells


def _outcomes_of(plan: Plan, name: str) -> list[Expression]:
    outcomes = []
    for member in plan.hypotheses[name].estimand.mean_of or (name,):
        outcome = plan.hypotheses[member].estimand.outcome
        if outcome:
            outcomes.append(outcome)
    return outcomes


def _uses(plan: Plan, tables: Sequence[Table]) -> dict[str, _Use]:
    """Return the rows that each hypothesis uses, or raise TableError. No result is computed."""
    frame = read_frame(plan, tables)
    kept = select(plan, frame).kept
    uses = {}
    for name, hypothesis in plan.hypotheses.items():
        if not hypothesis.is_computed:
            uses[name] = _Use(set(np.flatnonzero(kept).tolist()), set())
            continue
        estimand = hypothesis.estimand
        picked = kept & frame.value(estimand.where).true() if estimand.where else kept
        placed = set()
        for variant in plan.variants(name):
            placed.update(Layout(frame, estimand, variant, Vector.complete(picked)).rows.tolist())
        outcomes = [frame.value(outcome) for outcome in _outcomes_of(plan, name)]
        measured = set(np.flatnonzero(known_in_all(outcomes)).tolist())
        uses[name] = _Use(placed & measured, measured)
    return uses


def _without_late_outcomes(plan: Plan, name: str, use: _Use, fills: Sequence[_Fill]) -> list[_Fill]:
    """Return the fills, but for those that give a row the outcome which it lacked at the look."""
    sources = set()
    for outcome in _outcomes_of(plan, name):
        sources |= plan.sources(outcome)
    return [
        fill for fill in fills if fill.column not in sources or fill.earlier_row in use.measured
    ]


def _with_blanks(tables: Sequence[Table], fills: Sequence[_Fill]) -> list[Table]:
    """Return the tables with these cells blank again."""
    columns = {name: _cells(tables, name) for name in {fill.column for fill in fills}}
    for fill in fills:
        columns[fill.column][fill.later_row] = fill.blank

    restored = []
    start = 0
    for table in tables:
        end = start + len(table)
        restored.append(table.changed({name: cells[start:end] for name, cells in columns.items()}))
        start = end
    return restored
