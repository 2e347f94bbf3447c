"""An outcome that follows the freeze by ancestry must also be new when it comes."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.evidence import Event, Introduction, Search
from prereg.model.findings import Finding, finding
from prereg.model.ledger import AMENDMENT
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short

DAY = 24 * 60 * 60


def outcomes_are_new(case: Case) -> Iterator[Finding]:
    """Report each outcome whose content or date says that it came before the freeze."""
    if case.timeline.freeze and case.history.whole:
        yield from signs_of_earlier_outcomes(case, case.timeline.freeze)


def signs_of_earlier_outcomes(case: Case, event: Event) -> Iterator[Finding]:
    """Report the outcomes that follow an event by ancestry, but seem to have come before it."""
    number = event.record.number
    unreported = {oid for oid, preceded in case.content.earlier.items() if preceded <= number}
    unreported -= copies_of_frozen_files(case)
    for outcome in case.timeline.outcomes_after(event):
        commit, path, oid = outcome
        if commit not in case.timeline.scope:
            continue
        if oid in unreported:
            unreported.remove(oid)
            message = f"the content of {path} was already in the repository before {event.name}"
            yield finding("outcome-existed-earlier", message, commit, path, content=oid)
        yield from _check_date(case, event, outcome)


def copies_of_frozen_files(case: Case) -> set[str]:
    """Return the outcome objects that were there earlier because a registration bound them."""
    frozen: set[str] = set()
    for event in case.timeline.events:
        if event.registers and event.manifest:
            frozen.update(event.manifest.values())
    return {oid for oid in case.content.earlier if case.content.digests[oid] in frozen}


def _check_date(case: Case, event: Event, outcome: Introduction) -> Iterator[Finding]:
    # A fast clock at the event must not make every later commit look early.
    made_at = min(event.record.time, event.witness.time) if event.witness else event.record.time
    commit = case.history.commits[outcome.commit]
    # A slow clock makes both of a commit's times early. A rebase leaves one on either side.
    is_much_earlier = made_at - commit.authored > DAY
    was_made_again = commit.authored < made_at <= commit.committed
    if not is_much_earlier and not was_made_again:
        return
    days = (made_at - commit.authored) // DAY
    when = "was begun before it, and made again afterwards"
    if days:
        when = f"is dated {days} day(s) before it"
    message = f"{outcome.path} follows {event.name}, but commit {short(outcome.commit)} {when}"
    yield finding(
        "outcome-dated-earlier", message, outcome.commit, outcome.path, content=outcome.oid
    )


def objects_to_seek(timeline: Timeline) -> frozenset[str]:
    """Return the outcome objects that came after the freeze, which should be nowhere before it."""
    outcomes = timeline.outcomes_after(timeline.freeze) if timeline.freeze else []
    return frozenset(outcome.oid for outcome in outcomes)


def searches(timeline: Timeline) -> tuple[Search, ...]:
    """Return where to seek them: before the freeze, and each amendment that claims to be early."""
    if not timeline.freeze or not timeline.history.whole or not objects_to_seek(timeline):
        return ()
    events = [timeline.freeze]
    for event in timeline.events:
        if event.kind == AMENDMENT and not event.record.outcomes_existed:
            events.append(event)
    return tuple(Search(event, _boundary(timeline, event)) for event in events)


def _boundary(timeline: Timeline, event: Event) -> frozenset[tuple[str, int]]:
    """Return each commit in scope that holds the event, with each of its parents that does not."""
    holding = timeline.history.at_or_after(event.anchors)
    boundary = set()
    for name in timeline.scope & holding:
        for position, parent in enumerate(timeline.history.commits[name].parents):
            if parent not in holding:
                boundary.add((name, position))
    return frozenset(boundary)
