"""The preflight: shows that each result can get each of its labels, and that malformed tables are refused."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from prereg.model.errors import Refused, TableError, UsageError
from prereg.model.problems import Preflight
from prereg.plan.engine.conclusions import NOT_ESTIMABLE, direction
from prereg.plan.engine.contract import check_grid, check_rows
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.selection import fill
from prereg.plan.preflight.power import Simulation
from prereg.plan.preflight.synthetic import Synthetic
from prereg.plan.spec.schema import Hypothesis, Plan

MAX_SIMULATIONS = 100_000
_TRIES = (
    20  # noise alone is significant now and then, so a label that has not come up gets more draws
)


def rehearse(plan: Plan, effect: float | None, sd: float, simulations: int) -> Preflight:
    if not (
        math.isfinite(effect or 0) and 0 < sd < math.inf and 1 <= simulations <= MAX_SIMULATIONS
    ):
        raise UsageError(
            f"power needs a finite effect, a positive sd and 1 to {MAX_SIMULATIONS:,} simulations"
        )
    synthetic = Synthetic(plan)
    frame = synthetic.frame
    try:
        check_rows(plan, frame)
        check_grid(plan, frame, frame.everything())
        simulation = Simulation(plan, synthetic)
        labels = _labels(simulation)
    except Refused as error:
        return Preflight(
            frame.rows, {}, {}, (f"the planned rows cannot be analysed: {error.message}",)
        )
    rejected = {
        kind: _refuses(plan, broken, codes) for kind, broken, codes in _malformed(plan, frame)
    }
    failures = [f"a table with {kind} is not refused" for kind in rejected if not rejected[kind]]
    for variant, layout in simulation.layouts:
        if layout.hypothesis.role == "confirmatory":
            failures += [
                f"{variant.id} can never report {name!r}"
                for name, seen in labels[variant.id].items()
                if not seen
            ]
    power = {} if effect is None else _power(simulation, effect, sd, simulations)
    return Preflight(frame.rows, labels, rejected, tuple(failures), power)


def _wanted(hypothesis: Hypothesis) -> list[str]:
    if not hypothesis.alpha:
        return ["estimated", NOT_ESTIMABLE] if hypothesis.curve else ["estimated"]
    if hypothesis.margin:
        return ["equivalent", "not shown equivalent"]
    sides = {"greater": [True], "less": [False]}.get(hypothesis.alternative, [True, False])
    return [*(direction(hypothesis, side) for side in sides), "null"]


def _labels(simulation: Simulation) -> dict[str, dict[str, bool]]:
    labels = {
        variant.id: dict.fromkeys(_wanted(layout.hypothesis), False)
        for variant, layout in simulation.layouts
    }
    for attempt, sign in enumerate([1, -1, 0, *[0, 1] * _TRIES]):
        for result in simulation.extreme(sign, attempt, intervals=attempt == 0):
            if result.label in labels[result.id]:
                labels[result.id][result.label] = True
        chancy = [
            found.get(label, True) for found in labels.values() for label in ("null", "estimated")
        ]
        if attempt >= 2 and all(chancy):
            break
    return labels


def _power(simulation: Simulation, effect: float, sd: float, simulations: int) -> dict[str, Any]:
    case = (Fraction(str(effect)), Fraction(str(sd)))
    cases = {
        name: case for name, hypothesis in simulation.plan.hypotheses.items() if hypothesis.alpha
    }
    hits: dict[str, int] = {}
    for seed in range(simulations):
        for result in simulation.run(cases, seed):
            hits[result.id] = hits.get(result.id, 0) + bool(result.significant)
    shares = {name: count / simulations for name, count in hits.items()}
    return {"effect": effect, "sd": sd, "simulations": simulations, "significant": shares}


def _refuses(plan: Plan, frame: Frame, codes: tuple[str, ...]) -> bool:
    try:
        check_rows(plan, frame)
        check_grid(plan, frame, frame.everything())
    except TableError as error:
        return error.code in codes
    return False


def _malformed(plan: Plan, frame: Frame) -> Iterator[tuple[str, Frame, tuple[str, ...]]]:
    """Each fault that this contract should catch, rows that have it, and the codes that may refuse them."""
    every, first = np.arange(frame.rows), np.arange(frame.rows) == 0

    def rows(picked: Any) -> Frame:
        return Frame(
            {name: column.take(picked) for name, column in frame.columns.items()}, len(picked)
        )

    def changed(name: str, value: Any) -> Frame:
        column = frame.columns[name]
        column = (
            column._replace(known=column.known & ~first)
            if value is None
            else fill(column, first, value)
        )
        return Frame({**frame.columns, name: column}, frame.rows)

    status, design = plan.status, plan.design
    if design.unique:
        yield "a duplicate row", rows(np.append(every, 0)), ("duplicate-cell",)
    if (
        design.cells
        and (others := np.flatnonzero((cells := frame.groups(*design.cells).ids) != cells[0])).size
    ):
        yield "a missing cell", rows(others), ("missing-cell", "single-cluster")
    for name, column in plan.contract.items():
        if column.levels:
            stranger = (
                "?" + "".join(map(str, column.levels))
                if column.type == "text"
                else Fraction(max(column.levels)) + 1
            )
            yield f"an unknown {name}", changed(name, stranger), ("unknown-level",)
        elif column.max is not None or column.min is not None:
            beyond = column.max + 1 if column.max is not None else (column.min or 0) - 1
            yield f"{name} out of range", changed(name, Fraction(beyond)), ("out-of-range",)
    for name in [name for name, column in plan.contract.items() if not column.optional][:1]:
        yield f"a blank {name}", changed(name, None), ("value-absent",)
    if status:
        yield (
            f"no {status.outcome} where it was measured",
            changed(status.outcome, None),
            ("value-absent",),
        )
        for name in (*status.missing, *status.imputed)[:1]:
            yield (
                f"{status.outcome} where none may be",
                changed(status.column, name),
                ("value-unexpected",),
            )
    for name in {
        each.cluster: 0 for each in plan.hypotheses.values() if each.cluster in plan.contract
    }:
        clusters = frame.groups(name).ids
        yield f"a single {name}", rows(np.flatnonzero(clusters == clusters[0])), ("single-cluster",)
