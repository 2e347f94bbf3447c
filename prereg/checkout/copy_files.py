"""Compares the frozen files on disk with a manifest, where no commit is at hand."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.uncommitted import pathspecs, some
from prereg.git import worktree
from prereg.git.lfs import lfs_content
from prereg.git.loose_files import LooseFiles
from prereg.git.spelling import file_at, respelled, spelled_on_disk
from prereg.model.findings import Finding, finding
from prereg.model.ledger import Record
from prereg.model.study_file import StudyFile
from prereg.studyfile.parse import parse_study

_MAX_POINTER_BYTES = 1024


class Compared(NamedTuple):
    """How the files on disk stand to the manifest."""

    findings: list[Finding]
    checked: int = 0
    not_checked: tuple[str, ...] = ()


def compare_frozen_files(
    root: Path,
    files: LooseFiles,
    record: Record,
    manifest: Mapping[str, str],
    links: Collection[str],
) -> Compared:
    """Find each frozen file that is changed, missing or new. `links` are the declared ones."""
    # 1. The study file says which files are frozen, so it is checked before it is read.
    path = record.study_file
    fault = _fault_in(root, files, path, manifest.get(path, ""))
    if fault:
        return Compared([_changed(record, path, fault)])
    study = parse_study(path, file_at(root, path).read_bytes())
    external_root = Path(os.environ.get("PREREG_EXTERNAL") or root)

    # 2. Check each file that the manifest lists. That of a seal lists outcomes too.
    frozen = {path: digest for path, digest in manifest.items() if study.is_frozen(path)}
    faults = {}
    absent = []
    for path, digest in frozen.items():
        if study.is_external_input(path):
            file = file_at(external_root, path)
            if not file.exists():
                absent.append(path)
            elif _digest_of(file) != digest:
                faults[path] = "changed"
        elif _is_pointer_to(file_at(root, path), digest):
            absent.append(path)
        elif fault := _fault_in(root, files, path, digest):
            faults[path] = fault

    # 3. Look for files that it does not list.
    for path in _added(root, external_root, files, study, frozen):
        if not any(f"{path}/".startswith(f"{link}/") for link in links):
            faults[path] = "new"

    not_checked = []
    if absent:
        not_checked.append(f"external or LFS files whose content is not here: {some(absent)}")
    if links:
        not_checked.append(f"what lies behind the declared links: {some(sorted(links))}")
    findings = [_changed(record, path, fault) for path, fault in sorted(faults.items())]
    return Compared(findings, len(frozen) - len(absent), tuple(not_checked))


def _fault_in(root: Path, files: LooseFiles, path: str, digest: str) -> str:
    """Return "missing" or "changed", or "" if git would store the file with this digest."""
    path = spelled_on_disk(root, path)
    file = root / path
    if not os.path.lexists(file):
        return "missing"
    if file.is_symlink() or not file.is_file():
        return "changed"
    is_same = _digest_of(file) == digest or files.stored_digest(path) == digest
    return "" if is_same else "changed"


def _is_pointer_to(file: Path, digest: str) -> bool:
    """Return True if LFS has left its pointer in place of the content with this digest."""
    if not file.is_file() or file.stat().st_size > _MAX_POINTER_BYTES:
        return False
    content = lfs_content(file.read_bytes())
    return content is not None and content.sha256 == digest


def _added(
    root: Path, external_root: Path, files: LooseFiles, study: StudyFile, known: Collection[str]
) -> list[str]:
    """Return the new files at frozen paths. One that git ignores counts only if it is external."""

    def may_hold(folder: str) -> bool:
        return study.protocol.may_hold(folder) or study.inputs.may_hold(folder)

    def new_under(folder: Path) -> list[str]:
        paths = respelled(folder, worktree.on_disk(folder, may_hold, follow_links=True), known)
        return [path for path in paths if study.is_frozen(path) and path not in known]

    added = [path for path in new_under(root) if not study.is_external_input(path)]
    if added:
        ignored = files.ignored(pathspecs([study.protocol, study.inputs]))
        added = [path for path in added if ignored.isdisjoint(_with_folders(path))]
    if study.external and external_root.is_dir():
        added += filter(study.is_external_input, new_under(external_root))
    return added


def _with_folders(path: str) -> list[str]:
    """Return a path and the folders above it, as git may list an ignored link or repository."""
    names = [path]
    for folder in Path(path).parents:
        names += [folder.as_posix(), f"{folder.as_posix()}/"]
    return names


def _digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _changed(record: Record, path: str, fault: str) -> Finding:
    message = f"{path} is {fault} since {record.tag}"
    hint = "make this copy again from the registered commit, or amend in a whole clone"
    return finding("protocol-changed", message, path=path, hint=hint)
