"""Logarithms, roots and powers that have the same digits on every machine.

A function returns None where it is undefined, and raises OverflowError for a huge result.
"""

from __future__ import annotations

from decimal import Context, Decimal
from fractions import Fraction

MAX_BITS = 20_000

# These three are part of the format. The decimal module rounds correctly on every machine, and
# the exp and log of numpy and of the C library do not.
_ARGUMENT_DIGITS = Context(prec=40)
_RESULT_DIGITS = Context(prec=17)
_LARGEST_EXPONENT = 750


def _decimal(x: Fraction) -> Decimal:
    return _ARGUMENT_DIGITS.divide(Decimal(x.numerator), Decimal(x.denominator))


def exp(x: Fraction) -> Fraction:
    """Return e to the power of x."""
    if x > _LARGEST_EXPONENT:
        raise OverflowError
    if x <= -_LARGEST_EXPONENT:
        return Fraction(0)
    return Fraction(_RESULT_DIGITS.exp(_decimal(x)))


def log(x: Fraction) -> Fraction | None:
    """Return the natural logarithm."""
    return Fraction(_RESULT_DIGITS.ln(_decimal(x))) if x > 0 else None


def sqrt(x: Fraction) -> Fraction | None:
    """Return the square root."""
    return Fraction(_RESULT_DIGITS.sqrt(_decimal(x))) if x >= 0 else None


def power(base: Fraction, exponent: Fraction) -> Fraction | None:
    """Return a power, which is exact for a whole exponent. As in R, 0^0 is 1."""
    if base == 0 and exponent < 0:
        return None
    if exponent.denominator == 1:
        bits = max(abs(base.numerator), base.denominator).bit_length() - 1
        if bits * abs(exponent) > MAX_BITS:
            raise OverflowError
        return base**exponent.numerator
    if base < 0:
        return None
    if base == 0:
        return base
    return exp(exponent * Fraction(_ARGUMENT_DIGITS.ln(_decimal(base))))
