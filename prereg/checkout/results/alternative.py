"""The results of an analysis that stands beside the reported one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from prereg.model.results import ArmRows, Estimate, Ratio, Reading
from prereg.plan import Report
from prereg.plan.engine.result import NOT_ESTIMABLE
from prereg.plan.report.model_schema import ModelFigures
from prereg.plan.report.report_schema import ArmCount
from prereg.plan.report.result_schema import ReportedResult

UNKNOWN_HERE = "unknown"  # the label of a result that only someone with the data can compute


class Alternative(NamedTuple):
    """The results of another analysis than the reported one, or the reason why there are none."""

    report: Report | None
    note: str = ""
    lacks_data: bool = False  # There is no report only because the data are kept elsewhere.
    read_by_arm: tuple[ArmRows, ...] = ()

    def estimate(self, result: str) -> Estimate | None:
        """Return what the analysis gives for a result, or None if it has no such result."""
        if self.report is None:
            return Estimate(UNKNOWN_HERE if self.lacks_data else NOT_ESTIMABLE, note=self.note)
        found = by_id(self.report).get(result)
        if found is None:
            return None
        estimate = estimate_of(found)
        return estimate._replace(note=estimate.note or self.note)


def by_id(report: Report) -> dict[str, ReportedResult]:
    """Return the results of a report by their ids."""
    return {result.id: result for result in report.hypotheses}


def estimate_of(result: ReportedResult) -> Estimate:
    """Return the label and the numbers of a reported result."""
    interval = result.interval
    return Estimate(
        label=result.label,
        estimate=result.estimate,
        p=result.adjusted_p,
        low=interval.low if interval else None,
        high=interval.high if interval else None,
        n=result.n,
        note=result.note if result.label == NOT_ESTIMABLE else "",
        reading=reading_of(result),
    )


def reading_of(result: ReportedResult) -> Reading:
    """Return what a reader needs to read the numbers of a reported result."""
    interval = result.interval
    has_looks = isinstance(result.threshold, float)
    return Reading(
        level=interval.level if interval else None,
        is_repeated=has_looks and interval is not None and interval.method != "script",
        null=result.null or 0.0,
        standard_error=result.standard_error or None,
        ratio=_ratio_of(result),
        is_adjusted=result.family is not None,
    )


def _ratio_of(result: ReportedResult) -> Ratio | None:
    if not isinstance(result.test, ModelFigures) or result.test.ratio is None:
        return None
    ratio = result.test.ratio
    return Ratio(ratio.measure, ratio.estimate, ratio.low, ratio.high)


def arm_rows(counts: Iterable[ArmCount]) -> tuple[ArmRows, ...]:
    """Return a report's counts by arm as plain values."""
    return tuple(ArmRows(count.column, count.level, count.rows) for count in counts)
