"""Counts the rows that a plan reads, to say how far collection has come. It shows no result."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from prereg import plan as plans
from prereg.checkout import labelling
from prereg.checkout.collecting.runs_left import hint_for, how_to_collect
from prereg.checkout.results.allocated_rows import awaited_units
from prereg.checkout.sample.repeated_rows import (
    Rows,
    current_rows,
    refuse_unused_rerun,
    repeats_among,
)
from prereg.checkout.sample.sample_size import (
    course_of,
    is_complete,
    outside_the_plan,
    require_due_look,
    way_forward,
)
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.errors import PreregError, Refused, TableError
from prereg.model.schedule import Schedule
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.looks import looks_of
from prereg.rules.repeats import from_before_a_change, plain_repeats


class SampleProgress(NamedTuple):
    """Where the sample stands against the plan."""

    words: str  # such as "40 of 200 rows", with what follows from that
    may_look: bool = False  # the plan allows an analysis of this sample
    is_final: bool = False  # the sample is complete, or the study may stop here
    is_enrolled: bool = False  # it lacks only the rows, or the losses, of allocated units


def progress_of(repo: Repository, case: Case, study: StudyFile) -> SampleProgress:
    """Return how far an open study with a schedule has come."""
    schedule = study.schedule
    assert schedule
    planned = f"{schedule.least:,}"
    if schedule.most != schedule.least:
        planned += f" to {schedule.most:,}"
    if study.prepare:  # Only an analysis runs that command.
        words = f"`prereg analyze` refuses until `prepare` makes the planned {planned} rows"
        return SampleProgress(words, may_look=True, is_final=True)
    try:
        with Objects(repo) as objects:
            read = current_rows(objects, case, study)
            refuse_unused_rerun(objects, case, study, read)
            sample = _count(read, schedule)
            repeats = repeats_among(objects, case, read)
    except PreregError as error:
        words = f"{error.message}; {hint_for(error, case, study)}"
        if error.code != "rerun-unused":
            words = f"the plan cannot read the outcomes: {words}"
        return SampleProgress(words)

    rows = sample.rows
    remarks = [*from_before_a_change(repeats, rows), *plain_repeats(repeats)]
    size = "; ".join([f"{rows:,} of {planned} rows", *remarks])
    course = course_of(case, case.evidence.revision, case.evidence.current)
    if is_complete(schedule, sample, course):
        return SampleProgress(size, may_look=True, is_final=True)

    way = way_forward(schedule, rows)
    if study.records_runs and rows < schedule.least:
        way = f"{how_to_collect(case, study)}; {way}"
    waiting = SampleProgress(f"{size}; {way}")
    awaited = awaited_units(repo, case)
    would_be_complete = is_complete(schedule, sample, course._replace(lost=awaited.absent))
    if awaited.words and would_be_complete:
        waiting = SampleProgress(f"{size}; {awaited.words}", is_enrolled=True)
    due = schedule.interim_look(rows)
    if due is None or case.standing.is_blind:
        return waiting
    if any(look.saw_final and look.run.receipt.rows == rows for look in looks_of(case)):
        if _has_crossed(repo, case, study):
            words = f"{size}; interim look {due + 1} crossed its boundary, so the study may stop"
            return SampleProgress(words, may_look=True, is_final=True)
        return waiting
    with Objects(repo) as objects:
        if labelling.overruns(objects, case, schedule, rows):
            words = f"{size}; interim look {due + 1} crossed, and the later data may join it once"
            return SampleProgress(words, may_look=True)
    try:
        require_due_look(case, schedule, sample, course)
    except Refused:
        return waiting
    return SampleProgress(f"{size}; the registered interim look {due + 1} is due", may_look=True)


def obstacle_to_seal(repo: Repository, case: Case, study: StudyFile, rows: int) -> str:
    """Return why a sample that was just analysed on dummy labels cannot be sealed, or else ""."""
    schedule = study.schedule
    course = course_of(case, case.evidence.revision, case.evidence.current)
    if schedule and not is_complete(schedule, plans.Size(rows), course):
        if study.prepare:
            return f"{outside_the_plan(schedule, rows)}; {way_forward(schedule, rows)}"
        progress = progress_of(repo, case, study)
        if not progress.is_final:
            return progress.words
    return awaited_units(repo, case).words


def _count(read: Rows, schedule: Schedule) -> plans.Size:
    """Return the size of the sample as `analyze` counts it, without attempts that were rerun."""
    try:
        return labelling.analysis_of(read.plan, read.study, read.data, read.labels).size
    except TableError:
        # Part of a sample may well lack a level or a cell that the whole must have.
        rows = sum(map(len, read.tables))
        with suppress(TableError):  # A run that failed early may have left a column out.
            rows = int(read.standings().counts.sum())
        if rows >= schedule.least or schedule.interim_look(rows) is not None:
            raise
        return plans.Size(rows)


def _has_crossed(repo: Repository, case: Case, study: StudyFile) -> bool:
    """Return True if the last report says that every confirmatory test crossed its boundary."""
    path = f"{study.report}/final/{plans.REPORT_JSON}"
    if path not in case.evidence.current:
        return False
    look = plans.read_report(repo.committed_file(case.evidence.revision, path)).look
    return bool(look and look.crossed)
