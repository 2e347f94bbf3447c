"""The complete rows of a model as doubles, in an order that depends only on their values."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prereg.plan.engine.frame import Frame
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.vector import Mask, Vector, count, known_in_all
from prereg.plan.spec.expression import show
from prereg.plan.spec.formula import Transform, Variable
from prereg.plan.spec.model import Model
from prereg.stats import NotEstimable
from prereg.stats.wide import Array

Floats = NDArray[np.float64]

_LARGEST = 1e100  # so that a sum of squares still fits a double
_EXACT_IN_A_DOUBLE = 2**53
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def not_estimable(reason: str) -> NotEstimable:
    """Return the error whose reason becomes the note of a result."""
    return NotEstimable(f"not estimable: {reason}")


class ModelRows(NamedTuple):
    """The value of each variable in each row. A factor holds the position of its level."""

    values: Mapping[Variable, Floats]
    response: Floats
    clusters: Array | None

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.response)

    def are_finite(self) -> bool:
        """Return True if every variable has a finite value in every row."""
        return all(np.isfinite(column).all() for column in self.values.values())

    def take(self, rows: Array | Mask) -> ModelRows:
        """Return these rows."""
        values = {variable: column[rows] for variable, column in self.values.items()}
        clusters = None if self.clusters is None else self.clusters[rows]
        return ModelRows(values, self.response[rows], clusters)

    def groups(self, variables: tuple[Variable, ...]) -> Groups:
        """Return the groups of rows that agree in factors, or in numbers that have two values."""
        parts = []
        for variable in variables:
            column = self.values[variable]
            codes = column if variable.is_factor else column > column.min()
            parts.append(Groups.of(codes.astype(np.int64)))
        return Groups.crossing(self.size, parts)

    def is_grouping(self, variable: Variable) -> bool:
        """Return True for a factor, and for a number that has at most two values."""
        if variable.is_factor:
            return True
        column = self.values[variable]
        return bool(np.all((column == column.min()) | (column == column.max())))


def complete_rows(model: Model, layout: Layout) -> tuple[ModelRows, Mask]:
    """Return the rows in which every variable has a value, and which of the layout's they are."""
    frame = layout.frame
    vectors = {}
    for variable in model.formula.variables():
        vector = vector_of(variable, frame)
        frame.require_defined(vector, frame.mask_of(layout.rows), variable.name)
        vectors[variable] = vector.take(layout.rows)
    values = {variable: as_doubles(variable, vector) for variable, vector in vectors.items()}
    clusters = layout.clusters if layout.estimand.cluster else None
    complete = known_in_all(vectors.values())
    rows = ModelRows(values, values[model.formula.response], clusters)
    return rows.take(np.flatnonzero(complete)[_order_of(rows, complete)]), complete


def vector_of(variable: Variable, frame: Frame) -> Vector:
    """Return a variable before its transforms. Ids that restart at each site are kept apart."""
    vector = frame.value(variable.expression)
    if variable.is_factor and not variable.levels and variable.column in frame.inside:
        return vector._replace(values=frame.groups(variable.column).ids, names=None)
    return vector


def require_values(rows: ModelRows) -> None:
    """Raise NotEstimable if there is no row, or if a transform or a factor left one no value."""
    if not rows.size:
        raise not_estimable("no row has a value for every variable")
    for variable, column in rows.values.items():
        faulty = count(~np.isfinite(column))
        if faulty:
            fault = "none of its levels" if variable.levels else "no finite value"
            raise not_estimable(f"{variable.name} has {fault} in {faulty:,} rows")
        if np.abs(column).max() > _LARGEST:
            raise not_estimable(f"{variable.name} is too large to work with")


def as_doubles(variable: Variable, vector: Vector) -> Floats:
    """Return a variable's values, with NaN where it has none."""
    known = vector.take(np.flatnonzero(vector.known))
    doubles = np.full(len(vector.known), np.nan)
    if variable.levels:
        for position, level in enumerate(variable.levels):
            doubles[vector.among([level])] = position
    elif variable.is_factor:
        doubles[vector.known] = Groups.of(known.values).ids
    elif len(known.values):
        numbers = _nearest_doubles(known)
        with np.errstate(all="ignore"):
            for transform in variable.transforms:
                numbers = _TRANSFORMS[transform](numbers)
        doubles[vector.known] = numbers
    return doubles


def _nearest_doubles(vector: Vector) -> Floats:
    values = vector.numeric()
    if values.dtype != object and vector.scale <= _EXACT_IN_A_DOUBLE:
        return np.asarray(values / vector.scale, np.float64)
    quotients = [value / vector.scale for value in values.tolist()]
    return np.array(quotients, np.float64)


def _standardized(numbers: Floats) -> Floats:
    if not np.isfinite(numbers).all():
        return numbers
    centred = numbers - math.fsum(numbers) / len(numbers)
    return np.asarray(centred / np.sqrt(math.fsum(centred**2) / max(len(numbers) - 1, 1)))


_TRANSFORMS: dict[Transform, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "scale": _standardized,
}


def _order_of(rows: ModelRows, picked: Mask) -> Array:
    """Return an order of the picked rows that is the same however they came.

    Sums then round alike. To sort by a hash of each row is faster than by every column.
    """
    hashes = np.zeros(rows.size, np.uint64)
    if rows.clusters is not None:
        hashes += rows.clusters.astype(np.uint64)
    for column in rows.values.values():
        hashes *= _ODD_MULTIPLIER
        hashes ^= column.view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
    return np.argsort(hashes[picked])


def absent_levels(model: Model, rows: ModelRows) -> list[str]:
    """Return the listed levels of the tested term that no row has, as in "arm = drug"."""
    absent = []
    for variable in model.term.variables:
        for position, level in enumerate(variable.levels):
            if position not in rows.values[variable]:
                absent.append(f"{variable.name} = {show(level)}")
    return absent
