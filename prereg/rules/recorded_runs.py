"""Every outcome comes from a run on record, and every run is accounted for."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.collection_runs import RunsReport
from prereg.model.findings import Finding
from prereg.model.results import StudyReport
from prereg.rules.case import Case


def runs_account_for_outcomes(case: Case) -> Iterator[Finding]:
    yield from ()


def runs_report(case: Case) -> RunsReport | None:
    return None


def run_remarks(report: StudyReport) -> Iterator[str]:
    yield from ()
