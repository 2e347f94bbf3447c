"""The plan's expression language: text in, a typed tree out. It has no way to name a file, a module or an attribute."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

MAX_LENGTH = 2000
MAX_DEPTH = 50
NUMBER, TEXT, TRUTH, CURVE = "number", "text", "true/false", "curve"
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = (*ORDERINGS, "==", "!=")
SUMMARIES = ("sum", "mean", "min", "max", "any", "all", "count")

Value = Fraction | str | bool

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?(?![\w.]))
    |(?P<word>[^\W\d][\w.]*)|`(?P<name>[^`]+)`|(?P<text>'[^']*'|"[^"]*")|(?P<sign>[<>=!]=|[-+*/<>()\[\],]))""",
    re.VERBOSE,
)
_BINDING = {
    "or": 1,
    "and": 2,
    **dict.fromkeys((*COMPARISONS, "in", "not"), 4),
    "+": 5,
    "-": 5,
    "*": 6,
    "/": 6,
}
# Operation -> the kinds it takes and the kind it gives. True and false count as 1 and 0 where a number is wanted.
_SIGNATURES: dict[str, tuple[tuple[str, ...], str]] = {
    **dict.fromkeys(("+", "-", "*", "/"), ((NUMBER, NUMBER), NUMBER)),
    **dict.fromkeys(ORDERINGS, ((NUMBER, NUMBER), TRUTH)),
    **dict.fromkeys(("and", "or"), ((TRUTH, TRUTH), TRUTH)),
    **dict.fromkeys(
        ("abs", "log", "exp", "sqrt", "sum", "mean", "min", "max"), ((NUMBER,), NUMBER)
    ),
    **dict.fromkeys(("not", "any", "all"), ((TRUTH,), TRUTH)),
    "count": ((), NUMBER),
}
_FUNCTIONS = ("if", "missing", "abs", "log", "exp", "sqrt", *SUMMARIES)


class Node(NamedTuple):
    op: str  # an operator, a function, "name", "curve", or the kind of a constant
    args: tuple[Node, ...] = ()
    value: Value = ""
    depth: int = 1

    def walk(self) -> Iterator[Node]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def names(self) -> list[str]:
        return list(
            dict.fromkeys(str(node.value) for node in self.walk() if node.op in ("name", CURVE))
        )


class Expression(NamedTuple):
    text: str
    tree: Node
    kind: str


