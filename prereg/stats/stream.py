"""Random numbers that depend on the seed alone.

Of numpy's generators, only the raw output of PCG64 is promised to stay the same, so everything here
is built from that. Two small requests use the raw output differently from one large request. That
is why the sizes of the blocks in which procedures draw are part of the released format.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import TypeAlias, TypeVar

import numpy as np

from prereg.stats.elementary import log
from prereg.stats.validation import StatsError, whole_number
from prereg.stats.wide import Array

Seed: TypeAlias = int | str | None
Item = TypeVar("Item")

# Released format: the largest bounds for which integers are drawn from words of 2 and of 4 bytes.
FORMAT_TWO_BYTE_BOUND = 2**11
FORMAT_FOUR_BYTE_BOUND = 2**27


def subseed(*parts: object) -> int:
    """Return the first 8 bytes, big-endian, of the SHA-256 of the parts joined by "|".

    The result can pass 2**53, so store it as text.
    """
    text = "|".join(map(str, parts))
    digest = hashlib.sha256(text.encode()).digest()
    return int.from_bytes(digest[:8], "big")


def blocks(count: int, size: int) -> Iterator[slice]:
    """Yield slices that cut `count` items into runs of `size`. A size of 0 is taken as 1."""
    size = max(size, 1)
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))


def block_sizes(count: int, size: int) -> Iterator[int]:
    """Yield the length of each slice of `blocks(count, size)`."""
    for block in blocks(count, size):
        yield block.stop - block.start


class Stream:
    """A reproducible random stream. The seed is a whole number from 0, or its digits."""

    def __init__(self, seed: Seed) -> None:
        if isinstance(seed, str) and seed.isdecimal() and len(seed) < 100:
            seed = int(seed)
        number = whole_number(seed)
        if number is None or number < 0:
            raise StatsError(
                f"seed is {seed!r}", "random draws need a whole number from 0; subseed() makes one"
            )
        self._source: np.random.PCG64 = np.random.PCG64(number)

    def words(self, size: int, width: int = 8) -> Array:
        """Return unsigned integers of `width` bytes, cut from the raw output low end first.

        What is left of the last 8 bytes of raw output is discarded.
        """
        if not isinstance(size, int | np.integer) or size < 0:
            raise StatsError(f"size is {size!r}", "give a whole number from 0")
        raw: Array = self._source.random_raw((int(size) * width + 7) // 8)
        little_endian = raw.astype("<u8", copy=False)
        return little_endian.view(f"<u{width}")[:size]

    def integers(self, bound: int, size: int) -> Array:
        """Return int64 integers from 0 to `bound` - 1, all equally likely."""
        return self.compact(bound, size).astype(np.int64)

    def compact(self, bound: int, size: int) -> Array:
        """Return the same integers as `integers`, in the unsigned dtype that they were drawn in.

        This is rejection sampling. Each result owns an equal run of the possible words, and a word
        beyond the last run is drawn again.
        """
        if not 1 <= bound < 2**63:
            raise StatsError(f"bound is {bound}", "give a whole number from 1 to 2**63 - 1")
        width = _word_width(bound)
        largest_word = 256**width - 1
        run = np.array(largest_word // bound, dtype=f"u{width}")
        drawn: Array = self.words(size, width) // run
        rejected = np.flatnonzero(drawn >= bound)
        while len(rejected):
            drawn[rejected] = self.words(len(rejected), width) // run
            rejected = rejected[drawn[rejected] >= bound]
        return drawn

    def uniform(self, size: int) -> Array:
        """Return floats in [0, 1), each made of the top 53 bits of a word."""
        top_bits = self.words(size) >> np.uint64(11)
        result: Array = top_bits / float(2**53)
        return result

    def normal(self, size: int) -> Array:
        """Return standard normal floats, by Marsaglia's polar method."""
        drawn = np.empty(0)
        while len(drawn) < size:
            missing = size - len(drawn)
            points = 2 * self.uniform(2 * missing).reshape(-1, 2) - 1
            squared_radius = points[:, 0] * points[:, 0] + points[:, 1] * points[:, 1]
            in_circle = (squared_radius > 0) & (squared_radius < 1)
            squared_radius = squared_radius[in_circle]
            factor = np.sqrt(-2 * log(squared_radius) / squared_radius)
            pairs = points[in_circle] * factor[:, None]
            drawn = np.concatenate([drawn, pairs.ravel()])
        return drawn[:size]

    def permutation(self, size: int) -> Array:
        """Return the integers from 0 to `size` - 1 in random order."""
        return np.argsort(self.words(size), kind="stable")

    def shuffled(self, items: Iterable[Item]) -> list[Item]:
        """Return a new list of the items in random order."""
        pool = list(items)
        order = self.permutation(len(pool)).tolist()
        return [pool[index] for index in order]


def _word_width(bound: int) -> int:
    """Return the number of bytes in the words from which integers below `bound` are drawn."""
    if bound <= FORMAT_TWO_BYTE_BOUND:
        return 2
    if bound <= FORMAT_FOUR_BYTE_BOUND:
        return 4
    return 8
