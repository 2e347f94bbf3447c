"""Turns a stratified design into integer scores, which are what each unit adds to the statistic.

A unit is a row. Labels that weigh the same in a stratum are one *role* there, since swapping them
changes nothing. An arrangement gives each unit a role, and its statistic is the sum of the units'
scores in those roles.

The order of batches, strata, units and roles depends on values and weights alone, never on the
order of rows or on names. Random draws follow that order, so it is part of the released format.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from prereg.stats.contrastweights import Shape, Weights, read_weights, unit_weights
from prereg.stats.exact import Numbers, scale
from prereg.stats.groups import Factor, Names, encode
from prereg.stats.validation import StatsError
from prereg.stats.wide import Array, magnitude, total, widen

MAX_CELLS = 50_000_000

Counts: TypeAlias = tuple[int, ...]  # a number of units for each role


class Batch(NamedTuple):
    """Strata that have the same roles, and the same number of units in each role."""

    counts: Counts
    weights: Array  # [role, column]
    roles: Array  # [stratum, unit], as observed
    scores: Array  # [stratum, unit, role]

    @property
    def units(self) -> int:
        """Return the number of units in all of these strata."""
        return self.roles.size

    @property
    def observed(self) -> int:
        """Return the sum of the scores in the observed roles."""
        return total(np.take_along_axis(self.scores, self.roles[:, :, None], axis=2))

    @property
    def expected(self) -> Fraction:
        """Return the mean of the sum of the scores over all arrangements."""
        expected = Fraction(0)
        for role, count in enumerate(self.counts):
            chance_of_role = Fraction(count, sum(self.counts))
            expected += chance_of_role * total(self.scores[:, :, role])
        return expected


class _Role(NamedTuple):
    """The weight of one unit for each column, and how many units of a stratum have it."""

    weight: tuple[int, ...]
    units: int


class Design(NamedTuple):
    """The scores of all strata. The statistic is their sum, divided by both denominators."""

    batches: list[Batch]
    weight_denominator: int
    value_denominator: int

    @classmethod
    def of(cls, values: Numbers, labels: Names, strata: Names | None, weights: Weights) -> Design:
        """Return the design for the arguments of `permutation`."""
        scaled = scale(values, vectors=True)
        rows, columns = scaled.integers.shape
        label = encode(labels, "labels", rows)
        if strata is None:
            strata = np.zeros(rows, dtype=np.int64)
        stratum = encode(strata, "strata", rows)
        vectors = read_weights(weights, label.names, columns)
        if rows * len(label.names) > MAX_CELLS:
            raise StatsError(
                f"rows times labels pass the limit of {MAX_CELLS:,}", "aggregate the rows first"
            )
        shapes = _shapes(stratum, label)
        per_unit = unit_weights(shapes, vectors)
        batches = _batches(scaled.integers, label, shapes, per_unit.integers)
        return cls(batches, per_unit.denominator, scaled.denominator)

    @property
    def observed(self) -> int:
        """Return the sum of the scores in the observed roles."""
        return sum(batch.observed for batch in self.batches)

    @property
    def expected(self) -> Fraction:
        """Return the mean of the sum of the scores over all arrangements."""
        return Fraction(sum(batch.expected for batch in self.batches))

    @property
    def estimate(self) -> Fraction:
        """Return the observed statistic, in the unit of the values."""
        return Fraction(self.observed, self.weight_denominator * self.value_denominator)


def _shapes(stratum: Factor, label: Factor) -> list[Shape]:
    """Return the strata gathered by their tally of labels."""
    strata = len(stratum.names)
    labels = len(label.names)
    cells = stratum.codes * labels + label.codes
    tallies = np.bincount(cells, minlength=strata * labels).reshape(strata, labels)
    _, examples, shape_of_stratum, strata_per_shape = np.unique(
        _sort_keys(tallies), return_index=True, return_inverse=True, return_counts=True
    )
    shape_of_row = shape_of_stratum[stratum.codes]
    sorted_rows = np.argsort(shape_of_row * strata + stratum.codes, kind="stable")

    shapes = []
    start = 0
    for tally, count in zip(tallies[examples].tolist(), strata_per_shape.tolist(), strict=True):
        end = start + count * sum(tally)
        shapes.append(Shape(tally, count, sorted_rows[start:end]))
        start = end
    return shapes


def _batches(values: Array, label: Factor, shapes: list[Shape], weights: Array) -> list[Batch]:
    """Return the strata gathered by their roles. The weights are [shape, label, column]."""
    rows_by_roles = defaultdict(list)
    role_of_row = np.zeros(len(values), dtype=np.int64)
    for shape, shape_weights in zip(shapes, weights.tolist(), strict=True):
        label_weights = [tuple(vector) for vector in shape_weights]
        roles = _roles(label_weights, shape.tally)
        role_of_weight = {role.weight: index for index, role in enumerate(roles)}
        # A label that these strata lack may have no role, and no row looks it up.
        role_of_label = np.array([role_of_weight.get(weight, 0) for weight in label_weights])
        role_of_row[shape.rows] = role_of_label[label.codes[shape.rows]]
        rows_by_roles[roles].append(shape.rows)

    batches = []
    for roles in sorted(rows_by_roles):
        rows = np.concatenate(rows_by_roles[roles])
        batches.append(_batch(roles, values[rows], role_of_row[rows]))
    return batches


def _roles(label_weights: list[tuple[int, ...]], tally: list[int]) -> tuple[_Role, ...]:
    """Return the roles in a stratum with this tally of labels, in rising order of weight."""
    units: Counter[tuple[int, ...]] = Counter()
    for weight, count in zip(label_weights, tally, strict=True):
        if count:
            units[weight] += count
    return tuple(_Role(weight, units[weight]) for weight in sorted(units))


def _batch(roles: tuple[_Role, ...], values: Array, observed_roles: Array) -> Batch:
    """Return the batch for values [row, column] that come one stratum after another."""
    counts = tuple(role.units for role in roles)
    order = _canonical_order(values, observed_roles, sum(counts))
    weights = np.array([role.weight for role in roles], dtype=object)
    columns = values.shape[1]
    values = widen(values, magnitude(weights) * columns)
    scores = values[order] @ weights.T.astype(values.dtype)
    return Batch(counts=counts, weights=weights, roles=observed_roles[order], scores=scores)


def _canonical_order(values: Array, roles: Array, stratum_size: int) -> Array:
    """Return the rows as [stratum, unit], with both axes sorted by values and then by roles."""
    # Ranks stand in for the values, which may be too large for int64.
    rank_columns = []
    for column in values.T:
        _, column_ranks = np.unique(column, return_inverse=True)
        rank_columns.append(column_ranks)
    stratum_of_row = np.arange(len(roles)) // stratum_size
    units = np.lexsort((roles, *rank_columns, stratum_of_row)).reshape(-1, stratum_size)

    ranks = np.column_stack(rank_columns)[units].reshape(len(units), -1)
    contents = np.hstack([ranks, roles[units]])
    order: Array = units[np.argsort(_sort_keys(contents), kind="stable")]
    return order


def _sort_keys(matrix: Array) -> Array:
    """Return rows of non-negative integers as byte strings that sort as the rows do."""
    big_endian = np.ascontiguousarray(matrix, dtype=">u8")
    bytes_per_row = 8 * matrix.shape[1]
    return big_endian.view(f"S{bytes_per_row}").ravel()
