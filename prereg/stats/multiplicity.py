"""Adjusted p-values for a family of tests."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

from prereg.stats.exact import Number, as_array, fraction
from prereg.stats.validation import StatsError, check_choice

AdjustMethod: TypeAlias = Literal["holm", "bonferroni"]


def adjust(pvalues: Iterable[Number], *, method: AdjustMethod) -> list[float]:
    """Return the p-values adjusted by "holm" or "bonferroni", in the order given.

    Of m p-values, Bonferroni multiplies each by m. Holm multiplies the smallest by m, the next by
    m - 1 and so on, and lets none fall below an earlier one. Both are capped at 1.
    """
    return [float(p) for p in adjust_exact(pvalues, method=method)]


def adjust_exact(pvalues: Iterable[Number], *, method: AdjustMethod) -> list[Fraction]:
    """Return the results of `adjust` as fractions."""
    check_choice("method", method, get_args(AdjustMethod))
    family = []
    for row, value in enumerate(as_array(pvalues, "pvalues")):
        family.append(fraction(value, f"pvalues[{row}]"))
    smallest_first = sorted(range(len(family)), key=lambda row: family[row])

    adjusted = family.copy()
    running_maximum = Fraction(0)
    for rank, row in enumerate(smallest_first):
        if not 0 <= family[row] <= 1:
            raise StatsError(
                f"pvalues[{row}] is outside 0 to 1", "give probabilities, not percentages"
            )
        multiplier = len(family) - rank if method == "holm" else len(family)
        running_maximum = max(running_maximum, family[row] * multiplier)
        adjusted[row] = min(running_maximum, Fraction(1))
    return adjusted
