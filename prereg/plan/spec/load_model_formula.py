"""Loads the formula of a model, and codes its factors as R does.

Every function here raises ValueError with the end of a sentence that begins with the key's name.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from prereg.plan.spec.expression import TEXT, TRUTH, Expression, Node, Value
from prereg.plan.spec.formula import Coding, Formula, ModelTerm, Variable
from prereg.plan.spec.formula_parser import INTERCEPT, Product, as_call, right_side, sides
from prereg.plan.spec.formula_variables import (
    Columns,
    only_argument,
    possible_values,
    read_factor,
    read_number,
    read_variable,
)
from prereg.plan.spec.model import ModelKind

_SURV_OPTIONS = ("time", "time2", "event")


def load_formula(text: str, kind: ModelKind, columns: Columns) -> Formula:
    """Return the formula of a model of this kind."""
    left, right = sides(text)
    *time_texts, response_text = _survival_arguments(left) if kind == "cox" else [left]
    # `where` may keep only one value of a response, and that must not change what it means.
    all_rows = columns._replace(where=None)
    response_levels: tuple[Value, ...] = ()
    if kind in ("logistic", "cox"):
        response = read_variable(response_text, all_rows)
        response_levels = _levels_of_event(response, kind, all_rows)
        if response_levels:
            response = _equals(response, response_levels[1])
        else:
            response = _zero_or_one(response_text, response, all_rows)
    else:
        response = read_number(response_text, all_rows)

    parsed = right_side(right)
    offsets = []
    strata = []
    products = []
    for product in parsed.products:
        call = as_call(min(product)) if len(product) == 1 else None
        if call and call.function == "offset":
            offsets.append(read_number(only_argument(call), columns))
        elif call and call.function == "strata":
            strata.extend([read_factor(argument, columns) for argument in call.arguments])
        else:
            products.append(product)
    if strata and kind != "cox":
        raise ValueError('has strata(), which only model = "cox" takes; add the column as a term')

    used = INTERCEPT.union(*products)
    variables = {each: read_variable(each, columns) for each in parsed.variables if each in used}
    # The baseline hazard of a Cox model takes the part of an intercept.
    terms = _coded(products, variables, has_intercept=parsed.has_intercept or kind == "cox")
    if parsed.has_intercept and kind != "cox":
        terms.insert(0, ModelTerm(()))
    if not terms:
        raise ValueError("has no term to estimate")
    return Formula(
        text=text,
        response=response,
        times=tuple(read_number(each, columns) for each in time_texts),
        terms=tuple(terms),
        offsets=tuple(offsets),
        strata=tuple(strata),
        response_levels=response_levels,
    )


def _survival_arguments(left: str) -> list[str]:
    call = as_call(left)
    if call and call.function == "Surv" and call.options.keys() <= {*_SURV_OPTIONS}:
        named = [call.options[name] for name in _SURV_OPTIONS if name in call.options]
        arguments = [*call.arguments, *named]
        is_in_order = not call.arguments or "time" not in call.options
        if is_in_order and len(arguments) in (2, 3):
            return arguments
    raise ValueError("must begin with Surv(time, event) or Surv(start, stop, event)")


def _levels_of_event(variable: Variable, kind: ModelKind, columns: Columns) -> tuple[Value, ...]:
    """Return the two values of a response, the event last, or none if it is 1 for an event."""
    if variable.expression.kind == TRUTH:
        return ()
    values = variable.levels or possible_values(variable, columns)
    if variable.is_factor and len(values) == 2 and not variable.transforms:
        return values
    if kind == "cox" and set(values) == {1, 2}:  # R's other coding of an event
        return (Fraction(1), Fraction(2))
    return ()


def _zero_or_one(text: str, variable: Variable, columns: Columns) -> Variable:
    """Return a response that is 1 for an event."""
    if variable.expression.kind == TRUTH:
        return read_number(text, columns)
    values = variable.levels or possible_values(variable, columns)
    if variable.is_factor or not set(values) <= {0, 1} or not _fits_0_to_1(variable, columns):
        example = "'yes'" if variable.expression.kind == TEXT else "1"
        raise ValueError(
            f"needs a yes or no where it has {text}; write a condition, as in {text} == {example}"
        )
    return variable


def _fits_0_to_1(variable: Variable, columns: Columns) -> bool:
    column = columns.contract.get(variable.column)
    return column is None or column.max is None or column.max <= 1


def _equals(variable: Variable, value: Value) -> Variable:
    subject = variable.expression
    tree = Node("==", (subject.tree, Node(subject.kind, value=value)))
    text = variable.column if variable.column.isidentifier() else subject.text
    return Variable(variable.name, Expression(text, tree, TRUTH))


def _coded(
    products: list[Product], variables: Mapping[str, Variable], *, has_intercept: bool
) -> list[ModelTerm]:
    """Return the terms. A factor omits its reference if an earlier term has the term's rest.

    Without an intercept, the first factor keeps all its levels.
    """
    earlier = [INTERCEPT]
    lacks_baseline = not has_intercept
    terms = []
    for product in products:
        codings = []
        for text, variable in variables.items():
            if text not in product:
                continue
            omits_reference = any(product - {text} <= other for other in earlier)
            if variable.is_factor and lacks_baseline:
                omits_reference = False
                lacks_baseline = False
            codings.append(Coding(variable, omits_reference))
        terms.append(ModelTerm(tuple(codings)))
        earlier.append(product)
    return terms
