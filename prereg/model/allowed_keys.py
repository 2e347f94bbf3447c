"""The keys that an auditor accepts, and when each may have signed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias


class Window(NamedTuple):
    """The `valid-after` and `valid-before` of one line of an allowed-signers file."""

    first: float = -math.inf
    last: float = math.inf


# A key has a window for each line that lets it sign for git, so it may have none.
AllowedKeys: TypeAlias = Mapping[str, tuple[Window, ...]]


def valid_at(allowed: AllowedKeys, keys: Iterable[str], time: float) -> bool:
    """Return True if one of these keys is allowed to sign at this time."""
    for key in keys:
        for window in allowed.get(key, ()):
            if window.first <= time <= window.last:
                return True
    return False
