"""The values and typed trees of the plan's expression language."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Final, Literal, NamedTuple

Kind = Literal["number", "text", "true/false", "curve"]
NUMBER: Final = "number"
TEXT: Final = "text"
TRUTH: Final = "true/false"
CURVE: Final = "curve"

CONSTANTS: tuple[Kind, ...] = (NUMBER, TEXT, TRUTH)
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = (*ORDERINGS, "==", "!=")
SUMMARIES = ("sum", "mean", "median", "sd", "min", "max", "any", "all", "count", "pass_at")
FUNCTIONS = ("if", "missing", "finite", "abs", "log", "exp", "sqrt", *SUMMARIES)

Value = Fraction | str | bool
Names = tuple[str, ...]
Kinds = Mapping[str, Kind]

_FITS_A_DOUBLE = 10**300


class Node(NamedTuple):
    """One operation of an expression, with its arguments."""

    op: str  # an operator, a function, "name", "curve", or the kind of a constant
    args: tuple[Node, ...] = ()
    value: Value = ""
    depth: int = 1

    def walk(self) -> Iterator[Node]:
        """Yield this node and every node below it."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    def names(self) -> list[str]:
        """Return the names that the tree uses, each once, in the order of their first use."""
        used = [str(node.value) for node in self.walk() if node.op in ("name", CURVE)]
        return list(dict.fromkeys(used))

    def has_summary(self) -> bool:
        """Return True if the value of one row can depend on other rows."""
        return any(node.op in SUMMARIES for node in self.walk())

    def threshold(self) -> Threshold | None:
        """Return the two sides of a comparison with a constant, or None for any other node."""
        if self.op not in COMPARISONS:
            return None
        left, right = self.args
        if right.op in (NUMBER, TEXT):
            return Threshold(left, right.value)
        if left.op in (NUMBER, TEXT):
            return Threshold(right, left.value)
        return None


class Threshold(NamedTuple):
    """What is compared, and the constant that it is compared with."""

    subject: Node
    constant: Value


class Expression(NamedTuple):
    """An expression as it was written, its tree, and the kind of value that it gives."""

    text: str
    tree: Node
    kind: Kind


def show(value: Value | None) -> str:
    """Return a level or threshold as text: a decimal where one is exact, else a fraction."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value
    if 1 < value.denominator < _FITS_A_DOUBLE and abs(value) < _FITS_A_DOUBLE:
        decimal = repr(float(value))
        if Fraction(decimal) == value:
            return decimal
    return str(value)
