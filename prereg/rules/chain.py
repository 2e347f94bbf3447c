"""The ledger is one unbroken chain, and the audited revision holds all of it."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.records import FREEZE, RECORD_NAME, UNBLIND, ledger_path, tag_name
from prereg.rules.timeline import Timeline, short, tagged_commit


def evidence_is_whole(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    yield from evidence.defects
    if timeline.history.shallow:
        yield finding("history-shallow", "this is a shallow clone, so the order of commits cannot be checked")
    if not evidence.events and not evidence.defects:
        yield finding("not-frozen", f"study {evidence.id} is not frozen")


def records_form_a_chain(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    kinds: list[str] = []
    previous: Event | None = None
    for event in evidence.events:
        record, commit = event.record, tagged_commit(event)
        if record.number != len(kinds) + 1 or record.previous != (previous.fingerprint if previous else ""):
            fault = "does not name the record before it, so the chain has a gap or a fork"
        elif (record.event == FREEZE) == bool(kinds) or (record.event == UNBLIND and UNBLIND in kinds):
            fault = "is an event that cannot come at this point"
        elif record.tag != tag_name(evidence.id, record.event, kinds):
            fault = f"names the wrong tag, {record.tag}"
        elif previous and commit and timeline.history.whole and commit not in timeline.history.after(previous.anchors):
            fault = f"was made on a history that does not hold {previous.record.tag}"
        else:
            kinds.append(record.event)
            previous = event
            continue
        if not evidence.defects:  # an unreadable record explains a gap
            yield finding("ledger-changed", f"{record.path} {fault}", commit, record.path)
        return


def later_records(timeline: Timeline) -> Iterator[tuple[str, str]]:
    """Commits on other refs, and the records in them, that lie beyond the known chain."""
    for commit, name, _ in timeline.added_to_ledger:
        numbered = RECORD_NAME.fullmatch(name)
        if numbered and int(numbered[1]) > len(timeline.evidence.events) and commit not in timeline.audited:
            yield commit, name


def revision_holds_every_event(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    for event in evidence.events:
        if event not in timeline.events and event.record.path not in evidence.current and not timeline.history.damaged:
            yield finding("revision-behind", f"{event.record.tag} is not in the audited history", tagged_commit(event))
    for commit, name in later_records(timeline):
        path = ledger_path(evidence.id, name)
        yield finding("revision-behind", f"another branch holds a later record, {path}", commit, path)


def ledger_is_append_only(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    if timeline.history.damaged:
        return
    current, sources = evidence.current, {}
    for event in evidence.events:
        if event in timeline.events or event.record.path in current:
            record = event.record
            bound = {ledger_path(evidence.id, name): digest for name, digest in record.attachments.items()}
            for path, digest in {
                record.path: event.fingerprint,
                record.manifest_path: record.manifest,
                **bound,
            }.items():
                entry = current.get(path)
                if not entry or entry.is_link or evidence.differs(entry.oid, digest):
                    sources[path] = record.tag
    for commit, name, oid in timeline.added_to_ledger:
        path = ledger_path(evidence.id, name)
        counts = commit in timeline.audited and (commit in timeline.latest or RECORD_NAME.fullmatch(name))
        if counts and current.get(path) != (oid, False):
            sources.setdefault(path, short(commit))
    for path, source in sources.items():
        hint = f"the ledger is append-only: `git restore --source={source} --staged --worktree -- {path}`, then commit"
        message = f"{path} {'differs from' if path in current else 'is gone, but is in'} {source}"
        yield finding("ledger-changed", message, evidence.revision, path, hint=hint)


def fingerprints_are_the_expected_ones(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    own = {event.fingerprint for event in evidence.events}
    for expected in evidence.trust.expect:
        if expected not in own:
            yield finding("fingerprint-mismatch", f"no record of study {evidence.id} has the fingerprint {expected}")
    for event in timeline.events:
        for study, fingerprint in event.record.follows.items():
            if all(other.fingerprint != fingerprint for other in evidence.others.get(study, ())):
                message = f"{event.record.tag} follows study {study}, but no record of that study has {fingerprint}"
                yield finding("fingerprint-mismatch" if timeline.history.whole else "history-shallow", message)
