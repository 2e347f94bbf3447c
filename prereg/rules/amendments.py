"""The amendments that matter to the results, and what a study had registered before them."""

from __future__ import annotations

from prereg.model.evidence import Event
from prereg.model.ledger import AMENDMENT
from prereg.rules.case import Case
from prereg.rules.timing import timing_of
from prereg.rules.weight import changes_of, weight_of


def substantive_amendments(case: Case) -> list[Event]:
    """Return the amendments in the audited history that may have affected a result."""
    amendments = [event for event in case.timeline.events if event.kind == AMENDMENT]
    return [event for event in amendments if weight_of(changes_of(case, event)) == "substantive"]


def is_answered(case: Case, commit: str) -> bool:
    """Return True if a substantive amendment came after a commit, so the study is `deviated`."""
    timeline = case.timeline
    return any(not timeline.follows(commit, event) for event in substantive_amendments(case))


def last_before_outcomes(case: Case) -> Event:
    """Return the last freeze or amendment that nobody could have fitted to the outcomes."""
    last, *later = case.timeline.events
    for event in later:
        if not event.registers or timing_of(case, event) != "before-outcomes":
            break
        last = event
    return last


def is_superseded(case: Case, registration: Event) -> bool:
    """Return True if a substantive amendment has come since a registration."""
    number = registration.record.number
    return any(event.record.number > number for event in substantive_amendments(case))
