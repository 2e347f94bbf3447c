"""Works out expressions on whole columns.

Arithmetic and comparisons are exact, and a missing value stays missing.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.vector import Vector, align, plus, times
from prereg.plan.spec.expression import CONSTANTS, CURVE, SUMMARIES, Node

MAX_BITS = 20_000

# These three are part of the format. The decimal module rounds correctly on every machine, and
# the exp and log of numpy and of the C library do not.
_ARGUMENT_DIGITS = Context(prec=40)
_RESULT_DIGITS = Context(prec=17)
_LARGEST_EXPONENT = 750

_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

RealFunction = Callable[[Fraction], Fraction | None]


class Scope(NamedTuple):
    """What the names of an expression stand for."""

    names: Mapping[str, Vector]
    groups: Groups | None = None  # what summaries run over; None for all of their argument
    curves: Mapping[str, RealFunction] = {}
    given: Mapping[Node, Vector] = {}  # parts of the tree whose value is supposed


def evaluate(node: Node, scope: Scope) -> Vector:
    """Return the value of a tree, which for a constant is a vector of length 1.

    Raises OverflowError for numbers of thousands of digits.
    """
    if scope.given and node in scope.given:
        return scope.given[node]
    if node.op in CONSTANTS:
        return Vector.of([node.value])
    if node.op == "name":
        return scope.names[str(node.value)]
    args = [evaluate(arg, scope) for arg in node.args]
    if node.op == CURVE:
        return _apply(scope.curves[str(node.value)], *args)
    if node.op in SUMMARIES:
        return _summary(node.op, args, scope.groups)
    return _operation(node.op, args)


def _operation(op: str, args: list[Vector]) -> Vector:
    first = args[0]
    if op == "and":
        return _logic(args, settled_by=False)
    if op in ("or", "any of"):
        return _logic(args, settled_by=True)
    if op == "not":
        return first._replace(values=~first.values.astype(bool))
    if op == "missing":
        return Vector.complete(~first.known)
    if op == "abs":
        return first._replace(values=np.abs(first.numeric()))
    if op in _REAL_FUNCTIONS:
        return _apply(_REAL_FUNCTIONS[op], first)
    if op == "if":
        return _choose(*args)
    if op in _COMPARE:
        left, right = align(*args)
        holds = _COMPARE[op](left.values, right.values).astype(bool)
        return Vector(holds, left.known & right.known)
    return _require_modest(_ARITHMETIC[op](*args))


def _logic(args: list[Vector], *, settled_by: bool) -> Vector:
    """Return `and`, which one false side settles, or `or`, which one true side settles.

    That holds even if the other side is missing.
    """
    left = args[0]
    for right in args[1:]:
        left_settles = left.known & (left.values == settled_by)
        right_settles = right.known & (right.values == settled_by)
        settled = left_settles | right_settles
        left = Vector(settled == settled_by, settled | (left.known & right.known))
    return left


def _choose(condition: Vector, if_true: Vector, if_false: Vector) -> Vector:
    if_true, if_false = align(if_true, if_false)
    holds = condition.true()
    values = np.where(holds, if_true.values, if_false.values)
    known = condition.known & np.where(holds, if_true.known, if_false.known)
    return if_true._replace(values=values, known=known)


def _add(left: Vector, right: Vector) -> Vector:
    left, right = align(left._replace(values=left.numeric()), right)
    return Vector(plus(left.values, right.values), left.known & right.known, left.scale)


def _subtract(left: Vector, right: Vector) -> Vector:
    return _add(left, right._replace(values=-right.numeric()))


def _multiply(left: Vector, right: Vector) -> Vector:
    products = times(left.numeric(), right.numeric())
    return Vector(products, left.known & right.known, left.scale * right.scale)


def _divide(left: Vector, right: Vector) -> Vector:
    divisors = right.numeric()
    if len(divisors) == 1:
        constant = right.number_at(0)
        return _multiply(left, Vector.of([1 / constant if constant else None]))
    nonzero = divisors != 0
    numerators = times(left.numeric(), right.scale).astype(object)
    denominators = np.where(nonzero, divisors, 1).astype(object)
    quotients = np.frompyfunc(Fraction, 2, 1)(numerators, denominators)
    return Vector(quotients, left.known & right.known & nonzero, left.scale)


_ARITHMETIC = {"+": _add, "-": _subtract, "*": _multiply, "/": _divide}


def _require_modest(vector: Vector) -> Vector:
    largest = vector.scale
    if vector.values.dtype == object:
        for number in vector.values.tolist():
            largest = max(largest, abs(number.numerator), number.denominator)
    if largest.bit_length() > MAX_BITS:
        raise OverflowError
    return vector


def _decimal(x: Fraction) -> Decimal:
    return _ARGUMENT_DIGITS.divide(Decimal(x.numerator), Decimal(x.denominator))


def _exp(x: Fraction) -> Fraction:
    if x > _LARGEST_EXPONENT:
        raise OverflowError
    if x <= -_LARGEST_EXPONENT:
        return Fraction(0)
    return Fraction(_RESULT_DIGITS.exp(_decimal(x)))


def _log(x: Fraction) -> Fraction | None:
    return Fraction(_RESULT_DIGITS.ln(_decimal(x))) if x > 0 else None


def _sqrt(x: Fraction) -> Fraction | None:
    return Fraction(_RESULT_DIGITS.sqrt(_decimal(x))) if x >= 0 else None


_REAL_FUNCTIONS: dict[str, RealFunction] = {"exp": _exp, "log": _log, "sqrt": _sqrt}


def _apply(function: RealFunction, vector: Vector) -> Vector:
    """Return a function of each row, working it out once for each distinct value."""
    distinct = Groups.of(vector.numeric())
    arguments = distinct.pick(vector.numeric()).tolist()
    results = []
    for argument, is_used in zip(arguments, distinct.any(vector.known), strict=True):
        results.append(function(Fraction(argument) / vector.scale) if is_used else None)
    return Vector.of(results).take(distinct.ids).only(vector.known)


def _summary(op: str, args: list[Vector], row_groups: Groups | None) -> Vector:
    """Return a summary over groups of rows, or over the results of a hypothesis.

    Over rows, missing values are skipped. Over results, one that could not be computed leaves the
    summary open, unless the others settle it.
    """
    vector = args[0] if args else Vector.of([True])
    if row_groups:
        return _summarise(op, vector, row_groups).take(row_groups.ids)
    summary = _summarise(op, vector, Groups.single(len(vector.values)))
    settled = op in ("any", "all") and bool(summary.values[0]) == (op == "any")
    return summary if settled or vector.known.all() else summary.unknown()


def _summarise(op: str, vector: Vector, groups: Groups) -> Vector:
    """Return each group's summary of its known values."""
    is_count = vector.values.dtype == bool
    vector = vector.spread(len(groups.ids)).whole()
    if op == "mean":
        return groups.means(vector)

    present = Groups(groups.ids[vector.known], groups.size)
    values = vector.values[vector.known]
    if op == "any":
        return Vector.complete(present.any(values == 1))
    if op == "all":
        return Vector.complete(~present.any(values == 0))

    has_values = present.counts() > 0
    if op in ("min", "max"):
        extremes = present.pick(values)
        extreme = np.minimum if op == "min" else np.maximum
        extreme.at(extremes, present.ids, values)
        return Vector(extremes, has_values, vector.scale)
    # A count of nothing is 0, but a total of nothing is missing.
    return Vector(present.sums(values), has_values | is_count, vector.scale)
