"""Holds looks and seals to the planned size of the sample."""

from __future__ import annotations

from collections.abc import Iterable

from prereg.model.errors import Refused
from prereg.model.findings import AMEND
from prereg.model.history import Files
from prereg.model.schedule import Schedule
from prereg.model.study_file import StudyFile
from prereg.plan import Course, Size
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange, data_changes
from prereg.rules.looks import looks_of


def course_of(case: Case, commit: str, files: Files, *, before: int | None = None) -> Course:
    """Return what had happened to the sample by a commit that holds these files.

    With `before`, only the runs with a lower number count. Runs on other branches never do, since
    a report must come out the same in every clone.
    """
    looks = []
    for path, receipt in case.evidence.receipts.items():
        is_earlier = before is None or receipt.number < before
        if path in files and is_earlier and receipt.labels != "dummy":
            looks.append(receipt.rows)
    changes = changes_to_planned_tables(case)
    if changes:
        later = case.timeline.audited - case.history.at_or_before([commit])
        changes = [change for change in changes if change.commit not in later]
    allocation = case.evidence.allocation
    allocated: set[str] = set()
    for filed in allocation.batches:
        if filed.path in files:
            allocated.update(place.unit for place in filed.batch.assigned)
    lost = {loss.event.unit for loss in allocation.losses if loss.path in files}
    return Course(tuple(looks), _rows_removed(changes), len(allocated), len(lost & allocated))


def changes_to_planned_tables(case: Case) -> list[DataChange]:
    """Return the changes to tables that any version of the plan reads, the oldest first."""
    changes = []
    for change in data_changes(case):
        path = change.loss.departure.path
        if any(version.plan_reads(path) for version in case.evidence.versions):
            changes.append(change)
    return changes


def changes_to_analysed_files(case: Case, study: StudyFile) -> list[DataChange]:
    """Return the changes to outcomes that a command of the study may read, the oldest first."""
    changes = []
    for change in data_changes(case):
        path = change.loss.departure.path
        if study.analyses(path) and path not in case.evidence.not_data:
            changes.append(change)
    return changes


def _rows_removed(changes: Iterable[DataChange]) -> int:
    """Count the rows that were collected and then removed. One that went twice counts once."""
    removed: dict[frozenset[tuple[str, str]], int] = {}
    stated = 0
    for change in changes:
        if change.rows is None:
            continue
        if change.rows.is_stated:
            stated += change.rows.rows_removed
        here: dict[frozenset[tuple[str, str]], int] = {}
        for correction in change.rows.corrections:
            if correction.after is None:
                row = frozenset(correction.before.items())
                here[row] = here.get(row, 0) + 1
                removed[row] = max(removed.get(row, 0), here[row])
    return stated + sum(removed.values())


def is_complete(schedule: Schedule, size: Size, course: Course) -> bool:
    """Return True if the sample is the planned one, whether or not removed rows were replaced.

    With 200 planned and 3 removed, that is any size from 197 to 200.
    """
    return size.rows <= schedule.most and size.reaches(schedule, course)


def outside_the_plan(schedule: Schedule, rows: int) -> str:
    """Return a phrase such as "40 rows, where the plan has 180 to 220"."""
    planned = f"{schedule.least:,}"
    if schedule.most != schedule.least:
        planned += f" to {schedule.most:,}"
    return f"{rows:,} row{'' if rows == 1 else 's'}, where the plan has {planned}"


def way_forward(schedule: Schedule, rows: int) -> str:
    """Return what an author can do about a sample that is outside the plan."""
    change_total = f"set `total` in [plan.design] to {rows}"
    if schedule.interim and rows <= schedule.interim[-1]:
        change_total += ", take the looks from there on out of [plan.looks]"
    change_total += f", and run `{AMEND}`"
    if rows > schedule.most:
        return change_total
    later = [count for count in schedule.interim if count > rows]
    goal = f"the next look, at {later[0]:,}" if later else f"{schedule.least:,}"
    return f"keep collecting until {goal} rows; or {change_total}"


def refusal(message: str, hint: str) -> Refused:
    """Return the refusal of a look or a seal."""
    return Refused(message, hint, code="sample-differs")


def require_due_look(case: Case, schedule: Schedule, size: Size, course: Course) -> None:
    """Refuse to show a result, unless the sample is complete or a registered look is due."""
    if is_complete(schedule, size, course):
        return
    rows = size.rows
    message = f"the sample has {outside_the_plan(schedule, rows)}"
    due = schedule.interim_look(rows)
    if due is None:
        raise refusal(f"{message}, so its result stays unseen", way_forward(schedule, rows))

    for look in looks_of(case):
        rows_then = look.run.receipt.rows
        taken = schedule.interim_look(rows_then)
        is_the_same_look = rows_then == rows and look.saw_final
        if taken is not None and taken >= due and not is_the_same_look:
            message += f", and this look was taken already, at {rows_then:,} rows"
            raise refusal(message, way_forward(schedule, rows))
