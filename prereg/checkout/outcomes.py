"""Checks and reads the committed outcomes, as an analysis or a seal needs them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from prereg.checkout.gate import refuse_on
from prereg.checkout.outside_git import dvc, external
from prereg.checkout.uncommitted import changed_outcomes, some
from prereg.checkout.workspace import Workspace
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.git.spelling import spelled_otherwise
from prereg.ledger.manifests import sha256
from prereg.model.errors import Refused, Unavailable
from prereg.model.evidence import EXTERNAL, Evidence
from prereg.model.history import Files
from prereg.model.ledger import Pointer
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case

MAX_READ_BYTES = 2**33


class KeptElsewhere(Unavailable):
    """An external or LFS file is not on this machine, as is usual for a reader."""


def committed_outcomes(evidence: Evidence, study: StudyFile) -> list[str]:
    """Return the paths of the outcomes at the revision, with the recorded external ones."""
    return [path for path in evidence.current if study.is_outcome(path)]


def require_committed(
    workspace: Workspace, case: Case, study: StudyFile, progress: external.Progress
) -> list[str]:
    """Refuse unless there are outcomes, and those here are the committed ones and leak nothing.

    Return the recorded external outcomes that are not on this machine.
    """
    if not case.standing.is_sealed:
        dvc.refuse_unbound(workspace.repo, study, case.evidence.current)
    _refuse_uncommitted(workspace.repo, case.evidence, study)
    committed = committed_outcomes(case.evidence, study)
    if not committed:
        message = f"study {study.id} has no outcomes yet"
        raise Refused(message, "collect and commit them first", code="no-outcomes")

    comparison = external.check_recorded(workspace.repo, case.evidence, progress)
    refuse_on(comparison.differing, "some external outcomes are not the recorded ones")

    if case.standing.is_blind and not case.standing.is_sealed:
        from prereg.checkout.leak_search import refuse_leaks

        absent = set(comparison.absent)
        present = [path for path in committed if path not in absent]
        current = case.evidence.current
        clean = {path for path in present if (path, current[path].oid) in case.exposures.clean}
        refuse_leaks(workspace, study, present, clean)
    return comparison.absent


def _refuse_uncommitted(repo: Repository, evidence: Evidence, study: StudyFile) -> None:
    changed = changed_outcomes(repo, evidence, study)
    if changed:
        raise Refused(
            f"some outcomes are not committed: {some(changed)}",
            "commit them (`git add --force` if git ignores them), "
            "or list them under `external` and amend",
            code="outcomes-uncommitted",
        )
    unrecorded = external.unrecorded_files(repo, evidence, study)
    if unrecorded:
        message = f"some outcomes are not recorded: {some(unrecorded)}"
        raise Refused(message, "run `prereg record`", code="outcomes-uncommitted")


def contents(objects: Objects, evidence: Evidence, files: Files) -> Iterator[tuple[str, bytes]]:
    """Yield each path with the bytes that are bound, whether git, LFS or a folder keeps them."""
    pointers = external.recorded(evidence, files)
    root = external.external_root(objects.repo)
    spellings = spelled_otherwise(root, pointers, known=pointers)
    in_git = [entry.oid for path, entry in files.items() if not entry.oid.startswith(EXTERNAL)]
    blobs = objects.blobs(in_git, MAX_READ_BYTES)
    for path, entry in sorted(files.items()):
        if entry.oid.startswith(EXTERNAL):
            file = root / spellings.get(path, path)
            data = _read_external(file, pointers[path]) if path in pointers else None
            hint = "put the recorded file there, or set PREREG_EXTERNAL"
        else:
            data = _through_lfs(objects.repo, blobs.get(entry.oid))
            hint = "fetch it: `git lfs fetch --all`, or clone again without --filter"
        if data is None:
            is_kept_elsewhere = entry.oid.startswith(EXTERNAL) or entry.oid in blobs
            error = KeptElsewhere if is_kept_elsewhere else Unavailable
            raise error(f"the content of {path} is not on this machine", hint)
        yield path, data


def _read_external(file: Path, pointer: Pointer) -> bytes | None:
    """Return the recorded bytes, or None if the file does not hold them."""
    if not file.is_file() or file.stat().st_size < pointer.size:
        return None
    with file.open("rb") as stream:
        data = stream.read(pointer.size)  # An earlier version of a file that grew is its beginning.
    return data if sha256(data) == pointer.sha256 else None


def _through_lfs(repo: Repository, blob: bytes | None) -> bytes | None:
    """Return the content that a blob stands for, or None if that is not on this machine."""
    lfs_pointer = lfs_content(blob) if blob else None
    if lfs_pointer:
        return read_from_lfs(repo, lfs_pointer)
    return blob
