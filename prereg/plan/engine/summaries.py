"""The summaries of the expression language, such as `mean` and `sd`."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.real_functions import sqrt
from prereg.plan.engine.vector import Mask, Vector, plus, times
from prereg.stats.wide import Array


def summary_of_rows(op: str, args: list[Vector], groups: Groups, visible: Mask | None) -> Vector:
    """Return for each row the summary of the visible rows in its group.

    Missing values are skipped. A value with a flaw makes its group's summary undefined.
    """
    vector = _subject(args).spread(len(groups.ids))
    if visible is not None:
        vector = vector.only(visible)
    summary = _summarise(op, vector, groups, args[1:])
    return summary.with_flaw(groups.any(vector.flawed())).take(groups.ids)


def summary_of_results(op: str, args: list[Vector]) -> Vector:
    """Return a summary over the results of a hypothesis.

    One that could not be computed leaves the summary open, unless the others settle it.
    """
    vector = _subject(args)
    summary = _summarise(op, vector, Groups.single(len(vector.values)), args[1:])
    settled = op in ("any", "all") and bool(summary.values[0]) == (op == "any")
    return summary if settled or vector.known.all() else summary.unknown()


def _subject(args: list[Vector]) -> Vector:
    """Return what is summarised. `count()` has no argument, and counts what is always true."""
    return args[0] if args else Vector.of([True])


def _summarise(op: str, vector: Vector, groups: Groups, options: list[Vector]) -> Vector:
    """Return each group's summary of its known values."""
    is_count = vector.values.dtype == bool
    vector = vector.whole()
    if op == "mean":
        return groups.means(vector)

    present = Groups(groups.ids[vector.known], groups.size)
    values = vector.values[vector.known]
    if op == "any":
        return Vector.complete(present.any(values == 1))
    if op == "all":
        return Vector.complete(~present.any(values == 0))
    if op == "median":
        return _medians(present, values, vector.scale)
    if op == "sd":
        return _standard_deviations(present, values, vector.scale)
    if op == "pass_at":
        return _pass_rates(present, values, tries=options[0].values.item(0))

    has_values = present.counts() > 0
    if op in ("min", "max"):
        extremes = present.pick(values)
        extreme = np.minimum if op == "min" else np.maximum
        extreme.at(extremes, present.ids, values)
        return Vector(extremes, has_values, vector.scale)
    # A count of nothing is 0, but a total of nothing is missing.
    return Vector(present.sums(values), has_values | is_count, vector.scale)


def _medians(groups: Groups, values: Array, scale: int) -> Vector:
    sizes = groups.counts()
    if not len(values):
        return Vector(sizes, sizes > 0)
    in_order = values[np.lexsort((Groups.of(values).ids, groups.ids))]
    starts = np.cumsum(sizes) - sizes
    lower = in_order.take(starts + (sizes - 1) // 2, mode="clip")
    upper = in_order.take(starts + sizes // 2, mode="clip")
    return Vector(plus(lower, upper), sizes > 0, 2 * scale)


def _standard_deviations(groups: Groups, values: Array, scale: int) -> Vector:
    """Return the root of each group's exact variance, which divides by n - 1."""
    sizes = groups.counts().tolist()
    totals = groups.sums(values).tolist()
    totals_of_squares = groups.sums(times(values, values)).tolist()
    deviations = []
    for size, total, squares in zip(sizes, totals, totals_of_squares, strict=True):
        divisor = size * (size - 1) * scale**2
        deviations.append(sqrt(Fraction(size * squares - total**2, divisor)) if divisor else None)
    return Vector.of(deviations)


def _pass_rates(groups: Groups, successes: Array, tries: int) -> Vector:
    """Return the chance that so many tries, drawn without replacement, hold a success.

    That is the unbiased estimate of pass@k. A group with fewer tries has none.
    """
    rates = []
    for size, passed in zip(groups.counts().tolist(), groups.sums(successes).tolist(), strict=True):
        draws = math.comb(size, tries)
        rates.append(1 - Fraction(math.comb(size - passed, tries), draws) if draws else None)
    return Vector.of(rates)
