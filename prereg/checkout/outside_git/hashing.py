"""Hashes files in parallel and in constant memory.

`concurrent.futures` is slow to import, so this module is loaded only when there are files to hash.
"""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from prereg.evidence.growth import ends_a_line

# This stays in the cache, and below the size for which the allocator asks the system.
_CHUNK_BYTES = 120 * 2**10
# A task costs more than hashing a small file, so those go to the threads in batches.
_BATCH_BYTES = 2**22
_BATCH_FILES = 256
_MAX_THREADS = 8
_END_OF_ANY_FILE = 2**63


class Hashed(NamedTuple):
    """What was found out about one file."""

    sha256: str
    size: int
    starts: frozenset[str]  # the digests of the requested beginnings that end with a line


class _Meter:
    """Counts the bytes that all threads have hashed, and stops them when asked."""

    def __init__(self, total: int, progress: Callable[[int, int], None]) -> None:
        self.is_stopped = False
        self._done = 0
        self._total = total
        self._progress = progress

    def advance(self, count: int) -> None:
        if self.is_stopped:
            raise CancelledError
        self._done += count  # It is only for show, so a lost update does no harm.
        self._progress(self._done, self._total)


def hash_in_parallel(
    root: Path,
    cuts: Mapping[str, Iterable[int]],
    sizes: Mapping[str, int],
    progress: Callable[[int, int], None],
) -> dict[str, Hashed]:
    """Return the digests of each file in `cuts`. `sizes` serves only to share out the work."""
    total = sum(sizes.values())
    meter = _Meter(total, progress)

    def hash_batch(paths: list[str]) -> dict[str, Hashed]:
        return {path: _hash_file(f"{root}/{path}", sorted(cuts[path]), meter) for path in paths}

    hashed: dict[str, Hashed] = {}
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        try:
            for batch in pool.map(hash_batch, _batches(cuts, sizes)):
                hashed.update(batch)
        finally:
            meter.is_stopped = True  # Otherwise Ctrl-C would wait for the end of a large file.
    progress(total, total)
    return hashed


def _batches(paths: Iterable[str], sizes: Mapping[str, int]) -> list[list[str]]:
    """Group the files, the largest first, so that no thread is left alone with a large one."""
    batches: list[list[str]] = [[]]
    batch_bytes = 0
    for path in sorted(paths, key=lambda path: sizes.get(path, 0), reverse=True):
        if batch_bytes >= _BATCH_BYTES or len(batches[-1]) >= _BATCH_FILES:
            batches.append([])
            batch_bytes = 0
        batches[-1].append(path)
        batch_bytes += sizes.get(path, 0)
    return batches


def _hash_file(file: str, cuts: list[int], meter: _Meter) -> Hashed:
    """Hash a file in one pass, noting the digest so far at each of the ascending `cuts`."""
    digest = hashlib.sha256()
    size = 0
    starts = set()
    with io.FileIO(file) as stream:
        for cut in [*cuts, _END_OF_ANY_FILE]:
            while size < cut:
                chunk = stream.read(min(cut - size, _CHUNK_BYTES))
                if not chunk:
                    break
                digest.update(chunk)
                size += len(chunk)
                meter.advance(len(chunk))
            if size == cut and _is_between_lines(stream, cut):
                starts.add(digest.hexdigest())
    return Hashed(digest.hexdigest(), size, frozenset(starts))


def _is_between_lines(stream: io.FileIO, position: int) -> bool:
    """Return True if a cut at this position splits no line. The stream is left there."""
    bytes_before = min(position, 1)
    stream.seek(position - bytes_before)
    around = stream.read(2)
    stream.seek(position)
    return ends_a_line(around, bytes_before)
