"""Copies of the tags that were signed on this machine.

Tools that purge history also remove the signed tags, and `amend --rewritten-history` needs them.
"""

from __future__ import annotations

from contextlib import suppress

from prereg.keystore.home import Home


def keep_copy(home: Home, fingerprint: str, tag: bytes) -> None:
    """Keep a copy of a tag if that is possible. The event stands without it."""
    with suppress(OSError):
        home.write(home.path / "tags" / fingerprint, tag)


def copies_of(home: Home, fingerprint: str) -> list[bytes]:
    """Return this machine's copy of a record's tag, if it has one."""
    file = home.path / "tags" / fingerprint
    return [file.read_bytes()] if file.is_file() else []
