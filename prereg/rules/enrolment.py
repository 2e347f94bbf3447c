"""Whether assignments could have informed an amendment."""

from __future__ import annotations

from prereg.model.evidence import Event
from prereg.rules.case import Case


def was_enrolling(case: Case, before: Event | None = None) -> bool:
    """Return True if the authors knew of assignments, before an amendment if one is given.

    Whoever sees which units were drawn, or who is in which arm, can fit the analysis to that.
    Codes show neither, so they count only against an amendment that begins a new sequence.
    """
    allocation = case.evidence.allocation
    begins_anew = before and any(each.event == before.record.number for each in allocation.series)
    for filed in allocation.batches:
        series = allocation.series[filed.batch.sequence - 1]
        is_visible = not series.uses_mapping or bool(series.design.pool)
        if not is_visible and not begins_anew:
            continue
        if before is None or case.timeline.precedes(filed.commit, before):
            return True
        # A place that was reserved on the remote descends from no event.
        if (
            not case.timeline.follows(filed.commit, before)
            and filed.batch.time < before.record.time
        ):
            return True
    return False
