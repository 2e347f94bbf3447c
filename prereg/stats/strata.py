"""Turns a stratified design into integer scores: what each unit adds to the statistic under each label."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from prereg.stats.checks import NotEstimable, StatsError
from prereg.stats.exact import Numbers, fraction, scale
from prereg.stats.groups import Names, encode
from prereg.stats.wide import Array, magnitude, total, widen

MAX_CELLS = 50_000_000
Vector = tuple[Fraction, ...]


@dataclass(frozen=True)
class Batch:
    """Strata of one shape. Labels that weigh the same in them are one *role*, as swapping those changes nothing."""

    counts: tuple[int, ...]  # units in each role
    weights: Array  # [role, column]
    roles: Array  # [stratum, unit], as observed
    scores: Array  # [stratum, unit, role]

    @property
    def observed(self) -> int:
        return total(np.take_along_axis(self.scores, self.roles[:, :, None], axis=2))

    @property
    def expected(self) -> Fraction:
        weighted = sum(
            count * total(self.scores[:, :, role]) for role, count in enumerate(self.counts)
        )
        return Fraction(weighted, sum(self.counts))


@dataclass(frozen=True)
class Design:
    """The statistic is a sum of scores over `weight_unit * value_unit`. No order in here depends on rows or names."""

    batches: list[Batch]
    weight_unit: int
    value_unit: int

    @classmethod
    def of(
        cls, values: Numbers, labels: Names, strata: Names | None, weights: Mapping[Any, Any]
    ) -> Design:
        scaled = scale(values, vectors=True)
        rows, columns = scaled.integers.shape
        label, names = encode(labels, "labels", rows)
        stratum, _ = encode(
            np.zeros(rows, dtype=np.int64) if strata is None else strata, "strata", rows
        )
        vectors = _weight_vectors(weights, names, columns)
        if rows * len(names) > MAX_CELLS:
            raise StatsError(
                f"rows times labels pass the limit of {MAX_CELLS:,}", "aggregate the rows first"
            )
        tallies = np.bincount(
            stratum * len(names) + label, minlength=(stratum.max() + 1) * len(names)
        )
        tallies = tallies.reshape(-1, len(names))
        _, first, shape = np.unique(_row_keys(tallies), return_index=True, return_inverse=True)
        members = np.split(
            np.argsort(shape[stratum] * len(tallies) + stratum, kind="stable"),
            _ends(shape[stratum]),
        )
        shapes = tallies[first].tolist()
        unit_weights, weight_unit = _unit_weights(shapes, np.bincount(shape).tolist(), vectors)

        alike = defaultdict(list)
        for tally, by_label, units in zip(shapes, unit_weights, members, strict=True):
            counts: Counter[tuple[int, ...]] = Counter()
            for weight, count in zip(by_label, tally, strict=True):
                counts[weight] += count
            role_of = {weight: role for role, weight in enumerate(sorted(+counts))}
            roles = np.array([role_of.get(weight, 0) for weight in by_label])[label[units]]
            alike[tuple(sorted((+counts).items()))].append((scaled.integers[units], roles))
        batches = [
            _batch(key, *map(np.concatenate, zip(*alike[key], strict=True)))
            for key in sorted(alike)
        ]
        return cls(batches, weight_unit, scaled.denominator)


def _ends(codes: Array) -> Array:
    return np.cumsum(np.bincount(codes))[:-1]


def _row_keys(matrix: Array) -> Array:
    """Rows of non-negative integers as byte strings that sort in the same way."""
    return np.ascontiguousarray(matrix, dtype=">u8").view(f"S{8 * matrix.shape[1]}").ravel()


def _weight_vectors(weights: Mapping[Any, Any], names: list[Any], columns: int) -> list[Vector]:
    """The weights of the labels in the data, in their order, and then of those that never occur."""
    if not isinstance(weights, Mapping):
        raise StatsError(
            "weights is not a mapping",
            'give one weight for each label: {"treated": 1, "control": -1}',
        )
    vectors = []
    for name in dict.fromkeys([*names, *weights]):
        if name not in weights:
            raise StatsError(
                f"the label {name!r} has no weight",
                "give it one; with 0 it is shuffled but not scored",
            )
        given = (
            weights[name]
            if isinstance(weights[name], list | tuple | np.ndarray)
            else [weights[name]]
        )
        if len(given) != columns:
            raise StatsError(
                f"the label {name!r} has {len(given)} weights",
                f"give {columns}: one for each column",
            )
        vectors.append(tuple(fraction(weight, f"the weight of {name!r}") for weight in given))
    if not any(map(any, vectors)):
        raise StatsError(
            "every weight is 0", "give the labels to compare a positive and a negative weight"
        )
    return vectors


def _unit_weights(
    shapes: list[list[int]], strata: list[int], vectors: list[Vector]
) -> tuple[list[list[tuple[int, ...]]], int]:
    """For each shape of stratum and each label, the integer weights of one unit; and their denominator."""
    by_column = []
    for column in zip(*vectors, strict=True):
        shared = [_share(column, tally) for tally in shapes]
        usable = sum(count for count, weights in zip(strata, shared, strict=True) if any(weights))
        if any(column) and not usable:
            raise NotEstimable(
                "not estimable: no stratum has labels on both sides of the contrast",
                "check the labels",
            )
        by_column.append([[weight / max(usable, 1) for weight in weights] for weights in shared])
    unit = math.lcm(
        *(weight.denominator for column in by_column for weights in column for weight in weights)
    )
    return [
        [tuple(int(weight * unit) for weight in vector) for vector in zip(*shape, strict=True)]
        for shape in zip(*by_column, strict=True)
    ], unit


def _share(weights: Vector, tally: list[int]) -> list[Fraction]:
    """Each unit's weight in one stratum. An absent label's weight goes to those of its sign, or the stratum is out."""
    shared = [Fraction(0)] * len(tally)
    for sign in (1, -1):
        wanted = sum(weight for weight in weights if sign * weight > 0)
        present = [
            label for label, count in enumerate(tally) if count and sign * weights[label] > 0
        ]
        if wanted and not present:
            return [Fraction(0)] * len(tally)
        found = sum(weights[label] for label in present)
        for label in present:
            shared[label] = weights[label] * wanted / (found * tally[label])
    return shared


def _batch(key: tuple[tuple[tuple[int, ...], int], ...], values: Array, roles: Array) -> Batch:
    counts = tuple(count for _, count in key)
    size = sum(counts)
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    order = np.lexsort((roles, *ranks.T, np.arange(len(roles)) // size)).reshape(-1, size)
    order = order[
        np.argsort(
            _row_keys(np.hstack([ranks[order].reshape(len(order), -1), roles[order]])),
            kind="stable",
        )
    ]
    weights = np.array([weight for weight, _ in key], dtype=object)
    values = widen(values, magnitude(weights) * values.shape[1])
    return Batch(counts, weights, roles[order], values[order] @ weights.T.astype(values.dtype))
