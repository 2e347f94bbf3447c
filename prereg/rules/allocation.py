"""Each place in a sequence is taken once, none is left out, and its secret is the committed one.

Whether the arms and the rows follow from that secret is for `checkout.results.allocated_rows`.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from prereg.model.allocation import FiledBatch, Series, secret_name, stratum_words
from prereg.model.evidence import Event
from prereg.model.findings import AMEND, Finding, finding
from prereg.model.ledger import MAPPING, UNBLIND, ledger_path
from prereg.rules.amendments import is_answered
from prereg.rules.case import Case
from prereg.rules.looks import looks_of
from prereg.rules.wording import counted, listed

_MOST_NAMED = 5
_GAP = f"merge or fetch the branch that holds it; if it is gone, declare that: `{AMEND}`"


class _Slot(NamedTuple):
    """One place of one stratum."""

    sequence: int
    stratum: tuple[str, ...]
    place: int

    def __str__(self) -> str:
        where = f" of {'/'.join(self.stratum)}" if self.stratum else ""
        return f"place {self.place}{where}"


def assignments_follow_the_sequence(case: Case) -> Iterator[Finding]:
    """Report what is wrong with the assignments on record, as far as that needs no secret."""
    allocation = case.evidence.allocation
    if not allocation.series or not case.history.whole or case.defects:
        return
    for path in allocation.malformed:
        yield _differs(f"{path} is not an assignment in any registered sequence", "", path)
    yield from _places_are_taken_once(case)
    yield from _units_have_one_place(case)
    yield from _sequences_were_in_force(case)
    yield from _secrets_are_accounted_for(case)
    yield from _no_loss_follows_a_look(case)


def _differs(message: str, commit: str, path: str, hint: str = "") -> Finding:
    """Return a finding that an amendment can declare, on whichever ref its file lies."""
    return finding("allocation-differs", message, commit, path, content=path, hint=hint)


def _about(filed: FiledBatch, message: str, hint: str = "") -> Finding:
    return _differs(message, filed.commit, filed.path, hint)


def _slots(case: Case) -> Iterator[tuple[_Slot, str, FiledBatch]]:
    """Yield each place that was taken, with its unit and its file."""
    allocation = case.evidence.allocation
    for filed in allocation.batches:
        sequence = filed.batch.sequence
        columns = allocation.series[sequence - 1].design.strata
        for place in filed.batch.assigned:
            slot = _Slot(sequence, stratum_words(columns, place.stratum), place.place)
            yield slot, place.unit, filed


def _places_are_taken_once(case: Case) -> Iterator[Finding]:
    slots = list(_slots(case))
    holders: dict[_Slot, str] = {}
    for slot, unit, filed in slots:
        first = holders.setdefault(slot, unit)
        if first != unit:
            yield _about(filed, f"{slot} was taken twice, by {first} and by {unit}")
    for slot, unit, filed in slots:
        before = slot._replace(place=slot.place - 1)
        if before.place and before not in holders:
            yield _about(filed, f"{unit} has {slot}, and nobody has the one before it", _GAP)


def _units_have_one_place(case: Case) -> Iterator[Finding]:
    places: dict[str, _Slot] = {}
    for slot, unit, filed in _slots(case):
        first = places.setdefault(unit, slot)
        if first != slot:
            yield _about(filed, f"{unit} was allocated twice, at {first} and at {slot}")


def _sequences_were_in_force(case: Case) -> Iterator[Finding]:
    """Report a unit that was put into a sequence which had been replaced, or made public.

    A rebase can move an honest assignment past the event, so its stated time must be later too.
    """
    allocation = case.evidence.allocation
    ends = {series.number: _end_of(case, series) for series in allocation.series}
    for filed in allocation.batches:
        end = ends[filed.batch.sequence]
        if end and filed.batch.time > end.record.time and case.timeline.follows(filed.commit, end):
            unit = filed.batch.assigned[0].unit
            yield _about(filed, f"{unit} is in a sequence that {end.name} had ended")


def _end_of(case: Case, series: Series) -> Event | None:
    """Return the event that made a sequence's secret public, or began the next sequence."""
    later_starts = {other.event for other in case.evidence.allocation.series[series.number :]}
    secret = MAPPING if series.uses_mapping else secret_name(series.commitment)
    for event in case.timeline.events:
        if secret in event.record.attachments or event.record.number in later_starts:
            return event
    return None


def _secrets_are_accounted_for(case: Case) -> Iterator[Finding]:
    allocation = case.evidence.allocation
    for commitment, revealed in allocation.revealed.items():
        is_committed = any(series.commitment == commitment for series in allocation.series)
        if not revealed.secret or not is_committed:
            message = f"{revealed.path} is not the secret to which the study committed"
            yield _differs(message, revealed.commit, revealed.path)
        elif _allocation_went_on(case, commitment, revealed.commit):
            message = "units were allocated after the secret was made public without a seal"
            yield _differs(message, revealed.commit, revealed.path)
    for lost in allocation.lost_secrets.values():
        message = "the secret behind the assignments was lost, so they cannot be computed again"
        yield _differs(message, lost.commit, lost.path)

    accounted = {*allocation.revealed, *allocation.lost_secrets}
    for series in allocation.series:
        if series.commitment not in accounted:
            yield from _secret_is_owed(case, series)
    for earlier, later in pairwise(allocation.series):
        if earlier.commitment not in (later.commitment, *accounted):
            yield from _secret_was_swapped(case, earlier, later)


def _allocation_went_on(case: Case, commitment: str, commit: str) -> bool:
    """Return True if a secret came out without a seal, and it or its successor was then used.

    A seal that was taken back leaves its secret behind, which by itself does no harm.
    """
    seals = [event for event in case.evidence.events if event.seals]
    if any(commit in seal.anchors or case.timeline.follows(commit, seal) for seal in seals):
        return False
    allocation = case.evidence.allocation
    last = max(series.number for series in allocation.series if series.commitment == commitment)
    later = case.history.after([commit])
    return any(each.commit in later or each.batch.sequence > last for each in allocation.batches)


def _secret_is_owed(case: Case, series: Series) -> Iterator[Finding]:
    if series.uses_mapping or not case.standing.is_finished:
        return
    batches = case.evidence.allocation.batches
    if any(filed.batch.sequence == series.number for filed in batches):
        path = ledger_path(case.evidence.id, secret_name(series.commitment))
        yield _differs("the study is finished, and the secret of its sequence is not out", "", path)


def _secret_was_swapped(case: Case, earlier: Series, later: Series) -> Iterator[Finding]:
    """Report a new secret while the old one served. An author could try several."""
    events = [event for event in case.evidence.events if event.record.number <= later.event]
    if any(event.kind == UNBLIND for event in events) and earlier.uses_mapping:
        return
    message = f"{events[-1].name} replaces a secret that was neither public nor lost"
    yield _differs(message, "", events[-1].record.path)


def _no_loss_follows_a_look(case: Case) -> Iterator[Finding]:
    losses = [
        loss for loss in case.evidence.allocation.losses if loss.commit in case.timeline.scope
    ]
    for look in looks_of(case) if losses else ():
        run = look.run
        if look.is_registered or is_answered(case, run.commit):
            continue
        known = case.history.at_or_before([run.commit])
        late = [loss for loss in losses if loss.commit not in known]
        if late:
            units = listed([loss.event.unit for loss in late], _MOST_NAMED)
            message = (
                f"the loss of {counted(len(late), 'unit')} ({units}) was recorded after "
                f"analysis run {run.receipt.number}, which showed the result"
            )
            yield finding("data-after-look", message, late[-1].commit, late[-1].path)
            return
