"""The gate for a copy without history: a shallow clone, or a folder with no `.git`.

The expected fingerprint is all that is trusted. It is the digest of a record, which holds the
digest of a manifest, which holds that of each frozen file.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.copy_files import compare_frozen_files
from prereg.checkout.gate import refuse_on
from prereg.evidence.ledgers import Ledgers, study_of_record, unusable
from prereg.git.loose_files import LooseFiles
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.ledger.manifests import read_manifest, sha256
from prereg.ledger.records import read_record
from prereg.model.copy_check import CopyCheck
from prereg.model.errors import Refused, UsageError
from prereg.model.findings import finding
from prereg.model.ledger import RECORD_NAME, WITHDRAWAL, Record
from prereg.model.study_file import LEDGER

_NEEDS_HISTORY = (
    "signatures and timestamps",
    "the outcomes, and their order after the freeze",
    "the environment's files",
    "any later amendment, seal or withdrawal that this copy lacks",
)


class Copy(NamedTuple):
    """The folder that holds a study."""

    root: Path
    repo: Repository | None
    has_history: bool


def whole_fingerprint(text: str) -> str:
    """Return a fingerprint as the ledger spells it, or raise an error if the text is none."""
    fingerprint = text.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{64}", fingerprint):
        hint = "give all of its 64 hexadecimal digits"
        raise UsageError("--expect takes a whole fingerprint", hint)
    return fingerprint


def copy_around(path: Path) -> Copy:
    """Return the nearest folder, from this one upwards, that has a repository or a ledger."""
    start = path.resolve()
    if not start.is_dir():
        raise UsageError(f"{path} is not a folder", "name the folder of the study")
    for folder in (start, *start.parents):
        if (folder / ".git").exists():
            repo = Repository(folder)
            return Copy(repo.root, repo, has_history=not repo.is_shallow())
        if _records_on_disk(folder):
            return Copy(folder, None, has_history=False)
    hint = f"copy the study's {LEDGER} folder too"
    raise Refused(f"there is no ledger in {start} or above it", hint, code="not-frozen")


def _records_on_disk(root: Path) -> dict[str, bytes]:
    """Return the bytes of every study's records, by their paths."""
    records = {}
    for file in sorted(root.glob(f"{LEDGER}/*/*.toml")):
        path = file.relative_to(root).as_posix()
        if study_of_record(path):
            records[path] = file.read_bytes()
    return records


def study_with(root: Path, fingerprint: str) -> str | None:
    """Return the study that has a record with this fingerprint on disk, if there is one."""
    for path, data in _records_on_disk(root).items():
        if sha256(data) == fingerprint:
            return study_of_record(path)
    return None


def no_such_record(study: str | None, fingerprint: str) -> Refused:
    """Return the refusal for a fingerprint that is not in the ledger."""
    whose = f" of study {study}" if study else ""
    message = f"no record{whose} has the fingerprint {fingerprint}"
    hint = "check the fingerprint, and that this copy is up to date"
    mismatch = finding("fingerprint-mismatch", message, hint=hint)
    return Refused("this is not the expected study", code=mismatch.code, findings=[mismatch])


def superseded(study: str, later: str) -> Refused:
    """Return the refusal for an expected record that is not the last. `later` names that one."""
    return Refused(
        f"study {study} has a later record than the expected one: {later}",
        "if the work is to go on, expect the last fingerprint that `prereg verify` shows "
        "in a whole clone",
        code="fingerprint-mismatch",
    )


def _refuse_later_records(expected: Record, paths: Iterable[str]) -> None:
    """Refuse if one of these records follows the expected one, or is its rival."""
    later = []
    for path in set(paths) - {expected.path}:
        named = RECORD_NAME.fullmatch(path.rpartition("/")[2])
        if named and study_of_record(path) == expected.study and int(named[1]) >= expected.number:
            later.append((int(named[1]), named[2], path))
    kinds = [expected.event, *(kind for _, kind, _ in later)]
    if WITHDRAWAL in kinds:
        hint = "register a new study, under a new id"
        raise Refused(f"study {expected.study} was withdrawn", hint, code="withdrawn")
    if later:
        _, _, path = max(later)
        raise superseded(expected.study, path)


def gate_copy(copy: Copy, study: str | None, fingerprint: str) -> CopyCheck:
    """Refuse unless the expected record is the last here, and its frozen files are on disk."""
    # 1. Find the record, and those that it follows.
    on_disk = _records_on_disk(copy.root)
    chain = _chain_to(fingerprint, on_disk)
    if not chain or study not in (None, chain[-1].study):
        raise no_such_record(study, fingerprint)
    record = chain[-1]

    # 2. No record may follow it, on disk or in what git has here.
    _refuse_later_records(record, [*on_disk, *_records_in_git(copy.repo, record.study)])

    # 3. Compare the files with its manifest.
    manifest = _manifest_of(copy.root, record)
    links: set[str] = set()
    for earlier in chain:
        links.update(each.path for each in earlier.declares if each.code == "path-opaque")
    files = LooseFiles(copy.root, copy.repo)
    compared = compare_frozen_files(copy.root, files, record, manifest, links)
    refuse_on(compared.findings, f"the protocol of study {record.study} has changed")

    not_checked = (*_NEEDS_HISTORY, *compared.not_checked)
    return CopyCheck(record.study, record.tag, fingerprint, compared.checked, not_checked)


def _chain_to(fingerprint: str, on_disk: Mapping[str, bytes]) -> list[Record]:
    """Return the records from the freeze to this one, or none if this one is not here."""
    paths = {sha256(data): path for path, data in on_disk.items()}
    chain: list[Record] = []
    while fingerprint in paths:
        path = paths[fingerprint]
        try:
            chain.insert(0, read_record(on_disk[path]))
        except ValueError as error:
            raise _unusable(path, error) from None
        fingerprint = chain[0].previous
    if chain and fingerprint:
        raise _unusable(chain[0].path, ValueError("the record before it is gone, or was changed"))
    return chain


def _records_in_git(repo: Repository | None, study: str) -> list[str]:
    """Return the paths of the study's records at HEAD and at its tags."""
    if repo is None:
        return []
    with Objects(repo) as objects:
        ledger = Ledgers(objects, repo.refs(), repo.head()).of(study)
    paths = [event.record.path for event in ledger.events]
    return paths + [defect.path for defect in ledger.defects]


def _manifest_of(root: Path, record: Record) -> dict[str, str]:
    file = root / record.manifest_path
    data = file.read_bytes() if file.is_file() else b""
    try:
        if sha256(data) != record.manifest:
            raise ValueError("its manifest is gone, or is not the one that it names")
        return read_manifest(data)
    except ValueError as error:
        raise _unusable(record.path, error) from None


def _unusable(path: str, error: ValueError) -> Refused:
    defect = unusable(path, error)
    return Refused("the ledger cannot be read", code=defect.code, findings=[defect])
