"""Student's t distribution in decimal arithmetic, which gives the same digits everywhere.

For t > 0 the upper tail is I(x; df / 2, 1 / 2) / 2, where I is the regularized incomplete beta
function and x = df / (df + t**2).
"""

from __future__ import annotations

import itertools
from contextlib import AbstractContextManager
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

# Released format: these fix the last digits of every p and interval that comes from t.
FORMAT_T_DIGITS = 38
FORMAT_T_TOLERANCE = Decimal("1e-22")
FORMAT_T_SERIES_UP_TO = 3  # A larger t takes the continued fraction.
FORMAT_T_SERIES_LAST_TERM = Decimal("1e-28")
FORMAT_T_LAST_NEWTON_STEP = Decimal("1e-12")
FORMAT_T_STIRLING_FROM = 200  # From here Stirling's series is good to 22 digits.

# A simulation asks for the same degrees of freedom thousands of times.
TUNING_CACHED_RESULTS = 256

_CONTEXT = Context(
    prec=FORMAT_T_DIGITS, rounding=ROUND_HALF_EVEN, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[]
)
_HALF = Decimal("0.5")
_PI = Decimal("3.1415926535897932384626433832795028842")


class _Point(NamedTuple):
    """The upper tail and the density of the distribution at one t."""

    tail: Decimal
    density: Decimal


def precise() -> AbstractContextManager[Context]:
    """Return a context in which decimal arithmetic ignores the caller's own settings."""
    return localcontext(_CONTEXT)


def to_decimal(value: Fraction) -> Decimal:
    """Return the fraction, rounded to the working precision."""
    return _CONTEXT.divide(value.numerator, value.denominator)


def upper_tail(t: Decimal, df: Decimal) -> Decimal:
    """Return P(T >= t)."""
    if t == 0:
        return _HALF
    with precise():
        tail = _evaluate(abs(t), df).tail
        return tail if t > 0 else 1 - tail


@lru_cache(maxsize=TUNING_CACHED_RESULTS)
def critical(tail: Fraction, df: Decimal) -> Decimal:
    """Return the t at which P(T >= t) equals `tail`.

    This is Newton's method on log tail against log t, which is concave and so cannot diverge.
    """
    if tail == Fraction(1, 2):
        return Decimal(0)
    with precise():
        if tail > Fraction(1, 2):
            return -critical(1 - tail, df)
        target = to_decimal(tail)
        t = Decimal(2)
        while True:
            point = _evaluate(t, df)
            excess = point.tail / target
            log_step = excess.ln() * point.tail / (point.density * t)
            t *= min(log_step, Decimal(2)).exp()
            if abs(log_step) < FORMAT_T_LAST_NEWTON_STEP or abs(excess - 1) < FORMAT_T_TOLERANCE:
                return t


def _evaluate(t: Decimal, df: Decimal) -> _Point:
    """Return the upper tail and the density at a positive t."""
    a = df / 2
    x = df / (df + t * t)
    complement = t * t / (df + t * t)
    # This is x**a * (1 - x)**(1/2) / B(a, 1/2).
    prefactor = (a * x.ln()).exp() * complement.sqrt() * _inverse_beta(a)
    if t > FORMAT_T_SERIES_UP_TO:
        tail = prefactor / df / _continued_fraction(a, _HALF, x)
    else:
        tail = _HALF - prefactor * _power_series(a, complement)
    return _Point(tail, density=prefactor / t)


def _power_series(a: Decimal, z: Decimal) -> Decimal:
    """Return the hypergeometric series 2F1(a + 1/2, 1; 3/2; z)."""
    term = Decimal(1)
    series = Decimal(1)
    for n in itertools.count():
        term *= (a + _HALF + n) / (1 + _HALF + n) * z
        series += term
        if term < FORMAT_T_SERIES_LAST_TERM:
            break
    return series


def _continued_fraction(a: Decimal, b: Decimal, x: Decimal) -> Decimal:
    """Return 1 + d1 / (1 + d2 / (1 + ...)) for the incomplete beta function, by Lentz's method.

    I(x; a, b) is x**a * (1 - x)**b / (a * B(a, b)), divided by this value.
    """
    value = Decimal(1)
    numerator_ratio = Decimal(1)
    denominator_ratio = Decimal(0)
    for m in itertools.count():
        previous = value
        odd_term = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even_term = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd_term, even_term):
            numerator_ratio = 1 + term / numerator_ratio
            denominator_ratio = 1 / (1 + term * denominator_ratio)
            value *= numerator_ratio * denominator_ratio
        if abs(value / previous - 1) < FORMAT_T_TOLERANCE:
            break
    return value


@lru_cache(maxsize=TUNING_CACHED_RESULTS)
def _inverse_beta(a: Decimal) -> Decimal:
    """Return 1 / B(a, 1/2), which is Gamma(a + 1/2) / (Gamma(a) * sqrt(pi)).

    The recurrence Gamma(a + 1) = a * Gamma(a) raises `a` until Stirling's series is accurate.
    """
    factor = Decimal(1)
    while a < FORMAT_T_STIRLING_FROM:
        factor *= a / (a + _HALF)
        a += 1
    series = -1 / (8 * a) + 1 / (192 * a**3) - 1 / (640 * a**5) + 17 / (14336 * a**7)
    return factor * (a / _PI).sqrt() * series.exp()
