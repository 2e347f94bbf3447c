"""What report.md says of amendments and scripts.

Each remark is fixed text, so that reproduction can set it aside: an earlier release wrote none.
"""

from __future__ import annotations

from collections.abc import Iterator

from prereg.plan.report.report_schema import Report
from prereg.plan.report.result_schema import SCRIPT_COUNT, Lateness, ReportedResult

_WHEN: dict[Lateness, str] = {
    "after-outcomes": "after outcomes existed",
    "after-look": "after the result was known",
}
AMENDED_STUDY = {
    lateness: (
        f"**The study was amended {when}.** This report follows the amended protocol. "
        "`prereg verify` gives the reasons, and each result as it was registered."
    )
    for lateness, when in _WHEN.items()
}
AMENDED_RESULT = {
    lateness: f", as amended {when}, and not as registered" for lateness, when in _WHEN.items()
}
AS_AMENDED = ", as amended"
OWN_EXCLUSIONS = (
    "These rules do not reach a result from the study's script, which gets every row "
    "and must apply them itself."
)
MORE_THAN_LEFT = (
    "**The script counts more than the rows that the plan's rules leave.** "
    "It may not have applied them."
)
_REMARKS = (
    *AMENDED_STUDY.values(),
    *AMENDED_RESULT.values(),
    AS_AMENDED,  # It comes after the remarks that begin with it.
    OWN_EXCLUSIONS,
    MORE_THAN_LEFT,
)


def without_remarks(text: str) -> str:
    """Return the text of a report.md without any of these remarks."""
    for remark in _REMARKS:
        text = text.replace(remark, "")
    return text


def is_scripted(result: ReportedResult) -> bool:
    """Return True if the result's numbers are those of the study's script."""
    return result.n_of == SCRIPT_COUNT


def counts_too_many(report: Report, result: ReportedResult) -> bool:
    """Return True if a script's n is above the number of rows that the plan's rules leave."""
    reads_tables = bool(report.sample.planned)
    return reads_tables and is_scripted(result) and result.n > report.sample.analysed


def notes_on_counts(report: Report) -> Iterator[str]:
    """Yield a note for each result for which a script counts more rows than the plan leaves."""
    for result in report.hypotheses:
        if counts_too_many(report, result):
            yield more_than_left(result.id, result.n, report.sample.analysed)


def more_than_left(name: str, n: int, left: int) -> str:
    """Return the note for a script's n that is above the number of rows that are left."""
    return (
        f"the script gives n = {n:,} for {name}, but the plan's rules leave only {left:,} rows; "
        "a script gets every row, and must apply the exclusions itself"
    )
