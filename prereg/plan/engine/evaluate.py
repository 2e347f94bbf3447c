"""Works out expressions on whole columns. Arithmetic and comparisons are exact; a missing value stays missing."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.vector import MAX_BITS, Groups, Vector, align, numeric, plus, times
from prereg.plan.spec.expression import CURVE, NUMBER, SUMMARIES, TEXT, TRUTH, Node

# The decimal module rounds correctly on every machine; numpy's and the C library's exp and log do not.
_DECIMAL = Context(prec=17)
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Scope(NamedTuple):
    names: Mapping[str, Vector]
    groups: Groups | None = (
        None  # what summaries run over; None for all the values of their argument
    )
    curves: Mapping[str, Callable[[Fraction], Fraction | None]] = {}
    given: Mapping[Node, Vector] = {}  # parts of the tree whose value is supposed


def evaluate(node: Node, scope: Scope) -> Vector:
    """A constant gives a vector of length 1. Raises OverflowError for numbers of thousands of digits."""
    op = node.op
    if scope.given and node in scope.given:
        return scope.given[node]
    if op in (NUMBER, TEXT, TRUTH):
        return Vector.of([node.value])
    if op == "name":
        return scope.names[str(node.value)]
    args = [evaluate(arg, scope) for arg in node.args]
    if op in SUMMARIES:
        return _summary(op, args, scope.groups)
    if op in ("and", "or", "any of"):
        return reduce(lambda left, right: _logic(op == "and", left, right), args)
    first = args[0]
    if op == "not":
        return first._replace(values=~first.values.astype(bool))
    if op == "missing":
        return Vector(~first.known, np.ones_like(first.known))
    if op == "abs":
        return first._replace(values=np.abs(numeric(first)))
    if op in (CURVE, "log", "exp", "sqrt"):
        return _each(scope.curves[str(node.value)] if op == CURVE else lambda x: real(op, x), first)
    if op == "if":
        yes, no = align(*args[1:])
        known = first.known & np.where(first.true(), yes.known, no.known)
        return yes._replace(values=np.where(first.true(), yes.values, no.values), known=known)
    if op in _COMPARE:
        left, right = align(*args)
        return Vector(
            _COMPARE[op](left.values, right.values).astype(bool), left.known & right.known
        )
    return _arithmetic(op, *args)


def real(function: str, x: Fraction) -> Fraction | None:
    """log, exp or sqrt to 17 significant digits, or None outside its domain."""
    argument = Context(prec=40).divide(Decimal(x.numerator), Decimal(x.denominator))
    if function == "exp":
        if x > 750:
            raise OverflowError
        return Fraction(_DECIMAL.exp(argument)) if x > -750 else Fraction(0)
    if function == "log":
        return Fraction(_DECIMAL.ln(argument)) if x > 0 else None
    return Fraction(_DECIMAL.sqrt(argument)) if x >= 0 else None


def _logic(both: bool, left: Vector, right: Vector) -> Vector:
    """One false side settles `and`, and one true side `or`, even if the other is missing."""
    settled = (left.known & (left.values != both)) | (right.known & (right.values != both))
    return Vector(settled != both, settled | (left.known & right.known))


def _arithmetic(op: str, left: Vector, right: Vector) -> Vector:
    known, a, b = left.known & right.known, numeric(left), numeric(right)
    if op in "+-":
        left, right = align(left._replace(values=a), right._replace(values=b))
        found = Vector(
            plus(left.values, right.values if op == "+" else -right.values), known, left.scale
        )
    elif op == "*":
        found = Vector(times(a, b), known, left.scale * right.scale)
    elif len(b) == 1:
        divisor = Fraction(b.item(0)) / right.scale
        return _arithmetic(
            "*", left, Vector.of([1 / divisor if divisor and right.known[0] else None])
        )
    else:
        quotients = np.frompyfunc(Fraction, 2, 1)(
            times(a, right.scale).astype(object), np.where(b != 0, b, 1).astype(object)
        )
        found = Vector(quotients, known & (b != 0), left.scale)
    large = found.values.tolist() if found.values.dtype == object else ()
    if (
        max((found.scale, *(max(abs(x.numerator), x.denominator) for x in large))).bit_length()
        > MAX_BITS
    ):
        raise OverflowError
    return found


def _each(function: Callable[[Fraction], Fraction | None], vector: Vector) -> Vector:
    distinct = Groups.of(numeric(vector))
    pairs = zip(distinct.pick(numeric(vector)).tolist(), distinct.any(vector.known), strict=True)
    found = Vector.of(
        [function(Fraction(x) / vector.scale) if known else None for x, known in pairs]
    ).take(distinct.ids)
    return found._replace(known=found.known & vector.known)


def _summary(op: str, args: list[Vector], rows: Groups | None) -> Vector:
    """Over rows, missing values are skipped. Over results, one that could not be computed leaves the summary open."""
    vector = args[0] if args else Vector.of([True])
    counting = vector.values.dtype == bool
    groups = rows or Groups(np.zeros(len(vector.values), np.int64), 1)
    vector = vector.spread(len(groups.ids)).whole()
    present, values = Groups(groups.ids[vector.known], groups.size), vector.values[vector.known]
    known, scale = present.counts() > 0, vector.scale
    if op == "mean":
        found, _, scale, _ = groups.means(vector)
    elif op in ("min", "max"):
        found = present.pick(values)
        (np.minimum if op == "min" else np.maximum).at(found, present.ids, values)
    elif op in ("any", "all"):
        found, known = present.any(values == (op == "any")) == (op == "any"), np.ones_like(known)
    else:
        found, known = (
            present.sums(values),
            known | counting,
        )  # a count of nothing is 0, but a total is not
    if rows is None:
        settled = op in ("any", "all") and bool(found[0]) == (op == "any")
        return Vector(found, known & (settled or bool(vector.known.all())), scale)
    return Vector(found, known, scale).take(rows.ids)
