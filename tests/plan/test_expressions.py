import math
import operator
import random
from contextlib import suppress
from fractions import Fraction

import pytest
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.vector import Vector
from prereg.plan.spec.expression_parser import parse

COLUMNS = {
    "x": [Fraction(text) if text else None for text in ("0.1", "0", "-2.5", "", "4611686018427387903", "3")],
    "y": [Fraction(text) if text else None for text in ("0.2", "7", "0", "1", "0.12345678901234567", "")],
    "arm": ["a", "b", None, "a", "c d", "b"],
    "ok": [True, False, True, None, False, True],
}
KINDS = {"x": "number", "y": "number", "arm": "text", "ok": "true/false"}


def values(text, per=None):
    names = {name: Vector.of(column) for name, column in COLUMNS.items()}
    scope = Scope(names, per and Groups.of(Vector.of(per).values))
    found = evaluate(parse(text, KINDS, summaries=bool(per)).tree, scope).spread(6)
    return [found.at(row) for row in range(6)]


@pytest.mark.parametrize(
    "text",
    [
        "0.12 - 0.10 >= 0.02",
        "0.1 + 0.2 == 0.3",
        "1 / 3 * 3 == 1",
        "1e-320 > 0 and 1e300 * 1e300 > 1e599",
        "2 + 3 * 4 == 14 and 8 - 2 - 1 == 5 and 8 / 2 / 2 == 2 and -2 * -3 == 6",
        "true or false and false",
        "not 1 > 2 and not false",
        "sqrt(2.25) == 1.5 and log(1) == 0 and exp(0) == 1 and abs(-2) == 2",
        "missing(1 / 0) and missing(log(0)) and missing(sqrt(-1))",
        "true + true == 2",
    ],
)
def test_truths(text):
    assert values(text) == [True] * 6


def test_text_and_missing_values():
    assert values("arm in ['a', \"c d\"]") == [True, False, None, True, True, False]
    assert values("`arm` not in ['a']") == [False, True, None, False, True, True]
    assert values("if(ok, arm, 'z')") == ["a", "z", None, None, "z", "b"]
    assert values("ok or y > 0") == [True, True, True, True, True, True]
    assert values("ok and x > 0") == [True, False, False, None, False, True]
    assert float(values("log(y)")[1]) == pytest.approx(math.log(7), 1e-15)


def test_summaries_skip_missing_values():
    per = ["p", "p", "q", "q", "r", "r"]
    assert values("sum(ok) + count()", per) == [3] * 6
    assert values("mean(y)", per)[::2] == [Fraction("3.6"), Fraction("0.5"), COLUMNS["y"][4]]
    assert values("x - min(x)", per)[:4] == [Fraction("0.1"), 0, 0, None]
    assert values("all(ok)", per)[::2] == [False, True, False]
    assert values("max(x / y)", per)[:4] == [Fraction(1, 2), Fraction(1, 2), None, None]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("__import__('os')", "calls '__import__'"),
        ("open('study.toml')", "the functions are"),
        ("x.__class__", "not declared"),
        ("x = 1", "compare with =="),
        ("x *** 2", "where a value should be"),
        ("0 < x < 1", "chains two comparisons"),
        ("arm + 1", "where it takes"),
        ("arm == 1", "where it takes"),
        ("x and ok", "where it takes"),
        ("arm in []", "where it takes"),
        ("sum(x)", "belongs in a column of [plan.derived]"),
        ("(x", "its end where ')'"),
        ("", "ends too early"),
        ("1e9999", "cannot be read"),
        ("(" * 900 + "x" + ")" * 900, "nested more than"),
        ("-" * 1900 + "x", "nested more than"),
        ("+".join("x" * 900), "nested more than"),
        ("x" + " " * 2000, "longer than"),
    ],
)
def test_refusals(text, why):
    with pytest.raises(ValueError) as caught:
        parse(text, KINDS)
    assert why in str(caught.value)


def test_arithmetic_agrees_with_fractions():
    draw = random.Random(1)
    ops = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda a, b: a / b if b else None}
    ops |= {"<": operator.lt, ">=": operator.ge, "==": operator.eq}

    def tree(depth):
        if not depth or draw.random() < 0.2:
            leaf = draw.choice(["x", "y", "ok", "0", "0.1", "3", "9e18", "1e-19"])
            return leaf, COLUMNS.get(leaf) or [Fraction(leaf)] * 6
        op, (left, a), (right, b) = draw.choice(list(ops)), tree(depth - 1), tree(depth - 1)
        pairs = zip(a, b, strict=True)
        return f"({left} {op} {right})", [None if None in pair else ops[op](*map(Fraction, pair)) for pair in pairs]

    for _ in range(1500):
        text, expected = tree(3)
        assert values(text) == expected, text


def test_any_text_is_refused_or_evaluated():
    draw, evaluated = random.Random(2), 0
    pieces = "x y arm ok 1 0.5 1e308 'a' true ( ) ( ) [ ] , + - * / == < and or not in ` ' . é \0"
    pieces = [*pieces.split(), "if(", "sum(", "any(", "min(", "count()", "exp(", "log(", "abs(", "missing("]
    for _ in range(40_000):
        text = " ".join(draw.choices(pieces, k=draw.randint(1, 6)))
        try:
            parse(text, KINDS, summaries=True)
        except ValueError:
            continue
        with suppress(OverflowError):
            evaluated += len(values(text, list("ppqqrr"))) == 6
    assert evaluated > 1000
