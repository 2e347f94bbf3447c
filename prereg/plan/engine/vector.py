"""Columns of exact values. Nothing here depends on the order of rows."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prereg.plan.spec.expression import Value
from prereg.stats.wide import SAFE, Array, magnitude, total

Mask = NDArray[np.bool_]

# Part of the format: quotients whose common denominator is longer than this are rounded.
MAX_DENOMINATOR_BITS = 1100


# Why a row has no value although something was observed. An infinity's flaw is its sign.
NO_FLAW = 0
INFINITE = 1
NEGATIVELY_INFINITE = -1
UNDEFINED = 2  # such as log(0), or a cell that cannot be read


class Vector(NamedTuple):
    """One value for each row, wherever it is `known`.

    A number is `values / scale`, a text is `names[values]`, and a truth is `values` itself.
    Numbers are int64 while they fit, then Python integers, and Fractions after a division by a
    column.

    A row that is not known is missing, unless it has one of the `flaws`.
    """

    values: Array
    known: Mask
    scale: int = 1
    names: Sequence[str] | None = None  # sorted
    flaws: Array | None = None  # None if no row has one

    @classmethod
    def of(cls, values: Sequence[Value | None]) -> Vector:
        """Return a vector of values of one kind, in which None is not known."""
        known = np.array([value is not None for value in values], bool)
        names = sorted({value for value in values if isinstance(value, str)})
        if names:
            codes = [bisect_left(names, str(value or "")) for value in values]
            return cls(np.array(codes), known, names=names)
        if any(isinstance(value, bool) for value in values):
            return cls(np.array([bool(value) for value in values]), known)
        numbers = [value if isinstance(value, Fraction) else Fraction(0) for value in values]
        scale = math.lcm(*(number.denominator for number in numbers))
        return cls(_numerators(numbers, scale), known, scale)

    @classmethod
    def complete(cls, values: Array, scale: int = 1) -> Vector:
        """Return a vector in which every value is known."""
        return cls(values, np.ones(len(values), bool), scale)

    def at(self, row: int) -> Value | None:
        """Return the value of one row, or None if it is not known."""
        if not self.known[row]:
            return None
        value = self.values.item(row)
        if self.names is not None:
            return str(self.names[value])
        if isinstance(value, bool):
            return value
        return Fraction(value) / self.scale

    def number_at(self, row: int) -> Fraction | None:
        """Return the value of one row of a vector of numbers."""
        return Fraction(self.values.item(row)) / self.scale if self.known[row] else None

    def truth_at(self, row: int) -> bool | None:
        """Return the value of one row of a vector of truths."""
        return bool(self.values[row]) if self.known[row] else None

    def mean(self) -> Fraction | None:
        """Return the mean of the known values, which are whole numbers, or None without any."""
        size = count(self.known)
        return Fraction(total(self.values * self.known), size * self.scale) if size else None

    def take(self, rows: Array | slice) -> Vector:
        """Return the values of these rows."""
        flaws = None if self.flaws is None else self.flaws[rows]
        return self._replace(values=self.values[rows], known=self.known[rows], flaws=flaws)

    def only(self, rows: Mask) -> Vector:
        """Return the vector with nothing known outside these rows."""
        flaws = None if self.flaws is None else self.flaws * rows
        return self._replace(known=self.known & rows, flaws=flaws)

    def flawed(self, *kinds: int) -> Mask:
        """Return the rows that have a flaw of these kinds, or of any kind if none is given."""
        if self.flaws is None:
            return np.zeros(len(self.known), bool)
        return np.isin(self.flaws, kinds) if kinds else self.flaws.astype(bool)

    def observed(self) -> Mask:
        """Return the rows that are not missing: they are known, or have a flaw."""
        return self.known if self.flaws is None else self.known | self.flawed()

    def with_flaw(self, rows: Mask, flaw: int = UNDEFINED) -> Vector:
        """Return the vector with a flaw in place of the values of these rows."""
        if not rows.any():
            return self
        flaws = np.where(rows, flaw, NO_FLAW if self.flaws is None else self.flaws)
        return self._replace(known=self.known & ~rows, flaws=flaws.astype(np.int8))

    def unknown(self) -> Vector:
        """Return a vector of the same kind and length in which nothing is known."""
        return self._replace(known=np.zeros_like(self.known), flaws=None)

    def spread(self, rows: int) -> Vector:
        """Return a constant repeated for so many rows. A full vector stays as it is."""
        values = np.broadcast_to(self.values, rows)
        known = np.broadcast_to(self.known, rows)
        flaws = None if self.flaws is None else np.broadcast_to(self.flaws, rows)
        return self._replace(values=values, known=known, flaws=flaws)

    def filled(self, rows: Mask, value: Value) -> Vector:
        """Return the vector with one value put into these rows."""
        own, constant = align(self, Vector.of([value]))
        values = np.where(rows, constant.values, own.values)
        return own._replace(values=values, known=own.known | rows, flaws=self.only(~rows).flaws)

    def true(self) -> Mask:
        """Return the rows that are known to be true."""
        return np.logical_and(self.known, self.values)

    def among(self, levels: Iterable[Value]) -> Mask:
        """Return the rows that are known to hold one of the levels."""
        if self.names is not None:
            texts = set(levels)
            codes = [code for code, name in enumerate(self.names) if name in texts]
            # "sort" compares with each of a few codes in turn, which beats a look-up table.
            matches = np.isin(self.values, np.array(codes, self.values.dtype), kind="sort")
            return self.known & matches
        own, wanted = align(self, Vector.of(list(levels)))
        if object in (own.values.dtype, wanted.values.dtype):
            chosen = set(wanted.values.tolist())
            return np.logical_and(self.known, [value in chosen for value in own.values.tolist()])
        return self.known & np.isin(own.values, wanted.values)

    def numeric(self) -> Array:
        """Return `values`, with true and false as 1 and 0."""
        return self.values.astype(np.int64) if self.values.dtype == bool else self.values

    def whole(self) -> Vector:
        """Return the vector with integer `values`.

        Quotients with no modest common denominator are rounded to doubles first.
        """
        if self.values.dtype != object:
            return self._replace(values=self.values.astype(np.int64, copy=False))
        numbers = self.values.tolist()
        denominator = _modest_common_denominator(numbers)
        if denominator is None:
            doubles = [float(Fraction(number) / self.scale) for number in numbers]
            numbers = [Fraction(double) * self.scale for double in doubles]
            # All are powers of two now, so the largest is a common one.
            denominator = max(number.denominator for number in numbers)
        return Vector(_numerators(numbers, denominator), self.known, self.scale * denominator)


def _modest_common_denominator(numbers: Sequence[Fraction]) -> int | None:
    common = 1
    for denominator in {number.denominator for number in numbers}:
        common = math.lcm(common, denominator)
        if common.bit_length() > MAX_DENOMINATOR_BITS:
            return None
    return common


def _numerators(numbers: Sequence[Fraction], denominator: int) -> Array:
    return integers([each.numerator * (denominator // each.denominator) for each in numbers])


def integers(values: Sequence[int]) -> Array:
    """Return the integers as int64 if they fit with room to spare, else as Python integers."""
    fits = max(map(abs, values), default=0) < SAFE
    return np.array(values, np.int64 if fits else object)


def times(left: Array, right: Array | int) -> Array:
    """Return an elementwise product, which cannot overflow."""
    if isinstance(right, int):
        if right == 1:
            return left
        right = integers([right])
    if object in (left.dtype, right.dtype) or magnitude(left) * magnitude(right) >= SAFE:
        return np.asarray(left.astype(object) * right.astype(object))
    return np.asarray(left.astype(np.int64, copy=False) * right)


def plus(left: Array, right: Array) -> Array:
    """Return an elementwise sum, which cannot overflow."""
    if object in (left.dtype, right.dtype) or magnitude(left) + magnitude(right) >= SAFE:
        return np.asarray(left.astype(object) + right.astype(object))
    return np.asarray(left + right)


def align(*vectors: Vector) -> list[Vector]:
    """Return the vectors with one scale or one list of names, so that `values` can be compared."""
    if any(vector.names is not None for vector in vectors):
        return _with_common_names(vectors)
    if all(vector.values.dtype == bool for vector in vectors):
        return list(vectors)
    scale = math.lcm(*(vector.scale for vector in vectors))
    aligned = []
    for vector in vectors:
        values = times(vector.numeric(), scale // vector.scale)
        aligned.append(Vector(values, vector.known, scale))
    return aligned


def _with_common_names(vectors: Sequence[Vector]) -> list[Vector]:
    distinct: set[str] = set()
    for vector in vectors:
        distinct.update(vector.names or ())
    names = sorted(distinct)
    code_of = {name: code for code, name in enumerate(names)}
    aligned = []
    for vector in vectors:
        new_codes = [code_of[name] for name in vector.names or ()]
        # A vector in which nothing is known has no names, and still needs a code 0.
        new_codes.append(0)
        narrow_codes = np.array(new_codes, np.min_scalar_type(-len(names) - 1))
        aligned.append(Vector(narrow_codes[vector.values], vector.known, names=names))
    return aligned


def join(vectors: Sequence[Vector]) -> Vector:
    """Return the vectors one after another."""
    if len(vectors) == 1:
        return vectors[0]
    parts = align(*vectors)
    values = np.concatenate([part.values for part in parts])
    known = np.concatenate([part.known for part in parts])
    joined = parts[0]._replace(values=values, known=known, flaws=None)
    if all(vector.flaws is None for vector in vectors):
        return joined
    return joined._replace(flaws=np.concatenate([flaws_of(vector) for vector in vectors]))


def flaws_of(vector: Vector) -> Array:
    """Return the flaw of each row, also for a vector that has none."""
    return np.zeros(len(vector.known), np.int8) if vector.flaws is None else vector.flaws


def known_in_all(vectors: Iterable[Vector]) -> Mask:
    """Return the rows in which every one of the vectors is known."""
    first, *others = vectors
    known = first.known
    for vector in others:
        known = known & vector.known
    return known


def count(rows: Mask) -> int:
    """Return how many rows a mask picks."""
    return int(np.count_nonzero(rows))
