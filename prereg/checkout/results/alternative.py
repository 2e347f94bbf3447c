"""The results of an analysis that stands beside the reported one."""

from __future__ import annotations

from typing import NamedTuple

from prereg.model.results import Estimate
from prereg.plan import Report
from prereg.plan.engine.result import NOT_ESTIMABLE
from prereg.plan.report.result_schema import ReportedResult


class Alternative(NamedTuple):
    """The results of another analysis than the reported one, or the reason why there are none."""

    report: Report | None
    note: str = ""

    def estimate(self, result: str) -> Estimate | None:
        """Return what the analysis gives for a result, or None if it has no such result."""
        if self.report is None:
            return Estimate(NOT_ESTIMABLE, note=self.note)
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
    )
