"""One result of a hypothesis, and the labels that it can get."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from prereg.plan.spec.schema import Hypothesis, Plan
from prereg.stats import adjust_exact

NOT_ESTIMABLE = "not estimable"


@dataclass
class Result:
    """Every result has the same fields in the report. Numbers stay exact until they are written."""

    id: str
    hypothesis: str
    statement: str
    role: str
    label: str = NOT_ESTIMABLE
    note: str = ""
    estimate: Fraction | None = None
    interval: dict[str, Any] | None = None
    p: Fraction | None = None
    adjusted_p: Fraction | None = None
    alpha: Fraction | None = None
    family: str | None = None
    test: dict[str, Any] | None = None
    n: int = 0
    n_of: str = ""  # what n counts
    rows: int = 0  # those whose values enter the estimate
    clusters: int | None = None
    incomplete: int = 0
    missing_rows: int = 0
    groups: list[dict[str, Any]] = field(default_factory=list)
    success_only: Fraction | None = None
    bounds: list[Fraction | None] | None = None
    simple_effects: dict[str, Any] | None = None
    subgroups: list[dict[str, Any]] = field(default_factory=list)
    curve: dict[str, Any] | None = None

    @property
    def significant(self) -> bool | None:
        return (
            None if self.adjusted_p is None or self.alpha is None else self.adjusted_p < self.alpha
        )


def direction(hypothesis: Hypothesis, positive: bool) -> str:
    sign = "positive" if positive else "negative"
    return ("benefit" if sign == hypothesis.benefit else "harm") if hypothesis.benefit else sign


def conclude(plan: Plan, results: list[Result]) -> None:
    """Adjusts p-values within families and gives the labels. A test that could not be run counts as p = 1."""
    for result in results:
        result.adjusted_p = result.p
    for name, family in plan.families.items():
        members = [result for result in results if result.hypothesis in family.members]
        pvalues = [Fraction(1) if result.p is None else result.p for result in members]
        for result, adjusted in zip(
            members, adjust_exact(pvalues, method=family.method), strict=True
        ):
            result.family, result.adjusted_p = name, None if result.p is None else adjusted
    for result in results:
        result.label = _label(plan.hypotheses[result.hypothesis], result)


def _label(hypothesis: Hypothesis, result: Result) -> str:
    if hypothesis.elsewhere:
        return "reported elsewhere"
    if result.estimate is None or (hypothesis.alpha and result.p is None):
        return NOT_ESTIMABLE
    if not hypothesis.alpha:
        return "estimated"
    if hypothesis.test == "tost":
        return "equivalent" if result.significant else "not shown equivalent"
    if not result.significant:
        return "null"
    return direction(
        hypothesis,
        {"greater": True, "less": False}.get(hypothesis.alternative, result.estimate > 0),
    )
