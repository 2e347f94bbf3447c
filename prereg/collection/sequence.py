"""The sequence of assignments, as docs/ledger.md specifies it.

There is one random step: things are put in the order of their HMACs. Every order is equally
likely, so no choice has the bias that a remainder would give it.
"""

from __future__ import annotations

import hmac
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice

from prereg.model.collection import Allocation


class Randomizer:
    """All the chance in one sequence of one study."""

    def __init__(self, design: Allocation, secret: str, seed: str, sequence: int) -> None:
        self._design = design
        self._key = _mac(bytes.fromhex(secret), "prereg allocation", seed, sequence)

    def conditions(self, stratum: Sequence[str], first: int, last: int) -> list[str]:
        """Return the conditions at these places of a stratum, which are counted from 1."""
        found: list[str] = []
        passed = 0
        for block, size in enumerate(self._block_sizes(stratum), 1):
            if passed >= last:
                break
            if passed + size >= first:
                skipped = max(first - 1 - passed, 0)
                found += islice(self._block(stratum, block, size), skipped, last - passed)
            passed += size
        return found

    def drawn(self, pool: Iterable[str], size: int) -> list[str]:
        """Return so many of the pool's units, in the order in which they are drawn."""
        return sorted(set(pool), key=lambda unit: _mac(self._key, "draw", unit))[:size]

    def _block_sizes(self, stratum: Sequence[str]) -> Iterator[int]:
        """Yield the size of each block. Simple randomization has blocks of one."""
        sizes = self._design.blocks or (1,)
        for block in count(1):
            first = self._order(len(sizes), "size", block, *stratum)[0] if sizes[1:] else 0
            yield sizes[first]

    def _block(self, stratum: Sequence[str], block: int, size: int) -> list[str]:
        """Return the conditions of one block, in their order."""
        design = self._design
        shares = []
        for condition, share in zip(design.conditions, design.ratio, strict=True):
            shares += [condition] * share
        cards = shares * max(size // len(shares), 1)
        order = self._order(len(cards), "block", block, *stratum)
        return [cards[position] for position in order[:size]]

    def _order(self, length: int, *words: object) -> list[int]:
        """Return the numbers from 0 up to `length`, shuffled."""
        return sorted(range(length), key=lambda position: _mac(self._key, *words, position))


def _mac(key: bytes, *words: object) -> bytes:
    return hmac.digest(key, "\n".join(map(str, words)).encode(), "sha256")
