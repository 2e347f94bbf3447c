"""Reads R's formula notation. Nothing is evaluated, so a formula cannot run code.

Every function here raises ValueError with the end of a sentence that begins with the key's name.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from prereg.plan.spec.expression_parser import MAX_DEPTH, MAX_LENGTH

MAX_TERMS = 500

# A product holds the texts of its variables. The empty product is the intercept.
Product = frozenset[str]
INTERCEPT: Product = frozenset()

_QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""
_PIECE = re.compile(rf"{_QUOTED}|[\w.]+|\S")
_NAME = re.compile(r"`[^`]+`|[^\W\d][\w.]*")
_CALL = re.compile(r"([^\W\d][\w.]*)\s*\((.*)\)", re.DOTALL)
_NAMED_ARGUMENT = re.compile(r"(\w+)\s*=(?!=)\s*(.*)", re.DOTALL)
_DEPTH_CHANGE = {"(": 1, "[": 1, ")": -1, "]": -1}
_ADVICE = {
    "|": 'has a random effect; use `cluster`, or fit the mixed model with test = "script"',
    ".": "has a dot; name each column, so that the model is fixed",
}


class Call(NamedTuple):
    """A function's name, and the texts of its arguments."""

    function: str
    arguments: list[str]
    options: dict[str, str]


class RightSide(NamedTuple):
    """The products of a formula, the simplest first, and its variables in their written order."""

    products: list[Product]
    has_intercept: bool
    variables: list[str]


def sides(formula: str) -> tuple[str, str]:
    """Return the texts before and after the `~`."""
    if len(formula) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    parts = split(formula, "~")
    if len(parts) != 2 or not all(parts):
        raise ValueError('must have two sides, as in "post ~ arm + pre"')
    return parts[0], parts[1]


def split(text: str, separator: str) -> list[str]:
    """Return the parts between those separators that stand outside all brackets and quotes."""
    parts = []
    start = 0
    for piece, depth in _pieces(text):
        if piece[0] == separator and depth == 0:
            parts.append(text[start : piece.start()].strip())
            start = piece.end()
    return [*parts, text[start:].strip()]


def _pieces(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield each word, sign or quotation, with the number of brackets that are open after it."""
    depth = 0
    for piece in _PIECE.finditer(text):
        depth += _DEPTH_CHANGE.get(piece[0], 0)
        if depth > MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} deep")
        if depth < 0:
            raise ValueError("closes a bracket that is not open")
        yield piece, depth
    if depth:
        raise ValueError("leaves a bracket open")


def without_spaces(text: str) -> str:
    """Return the text without the white space that stands outside quotes."""
    return "".join(_PIECE.findall(text))


def as_call(text: str) -> Call | None:
    """Return the call that makes up the whole text, or None if the text is anything else."""
    match = _CALL.fullmatch(text)
    if not match or len(list(_tokens(text))) != 1:
        return None
    call = Call(match[1], [], {})
    for argument in split(match[2], ","):
        named = _NAMED_ARGUMENT.fullmatch(argument)
        if named:
            call.options[named[1]] = named[2]
        else:
            call.arguments.append(argument)
    return call


def _tokens(text: str) -> Iterator[str]:
    """Yield the signs, numbers and variables. A call such as `log(x + 1)` is one variable."""
    pieces = deque(_pieces(text))
    while pieces:
        first, outer_depth = pieces.popleft()
        last = first
        if _NAME.fullmatch(first[0]) and pieces and pieces[0][0][0] == "(":
            depth = outer_depth + 1
            while depth > outer_depth:
                last, depth = pieces.popleft()
        yield text[first.start() : last.end()]


def right_side(text: str) -> RightSide:
    """Return the products that a right side stands for: "a * b" gives a, b and a:b."""
    parser = _Parser(text)
    products = parser.sum()
    parser.expect("")
    return RightSide(sorted(products, key=len), parser.has_intercept, list(parser.written.values()))


class _Parser:
    """Has one method for each of R's operators, from the one that binds least."""

    def __init__(self, text: str) -> None:
        self._tokens = deque([*_tokens(text), ""])
        self.has_intercept = True
        self.written: dict[str, str] = {}  # each variable's first spelling

    def expect(self, token: str) -> None:
        """Take the next token, which must be this one."""
        if not self._accept(token):
            raise self._misplaced(self._tokens[0], "an operator such as +")

    def sum(self) -> list[Product]:
        """Read terms that are added and taken away."""
        products: list[Product] = []
        is_added = self._accept("+") or not self._accept("-")
        while True:
            if self._accept("1"):
                self.has_intercept = is_added
            elif self._accept("0"):
                self.has_intercept = not is_added
            elif is_added:
                products = _distinct([*products, *self._crossing()])
            else:
                removed = self._crossing()
                products = [product for product in products if product not in removed]
            is_added = self._accept("+")
            if not is_added and not self._accept("-"):
                return products

    def _crossing(self) -> list[Product]:
        products = self._interaction()
        while True:
            if self._accept("*"):
                right = self._interaction()
                products = _distinct([*products, *right, *_multiplied(products, right)])
            elif self._accept("/"):
                nested = _multiplied([INTERCEPT.union(*products)], self._interaction())
                products = _distinct([*products, *nested])
            else:
                return products

    def _interaction(self) -> list[Product]:
        products = self._power()
        while self._accept(":"):
            products = _multiplied(products, self._power())
        return products

    def _power(self) -> list[Product]:
        base = self._operand()
        if not self._accept("^"):
            return base
        degree = self._tokens.popleft()
        if len(base) < 2 or not re.fullmatch("[1-9]", degree):
            raise ValueError("has a ^ that crosses nothing; write a square as I(x^2)")
        products = base
        for _ in range(int(degree) - 1):
            products = _multiplied(base, products)
        return products

    def _operand(self) -> list[Product]:
        token = self._tokens.popleft()
        if token == "(":
            if "|" in self._tokens:
                raise ValueError(_ADVICE["|"])
            inner = self.sum()
            self.expect(")")
            return inner
        if not _NAME.match(token):
            raise self._misplaced(token, "a column")
        spelling = self.written.setdefault(without_spaces(token).replace("`", ""), token)
        return [frozenset([spelling])]

    def _accept(self, token: str) -> bool:
        if self._tokens[0] != token:
            return False
        self._tokens.popleft()
        return True

    def _misplaced(self, token: str, wanted: str) -> ValueError:
        met = repr(token) if token else "its end"
        return ValueError(_ADVICE.get(token, f"has {met} where {wanted} should be"))


def _multiplied(left: list[Product], right: list[Product]) -> list[Product]:
    products = []
    for first in left:
        products.extend([first | second for second in right])
    return _distinct(products)


def _distinct(products: list[Product]) -> list[Product]:
    distinct = list(dict.fromkeys(products))
    if len(distinct) > MAX_TERMS:
        raise ValueError(f"has more than {MAX_TERMS} terms")
    return distinct
