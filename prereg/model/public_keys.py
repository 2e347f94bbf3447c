"""Answers questions about a public key that is held as text."""

from __future__ import annotations

import base64
import hashlib

AGE_KEY_TYPES = ("ssh-ed25519 ", "ssh-rsa ")
_AGE_RSA_BITS = range(2048, 4096 + 1)


def is_openpgp(key: str) -> bool:
    """Return True for an armoured OpenPGP key, and False for an SSH key."""
    return key.startswith("-----")


def can_receive(key: str) -> bool:
    """Return True if age can encrypt to this key."""
    if key.startswith("ssh-rsa "):
        return _rsa_bits(key) in _AGE_RSA_BITS
    return key.startswith(AGE_KEY_TYPES)


def _rsa_bits(key: str) -> int:
    """Return the size of the modulus, the last of a key's fields, each behind its length."""
    rest = base64.b64decode(key.split()[1])
    field = b""
    while rest:
        end = 4 + int.from_bytes(rest[:4])
        field = rest[4:end]
        rest = rest[end:]
    return int.from_bytes(field).bit_length()


def ssh_fingerprint(key: str) -> str:
    """Return an SSH key's fingerprint as `ssh-keygen -l` prints it."""
    _key_type, encoded, *_ = key.split()
    digest = hashlib.sha256(base64.b64decode(encoded)).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
