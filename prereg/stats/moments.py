"""The exact mean and variance of a sample."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from prereg.stats.exact import Scaled
from prereg.stats.student import precise, to_decimal
from prereg.stats.validation import NotEstimable
from prereg.stats.wide import magnitude, total, widen


class Moments(NamedTuple):
    """The size of a sample, its mean, and its sum of squares about that mean."""

    size: int
    mean: Fraction
    sum_of_squares: Fraction

    @classmethod
    def of(cls, values: Scaled, least_size: int = 2) -> Moments:
        """Return the summary of the values, or raise NotEstimable if they are too few."""
        size = len(values)
        if size < least_size:
            raise NotEstimable(
                "not estimable: a sample has one value", "a variance needs at least two"
            )
        integers = values.integers
        squares = widen(integers, magnitude(integers)) * integers
        mean = Fraction(total(integers), size * values.denominator)
        squares_about_zero = Fraction(total(squares), values.denominator**2)
        return cls(size, mean, squares_about_zero - size * mean**2)

    @property
    def df(self) -> int:
        """Return the degrees of freedom, n - 1."""
        return self.size - 1

    @property
    def variance_of_mean(self) -> Fraction:
        """Return s**2 / n."""
        return self.sum_of_squares / self.df / self.size


def square_root(value: Fraction) -> Fraction:
    """Return the root to the precision of the t distribution."""
    with precise():
        return Fraction(to_decimal(value).sqrt())
