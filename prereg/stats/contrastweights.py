"""Turns the weights of labels into the weight of one unit in each stratum."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from prereg.stats.exact import VECTOR_TYPES, fraction
from prereg.stats.validation import NotEstimable, StatsError
from prereg.stats.wide import Array

Weights: TypeAlias = Mapping[Any, Any]  # for each label, a number or a vector of numbers


class Shape(NamedTuple):
    """The strata that have the same number of units with each label."""

    tally: list[int]  # units with each label, in one stratum
    strata: int
    rows: Array  # the rows of these strata, one stratum after another


class UnitWeights(NamedTuple):
    """What one unit's value is multiplied by in the statistic, as integers over `denominator`."""

    integers: Array  # [shape, label, column]
    denominator: int


def read_weights(
    weights: Weights, labels: Sequence[Hashable], columns: int
) -> list[list[Fraction]]:
    """Return the weight vectors of `labels` in their order, then of labels that never occur."""
    if not isinstance(weights, Mapping):
        raise StatsError(
            "weights is not a mapping",
            'give one weight for each label: {"treated": 1, "control": -1}',
        )
    vectors = []
    for label in dict.fromkeys([*labels, *weights]):
        vectors.append(_read_vector(weights, label, columns))
    if not any(any(vector) for vector in vectors):
        raise StatsError(
            "every weight is 0", "give the labels to compare a positive and a negative weight"
        )
    return vectors


def _read_vector(weights: Weights, label: Hashable, columns: int) -> list[Fraction]:
    """Return one label's weight for each column."""
    if label not in weights:
        raise StatsError(
            f"the label {label!r} has no weight",
            "give it one; with 0 it is shuffled but not scored",
        )
    given = weights[label]
    if not isinstance(given, VECTOR_TYPES):
        given = [given]
    if len(given) != columns:
        raise StatsError(
            f"the label {label!r} has {len(given)} weights", f"give {columns}: one for each column"
        )
    return [fraction(weight, f"the weight of {label!r}") for weight in given]


def unit_weights(shapes: list[Shape], vectors: list[list[Fraction]]) -> UnitWeights:
    """Return the weight of one unit, for each shape of stratum, each label and each column."""
    labels = len(shapes[0].tally)
    columns = len(vectors[0])
    exact = np.empty((len(shapes), labels, columns), dtype=object)
    for column in range(columns):
        contrast = [vector[column] for vector in vectors]
        exact[:, :, column] = _mean_over_strata(contrast, shapes)
    denominator = math.lcm(*(weight.denominator for weight in exact.flat))
    integers = [int(weight * denominator) for weight in exact.flat]
    return UnitWeights(np.array(integers, dtype=object).reshape(exact.shape), denominator)


def _mean_over_strata(contrast: list[Fraction], shapes: list[Shape]) -> Array:
    """Return the unit weights [shape, label] that average a contrast over the usable strata."""
    by_shape = []
    usable_strata = 0
    for shape in shapes:
        weights = _within_stratum(contrast, shape.tally)
        by_shape.append(weights)
        if any(weights):
            usable_strata += shape.strata
    if any(contrast) and not usable_strata:
        raise NotEstimable(
            "not estimable: no stratum has labels on both sides of the contrast", "check the labels"
        )
    averaged: Array = np.array(by_shape, dtype=object) / max(usable_strata, 1)
    return averaged


def _within_stratum(contrast: list[Fraction], tally: list[int]) -> list[Fraction]:
    """Return the weight of one unit with each label, in a stratum that has this tally of labels.

    An absent label's weight goes to the others of its sign. If there are none, the stratum is out:

        contrast (1, -1/2, -1/2) and tally (2, 1, 0) give (1/2, -1, 0)
        contrast (1, -1/2, -1/2) and tally (0, 1, 1) give (0, 0, 0)
    """
    weights = [Fraction(0)] * len(tally)
    for sign in (1, -1):
        side = [label for label, weight in enumerate(contrast) if sign * weight > 0]
        # The labels that occur in no stratum come last, and have no entry in the tally.
        present = [label for label in side if label < len(tally) and tally[label]]
        if side and not present:
            return [Fraction(0)] * len(tally)
        side_weight = sum(contrast[label] for label in side)
        present_weight = sum(contrast[label] for label in present)
        for label in present:
            label_weight = contrast[label] * side_weight / present_weight
            weights[label] = label_weight / tally[label]
    return weights
