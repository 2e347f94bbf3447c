"""Checks that each operation of an expression gets the kinds of value that it takes."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from prereg.plan.spec.expression import (
    CONSTANTS,
    CURVE,
    FUNCTIONS,
    NUMBER,
    ORDERINGS,
    SUMMARIES,
    TEXT,
    TRUTH,
    Kind,
    Kinds,
    Node,
)

_MOST_NAMES_SHOWN = 30


class _Signature(NamedTuple):
    takes: tuple[Kind, ...]
    gives: Kind


def kind_of(node: Node, kinds: Kinds, *, summaries: bool) -> Kind:
    """Return the kind of value that a tree gives, or raise ValueError if it has none."""
    for constant in CONSTANTS:
        if node.op == constant:
            return constant
    if node.op == "name":
        return _kind_of_name(str(node.value), kinds)
    if node.op == CURVE and kinds.get(str(node.value)) != CURVE:
        raise ValueError(f"calls {node.value!r}; the functions are {', '.join(FUNCTIONS)}")
    if node.op in SUMMARIES and not summaries:
        raise ValueError(f"uses {node.op}(), which belongs in a column of [plan.derived]")

    given = [kind_of(arg, kinds, summaries=summaries) for arg in node.args]
    takes, gives = _signature(node.op, given)
    if len(given) != len(takes) or not all(map(_serves_as, given, takes)):
        raise ValueError(
            f"gives `{node.op}` ({', '.join(given)}) where it takes ({', '.join(takes)})"
        )
    if node.op == "pass_at" and not _is_count(node.args[1]):
        raise ValueError("must give `pass_at` a number of tries, as in pass_at(correct, 3)")
    return gives


def undeclared(name: str, declared: Iterable[str]) -> str:
    """Return the end of a sentence which says that a name is not one of those declared."""
    shown = ", ".join(list(declared)[:_MOST_NAMES_SHOWN])
    return f"names {name!r}, which is not declared; it can name {shown or 'nothing yet'}"


def _is_count(node: Node) -> bool:
    return isinstance(node.value, Fraction) and node.value.denominator == 1 and node.value > 0


def _kind_of_name(name: str, kinds: Kinds) -> Kind:
    # A curve can be called, but is no value by itself.
    if name not in kinds or kinds[name] == CURVE:
        values = [other for other in kinds if kinds[other] != CURVE]
        raise ValueError(undeclared(name, values))
    return kinds[name]


def _serves_as(given: Kind, wanted: Kind) -> bool:
    """Return True if one kind will do for another. True and false count as 1 and 0."""
    return given == wanted or (given == TRUTH and wanted == NUMBER)


def _signature(op: str, given: list[Kind]) -> _Signature:
    """Return what an operation takes and gives, which for some depends on what it is given."""
    alike: Kind = TEXT if given and given[-1] == TEXT else NUMBER
    if op in ("+", "-", "*", "/", "^"):
        return _Signature((NUMBER, NUMBER), NUMBER)
    if op in ORDERINGS:
        return _Signature((NUMBER, NUMBER), TRUTH)
    if op in ("==", "!="):
        return _Signature((alike, alike), TRUTH)
    if op in ("and", "or"):
        return _Signature((TRUTH, TRUTH), TRUTH)
    if op in ("not", "any", "all"):
        return _Signature((TRUTH,), TRUTH)
    if op == "any of":
        truths: list[Kind] = [TRUTH] * max(len(given), 1)
        return _Signature(tuple(truths), TRUTH)
    if op == "pass_at":
        return _Signature((TRUTH, NUMBER), NUMBER)
    if op == "if" and len(given) == 2:
        return _Signature((TRUTH, given[1]), given[1])
    if op == "if":
        both_truths = given[1:] == [TRUTH, TRUTH]
        return _Signature((TRUTH, alike, alike), TRUTH if both_truths else alike)
    if op == "missing":
        return _Signature((given[0] if given else NUMBER,), TRUTH)
    if op == "finite":
        return _Signature((NUMBER,), TRUTH)
    if op == "count":
        return _Signature((), NUMBER)
    return _Signature((NUMBER,), NUMBER)
