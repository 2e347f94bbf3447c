"""Shares independent work on long columns between two threads, which numpy lets run at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

LONG_ROWS = 100_000  # below this, starting threads costs more than it saves
_THREADS = 2  # Each one holds its own temporary columns.


def run_all(jobs: Sequence[Callable[[], T]], rows: int) -> list[T]:
    """Return each job's result, or raise the error of the earliest job that has one.

    No job may change what another reads.
    """
    if rows < LONG_ROWS:
        return [job() for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(lambda job: job(), jobs))
