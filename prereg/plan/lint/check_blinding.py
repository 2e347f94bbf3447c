"""Checks that the blinded run can work: dummy labels must keep the plan's grid and its pairing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from prereg.blinding.dummy_labels import deal
from prereg.blinding.labels import with_conditions
from prereg.model.blinding import Blinding
from prereg.model.errors import TableError
from prereg.model.problems import Problem
from prereg.plan.engine.contract import check_grid, check_rows
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.read_frame import read_column
from prereg.plan.engine.selection import derive
from prereg.plan.engine.vector import Vector, count
from prereg.plan.preflight.simulation import Simulation
from prereg.plan.spec.blind_design import for_dummy_labels
from prereg.plan.spec.expression import Names
from prereg.plan.spec.schema import Plan
from prereg.tables import Coded, from_columns

# With few rows, one draw could keep the design by luck.
_FEW_ROWS = 2000
_DRAWS_OF_FEW_ROWS = 12


class _Breakage(NamedTuple):
    what: str  # it completes "dummy labels would ..."
    within: Names  # the columns inside which the labels would have to be balanced


def check_blinding(plan: Plan, simulation: Simulation) -> Iterator[Problem]:
    """Yield at most one problem: that dummy labels break the plan, or cannot be tried."""
    blinding = plan.blinding
    if not blinding:
        return
    line = plan.source.line_of(("blinding", "within"))
    for name in _followed_columns(blinding):
        if name not in plan.contract:
            yield Problem(
                code="blinding-unchecked",
                severity="warning",
                file=plan.source.file,
                line=line,
                message=f"dummy labels follow {name}, which the plan does not declare, "
                "so their effect cannot be checked",
                hint="add it to [plan.columns]",
            )
            return

    frame = simulation.rows.frame
    draws = _DRAWS_OF_FEW_ROWS if frame.rows < _FEW_ROWS else 1
    for seed in range(draws):
        breakage = _breakage(plan, simulation, _with_dummy_labels(plan, blinding, frame, seed))
        if breakage:
            within = [f'"{name}"' for name in breakage.within if name not in plan.hidden_columns]
            yield Problem(
                code="blinding-breaks-design",
                severity="error",
                file=plan.source.file,
                line=line,
                message=f"dummy labels would {breakage.what}",
                hint=f"under [blinding], set within = [{', '.join(within)}], "
                "or `unit` to the column that was assigned as a whole",
            )
            return


def _followed_columns(blinding: Blinding) -> list[str]:
    return [name for name in (*blinding.within, blinding.unit) if name]


def _with_dummy_labels(plan: Plan, blinding: Blinding, frame: Frame, seed: int) -> Frame:
    """Return the frame with the dummy labels that a blind run would give it."""
    groups = frame.groups(*blinding.within).ids
    blocks = np.arange(frame.rows)
    if blinding.unit:
        blocks = frame.groups(*blinding.within, blinding.unit).ids
    nobody = np.zeros(frame.rows, dtype=bool)
    dealt = deal(blinding.columns, groups, blocks, nobody, np.random.PCG64(seed))
    table = from_columns("synthetic", {"": Coded([""], np.zeros(frame.rows, dtype=np.intp))})
    for blinded, conditions in zip(blinding.columns, dealt, strict=True):
        table = with_conditions(table, blinded, conditions)
    relabelled = {}
    for name in plan.hidden_columns:
        relabelled[name] = read_column(table, name, plan.contract[name])
    return frame.with_columns(relabelled)


def _breakage(plan: Plan, simulation: Simulation, dummy: Frame) -> _Breakage | None:
    try:
        check_rows(plan, dummy)
        check_grid(for_dummy_labels(plan), dummy, dummy.everything())
    except TableError as error:
        fault = error.code.replace("-", " ")
        return _Breakage(f"break the design ({fault})", plan.design.cells or plan.design.unique)

    rows = simulation.rows
    settled = {name: rule for name, rule in plan.derived.items() if name in rows.settled}
    derive(replace(plan, derived=settled), dummy)
    for true in simulation.layouts:
        estimand = true.estimand
        name = true.variant.hypothesis
        try:
            shuffled = Layout(dummy, estimand, true.variant, rows.possible(estimand.where, dummy))
        except TableError:
            return _Breakage(f"give one unit of {name} several conditions", estimand.within)
        is_paired = estimand.within and estimand.compared
        if is_paired and _complete_units(shuffled) < _complete_units(true):
            return _Breakage(f"break the pairing of {name}", estimand.within)
    return None


def _complete_units(layout: Layout) -> int:
    ones = Vector.complete(np.ones(len(layout.rows), np.int64))
    return count(layout.estimate(ones).units.known)
