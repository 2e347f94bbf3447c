"""Columns of exact values, and the grouping of rows. Nothing here rounds or depends on the order of rows."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prereg.plan.spec.expression import Value
from prereg.stats.groups import sums_by
from prereg.stats.wide import SAFE, Array, magnitude

Mask = NDArray[np.bool_]
MAX_BITS = 20_000


class Vector(NamedTuple):
    """A number is `values / scale`, a text is `names[values]` and a truth is `values`, wherever it is `known`.

    Numbers are int64 while they fit, then Python integers, and Fractions after a division by a column.
    """

    values: Array
    known: Mask
    scale: int = 1
    names: Sequence[str] | None = None  # sorted

    @classmethod
    def of(cls, values: Sequence[Value | None]) -> Vector:
        known = np.array([value is not None for value in values], bool)
        if any(isinstance(value, str) for value in values):
            names = sorted({value for value in values if isinstance(value, str)})
            return cls(
                np.array([bisect_left(names, str(value or "")) for value in values]),
                known,
                1,
                names,
            )
        if any(isinstance(value, bool) for value in values):
            return cls(np.array([bool(value) for value in values]), known)
        numbers = [value if isinstance(value, Fraction) else Fraction(0) for value in values]
        scale = math.lcm(*(number.denominator for number in numbers))
        return cls(
            integers([number.numerator * (scale // number.denominator) for number in numbers]),
            known,
            scale,
        )

    def at(self, row: int) -> Value | None:
        if not self.known[row]:
            return None
        value = self.values.item(row)
        if self.names is not None:
            return str(self.names[value])
        return value if isinstance(value, bool) else Fraction(value) / self.scale

    def take(self, rows: Array | slice) -> Vector:
        return self._replace(values=self.values[rows], known=self.known[rows])

    def spread(self, rows: int) -> Vector:
        """A constant, repeated."""
        return self._replace(
            values=np.broadcast_to(self.values, rows), known=np.broadcast_to(self.known, rows)
        )

    def true(self) -> Mask:
        return np.logical_and(self.known, self.values)

    def among(self, levels: Iterable[Value]) -> Mask:
        if self.names is not None:
            texts = set(levels)
            codes = [code for code, name in enumerate(self.names) if name in texts]
            # "sort" compares with each of a few codes in turn, which beats a look-up table.
            return self.known & np.isin(
                self.values, np.array(codes, self.values.dtype), kind="sort"
            )
        mine, wanted = align(self, Vector.of(list(levels)))
        if mine.values.dtype == object or wanted.values.dtype == object:
            chosen = set(wanted.values.tolist())
            return np.logical_and(self.known, [value in chosen for value in mine.values.tolist()])
        return self.known & np.isin(mine.values, wanted.values)

    def whole(self) -> Vector:
        """With integer `values`. Quotients with no modest common denominator are rounded to doubles first."""
        if self.values.dtype != object:
            return self._replace(values=self.values.astype(np.int64, copy=False))
        numbers, scale = self.values.tolist(), 1
        for denominator in {number.denominator for number in numbers}:
            scale = math.lcm(scale, denominator)
            if scale.bit_length() > 1100:
                numbers = [
                    Fraction(float(number / self.scale)) * self.scale
                    for number in map(Fraction, numbers)
                ]
                scale = max(number.denominator for number in numbers)
                break
        values = integers([number.numerator * (scale // number.denominator) for number in numbers])
        return Vector(values, self.known, self.scale * scale)


def integers(values: Sequence[int]) -> Array:
    return np.array(values, np.int64 if max(map(abs, values), default=0) < SAFE else object)


def times(left: Array, right: Array | int) -> Array:
    """An elementwise product that cannot overflow."""
    if isinstance(right, int) and right == 1:
        return left
    right = integers([right]) if isinstance(right, int) else right
    if object in (left.dtype, right.dtype) or magnitude(left) * magnitude(right) >= SAFE:
        return np.asarray(left.astype(object) * right.astype(object))
    return np.asarray(left.astype(np.int64, copy=False) * right)


def plus(left: Array, right: Array) -> Array:
    if object in (left.dtype, right.dtype) or magnitude(left) + magnitude(right) >= SAFE:
        left, right = left.astype(object), right.astype(object)
    return np.asarray(left + right)


def align(*vectors: Vector) -> list[Vector]:
    """The same values with one scale, or one list of names, so that their `values` can be compared."""
    if any(vector.names is not None for vector in vectors):
        names = sorted({name for vector in vectors for name in vector.names or ()})
        index = {name: position for position, name in enumerate(names)}
        return [
            Vector(
                np.array([*map(index.__getitem__, vector.names or ()), 0])[vector.values],
                vector.known,
                1,
                names,
            )
            for vector in vectors
        ]
    if all(vector.values.dtype == bool for vector in vectors):
        return list(vectors)
    scale = math.lcm(*(vector.scale for vector in vectors))
    return [
        Vector(times(numeric(vector), scale // vector.scale), vector.known, scale)
        for vector in vectors
    ]


def numeric(vector: Vector) -> Array:
    return vector.values.astype(np.int64) if vector.values.dtype == bool else vector.values


def join(vectors: Sequence[Vector]) -> Vector:
    if len(vectors) == 1:
        return vectors[0]
    parts = align(*vectors)
    values, known = (np.concatenate([part[field] for part in parts]) for field in (0, 1))
    return parts[0]._replace(values=values, known=known)


class Groups(NamedTuple):
    """Each row's group. Groups are numbered in the order of their values, so the order of rows plays no part."""

    ids: Array
    size: int
    alone: bool = False  # whether each group is known to have exactly one row

    @classmethod
    def of(cls, values: Array) -> Groups:
        if values.dtype != object and len(values):
            values, low = values.astype(np.int64, copy=False), int(values.min())
            values = values - low if low else values
            if (span := int(values.max()) + 1) <= 4 * len(values):
                used = np.zeros(span, bool)
                used[values] = True
                size = int(np.count_nonzero(used))
                return cls(values if size == span else (np.cumsum(used) - 1)[values], size)
        distinct, ids = np.unique(values, return_inverse=True)
        return cls(ids, len(distinct))

    @classmethod
    def crossing(cls, rows: int, parts: Sequence[Groups]) -> Groups:
        found = cls(np.zeros(rows, np.int64), 1)
        for part in parts:
            if found.size * part.size >= SAFE:
                found = cls.of(found.ids)
            found = (
                cls(found.ids * part.size + part.ids, found.size * part.size)
                if found.size > 1
                else part
            )
        return cls.of(found.ids)

    def counts(self) -> Array:
        return np.bincount(self.ids, minlength=self.size)

    def pick(self, values: Array) -> Array:
        """For each group, the value in one of its rows; for what is the same in all of them."""
        picked = np.zeros(self.size, values.dtype)
        picked[self.ids] = values
        return picked

    def any(self, rows: Mask) -> Mask:
        found = np.zeros(self.size, bool)
        found[self.ids[rows]] = True
        return found

    def sums(self, values: Array) -> Array:
        return sums_by(self.ids, values, self.size)

    def means(self, vector: Vector) -> Vector:
        """Each group's mean of the known values, which are whole numbers."""
        if self.alone:
            return Vector(self.pick(vector.values), self.pick(vector.known), vector.scale)
        counts = np.zeros(self.size, np.int64)
        np.add.at(counts, self.ids, vector.known.astype(np.int64))
        sums = self.sums(vector.values * vector.known)
        most = int(counts.max(initial=1))
        sizes = [1] if most == 1 else (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist()
        common = math.lcm(*sizes)
        if len(sizes) > 1:
            factors = np.zeros(most + 1, integers([common]).dtype)
            factors[sizes] = [common // size for size in sizes]
            sums = times(sums, factors[counts])
        return Vector(sums, counts > 0, vector.scale * common)
