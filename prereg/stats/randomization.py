"""What sign-flip and permutation tests share: counting extreme statistics, and random subsets."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from prereg.stats.enumeration import Halves
from prereg.stats.validation import Alternative
from prereg.stats.wide import Array, Limbs

# Entry [i, byte] is bit i of the byte.
_BITS = (np.arange(256) >> np.arange(8)[:, None]) & 1


class Extreme(NamedTuple):
    """The integer statistics that are at least as extreme as the observed one, ties included.

    "two-sided" measures distance from `centre`.
    """

    observed: int
    alternative: Alternative
    centre: Fraction = Fraction(0)

    def count_enumerated(self, pairs: list[Halves], total: int) -> int:
        """Return how many of all `total` arrangements are extreme."""

        def count_at_least(threshold: int) -> int:
            return sum(halves.count_at_least(threshold) for halves in pairs)

        return self._count(count_at_least, total)

    def count_drawn(self, drawn_blocks: Iterable[Array], limbs: Limbs) -> int:
        """Return how many drawn statistics are extreme. Each block is indexed by [limb, draw]."""
        count = 0
        for block in drawn_blocks:
            count += self._count(partial(limbs.count_at_least, block), block.shape[1])
        return count

    def _count(self, count_at_least: Callable[[int], int], total: int) -> int:
        """Return how many of `total` statistics are extreme, given a counter of the upper tail."""

        def count_at_most(threshold: int) -> int:
            return total - count_at_least(threshold + 1)

        if self.alternative == "greater":
            return count_at_least(self.observed)
        if self.alternative == "less":
            return count_at_most(self.observed)
        distance = abs(self.observed - self.centre)
        if distance == 0:  # The two tails would overlap.
            return total
        upper_tail = count_at_least(math.ceil(self.centre + distance))
        lower_tail = count_at_most(math.floor(self.centre - distance))
        return upper_tail + lower_tail


def subset_sums(numbers: Array) -> Iterator[Array]:
    """Yield, for each eight numbers along the last axis, a table of the sums of their subsets.

    A byte names a subset, in which bit i takes number i, so one look-up adds eight numbers:

        for the numbers 10, 20, 40, ..., entry 0b101 of the table is 10 + 40
    """
    for start in range(0, numbers.shape[-1], 8):
        octet = numbers[..., start : start + 8]
        yield octet @ _BITS[: octet.shape[-1]]
