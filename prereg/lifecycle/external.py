"""Outcomes whose bytes stay out of git: where they are on this machine, and whether they are the recorded ones."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from prereg.evidence.growth import ends_a_line
from prereg.git import worktree
from prereg.git.objects import CHUNK
from prereg.git.repository import Repository
from prereg.model.evidence import Evidence
from prereg.model.findings import Finding, finding
from prereg.model.history import Files
from prereg.model.records import Pointer
from prereg.model.study import StudyFile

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
    return [path for path in found if study.is_external(path) and (root / path).is_file()]


def recorded(evidence: Evidence, files: Files) -> dict[str, Pointer]:
    return {path: evidence.pointers[entry.oid] for path, entry in files.items() if entry.oid in evidence.pointers}


def hash_files(root: Path, cuts: Mapping[str, Iterable[int]], progress: Progress) -> dict[str, Hashed]:
    """In parallel and in constant memory. `cuts` gives, for each file, the lengths of the beginnings to hash too."""
    from concurrent.futures import ThreadPoolExecutor

    sizes = {path: (root / path).stat().st_size for path in cuts}
    total, workers = sum(sizes.values()), min(os.cpu_count() or 1, 8)
    done = [0] * workers
    pending = sorted(sizes, key=sizes.__getitem__)  # taken from the end, so no worker is left alone with a large one
    found: dict[str, Hashed] = {}

    def work(worker: int) -> None:
        def advance(count: int) -> None:
            done[worker] += count
            progress(sum(done), total)

        buffer = memoryview(bytearray(CHUNK // 4))
        while True:
            try:
                path = pending.pop()
            except IndexError:
                return
            found[path] = _hash_file(root / path, sorted(cuts[path]), buffer, advance)

    with ThreadPoolExecutor(workers) as pool:
        try:
            list(pool.map(work, range(workers)))
        finally:
            pending.clear()
    return found


def _hash_file(file: Path, cuts: list[int], buffer: memoryview, advance: Callable[[int], None]) -> Hashed:
    digest, size, starts = hashlib.sha256(), 0, set()
    with file.open("rb", buffering=0) as stream:
        for cut in [*cuts, 2**63]:
            while size < cut and (count := stream.readinto(buffer[: cut - size])):
                digest.update(buffer[:count])
                size += count
                advance(count)
            if size == cut:
                stream.seek(max(cut - 1, 0))
                if ends_a_line(stream.read(2), min(cut, 1)):
                    starts.add(digest.hexdigest())
                stream.seek(cut)
    return Hashed(digest.hexdigest(), size, frozenset(starts))


def check_recorded(repo: Repository, evidence: Evidence, progress: Progress) -> tuple[list[Finding], list[str]]:
    """Findings for the recorded files that are here and differ, and the paths of those that are not here."""
    root, pointers = external_root(repo), recorded(evidence, evidence.current)
    here = {path: pointer for path, pointer in pointers.items() if (root / path).is_file()}
    comparable = {path: one.extends.values() for path, one in here.items() if (root / path).stat().st_size == one.size}
    hashed = hash_files(root, comparable, progress) if comparable else {}
    return list(_mismatches(here, hashed)), sorted(pointers.keys() - here.keys())


def _mismatches(pointers: Mapping[str, Pointer], hashed: Mapping[str, Hashed]) -> Iterator[Finding]:
    for path, pointer in pointers.items():
        if path not in hashed or hashed[path].sha256 != pointer.sha256:
            yield finding("external-changed", f"{path} on this machine is not the file that was recorded", path=path)
        elif not hashed[path].starts.issuperset(pointer.extends):
            yield finding(
                "external-changed", f"{path} does not begin with the version that it claims to extend", path=path
            )
