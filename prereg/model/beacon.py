"""The round of the beacon from which a study's seed comes."""

from __future__ import annotations

from typing import NamedTuple

from prereg.model.findings import Finding


class BeaconEvidence(NamedTuple):
    """What the ledger holds of the beacon, with its signature checked."""

    # The study's seed, or "" while a round that it needs is not in the ledger, or is not sound.
    seed: str = ""
    defects: tuple[Finding, ...] = ()


class BeaconReport(NamedTuple):
    """The round in force, as an auditor is shown it."""

    chain: str  # its hash
    round: int
    due: str  # UTC, ISO 8601; "" if the chain is unknown
    is_sound: bool  # the round is in the ledger, and a key that the auditor trusts signed it
    witnessed_before: bool  # a trusted timestamp of the event that names the round precedes it
    redraws: int  # amendments that named a new round
    later_amendments: tuple[str, ...]  # substantive ones that no timestamp places before the round
