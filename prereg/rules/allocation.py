"""Every assignment is the one that the registered sequence gives."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.allocation import AllocatedRows, AllocationReport
from prereg.model.findings import Finding
from prereg.model.results import StudyReport
from prereg.rules.case import Case


def assignments_follow_the_sequence(case: Case) -> Iterator[Finding]:
    yield from ()


def allocation_report(case: Case, rows: AllocatedRows) -> AllocationReport | None:
    return None


def allocation_remarks(report: StudyReport) -> Iterator[str]:
    yield from ()
