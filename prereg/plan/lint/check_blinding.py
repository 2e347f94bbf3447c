"""Checks that the blinded run can work: dummy labels must keep the plan's grid and its pairing."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from prereg.blinding.labels import with_dummy_labels
from prereg.model.blinding import Blinding
from prereg.model.errors import TableError
from prereg.model.problems import Problem
from prereg.plan.engine.contract import check_grid, check_rows, read_column
from prereg.plan.engine.estimand import Layout
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.selection import derive
from prereg.plan.engine.vector import Vector
from prereg.plan.preflight.power import Simulation
from prereg.plan.spec.schema import Plan
from prereg.tables import Coded, from_columns

_SMALL = 2000  # with fewer rows, one shuffle could keep the design by luck


def check_blinding(plan: Plan, simulation: Simulation) -> Iterator[Problem]:
    blinding, frame = plan.blinding, simulation.synthetic.frame
    if not blinding:
        return
    line = plan.source.find(("blinding", "within"))
    for name in (
        name for name in (*blinding.within, blinding.unit) if name and name not in plan.contract
    ):
        message = f"dummy labels follow {name}, which the plan does not declare, so their effect cannot be checked"
        yield Problem(
            "blinding-unchecked",
            "warning",
            plan.source.file,
            line,
            message,
            "add it to [plan.columns]",
        )
        return
    hidden = {
        name for blinded in blinding.columns for name in (blinded.column, *blinded.attributes)
    }
    for seed in range(12 if frame.rows < _SMALL else 1):
        why, needed = _broken(plan, simulation, _dummy(plan, blinding, frame, seed))
        if why:
            within = ", ".join(f'"{name}"' for name in needed if name not in hidden)
            hint = f"under [blinding], set within = [{within}], or `unit` to the column that was assigned as a whole"
            yield Problem(
                "blinding-breaks-design",
                "error",
                plan.source.file,
                line,
                f"dummy labels would {why}",
                hint,
            )
            return


def _dummy(plan: Plan, blinding: Blinding, frame: Frame, seed: int) -> Frame:
    columns = {}
    for name in filter(None, (*blinding.within, blinding.unit)):
        groups = frame.groups(name)
        columns[name] = Coded(list(map(str, range(groups.size))), groups.ids)
    for blinded in blinding.columns:
        rows = [
            frame.among(blinded.column, [plan.contract[blinded.column].value(each)])
            for each in blinded.conditions
        ]
        columns[blinded.column] = Coded(blinded.conditions, np.argmax(rows, axis=0))
    # Dummy labels never open the mapping, so the conditions can stand in for their codes.
    plain = blinding._replace(
        columns=tuple(blinded._replace(per="") for blinded in blinding.columns)
    )
    codes = {blinded.column: blinded.conditions for blinded in blinding.columns}
    (table,) = with_dummy_labels([from_columns("synthetic", columns)], plain, codes, seed)
    names = [name for blinded in blinding.columns for name in (blinded.column, *blinded.attributes)]
    return Frame(
        {
            **frame.columns,
            **{name: read_column(table, name, plan.contract[name]) for name in names},
        },
        frame.rows,
    )


def _broken(plan: Plan, simulation: Simulation, dummy: Frame) -> tuple[str, tuple[str, ...]]:
    try:
        check_rows(plan, dummy)
        check_grid(plan, dummy, dummy.everything())
    except TableError as error:
        return (
            f"break the design ({error.code.replace('-', ' ')})",
            plan.design.cells or plan.design.unique,
        )
    derive(
        plan._replace(
            derived={
                k: rule for k, rule in plan.derived.items() if k in simulation.synthetic.planned
            }
        ),
        dummy,
    )
    for variant, true in simulation.layouts:
        hypothesis = true.hypothesis
        try:
            layout = Layout(
                dummy, hypothesis, variant, simulation.synthetic.possible(hypothesis.where, dummy)
            )
        except TableError:
            return f"give one unit of {variant.hypothesis} several conditions", hypothesis.within
        if hypothesis.within and hypothesis.compared and _complete(layout) < _complete(true):
            return f"break the pairing of {variant.hypothesis}", hypothesis.within
    return "", ()


def _complete(layout: Layout) -> int:
    ones = np.ones(len(layout.rows), np.int64)
    return int(layout.estimate(Vector(ones, ones > 0)).units.known.sum())
