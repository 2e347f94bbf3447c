"""Finds the looks and seals that were made while the sample was outside the plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prereg.checkout.labelling import (
    Data,
    analysis_of,
    data_among,
    files_of_run,
    labels_for,
    overruns,
    plan_in_force,
    with_labels,
)
from prereg.checkout.outcomes import KeptElsewhere
from prereg.checkout.results.reproduction import Reproduction, course_before
from prereg.checkout.sample.filled_blanks import dropped_by_filling
from prereg.checkout.sample.sample_size import course_of, is_complete, outside_the_plan, way_forward
from prereg.git.objects import Objects
from prereg.model.errors import PreregError, Unavailable
from prereg.model.evidence import Event, Run
from prereg.model.findings import DECLARE, Finding, finding
from prereg.model.history import Files
from prereg.model.schedule import Schedule
from prereg.plan import Size
from prereg.plan.engine.attempts import FAILED_ALWAYS, FAILED_TWICE
from prereg.rules.amendments import is_answered
from prereg.rules.case import Case
from prereg.rules.looks import Look, looks_of
from prereg.rules.wording import counted, listed


def seals_outside_the_plan(
    case: Case, reproductions: Sequence[Reproduction], *, sealing: bool
) -> Iterator[Finding]:
    """Report each seal of a sample that is not complete, unless it crossed a boundary.

    With `sealing`, the latest run counts as a seal.
    """
    for reproduction in reproductions:
        run, report, *_ = reproduction
        schedule = run.study.schedule
        if report is None or schedule is None or not (run.is_sealed or sealing):
            continue
        if run.is_sealed and is_answered(case, run.commit):
            continue
        rows = report.sample.actual
        if is_complete(schedule, _size_of(case, reproduction), course_before(case, run)):
            continue
        is_interim = schedule.interim_look(rows) is not None
        if is_interim and report.look and report.look.crossed:
            continue
        size = outside_the_plan(schedule, rows)
        if is_interim:
            size += ", and not every confirmatory test has crossed its boundary"
        if not run.is_sealed:
            hint = way_forward(schedule, rows)
            yield finding("sample-differs", f"the sample has {size}", hint=hint)
        else:
            message = f"{run.name} has {size}"
            yield finding("sample-differs", message, run.commit, run.event.record.path)


def looks_outside_the_plan(
    objects: Objects, case: Case, reproductions: Sequence[Reproduction], *, demand_data: bool
) -> Iterator[Finding]:
    """Report each look at a sample that was neither complete nor due for a registered look.

    A registered look is reported if rows that it analysed were dropped by filling in blanks.
    """
    sizes = {}
    sealed = set()
    for reproduction in reproductions:
        committed, report, *_ = reproduction
        if not committed.receipt or not report:
            continue
        sizes[committed.receipt.inputs] = _size_of(case, reproduction)
        if committed.is_sealed and not (report.look and report.look.crossed):
            sealed.add(committed.receipt.inputs)  # the seal has the finding, if there is one

    for look in looks_of(case):
        run = look.run
        event = case.timeline.last_event_in(run.commit)
        if not event or not event.study or not event.study.schedule:
            continue
        if is_answered(case, run.commit):
            continue
        files = files_of_run(case, event.study, run)

        # A receipt's count is the author's word, and it is what makes a look a registered one.
        size = sizes.get(run.receipt.inputs)
        needs_counting = look.is_registered or run.receipt.rows < event.study.schedule.least
        if size is None and needs_counting and not _was_squashed(case, run):
            try:
                size = _count(objects, case, event, files)
            except Unavailable as error:
                if demand_data or not isinstance(error, KeptElsewhere):
                    message = (
                        f"analysis run {run.receipt.number} cannot be counted: {error.message}"
                    )
                    yield finding("not-reproduced", message, run.commit, run.path, hint=error.hint)
        if size is None and run.receipt.rows:
            size = Size(run.receipt.rows)
        if size is not None and not _is_overrun(objects, case, look, event.study.schedule, size):
            yield from _check_look(case, look, event, files, size, run.receipt.inputs in sealed)
        if look.is_registered and not look.saw_final:
            yield from _check_blanks(objects, case, run, event, files)


def _check_blanks(
    objects: Objects, case: Case, run: Run, event: Event, files: Files
) -> Iterator[Finding]:
    """Report a look if blanks that were filled since then drop rows which it analysed."""
    latest = case.timeline.registration(case.timeline.events[-1])
    if not latest.study or not latest.study.schedule:
        return
    try:
        at_look = _labelled_data(objects, case, event, files)
        final = _labelled_data(objects, case, latest, case.timeline.final_files)
        dropped = dropped_by_filling(plan_in_force(case, event), at_look, final)
    except (PreregError, OverflowError):
        return  # Data that are absent, or that the plan cannot read, have findings of their own.
    if dropped.rows:
        columns = listed([f"`{column}`" for column in dropped.columns])
        message = (
            f"blanks in {columns} were filled after analysis run {run.receipt.number}, "
            f"which drops {counted(dropped.rows, 'row')} that it analysed"
        )
        yield finding("data-after-look", message, run.commit, run.path)


def _labelled_data(objects: Objects, case: Case, event: Event, files: Files) -> Data:
    """Return the tables that the plan in force at an event reads among these files."""
    study = event.study
    assert study
    plan = plan_in_force(case, event)
    labels = labels_for(objects, case.evidence, study, blind=case.standing.is_blind, seed="0")
    return with_labels(data_among(objects, case, study, plan, files), study, labels)


def _is_overrun(objects: Objects, case: Case, look: Look, schedule: Schedule, size: Size) -> bool:
    return not look.is_registered and overruns(objects, case, schedule, size.rows)


def _size_of(case: Case, reproduction: Reproduction) -> Size:
    """Return the size of a report's sample.

    Without the data, each row that failed for good is taken for all that its cell has.
    """
    if reproduction.computation:
        return reproduction.computation.analysed.size
    report = reproduction.report
    assert report
    failures = (FAILED_TWICE, FAILED_ALWAYS)
    failed = sum(count.rows for count in report.exclusions if count.rule in failures)
    if not failed:
        return Size(report.sample.actual)
    design = plan_in_force(case, reproduction.committed.event).design
    return Size(report.sample.actual, failed * (design.rows_per_cell - 1))


def _was_squashed(case: Case, run: Run) -> bool:
    """Return True if the data that a run read may have been joined with later ones."""
    if run.analysed:
        return False
    return any(outcome.commit == run.commit for outcome in case.evidence.introductions)


def _count(objects: Objects, case: Case, event: Event, files: Files) -> Size:
    """Return the size of the sample in these files, which is 0 if the plan cannot read them."""
    study = event.study
    assert study
    try:
        labels = labels_for(objects, case.evidence, study, blind=case.standing.is_blind, seed="0")
        plan = plan_in_force(case, event)
        data = data_among(objects, case, study, plan, files)
        return analysis_of(plan, study, data, labels).size
    except Unavailable:
        raise
    except PreregError:
        return Size(0)


def _check_look(
    case: Case, look: Look, event: Event, files: Files, size: Size, is_sealed: bool
) -> Iterator[Finding]:
    assert event.study and event.study.schedule
    schedule = event.study.schedule
    run = look.run
    name = f"analysis run {run.receipt.number}"
    rows = size.rows
    complete = is_complete(schedule, size, course_of(case, run.commit, files))

    if look.is_registered and rows != run.receipt.rows:
        message = f"{name} read {rows:,} rows, though its receipt says {run.receipt.rows:,}"
        yield finding("sample-differs", message, run.commit, run.path, hint=DECLARE)
    elif look.is_registered and complete and look.saw_final is False:
        # With the rows that were removed, it was no interim look but the final one.
        message = f"outcomes arrived or changed after {name}, which showed the final result"
        yield finding("data-after-look", message, run.commit, run.path)
    elif not look.is_registered and not complete and not is_sealed:
        message = f"{name} showed the result of {outside_the_plan(schedule, rows)}"
        hint = "" if look.saw_final else DECLARE
        yield finding("sample-differs", message, run.commit, run.path, hint=hint)
