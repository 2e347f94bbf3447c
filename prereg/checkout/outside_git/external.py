"""Finds the files whose bytes stay out of git, and checks that they are the recorded ones."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.git.spelling import respelled, spelled_otherwise
from prereg.model.evidence import Evidence
from prereg.model.findings import AMEND, Finding, finding
from prereg.model.history import Files
from prereg.model.ledger import Pointer
from prereg.model.study_file import StudyFile
from prereg.rules.timeline import Timeline

if TYPE_CHECKING:
    from prereg.checkout.outside_git.hashing import Hashed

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


def external_files(repo: Repository, study: StudyFile, known: Collection[str] = ()) -> list[str]:
    """Return the paths of the study's external outcomes that are on this machine."""
    paths = external_files_here(repo, study, known)
    return [path for path in paths if not study.is_external_input(path)]


def external_inputs(
    repo: Repository, study: StudyFile, known: Collection[str] = ()
) -> dict[str, Pointer]:
    """Return a pointer to each of the study's external inputs that is on this machine."""
    if not study.inputs:
        return {}
    paths = list(filter(study.is_external_input, external_files_here(repo, study, known)))
    if not paths:
        return {}
    hashed = hash_files(external_root(repo), dict.fromkeys(paths, ()), no_progress)
    return {path: Pointer(file.sha256, file.size) for path, file in hashed.items()}


def changed_inputs(repo: Repository, evidence: Evidence, study: StudyFile) -> dict[str, Pointer]:
    """Return a pointer to each external input here that is new, or is not the committed one.

    An absent file has not changed, since it may be on another machine.
    """
    committed = recorded(evidence, evidence.current)
    changed = {}
    for path, pointer in external_inputs(repo, study, committed).items():
        if path not in committed or committed[path].sha256 != pointer.sha256:
            changed[path] = pointer
    return changed


def external_files_here(
    repo: Repository, study: StudyFile, known: Collection[str] = ()
) -> list[str]:
    """Return the external outcomes and inputs on this machine, spelled as in `known` if there."""
    root = external_root(repo)
    if not study.external or not root.is_dir():
        return []
    candidates = worktree.on_disk(root, study.external.may_hold, follow_links=True)
    paths = [path for path in candidates if study.is_external(path)]
    return respelled(root, _sizes_of_plain_files(root, paths), known)


def unrecorded_files(repo: Repository, evidence: Evidence, study: StudyFile) -> list[str]:
    """Return the external outcomes on this machine that have no pointer yet."""
    paths = external_files(repo, study, evidence.current)
    return [path for path in paths if path not in evidence.current]


def changed_files(repo: Repository, evidence: Evidence, study: StudyFile) -> list[str]:
    """Return the recorded outcomes that are on this machine with other content."""
    differing = check_recorded(repo, evidence, no_progress).differing
    return [found.path for found in differing if found.is_pending and study.is_outcome(found.path)]


def recorded(evidence: Evidence, files: Files) -> dict[str, Pointer]:
    """Return the pointer of each external outcome and input among these files."""
    pointers = {}
    for path, entry in files.items():
        if entry.oid in evidence.pointers:
            pointers[path] = evidence.pointers[entry.oid]
    return pointers


def hash_files(
    root: Path, cuts: Mapping[str, Iterable[int]], progress: Progress
) -> dict[str, Hashed]:
    """Hash the files that `cuts` names, and their beginnings of the lengths that it gives."""
    from prereg.checkout.outside_git.hashing import hash_in_parallel

    spellings = spelled_otherwise(root, cuts, known=cuts)
    on_disk = {spellings.get(path, path): lengths for path, lengths in cuts.items()}
    hashed = hash_in_parallel(root, on_disk, _sizes_of_plain_files(root, on_disk), progress)
    return {path: hashed[spellings.get(path, path)] for path in cuts}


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

    findings = []
    differing = []
    for path in sizes:
        file = hashed.get(path)
        if file is None or file.sha256 != pointers[path].sha256:
            differing.append(path)
        elif not file.starts.issuperset(pointers[path].extends):
            message = f"{path} does not begin with the version that it claims to extend"
            findings.append(finding("external-changed", message, path=path))
    if differing:
        is_sealed = Timeline(evidence).standing.is_sealed
        findings += [_differs(evidence, path, is_sealed=is_sealed) for path in differing]
    return Comparison(findings, absent=sorted(pointers.keys() - sizes.keys()))


def _differs(evidence: Evidence, path: str, *, is_sealed: bool) -> Finding:
    """Return the finding for a file that is not the recorded one.

    Until the seal, that is how every new export looks before it is recorded.
    """
    message = f"{path} on this machine is not the file that was recorded"
    if is_sealed:
        return finding("external-changed", message, path=path)
    command = "prereg record" if evidence.is_outcome(path) else AMEND
    hint = f"if it is the newer version, run `{command}`; if not, get the recorded one"
    return finding("external-changed", message, path=path, hint=hint)._replace(is_pending=True)


def _sizes_of_plain_files(root: Path, paths: Collection[str]) -> dict[str, int]:
    """Return the size of each of these paths that leads to a plain file."""
    spellings = spelled_otherwise(root, paths, known=paths)
    sizes = {}
    for path in paths:
        try:
            # Pathlib would cost more than hashing a small file.
            status = os.stat(f"{root}/{spellings.get(path, path)}")  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISREG(status.st_mode):
            sizes[path] = status.st_size
    return sizes
