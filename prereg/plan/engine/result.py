"""One result of a hypothesis while it is worked out, and the step from there to the report."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Final

from msgspec import UNSET, Struct, UnsetType

from prereg.plan.report.report_schema import ArmCount
from prereg.plan.report.result_schema import (
    AnyTestFigures,
    FittedCurve,
    GroupMean,
    ReportedInterval,
    ReportedResult,
    SimpleEffects,
    Standardized,
    Subgroups,
)
from prereg.plan.spec.hypothesis import DirectedTest, Hypothesis, IntervalMethod, Label
from prereg.stats.exact import to_float

NOT_ESTIMABLE: Final = "not estimable"


def rounded(number: Fraction | float | None) -> float | None:
    """Return the nearest double, or None for what is infinite, such as an interval's open end."""
    if number is None:
        return None
    nearest = to_float(number)
    # Adding zero turns -0.0 into 0.0.
    return nearest + 0.0 if math.isfinite(nearest) else None


class ExactInterval(Struct, frozen=True):
    """The ends of an interval, of which an open one is an infinite float."""

    low: Fraction | float
    high: Fraction | float
    method: IntervalMethod | None = None  # if the data called for another than the planned one
    seed: str | UnsetType = UNSET
    separated_replicates: int | UnsetType = UNSET


class Result(Struct):
    """A result, which each step of the analysis fills in further.

    What a criterion can compare stays exact here. The rest is held as the report will hold it.
    """

    id: str
    hypothesis_name: str
    hypothesis: Hypothesis
    label: Label = NOT_ESTIMABLE
    note: str = ""
    estimate: Fraction | None = None
    interval: ExactInterval | None = None
    standard_error: float | None = None
    standardized: Standardized | None = None
    p: Fraction | None = None
    least_p: Fraction | None = None  # that any values could give in as many units
    adjusted_p: Fraction | None = None
    threshold: Fraction | None = None  # for the unadjusted p, in a plan with looks
    is_interim: bool = False
    has_too_few: bool = False  # no values in so few units could have been significant
    direction: int = 0  # the sign of a statistic that can differ from that of the estimate
    family: str | None = None
    figures: AnyTestFigures | None = None
    n: int = 0
    n_of: str = ""
    rows: int = 0
    rows_from_inputs: int = 0
    clusters: int | None = None
    incomplete: int = 0
    missing_rows: int = 0
    missing_by_arm: list[ArmCount] = []  # those of them that are known to belong to the result
    groups: list[GroupMean] = []
    success_only: float | None = None
    bounds: list[float | None] | None = None
    simple_effects: SimpleEffects | None = None
    subgroups: list[Subgroups] = []
    curve: FittedCurve | None = None
    aic: float | None = None  # which is minus infinity for a perfect fit

    @property
    def independent_count(self) -> int:
        """How many clusters, or else units, the uncertainty is judged from."""
        return self.clusters or self.n

    @property
    def significant(self) -> bool | None:
        """Whether the adjusted p is below alpha, or p below the threshold of a look.

        It is None without a p, with too few units, or if a later look could still make it true.
        """
        test = self.hypothesis.test
        if test is None or self.p is None or self.has_too_few:
            return None
        if self.threshold is None:
            return None if self.adjusted_p is None else self.adjusted_p < test.alpha
        if self.p < self.threshold:
            return True
        return None if self.is_interim else False

    @property
    def null(self) -> Fraction:
        """The value that is tested."""
        test = self.hypothesis.test
        return test.null if isinstance(test, DirectedTest) else Fraction(0)

    @property
    def is_above_null(self) -> bool:
        """Whether the data lie above the value that is tested."""
        if self.direction:
            return self.direction > 0
        return self.estimate is not None and self.estimate > self.null

    @property
    def is_sideless(self) -> bool:
        """Whether a script gave no estimate, as for a test of several coefficients at once."""
        return self.hypothesis.is_scripted and self.estimate is None

    def reported(self) -> ReportedResult:
        """Return the result as the report holds it."""
        test = self.hypothesis.test
        return ReportedResult(
            id=self.id,
            hypothesis=self.hypothesis_name,
            statement=self.hypothesis.statement,
            role=self.hypothesis.role,
            label=self.label,
            note=self.note,
            estimate=rounded(self.estimate),
            interval=self._reported_interval(),
            null=float(self.null) if self.null else UNSET,
            standard_error=UNSET if self.standard_error is None else rounded(self.standard_error),
            standardized=self.standardized or UNSET,
            p=rounded(self.p),
            adjusted_p=rounded(self.adjusted_p),
            alpha=rounded(test.alpha) if test else None,
            threshold=UNSET if self.threshold is None else float(self.threshold),
            family=self.family,
            test=self.figures,
            n=self.n,
            n_of=self.n_of,
            rows=self.rows,
            clusters=self.clusters,
            incomplete=self.incomplete,
            missing_rows=self.missing_rows,
            groups=self.groups,
            success_only=self.success_only,
            bounds=self.bounds,
            simple_effects=self.simple_effects,
            subgroups=self.subgroups,
            curve=self.curve,
        )

    def _reported_interval(self) -> ReportedInterval | None:
        planned = self.hypothesis.interval
        if planned is None or self.interval is None:
            return None
        return ReportedInterval(
            method=self.interval.method or planned.method,
            level=float(planned.level),
            low=rounded(self.interval.low),
            high=rounded(self.interval.high),
            seed=self.interval.seed,
            separated_replicates=self.interval.separated_replicates,
        )
