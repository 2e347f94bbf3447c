"""The design matrix of a model, as orthogonal columns of which the tested ones come last.

Orthogonal columns make the fit equally precise whatever the units of the variables. They span what
the formula's columns span, so the likelihood and every test are the same.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.grouping import Groups
from prereg.plan.models.rows import Floats, ModelRows, not_estimable
from prereg.plan.spec.formula import Coding, ModelTerm
from prereg.plan.spec.model import Coefficient, Model

MAX_COLUMNS = 2000
MAX_CELLS = 200_000_000
_ALIASED_BELOW = 1e-7  # the share of a column that the earlier ones leave unexplained, as in R

# For each variable of a term, the position of a factor's level, or None for a number.
_Positions = tuple[int | None, ...]


class Design(NamedTuple):
    """Orthogonal columns whose mean square is 1."""

    matrix: Floats
    tested: int  # how many of the last columns are tested
    unit: float  # the last column's coefficient, when that of the formula's column is 1
    offset: Floats


def design_of(model: Model, rows: ModelRows) -> Design | None:
    """Return the design, or None if a tested column is aliased. An untested one is left out."""
    if not rows.size:
        return None
    columns = _formula_columns(model, rows)
    lengths = np.linalg.norm(columns, axis=0)
    if not np.isfinite(lengths).all():
        raise not_estimable("a variable is too large to work with")
    if model.kind == "cox":
        _centre(columns, rows.groups(model.formula.strata))

    triangle = _triangle(columns)
    kept = _independent_columns(triangle, lengths)
    tested = len(model.tested)
    if kept[-tested:] != list(range(len(lengths)))[-tested:]:
        return None
    triangle = _triangle(triangle[:, kept]) / math.sqrt(rows.size)
    triangle *= np.sign(np.diag(triangle))[:, None]

    offset = np.zeros(rows.size)
    for variable in model.formula.offsets:
        offset += rows.values[variable]
    matrix = columns[:, kept] @ np.linalg.inv(triangle)
    return Design(matrix, tested, float(triangle[-1, -1]), offset)


def _triangle(columns: Floats) -> Floats:
    """Return columns of the same lengths and angles that have no more rows than they need."""
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _formula_columns(model: Model, rows: ModelRows) -> Floats:
    tested = [(model.term, _positions_of(model.term, each)) for each in model.tested]
    untested = []
    for term in model.formula.terms:
        for positions in _columns_of(term, rows):
            if (term, positions) not in tested:
                untested.append((term, positions))
            if len(untested) > min(MAX_COLUMNS, MAX_CELLS // rows.size):
                raise not_estimable(f"{term.name} gives the model too many coefficients")

    columns = np.empty((rows.size, len(untested) + len(tested)), order="F")
    for number, (term, positions) in enumerate([*untested, *tested]):
        columns[:, number] = _column(term, positions, rows)
    return columns


def last_tested_column(model: Model, rows: ModelRows) -> Floats:
    """Return the formula's column of the last tested coefficient."""
    return _column(model.term, _positions_of(model.term, model.tested[-1]), rows)


def _column(term: ModelTerm, positions: _Positions, rows: ModelRows) -> Floats:
    column = np.ones(rows.size)
    for variable, position in zip(term.variables, positions, strict=True):
        values = rows.values[variable]
        column *= values if position is None else values == position
    return column


def _positions_of(term: ModelTerm, coefficient: Coefficient) -> _Positions:
    positions = []
    for variable, level in zip(term.variables, coefficient, strict=True):
        positions.append(None if level is None else variable.levels.index(level))
    return tuple(positions)


def _columns_of(term: ModelTerm, rows: ModelRows) -> Iterator[_Positions]:
    return product(*[_coded_positions(coding, rows) for coding in term.codings])


def _coded_positions(coding: Coding, rows: ModelRows) -> list[int | None]:
    variable = coding.variable
    if not variable.is_factor:
        return [None]
    # A listed reference stays the reference even if no row has it, so no coefficient can silently
    # come to mean another comparison.
    positions: list[int | None] = list(range(len(variable.levels)))
    if not variable.levels:
        positions = np.unique(rows.values[variable]).astype(int).tolist()
    return positions[1:] if coding.omits_reference else positions


def _centre(columns: Floats, strata: Groups) -> None:
    """Take out each stratum's mean, which the baseline hazard of a Cox model absorbs."""
    sizes = strata.counts()
    for column in columns.T:
        column -= (np.bincount(strata.ids, column) / sizes)[strata.ids]


def _independent_columns(triangle: Floats, lengths: Floats) -> list[int]:
    """Return the numbers of the columns that the ones before them do not determine."""
    kept: list[int] = []
    directions = np.zeros((len(lengths), len(triangle)))
    for number, column in enumerate(triangle.T):
        earlier = directions[: len(kept)]
        rest = column
        for _ in range(2):  # the second pass removes the rounding error of the first
            rest = rest - (earlier @ rest) @ earlier
        length = np.linalg.norm(rest)
        if length > _ALIASED_BELOW * lengths[number]:
            directions[len(kept)] = rest / length
            kept.append(number)
    return kept
