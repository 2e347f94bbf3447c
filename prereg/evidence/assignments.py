"""Finds a study's assignments, losses, secrets and code breaks, on every ref."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from prereg.collection.assignment_files import NamedBatch, read_batch
from prereg.collection.series import series_of
from prereg.evidence.activity import EverAdded
from prereg.evidence.survey import Survey
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.allocation import (
    ASSIGNMENTS,
    CODE_BREAKS,
    KIT_LISTS,
    LOSSES,
    LOST_SECRETS,
    SECRETS,
    AllocationEvidence,
    FiledBatch,
    FiledEvent,
    FiledSecret,
    LostSecret,
    UnitEvent,
)
from prereg.model.evidence import Evidence
from prereg.model.findings import FETCH_OBJECTS, finding
from prereg.model.ledger import ledger_path

Value = TypeVar("Value")

_SECRET_FILE = re.compile(rb"[0-9a-f]{64}\n")


class _Folders:
    """Reads the folders of one study's ledger, and notes the objects that are not here."""

    def __init__(self, study: str, files: EverAdded) -> None:
        self._study = study
        self._files = files
        self.absent: set[str] = set()

    def read(
        self, folder: str, read: Callable[[bytes], Value], known: dict[str, Value] | None = None
    ) -> Iterator[tuple[str, str, Value]]:
        """Yield the path, the first commit and the value of each file that was ever there."""
        return self._files.read(ledger_path(self._study, folder), read, self.absent, known)

    def unit_events(self, folder: str) -> tuple[FiledEvent, ...]:
        """Return the losses or the code breaks, the earliest first."""
        files = self.read(folder, partial(records.read_as, kind=UnitEvent))
        events = [FiledEvent(*file) for file in files]
        return tuple(sorted(events, key=lambda filed: (filed.event.time, filed.path)))


def read_allocation(survey: Survey, evidence: Evidence, files: EverAdded) -> AllocationEvidence:
    """Return what the ledger holds about the allocation, without computing any of it again."""
    folders = _Folders(evidence.id, files)
    found = AllocationEvidence(series=series_of(evidence.events))
    if evidence.draw:
        found = found._replace(code_breaks=folders.unit_events(CODE_BREAKS))
    if found.series:
        known = survey.memory.recall("assignments", dict[str, NamedBatch | None], {})
        found = _with_batches(found, folders.read(ASSIGNMENTS, _batch_in, known), evidence.id)
        found = found._replace(
            losses=folders.unit_events(LOSSES),
            kit_lists=len(list(folders.read(KIT_LISTS, bytes))),
            revealed=_revealed(folders),
            lost_secrets=_lost_secrets(folders),
        )
    if folders.absent:
        message = f"{len(folders.absent)} file(s) about the allocation were not fetched"
        found = found._replace(defects=(finding("history-shallow", message, hint=FETCH_OBJECTS),))
    return found


def _batch_in(data: bytes) -> NamedBatch | None:
    try:
        return read_batch(data)
    except ValueError:
        return None


def _with_batches(
    found: AllocationEvidence, files: Iterable[tuple[str, str, NamedBatch | None]], study: str
) -> AllocationEvidence:
    batches = []
    malformed = []
    for path, commit, named in files:
        if named is None:
            malformed.append(path)
            continue
        batch, names = named
        is_named_rightly = path.removeprefix(ledger_path(study)) in names
        if is_named_rightly and batch.sequence <= len(found.series):
            batches.append(FiledBatch(path, commit, batch))
        else:
            malformed.append(path)
    batches.sort(key=lambda filed: (filed.batch.time, filed.path))
    return found._replace(batches=tuple(batches), malformed=tuple(malformed))


def _revealed(folders: _Folders) -> dict[str, FiledSecret]:
    revealed = {}
    for path, commit, data in folders.read(SECRETS, bytes):
        commitment = path.rpartition("/")[2].removesuffix(".txt")
        is_sound = sha256(data) == commitment and _SECRET_FILE.fullmatch(data)
        revealed[commitment] = FiledSecret(path, commit, data.decode().strip() if is_sound else "")
    return revealed


def _lost_secrets(folders: _Folders) -> dict[str, FiledSecret]:
    files = folders.read(LOST_SECRETS, partial(records.read_as, kind=LostSecret))
    return {lost.commitment: FiledSecret(path, commit) for path, commit, lost in files}
