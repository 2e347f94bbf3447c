"""Everything that the rules may know about one study, as plain values.

It comes in two parts. `Evidence` is the shape of the study: its commits, records, tags and file
names. From that the rules work out a `ContentRequest`, and `Content` answers it. Where
bytes do not settle a question, a `RowRequest` (see `model.rows`) follows. Nothing else is read,
so a long history of large files stays cheap to check.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Final, Literal, NamedTuple

from prereg.model.allocation import AllocationEvidence
from prereg.model.allowed_keys import AllowedKeys, Window
from prereg.model.beacon import BeaconEvidence
from prereg.model.collection_runs import RunsEvidence
from prereg.model.exposure import Unblinding
from prereg.model.findings import Finding
from prereg.model.history import Files, History
from prereg.model.ledger import (
    AMENDMENT,
    FREEZE,
    SEAL,
    UNBLIND,
    Draw,
    Pointer,
    Receipt,
    Record,
    Release,
)
from prereg.model.stages import EventKind
from prereg.model.study_file import StudyFile

# How a later version of an outcome relates to an earlier one.
Growth = Literal["appended", "interleaved", "rewritten", "unknown"]
APPENDED: Final = "appended"
INTERLEAVED: Final = "interleaved"
REWRITTEN: Final = "rewritten"
UNKNOWN: Final = "unknown"  # also stands for the digest of content that is not here

TokenState = Literal[
    "trusted",  # It leads to a root that the auditor trusts.
    "untrusted",  # It is sound as far as can be seen, but its root is not known.
    "unsound",  # Its signature or its certificates do not hold.
    "invalid",  # It is no token, or one for something else.
]

# This goes before a pointer's object name, so that no ordinary file can pass for a pointer.
EXTERNAL = "external:"

# Shorter content, such as "ok", recurs by chance, so finding it elsewhere shows nothing.
MIN_TELLING_BYTES = 64


class Tag(NamedTuple):
    """An annotated tag that bears one of the study's names."""

    name: str  # the name of its ref
    oid: str
    stated_name: str  # the name inside it, which is what its signature covers
    commit: str
    parents: tuple[str, ...] | None  # of that commit; None if it was not fetched
    fingerprint: str
    tagger: str = ""
    # The known keys that made its signature, or None if it cannot be checked here.
    signed_by: frozenset[str] | None = frozenset()
    key_id: str = ""
    is_kept: bool = False  # it comes from the ledger, since a rewrite of history took its commit


class Token(NamedTuple):
    """A timestamp token in the ledger, checked against the tag that it should be for."""

    path: str
    state: TokenState
    time: int = 0
    authority: str = ""


class Event(NamedTuple):
    """A record, with what was found out about it."""

    record: Record
    fingerprint: str
    blob: str  # the record's git object
    manifest: Mapping[str, str] | None = None  # the digest of each path; None if it is unreadable
    study: StudyFile | None = None  # as registered then; None if it is unreadable
    tag: Tag | None = None  # only a tag that names this record
    # The commits that hold the record while no ancestor does: the tag's commit, and its copies
    # after a rebase or a squash.
    anchors: frozenset[str] = frozenset()
    tokens: tuple[Token, ...] = ()

    @property
    def kind(self) -> EventKind:
        """Return which of the events this is."""
        return self.record.event

    @property
    def name(self) -> str:
        """Return the name of the event's tag, by which people know the event."""
        return self.record.tag

    @property
    def registers(self) -> bool:
        """Return True for a freeze or an amendment, which bind the protocol alone."""
        return self.kind in (FREEZE, AMENDMENT)

    @property
    def seals(self) -> bool:
        """Return True for a seal or an unblinding, which bind the outcomes and the report too."""
        return self.kind in (SEAL, UNBLIND)

    @property
    def declares_rewrite(self) -> bool:
        """Return True for an amendment that follows a purge of history."""
        codes = [declared.code for declared in self.record.declares]
        return self.kind == AMENDMENT and "history-rewritten" in codes

    @property
    def commit(self) -> str:
        """Return the commit in which the event was made, or "" if its tag is not on that one."""
        if self.tag and self.tag.parents == (self.record.parent,):
            return self.tag.commit
        return ""

    @property
    def witness(self) -> Token | None:
        """Return the earliest timestamp of the event from a trusted authority."""
        trusted = [token for token in self.tokens if token.state == "trusted"]
        return min(trusted, key=lambda token: token.time, default=None)


def versions_of(events: Iterable[Event]) -> tuple[StudyFile, ...]:
    """Return the different study files that these events registered, the one in force last."""
    versions: dict[tuple[str, str], StudyFile] = {}
    for event in events:
        if event.study:
            identity = (event.study.path, event.study.text)
            versions.pop(identity, None)
            versions[identity] = event.study
    return tuple(versions.values())


class Introduction(NamedTuple):
    """A commit that holds, at an outcome path, content that none of its parents holds there."""

    commit: str
    path: str
    oid: str

    @property
    def version(self) -> tuple[str, str]:
        """Return the path and the object, which stay the same through a rebase or a squash."""
        return self.path, self.oid


