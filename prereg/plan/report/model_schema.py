"""A model's part of report.json, under the rules that report_schema.py states."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from prereg.plan.spec.hypothesis import Alternative
from prereg.plan.spec.model import Errors, ModelKind, RatioName

Method = Literal["Wald", "effective df", "likelihood ratio"]
Distribution = Literal["t", "z", "F", "chi-squared"]


class Ratio(Struct, frozen=True, kw_only=True):
    """The exponential of a coefficient, and of the ends of its interval."""

    measure: RatioName
    estimate: float | None
    low: float | None
    high: float | None


class ModelFigures(Struct, frozen=True, kw_only=True, tag_field="name", tag="model"):
    """A model, and the test of its term."""

    model: ModelKind
    formula: str
    term: str
    coefficients: int  # how many are tested
    alternative: Alternative
    null: float
    errors: Errors  # those behind p, which few events can make other than the registered ones
    method: Method
    distribution: Distribution
    statistic: float | None
    df: float | None  # of t, or of the denominator of F
    wald_p: float | None  # with the registered errors and no correction, as R prints it
    ratio: Ratio | None
    event: str | None  # what counts as one, as in "died = yes"
    events: int | None
    library: str  # what fitted the model, with its version

    @property
    def test_name(self) -> str:
        """The name of the test, for a reader."""
        return f"{self.model} model"
