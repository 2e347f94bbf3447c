"""Finds a model that would be fitted as written, and so test something else than is meant."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from fractions import Fraction

from prereg.model.problems import Problem
from prereg.plan.spec.expression import Value, show
from prereg.plan.spec.formula import Formula
from prereg.plan.spec.hypothesis import DirectedTest, Hypothesis
from prereg.plan.spec.model import LARGEST_LOGARITHM, RATIOS, Model
from prereg.plan.spec.schema import Plan

# Margins of ratios lie from about here up. As a logarithm, this would be a ratio of over 2.
_LIKELY_A_RATIO = Fraction(7, 10)
_NON_EVENT = re.compile(
    r"(no|not|non|never|without)( .*)?|.* (free|negative)|non.+|n|f|false|0|nein|nee"
    r"|alive|living|survived|survivor|(right )?censored|cens|absent|negative|neg|control|healthy"
    r"|incorrect|wrong|unsuccessful|unaffected|uninfected|benign|normal"
)
_EVENT = re.compile(
    r"yes|y|true|ja|oui|s[ií]|event|case|dead|died|death|deceased|present|positive|pos"
    r"|success|correct|pass|passed"
)


def check_misreadings(plan: Plan) -> Iterator[Problem]:
    """Yield each event that looks like its opposite, and each `null` that looks like a ratio."""
    for name, hypothesis in plan.hypotheses.items():
        if hypothesis.model:
            yield from _check_event(plan, name, hypothesis.model.formula)
            yield from _check_null(plan, name, hypothesis, hypothesis.model)


def _check_event(plan: Plan, name: str, formula: Formula) -> Iterator[Problem]:
    if not formula.response_levels:
        return
    first, second = formula.response_levels
    if _are_reversed(first, second):
        yield plan.problem(
            "test-unsuited",
            ("hypotheses", name, "formula"),
            f"{name} would take {formula.response.expression.text} = {show(second)} as the event, "
            "since it is listed second, and that reverses the sign of every effect",
            f"name the event: formula = {_with_event(formula, first)}",
        )


def _are_reversed(first: Value, second: Value) -> bool:
    """Return True if the first of two levels reads more like an event than the second."""
    if isinstance(first, Fraction) and isinstance(second, Fraction):
        return first > second
    return _likeness_to_event(first) > _likeness_to_event(second)


def _likeness_to_event(level: Value) -> int:
    """Return 1 for a word such as "yes", -1 for one such as "no", and else 0."""
    words = re.sub(r"[\W_]+", " ", show(level).lower()).strip()
    if _NON_EVENT.fullmatch(words):
        return -1
    return 1 if _EVENT.fullmatch(words) else 0


def _with_event(formula: Formula, level: Value) -> str:
    """Return as a TOML string the formula in which a condition names this level as the event."""
    constant = show(level)
    if isinstance(level, str):
        constant = f'"{level}"' if "'" in level else f"'{level}'"
    condition = f"{formula.response.expression.text} == {constant}"
    response = rf"(?<![\w.])`?{re.escape(formula.response.name)}`?(?![\w.]|\s*=)"
    text = re.sub(response, lambda _: condition, formula.text, count=1)
    return json.dumps(text, ensure_ascii=False)


def _check_null(plan: Plan, name: str, hypothesis: Hypothesis, model: Model) -> Iterator[Problem]:
    test = hypothesis.test
    if model.kind not in RATIOS or not isinstance(test, DirectedTest):
        return
    if test.null < _LIKELY_A_RATIO or model.has_null_as_ratio:
        return
    written = show(test.null)
    tested = f"{math.exp(min(float(test.null), LARGEST_LOGARITHM)):.4g}"
    yield plan.problem(
        "test-unsuited",
        ("hypotheses", name, "null"),
        f"`null` is a logarithm, so {name} would test the {RATIOS[model.kind]} against {tested}, "
        f"and not against {written}",
        f'write null = "log({written})", which is {math.log(test.null):.4g}; '
        f'if you do mean a ratio of {tested}, write null = "log({tested})"',
    )
