"""Finds the last analysis, and whether it is the one that the study would get now."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from prereg.evidence.content import digests_of
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256, write_manifest
from prereg.model.ledger import Receipt, Record
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.standing import RunState, last_run

if TYPE_CHECKING:
    from prereg.plan import Course


class LastRun(NamedTuple):
    """The latest receipt at the audited revision, if there is one, and whether it is current."""

    receipt: Receipt | None
    state: RunState


def inputs_digest(digests: Mapping[str, str]) -> str:
    """Return the one digest by which a receipt names all that the analysis could read."""
    return sha256(write_manifest(digests))


def last_run_of(objects: Objects, case: Case, study: StudyFile) -> LastRun:
    """Return the last run, held against the labels, protocol and outcomes of the study."""
    receipt = last_run(case.evidence.receipts.values())
    if receipt is None:
        return LastRun(None, "never-run")
    digests = digests_of(objects, case.content, study.analysis_inputs(case.timeline.final_files))
    state = case.standing.state_of(receipt, inputs_digest(digests))
    if state == "current" and not case.standing.is_sealed and is_overtaken(case, study, receipt):
        state = "other-inputs"
    return LastRun(receipt, state)


def course_on_receipt(study: StudyFile, course: Course, rows: int) -> dict[str, int]:
    """Return the counts, apart from the files, on which a plan's report of these rows depends."""
    counts = {"looks": len(course.looks) if study.schedule and study.schedule.interim else 0}
    if study.schedule and rows < study.schedule.least:
        counts["removed"] = course.removed
        counts["lost"] = course.lost
        counts["allocated"] = course.allocated if course.lost else 0
    return {name: count for name, count in counts.items() if count}


def is_overtaken(case: Case, study: StudyFile, receipt: Receipt) -> bool:
    """Return True if the plan would give another report now, even from the same files.

    A loss may have completed the sample, for example. The receipt says what the run knew, since
    after a rebase the history does not.
    """
    if not study.plan:
        return False
    if _has_other_rules(case, receipt):
        return True
    if not receipt.rows:
        return False
    from prereg.checkout.sample.sample_size import course_of  # It loads the plan's schema.

    files = case.timeline.final_files
    course = course_of(case, case.evidence.revision, files, before=receipt.number)
    return course_on_receipt(study, course, receipt.rows) != receipt.course


def _has_other_rules(case: Case, receipt: Receipt) -> bool:
    """Return True if an amendment since the run has registered another algorithm or convention."""
    timeline = case.timeline
    now = timeline.registration(timeline.events[-1])
    for run in case.evidence.runs:
        then = timeline.last_event_in(run.commit) if run.receipt == receipt else None
        if then:
            return _rules_of(timeline.registration(then).record) != _rules_of(now.record)
    return False


def _rules_of(record: Record) -> tuple[object, ...]:
    """Return the choices that depend on the release. All others follow from the study file."""
    choices = record.plan.get("choices")
    if not isinstance(choices, dict):
        return ()
    return choices.get("algorithm"), choices.get("conventions")
