"""Words the lines that would register a hypothesis with another test."""

from __future__ import annotations

import json
from collections.abc import Sequence
from fractions import Fraction

from prereg.plan.preflight.yes_no import ZERO_OR_ONE, YesNo
from prereg.plan.spec.expression import NUMBER, Expression, show
from prereg.plan.spec.hypothesis import DirectedTest, Estimand, Hypothesis, Tost, levels_of
from prereg.plan.spec.schema import Plan

OTHER_KEYS_OUT = "take out `interval` and the other keys of the old test"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def proportion_lines(hypothesis: Hypothesis, values: YesNo) -> str:
    """Return a hint that gives the same question as a test of shares."""
    test = hypothesis.test
    outcome = hypothesis.estimand.outcome
    assert outcome
    lines = ['test = "proportion"']
    if values != ZERO_OR_ONE:
        lines.append(f"outcome = {_quoted(_as_condition(outcome, values))}")

    is_compared = bool(hypothesis.estimand.compared)
    span = values.yes - values.no
    if isinstance(test, Tost):
        margin = test.margin / span if is_compared else values.share(test.margin)
        lines.extend([f"null = {_number(margin)}", 'alternative = "less"'])
        mirror = 'add a hypothesis `like` it for the other margin, with alternative = "greater"'
        return f"write {', '.join(lines)}; {OTHER_KEYS_OUT}; {mirror}"
    if isinstance(test, DirectedTest) and not is_compared:
        lines.append(f"null = {_number(values.share(test.null))}")
    elif isinstance(test, DirectedTest) and test.null:
        lines.append(f"null = {_number(test.null / span)}")
    elif not is_compared:
        lines.append("null = 0.5 (or the share to test against)")
    return f"write {', '.join(lines)}; {OTHER_KEYS_OUT}"


def _number(number: Fraction) -> str:
    text = show(number)
    return _quoted(text) if "/" in text else text


def _as_condition(outcome: Expression, values: YesNo) -> str:
    """Return the condition that holds where the outcome has its higher value."""
    tree = outcome.tree
    if tree.op == "-" and tree.args[0].op == "name" and tree.args[1].op == NUMBER:
        column = str(tree.args[0].value)
        if values.no == -Fraction(tree.args[1].value) and values.yes == values.no + 1:
            return _name(column)
    return f"({outcome.text}) > {show(values.no)}"


def _name(column: str) -> str:
    return column if column.isidentifier() else f"`{column}`"


def _coefficient(plan: Plan, estimand: Estimand, column: str) -> str:
    """Return a column's part of `term`, which needs a level where several could be meant."""
    listed = plan.contract[column].levels if column in plan.contract else ()
    weighed = levels_of(estimand.contrast.get(column, ()))
    others = [level for level in weighed if level in listed[1:]]
    if len(listed) > 2 and others:
        return f"{_name(column)}[{show(others[0])}]"
    return _name(column)


def model_lines(
    plan: Plan, hypothesis: Hypothesis, model: str, adjusting: Sequence[str] = ()
) -> str:
    """Return a hint that gives the contrast as a term of a regression."""
    estimand = hypothesis.estimand
    assert estimand.outcome
    tree = estimand.outcome.tree
    response = _name(str(tree.value)) if tree.op == "name" else "OUTCOME"
    compared = [_name(column) for column in estimand.compared]
    terms = [" * ".join(compared), *map(_name, adjusting)]
    formula = _quoted(f"{response} ~ {' + '.join(terms)}")
    term = ":".join(_coefficient(plan, estimand, column) for column in estimand.compared)
    hint = (
        f'write model = "{model}", formula = {formula}, term = {_quoted(term)} '
        "in place of `outcome`, `contrast`, `within` and `test`"
    )
    if tree.op != "name":
        hint += ", with OUTCOME defined under [plan.derived]"
    return f"{hint}; a coefficient compares with the level that is listed first"
