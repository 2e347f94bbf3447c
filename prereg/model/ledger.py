"""What the ledger holds, and the names under which it holds it."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from prereg.model.study_file import LEDGER

FORMAT = 1
FREEZE, AMENDMENT, SEAL, UNBLIND = EVENTS = ("freeze", "amendment", "seal", "unblind")
MAPPING = "mapping.json"
RECORD_NAME = re.compile(rf"(\d{{3,6}})-({'|'.join(EVENTS)})\.toml")
TAG_NAME = re.compile(r"(.+)-(?:preregistered|amendment-[1-9]\d*|sealed(?:-[1-9]\d*)?|unblinded)")


class Declaration(NamedTuple):
    code: str
    path: str
    content: str
    message: str


class Record(NamedTuple):
    study: str
    study_file: str
    event: str
    number: int
    tag: str
    time: int  # author-stated, in seconds since 1970
    parent: str  # the commit that it was made on, so its fingerprint pins all earlier history
    previous: str
    manifest: str
    signers: tuple[str, ...]
    commitment: str = ""
    attachments: Mapping[
        str, str
    ] = {}  # ledger files new since the previous record, with their digests
    reason: str = ""
    outcomes_existed: bool = False
    new_signer: bool = False
    declares: tuple[Declaration, ...] = ()
    follows: Mapping[str, str] = {}  # earlier study -> its fingerprint
    plan: Mapping[str, Any] = {}

    @property
    def stem(self) -> str:
        return f"{self.number:03}-{self.event}"

    @property
    def path(self) -> str:
        return ledger_path(self.study, self.stem + ".toml")

    @property
    def manifest_path(self) -> str:
        return ledger_path(self.study, self.stem + ".sha256")


class Draw(NamedTuple):
    """The public trace of `blind`."""

    commitment: str
    drawn_by: str
    design: Mapping[str, Any]
    codes: Mapping[str, Sequence[str]]


class Receipt(NamedTuple):
    """One run of the analysis."""

    number: int
    time: int
    commit: str
    labels: str  # "dummy", "true", or "open" in a study without blinding
    seed: str  # of the dummy labels
    inputs: str  # digest of the manifest of the frozen files and outcomes
    environment: Mapping[str, str]
    outputs: Mapping[str, str]


class Pointer(NamedTuple):
    """Stands in the ledger for an outcome whose bytes stay out of git."""

    sha256: str
    size: int
    extends: Mapping[
        str, int
    ] = {}  # digest and size of each earlier version that this one only appends to


class Release(NamedTuple):
    """A custodian's statement that they gave up their share for one seal."""

    study: str
    commitment: str
    seal: str
    first_seal: str  # the first for which they released it; from then on the share was out
    custodian: str


def ledger_path(study: str, name: str = "") -> str:
    return f"{LEDGER}/{study}/{name}"


def pointer_path(study: str, outcome: str) -> str:
    return ledger_path(study, f"external/{outcome}.digest")


def pointed_outcome(study: str, path: str) -> str:
    """The outcome that this pointer stands for, or "" if the path is no pointer."""
    prefix = ledger_path(study, "external/")
    return (
        path[len(prefix) :].removesuffix(".digest")
        if path.startswith(prefix) and path.endswith(".digest")
        else ""
    )


def tag_name(study: str, event: str, earlier: Sequence[str]) -> str:
    """The tag of an event, given the kinds of the events before it."""
    count = earlier.count(event) + 1
    suffixes = {
        FREEZE: "preregistered",
        AMENDMENT: f"amendment-{count}",
        SEAL: "sealed" if count == 1 else f"sealed-{count}",
        UNBLIND: "unblinded",
    }
    return f"{study}-{suffixes[event]}"


def stage(events: Sequence[str]) -> str:
    if not events:
        return "draft"
    return "unblinded" if UNBLIND in events else "sealed" if events[-1] == SEAL else "frozen"


def timing_after(events: Sequence[str], outcomes_existed: bool) -> str:
    """Of an amendment that follows events of these kinds."""
    if UNBLIND in events:
        return "after-unblinding"
    return (
        "after-sealing"
        if SEAL in events
        else "after-outcomes"
        if outcomes_existed
        else "before-outcomes"
    )


def last_run(receipts: Mapping[str, Receipt]) -> Receipt | None:
    return max(receipts.values(), key=lambda receipt: (receipt.number, receipt.time), default=None)


def iso_time(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def storable(text: str) -> str:
    """TOML holds only Unicode, so a path's byte that is not UTF-8 is stored as an escape."""
    return text.encode("utf-8", "backslashreplace").decode()
