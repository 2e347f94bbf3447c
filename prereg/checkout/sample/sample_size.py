"""Holds looks and seals to the planned size of the sample."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from prereg.model.errors import Refused
from prereg.model.findings import AMEND
from prereg.model.history import Files
from prereg.model.schedule import Schedule
from prereg.model.study_file import StudyFile
from prereg.plan import Course, Size
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange, data_changes, replacements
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
    allocation = case.evidence.allocation
    allocated: set[str] = set()
    for filed in allocation.batches:
        if filed.path in files:
            allocated.update(place.unit for place in filed.batch.assigned)
    lost = {loss.event.unit for loss in allocation.losses if loss.path in files}
    changes = changes_to_planned_tables(case)
    removed = _rows_gone(case, commit, changes)
    declared = _rows_gone(case, commit, [change for change in changes if not change.is_expected])
    return Course(
        looks=tuple(looks),
        removed=removed,
        allocated=len(allocated),
        lost=len(lost & allocated),
        removed_as_expected=removed - declared,
    )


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


def _rows_gone(case: Case, commit: str, changes: Sequence[DataChange]) -> int:
    """Count the rows that were collected, and are surely no longer among a commit's data.

    Git tells by its key whether a row came back. Of any other row that cannot be known, so it
    counts only until more rows arrive.
    """
    if not changes:
        return 0
    later = case.timeline.audited - case.history.at_or_before([commit])
    arrivals = _arrivals(case) - later

    keys: set[tuple[str, ...]] = set()
    untraceable = 0
    for change in changes:
        if change.rows is None or not change.rows.rows_gone or change.commit in later:
            continue
        if change.rows.keys_gone:
            keys |= change.rows.keys_gone
        elif change.commit in case.timeline.audited:
            is_last = arrivals <= case.history.at_or_before([change.commit])
            untraceable += change.rows.rows_gone if is_last else 0
    return len(keys) + untraceable


def _arrivals(case: Case) -> set[str]:
    """Return the audited commits that may have added rows to the plan's tables."""
    only_rewritten: set[tuple[str, str]] = set()
    for step in replacements(case):
        losses = [case.rows.losses.get(departure) for departure in step.departures]
        if all(loss is not None and not loss.has_new_rows for loss in losses):
            only_rewritten.update((step.departures[0].commit, path) for path in step.came)

    arrivals = set()
    for commit, path, oid in case.evidence.introductions:
        if commit not in case.timeline.audited or (commit, path) in only_rewritten:
            continue
        changes = chain.from_iterable(case.history.commits[commit].changes)
        is_renamed = any(old and old.oid == oid for _, old, _ in changes)
        if not is_renamed and any(version.plan_reads(path) for version in case.evidence.versions):
            arrivals.add(commit)
    return arrivals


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
