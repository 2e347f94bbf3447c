"""What the ledger holds, and the names under which it holds it.

The field names are the keys of the ledger's files, which docs/ledger.md describes.
"""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal, get_args

from msgspec import Meta, Struct

from prereg.model.findings import Declaration
from prereg.model.stages import EventKind, LabelKind
from prereg.model.study_file import LEDGER

# Release 0.1 would take a record with today's keys and study files for a forgery, and would give
# shared codes under today's draws. So both have a number that it does not know. It reads the other
# files rightly, so they keep theirs.
RECORD_FORMAT = 2
FILE_FORMAT = 1

FREEZE: Final = "freeze"
AMENDMENT: Final = "amendment"
SEAL: Final = "seal"
UNBLIND: Final = "unblind"
WITHDRAWAL: Final = "withdrawal"

MAPPING = "mapping.json"
NOT_DATA = "not-data"  # the code under which an amendment lists a file that holds no data
_SUFFIXES = (".toml", ".sha256", ".tsr", ".tag", ".study", ".json", ".sig", ".txt")
RECORD_NAME = re.compile(rf"(\d{{3,6}})-({'|'.join(get_args(EventKind))})\.toml")
TAG_NAME = re.compile(
    r"(.+)-(?:preregistered|amendment-[1-9]\d*|sealed(?:-[1-9]\d*)?|unblinded|withdrawn)"
)

Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
DigestOrEmpty = Annotated[str, Meta(pattern=r"\A([0-9a-f]{64})?\Z")]
Text = Annotated[str, Meta(min_length=1)]
# Release 0.1 shuffled the true codes. Today's labels are drawn from the design.
DummyMethod = Literal["shuffled", "drawn"]


class NamedRound(Struct, frozen=True, forbid_unknown_fields=True):
    """The round of a beacon that a registration names, before anyone can know it."""

    chain: Digest  # its hash
    round: Annotated[int, Meta(ge=1, le=2**53)]


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One event in a study's chain. The digest of its file is its fingerprint."""

    study: str
    study_file: str
    event: EventKind
    number: int
    tag: str
    time: int  # author-stated, in seconds since 1970
    parent: str  # the commit that it was made on, so its fingerprint pins all earlier history
    previous: DigestOrEmpty
    manifest: Digest
    signers: Annotated[tuple[Text, ...], Meta(min_length=1)]
    commitment: DigestOrEmpty = ""
    attachments: dict[str, str] = {}  # ledger files new since the last record, with their digests
    reason: str = ""
    outcomes_existed: bool = False
    new_signer: bool = False
    declares: tuple[Declaration, ...] = ()
    follows: dict[str, str] = {}  # an earlier study's id, with its fingerprint
    plan: dict[str, Any] = {}
    beacon: NamedRound | None = None  # of the freeze, or of an amendment that names a new round
    allocation: DigestOrEmpty = ""  # of the secret behind the assignments, unless it is the mapping

    @property
    def stem(self) -> str:
        """Return the name that the record, its manifest and its timestamps share."""
        return f"{self.number:03}-{self.event}"

    @property
    def path(self) -> str:
        """Return the path of the record's file."""
        return ledger_path(self.study, self.stem + ".toml")

    @property
    def manifest_path(self) -> str:
        """Return the path of the record's manifest."""
        return ledger_path(self.study, self.stem + ".sha256")

    @property
    def kept_tag_path(self) -> str:
        """Return where the ledger keeps the event's tag object, once history was rewritten."""
        return ledger_path(self.study, self.stem + ".tag")

    @property
    def kept_study_path(self) -> str:
        """Return where the ledger keeps the event's study file, once history was rewritten."""
        return ledger_path(self.study, self.stem + ".study")


class Draw(Struct, frozen=True):
    """The public trace of `blind`."""

    commitment: Digest
    drawn_by: str
    design: dict[str, Any]
    codes: dict[str, tuple[Text, ...]]  # the shared ones
    has_row_codes: bool = False  # in the columns whose `codes` the study file does not list


