"""Student's t distribution in decimal arithmetic, which gives the same digits everywhere."""

from __future__ import annotations

from contextlib import AbstractContextManager
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from itertools import count

_CONTEXT = Context(prec=38, rounding=ROUND_HALF_EVEN, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
_HALF, _TOLERANCE = Decimal("0.5"), Decimal("1e-22")
_PI = Decimal("3.1415926535897932384626433832795028842")


def precise() -> AbstractContextManager[Context]:
    return localcontext(_CONTEXT)


def decimal(value: Fraction) -> Decimal:
    return _CONTEXT.divide(value.numerator, value.denominator)


def upper_tail(t: Decimal, df: Decimal) -> Decimal:
    """P(T >= t)."""
    with precise():
        tail = _tail(abs(t), df)[0] if t else _HALF
        return tail if t > 0 else 1 - tail


@lru_cache(maxsize=256)
def critical(tail: Fraction, df: Decimal) -> Decimal:
    """The t whose upper tail is `tail`."""
    with precise():
        if 2 * tail >= 1:
            return -critical(1 - tail, df) if 2 * tail > 1 else Decimal(0)
        t, wanted = Decimal(2), decimal(tail)
        while (
            True
        ):  # Newton's method on log tail against log t, which is concave and so cannot diverge
            reached, density = _tail(t, df)
            step = (reached / wanted).ln() * reached / (density * t)
            t *= min(step, Decimal(2)).exp()
            if abs(step) < Decimal("1e-12") or abs(reached / wanted - 1) < _TOLERANCE:
                return t


def _tail(t: Decimal, df: Decimal) -> tuple[Decimal, Decimal]:
    """The upper tail and the density at a positive t, by the incomplete beta function."""
    a, x, y = df / 2, df / (df + t * t), t * t / (df + t * t)
    front = (a * x.ln()).exp() * y.sqrt() * _inverse_beta(a)
    if t > 3:
        return front / df / _continued_fraction(a, _HALF, x), front / t
    term = series = Decimal(1)
    for n in count():
        term *= (a + _HALF + n) / (1 + _HALF + n) * y
        series += term
        if term < _TOLERANCE / 10**6:
            break
    return _HALF - front * series, front / t


def _continued_fraction(a: Decimal, b: Decimal, x: Decimal) -> Decimal:
    """By Lentz's method."""
    value, upper, lower = Decimal(1), Decimal(1), Decimal(0)
    for m in count():
        before = value
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd, even):
            upper, lower = 1 + term / upper, 1 / (1 + term * lower)
            value *= upper * lower
        if abs(value / before - 1) < _TOLERANCE:
            break
    return value


@lru_cache(maxsize=256)
def _inverse_beta(a: Decimal) -> Decimal:
    """1 / B(a, 1/2), by recurrence up to where Stirling's series is good to 22 digits."""
    factor = Decimal(1)
    while a < 200:
        factor *= a / (a + _HALF)
        a += 1
    series = -1 / (8 * a) + 1 / (192 * a**3) - 1 / (640 * a**5) + 17 / (14336 * a**7)
    return factor * (a / _PI).sqrt() * series.exp()
