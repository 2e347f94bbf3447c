"""Outcomes whose bytes stay out of git: where they are on this machine, and whether they are the recorded ones."""

from __future__ import annotations

import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from prereg.evidence.growth import ends_a_line
from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.model.evidence import Evidence
from prereg.model.findings import Finding, finding
from prereg.model.history import Files
from prereg.model.ledger import Pointer
from prereg.model.study_file import StudyFile

_CHUNK = (
    120 * 2**10
)  # stays in the cache, and below the size for which the allocator asks the system
Progress = Callable[[int, int], None]  # bytes done, bytes in all; called from several threads


def no_progress(done: int, total: int) -> None:
    pass


class Hashed(NamedTuple):
    sha256: str
    size: int
    starts: frozenset[str]  # digests of the requested beginnings that end with a line


def external_root(repo: Repository) -> Path:
    return Path(os.environ.get("PREREG_EXTERNAL") or repo.root).resolve()


def external_files(repo: Repository, study: StudyFile) -> list[str]:
    root = external_root(repo)
    if not study.external or not root.is_dir():
        return []
    found = worktree.on_disk(root, study.external.may_hold, follow_links=True)
    return list(sizes_here(root, filter(study.is_external, found)))


def recorded(evidence: Evidence, files: Files) -> dict[str, Pointer]:
    return {
        path: evidence.pointers[entry.oid]
        for path, entry in files.items()
        if entry.oid in evidence.pointers
    }


def hash_files(
    root: Path, cuts: Mapping[str, Iterable[int]], progress: Progress
) -> dict[str, Hashed]:
    """In parallel and in constant memory. `cuts` gives, for each file, the lengths of the beginnings to hash too."""
    sizes = sizes_here(root, cuts)
    total, done = sum(sizes.values()), 0

    def advance(count: int) -> None:
        nonlocal done
        done += count  # only for show, so a lost update does no harm
        progress(done, total)

    largest_first = sorted(
        cuts, key=lambda path: -sizes.get(path, 0)
    )  # so that no thread is left alone with one
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        hashed = list(
            pool.map(
                lambda path: _hash_file(f"{root}/{path}", sorted(cuts[path]), advance),
                largest_first,
            )
        )
    progress(total, total)
    return dict(zip(largest_first, hashed, strict=True))


def sizes_here(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Of those that are plain files. Without pathlib, which would cost more than hashing a small file."""
    sizes = {}
    for path in paths:
        try:
            status = os.stat(f"{root}/{path}")  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISREG(status.st_mode):
            sizes[path] = status.st_size
    return sizes


def _hash_file(file: str, cuts: list[int], advance: Callable[[int], None]) -> Hashed:
    digest, size, starts = hashlib.sha256(), 0, set()
    with io.FileIO(file) as stream:
        for cut in [*cuts, 2**63]:
            while size < cut and (chunk := stream.read(min(cut - size, _CHUNK))):
                digest.update(chunk)
                size += len(chunk)
                advance(len(chunk))
            if size == cut:
                stream.seek(max(cut - 1, 0))
                if ends_a_line(stream.read(2), min(cut, 1)):
                    starts.add(digest.hexdigest())
                stream.seek(cut)
    return Hashed(digest.hexdigest(), size, frozenset(starts))


def check_recorded(
    repo: Repository, evidence: Evidence, progress: Progress
) -> tuple[list[Finding], list[str]]:
    """Findings for the recorded files that are here and differ, and the paths of those that are not here."""
    root, pointers = external_root(repo), recorded(evidence, evidence.current)
    sizes = sizes_here(root, pointers)
    here = {path: pointers[path] for path in sizes}
    comparable = {
        path: one.extends.values() for path, one in here.items() if sizes[path] == one.size
    }
    hashed = hash_files(root, comparable, progress) if comparable else {}
    return list(_mismatches(here, hashed)), sorted(pointers.keys() - here.keys())


def _mismatches(pointers: Mapping[str, Pointer], hashed: Mapping[str, Hashed]) -> Iterator[Finding]:
    for path, pointer in pointers.items():
        if path not in hashed or hashed[path].sha256 != pointer.sha256:
            yield finding(
                "external-changed",
                f"{path} on this machine is not the file that was recorded",
                path=path,
            )
        elif not hashed[path].starts.issuperset(pointer.extends):
            yield finding(
                "external-changed",
                f"{path} does not begin with the version that it claims to extend",
                path=path,
            )
