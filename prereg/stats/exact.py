"""Numbers as integers over one denominator, so that sums and comparisons are exact."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from prereg.stats.checks import MAX_DIGITS, StatsError
from prereg.stats.decimals import shortest_decimals
from prereg.stats.wide import Array, magnitude, narrow, widen

Number: TypeAlias = float | int | Decimal | Fraction | str
_TOO_LONG = 10**MAX_DIGITS


@dataclass(frozen=True, eq=False)
class Scaled:
    """The numbers `integers / denominator`: the fast way in. The array holds integers, of any dtype or Python's own."""

    integers: NDArray[Any]
    denominator: int = 1

    def __len__(self) -> int:
        return len(self.integers)


Numbers: TypeAlias = Scaled | Iterable[Any]


def fraction(value: Any, name: str = "a value") -> Fraction:
    """One number, exactly. A float stands for its shortest decimal, so 0.1 is 1/10."""
    return Fraction(*_ratio(value, name))


def proportion(value: Number, name: str) -> Fraction:
    exact = fraction(value, name)
    if not 0 < exact < 1:
        raise StatsError(f"{name} is {value}", "give a number between 0 and 1, such as 0.95")
    return exact


def to_float(value: Fraction | float) -> float:
    """The nearest float, which is infinite beyond 1.8e308."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def as_array(rows: Any, name: str) -> Array:
    """An array with the items of `rows` unconverted: numpy would turn a mixed list into floats or text."""
    if isinstance(rows, str | bytes | Mapping | Set) or not isinstance(rows, Iterable):
        raise StatsError(f"{name} is {reprlib.repr(rows)}", "give a list or an array")
    if hasattr(rows, "mask") and np.ma.is_masked(rows):
        raise StatsError(f"{name} has masked entries", "leave those rows out, or fill them in")
    if hasattr(rows, "__array__"):
        return np.asarray(rows)
    items = list(rows)
    if set(map(type, items)) in ({float}, {np.float64}):
        return np.array(items, dtype=np.float64)
    return np.fromiter(items, dtype=object, count=len(items))


def scale(values: Numbers, name: str = "values", *, vectors: bool = False) -> Scaled:
    """Any numbers as a checked `Scaled`. With `vectors`, each row may be several numbers and the result is 2-D."""
    array = as_array(values.integers if isinstance(values, Scaled) else values, name)
    if vectors and array.ndim == 1:
        array = _rows(array, name)
    if array.ndim != 1 + vectors:
        raise StatsError(f"{name} has the shape {array.shape}", "give one entry for each row")
    if not array.size:
        raise StatsError(f"{name} is empty", "give at least one number")
    integers, denominator = _integers(array.ravel(), name)
    if isinstance(values, Scaled):
        if (
            denominator != 1
            or not isinstance(values.denominator, Integral)
            or values.denominator < 1
        ):
            raise StatsError(
                f"{name} is not integers over a positive whole denominator",
                "pass the numbers themselves",
            )
        denominator = int(values.denominator)
    integers = narrow(integers)
    if max(denominator, magnitude(integers) // denominator) > _TOO_LONG:
        raise StatsError(
            f"{name} has a number with over {MAX_DIGITS:,} digits", "round it, or change its unit"
        )
    return Scaled(integers.reshape(array.shape), denominator)


def _rows(array: Array, name: str) -> Array:
    if not array.size or not isinstance(array[0], list | tuple | np.ndarray):
        return array[:, None]
    if any(
        not isinstance(row, list | tuple | np.ndarray) or len(row) != len(array[0]) for row in array
    ):
        raise StatsError(
            f"the rows of {name} differ in length", "give each the same number of columns"
        )
    return as_array([item for row in array for item in row], name).reshape(len(array), -1)


def _integers(array: Array, name: str) -> tuple[Array, int]:
    if array.dtype.kind in "biu" or (array.dtype == object and set(map(type, array)) == {int}):
        return array, 1
    if array.dtype == np.float64 and np.isfinite(array).all():
        digits, places = shortest_decimals(array)
        most = max(int(places.max()), 0)
        powers = narrow(
            np.array([10**shift for shift in range(most - int(places.min()) + 1)], dtype=object)
        )
        return widen(digits, magnitude(powers)) * powers[most - places], 10**most
    ratios = [_ratio(value, f"{name}[{row}]") for row, value in enumerate(array)]
    denominator = 1
    for divisor in {divisor for _, divisor in ratios}:
        denominator = math.lcm(denominator, divisor)
        if denominator > _TOO_LONG:
            raise StatsError(
                f"the common denominator of {name} has over {MAX_DIGITS:,} digits",
                "round the numbers",
            )
    return np.array(
        [top * (denominator // bottom) for top, bottom in ratios], dtype=object
    ), denominator


def _ratio(value: Any, name: str) -> tuple[int, int]:
    if isinstance(value, np.bool_):
        return int(value), 1
    if isinstance(value, Rational) and not isinstance(value, np.timedelta64):
        return int(value.numerator), int(value.denominator)
    try:
        if isinstance(value, np.floating):  # its str() obeys numpy's print options
            value = np.format_float_scientific(value, unique=True)
        number = (
            Decimal(str(value))
            if isinstance(value, float | str | Decimal) and "_" not in str(value)
            else None
        )
    except ArithmeticError:
        number = None
    if number is None or not number.is_finite():
        raise StatsError(
            f"{name} is {reprlib.repr(value)}, not a finite number",
            "correct it, or leave that row out",
        )
    if abs(number.adjusted()) > MAX_DIGITS or len(str(number)) > MAX_DIGITS:
        raise StatsError(
            f"{name} has over {MAX_DIGITS:,} digits when written out",
            "round it, or change its unit",
        )
    return number.as_integer_ratio()
