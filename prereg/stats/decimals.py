"""The shortest decimal of each float in an array: what `repr` gives, without a Python call for each."""

from __future__ import annotations

from decimal import Decimal

import numpy as np

from prereg.stats.wide import Array

_POWERS = np.array([float(10**places) for places in range(23)])  # all exact
_DECADES = np.array([float(f"1e{exponent}") for exponent in range(-6, 16)])


def shortest_decimals(values: Array) -> tuple[Array, Array]:
    """Integer arrays `digits` and `places`, such that each finite value reads back from `digits / 10**places`."""
    largest = float(np.abs(values).max())
    sample = values[:64]
    for place, power in enumerate(_POWERS.tolist()):
        if largest * power >= 1e15:  # up to 15 digits, only one decimal reads back as a given float
            break
        if (np.rint(sample * power) / power == sample).all():
            whole = np.rint(values * power)
            if (whole / power == values).all():
                return whole.astype(np.int64), np.full(len(values), place)

    digits, places, settled = _long_decimals(np.abs(values))
    for row in np.flatnonzero(~settled).tolist():
        _, figures, exponent = Decimal(repr(float(values[row]))).as_tuple()
        digits[row], places[row] = int("".join(map(str, figures))), -int(exponent)
    return np.where(values < 0, -digits, digits), places


def _long_decimals(values: Array) -> tuple[Array, Array, Array]:
    """Round to 17, 16 and 15 digits, and keep the shortest that reads back. Close calls are left unsettled."""
    decade = np.searchsorted(_DECADES, values, side="right") - 1
    settled = (decade >= 0) & (decade < len(_DECADES) - 1)
    usable, places = np.where(settled, values, 1.0), np.where(settled, 22 - decade, 16)
    rounded, error = _exact_product(usable, _POWERS[places])
    whole = rounded.astype(np.int64)
    reach = np.ldexp(_POWERS[places], np.frexp(usable)[1] - 54)  # half the gap to the next float
    digits = whole
    for step in (1, 10, 100):
        below = whole // step * step
        offset = (whole - below) + error
        nearest = np.rint(offset / step) * step
        distance = np.abs(offset - nearest)
        digits = np.where(distance < reach, below + nearest.astype(np.int64), digits)
        settled &= (np.abs(distance - reach) > 1e-9) & (
            (distance > reach) | (np.abs(distance - step / 2) > 1e-9)
        )
    # Below a power of two the gap is half as wide.
    settled &= (np.frexp(usable)[0] != 0.5) | ((digits == whole) & (error == 0))
    return np.where(values == 0, 0, digits), places, settled | (values == 0)


def _exact_product(a: Array, b: Array) -> tuple[Array, Array]:
    """Dekker's product: the rounded result and exactly what rounding lost."""
    a_high, b_high = (x * 134217729.0 - (x * 134217729.0 - x) for x in (a, b))
    a_low, b_low, product = a - a_high, b - b_high, a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
