"""The ledger is one unbroken chain, and the audited revision holds all of it."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.ledger import (
    AMENDMENT,
    FREEZE,
    RECORD_NAME,
    UNBLIND,
    Record,
    ledger_path,
    tag_name,
)
from prereg.rules.timeline import Timeline, restore_command, short, tagged_commit


def evidence_is_whole(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    yield from evidence.defects
    if timeline.history.shallow:
        yield finding(
            "history-shallow", "this is a shallow clone, so the order of commits cannot be checked"
        )
    if not evidence.events and not evidence.defects:
        yield finding("not-frozen", f"study {evidence.id} is not frozen")


def records_form_a_chain(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    kinds: list[str] = []
    previous: Event | None = None
    for event in evidence.events:
        record, commit = event.record, tagged_commit(event)
        if record.number != len(kinds) + 1 or record.previous != (
            previous.fingerprint if previous else ""
        ):
            fault = "does not name the record before it, so the chain has a gap or a fork"
        elif (record.event == FREEZE) == bool(kinds) or (
            record.event == UNBLIND and UNBLIND in kinds
        ):
            fault = "is an event that cannot come at this point"
        elif record.tag != tag_name(evidence.id, record.event, kinds):
            fault = f"names the wrong tag, {record.tag}"
        elif previous and record.event != AMENDMENT and _terms(record) != _terms(previous.record):
            fault = "changes the study file or the signers, which only an amendment may do"
        elif (
            previous
            and commit
            and timeline.history.whole
            and not timeline.follows(commit, previous)
        ):
            fault = f"was made on a history that does not hold {previous.record.tag}"
        else:
            kinds.append(record.event)
            previous = event
            continue
        if not evidence.defects:  # an unreadable record explains a gap
            yield finding("ledger-changed", f"{record.path} {fault}", commit, record.path)
        return


def _terms(record: Record) -> tuple[str, frozenset[str]]:
    return record.study_file, frozenset(record.signers)


def records_aside(timeline: Timeline) -> Iterator[tuple[str, str, str, bool]]:
    """Records on other refs that are not the chain's: commit, path, object, and whether it lies beyond the chain."""
    evidence = timeline.evidence
    known = {event.blob for event in evidence.events}
    for commit, name, oid in timeline.added_to_ledger:
        if (
            (numbered := RECORD_NAME.fullmatch(name))
            and oid not in known
            and commit not in timeline.scope
        ):
            yield (
                commit,
                ledger_path(evidence.id, name),
                oid,
                int(numbered[1]) > len(evidence.events),
            )


def revision_holds_every_event(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    for event in evidence.events if evidence.revision in evidence.files else ():
        if event not in timeline.events and event.record.path not in evidence.current:
            yield _behind(
                f"{event.record.tag} is not in the audited history", min(event.anchors, default="")
            )
    for commit, path, oid, is_later in records_aside(timeline) if not evidence.defects else ():
        if is_later:
            message = f"commit {short(commit)}, on another branch, holds a later record, {path}"
            yield _behind(message, commit, path)
        else:
            message = f"commit {short(commit)}, on another branch, holds a rival record, {path}"
            yield finding("ledger-forked", message, commit, path, content=oid)


def _behind(message: str, commit: str, path: str = "") -> Finding:
    hint = f"run `git pull`; if it is on another branch, audit that with --rev, or run `git merge {short(commit)}`"
    return finding("revision-behind", message, commit, path, hint=hint)


def ledger_is_append_only(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    if timeline.history.damaged:
        return
    current, sources = evidence.current, dict[str, Event | str]()
    for event in evidence.events:
        record = event.record
        if event in timeline.events or record.path in current:
            bound = {
                ledger_path(evidence.id, name): digest
                for name, digest in record.attachments.items()
            }
            for path, digest in (
                bound | {record.path: event.fingerprint, record.manifest_path: record.manifest}
            ).items():
                entry = current.get(path)
                if not entry or entry.is_link or evidence.differs(entry.oid, digest):
                    sources[path] = event
    created: dict[str, dict[str, str]] = {}
    for commit, name, oid in timeline.added_to_ledger:
        if commit in timeline.scope and (commit in timeline.latest or RECORD_NAME.fullmatch(name)):
            created.setdefault(ledger_path(evidence.id, name), {})[commit] = oid
    for path, versions in created.items():
        if lost := [
            commit for commit, oid in versions.items() if current.get(path) != (oid, False)
        ]:
            # Two authors may each have fetched a timestamp of one tag, and a merge can keep only one.
            rivals = timeline.history.first_of(versions) if path.endswith(".tsr") else frozenset()
            if rivals.issubset(lost):
                sources.setdefault(path, short(lost[0]))
    for path, source in sources.items():
        origin = source if isinstance(source, str) else source.record.tag
        message = f"{path} {'differs from' if path in current else 'is gone, but is in'} {origin}"
        hint = f"the ledger is append-only: run `{restore_command(source, path)}`, then commit"
        yield finding("ledger-changed", message, evidence.revision, path, hint=hint)


def fingerprints_are_the_expected_ones(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    if evidence.lacks_a_record or timeline.history.damaged:
        return
    own = {event.fingerprint for event in evidence.events}
    for expected in evidence.trust.expect:
        if expected not in own:
            yield finding(
                "fingerprint-mismatch",
                f"no record of study {evidence.id} has the fingerprint {expected}",
            )
    if timeline.history.whole and all(
        event.tag for event in evidence.events
    ):  # else the other's may be unfetched
        for event in timeline.events:
            for study, fingerprint in event.record.follows.items():
                if all(
                    other.fingerprint != fingerprint for other in evidence.others.get(study, ())
                ):
                    message = f"{event.record.tag} follows study {study}, which has no record {fingerprint}"
                    yield finding(
                        "fingerprint-mismatch", message, tagged_commit(event), event.record.path
                    )
