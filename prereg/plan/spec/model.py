"""A regression model, and which of its coefficients a hypothesis is about."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from prereg.plan.spec.expression import Names, Value, show
from prereg.plan.spec.formula import Formula, ModelTerm, Variable

ModelKind = Literal["linear", "logistic", "poisson", "cox"]
Errors = Literal["classical", "HC3", "clustered"]
RatioName = Literal["odds ratio", "rate ratio", "hazard ratio"]

# The ratio of which a coefficient is the logarithm.
RATIOS: dict[ModelKind, RatioName] = {
    "logistic": "odds ratio",
    "poisson": "rate ratio",
    "cox": "hazard ratio",
}
LARGEST_LOGARITHM = 709  # of a double

# A coefficient of a term has one level for each factor, and None for each number.
Coefficient = tuple[Value | None, ...]


class Model(Struct, frozen=True, kw_only=True):
    """A regression, and the coefficients of one term that are tested."""

    kind: ModelKind
    formula: Formula
    term: ModelTerm
    tested: tuple[Coefficient, ...]
    errors: Errors
    has_null_as_ratio: bool = False  # it is written as in "log(1.3)", so its scale is in no doubt

    @property
    def is_joint(self) -> bool:
        """Whether several coefficients are tested together, so that there is no one estimate."""
        return len(self.tested) > 1

    @property
    def tested_name(self) -> str:
        """The name of the one coefficient, or else of the term."""
        return self.term.name if self.is_joint else coefficient_name(self.term, self.tested[0])

    @property
    def tested_columns(self) -> Names:
        """The columns that the tested term names."""
        return _columns_of(self.term.variables)

    @property
    def predictor_columns(self) -> Names:
        """The columns that the right side of the formula names."""
        return _columns_of(self.formula.predictors())

    def choices(self) -> dict[str, object]:
        """Return the model as a record holds it, under the study file's keys."""
        return {
            "model": self.kind,
            "formula": self.formula.text,
            "term": self.tested_name,
            "errors": self.errors,
        }


def _columns_of(variables: Iterable[Variable]) -> Names:
    names: list[str] = []
    for variable in variables:
        names.extend(variable.expression.tree.names())
    return tuple(dict.fromkeys(names))


def coefficient_name(term: ModelTerm, coefficient: Coefficient) -> str:
    """Return a name such as "arm[drug]:age"."""
    parts = []
    for variable, level in zip(term.variables, coefficient, strict=True):
        parts.append(variable.name if level is None else f"{variable.name}[{show(level)}]")
    return ":".join(parts) or term.name
