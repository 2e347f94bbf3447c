"""Reads the beacon's round from the ledger, and checks its signature.

Here the round is checked against the chain whose hash the record names. Whether that chain
deserves the auditor's trust is for the rules to say.
"""

from __future__ import annotations

from collections.abc import Iterator

from prereg.collection import drand
from prereg.collection.seeds import derive_seed
from prereg.evidence.ledgers import not_fetched
from prereg.evidence.survey import Survey
from prereg.model.beacon import (
    BEACON_FOLDER,
    REDRAW,
    BeaconEvidence,
    Chain,
    chain_name,
    round_name,
    terms_of,
)
from prereg.model.evidence import Event, Evidence
from prereg.model.findings import Finding, finding
from prereg.model.ledger import FREEZE, NamedRound, ledger_path

_WAY_OUT = f"while there is no run, assignment or outcome, `{REDRAW}` names a new round"


class _Unusable(Exception):
    """Something on the way from the record to the seed is unsound, or is not here."""

    def __init__(self, defect: Finding) -> None:
        self.defect = defect


def read_beacon(survey: Survey, evidence: Evidence) -> BeaconEvidence:
    """Return the study's seed at the audited revision, and what it rests on."""
    origins = _origins(evidence)
    if not origins or origins[0].kind != FREEZE:
        return BeaconEvidence()
    freeze = origins[0]
    origin = origins[-1]
    found = BeaconEvidence(
        defects=tuple(_unnamed_files(evidence)),
        origins=tuple(event.fingerprint for event in origins),
        named=origin.record.beacon,
    )
    if not origin.study:  # Other rules report that it cannot be read.
        return found
    if not found.named and not terms_of(origin.study):
        return found._replace(seed=derive_seed(freeze.fingerprint))

    try:
        named = _named_round(origin)
        chain = _chain(survey, evidence, named)
        _require_round_after_wait(origin, chain)
        found = found._replace(chain=chain)
        signature = _signature(survey, evidence, chain, named)
    except _Unusable as error:
        return found._replace(defects=(*found.defects, error.defect))
    return found._replace(seed=derive_seed(freeze.fingerprint, signature) if signature else "")


def _origins(evidence: Evidence) -> list[Event]:
    """Return the freeze, and each amendment that names a round or changes the beacon's terms."""
    audited = evidence.history.at_or_before([evidence.revision])
    origins: list[Event] = []
    for event in evidence.events:
        if not event.registers or event.anchors.isdisjoint(audited):
            continue
        if not origins or event.record.beacon:
            origins.append(event)
            continue
        before = origins[-1].study
        if before and event.study and terms_of(before) != terms_of(event.study):
            origins.append(event)
    return origins


def _named_round(origin: Event) -> NamedRound:
    """Return the round that an event names, which must be of the chain in its study file."""
    named = origin.record.beacon
    terms = terms_of(origin.study)
    if not named:
        message = f"{origin.name} names no round of the beacon in its study file"
        raise _invalid(message, origin.record.path)
    if not terms or terms.chain != named.chain:
        message = f"{origin.name} names a round of a chain that its study file does not"
        raise _invalid(message, origin.record.path)
    return named


def _require_round_after_wait(origin: Event, chain: Chain) -> None:
    terms = terms_of(origin.study)
    assert terms
    expected = chain.round_after(origin.record.time, terms.wait)
    if origin.record.beacon != expected:
        message = f"{origin.name} does not name round {expected.round}, which its `wait` leads to"
        raise _invalid(message, origin.record.path)


def _chain(survey: Survey, evidence: Evidence, named: NamedRound) -> Chain:
    path = ledger_path(evidence.id, chain_name(named.chain))
    if path not in evidence.current:
        raise _invalid(f"{path}, which describes the beacon's chain, is missing", path)
    try:
        return drand.read_chain(_content(survey, evidence, path), named.chain)
    except ValueError as error:
        raise _invalid(f"{path} is not the named chain: {error}", path) from None


def _signature(survey: Survey, evidence: Evidence, chain: Chain, named: NamedRound) -> str:
    """Return the checked signature of the round, or "" if the ledger does not have it yet."""
    path = ledger_path(evidence.id, round_name(named))
    if path not in evidence.current:
        return ""
    try:
        return drand.read_round(_content(survey, evidence, path), chain, named.round)
    except ValueError as error:
        raise _invalid(f"{path} is not the named round: {error}", path) from None


def _content(survey: Survey, evidence: Evidence, path: str) -> bytes:
    entry = evidence.current[path]
    if entry.is_link:
        raise ValueError("it is a link")
    blobs = survey.objects.blobs([entry.oid], drand.MAX_BYTES)
    if entry.oid not in blobs:
        raise _Unusable(not_fetched(path, path))
    return blobs[entry.oid]


def _unnamed_files(evidence: Evidence) -> Iterator[Finding]:
    """Yield a finding for each round or chain in the ledger that no record has ever named."""
    if evidence.defects:  # A record that cannot be read may name it.
        return
    expected = set()
    for event in evidence.events:
        named = event.record.beacon
        if named:
            expected.add(ledger_path(evidence.id, chain_name(named.chain)))
            expected.add(ledger_path(evidence.id, round_name(named)))
    folder = ledger_path(evidence.id, BEACON_FOLDER)
    for path in evidence.current:
        if path.startswith(folder) and path not in expected:
            yield finding("beacon-invalid", f"no record names the round in {path}", path=path)


def _invalid(message: str, path: str) -> _Unusable:
    return _Unusable(finding("beacon-invalid", message, path=path, hint=_WAY_OUT))
