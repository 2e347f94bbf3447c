"""What the headline says of the data: how many there are, when they came, and what was changed."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.results import Changes, DataReport, StudyReport
from prereg.model.schedule import rows_of_the_lost
from prereg.rules.headline_amendments import (
    MAYBE_EARLIER,
    declared_paths,
    is_resized,
    late_changes,
)
from prereg.rules.wording import counted, listed, span, was

_MOST_NAMED = 3
_WHEN = {
    "while-blind": "while blind",
    "before-look": "before the first analysis",
    "after-look": "after the result was known",
}


def corrections(data: DataReport) -> str:
    """Return a clause for each period in which data were changed, or "" if none were."""
    return "; ".join(_changes_in(period, data) for period in data.changes)


def _changes_in(period: Changes, data: DataReport) -> str:
    """Return a clause such as "3 of 1,200 cells were corrected while blind"."""
    parts = []
    if period.cells_changed:
        verb = "changed" if period.when == "after-look" else "corrected"
        cells = _share(period.cells_changed, data.cells, "cell")
        if period.columns:
            cells += f" (in {listed(period.columns, _MOST_NAMED)})"
        parts.append(f"{cells} {was(period.cells_changed)} {verb}")
    if period.rows_removed:
        parts.append(f"{counted(period.rows_removed, 'row')} {was(period.rows_removed)} removed")
    if period.files_rewritten:
        files = counted(period.files_rewritten, "outcome file")
        parts.append(f"{files} {was(period.files_rewritten)} rewritten or removed")
    clause = f"{listed(parts) or 'data were changed'} {_WHEN[period.when]}"
    if period.counted_by_author:
        clause += ", by the author's own count"
    return clause


def _share(count: int, whole: int | None, noun: str) -> str:
    if whole is None or count > whole:
        return counted(count, noun)
    return f"{count:,} of {counted(whole, noun)}"


def early_corrections(report: StudyReport) -> Iterator[str]:
    """Yield the changes to the data that came before the first look."""
    for period in report.data.changes:
        if period.when != "after-look":
            yield _changes_in(period, report.data)


def after_a_look(report: StudyReport) -> Iterator[str]:
    """Yield what happened to the data once the result was known."""
    data = report.data
    for period in data.changes:
        if period.when == "after-look":
            yield _changes_in(period, data)
    has_arrived = data.arrived_after_look or declared_paths(report, "data-after-look")
    if has_arrived and not _has_finding(report, "data-after-look"):
        looks = f" ({data.looks:,} looks in all)" if data.looks > 1 else ""
        yield f"outcomes arrived or changed after a look at the result{looks}"


def _has_finding(report: StudyReport, code: str) -> bool:
    return any(finding.code == code for finding in report.findings)


def sample_size(report: StudyReport) -> Iterator[str]:
    """Yield how the sample departs from the size that was planned before the outcomes."""
    data = report.data
    if data.planned and data.planned_at_first and is_resized(report):
        least, most = data.planned
        sizes = f"from {span(data.planned_at_first)} to {span(data.planned)} rows"
        if data.rows is not None and least <= data.rows <= most:
            sizes = _against_plan(data.rows, data.planned_at_first)
        yield f"the sample size was changed {_when_resized(report)} ({sizes})"
    elif declared_paths(report, "sample-differs") or _has_finding(report, "sample-differs"):
        if data.planned and data.rows is not None and not _is_within(data.rows, data.planned):
            yield f"the sample has {_against_plan(data.rows, data.planned)}"
        elif not _has_finding(report, "sample-differs"):
            yield "a sample that is not of the planned size was analysed or sealed"


def _is_within(rows: int, planned: tuple[int, int]) -> bool:
    return planned[0] <= rows <= planned[1]


def _against_plan(rows: int, planned: tuple[int, int]) -> str:
    if rows < planned[0]:
        return f"{rows:,} of {span(planned)} planned rows"
    return f"{counted(rows, 'row')}, against {span(planned)} planned"


def _when_resized(report: StudyReport) -> str:
    for change, moment in late_changes(report):
        if change.topic == "plan" and change.subject == "design":
            return moment
    return "after outcomes existed"


def registered_looks(report: StudyReport) -> Iterator[str]:
    """Yield the interim looks that the plan registered, and whether the study stopped at one."""
    data = report.data
    if not data.registered_looks:
        return
    rows = data.rows or 0
    if report.allocation:
        rows += rows_of_the_lost(rows, report.allocation.allocated, len(report.allocation.lost))
    if report.finished and data.planned and data.rows and rows < data.planned[0]:
        yield f"it stopped at a registered look, with {_against_plan(data.rows, data.planned)}"
    else:
        looks = counted(data.registered_looks, "registered interim look")
        yield f"{looks} {was(data.registered_looks)} taken"


def seen_before(report: StudyReport) -> Iterator[str]:
    """Yield the data that the authors had, or may have had, before the freeze."""
    seen = report.data.seen_before_freeze
    if seen:
        yield f"{_share(seen, report.data.rows, 'row')} {was(seen)} seen before the freeze"
    paths = declared_paths(report, *MAYBE_EARLIER)
    if paths:
        files = counted(len(paths), "outcome file")
        yield f"the authors declare that data in {files} existed, or may have, before the freeze"


def without_value(data: DataReport) -> Iterator[str]:
    """Yield clauses such as "160 of 200 rows have no value for H1", the largest count first."""
    by_count: dict[int, list[str]] = {}
    for result, count in data.rows_without_value.items():
        by_count.setdefault(count, []).append(result)
    counts = sorted(by_count, reverse=True)
    if len(counts) > _MOST_NAMED:
        rows = _share(counts[0], data.rows, "row")
        yield f"{len(data.rows_without_value):,} results each lack a value in up to {rows}"
        return
    for count in counts:
        verb = "has" if count == 1 else "have"
        results = listed(by_count[count], _MOST_NAMED)
        if len(by_count[count]) > 1:  # They need not be the same rows.
            yield f"{results} each lack a value in {_share(count, data.rows, 'row')}"
        else:
            yield f"{_share(count, data.rows, 'row')} {verb} no value for {results}"


def stray_rows(data: DataReport) -> Iterator[str]:
    """Yield the rows that the analysis does not read, may not read, or may read twice."""
    if data.rows_unread:
        rows = counted(data.rows_unread, "further row")
        yield (
            f"{rows} with the plan's columns {was(data.rows_unread)} committed "
            "only in files that it does not read"
        )
    if data.rows_outside:
        yield (
            "a table that is not an outcome has most of the study's rows, and also "
            f"{counted(data.rows_outside, 'row')} that the outcomes lack or have with other values"
        )
    unmerged = []
    if data.rows_unmerged:
        unmerged.append(counted(data.rows_unmerged, "further row"))
    if data.files_unmerged:
        unmerged.append(counted(data.files_unmerged, "outcome file"))
    if unmerged:
        verb = was(data.rows_unmerged + data.files_unmerged)
        yield f"{listed(unmerged)} {verb} committed only on branches that were not merged"
    if data.tables_moved:
        yield (
            f"rows of {counted(data.tables_moved, 'table')} were moved to another folder or file "
            "type after collection, and whether the script still reads them cannot be checked"
        )
    if data.rows_repeated:
        verb = "repeats" if data.rows_repeated == 1 else "repeat"
        yield f"{_share(data.rows_repeated, data.rows, 'row')} {verb} the key of another row"
    if data.rows_identical:
        verb = "is" if data.rows_identical == 1 else "are"
        yield f"{_share(data.rows_identical, data.rows, 'row')} {verb} identical to an earlier row"
