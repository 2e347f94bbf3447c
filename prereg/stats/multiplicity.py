"""Adjusted p-values for a family of tests."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import accumulate
from typing import Literal, TypeAlias, get_args

from prereg.stats.exact import Number, as_array, fraction
from prereg.stats.validation import StatsError, check_choice

AdjustMethod: TypeAlias = Literal["holm", "bonferroni", "benjamini-hochberg", "benjamini-yekutieli"]


def adjust(pvalues: Iterable[Number], *, method: AdjustMethod) -> list[float]:
    """Return the p-values adjusted by the method, in the order given.

    Of m p-values, Bonferroni multiplies each by m. Holm multiplies the smallest by m, the next by
    m - 1 and so on, and lets none fall below an earlier one. Benjamini and Hochberg multiply the
    i-th smallest by m / i, and let none rise above a later one. Benjamini and Yekutieli multiply
    that by 1 + 1/2 + ... + 1/m. All are capped at 1.
    """
    return [float(p) for p in adjust_exact(pvalues, method=method)]


def adjust_exact(pvalues: Iterable[Number], *, method: AdjustMethod) -> list[Fraction]:
    """Return the results of `adjust` as fractions."""
    check_choice("method", method, get_args(AdjustMethod))
    family = []
    for row, value in enumerate(as_array(pvalues, "pvalues")):
        family.append(fraction(value, f"pvalues[{row}]"))
        if not 0 <= family[row] <= 1:
            raise StatsError(
                f"pvalues[{row}] is outside 0 to 1", "give probabilities, not percentages"
            )
    smallest_first = sorted(range(len(family)), key=lambda row: family[row])
    in_order = _adjust_sorted(sorted(family), method)

    adjusted = family.copy()
    for row, p in zip(smallest_first, in_order, strict=True):
        adjusted[row] = min(p, Fraction(1))
    return adjusted


def _adjust_sorted(family: list[Fraction], method: AdjustMethod) -> list[Fraction]:
    """Return the adjusted values of rising p-values, not yet capped."""
    size = len(family)
    if method == "bonferroni":
        return [p * size for p in family]
    if method == "holm":
        multiplied = [p * (size - rank) for rank, p in enumerate(family)]
        return list(accumulate(multiplied, max))
    factor = Fraction(size)
    if method == "benjamini-yekutieli":
        factor *= sum(Fraction(1, rank) for rank in range(1, size + 1))
    multiplied = [p * factor / rank for rank, p in enumerate(family, 1)]
    largest_first = list(accumulate(reversed(multiplied), min))
    return largest_first[::-1]
