"""Thresholds for interim looks, by the alpha spending of Lan and DeMets."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from prereg.stats import normal
from prereg.stats.crossing import Look, critical_values
from prereg.stats.elementary import log
from prereg.stats.exact import Number, as_array, fraction
from prereg.stats.validation import StatsError, check_choice, whole_number

Spending: TypeAlias = Literal["obrien-fleming", "pocock"]

FORMAT_BOUNDARY_DIGITS = 8
FORMAT_LEAST_SPENT = 1e-250  # A look that would spend less on one side spends nothing.

MAX_LOOKS = 100
MIN_LOOK_GAP = Fraction(1, 10**6)
MIN_ALPHA = Fraction(1, 10**12)


class Boundary(NamedTuple):
    """The threshold of one look.

    The look rejects if its statistic passes `z`, that is, if its p-value is below `nominal_p`.
    Under the null, this look or an earlier one rejects with the probability `cumulative_alpha`.
    Both probabilities are two-sided if the design is.
    """

    z: float
    nominal_p: float
    cumulative_alpha: float


_CANNOT_REJECT = Boundary(z=math.inf, nominal_p=0.0, cumulative_alpha=0.0)


def spending_boundaries(
    fractions: Iterable[Number],
    alpha: Number,
    spending: Spending,
    sides: int,
    *,
    final: bool = False,
) -> list[Boundary]:
    """Return the boundary of each look. None depends on a later look.

    `fractions` are the looks' shares of the planned information, in rising order. With `final`,
    the last look spends all the alpha that is left, and its fraction may be under or over 1.
    A two-sided design spends alpha / 2 on each side.

        looks = spending_boundaries([0.5, 1], 0.05, "obrien-fleming", sides=2)
        [round(look.nominal_p, 4) for look in looks]  # [0.0031, 0.049]
    """
    check_choice("spending", spending, get_args(Spending))
    sides = _check_sides(sides)
    side_alpha = float(_check_alpha(alpha) / sides)
    shares = _check_fractions(fractions, final=final)

    spent = [_spent_by(share, side_alpha, spending) for share in shares]
    if final:
        spent[-1] = side_alpha

    boundaries = []
    looks = []
    spent_before = 0.0
    for share, spent_so_far in zip(shares, spent, strict=True):
        # Spending only grows, so the looks that cannot reject all come first.
        if spent_so_far < FORMAT_LEAST_SPENT:
            boundaries.append(_CANNOT_REJECT)
        else:
            looks.append(Look(share, spends=spent_so_far - spent_before))
            spent_before = spent_so_far

    for z in critical_values(looks, two_sided=sides == 2):
        boundary = Boundary(
            z=_rounded(z),
            nominal_p=_rounded(sides * normal.tail_at(z).probability),
            cumulative_alpha=_rounded(sides * spent[len(boundaries)]),
        )
        boundaries.append(boundary)
    return boundaries


def _spent_by(share: Fraction, side_alpha: float, spending: str) -> float:
    """Return the alpha that one side has spent when this share of the information is in."""
    if share >= 1:
        return side_alpha
    if spending == "pocock":
        growth = np.array([1 + (math.e - 1) * float(share)])
        return side_alpha * float(log(growth)[0])
    z = normal.critical(side_alpha / 2) / math.sqrt(share)
    return 2 * normal.tail_at(z).probability


def _rounded(value: float) -> float:
    """Return the value with the significant digits of the format."""
    return float(f"{value:.{FORMAT_BOUNDARY_DIGITS}g}")


def _check_sides(sides: object) -> int:
    """Return 1 or 2, or raise StatsError."""
    number = whole_number(sides)
    if number is None or number not in (1, 2):
        raise StatsError(f"sides is {sides!r}", "use 1 for a one-sided test, or 2 for a two-sided")
    return number


def _check_alpha(alpha: Number) -> Fraction:
    """Return alpha exactly, or raise StatsError if it is out of range."""
    exact = fraction(alpha, "alpha")
    if not MIN_ALPHA <= exact < Fraction(1, 2):
        raise StatsError(
            f"alpha is {alpha}",
            f"give a number of at least {float(MIN_ALPHA)} and below 0.5, such as 0.05",
        )
    return exact


def _check_fractions(fractions: Iterable[Number], *, final: bool) -> list[Fraction]:
    """Return the information fractions exactly, or raise StatsError if they are no schedule."""
    values = as_array(fractions, "fractions")
    if values.ndim != 1 or not 1 <= len(values) <= MAX_LOOKS:
        raise StatsError(
            f"fractions is not a list of 1 to {MAX_LOOKS} numbers",
            "give one number for each look, such as [0.5, 1]",
        )
    shares = []
    previous = Fraction(0)
    for position, value in enumerate(values):
        name = f"fractions[{position}]"
        share = fraction(value, name)
        is_last = position == len(values) - 1
        if share <= previous:
            raise StatsError(f"{name} is {value}", "give fractions above 0, in rising order")
        if share - previous < MIN_LOOK_GAP:
            raise StatsError(
                f"{name} is {value}, which adds less than {float(MIN_LOOK_GAP):f}",
                "leave out a look that has almost no new data",
            )
        if share >= 1 and not is_last:
            raise StatsError(
                f"{name} is {value}, which leaves no alpha for the looks after it",
                "divide each look's sample by the planned total; only the last may reach 1",
            )
        if share > 1 and not final:
            raise StatsError(
                f"{name} is {value}, which is more than was planned",
                "divide each look's sample by the planned total; if the study ended over its "
                "plan, pass final=True",
            )
        shares.append(share)
        previous = share
    return shares
