"""No file in the ledger is ever changed or removed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.history import Entry
from prereg.model.ledger import RECORD_NAME, ledger_path
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline
from prereg.rules.wording import restore_command, revision_of, short


class _BoundFile(NamedTuple):
    """A ledger file whose digest a record states: itself, its manifest or an attachment."""

    event: Event
    path: str
    digest: str


def ledger_is_append_only(case: Case) -> Iterator[Finding]:
    """Report each ledger file that is not as a record binds it, or as it was first committed."""
    if case.history.damaged:
        return
    findings = {}
    for event, path, digest in _bound_files(case.timeline):
        entry = case.evidence.current.get(path)
        if not entry or entry.is_link or case.content.differs(entry.oid, digest):
            findings[path] = _changed(case, path, event.name, revision_of(event))
    for path, commit in _lost_additions(case.timeline):
        findings.setdefault(path, _changed(case, path, short(commit), short(commit)))
    yield from findings.values()


def objects_to_hash(timeline: Timeline) -> Iterator[str]:
    """Yield the objects whose digests this rule needs."""
    for bound in _bound_files(timeline):
        entry = timeline.evidence.current.get(bound.path)
        if entry and not entry.is_link:
            yield entry.oid


def _bound_files(timeline: Timeline) -> Iterator[_BoundFile]:
    """Yield what is bound by each record that the audited revision has, or once had."""
    evidence = timeline.evidence
    for event in evidence.events:
        record = event.record
        if timeline.holds(event) or record.path in evidence.current:
            for name, digest in record.attachments.items():
                yield _BoundFile(event, ledger_path(evidence.id, name), digest)
            yield _BoundFile(event, record.path, event.fingerprint)
            yield _BoundFile(event, record.manifest_path, record.manifest)


def _lost_additions(timeline: Timeline) -> Iterator[tuple[str, str]]:
    """Yield each file that is no longer as a commit created it, with that commit.

    Before the freeze, only records count: a draft's draw of codes may be thrown away.
    """
    evidence = timeline.evidence
    created: dict[str, dict[str, str]] = {}
    for commit, name, oid in timeline.added_to_ledger:
        counts = timeline.last_event_in(commit) or RECORD_NAME.fullmatch(name)
        if counts and commit in timeline.scope:
            created.setdefault(ledger_path(evidence.id, name), {})[commit] = oid

    for path, oids in created.items():
        lost = [commit for commit, oid in oids.items() if evidence.current.get(path) != Entry(oid)]
        # Two authors may each have fetched a timestamp of one tag, and a merge can keep only one.
        keeps_a_rival = path.endswith(".tsr") and not timeline.history.first_of(oids).issubset(lost)
        if lost and not keeps_a_rival:
            yield path, lost[0]


def _changed(case: Case, path: str, origin: str, revision: str) -> Finding:
    how = "differs from" if path in case.evidence.current else "is gone, but is in"
    hint = f"the ledger is append-only: run `{restore_command(revision, path)}`, then commit"
    return finding(
        "ledger-changed", f"{path} {how} {origin}", case.evidence.revision, path, hint=hint
    )