class Run(NamedTuple):
    """A receipt of an analysis, on any ref."""

    path: str
    receipt: Receipt
    commit: str  # the commit that adds the receipt
    analysed: str  # the commit whose outcomes it read; "" if a rebase or a squash took that away


class Trust(NamedTuple):
    """What the auditor knows from outside the repository."""

    expect: tuple[str, ...] = ()  # fingerprints given with --expect
    pinned: AllowedKeys | None = None  # keys given with --signers
    known: Mapping[str, tuple[Window, ...]] = {}  # the auditor's own allowed signers
    # The hashes of the beacon's chains whose keys count. None for the author's own commands.
    chains: frozenset[str] | None = None


class Evidence(NamedTuple):
    """The shape of one study.

    In `history` and `files`, the pointer of an external outcome appears at the outcome's own path.
    """

    id: str
    revision: str
    history: History
    files: Mapping[str, Files]  # of the revision and of each tag's commit, where they are readable
    events: tuple[Event, ...] = ()  # those on any ref, in the order of their numbers
    tags: tuple[Tag, ...] = ()
    # Every registered study file, and then the one that is about to be registered, if any.
    versions: tuple[StudyFile, ...] = ()
    introductions: tuple[Introduction, ...] = ()
    pointers: Mapping[str, Pointer] = {}  # those in `files`, by the names that they have there
    releases: tuple[Release, ...] = ()  # only those that their custodian signed
    draw: Draw | None = None
    receipts: Mapping[str, Receipt] = {}  # those at the revision, by path
    runs: tuple[Run, ...] = ()  # in the order of their numbers
    maskings: Mapping[str, str] = {}  # each note that `mask` used the vault, with its commit
    unblindings: tuple[Unblinding, ...] = ()  # those that were noted as undone
    not_data: frozenset[str] = frozenset()  # paths that an amendment took out of the outcomes
    others: Mapping[str, tuple[Event, ...]] = {}  # the repository's other studies
    beacon: BeaconEvidence = BeaconEvidence()
    collection: RunsEvidence = RunsEvidence()
    allocation: AllocationEvidence = AllocationEvidence()
    trust: Trust = Trust()
    defects: tuple[Finding, ...] = ()  # the ledger files that could not be read, and why
    absent: frozenset[str] = frozenset()  # git objects that were needed and are not here

    @property
    def current(self) -> Files:
        """Return the study's files at the audited revision."""
        return self.files.get(self.revision, {})

    def is_outcome(self, path: str) -> bool:
        """Return True if any version of the study file makes this path an outcome."""
        return any(version.is_outcome(path) for version in self.versions)

    def is_frozen(self, path: str) -> bool:
        """Return True if any version of the study file freezes this path."""
        return any(version.is_frozen(path) for version in self.versions)

    def hides_outcomes(self, link: str) -> bool:
        """Return True if outcomes of any version could lie behind a link at this path."""
        return any(version.hides_outcomes(link) for version in self.versions)

    def hides_files(self, link: str) -> bool:
        """Return True if a frozen file or a report could lie behind a link at this path."""
        return any(version.hides_files(link) for version in self.versions)


class Search(NamedTuple):
    """A search for outcomes among all the files, at any path, that came before one event."""

    event: Event
    # Where history steps from a commit that holds the event to one that does not: the commit,
    # and the position of that parent.
    boundary: frozenset[tuple[str, int]]
    # Commits on other refs that lack the event are searched too, if they are dated up to this.
    others_until: int | None = None


class ContentRequest(NamedTuple):
    """What the rules need to know about the content of files."""

    digests: frozenset[str] = frozenset()  # the objects to hash
    versions: tuple[tuple[str, str], ...] = ()  # old and new objects to compare, the oldest first
    sought: frozenset[str] = frozenset()  # the outcome objects to search for
    searches: tuple[Search, ...] = ()  # the earliest first
    prose: frozenset[str] = frozenset()  # the objects whose words to hash
    code: frozenset[str] = frozenset()  # the objects in which to find the names of files


class Earlier(NamedTuple):
    """An outcome's content, as it was found before an event."""

    number: int  # of the first event that it preceded
    paths: frozenset[str]  # where it lay
    size: int


class Content(NamedTuple):
    """The answer to a `ContentRequest`."""

    digests: Mapping[str, str] = {}  # the SHA-256 that each object stands for, or UNKNOWN
    growth: Mapping[tuple[str, str], Growth] = {}
    earlier: Mapping[str, Earlier] = {}  # those of the sought objects that were found
    # By the number of the freeze or an early amendment, the tables before it, each with a path.
    earlier_tables: Mapping[int, Mapping[str, str]] = {}
    words: Mapping[str, str] = {}  # the digest of each prose object's words, white space aside
    file_names: Mapping[str, frozenset[str]] = {}  # what each object of code may open
    pointers: Mapping[str, Pointer] = {}  # every pointer that was read, earlier versions too
    defects: tuple[Finding, ...] = ()
    absent: frozenset[str] = frozenset()

    def differs(self, oid: str, digest: str) -> bool:
        """Return True if the object is here, and stands for other content than this digest."""
        return self.digests[oid] not in (digest, UNKNOWN)
