"""The assignments of a study's units to its conditions.

The fields of the structs are the keys of the ledger's files, which docs/ledger.md describes.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from prereg.model.collection import Allocation
from prereg.model.findings import Finding
from prereg.model.ledger import Digest, Text

# The folders inside a study's ledger.
ASSIGNMENTS = "assignments/"
LOSSES = "losses/"
KIT_LISTS = "kit-lists/"
KIT_NUMBER = "K[A-Z2-7]{5}-[0-9]{3,}"  # a pattern for what `kit_number` makes
SECRETS = "secrets/"
LOST_SECRETS = "lost-secrets/"
CODE_BREAKS = "uses/break-"  # They are openings of the vault too.

MOST_PLACES = 1_000_000
Count = Annotated[int, Meta(ge=1, le=MOST_PLACES)]

_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:\.0+)?")


class Place(Struct, frozen=True, omit_defaults=True):
    """One unit, at its place in the sequence of its stratum."""

    unit: Text
    place: Count
    stratum: dict[str, str] = {}
    arm: str = ""  # its condition, or in a blinded study a code that no other unit has


class Batch(Struct, frozen=True):
    """What one use of `allocate` assigned: one unit, or all that it drew from the pool."""

    sequence: Count
    time: int
    assigned: Annotated[tuple[Place, ...], Meta(min_length=1)]


class UnitEvent(Struct, frozen=True):
    """The loss of a unit, or the breaking of its code."""

    unit: Text
    reason: Text
    time: int


class CodeBreak(UnitEvent, frozen=True):
    """A code break, with the keys of any opening of the vault."""

    purpose: str
    by: str


class KitList(Struct, frozen=True):
    """The coming places of one stratum were written out, with their conditions."""

    sequence: Count
    stratum: dict[str, str]
    first: Count
    count: Count
    time: int


class LostSecret(Struct, frozen=True):
    """The authors' statement that a secret can never be revealed."""

    commitment: Digest
    reason: Text
    time: int


class Series(NamedTuple):
    """One sequence of assignments. The next begins when its design or its secret changes."""

    number: int
    design: Allocation
    event: int  # the number of the registration that began it
    commitment: str  # to its secret; "" if there is none
    uses_mapping: bool  # its secret is the mapping's salt


class FiledBatch(NamedTuple):
    """A batch on any ref, with the commit that adds it."""

    path: str
    commit: str
    batch: Batch


class FiledEvent(NamedTuple):
    """A loss or a code break on any ref, with the commit that adds it."""

    path: str
    commit: str
    event: UnitEvent


class FiledSecret(NamedTuple):
    """A secret that was revealed, or was given up for lost."""

    path: str
    commit: str
    secret: str = ""  # "" unless it is the one that was committed to


class AllocationEvidence(NamedTuple):
    """The assignments, losses and code breaks in the ledger, and the secrets once revealed."""

    series: tuple[Series, ...] = ()
    batches: tuple[FiledBatch, ...] = ()
    malformed: tuple[str, ...] = ()  # the paths of assignments that `allocate` did not write
    losses: tuple[FiledEvent, ...] = ()
    code_breaks: tuple[FiledEvent, ...] = ()
    kit_lists: int = 0
    revealed: Mapping[str, FiledSecret] = {}  # by commitment
    lost_secrets: Mapping[str, FiledSecret] = {}
    defects: tuple[Finding, ...] = ()

    @property
    def places(self) -> list[Place]:
        """Return every assignment."""
        return [place for filed in self.batches for place in filed.batch.assigned]


class ArmFlow(NamedTuple):
    """What became of the units of one arm. A count is None where it cannot be known."""

    arm: str  # "" for all units together, as while the study is blind
    allocated: int
    lost: int
    excluded: int | None
    analysed: int | None


class AllocatedRows(NamedTuple):
    """What came of computing the assignments again, and of holding the outcomes' rows to them."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    were_checked: bool = False  # every row was at hand, with its true label
    flow: tuple[ArmFlow, ...] = ()
    is_recomputed: bool = False
    depends_on_seed: bool = True
    arms: Mapping[str, str] = {}  # each unit's condition, once that is public
    returned: frozenset[str] = frozenset()  # units that were recorded as lost, and have rows


class UnitNote(NamedTuple):
    """A unit that was lost, or whose code was broken, with the reason that was given."""

    unit: str
    reason: str
    time: str  # UTC, ISO 8601, as the author's machine stated it
    arm: str = ""  # of a lost unit, once that is public


class AllocationReport(NamedTuple):
    """A study's allocation, as an auditor is shown it."""

    method: str  # such as "blocks of 4 or 6 within each site, 1:1"
    allocated: int
    lost: tuple[UnitNote, ...]
    is_recomputed: bool  # the secret is revealed, and every assignment follows from it
    rows_were_checked: bool
    flow: tuple[ArmFlow, ...]
    kit_lists: int = 0  # how often coming assignments were written out for a pharmacy
    depends_on_seed: bool = True  # the rows show arms, or are a sample of a pool


class Assignment(NamedTuple):
    """What `allocate` answers for one unit."""

    unit: str
    assignment: str  # its condition, or its code in a blinded study; "" if it is only drawn
    stratum: Mapping[str, str]
    place: int
    kit: str
    is_new: bool
    notes: tuple[str, ...] = ()


class Assignments(NamedTuple):
    """Every unit that was allocated so far."""

    assignments: tuple[Assignment, ...]
    csv: str  # the same as a table, with the study's names for its columns


class BrokenCode(NamedTuple):
    """What a code break answers."""

    unit: str
    condition: str
    notes: tuple[str, ...] = ()


def plain_form(text: str) -> str:
    """Return what is left of an id or a stratum without case, spaces and a spreadsheet's zeros.

    "St Mary" and "stmary" have the same form, and so do "007", "7" and "7.0".
    """
    folded = "".join(unicodedata.normalize("NFC", text).casefold().split())
    number = _WHOLE_NUMBER.fullmatch(folded)
    return number[1] if number else folded


def stratum_words(columns: Iterable[str], stratum: Mapping[str, str]) -> tuple[str, ...]:
    """Return the words by which the algorithm knows a stratum."""
    return tuple(plain_form(stratum.get(column, "")) for column in columns)


def secret_name(commitment: str) -> str:
    """Return where a study's ledger holds a secret, once it is revealed."""
    return f"{SECRETS}{commitment}.txt"
