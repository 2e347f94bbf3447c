"""Works out expressions on whole columns.

Arithmetic and comparisons are exact, and a missing value stays missing.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.plan.engine import real_functions
from prereg.plan.engine.flaws import with_flaws
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.real_functions import MAX_BITS
from prereg.plan.engine.summaries import summary_of_results, summary_of_rows
from prereg.plan.engine.vector import (
    INFINITE,
    NEGATIVELY_INFINITE,
    Mask,
    Vector,
    align,
    flaws_of,
    plus,
    times,
)
from prereg.plan.spec.expression import CONSTANTS, CURVE, SUMMARIES, Node

_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

RealFunction = Callable[[Fraction], Fraction | None]

_REAL_FUNCTIONS: dict[str, RealFunction] = {
    "exp": real_functions.exp,
    "log": real_functions.log,
    "sqrt": real_functions.sqrt,
}


class Scope(NamedTuple):
    """What the names of an expression stand for."""

    names: Mapping[str, Vector]
    groups: Groups | None = None  # what summaries run over; None for all of their argument
    curves: Mapping[str, RealFunction] = {}
    given: Mapping[Node, Vector] = {}  # parts of the tree whose value is supposed
    visible: Mask | None = None  # the rows that summaries see; None for all
    marks_undefined: bool = False  # whether log(0) and the like get a flaw, or are just missing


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
    if node.op in SUMMARIES and scope.groups:
        return summary_of_rows(node.op, args, scope.groups, scope.visible)
    if node.op in SUMMARIES:
        return summary_of_results(node.op, args)
    result = _operation(node.op, args)
    return with_flaws(node.op, args, result) if scope.marks_undefined else result


def _operation(op: str, args: list[Vector]) -> Vector:
    first = args[0]
    if op == "and":
        return _logic(args, settled_by=False)
    if op in ("or", "any of"):
        return _logic(args, settled_by=True)
    if op == "not":
        return first._replace(values=~first.values.astype(bool))
    if op == "missing":
        return Vector.complete(~first.observed())
    if op == "finite":
        return Vector.complete(first.known)
    if op == "abs":
        return first._replace(values=np.abs(first.numeric()))
    if op in _REAL_FUNCTIONS:
        return _apply(_REAL_FUNCTIONS[op], first)
    if op == "if" and len(args) == 2:
        return _choose(first, args[1], args[1].unknown())
    if op == "if":
        return _choose(*args)
    if op in _COMPARE:
        return _compare(op, *args)
    return _require_modest(_ARITHMETIC[op](*args))


def _compare(op: str, left: Vector, right: Vector) -> Vector:
    """Return a comparison, in which an infinity lies beyond every number."""
    left_aligned, right_aligned = align(left, right)
    holds = _COMPARE[op](left_aligned.values, right_aligned.values).astype(bool)
    if left.flaws is None and right.flaws is None:
        return Vector(holds, left.known & right.known)
    left_is_infinite = left.flawed(INFINITE, NEGATIVELY_INFINITE)
    right_is_infinite = right.flawed(INFINITE, NEGATIVELY_INFINITE)
    holds_by_sign = _COMPARE[op](flaws_of(left), flaws_of(right))
    holds = np.where(left_is_infinite | right_is_infinite, holds_by_sign, holds)
    return Vector(holds, (left.known | left_is_infinite) & (right.known | right_is_infinite))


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


def _power(base: Vector, exponent: Vector) -> Vector:
    rows = max(len(base.known), len(exponent.known))
    base = base.spread(rows)
    exponent = exponent.spread(rows)
    known = base.known & exponent.known
    pairs = Groups.crossing(rows, [Groups.of(base.numeric()), Groups.of(exponent.numeric())])
    results = []
    for row, is_used in zip(pairs.pick(np.arange(rows)), pairs.any(known), strict=True):
        x = Fraction(base.values.item(row)) / base.scale
        y = Fraction(exponent.values.item(row)) / exponent.scale
        results.append(real_functions.power(x, y) if is_used else None)
    return _quotients(results).take(pairs.ids).only(known)


def _quotients(numbers: list[Fraction | None]) -> Vector:
    """Return the numbers each with its own denominator, since a common one could be huge."""
    known = np.array([number is not None for number in numbers])
    return Vector(np.array([number or Fraction(0) for number in numbers], object), known)


_ARITHMETIC = {"+": _add, "-": _subtract, "*": _multiply, "/": _divide, "^": _power}


def _require_modest(vector: Vector) -> Vector:
    largest = vector.scale
    if vector.values.dtype == object:
        for number in vector.values.tolist():
            largest = max(largest, abs(number.numerator), number.denominator)
    if largest.bit_length() > MAX_BITS:
        raise OverflowError
    return vector


def _apply(function: RealFunction, vector: Vector) -> Vector:
    """Return a function of each row, working it out once for each distinct value."""
    distinct = Groups.of(vector.numeric())
    arguments = distinct.pick(vector.numeric()).tolist()
    results = []
    for argument, is_used in zip(arguments, distinct.any(vector.known), strict=True):
        results.append(function(Fraction(argument) / vector.scale) if is_used else None)
    return Vector.of(results).take(distinct.ids).only(vector.known)
