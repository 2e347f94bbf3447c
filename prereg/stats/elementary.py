"""exp, log and sums, built from operations that IEEE 754 rounds in only one way.

The versions in libraries vary with the machine. Every coefficient here, and the order of the
operations, is part of the released format.
"""

from __future__ import annotations

import math

import numpy as np

from prereg.stats.exact import Number, fraction, to_float
from prereg.stats.wide import Array

FORMAT_EXP_TERMS = 14
FORMAT_LOG_TERMS = 12

# log 2 in two parts. The first ends in zero bits, so its product with any exponent is exact.
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
_SQRT_HALF = 0.7071067811865476
_UNDERFLOW = -750.0  # exp is 0 in floats from here down
_EXP_SERIES = [1 / math.factorial(power) for power in range(FORMAT_EXP_TERMS)]
_TWICE_ATANH_SERIES = [2 / (2 * power + 1) for power in range(FORMAT_LOG_TERMS)]


def exp(x: Array) -> Array:
    """Return e**x for x up to 709, as 2**k * exp(x - k log 2) with Taylor's series."""
    x = np.maximum(x, _UNDERFLOW)
    exponent = np.rint(x / _LN2_HIGH)
    remainder = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
    result: Array = np.ldexp(_polynomial(remainder, _EXP_SERIES), exponent.astype(np.int32))
    return result


def log(x: Array) -> Array:
    """Return the natural logarithm of positive x.

    With x = m * 2**k and m near 1, it is k log 2 + 2 atanh((m - 1) / (m + 1)).
    """
    mantissa, exponent = np.frexp(x)
    too_small = mantissa < _SQRT_HALF
    mantissa = np.where(too_small, 2 * mantissa, mantissa)
    exponent = np.where(too_small, exponent - 1, exponent)
    ratio = (mantissa - 1) / (mantissa + 1)
    log_mantissa = ratio * _polynomial(ratio * ratio, _TWICE_ATANH_SERIES)
    result: Array = log_mantissa + exponent * _LN2_LOW + exponent * _LN2_HIGH
    return result


def expit(x: Array) -> tuple[Array, Array]:
    """Return p = 1 / (1 + exp(-x)) and q = 1 - p, each accurate when it is tiny."""
    odds = exp(-np.abs(x))
    larger = 1 / (1 + odds)
    smaller = odds * larger
    positive = x >= 0
    p = np.where(positive, larger, smaller)
    q = np.where(positive, smaller, larger)
    return p, q


def logistic_curve(x: Number, *, slope: Number, midpoint: Number) -> float:
    """Return 1 / (1 + exp(-slope * (x - midpoint)))."""
    exact_slope = fraction(slope, "slope")
    distance = fraction(x, "x") - fraction(midpoint, "midpoint")
    logit = to_float(exact_slope * distance)
    p, _ = expit(np.array([logit]))
    return float(p[0])


def add_up(terms: Array) -> Array:
    """Return the sum over the first axis, by pairwise summation in a fixed order."""
    while len(terms) > 1:
        half = len(terms) // 2
        folded = terms[:half] + terms[half : 2 * half]
        if len(terms) % 2:
            folded[0] += terms[-1]
        terms = folded
    result: Array = terms[0]
    return result


def _polynomial(x: Array, coefficients: list[float]) -> Array:
    """Return the polynomial at x by Horner's rule. The constant coefficient comes first."""
    value: Array = x * coefficients[-1]
    for coefficient in reversed(coefficients[1:-1]):
        value += coefficient
        value *= x
    value += coefficients[0]
    return value
