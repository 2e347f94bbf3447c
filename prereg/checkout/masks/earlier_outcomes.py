"""Finds the outcomes that were masked before, with which a new table must agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prereg import tables
from prereg.blinding import labels
from prereg.blinding.concealment import Masked
from prereg.blinding.mapping import Key
from prereg.blinding.remasking import rows_lost
from prereg.checkout.outside_git.external import external_files, external_root
from prereg.checkout.uncommitted import outcomes_on_disk
from prereg.checkout.workspace import Workspace
from prereg.git.spelling import file_at, respelled
from prereg.model.errors import TableError
from prereg.model.evidence import EXTERNAL, Evidence
from prereg.model.history import Entry
from prereg.model.study_file import StudyFile
from prereg.tables import Table

# So that masking costs no more as the study grows, only its latest outcomes are read.
_MOST_FILES = 64
_MOST_BYTES = 2**22
_LEAST_ROWS_OF_A_VERSION = 4  # fewer rows recur by chance


class Stored(NamedTuple):
    """An outcome table as it is on disk, or else as it was committed."""

    path: str
    data: bytes


class Outcomes(NamedTuple):
    """Some of a study's outcome tables."""

    present: list[Stored]  # oldest first
    removed: list[Stored]  # committed, but deleted or emptied since, as a shell's `>` does


def other_outcomes(
    workspace: Workspace, evidence: Evidence, study: StudyFile, besides: Sequence[Path]
) -> Outcomes:
    """Return the latest outcome tables, without the files in `besides`."""
    repo = workspace.repo
    in_git = respelled(repo.root, outcomes_on_disk(repo.root, study), evidence.current)
    files = {path: file_at(repo.root, path) for path in in_git}
    for path in external_files(repo, study):
        files[path] = external_root(repo) / path
    latest = list(_latest(study, files, besides))[::-1]
    emptied = {stored.path for stored in latest if not stored.data}

    removed: dict[str, Entry] = {}
    for path, entry in evidence.current.items():
        is_gone = path not in files or path in emptied
        is_in_git = not entry.oid.startswith(EXTERNAL) and not entry.is_link
        if is_gone and is_in_git and _is_data_table(study, path) and len(removed) < _MOST_FILES:
            removed[path] = entry
    committed = workspace.read(removed) if removed else {}
    return Outcomes(latest, [Stored(path, data) for path, data in committed.items()])


def _is_data_table(study: StudyFile, path: str) -> bool:
    return tables.is_table(path) and study.is_data(path)


def _latest(study: StudyFile, files: dict[str, Path], besides: Sequence[Path]) -> Iterator[Stored]:
    statuses = {}
    for path, file in files.items():
        if _is_data_table(study, path):
            with suppress(OSError):
                statuses[path] = file.stat()
    skipped = [file.resolve() for file in besides]
    room = _MOST_BYTES
    for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns)[:_MOST_FILES]:
        if statuses[path].st_size <= room and files[path].resolve() not in skipped:
            room -= statuses[path].st_size
            with suppress(OSError):
                yield Stored(path, files[path].read_bytes())


def unmasked(stored: Stored, study: StudyFile, key: Key) -> Masked | None:
    """Return a table with its true labels beside it, or None if it is no masked table."""
    assert study.blinding
    try:
        table = tables.read(stored.data, stored.path, expect=labels.columns_needed(study.blinding))
        return Masked(table, labels.with_true_labels(table, study.blinding, key))
    except TableError:
        return None


def all_unmasked(outcomes: Sequence[Stored], study: StudyFile, key: Key) -> list[Masked]:
    """Return those of the outcomes that are masked tables."""
    candidates = [unmasked(stored, study, key) for stored in outcomes]
    return [masked for masked in candidates if masked]


def earlier_version(table: Table, others: Sequence[Masked]) -> Masked | None:
    """Return the longest of the other tables, if all its rows are among this one's.

    That is last week's export under last week's name.
    """
    fitting = []
    for other in others:
        has_the_columns = all(map(table.has, other.stored.columns))
        if has_the_columns and _LEAST_ROWS_OF_A_VERSION <= len(other.true) <= len(table):
            fitting.append(other)
    longest = max(fitting, key=lambda other: len(other.true), default=None)
    if longest and not rows_lost(longest.true, table):
        return longest
    return None
