"""Finds the outcomes whose bytes stay out of git, and checks that they are the recorded ones."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.model.evidence import Evidence
from prereg.model.findings import Finding, finding
from prereg.model.history import Files
from prereg.model.ledger import Pointer
from prereg.model.study_file import StudyFile

if TYPE_CHECKING:
    from prereg.checkout.hashing import Hashed

# It is given the bytes done and the bytes in all, from several threads.
Progress = Callable[[int, int], None]


class Comparison(NamedTuple):
    """How the files on this machine compare with the recorded ones."""

    differing: list[Finding]
    absent: list[str]


def no_progress(done: int, total: int) -> None:
    """Show nothing."""


def external_root(repo: Repository) -> Path:
    """Return the folder, laid out like the repository, that holds the external outcomes."""
    return Path(os.environ.get("PREREG_EXTERNAL") or repo.root).resolve()


def external_files(repo: Repository, study: StudyFile) -> list[str]:
    """Return the paths of the study's external outcomes that are on this machine."""
    root = external_root(repo)
    if not study.external or not root.is_dir():
        return []
    candidates = worktree.on_disk(root, study.external.may_hold, follow_links=True)
    paths = [path for path in candidates if study.is_external(path)]
    return list(_sizes_of_plain_files(root, paths))


def unrecorded_files(repo: Repository, evidence: Evidence, study: StudyFile) -> list[str]:
    """Return the external outcomes on this machine that have no pointer yet."""
    return [path for path in external_files(repo, study) if path not in evidence.current]


def recorded(evidence: Evidence, files: Files) -> dict[str, Pointer]:
    """Return the pointer of each external outcome among these files."""
    pointers = {}
    for path, entry in files.items():
        if entry.oid in evidence.pointers:
            pointers[path] = evidence.pointers[entry.oid]
    return pointers


def hash_files(
    root: Path, cuts: Mapping[str, Iterable[int]], progress: Progress
) -> dict[str, Hashed]:
    """Hash the files that `cuts` names, and their beginnings of the lengths that it gives."""
    from prereg.checkout.hashing import hash_in_parallel

    return hash_in_parallel(root, cuts, _sizes_of_plain_files(root, cuts), progress)


def check_recorded(repo: Repository, evidence: Evidence, progress: Progress) -> Comparison:
    """Compare each recorded outcome with the file on this machine, if there is one."""
    root = external_root(repo)
    pointers = recorded(evidence, evidence.current)
    sizes = _sizes_of_plain_files(root, pointers)

    cuts = {}
    for path, size in sizes.items():
        if size == pointers[path].size:  # A file of another size differs without being read.
            cuts[path] = pointers[path].extends.values()
    hashed = hash_files(root, cuts, progress) if cuts else {}

    differing = []
    for path in sizes:
        problem = _mismatch(pointers[path], hashed.get(path))
        if problem:
            differing.append(finding("external-changed", f"{path} {problem}", path=path))
    return Comparison(differing, absent=sorted(pointers.keys() - sizes.keys()))


def _mismatch(pointer: Pointer, file: Hashed | None) -> str:
    """Return how a file departs from its pointer, or "" if it does not."""
    if file is None or file.sha256 != pointer.sha256:
        return "on this machine is not the file that was recorded"
    if not file.starts.issuperset(pointer.extends):
        return "does not begin with the version that it claims to extend"
    return ""


def _sizes_of_plain_files(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Return the size of each of these paths that leads to a plain file."""
    sizes = {}
    for path in paths:
        try:
            # Pathlib would cost more than hashing a small file.
            status = os.stat(f"{root}/{path}")  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISREG(status.st_mode):
            sizes[path] = status.st_size
    return sizes
