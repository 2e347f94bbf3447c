"""Random numbers that depend on the seed alone. Of numpy's generators, only PCG64's raw output is promised to."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import TypeAlias, TypeVar

import numpy as np

from prereg.stats.checks import StatsError
from prereg.stats.elementary import log
from prereg.stats.wide import Array

Seed: TypeAlias = int | str | None
T = TypeVar("T")
BLOCK = 2**16  # numbers handled at once, to stay in the processor's cache


def subseed(*parts: object) -> int:
    """The first 8 bytes, big-endian, of the SHA-256 of the parts joined by "|". It can pass 2**53: store it as text."""
    return int.from_bytes(hashlib.sha256("|".join(map(str, parts)).encode()).digest()[:8], "big")


def blocks(count: int, size: int) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


class Stream:
    """A reproducible random stream. The seed is a whole number from 0, or its digits."""

    def __init__(self, seed: Seed) -> None:
        if isinstance(seed, str) and seed.isdecimal() and len(seed) < 100:
            seed = int(seed)
        if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
            raise StatsError(
                f"seed is {seed!r}", "random draws need a whole number from 0; subseed() makes one"
            )
        self._source: np.random.PCG64 = np.random.PCG64(int(seed))

    def words(self, size: int, width: int = 8) -> Array:
        """Unsigned integers of `width` bytes, cut from the raw output low end first."""
        if not isinstance(size, int | np.integer) or size < 0:
            raise StatsError(f"size is {size!r}", "give a whole number from 0")
        raw: Array = self._source.random_raw(-(-size * width // 8))
        return raw.astype("<u8", copy=False).view(f"<u{width}")[:size]

    def integers(self, bound: int, size: int) -> Array:
        """Integers from 0 to `bound` - 1, all equally likely."""
        return self.compact(bound, size).astype(np.int64)

    def compact(self, bound: int, size: int) -> Array:
        """`integers`, in the unsigned dtype that they were drawn in."""
        if not 1 <= bound < 2**63:
            raise StatsError(f"bound is {bound}", "give a whole number from 1 to 2**63 - 1")
        width = 2 if bound <= 2**11 else 4 if bound <= 2**27 else 8
        step = np.array((256**width - 1) // bound, dtype=f"u{width}")
        drawn: Array = self.words(size, width) // step
        again = (drawn >= bound).nonzero()[0]
        while len(again):
            drawn[again] = self.words(len(again), width) // step
            again = again[drawn[again] >= bound]
        return drawn

    def uniform(self, size: int) -> Array:
        """Floats in [0, 1)."""
        result: Array = (self.words(size) >> np.uint64(11)) / float(2**53)
        return result

    def normal(self, size: int) -> Array:
        """Standard normal floats, by Marsaglia's polar method."""
        drawn = np.empty(0)
        while len(drawn) < size:
            points = 2 * self.uniform(2 * (size - len(drawn))).reshape(-1, 2) - 1
            squared = points[:, 0] * points[:, 0] + points[:, 1] * points[:, 1]
            inside = (squared > 0) & (squared < 1)
            radius = np.sqrt(-2 * log(squared[inside]) / squared[inside])
            drawn = np.concatenate([drawn, (points[inside] * radius[:, None]).ravel()])
        return drawn[:size]

    def permutation(self, size: int) -> Array:
        """The integers from 0 to `size` - 1 in random order."""
        return np.argsort(self.words(size), kind="stable")

    def shuffled(self, items: Iterable[T]) -> list[T]:
        """A new list of the items in random order."""
        pool = list(items)
        return [pool[index] for index in self.permutation(len(pool)).tolist()]
