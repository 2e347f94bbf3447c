"""Public keys as text."""

from __future__ import annotations

import base64
import hashlib


def is_openpgp(key: str) -> bool:
    return key.startswith("-----")


def can_receive(key: str) -> bool:
    """Whether age can encrypt to it."""
    return key.startswith(("ssh-ed25519 ", "ssh-rsa "))


def ssh_fingerprint(key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
