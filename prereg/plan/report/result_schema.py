"""One hypothesis's part of report.json, under the rules that report_schema.py states."""

from __future__ import annotations

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from prereg.plan.report.model_schema import ModelFigures
from prereg.plan.spec.hypothesis import Alternative, Fit, IntervalMethod, Label, Role

Stability = Literal["stable nonnegative", "stable nonpositive", "discordant", "not estimable"]
Lateness = Literal["after-outcomes", "after-look"]  # of an amendment

SCRIPT_COUNT = "by the script's count"  # the `n_of` of a scripted result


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


class MethodFigures(TestFigures, frozen=True):
    """A test that has several variants, of which `method` names the one that was used."""

    alternative: Alternative
    method: str


class ProportionFigures(MethodFigures, frozen=True, tag="proportion"):
    """A test of shares."""


class CorrelationFigures(MethodFigures, frozen=True, tag="correlation"):
    """A test of a correlation."""


class RankFigures(MethodFigures, frozen=True, tag="rank"):
    """Wilcoxon's test, with the statistic that R calls W or V."""

    statistic: float | None


AnyTestFigures = (
    ModelFigures
    | ProportionFigures
    | CorrelationFigures
    | RankFigures
    | TFigures
    | TostFigures
    | SignFlipFigures
    | PermutationFigures
)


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


class Standardized(Struct, frozen=True):
    """The effect on a scale that does not depend on the outcome's unit."""

    measure: Literal["d", "dz", "odds ratio", "rank-biserial r"]
    value: float | None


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
    """A breakdown that says whether the sign reverses by the registered amount, if there is one."""

    material_reversal: bool | UnsetType | None = UNSET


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
    amended: Lateness | UnsetType = UNSET  # if it was changed or added after outcomes existed
    note: str
    estimate: float | None
    interval: ReportedInterval | None
    null: float | UnsetType = UNSET  # the value that is tested, unless it is 0
    standard_error: float | UnsetType | None = UNSET
    standardized: Standardized | UnsetType = UNSET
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
