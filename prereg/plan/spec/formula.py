"""A model formula, as R understands it: variables, and the terms that multiply them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from prereg.plan.spec.expression import Expression, Value

Transform = Literal["log", "log2", "log10", "log1p", "sqrt", "exp", "scale"]


class Variable(NamedTuple):
    """A column, or a function of columns, such as `arm`, `factor(site)` or `log(dose)`."""

    name: str  # as it is written
    expression: Expression
    transforms: tuple[Transform, ...] = ()  # applied to the expression, the innermost first
    is_factor: bool = False
    levels: tuple[Value, ...] = ()  # the reference first; empty if only the data can tell

    @property
    def column(self) -> str:
        """The name of the column, or "" if the variable is computed."""
        tree = self.expression.tree
        return str(tree.value) if tree.op == "name" and not self.transforms else ""


class Coding(NamedTuple):
    """A variable in one term."""

    variable: Variable
    omits_reference: bool  # of a factor, since an earlier term stands for that level

    def levels(self) -> tuple[Value, ...]:
        """Return the listed levels that get a coefficient."""
        levels = self.variable.levels
        return levels[1:] if self.omits_reference else levels


class ModelTerm(NamedTuple):
    """A product of variables, such as `arm:sex`. The intercept has none."""

    codings: tuple[Coding, ...]

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables that are multiplied."""
        return tuple(coding.variable for coding in self.codings)

    @property
    def name(self) -> str:
        """The term's name in R."""
        return ":".join(variable.name for variable in self.variables) or "(Intercept)"


class Formula(NamedTuple):
    """What is explained, and by which terms."""

    text: str
    response: Variable  # for `Surv`, whether the event happened
    times: tuple[Variable, ...]  # of `Surv`: the end of observation, after its start if it has one
    terms: tuple[ModelTerm, ...]
    offsets: tuple[Variable, ...]
    strata: tuple[Variable, ...]
    # Of a response that lists two values and names no event: the other one, and then the event.
    response_levels: tuple[Value, ...] = ()

    def predictors(self) -> list[Variable]:
        """Return each variable of the right side once."""
        variables: list[Variable] = []
        for term in self.terms:
            variables.extend(term.variables)
        return list(dict.fromkeys([*variables, *self.offsets, *self.strata]))

    def variables(self) -> list[Variable]:
        """Return every variable, the response first."""
        return [self.response, *self.times, *self.predictors()]
