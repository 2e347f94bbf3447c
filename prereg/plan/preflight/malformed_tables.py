"""Spoils the synthetic rows in each way that the plan's contract should catch."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.frame import Frame
from prereg.plan.spec.data_schema import Column, Design, Status
from prereg.plan.spec.expression import Value
from prereg.plan.spec.schema import Plan


class Malformed(NamedTuple):
    """Rows with one fault, and the codes of the errors that may refuse them."""

    fault: str
    frame: Frame
    codes: tuple[str, ...]


def malformed_tables(plan: Plan, frame: Frame) -> Iterator[Malformed]:
    """Yield one spoilt copy of the frame for each fault."""
    yield from _against_design(plan.design, frame)
    for name, column in plan.contract.items():
        yield from _against_column(name, column, frame)
    required = [name for name, column in plan.contract.items() if not column.optional]
    if required:
        blank = _with_first_value(frame, required[0], None)
        yield Malformed(f"a blank {required[0]}", blank, ("value-absent",))
    if plan.status:
        yield from _against_status(plan.status, frame)

    clusters = [hypothesis.estimand.cluster for hypothesis in plan.hypotheses.values()]
    for name in dict.fromkeys(clusters):
        if name in plan.contract:
            ids = frame.groups(name).ids
            one_cluster = frame.take(np.flatnonzero(ids == ids[0]))
            yield Malformed(f"a single {name}", one_cluster, ("single-cluster",))


def _against_design(design: Design, frame: Frame) -> Iterator[Malformed]:
    if design.unique:
        first_row_twice = frame.take(np.append(np.arange(frame.rows), 0))
        yield Malformed("a duplicate row", first_row_twice, ("duplicate-cell",))
    if design.cells:
        cells = frame.groups(*design.cells).ids
        other_cells = np.flatnonzero(cells != cells[0])
        if other_cells.size:
            codes = ("missing-cell", "single-cluster")
            yield Malformed("a missing cell", frame.take(other_cells), codes)


def _against_column(name: str, column: Column, frame: Frame) -> Iterator[Malformed]:
    if column.levels:
        spoilt = _with_first_value(frame, name, _unlisted_level(column))
        yield Malformed(f"an unknown {name}", spoilt, ("unknown-level",))
        return
    if column.max is not None:
        beyond = column.max + 1
    elif column.min is not None:
        beyond = column.min - 1
    else:
        return
    spoilt = _with_first_value(frame, name, beyond)
    yield Malformed(f"{name} out of range", spoilt, ("out-of-range",))


def _unlisted_level(column: Column) -> Value:
    if column.type == "text":
        return "?" + "".join(map(str, column.levels))
    return Fraction(max(column.levels)) + 1


def _against_status(status: Status, frame: Frame) -> Iterator[Malformed]:
    spoilt = _with_first_value(frame, status.outcome, None)
    yield Malformed(f"no {status.outcome} where it was measured", spoilt, ("value-absent",))
    unmeasured = [*status.missing, *status.imputed]
    if unmeasured:
        spoilt = _with_first_value(frame, status.column, unmeasured[0])
        yield Malformed(f"{status.outcome} where none may be", spoilt, ("value-unexpected",))


def _with_first_value(frame: Frame, name: str, value: Value | None) -> Frame:
    is_first = np.arange(frame.rows) == 0
    column = frame.columns[name]
    changed = column.only(~is_first) if value is None else column.filled(is_first, value)
    return frame.with_columns({name: changed})
