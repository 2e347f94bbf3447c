"""Adjusted p-values for a family of tests."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from prereg.stats.checks import StatsError, one_of
from prereg.stats.exact import Number, as_array, fraction


def adjust(pvalues: Iterable[Number], *, method: str) -> list[float]:
    """P-values adjusted by "holm" or "bonferroni", in the order given and capped at 1."""
    return [float(p) for p in adjust_exact(pvalues, method=method)]


def adjust_exact(pvalues: Iterable[Number], *, method: str) -> list[Fraction]:
    """`adjust`, as fractions."""
    one_of("method", method, "holm", "bonferroni")
    family = [fraction(p, f"pvalues[{row}]") for row, p in enumerate(as_array(pvalues, "pvalues"))]
    highest = Fraction(0)
    for rank, row in enumerate(sorted(range(len(family)), key=family.__getitem__)):
        if not 0 <= family[row] <= 1:
            raise StatsError(
                f"pvalues[{row}] is outside 0 to 1", "give probabilities, not percentages"
            )
        highest = max(highest, family[row] * (len(family) - (rank if method == "holm" else 0)))
        family[row] = min(highest, Fraction(1))
    return family
