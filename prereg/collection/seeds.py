"""Derives a study's seed, as docs/beacon.md specifies."""

from __future__ import annotations

import hashlib

SEED_VARIABLE = "PREREG_SEED"
PILOT_SEED = "0" * 64  # for trying a script on pilot data


def derive_seed(fingerprint: str, signature: str = "") -> str:
    """Return the seed for a freeze's fingerprint and, with a beacon, its round's signature."""
    text = f"prereg seed 1\n{fingerprint}\n{signature}\n"
    return hashlib.sha256(text.encode()).hexdigest()


def named_seed(seed: str, name: str) -> int:
    """Return the seed for one purpose. It has 32 bits, since many libraries take no more."""
    text = f"prereg named seed 1\n{seed}\n{name}\n"
    digest = hashlib.sha256(text.encode()).digest()
    return int.from_bytes(digest[:4], "big")
