"""exp, log and sums built from operations that IEEE 754 rounds in only one way. Library versions vary by machine."""

from __future__ import annotations

import math

import numpy as np

from prereg.stats.exact import Number, fraction, to_float
from prereg.stats.wide import Array

_LN2_HIGH, _LN2_LOW = (
    0.6931471803691238,
    1.9082149292705877e-10,
)  # the first times any exponent is exact
_EXP_SERIES = [1 / math.factorial(power) for power in range(14)]
_ATANH_SERIES = [2 / (2 * power + 1) for power in range(12)]


def exp(x: Array) -> Array:
    """For x up to 709."""
    x = np.maximum(x, -750.0)
    twos = np.rint(x / _LN2_HIGH)
    result: Array = np.ldexp(
        _polynomial(x - twos * _LN2_HIGH - twos * _LN2_LOW, _EXP_SERIES), twos.astype(np.int32)
    )
    return result


def log(x: Array) -> Array:
    """For positive x."""
    mantissa, twos = np.frexp(x)
    small = mantissa < 0.7071067811865476
    mantissa, twos = mantissa + mantissa * small, twos - small
    ratio = (mantissa - 1) / (mantissa + 1)
    result: Array = (
        ratio * _polynomial(ratio * ratio, _ATANH_SERIES) + twos * _LN2_LOW + twos * _LN2_HIGH
    )
    return result


def expit(x: Array) -> tuple[Array, Array]:
    """1 / (1 + exp(-x)) and its complement, each accurate when tiny."""
    odds = exp(-np.abs(x))
    larger = 1 / (1 + odds)
    smaller, positive = odds * larger, x >= 0
    return np.where(positive, larger, smaller), np.where(positive, smaller, larger)


def logistic_curve(x: Number, *, slope: Number, midpoint: Number) -> float:
    """1 / (1 + exp(-slope * (x - midpoint)))."""
    logit = fraction(slope, "slope") * (fraction(x, "x") - fraction(midpoint, "midpoint"))
    return float(expit(np.array([to_float(logit)]))[0][0])


def add_up(terms: Array) -> Array:
    """The sum over the first axis, always in the same order."""
    while len(terms) > 1:
        half = len(terms) // 2
        folded = terms[:half] + terms[half : 2 * half]
        if len(terms) % 2:
            folded[0] += terms[-1]
        terms = folded
    result: Array = terms[0]
    return result


def _polynomial(x: Array, coefficients: list[float]) -> Array:
    value = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        value += coefficient
        value *= x
    return value + coefficients[0]
