"""Integer arrays of any size: int64 where that is safe, else Python integers, or int64 limbs in the hot loops."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
SAFE = 2**62


def magnitude(integers: Array) -> int:
    return max(int(integers.max()), -int(integers.min()), 1) if integers.size else 1


def narrow(integers: Array) -> Array:
    return widen(integers, 1)


def widen(integers: Array, factor: int) -> Array:
    """The same integers, in a dtype that also holds `factor` times the largest."""
    fits = all(
        magnitude(part) * factor < SAFE for part in (integers.flat[:8], integers)
    )  # a few often settle it
    return integers.astype(np.int64 if fits else object, copy=False)


def total(integers: Array) -> int:
    return int(widen(integers, integers.size).sum())


def pack(high: Array, low: Array, low_bound: int) -> Array:
    """Two integers in one, so that one pass adds up both. No sum of `low` may pass `low_bound` in size."""
    packed: Array = widen(high, 4 * low_bound + 2) * (2 * low_bound + 1) + low
    return packed


def unpack(packed: Array, low_bound: int) -> tuple[Array, Array]:
    base = 2 * low_bound + 1
    packed = widen(packed, 2) if base < SAFE else packed.astype(object)
    high = (packed + low_bound) // base
    return narrow(high), narrow(packed - high * base)


class Limbs:
    """Cuts integers into int64 pieces along a new first axis. Any `terms` of them add up without overflow."""

    def __init__(self, largest: int, terms: int) -> None:
        self.bits = 61 - terms.bit_length()
        self.count = -(-largest.bit_length() // self.bits)

    def split(self, integers: Array) -> Array:
        pieces = []
        for _ in range(self.count - 1):
            pieces.append(integers & ((1 << self.bits) - 1))
            integers = integers >> self.bits
        return np.array([*pieces, integers], dtype=np.int64)

    def join(self, pieces: Array) -> Array:
        integers: Array = pieces[-1]
        for piece in pieces[-2::-1]:
            integers = (integers.astype(object, copy=False) << self.bits) + piece
        return integers

    def count_at_least(self, pieces: Array, threshold: int) -> int:
        carry: Any = 0
        for piece in pieces[:-1]:
            carry = (piece + carry - (threshold & ((1 << self.bits) - 1))) >> self.bits
            threshold >>= self.bits
        return int(np.count_nonzero(pieces[-1] + carry >= min(max(threshold, -SAFE), SAFE)))
