"""Gathers rows by cluster, stratum or label."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from prereg.stats.exact import Numbers, as_array, scale
from prereg.stats.validation import NotEstimable, StatsError, check_same_length
from prereg.stats.wide import Array, total, widen

Names: TypeAlias = Iterable[Any]

# Names that are integers below this multiple of the rows are tallied in an array, not a dict.
TUNING_TALLY_SLOTS_PER_ROW = 4


class Factor(NamedTuple):
    """A column of names, in which row r has the name `names[codes[r]]`."""

    codes: Array
    names: Sequence[Hashable]


def encode(names: Names, argument: str, rows: int) -> Factor:
    """Return a column of `rows` names as codes from 0. Errors call the column `argument`."""
    array = as_array(names, argument)
    if array.ndim != 1:
        raise StatsError(f"{argument} has the shape {array.shape}", "give one name for each row")
    check_same_length({"values": rows, argument: len(array)})

    slots = TUNING_TALLY_SLOTS_PER_ROW * rows
    if array.dtype.kind == "i" and array.min() >= 0 and array.max() < slots:
        present = np.bincount(array) > 0
        code_of_integer = np.cumsum(present) - 1
        return Factor(code_of_integer[array], np.flatnonzero(present).tolist())

    items = array.tolist()
    distinct = _distinct_names(items)
    if distinct is None:
        raise StatsError(
            f"{argument} has an entry that is missing or is not a name",
            "give each row a string or a number",
        )
    code_of = {name: code for code, name in enumerate(distinct)}
    codes = np.array([code_of[name] for name in items], dtype=np.int64)
    return Factor(codes, distinct)


def _distinct_names(items: list[Hashable]) -> list[Hashable] | None:
    """Return each name once, or None if an item is missing or cannot serve as a name."""
    try:
        distinct = list(dict.fromkeys(items))
        for name in distinct:
            if name is None or name != name:  # Only NaN differs from itself.
                return None
    except TypeError:  # A list has no hash, and pandas' NA has no truth value.
        return None
    return distinct


def sums_by(codes: Array, integers: Array, groups: int) -> Array:
    """Return the exact sum of the integers for each code from 0 to `groups` - 1."""
    integers = widen(integers, len(integers))
    sums = np.zeros(groups, dtype=integers.dtype)
    np.add.at(sums, codes, integers)
    return sums


class Clusters(NamedTuple):
    """Each cluster's sum, times `denominator`, and size, in an order that depends on them alone."""

    sums: Array
    sizes: Array
    denominator: int

    @classmethod
    def of(cls, values: Numbers, clusters: Names | None) -> Clusters:
        """Return the values gathered by cluster. Without clusters, each value is its own."""
        scaled = scale(values)
        if clusters is None:
            sums = scaled.integers
            sizes = np.ones(len(scaled), dtype=np.int64)
        else:
            factor = encode(clusters, "clusters", len(scaled))
            require_two_clusters(len(factor.names))
            sums = sums_by(factor.codes, scaled.integers, len(factor.names))
            sizes = np.bincount(factor.codes)
        order = np.lexsort((sizes, sums))
        return cls(sums[order], sizes[order], scaled.denominator)

    @property
    def cluster_count(self) -> int:
        """Return the number of clusters."""
        return len(self.sums)

    @property
    def grand_sum(self) -> int:
        """Return the sum of all values, times the denominator."""
        return total(self.sums)

    @property
    def rows(self) -> int:
        """Return the number of values."""
        return total(self.sizes)

    @property
    def mean(self) -> Fraction:
        """Return the mean of all values."""
        return Fraction(self.grand_sum, self.rows * self.denominator)


def require_two_clusters(count: int) -> None:
    """Raise NotEstimable if there are fewer than two clusters."""
    if count < 2:
        raise NotEstimable(
            "not estimable: the values are all in one cluster", "at least two clusters are needed"
        )
