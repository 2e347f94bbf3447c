"""Finds public keys in text."""

from __future__ import annotations

import base64
import re

_SSH = re.compile(r"(?:^|\s)((?:sk-)?(?:ssh|ecdsa)-[\w@.-]+)\s+(AAAA[A-Za-z0-9+/]+={0,2})(?:\s|$)")


_OPENPGP = re.compile(
    r"-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL
)


def public_keys(text: str) -> list[str]:
    """The keys in a .pub, allowed-signers or armoured OpenPGP file, without names or comments."""
    lines = [
        line
        for line in text.splitlines()
        if not line.lstrip().startswith("#") and "cert-authority" not in line
    ]
    ssh = [
        f"{found[1]} {found[2]}"
        for found in map(_SSH.search, lines)
        if found and _is_whole(*found.groups())
    ]
    return [*ssh, *_OPENPGP.findall("\n".join(lines))]


def _is_whole(kind: str, encoded: str) -> bool:
    """A key cut short in copying would lock its owner out, so check that its length prefixes add up."""
    blob = b"" if len(encoded) % 4 else base64.b64decode(encoded)
    end = count = 0
    while end < len(blob):
        end, count = end + 4 + int.from_bytes(blob[end : end + 4]), count + 1
    return end == len(blob) and count > 1 and blob[4:].startswith(kind.encode())
