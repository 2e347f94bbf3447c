"""The round of the beacon from which a study's seed comes."""

from typing import NamedTuple

from prereg.model.findings import Finding
from prereg.model.ledger import NamedRound
from prereg.model.study_file import StudyFile

BEACON_FOLDER = "beacon/"  # in the study's ledger
REDRAW = 'prereg amend --redraw -m "REASON"'


class Chain(NamedTuple):
    """A chain of the drand beacon. Its hash covers all the other fields."""

    hash: str
    public_key: str
    period: int  # seconds from one round to the next
    genesis: int  # when round 1 was due, in seconds since 1970
    group_hash: str
    name: str

    def due(self, number: int) -> int:
        """Return the time before which nobody can know a round."""
        return self.genesis + (number - 1) * self.period

    def round_after(self, time: int, wait: int) -> NamedRound:
        """Return the first round that is due after a time, by at least `wait` seconds."""
        elapsed = time + max(wait, 1) - self.genesis
        periods = -(-elapsed // self.period)  # This rounds up.
        return NamedRound(self.hash, max(periods, 0) + 1)


class Terms(NamedTuple):
    """What in a study file decides the round. Which relay serves the chain does not."""

    chain: str
    wait: int


def terms_of(study: StudyFile | None) -> Terms | None:
    """Return the chain and the wait that a study file names, or None if it has no beacon."""
    if not study or not study.collection or not study.collection.beacon:
        return None
    beacon = study.collection.beacon
    return Terms(beacon.chain, beacon.wait)


def chain_name(chain: str) -> str:
    """Return the name, in the ledger, of the information on the chain with this hash."""
    return f"{BEACON_FOLDER}{chain[:16]}.json"


def round_name(named: NamedRound) -> str:
    """Return the name of a round in the ledger."""
    return f"{BEACON_FOLDER}{named.chain[:16]}-{named.round}.json"


class BeaconEvidence(NamedTuple):
    """What the ledger holds of the beacon, with its signature checked."""

    # The study's seed, or "" while a round that it needs is not in the ledger, or is not sound.
    seed: str = ""
    defects: tuple[Finding, ...] = ()
    # The fingerprints of the freeze and of each amendment that replaced the seed, in order.
    origins: tuple[str, ...] = ()
    named: NamedRound | None = None  # by the last of those
    chain: Chain | None = None  # of that round, if the record and the ledger's information fit

    @property
    def due(self) -> int | None:
        """Return when the round in force is due, if that is known."""
        if not self.chain or not self.named:
            return None
        return self.chain.due(self.named.round)


class BeaconReport(NamedTuple):
    """The round in force, as an auditor is shown it."""

    chain: str  # its hash
    round: int
    due: str  # UTC, ISO 8601; "" if the chain is unknown
    is_sound: bool  # the round is in the ledger, and a key that the auditor trusts signed it
    witnessed_before: bool  # a trusted timestamp of the event that names the round precedes it
    redraws: int  # amendments that named a new round
    later_amendments: tuple[str, ...]  # substantive ones that no timestamp places before the round
    witnessed: str = ""  # the earliest trusted timestamp of that event, whenever it was
    seed: str = ""  # "" until the round is in the ledger
