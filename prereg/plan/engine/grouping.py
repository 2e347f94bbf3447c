"""The grouping of rows, and exact sums and means over the groups."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.vector import Mask, Vector, count, integers, times
from prereg.stats.groups import sums_by
from prereg.stats.wide import SAFE, Array


class Groups(NamedTuple):
    """Each row's group.

    Groups are numbered in the order of their values, so the order of rows plays no part.
    """

    ids: Array
    size: int
    alone: bool = False  # whether each group is known to have exactly one row

    @classmethod
    def of(cls, values: Array) -> Groups:
        """Return one group for each distinct value."""
        if values.dtype != object and len(values):
            offsets = values.astype(np.int64, copy=False)
            lowest = int(offsets.min())
            if lowest:
                offsets = offsets - lowest
            span = int(offsets.max()) + 1
            if span <= 4 * len(offsets):
                return cls._of_dense(offsets, span)
        distinct, ids = np.unique(values, return_inverse=True)
        return cls(ids, len(distinct))

    @classmethod
    def _of_dense(cls, offsets: Array, span: int) -> Groups:
        """Return the groups of numbers below a small `span`, which need no sorting."""
        used = cls(offsets, span).occupied()
        size = count(used)
        if size == span:
            return cls(offsets, size)
        ranks = np.cumsum(used) - 1
        return cls(ranks[offsets], size)

    @classmethod
    def single(cls, rows: int) -> Groups:
        """Return one group that holds all of so many rows."""
        return cls(np.zeros(rows, np.int64), 1)

    @classmethod
    def crossing(cls, rows: int, parts: Sequence[Groups]) -> Groups:
        """Return one group for each combination of the parts' groups that occurs."""
        ids = np.zeros(rows, np.int64)
        size = 1
        for part in parts:
            if size * part.size >= SAFE:
                ids, size, _ = cls.of(ids)
            ids *= part.size
            ids += part.ids
            size *= part.size
        return cls.of(ids)

    def take(self, rows: Array) -> Groups:
        """Return the groups of these rows alone, in which some groups may be empty."""
        return Groups(self.ids[rows], self.size)

    def counts(self) -> Array:
        """Return the number of rows in each group."""
        return np.bincount(self.ids, minlength=self.size)

    def occupied(self) -> Mask:
        """Return the groups that hold at least one row."""
        holds = np.zeros(self.size, bool)
        holds[self.ids] = True
        return holds

    def pick(self, values: Array) -> Array:
        """Return for each group the value in one of its rows, for what is the same in them all."""
        picked = np.zeros(self.size, values.dtype)
        picked[self.ids] = values
        return picked

    def conflicts(self, values: Array) -> Mask:
        """Return the rows whose value differs from the one picked for their group."""
        return np.asarray(self.pick(values)[self.ids] != values)

    def any(self, rows: Mask) -> Mask:
        """Return the groups that hold at least one of these rows."""
        return self.take(rows).occupied()

    def widen(self, rows: Mask) -> Mask:
        """Return all the rows of the groups that hold at least one of these rows."""
        return self.any(rows)[self.ids]

    def sums(self, values: Array) -> Array:
        """Return each group's exact sum of whole numbers."""
        return sums_by(self.ids, values, self.size)

    def means(self, vector: Vector) -> Vector:
        """Return each group's mean of the known values, which are whole numbers."""
        if self.alone:
            return Vector(self.pick(vector.values), self.pick(vector.known), vector.scale)
        counts = np.zeros(self.size, np.int64)
        np.add.at(counts, self.ids, vector.known.astype(np.int64))
        sums = self.sums(vector.values * vector.known)

        # The means share one denominator: the least common multiple of the groups' sizes.
        largest = int(counts.max(initial=1))
        sizes = [1]
        if largest > 1:
            sizes = (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist()
        common = math.lcm(*sizes)
        if len(sizes) > 1:
            factors = np.zeros(largest + 1, integers([common]).dtype)
            factors[sizes] = [common // size for size in sizes]
            sums = times(sums, factors[counts])
        return Vector(sums, counts > 0, vector.scale * common)
