"""The mapping is the one drawn before the freeze, and it comes out only after a seal."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.ledger import MAPPING, SEAL, UNBLIND, Release, ledger_path
from prereg.rules.chain import records_aside
from prereg.rules.timeline import Timeline, short, tagged_commit


def _reveals(timeline: Timeline) -> list[tuple[Event, Event]]:
    """The unblinding, if there is one on any ref, with the event before it."""
    return [pair for pair in pairwise(timeline.evidence.events) if pair[1].record.event == UNBLIND]


def mapping_is_the_committed_one(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    if not timeline.freeze:
        return
    commitment, path = timeline.freeze.record.commitment, ledger_path(evidence.id, MAPPING)
    drawn = (
        (evidence.draw.commitment, evidence.draw.design)
        if evidence.draw and commitment
        else ("", None)
    )
    has_draw = (
        timeline.freeze in timeline.events and not evidence.defects and not timeline.history.damaged
    )
    for event in evidence.events:
        design = event.study.blinding.design() if event.study and event.study.blinding else None
        if event.record.commitment != commitment or (
            event.study and has_draw and drawn != (commitment, design)
        ):
            message = (
                f"{event.record.tag} is not blinded in the way that was drawn before the freeze"
            )
            yield finding("mapping-mismatch", message, tagged_commit(event), event.record.path)
    for _, reveal in _reveals(timeline):
        entry = evidence.current.get(path)
        altered = entry and not entry.is_link and evidence.differs(entry.oid, commitment)
        if altered or reveal.record.attachments.get(MAPPING) != commitment:
            message = f"{path} is not the mapping to which the freeze committed"
            yield finding("mapping-mismatch", message, tagged_commit(reveal), path)


def reveal_follows_a_seal(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    for seal, reveal in _reveals(timeline):
        if seal.record.event != SEAL:
            fault = f"follows {seal.record.tag}, which is no seal"
        elif seal.record.manifest != reveal.record.manifest:
            fault = f"was made when the study no longer matched {seal.record.tag}"
        elif seal.tag and seal.tag.signed_by is not None and not seal.tag.signed_by:
            fault = f"follows {seal.record.tag}, which is not validly signed"
        else:
            continue
        yield finding(
            "unblinded-before-seal", f"{reveal.record.tag} {fault}", tagged_commit(reveal)
        )

    if not timeline.history.whole or evidence.defects:
        return
    revealed = timeline.history.at_or_after(
        name for _, reveal in _reveals(timeline) for name in reveal.anchors
    )
    ahead = {
        commit
        for commit, path, _, is_later in records_aside(timeline)
        if is_later and path.endswith("-unblind.toml")
    }
    for commit, name, _ in timeline.added_to_ledger:
        if name == MAPPING and commit not in revealed and commit not in ahead:
            message = f"commit {short(commit)} holds the mapping, and no unblinding of this study comes with it"
            yield finding("unblinded-before-seal", message, commit, ledger_path(evidence.id, name))


def valid_releases(timeline: Timeline) -> dict[str, Release]:
    """By custodian, the statements that name the seal which the unblinding follows."""
    evidence = timeline.evidence
    return {
        release.custodian: release
        for seal, _ in _reveals(timeline)
        for release in evidence.releases
        if (release.study, release.commitment, release.seal)
        == (evidence.id, seal.record.commitment, seal.fingerprint)
        and seal.study
        and seal.study.blinding
        and release.custodian in seal.study.blinding.custodians
    }


def custodians_released_for_that_seal(timeline: Timeline) -> Iterator[Finding]:
    for seal, reveal in _reveals(timeline):
        needed = seal.study.blinding.threshold if seal.study and seal.study.blinding else 0
        is_readable = (
            reveal in timeline.events and timeline.history.whole and not timeline.evidence.defects
        )
        if is_readable and (count := len(valid_releases(timeline))) < needed:
            message = f"{reveal.record.tag} holds {count} valid release(s) for {seal.record.tag}, and needs {needed}"
            yield finding("release-invalid", message, tagged_commit(reveal), reveal.record.path)