class Receipt(Struct, frozen=True):
    """One run of the analysis."""

    number: int
    time: int
    commit: str
    labels: LabelKind
    seed: Annotated[str, Meta(pattern=r"\A[0-9]{0,40}\Z")]  # of the dummy labels
    inputs: Digest  # of the manifest of the frozen files and outcomes
    environment: dict[str, str] = {}
    outputs: dict[str, str] = {}
    rows: int = 0  # the size of the sample, if a plan ran
    dummy_labels: DummyMethod = "shuffled"
    course: dict[str, int] = {}  # the counts, such as of lost units, on which the report depends


class Counted(Struct, frozen=True, omit_defaults=True):
    """What `record` counted when an external table took the place of an earlier one."""

    cells_changed: int
    rows_removed: int
    has_new_data: bool  # rows were added, or blanks filled
    is_original: bool = False  # the earlier version had itself replaced none
    rows_gone: int = 0  # those of the removed rows of which no other table has the key
    has_new_rows: bool = False  # rows came that stand for no earlier one

    @property
    def is_same(self) -> bool:
        """Return True if the data were only sorted, moved or saved in another form."""
        return not (self.cells_changed or self.rows_removed or self.has_new_data)


class Pointer(Struct, frozen=True, omit_defaults=True):
    """What stands in the ledger for an outcome whose bytes stay out of git."""

    sha256: Digest
    size: int
    extends: dict[str, int] = {}  # the digest and size of each version that this one appends to
    replaces: dict[Digest, Counted] = {}  # each other version whose rows it was compared with


class Release(Struct, frozen=True):
    """A custodian's statement that they gave up their share for one seal."""

    study: str
    commitment: str
    seal: str
    first_seal: str  # the first for which they released it; from then on the share was out
    custodian: str


ONE_ARM = "one-arm-"  # begins the name of a use that masked many rows, all of one condition


class VaultUse(Struct, frozen=True):
    """One opening of the vault before the unblinding."""

    time: int
    purpose: str
    by: str


def ledger_path(study: str, name: str = "") -> str:
    """Return the path of a file in a study's ledger, or of its folder with a final slash."""
    return f"{LEDGER}/{study}/{name}"


def is_stray(study: str, path: str) -> bool:
    """Return True for a file in a study's ledger whose name no format gives a meaning.

    File managers, editors and merges leave such files: `.DS_Store`, `._mapping.json`, `x.orig`.
    """
    if pointed_outcome(study, path):
        return False
    name = path.rpartition("/")[2]
    return name.startswith(".") or not name.endswith(_SUFFIXES)


def pointer_path(study: str, outcome: str) -> str:
    """Return the path of the pointer that stands for an external outcome."""
    return ledger_path(study, f"external/{outcome}.digest")


def pointed_outcome(study: str, path: str) -> str:
    """Return the outcome that this pointer stands for, or "" if the path is no pointer."""
    folder = ledger_path(study, "external/")
    if not path.startswith(folder) or not path.endswith(".digest"):
        return ""
    return path.removeprefix(folder).removesuffix(".digest")


def tag_name(study: str, event: EventKind, earlier: Sequence[EventKind]) -> str:
    """Return the tag of an event, given the kinds of the events before it."""
    count = earlier.count(event) + 1
    if event == FREEZE:
        return f"{study}-preregistered"
    if event == AMENDMENT:
        return f"{study}-amendment-{count}"
    if event == UNBLIND:
        return f"{study}-unblinded"
    if event == WITHDRAWAL:
        return f"{study}-withdrawn"
    return f"{study}-sealed" if count == 1 else f"{study}-sealed-{count}"


def iso_time(seconds: int) -> str:
    """Return a time in UTC, in the form that the ledger and the reports use."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def storable(text: str) -> str:
    """Return text that TOML can hold: a path's byte that is not UTF-8 becomes an escape."""
    return text.encode("utf-8", "backslashreplace").decode()
