"""Reads numbers as integers over one denominator, so that sums and comparisons are exact."""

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

from prereg.stats.validation import MAX_DIGITS, StatsError
from prereg.stats.wide import Array, magnitude, narrow

Number: TypeAlias = float | int | Decimal | Fraction | str
Ratio: TypeAlias = tuple[int, int]  # as `as_integer_ratio` returns it
VECTOR_TYPES = (list, tuple, np.ndarray)
_TOO_LONG = 10**MAX_DIGITS


@dataclass(frozen=True, eq=False)
class Scaled:
    """The numbers `integers / denominator`. Procedures take these without converting them.

    The array holds integers of any dtype, or Python's own.
    """

    integers: Array
    denominator: int = 1

    def __len__(self) -> int:
        return len(self.integers)


Numbers: TypeAlias = Scaled | Iterable[Any]


def fraction(value: object, name: str = "a value") -> Fraction:
    """Return one number exactly. A float stands for its shortest decimal, so 0.1 is 1/10."""
    numerator, denominator = _ratio(value, name)
    return Fraction(numerator, denominator)


def proportion(value: Number, name: str) -> Fraction:
    """Return one number exactly, or raise StatsError unless it lies strictly between 0 and 1."""
    exact = fraction(value, name)
    if not 0 < exact < 1:
        raise StatsError(f"{name} is {value}", "give a number between 0 and 1, such as 0.95")
    return exact


def to_float(value: Fraction | float) -> float:
    """Return the nearest float, which is infinite beyond 1.8e308."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def as_array(rows: Any, name: str) -> Array:
    """Return the rows as an array, without the conversion that numpy applies to a mixed list."""
    if isinstance(rows, str | bytes | Mapping | Set) or not isinstance(rows, Iterable):
        raise StatsError(f"{name} is {reprlib.repr(rows)}", "give a list or an array")
    if hasattr(rows, "mask") and np.ma.is_masked(rows):
        raise StatsError(f"{name} has masked entries", "leave those rows out, or fill them in")
    if hasattr(rows, "__array__"):
        return np.asarray(rows)
    items = list(rows)
    types = set(map(type, items))
    if types in ({float}, {np.float64}):
        return np.array(items, dtype=np.float64)
    return np.fromiter(items, dtype=object, count=len(items))


def scale(values: Numbers, name: str = "values", *, vectors: bool = False) -> Scaled:
    """Return any numbers as a checked `Scaled`. Errors call them `name`.

    With `vectors`, each row may be several numbers, and the result has two dimensions.
    """
    rows = values.integers if isinstance(values, Scaled) else values
    array = _checked_array(rows, name, vectors=vectors)
    flat = _over_one_denominator(array.ravel(), name)
    denominator = flat.denominator
    if isinstance(values, Scaled):
        stated = values.denominator
        positive_whole = isinstance(stated, Integral) and stated >= 1
        if flat.denominator != 1 or not positive_whole:
            raise StatsError(
                f"{name} is not integers over a positive whole denominator",
                "pass the numbers themselves",
            )
        denominator = int(stated)
    integers = narrow(flat.integers)
    largest_number = magnitude(integers) // denominator
    if max(denominator, largest_number) > _TOO_LONG:
        raise StatsError(
            f"{name} has a number with over {MAX_DIGITS:,} digits", "round it, or change its unit"
        )
    return Scaled(integers.reshape(array.shape), denominator)


def _checked_array(rows: object, name: str, *, vectors: bool) -> Array:
    """Return a non-empty array with one dimension, or with two if the rows may be vectors."""
    array = as_array(rows, name)
    if vectors and array.ndim == 1:
        array = _as_matrix(array, name)
    dimensions = 2 if vectors else 1
    if array.ndim != dimensions:
        raise StatsError(f"{name} has the shape {array.shape}", "give one entry for each row")
    if not array.size:
        raise StatsError(f"{name} is empty", "give at least one number")
    return array


def _as_matrix(rows: Array, name: str) -> Array:
    """Return an array of vectors as a matrix, and an array of numbers as a single column."""
    if not rows.size or not isinstance(rows[0], VECTOR_TYPES):
        return rows[:, None]
    columns = len(rows[0])
    items: list[object] = []
    for row in rows:
        if not isinstance(row, VECTOR_TYPES) or len(row) != columns:
            raise StatsError(
                f"the rows of {name} differ in length", "give each the same number of columns"
            )
        items.extend(row)
    return as_array(items, name).reshape(len(rows), -1)


def _over_one_denominator(array: Array, name: str) -> Scaled:
    """Return a flat array of numbers as integers over their least common denominator."""
    if _holds_integers(array):
        return Scaled(array)
    if array.dtype == np.float64 and np.isfinite(array).all():
        distinct, positions = np.unique(array, return_inverse=True)
        ratios = [Decimal(repr(value)).as_integer_ratio() for value in distinct.tolist()]
        scaled = _scale_ratios(ratios, name)
        return Scaled(narrow(scaled.integers)[positions], scaled.denominator)
    ratios = [_ratio(value, f"{name}[{row}]") for row, value in enumerate(array)]
    return _scale_ratios(ratios, name)


def _holds_integers(array: Array) -> bool:
    """Return True if the array has an integer or boolean dtype, or holds only Python's ints."""
    if array.dtype == object:
        return set(map(type, array)) == {int}
    return array.dtype.kind in "biu"


def _scale_ratios(ratios: list[Ratio], name: str) -> Scaled:
    """Return the ratios as integers over their least common denominator."""
    denominators = {denominator for _, denominator in ratios}
    common = 1
    for denominator in denominators:
        common = math.lcm(common, denominator)
        if common > _TOO_LONG:
            raise StatsError(
                f"the common denominator of {name} has over {MAX_DIGITS:,} digits",
                "round the numbers",
            )
    integers = [numerator * (common // denominator) for numerator, denominator in ratios]
    return Scaled(np.array(integers, dtype=object), common)


def _ratio(value: object, name: str) -> Ratio:
    """Return the numerator and denominator of a finite number, or raise StatsError."""
    if isinstance(value, np.bool_):
        return int(value), 1
    # numpy registers a duration as an integer, although it has a unit and may be "not a time".
    if isinstance(value, Rational) and not isinstance(value, np.timedelta64):
        return int(value.numerator), int(value.denominator)
    if isinstance(value, np.floating):  # Its str() would obey numpy's print options.
        value = np.format_float_scientific(value, unique=True)
    number = _parse_decimal(value)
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


def _parse_decimal(value: object) -> Decimal | None:
    """Return the decimal that a float, a string or a Decimal spells, or None if it spells none."""
    if not isinstance(value, float | str | Decimal):
        return None
    text = str(value)
    if "_" in text:  # Decimal would read "1_5" as 15.
        return None
    try:
        return Decimal(text)
    except ArithmeticError:
        return None
