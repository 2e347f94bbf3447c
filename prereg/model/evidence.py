"""Everything that the rules may know about one study, as plain values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prereg.model.findings import Finding
from prereg.model.history import Files, History
from prereg.model.ledger import RECORD_NAME, Draw, Pointer, Receipt, Record, Release
from prereg.model.study_file import StudyFile

# How a later version of an outcome relates to an earlier one.
APPENDED, INTERLEAVED, REWRITTEN, UNKNOWN = "appended", "interleaved", "rewritten", "unknown"
EXTERNAL = "external:"  # before a pointer's object name, so that no ordinary file can pass for one


class Tag(NamedTuple):
    """An annotated tag that bears one of the study's names."""

    name: str
    oid: str
    stated_name: str
    commit: str
    parents: tuple[str, ...] | None  # of that commit; None if it was not fetched
    fingerprint: str
    tagger: str = ""
    signed_by: frozenset[str] | None = (
        frozenset()
    )  # known keys that made its signature; None if it cannot be checked
    key_id: str = ""


class Token(NamedTuple):
    path: str
    state: str  # "trusted", "untrusted" or "invalid"
    time: int = 0
    authority: str = ""


class Event(NamedTuple):
    record: Record
    fingerprint: str
    blob: str  # the record's git object
    manifest: Mapping[str, str] | None = None  # path -> SHA-256; None if it could not be read
    study: StudyFile | None = None  # as registered then; None if it could not be read
    tag: Tag | None = None  # only a tag that names this record
    anchors: frozenset[str] = frozenset()
    tokens: tuple[Token, ...] = ()


def versions_of(events: Iterable[Event]) -> tuple[StudyFile, ...]:
    """The different study files that these events registered, the one in force last."""
    newest_first = {
        (one.study.path, one.study.text): one.study for one in reversed(list(events)) if one.study
    }
    return tuple(reversed(newest_first.values()))


class Introduction(NamedTuple):
    commit: str
    path: str
    oid: str


class Trust(NamedTuple):
    """What the auditor knows from outside the repository."""

    expect: tuple[str, ...] = ()
    pinned: frozenset[str] | None = None  # --signers
    known: frozenset[str] = frozenset()  # the auditor's own allowed signers


class Evidence(NamedTuple):
    """In `history` and `files`, an external outcome's pointer appears at the outcome's own path."""

    id: str
    revision: str
    history: History
    files: Mapping[str, Files]  # of the revision and of each tag's commit, where they could be read
    events: tuple[Event, ...] = ()
    tags: tuple[Tag, ...] = ()
    versions: tuple[
        StudyFile, ...
    ] = ()  # every registered study file, then one about to be registered
    introductions: tuple[Introduction, ...] = ()
    digests: Mapping[
        str, str
    ] = {}  # git object -> SHA-256 of the content that it stands for, or UNKNOWN
    growth: Mapping[tuple[str, str], str] = {}  # (old object, new object) -> how they relate
    earlier: Mapping[
        str, int
    ] = {}  # outcome object -> number of the first event whose history had it at some path
    pointers: Mapping[str, Pointer] = {}  # by the name under which `history` and `files` list them
    releases: tuple[Release, ...] = ()  # only those that their custodian signed
    draw: Draw | None = None
    receipts: Mapping[str, Receipt] = {}
    others: Mapping[str, tuple[Event, ...]] = {}  # the repository's other studies
    defects: tuple[Finding, ...] = ()  # what could not be read, and why
    trust: Trust = Trust()

    @property
    def current(self) -> Files:
        return self.files.get(self.revision, {})

    @property
    def lacks_a_record(self) -> bool:
        """One was not fetched or is in a newer format, so nobody here knows what it says."""
        names = (one.path.rpartition("/")[2] for one in self.defects if one.verdict == "incomplete")
        return any(map(RECORD_NAME.fullmatch, names))

    def differs(self, oid: str, digest: str) -> bool:
        """False also for an object that is not here; `defects` reports that."""
        return self.digests[oid] not in (digest, UNKNOWN)

    def is_outcome(self, path: str) -> bool:
        return any(version.is_outcome(path) for version in self.versions)

    def is_frozen(self, path: str) -> bool:
        return any(version.is_frozen(path) for version in self.versions)

    def hides_outcomes(self, link: str) -> bool:
        return any(version.hides_outcomes(link) for version in self.versions)
