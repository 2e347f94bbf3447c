"""Loads a hypothesis that has the key `model`."""

from __future__ import annotations

import re
from decimal import Context
from fractions import Fraction
from typing import get_args

from msgspec.structs import replace

from prereg.plan.spec.data_schema import Contract
from prereg.plan.spec.expression import Kinds
from prereg.plan.spec.formula_variables import Columns
from prereg.plan.spec.hypothesis import Estimand, Hypothesis, Interval
from prereg.plan.spec.load_estimand import load_rows
from prereg.plan.spec.load_inference import load_direction
from prereg.plan.spec.load_model_formula import load_formula
from prereg.plan.spec.load_model_term import find_tested
from prereg.plan.spec.model import RATIOS, Errors, Model, ModelKind
from prereg.plan.spec.model_test import CoefficientTest, JointTest
from prereg.plan.spec.plan_keys import Keys

_KINDS: tuple[ModelKind, ...] = get_args(ModelKind)
_KEYS_OF_ONE_COEFFICIENT = ("null", "alternative", "benefit", "level")
_LOGARITHM = re.compile(r"log\(\s*([0-9]*\.?[0-9]+(?:e[+-]?[0-9]{1,3})?)\s*\)")
_DIGITS = Context(prec=15)  # Its logarithms are the same on every machine.


def with_model(
    keys: Keys, claim: Hypothesis, contract: Contract, kinds: Kinds, alpha: Fraction
) -> Hypothesis:
    """Return the hypothesis with its model, test and interval. `alpha` is the plan's."""
    rows = replace(load_rows(keys, contract, kinds), cluster=keys.name("cluster", kinds))
    model = _load_model(keys, rows, Columns(contract, kinds, rows.where))
    if rows.separate in model.tested_columns:
        raise keys.wrong("separate", "names a column of the tested term, which then cannot vary")
    estimand = replace(rows, outcome=model.formula.response.expression)
    hypothesis = replace(claim, estimand=estimand, model=model)

    alpha = keys.share("alpha", alpha)
    if model.is_joint:
        _refuse_keys_of_one_coefficient(keys, model)
        return replace(hypothesis, test=JointTest(alpha))
    test = CoefficientTest(alpha, *load_direction(keys), null=_load_null(keys, model))
    return replace(
        hypothesis, test=test, interval=Interval("model", keys.share("level", 1 - alpha))
    )


def _load_model(keys: Keys, rows: Estimand, columns: Columns) -> Model:
    kind = keys.choice("model", _KINDS)
    formula_text = keys.get("formula", str)
    term_text = keys.get("term", str)
    try:
        formula = load_formula(formula_text, kind, columns)
    except ValueError as error:
        raise keys.wrong("formula", str(error)) from None
    try:
        term, tested = find_tested(term_text, formula)
    except ValueError as error:
        raise keys.wrong("term", str(error)) from None
    errors = _load_errors(keys, kind, rows)
    return Model(
        kind=kind,
        formula=formula,
        term=term,
        tested=tested,
        errors=errors,
        has_null_as_ratio=kind in RATIOS and isinstance(keys.raw.get("null"), str),
    )


def _load_null(keys: Keys, model: Model) -> Fraction:
    if not model.has_null_as_ratio:
        return keys.number("null") or Fraction(0)
    match = _LOGARITHM.fullmatch(keys.get("null", str).strip())
    if not match or not Fraction(match[1]):
        raise keys.wrong("null", 'must be a number, or the logarithm of a ratio, as in "log(1.3)"')
    return Fraction(_DIGITS.ln(_DIGITS.create_decimal(match[1])))


def _load_errors(keys: Keys, kind: ModelKind, rows: Estimand) -> Errors:
    offered: list[Errors] = ["classical", "HC3"]
    if rows.cluster:
        offered = ["clustered"]
    elif kind == "cox":
        offered = ["classical"]
    written = keys.raw.get("errors")
    if rows.cluster and written in ("classical", "HC3"):
        raise keys.wrong("errors", "cannot go with `cluster`, which gives clustered errors")
    if kind == "cox" and written == "HC3":
        raise keys.wrong(
            "errors", "has no HC3 for a Cox model; for robust errors, name the id in `cluster`"
        )
    return keys.choice("errors", offered, offered[0])


def _refuse_keys_of_one_coefficient(keys: Keys, model: Model) -> None:
    first = replace(model, tested=model.tested[:1])
    for key in _KEYS_OF_ONE_COEFFICIENT:
        if key in keys.raw:
            raise keys.wrong(
                key,
                f"needs one coefficient, and {model.term.name} has {len(model.tested)}, which are "
                f'tested together; take it out, or name one, as in term = "{first.tested_name}"',
            )
