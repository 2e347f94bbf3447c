"""Rows gathered by cluster, stratum or label."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from prereg.stats.checks import NotEstimable, StatsError, same_length
from prereg.stats.exact import Numbers, as_array, scale
from prereg.stats.wide import Array, total, widen

Names: TypeAlias = Iterable[Any]


def encode(names: Names, what: str, rows: int) -> tuple[Array, list[Any]]:
    """A code from 0 for each row, and the name behind each code."""
    array = as_array(names, what)
    if array.ndim != 1:
        raise StatsError(f"{what} has the shape {array.shape}", "give one name for each row")
    same_length(**{"values": rows, what: len(array)})
    if array.dtype.kind == "i" and array.min() >= 0 and array.max() < 4 * rows:
        present = np.bincount(array) > 0
        return (np.cumsum(present) - 1)[array], np.flatnonzero(present).tolist()
    items = array.tolist()
    try:
        code_of = {name: code for code, name in enumerate(dict.fromkeys(items))}
        complete = all(name is not None and name == name for name in code_of)
    except TypeError:
        complete = False
    if not complete:
        raise StatsError(
            f"{what} has an entry that is missing or is not a name",
            "give each row a string or a number",
        )
    return np.fromiter(map(code_of.__getitem__, items), dtype=np.int64, count=rows), list(code_of)


def sums_by(codes: Array, integers: Array, groups: int) -> Array:
    integers = widen(integers, len(integers))
    sums = np.zeros(groups, dtype=integers.dtype)
    np.add.at(sums, codes, integers)
    return sums


@dataclass(frozen=True)
class Clusters:
    """Each cluster's sum and size, in an order that depends on those alone."""

    sums: Array
    sizes: Array
    denominator: int

    @classmethod
    def of(cls, values: Numbers, clusters: Names | None) -> Clusters:
        scaled = scale(values)
        if clusters is None:
            sums, sizes = scaled.integers, np.ones(len(scaled), dtype=np.int64)
        else:
            codes, names = encode(clusters, "clusters", len(scaled))
            require_clusters(len(names))
            sums, sizes = sums_by(codes, scaled.integers, len(names)), np.bincount(codes)
        order = np.lexsort((sizes, sums))
        return cls(sums[order], sizes[order], scaled.denominator)

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def sum(self) -> int:
        return total(self.sums)

    @property
    def rows(self) -> int:
        return total(self.sizes)


def require_clusters(count: int) -> None:
    if count < 2:
        raise NotEstimable(
            "not estimable: the values are all in one cluster", "at least two clusters are needed"
        )
