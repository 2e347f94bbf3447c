"""The ledger is one unbroken chain, and the audited revision holds all of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.ledger import (
    AMENDMENT,
    FREEZE,
    RECORD_NAME,
    UNBLIND,
    WITHDRAWAL,
    Record,
    ledger_path,
    tag_name,
)
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short

_TAKE_BACK = (
    "two authors each added an event; the one who has not pushed theirs runs "
    "`prereg take-back --study {study}`, and then does that step again"
)


class StrayRecord(NamedTuple):
    """A record on another ref that is not one of the chain's."""

    commit: str
    path: str
    oid: str
    is_later: bool  # its number lies beyond the chain; otherwise it is a rival to one of them


def evidence_is_whole(case: Case) -> Iterator[Finding]:
    """Report all that could not be read. The other rules stay silent about what depends on it."""
    yield from case.defects
    if case.history.shallow:
        message = "this is a shallow clone, so the order of commits cannot be checked"
        yield finding("history-shallow", message)
    if case.is_draft:
        yield finding("not-frozen", f"study {case.evidence.id} is not frozen")


def records_form_a_chain(case: Case) -> Iterator[Finding]:
    """Report the first record that is not a sound next link."""
    if case.defects:  # an unreadable record explains a gap
        return
    events = case.evidence.events
    for position, event in enumerate(events):
        fault = _fault_in_link(case.timeline, events[:position], event)
        if fault:
            path = event.record.path
            has_rival = position > 0 and events[position - 1].record.number == event.record.number
            hint = _TAKE_BACK.format(study=case.evidence.id) if has_rival else ""
            yield finding("ledger-changed", f"{path} {fault}", event.commit, path, hint=hint)
            return


def _fault_in_link(timeline: Timeline, earlier: Sequence[Event], event: Event) -> str:
    """Return why an event cannot follow the earlier ones, or "" if it can."""
    record = event.record
    previous = earlier[-1] if earlier else None
    kinds = [other.kind for other in earlier]

    expected_previous = previous.fingerprint if previous else ""
    if record.number != len(earlier) + 1 or record.previous != expected_previous:
        return "does not name the record before it, so the chain has a gap or a fork"

    begins_without_freeze = not earlier and event.kind != FREEZE
    repeats = event.kind in (FREEZE, UNBLIND) and event.kind in kinds
    if begins_without_freeze or repeats or WITHDRAWAL in kinds:
        return "is an event that cannot come at this point"

    if record.tag != tag_name(timeline.evidence.id, event.kind, kinds):
        return f"names the wrong tag, {record.tag}"
    if previous is None:
        return ""
    if event.kind != AMENDMENT and not _has_same_terms(record, previous.record):
        return "changes the study file or the signers, which only an amendment may do"
    can_tell = event.commit and timeline.history.whole
    if can_tell and not timeline.follows(event.commit, previous):
        return f"was made on a history that does not hold {previous.name}"
    return ""


def _has_same_terms(record: Record, previous: Record) -> bool:
    has_same_signers = set(record.signers) == set(previous.signers)
    return has_same_signers and record.study_file == previous.study_file


def revision_holds_every_event(case: Case) -> Iterator[Finding]:
    """Report events and records that only other refs have, so that none can be left aside."""
    evidence = case.evidence
    if evidence.revision in evidence.files:
        for event in evidence.events:
            if not case.timeline.holds(event) and event.record.path not in evidence.current:
                message = f"{event.name} is not in the audited history"
                yield _behind(message, min(event.anchors, default=""))

    if case.defects:
        return
    for commit, path, oid, is_later in stray_records(case.timeline):
        holder = f"commit {short(commit)}, on another branch,"
        if is_later:
            yield _behind(f"{holder} holds a later record, {path}", commit, path)
        else:
            message = f"{holder} holds a rival record, {path}"
            yield finding("ledger-forked", message, commit, path, content=oid)


def stray_records(timeline: Timeline) -> Iterator[StrayRecord]:
    """Yield the records outside the audited history that are not the chain's."""
    evidence = timeline.evidence
    known = {event.blob for event in evidence.events}
    for commit, name, oid in timeline.added_to_ledger:
        numbered = RECORD_NAME.fullmatch(name)
        if numbered and oid not in known and commit not in timeline.scope:
            is_later = int(numbered[1]) > len(evidence.events)
            yield StrayRecord(commit, ledger_path(evidence.id, name), oid, is_later)


def _behind(message: str, commit: str, path: str = "") -> Finding:
    hint = (
        "run `git pull`; if it is on another branch, audit that with --rev, "
        f"or run `git merge {short(commit)}`"
    )
    return finding("revision-behind", message, commit, path, hint=hint)


def fingerprints_are_the_expected_ones(case: Case) -> Iterator[Finding]:
    """Report a fingerprint, given by the auditor or by `follows`, that no record has."""
    evidence = case.evidence
    if case.lacks_a_record or case.history.damaged:
        return
    own = {event.fingerprint for event in evidence.events}
    for expected in evidence.trust.expect:
        if expected not in own:
            message = f"no record of study {evidence.id} has the fingerprint {expected}"
            yield finding("fingerprint-mismatch", message)

    # If this study's tags or history are missing, the earlier study's may only be unfetched too.
    if not case.history.whole or not all(event.tag for event in evidence.events):
        return
    for event in case.timeline.events:
        for study, fingerprint in event.record.follows.items():
            theirs = {other.fingerprint for other in evidence.others.get(study, ())}
            if fingerprint not in theirs:
                message = f"{event.name} follows study {study}, which has no record {fingerprint}"
                yield finding("fingerprint-mismatch", message, event.commit, event.record.path)
