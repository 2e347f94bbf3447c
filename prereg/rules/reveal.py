"""The mapping is the one that was drawn before the freeze, and it comes out only after a seal."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from prereg.model.evidence import Event, Evidence
from prereg.model.findings import Finding, finding
from prereg.model.history import Entry
from prereg.model.ledger import MAPPING, SEAL, UNBLIND, Release, ledger_path
from prereg.rules.case import Case
from prereg.rules.chain import stray_records
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short


class _Reveal(NamedTuple):
    """An unblinding, on any ref, with the event before it, which ought to be a seal."""

    seal: Event
    unblinding: Event


def mapping_is_the_committed_one(case: Case) -> Iterator[Finding]:
    """Report a blinding design, or a revealed mapping, other than the one that the freeze fixed."""
    freeze = case.timeline.freeze
    if not freeze:
        return
    evidence = case.evidence
    commitment = freeze.record.commitment
    can_read_draw = case.timeline.holds(freeze) and not case.defects and not case.history.damaged
    for event in evidence.events:
        departs_from_draw = can_read_draw and not _fits_draw(evidence, event, commitment)
        if event.record.commitment != commitment or departs_from_draw:
            message = f"{event.name} is not blinded in the way that was drawn before the freeze"
            yield finding("mapping-mismatch", message, event.commit, event.record.path)

    path = ledger_path(evidence.id, MAPPING)
    for _, unblinding in _reveals(evidence):
        mapping = _mapping_file(evidence)
        is_altered = mapping is not None and case.content.differs(mapping.oid, commitment)
        if is_altered or unblinding.record.attachments.get(MAPPING) != commitment:
            message = f"{path} is not the mapping to which the freeze committed"
            yield finding("mapping-mismatch", message, unblinding.commit, path)


def objects_to_hash(timeline: Timeline) -> list[str]:
    """Return the objects whose digests the rule above needs."""
    mapping = _mapping_file(timeline.evidence)
    return [mapping.oid] if mapping and _reveals(timeline.evidence) else []


def _mapping_file(evidence: Evidence) -> Entry | None:
    entry = evidence.current.get(ledger_path(evidence.id, MAPPING))
    return entry if entry and not entry.is_link else None


def _fits_draw(evidence: Evidence, event: Event, commitment: str) -> bool:
    """Return True if an event's study has the design that was drawn, or none without a draw."""
    if event.study is None:
        return True
    blinding = event.study.blinding
    if not commitment:
        return blinding is None
    draw = evidence.draw
    if draw is None or blinding is None:
        return False
    return draw.commitment == commitment and draw.design == blinding.design()


def reveal_follows_a_seal(case: Case) -> Iterator[Finding]:
    """Report an unblinding without a sound seal, and a mapping in the ledger without either."""
    for seal, unblinding in _reveals(case.evidence):
        fault = _fault_in_seal(seal, unblinding)
        if fault:
            yield finding("unblinded-before-seal", f"{unblinding.name} {fault}", unblinding.commit)
    if case.history.whole and not case.defects:
        yield from _mappings_without_unblinding(case.timeline)


def _fault_in_seal(seal: Event, unblinding: Event) -> str:
    if seal.kind != SEAL:
        return f"follows {seal.name}, which is no seal"
    if seal.record.manifest != unblinding.record.manifest:
        return f"was made when the study no longer matched {seal.name}"
    if seal.tag and seal.tag.signed_by == frozenset():
        return f"follows {seal.name}, which is not validly signed"
    return ""


def _mappings_without_unblinding(timeline: Timeline) -> Iterator[Finding]:
    anchors: set[str] = set()
    for reveal in _reveals(timeline.evidence):
        anchors |= reveal.unblinding.anchors
    allowed = timeline.history.at_or_after(anchors)
    # An unblinding whose tag is not here yet is `revision-behind`, and accuses nobody.
    for stray in stray_records(timeline):
        if stray.is_later and stray.path.endswith(f"-{UNBLIND}.toml"):
            allowed.add(stray.commit)

    for commit, name, _ in timeline.added_to_ledger:
        if name == MAPPING and commit not in allowed:
            message = (
                f"commit {short(commit)} holds the mapping, "
                "and no unblinding of this study comes with it"
            )
            path = ledger_path(timeline.evidence.id, name)
            yield finding("unblinded-before-seal", message, commit, path)


def custodians_released_for_that_seal(case: Case) -> Iterator[Finding]:
    """Report an unblinding that too few custodians agreed to."""
    if not case.history.whole or case.defects:
        return
    count = len(valid_releases(case.evidence))
    for seal, unblinding in _reveals(case.evidence):
        needed = seal.study.blinding.threshold if seal.study and seal.study.blinding else 0
        if count < needed and case.timeline.holds(unblinding):
            message = (
                f"{unblinding.name} holds {count} valid release(s) for {seal.name}, "
                f"and needs {needed}"
            )
            yield finding("release-invalid", message, unblinding.commit, unblinding.record.path)


def valid_releases(evidence: Evidence) -> dict[str, Release]:
    """Return, by custodian, the statements that name the seal which the unblinding follows."""
    valid = {}
    for seal, _ in _reveals(evidence):
        custodians = seal.study.blinding.custodians if seal.study and seal.study.blinding else ()
        for release in evidence.releases:
            is_for_this_draw = (
                release.study == evidence.id and release.commitment == seal.record.commitment
            )
            is_for_this_seal = is_for_this_draw and release.seal == seal.fingerprint
            if is_for_this_seal and release.custodian in custodians:
                valid[release.custodian] = release
    return valid


def _reveals(evidence: Evidence) -> list[_Reveal]:
    pairs = pairwise(evidence.events)
    return [_Reveal(before, event) for before, event in pairs if event.kind == UNBLIND]
