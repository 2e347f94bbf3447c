"""Turns the text of one variable of a formula into an expression over the plan's columns.

Every function here raises ValueError with the end of a sentence that begins with the key's name.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, get_args

from prereg.plan.spec.data_schema import Contract
from prereg.plan.spec.expression import (
    CONSTANTS,
    FUNCTIONS,
    NUMBER,
    TEXT,
    TRUTH,
    Expression,
    Kinds,
    Node,
    Value,
    show,
)
from prereg.plan.spec.expression_parser import parse
from prereg.plan.spec.formula import Transform, Variable
from prereg.plan.spec.formula_parser import Call, as_call

_TRANSFORMS: dict[str, Transform] = {name: name for name in get_args(Transform)}
_FACTORS = ("factor", "as.factor", "C")
_MOST_IMPLIED_LEVELS = 1000
_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_INSTEAD = {
    "poly": "write the powers out, as in x + I(x^2)",
    "cluster": 'name the column in the key `cluster`, as in cluster = "school"',
    "cbind": 'give each trial a row, or use test = "script"',
    "ifelse": "write if(condition, a, b)",
    "Surv": 'it belongs on the left side of model = "cox"',
    "offset": "add it as a term of its own",
    "strata": "add it as a term of its own",
}
_KNOWN_FUNCTIONS = f"a formula knows I, factor, relevel, offset, strata, {', '.join(_TRANSFORMS)}"


class Columns(NamedTuple):
    """What a formula may name, and the condition that picks its rows."""

    contract: Contract
    kinds: Kinds
    where: Expression | None


def read_variable(text: str, columns: Columns) -> Variable:
    """Return the variable. Text and true/false are factors, and a number only in `factor()`."""
    call = as_call(text)
    if call is None or call.function in {*FUNCTIONS} - {*_TRANSFORMS}:
        return _plain(text, columns)
    if call.function in _TRANSFORMS:
        inner = read_number(only_argument(call), columns)
        return inner._replace(name=text, transforms=(*inner.transforms, _TRANSFORMS[call.function]))
    if call.function == "I":
        return read_variable(only_argument(call), columns)._replace(name=text)
    if call.function == "as.numeric":
        return read_number(only_argument(call), columns)._replace(name=text)
    if call.function in _FACTORS:
        return _factor(call, columns)._replace(name=text)
    if call.function == "relevel":
        return _releveled(call, columns)._replace(name=text)
    raise ValueError(f"uses {call.function}(); {_INSTEAD.get(call.function, _KNOWN_FUNCTIONS)}")


def read_number(text: str, columns: Columns) -> Variable:
    """Return a variable that must be a number, with true and false as 1 and 0."""
    variable = read_variable(text, columns)
    if variable.is_factor and variable.expression.kind != TRUTH:
        raise ValueError(f"uses {text} as a number, but it is text or a factor")
    return variable._replace(is_factor=False, levels=())


def read_factor(text: str, columns: Columns) -> Variable:
    """Return a variable as a factor, whatever its kind."""
    variable = read_variable(text, columns)
    if variable.is_factor:
        return variable
    return variable._replace(is_factor=True, levels=possible_values(variable, columns))


def only_argument(call: Call, *options: str) -> str:
    """Return the one unnamed argument of a call that may also have these options."""
    if len(call.arguments) != 1 or not call.options.keys() <= {*options}:
        allowed = "".join(f", and `{option} =`" for option in options)
        raise ValueError(f"must give {call.function}() one argument{allowed}")
    return call.arguments[0]


def _plain(text: str, columns: Columns) -> Variable:
    quoted = f"`{text}`" if text in columns.kinds else text
    variable = Variable(text, parse(quoted, columns.kinds, summaries=True))
    if variable.column:
        variable = variable._replace(name=variable.column)
    if variable.expression.kind == NUMBER:
        return variable
    return variable._replace(is_factor=True, levels=possible_values(variable, columns))


def _factor(call: Call, columns: Columns) -> Variable:
    variable = read_factor(only_argument(call, "levels"), columns)
    if "levels" not in call.options:
        return variable
    listed = as_call(call.options["levels"])
    if listed is None or listed.function != "c" or listed.options:
        raise ValueError("must list levels as in levels = c('low', 'high')")
    levels = tuple(_level(text, variable) for text in listed.arguments)
    if len(set(levels)) < len(levels):
        raise ValueError(f"lists a level of {variable.name} twice")
    return variable._replace(levels=levels)


def _releveled(call: Call, columns: Columns) -> Variable:
    written = [*call.arguments, *call.options.values()]
    if len(written) != 2 or not call.options.keys() <= {"ref"}:
        raise ValueError("must name the reference, as in relevel(arm, ref = 'placebo')")
    variable = read_factor(written[0], columns)
    if not variable.levels:
        raise ValueError(f"uses relevel() on {variable.name}, whose levels are not listed")
    reference = _level(written[1], variable)
    others = [level for level in variable.levels if level != reference]
    return variable._replace(levels=(reference, *others))


def _level(text: str, variable: Variable) -> Value:
    """Return the level that a constant names. As in R, '2' can stand for the number 2."""
    constant = parse(text, {}).tree
    for level in variable.levels:
        if show(level) == show(constant.value):
            return level
    if variable.levels or constant.op != variable.expression.kind:
        raise ValueError(f"names {text}, which is no level of {variable.name}")
    return constant.value


def possible_values(variable: Variable, columns: Columns) -> tuple[Value, ...]:
    """Return the declared values that `where` leaves, in order, or none if they are not listed."""
    values = _declared_values(variable, columns.contract)
    if columns.where is None:
        return values
    tree = columns.where.tree
    return tuple(each for each in values if _truth(tree, variable.column, each) is not False)


def _declared_values(variable: Variable, contract: Contract) -> tuple[Value, ...]:
    column = contract.get(variable.column)
    if column and column.inside:  # One of its values stands for several things.
        return ()
    if column and column.levels:
        return column.levels
    if variable.expression.kind == TRUTH and not variable.transforms:
        return (False, True)
    if column is None or column.kind == TEXT or column.count:
        return ()
    size = column.size()
    if size is None or column.min is None or size > _MOST_IMPLIED_LEVELS:
        return ()
    return tuple(column.min + Fraction(step) for step in range(size))


def _truth(node: Node, column: str, level: Value) -> Value | None:
    """Return a node's value where a column holds a level, or None if more is needed to tell."""
    if node.op in CONSTANTS:
        return node.value
    if node.op == "name":
        return level if node.value == column else None
    values = [_truth(arg, column, level) for arg in node.args]
    if node.op in ("and", "or", "any of"):
        decisive = node.op != "and"
        if decisive in values:
            return decisive
        return None if None in values else not decisive
    if None in values:
        return None
    if node.op == "not":
        return not values[0]
    return _COMPARE[node.op](*values) if node.op in _COMPARE else None