def parse(text: str, kinds: Mapping[str, str], *, summaries: bool = False) -> Expression:
    """Raises ValueError with the end of a sentence that begins with the key's name."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("end")
    return Expression(text, tree, _kind(tree, kinds, summaries))


def _node(op: str, *args: Node, value: Value = "") -> Node:
    depth = 1 + max((arg.depth for arg in args), default=0)
    if depth > MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep")
    return Node(op, args, value, depth)


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    position, end = 0, len(text.rstrip())
    while position < end:
        match = _TOKEN.match(text, position)
        if not match or not match.lastgroup:
            rest = text[position:].strip()
            raise ValueError(
                f"cannot be read from {rest[:20]!r} on"
                + ("; compare with ==" if rest[0] == "=" else "")
            )
        kind, token = match.lastgroup, match[match.lastgroup]
        yield (token if kind == "sign" or (kind == "word" and token in _BINDING) else kind), token
        position = match.end()
    yield "end", ""


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = list(_tokens(text))[::-1]

    def accept(self, kind: str) -> bool:
        return self.tokens[-1][0] == kind and bool(self.tokens.pop())

    def expect(self, kind: str) -> None:
        if not self.accept(kind):
            found = repr(self.tokens[-1][1]) if self.tokens[-1][0] != "end" else "its end"
            raise ValueError(
                f"has {found} where {'an operator' if kind == 'end' else repr(kind)} should be"
            )

    def expression(self, binding: int, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} deep")
        left, compared = self.operand(depth + 1), False
        while _BINDING.get(self.tokens[-1][0], 0) > binding:
            op = self.tokens.pop()[0]
            if compared and _BINDING[op] == _BINDING["in"]:
                raise ValueError("chains two comparisons; join them with `and`")
            compared = _BINDING[op] == _BINDING["in"]
            if op == "not":
                self.expect("in")
            if op in ("in", "not"):
                self.expect("[")
                choices = self.arguments("]", depth + 1)
                if left.op != "name":
                    raise ValueError("must have a name before `in`")
                left = _node("any of", *(_node("==", left, choice) for choice in choices))
                left = _node("not", left) if op == "not" else left
            else:
                left = _node(op, left, self.expression(_BINDING[op], depth + 1))
        return left

    def operand(self, depth: int) -> Node:
        kind, token = self.tokens.pop()
        if kind == "number":
            return Node(NUMBER, value=Fraction(token))
        if kind == "text":
            return Node(TEXT, value=token[1:-1])
        if kind == "word" and token in ("true", "false"):
            return Node(TRUTH, value=token == "true")
        if kind in ("word", "name"):
            if not self.accept("("):
                return Node("name", value=token)
            args = self.arguments(")", depth)
            return _node(token, *args) if token in _FUNCTIONS else _node(CURVE, *args, value=token)
        if kind == "not":
            return _node("not", self.expression(3, depth))
        if kind == "-":
            inner = self.expression(6, depth)
            if isinstance(inner.value, Fraction):
                return Node(NUMBER, value=-inner.value)
            return _node("-", Node(NUMBER, value=Fraction(0)), inner)
        if kind == "(":
            inner = self.expression(0, depth)
            self.expect(")")
            return inner
        raise ValueError(
            "ends too early" if kind == "end" else f"has {token!r} where a value should be"
        )

    def arguments(self, closing: str, depth: int) -> list[Node]:
        args: list[Node] = []
        while not self.accept(closing):
            if args:
                self.expect(",")
            args.append(self.expression(0, depth))
        return args


def _kind(node: Node, kinds: Mapping[str, str], summaries: bool) -> str:
    op = node.op
    if op in (NUMBER, TEXT, TRUTH):
        return op
    if op == CURVE and kinds.get(str(node.value)) != CURVE:
        raise ValueError(f"calls {node.value!r}; the functions are {', '.join(_FUNCTIONS)}")
    if op == "name":
        if kinds.get(str(node.value), CURVE) == CURVE:
            raise ValueError(
                unknown(str(node.value), [name for name in kinds if kinds[name] != CURVE])
            )
        return kinds[str(node.value)]
    if op in SUMMARIES and not summaries:
        raise ValueError(
            f"uses {op}(), which needs `per` to say which rows go together, and cannot be nested"
        )
    found = [_kind(arg, kinds, summaries and op not in SUMMARIES) for arg in node.args]
    alike = TEXT if found and found[-1] == TEXT else NUMBER
    wanted, gives = {
        **_SIGNATURES,
        **dict.fromkeys(("==", "!="), ((alike, alike), TRUTH)),
        "if": ((TRUTH, alike, alike), TRUTH if found[1:] == [TRUTH, TRUTH] else alike),
        "missing": (tuple(found[:1]) or (NUMBER,), TRUTH),
        "any of": ((TRUTH,) * max(len(found), 1), TRUTH),
        CURVE: ((NUMBER,), NUMBER),
    }[op]
    if len(found) != len(wanted) or any(
        f != w and (f, w) != (TRUTH, NUMBER) for f, w in zip(found, wanted, strict=True)
    ):
        raise ValueError(f"gives `{op}` ({', '.join(found)}) where it takes ({', '.join(wanted)})")
    return gives


def unknown(name: str, known: list[str]) -> str:
    return f"names {name!r}, which is not declared; it can name {', '.join(known[:30]) or 'nothing yet'}"
