"""What the auditor brings from outside the repository."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from prereg.collection import drand
from prereg.evidence.allowed_signers import allowed_keys
from prereg.git.repository import Repository
from prereg.model.allowed_keys import AllowedKeys
from prereg.model.collection import QUICKNET
from prereg.model.errors import UsageError


def pinned_keys(file: Path) -> AllowedKeys:
    """Return the keys in the file given with --signers."""
    keys = _keys_in(file)
    if not keys:
        hint = "give an allowed-signers file, a .pub file or an OpenPGP key"
        raise UsageError(f"{file} holds no public key", hint)
    return keys


def trusted_chains(files: Sequence[Path]) -> frozenset[str]:
    """Return the hashes of quicknet and of the chains given with --beacon-info.

    A chain's hash covers its key, so to trust the one is to trust the other.
    """
    hashes = {QUICKNET}
    for file in files:
        try:
            hashes.add(drand.read_chain(file.read_bytes()).hash)
        except ValueError as error:
            hint = "give what a relay that you trust serves at /CHAIN_HASH/info"
            raise UsageError(f"{file} cannot be used: {error}", hint) from None
    return frozenset(hashes)


def users_own_keys(repo: Repository) -> AllowedKeys:
    """Return the user's allowed signers. A repository's own setting must not vouch for it."""
    for level in ("--global", "--system"):
        file = Path(repo.config("gpg.ssh.allowedSignersFile", level, "--includes", "--type=path"))
        if file.is_absolute() and file.is_file():
            return _keys_in(file)
    return {}


def _keys_in(file: Path) -> AllowedKeys:
    try:
        return allowed_keys(file.read_text(errors="replace"))
    except ValueError as error:
        hint = 'write a date as in valid-before="20270131Z" or valid-after="202701311200Z"'
        raise UsageError(f"{file} cannot be used: {error}", hint) from None
