"""Finds public keys in text."""

from __future__ import annotations

import base64
import re

_SSH_KEY = re.compile(
    r"(?:^|\s)(?P<type>(?:sk-)?(?:ssh|ecdsa)-[\w@.-]+)"
    r"\s+(?P<encoded>AAAA[A-Za-z0-9+/]+={0,2})(?:\s|$)"
)
_OPENPGP_KEY = re.compile(
    r"-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL
)


def public_keys(text: str) -> list[str]:
    """Return the keys in a .pub, allowed-signers or armoured OpenPGP file, without comments."""
    lines = []
    for line in text.splitlines():
        is_comment = line.lstrip().startswith("#")
        # A certificate authority's key vouches for other keys, and is not itself a signer.
        if not is_comment and "cert-authority" not in line:
            lines.append(line)
    keys = []
    for line in lines:
        key = _SSH_KEY.search(line)
        if key and _is_whole(key["type"], key["encoded"]):
            keys.append(f"{key['type']} {key['encoded']}")
    return keys + _OPENPGP_KEY.findall("\n".join(lines))


def _is_whole(key_type: str, encoded: str) -> bool:
    """Return True unless an SSH key was cut short in copying, which would lock its owner out.

    A key is its type and then more fields, each behind four bytes that give its length.
    """
    if len(encoded) % 4:
        return False
    blob = base64.b64decode(encoded)
    position = 0
    field_count = 0
    while position < len(blob):
        length = int.from_bytes(blob[position : position + 4])
        position += 4 + length
        field_count += 1
    return position == len(blob) and field_count > 1 and blob[4:].startswith(key_type.encode())
