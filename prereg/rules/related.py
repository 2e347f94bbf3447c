"""The other studies in a repository, so that one of ten variants cannot be shown alone."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from prereg.model.evidence import Event, Evidence, versions_of
from prereg.model.results import RelatedStudy, Shared
from prereg.rules.case import Case
from prereg.rules.standing import standing_after

_EMPTY_FILE = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"  # its SHA-256


def related_studies(case: Case, sharing_rows: Collection[str]) -> tuple[RelatedStudy, ...]:
    """Return every other registered study, with its stage and what it shares with this one."""
    evidence = case.evidence
    own_protocol = _protocol_of(evidence.events)
    sharing_outcomes = overlapping(evidence)
    related = []
    for study, events in evidence.others.items():
        shares: list[Shared] = []
        if not own_protocol.isdisjoint(_protocol_of(events)):
            shares.append("protocol")
        if study in sharing_outcomes:
            shares.append("outcomes")
        if study in sharing_rows:
            shares.append("rows")
        related.append(RelatedStudy(study, standing_after(events).stage, tuple(shares)))
    return tuple(related)


def overlapping(evidence: Evidence) -> list[str]:
    """Return the other registered studies that claim any of this one's outcomes."""
    paths = {outcome.path for outcome in evidence.introductions}
    studies = []
    for study, events in evidence.others.items():
        for version in versions_of(events):
            if any(version.is_outcome(path) for path in paths):
                studies.append(study)
                break
    return studies


def _protocol_of(events: Iterable[Event]) -> set[str]:
    """Return the path and the digest of each file that these events registered as protocol."""
    protocol: set[str] = set()
    for event in events:
        if event.registers and event.study and event.manifest:
            for path, digest in event.manifest.items():
                if event.study.protocol.matches(path):
                    protocol.update((path, digest))
    return protocol - {_EMPTY_FILE}
