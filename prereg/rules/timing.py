"""When an amendment was made. That is computed from history, and never taken from its record."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.model.evidence import Event
from prereg.model.ledger import SEAL, UNBLIND
from prereg.model.stages import Timing
from prereg.rules.case import Case
from prereg.rules.enrolment import was_enrolling
from prereg.rules.novelty import signs_of_earlier_outcomes
from prereg.rules.recorded_runs import runs_before


def timing_of(case: Case, amendment: Event) -> Timing:
    """Return the timing of an amendment. It is `before-outcomes` only if nothing says otherwise."""
    number = amendment.record.number
    earlier = [event for event in case.evidence.events if event.record.number < number]
    return timing_after(earlier, _outcomes_existed(case, amendment))


def timing_after(events: Sequence[Event], outcomes_existed: bool) -> Timing:
    """Return the timing of an amendment that follows these events."""
    kinds = {event.kind for event in events}
    if UNBLIND in kinds:
        return "after-unblinding"
    if SEAL in kinds:
        return "after-sealing"
    return "after-outcomes" if outcomes_existed else "before-outcomes"


def follows_empty_runs(case: Case, amendment: Event) -> bool:
    """Return True if runs came before an amendment, each ended with no outcome, and none shows.

    The amendment is late all the same, since a run can print its results.
    """
    runs = runs_before(case, amendment)
    for run in runs:
        # Nobody knows what a run wrote that was closed afterwards.
        if not run.end or run.end.outputs or run.end.exit_status is None:
            return False
    return bool(runs) and not _has_signs_of_outcomes(case, amendment)


def _outcomes_existed(case: Case, amendment: Event) -> bool:
    """Return True if the record says so, a run had begun, or anything else shows outcomes."""
    if amendment.record.outcomes_existed or runs_before(case, amendment):
        return True
    return _has_signs_of_outcomes(case, amendment)


def _has_signs_of_outcomes(case: Case, amendment: Event) -> bool:
    """Return True if a link, ancestry, the vault, content, rows or a date shows earlier outcomes.

    Assignments that could have informed the amendment count as outcomes.
    """
    for declared in amendment.record.declares:
        if declared.code == "path-opaque" and case.evidence.hides_outcomes(declared.path):
            return True
    if case.timeline.outcomes_not_after(amendment) or was_masked(case, before=amendment):
        return True
    if was_enrolling(case, before=amendment):
        return True
    if any(number <= amendment.record.number for number in case.rows.late_amendments):
        return True
    return any(signs_of_earlier_outcomes(case, amendment))


def was_masked(case: Case, before: Event | None = None) -> bool:
    """Return True if `mask` used the vault after the freeze, and before an event if one is given.

    Some table of outcomes existed then, wherever it was kept.
    """
    timeline = case.timeline
    for commit in case.evidence.maskings.values():
        is_later = before is not None and timeline.follows(commit, before)
        if commit in timeline.after_freeze and not is_later:
            return True
    return False
