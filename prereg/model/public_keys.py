"""Answers questions about a public key that is held as text."""

from __future__ import annotations

import base64
import hashlib


def is_openpgp(key: str) -> bool:
    """Return True for an armoured OpenPGP key, and False for an SSH key."""
    return key.startswith("-----")


def can_receive(key: str) -> bool:
    """Return True if age can encrypt to this key."""
    return key.startswith(("ssh-ed25519 ", "ssh-rsa "))


def ssh_fingerprint(key: str) -> str:
    """Return an SSH key's fingerprint as `ssh-keygen -l` prints it."""
    _key_type, encoded, *_ = key.split()
    digest = hashlib.sha256(base64.b64decode(encoded)).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
