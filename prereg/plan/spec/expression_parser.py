"""Turns the text of an expression into a typed tree.

The language has no way to name a file, a module or an attribute.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from prereg.plan.spec.expression import (
    COMPARISONS,
    CURVE,
    FUNCTIONS,
    NUMBER,
    TEXT,
    TRUTH,
    Expression,
    Kinds,
    Node,
    Value,
)
from prereg.plan.spec.expression_kinds import kind_of

MAX_LENGTH = 2000
MAX_DEPTH = 50

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?(?![\w.]))
        | (?P<word>[^\W\d][\w.]*)
        | `(?P<name>[^`]+)`
        | (?P<text>'[^']*'|"[^"]*")
        | (?P<sign>[<>=!]=|\*\*|[-+*/^<>()\[\],])
    )""",
    re.VERBOSE,
)

_INSTEAD = {
    "=": "; compare with ==",
    "!": "; write `not` for !",
    "&": "; write `and` for &",
    "|": "; write `or` for |",
}

# How tightly each operator binds. Between two values, `not` can only begin `not in`.
_NEGATION = 3
_COMPARISON = 4
_PRODUCT = 6
_BINDING = {
    "or": 1,
    "and": 2,
    **dict.fromkeys((*COMPARISONS, "in", "not"), _COMPARISON),
    "+": 5,
    "-": 5,
    "*": _PRODUCT,
    "/": _PRODUCT,
    "^": 7,
}


class _Token(NamedTuple):
    kind: str  # a sign or operator itself, "end", or the name of its group in _TOKEN
    text: str


def parse(text: str, kinds: Kinds, *, summaries: bool = False) -> Expression:
    """Return the expression that a text holds.

    Raises ValueError with the end of a sentence that begins with the key's name.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    parser = _Parser(text)
    tree = parser.expression(binding=0, depth=0)
    parser.expect("end")
    return Expression(text, tree, kind_of(tree, kinds, summaries=summaries))


def _require_shallow(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep")


def _node(op: str, *args: Node, value: Value = "") -> Node:
    depth = 1 + max((arg.depth for arg in args), default=0)
    _require_shallow(depth)
    return Node(op=op, args=args, value=value, depth=depth)


def _negated(node: Node) -> Node:
    if isinstance(node.value, Fraction):
        return Node(NUMBER, value=-node.value)
    return _node("-", Node(NUMBER, value=Fraction(0)), node)


def _tokens(text: str) -> Iterator[_Token]:
    position = 0
    end = len(text.rstrip())
    while position < end:
        match = _TOKEN.match(text, position)
        if not match or not match.lastgroup:
            rest = text[position:].strip()
            advice = _INSTEAD.get(rest[0], "")
            raise ValueError(f"cannot be read from {rest[:20]!r} on{advice}")
        kind = match.lastgroup
        written = match[kind]
        if kind == "sign" and written == "**":
            written = "^"
        if kind == "sign" or (kind == "word" and written in _BINDING):
            kind = written
        yield _Token(kind, written)
        position = match.end()
    yield _Token("end", "")


class _Parser:
    """Reads tokens from left to right, by precedence climbing."""

    def __init__(self, text: str) -> None:
        self._tokens = deque(_tokens(text))

    def expect(self, kind: str) -> None:
        """Take the next token, which must be of this kind."""
        token = self._tokens[0]
        if self._accept(kind):
            return
        met = "its end" if token.kind == "end" else repr(token.text)
        wanted = "an operator" if kind == "end" else repr(kind)
        raise ValueError(f"has {met} where {wanted} should be")

    def expression(self, binding: int, depth: int) -> Node:
        """Read on for as long as the operators bind more tightly than `binding`."""
        _require_shallow(depth)
        left = self._operand(depth + 1)
        after_comparison = False
        while _BINDING.get(self._tokens[0].kind, 0) > binding:
            op = self._tokens.popleft().kind
            is_comparison = _BINDING[op] == _COMPARISON
            if after_comparison and is_comparison:
                raise ValueError("chains two comparisons; join them with `and`")
            after_comparison = is_comparison
            if op == "in":
                left = self._membership(left, depth + 1)
            elif op == "not":
                self.expect("in")
                left = _node("not", self._membership(left, depth + 1))
            elif op == "^":  # It groups from the right: 2^3^2 is 2^9.
                left = _node(op, left, self.expression(_PRODUCT, depth + 1))
            else:
                left = _node(op, left, self.expression(_BINDING[op], depth + 1))
        return left

    def _accept(self, kind: str) -> bool:
        if self._tokens[0].kind != kind:
            return False
        self._tokens.popleft()
        return True

    def _membership(self, subject: Node, depth: int) -> Node:
        self.expect("[")
        choices = self._arguments("]", depth)
        if subject.op != "name":
            raise ValueError("must have a name before `in`")
        equalities = [_node("==", subject, choice) for choice in choices]
        return _node("any of", *equalities)

    def _operand(self, depth: int) -> Node:
        kind, text = self._tokens.popleft()
        if kind == "number":
            return Node(NUMBER, value=Fraction(text))
        if kind == "text":
            return Node(TEXT, value=text[1:-1])
        if kind == "word" and text in ("true", "false"):
            return Node(TRUTH, value=text == "true")
        if kind in ("word", "name"):
            return self._name_or_call(text, depth)
        if kind == "not":
            return _node("not", self.expression(_NEGATION, depth))
        if kind == "-":
            return _negated(self.expression(_PRODUCT, depth))
        if kind == "(":
            inner = self.expression(0, depth)
            self.expect(")")
            return inner
        if kind == "end":
            raise ValueError("ends too early")
        raise ValueError(f"has {text!r} where a value should be")

    def _name_or_call(self, name: str, depth: int) -> Node:
        if not self._accept("("):
            return Node("name", value=name)
        args = self._arguments(")", depth)
        if name in FUNCTIONS:
            return _node(name, *args)
        return _node(CURVE, *args, value=name)

    def _arguments(self, closing: str, depth: int) -> list[Node]:
        args: list[Node] = []
        while not self._accept(closing):
            if args:
                self.expect(",")
            args.append(self.expression(0, depth))
        return args
