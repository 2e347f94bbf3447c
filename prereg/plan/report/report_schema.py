"""The report of a plan. Each type is an object of report.json, and each field one of its keys.

None stands for what does not apply, and for an infinite number such as an interval's open end.
A field that is UNSET is not written. A field that is added later needs a default, so that older
reports can be read, and stays UNSET under an older algorithm, so that their bytes stay the same.
"""

from __future__ import annotations

from typing import Final, Literal

from msgspec import UNSET, Struct, UnsetType

from prereg.model.stages import LabelKind
from prereg.plan.spec.data_schema import Spending, StatusPolicy
from prereg.plan.spec.hypothesis import Alternative, Fit, IntervalMethod, Label, Role

FORMAT: Final = 1

# The fields that hold prose for a reader. A release may reword them, so they are never compared.
WORDING = frozenset({"title", "warning", "statement", "note"})

GateStatus = Literal["passed", "failed", "undetermined", "not reached"]
Stability = Literal["stable nonnegative", "stable nonpositive", "discordant", "not estimable"]


class Sample(Struct, frozen=True, kw_only=True):
    """How many rows there were at each step."""

    planned: int
    planned_most: int | UnsetType = UNSET  # if `total` is a range, which `planned` begins
    read: int
    actual: int  # without the attempts that a rerun replaced
    analysed: int
    departures: list[str]  # sentences, of which the numbers are compared, in their order


class LookState(Struct, frozen=True, kw_only=True):
    """Which look a report is, in a plan that registers interim looks."""

    number: int
    earlier: list[int]  # the size of the sample at each earlier look
    spending: Spending
    final: bool
    crossed: bool  # every confirmatory test is below its threshold, so the study may stop


class ExclusionCount(Struct, frozen=True, kw_only=True):
    """What one exclusion rule left out."""

    rule: str
    when: str
    rows: int
    units: int | None
    undetermined: int  # rows that passed because the condition was missing


class StatusCount(Struct, frozen=True):
    """How many analysed rows have one status."""

    status: str
    policy: StatusPolicy
    rows: int


class TestFigures(Struct, frozen=True, tag_field="name"):
    """What a test computed besides p. The key `name` tells the kinds apart."""

    @property
    def test_name(self) -> str:
        """The name of the test, as the study file spells it."""
        return str(self.__struct_config__.tag)


class TFigures(TestFigures, frozen=True, tag="t"):
    """The statistic of a t test."""

    alternative: Alternative
    t: float | None
    df: float | None


class TostFigures(TestFigures, frozen=True, kw_only=True, tag="tost"):
    """The two one-sided tests of an equivalence test."""

    margin: float | None
    t_lower: float | None
    p_lower: float | None
    t_upper: float | None
    p_upper: float | None
    df: float | None


class RandomizationFigures(TestFigures, frozen=True, kw_only=True):
    """How many of all arrangements, or of the random draws, were as extreme as the data."""

    alternative: Alternative
    exact: bool
    count: int
    total: int
    seed: str | None  # text, since it can pass 2**53


class SignFlipFigures(RandomizationFigures, frozen=True, tag="sign-flip"):
    """The counts of a sign-flip test."""


class PermutationFigures(RandomizationFigures, frozen=True, tag="permutation"):
    """The counts of a permutation test."""


AnyTestFigures = TFigures | TostFigures | SignFlipFigures | PermutationFigures


class Ends(Struct, frozen=True, kw_only=True):
    """The ends of an interval."""

    low: float | None
    high: float | None


class ReportedInterval(Ends, frozen=True, kw_only=True):
    """The interval around an estimate."""

    level: float
    method: IntervalMethod | UnsetType = UNSET
    seed: str | UnsetType = UNSET  # of a bootstrap
    separated_replicates: int | UnsetType = UNSET  # of a curve's bootstrap


class GroupMean(Struct, frozen=True, kw_only=True):
    """One group of a contrast."""

    level: str
    weight: float | None
    n: int
    mean: float | None


class LevelEstimate(Struct, frozen=True):
    """The estimate from the rows at one level of a column."""

    level: str
    estimate: float | None
    n: int


class Breakdown(Struct, frozen=True):
    """The estimate at each level of a column."""

    column: str
    estimates: list[LevelEstimate]


class SimpleEffects(Breakdown, frozen=True):
    """A breakdown that says whether the estimates agree in sign."""

    label: Stability


class Subgroups(Breakdown, frozen=True):
    """A breakdown that says whether the sign reverses by the registered amount."""

    material_reversal: bool | None


class CurvePoint(Struct, frozen=True):
    """The trials at one value of a curve's x."""

    x: float | None
    successes: int
    trials: int


class FittedCurve(Struct, frozen=True, kw_only=True):
    """A logistic curve and its points. The measures of fit are UNSET if there is no fit."""

    x: str
    fit: Fit
    points: list[CurvePoint]
    slope: float | None
    midpoint: float | None
    intercept: float | UnsetType | None = UNSET
    deviance: float | UnsetType | None = UNSET
    loglik_bernoulli: float | UnsetType | None = UNSET
    aic_binomial: float | UnsetType | None = UNSET
    rss: float | UnsetType | None = UNSET
    aic: float | UnsetType | None = UNSET
    slope_interval: Ends | UnsetType = UNSET


class ReportedResult(Struct, frozen=True, kw_only=True):
    """One result of a hypothesis."""

    id: str
    hypothesis: str
    statement: str
    role: Role
    label: Label
    note: str
    estimate: float | None
    interval: ReportedInterval | None
    p: float | None
    adjusted_p: float | None
    alpha: float | None
    threshold: float | UnsetType = UNSET  # what p must be below, in a plan with looks
    family: str | None
    test: AnyTestFigures | None
    n: int
    n_of: str  # what `n` counts
    rows: int  # those whose values enter the estimate
    clusters: int | None
    incomplete: int
    missing_rows: int
    groups: list[GroupMean]
    success_only: float | None
    bounds: list[float | None] | None
    simple_effects: SimpleEffects | None
    subgroups: list[Subgroups]
    curve: FittedCurve | None


class CriterionState(Struct, frozen=True, kw_only=True):
    """Whether a criterion is met. `value` is the left side of a comparison."""

    id: str
    rule: str
    value: float | bool | str | None
    met: bool | None


class GateState(Struct, frozen=True):
    """How far the results got through one gate."""

    id: str
    criteria: list[str]
    status: GateStatus


class DecisionState(Struct, frozen=True):
    """Whether one row of the decision table applies."""

    decision: str
    when: str
    applies: bool | None


class Report(Struct, frozen=True, kw_only=True):
    """The whole of report.json."""

    format: Literal[1]
    algorithm: str
    title: str
    labels: LabelKind
    warning: str | None
    sample: Sample
    look: LookState | UnsetType = UNSET
    exclusions: list[ExclusionCount]
    statuses: list[StatusCount]
    hypotheses: list[ReportedResult]
    criteria: list[CriterionState]
    gates: list[GateState]
    decisions: list[DecisionState]
    decision: str | None
