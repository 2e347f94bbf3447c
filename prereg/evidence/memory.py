"""Lets a reader skip what an earlier reading found.

Only facts that follow from git objects alone are put here, under those objects' names. So no
rebase, reset or fetch can make one untrue. The rules never see whether a fact was read or recalled.
"""

from __future__ import annotations

from typing import TypeVar

Facts = TypeVar("Facts")


class Memory:
    """A memory that keeps nothing, which is what every audit has. See `checkout.checkpoint`."""

    def recall(self, name: str, kind: type[Facts], empty: Facts, context: object = None) -> Facts:
        """Return the facts of this name, or `empty`. The caller adds to them what it finds.

        `context` is all that they depend on besides the objects, as plain values.
        """
        return empty


NO_MEMORY = Memory()
