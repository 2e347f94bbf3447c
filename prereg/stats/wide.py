"""Integer arrays that never overflow.

An array is int64 where that is safe, and holds Python's own integers otherwise. Those are too slow
for the loops that draw at random, which cut large integers into int64 `Limbs` instead.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# Two integers below this size can be added or subtracted in int64.
SAFE = 2**62


def magnitude(integers: Array) -> int:
    """Return the largest absolute value in the array, or 1 if that is larger."""
    if not integers.size:
        return 1
    return max(int(integers.max()), -int(integers.min()), 1)


def dtype_for(largest: int) -> type:
    """Return int64 if it safely holds integers as large as `largest`, and `object` otherwise."""
    return np.int64 if largest < SAFE else object


def widen(integers: Array, factor: int) -> Array:
    """Return the same integers, in a dtype that also holds `factor` times the largest."""
    return integers.astype(dtype_for(magnitude(integers) * factor), copy=False)


def narrow(integers: Array) -> Array:
    """Return the same integers, as int64 if they fit."""
    return widen(integers, 1)


def total(integers: Array) -> int:
    """Return the exact sum of the array."""
    return int(widen(integers, integers.size).sum())


def pack(high: Array, low: Array, low_bound: int) -> Array:
    """Return pairs of integers as single integers, so that one pass adds up both parts.

    No sum of `low` may pass `low_bound` in size. With a bound of 4, the base is 9:

        (5, 1) and (2, -3) are packed as 46 and 15
        46 + 15 = 61, which is unpacked as (7, -2)
    """
    base = 2 * low_bound + 1
    packed: Array = widen(high, 2 * base) * base + low
    return packed


def unpack(packed: Array, low_bound: int) -> tuple[Array, Array]:
    """Return the high and the low parts of integers that are sums of results of `pack`."""
    base = 2 * low_bound + 1
    packed = widen(packed, 2) if base < SAFE else packed.astype(object)
    high = (packed + low_bound) // base
    low = packed - high * base
    return narrow(high), narrow(low)


class Limbs:
    """A way to write large integers as int64 digits ("limbs") in the base 2**bits.

    The limbs lie along a new first axis, lowest first, and only the last has a sign. The base is
    small enough that any `terms` integers add up limb by limb, with no carry and no overflow.
    """

    def __init__(self, largest: int, terms: int) -> None:
        self.bits = 61 - terms.bit_length()
        self.mask = (1 << self.bits) - 1
        self.count = (largest.bit_length() + self.bits - 1) // self.bits

    def split(self, integers: Array) -> Array:
        """Return the limbs of the integers."""
        limbs = []
        for _ in range(self.count - 1):
            limbs.append(integers & self.mask)
            integers = integers >> self.bits
        limbs.append(integers)
        return np.array(limbs, dtype=np.int64)

    def join(self, limbs: Array) -> Array:
        """Return the integers that the limbs stand for."""
        integers: Array = limbs[-1]
        for limb in reversed(limbs[:-1]):
            integers = (integers.astype(object, copy=False) << self.bits) + limb
        return integers

    def count_at_least(self, limbs: Array, threshold: int) -> int:
        """Return how many of the integers reach the threshold, by long subtraction."""
        carry: Array | int = 0
        for limb in limbs[:-1]:
            difference = limb + carry - (threshold & self.mask)
            carry = difference >> self.bits
            threshold >>= self.bits
        # No limb is as large as SAFE, so a threshold beyond it can be cut down to fit int64.
        threshold = min(max(threshold, -SAFE), SAFE)
        return int(np.count_nonzero(limbs[-1] + carry >= threshold))
