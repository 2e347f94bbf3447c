"""Finds the coefficients that the key `term` names.

Every function here raises ValueError with the end of a sentence that begins with the key's name.
"""

from __future__ import annotations

import math
from itertools import permutations, product
from typing import NamedTuple

from prereg.plan.spec.expression import Value, show
from prereg.plan.spec.formula import Coding, Formula, ModelTerm, Variable
from prereg.plan.spec.formula_parser import split, without_spaces
from prereg.plan.spec.model import Coefficient, coefficient_name

MAX_TESTED = 100
_MOST_VARIABLES = 6
_MOST_NAMED = 12

# For each variable of a term, the levels that are meant.
_Picked = list[tuple[Value | None, ...]]


class Tested(NamedTuple):
    """A term, and some or all of its coefficients."""

    term: ModelTerm
    coefficients: tuple[Coefficient, ...]


def find_tested(written: str, formula: Formula) -> Tested:
    """Return what a name such as "arm", "arm[drug]", R's "armdrug" or "sex:arm" stands for."""
    named = [term for term in formula.terms if _is_spelt(written, term.name)]
    if named:
        return _tested(named[0], [_all_levels(coding) for coding in named[0].codings])

    parts = split(written, ":")
    found = []
    for term in formula.terms:
        if len(term.codings) != len(parts) or len(parts) > _MOST_VARIABLES:
            continue
        for ordered in permutations(parts):
            picked = list(map(_levels_named, ordered, term.codings))
            if all(picked):
                found.append(_tested(term, picked))
                break
    if len(found) != 1:
        how = "could mean several terms" if found else "is no term or coefficient of the formula"
        raise ValueError(f"is {written!r}, which {how}; it takes {_offered(formula)}")
    return found[0]


def _is_spelt(written: str, *spellings: str) -> bool:
    return _bare(written) in map(_bare, spellings)


def _bare(name: str) -> str:
    return without_spaces(name.replace("`", "").replace('"', "'"))


def _all_levels(coding: Coding) -> tuple[Value | None, ...]:
    variable = coding.variable
    if not variable.is_factor:
        return (None,)
    if not variable.levels:
        raise ValueError(
            f"tests {variable.name}, whose levels are not listed, so it has no fixed reference; "
            "give the column `levels`, or write factor(x, levels = c('a', 'b')) in the formula"
        )
    if not coding.levels():
        raise ValueError(f"tests {variable.name}, which has only one level in these rows")
    return coding.levels()


def _levels_named(part: str, coding: Coding) -> tuple[Value | None, ...]:
    """Return the levels of a variable that one part of a name picks, or none."""
    names = _names_of(coding.variable)
    if _is_spelt(part, *names):
        return _all_levels(coding)
    for level in coding.levels():
        text = show(level)
        in_r = text.upper() if isinstance(level, bool) else text
        for name in names:
            if _is_spelt(part, f"{name}[{text}]", f"{name}[T.{text}]", f"{name}{in_r}"):
                return (level,)
    return ()


def _names_of(variable: Variable) -> list[str]:
    """Return a variable's name, and for `factor(x)` also plain x."""
    if variable.is_factor and variable.column:
        return [variable.name, variable.column]
    return [variable.name]


def _tested(term: ModelTerm, picked: _Picked) -> Tested:
    if math.prod(map(len, picked)) > MAX_TESTED:
        raise ValueError(f"tests more than {MAX_TESTED} coefficients at once")
    return Tested(term, tuple(product(*picked)))


def _offered(formula: Formula) -> str:
    names = []
    for term in formula.terms:
        names.append(term.name)
        if len(term.codings) == 1:
            names.extend([coefficient_name(term, (level,)) for level in term.codings[0].levels()])
    more = " and others" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
