"""The one statement about a study that a reviewer could quote."""

from __future__ import annotations

from prereg.model.results import StudyReport


def headline(report: StudyReport) -> str:
    """Return the headline of a report."""
    return f"The study is {report.verdict}."
