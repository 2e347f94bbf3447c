"""What the resampling procedures return. Fields named `exact_*` are the floats as fractions."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction

from prereg.stats.exact import to_float


@dataclass(frozen=True)
class Randomization:
    """`count` of `total` arrangements were at least as extreme as the data, ties included.

    If `exact`, those are all the arrangements and p = count / total. If not, they are random draws
    and p = (count + 1) / (total + 1).
    """

    p: float
    estimate: float
    count: int
    total: int
    exact: bool
    exact_p: Fraction = field(repr=False)
    exact_estimate: Fraction = field(repr=False)

    @classmethod
    def of(cls, estimate: Fraction, count: int, total: int, exact: bool) -> Randomization:
        """Return the result of a test with these counts."""
        p = Fraction(count, total) if exact else Fraction(count + 1, total + 1)
        return cls(
            p=float(p),
            estimate=to_float(estimate),
            count=count,
            total=total,
            exact=exact,
            exact_p=p,
            exact_estimate=estimate,
        )


@dataclass(frozen=True)
class Interval:
    """An estimate and its closed interval.

    An end that the data do not bound is an infinite float, in the `exact_*` field too.
    """

    estimate: float
    low: float
    high: float
    exact_estimate: Fraction = field(repr=False)
    exact_low: Fraction | float = field(repr=False)
    exact_high: Fraction | float = field(repr=False)

    @classmethod
    def of(cls, estimate: Fraction, low: Fraction | float, high: Fraction | float) -> Interval:
        """Return the interval with these exact values."""
        return cls(
            estimate=to_float(estimate),
            low=to_float(low),
            high=to_float(high),
            exact_estimate=estimate,
            exact_low=low,
            exact_high=high,
        )
