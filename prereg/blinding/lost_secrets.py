"""Recognises one study's mapping, and its vault with the key, in the content of files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from prereg.ledger.manifests import sha256
from prereg.model.errors import VaultError

AGE_HEADER = b"age-encryption.org/v1\n"
AGE_KEY = re.compile(rb"AGE-SECRET-KEY-1[0-9A-Z]{58}")
_MARK = '"prereg_mapping"'


def may_hold_secrets(data: bytes) -> bool:
    """Return False if a file is neither a vault nor holds a key or a mapping, of any study."""
    return _MARK.encode() in data or data.startswith(AGE_HEADER) or bool(AGE_KEY.search(data))


def holds_mapping(data: bytes, commitment: str) -> bool:
    """Return True if the mapping is in a file, even inside other text or in another layout."""
    if _MARK.encode() not in data:
        return False
    text = data.decode(errors="replace")
    for mark in re.finditer(_MARK, text):
        with suppress(ValueError, RecursionError):
            content, _ = json.JSONDecoder().raw_decode(text, text.rindex("{", 0, mark.start()))
            as_drawn = json.dumps(content, sort_keys=True, indent=1, ensure_ascii=False) + "\n"
            if sha256(as_drawn.encode()) == commitment:
                return True
    return False


def opens_mapping(key: bytes, vaults: Iterable[bytes], commitment: str) -> bool:
    """Return True if an age key opens one of these files, and the mapping is inside."""
    from prereg.blinding import vault

    for encrypted in vaults:
        with suppress(VaultError):
            secret = vault.vault_secret(key, "the key")
            vault.open_vault(encrypted, secret, commitment, "the vault")
            return True
    return False
