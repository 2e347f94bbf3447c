"""What the auditor brings from outside the repository."""

from __future__ import annotations

from pathlib import Path

from prereg.git.repository import Repository
from prereg.model.errors import UsageError
from prereg.studyfile.key_text import public_keys


def pinned_keys(file: Path) -> frozenset[str]:
    """Return the keys in the file given with --signers."""
    keys = public_keys(file.read_text(errors="replace"))
    if not keys:
        hint = "give an allowed-signers file, a .pub file or an OpenPGP key"
        raise UsageError(f"{file} holds no public key", hint)
    return frozenset(keys)


def users_own_keys(repo: Repository) -> frozenset[str]:
    """Return the user's allowed signers. A repository's own setting must not vouch for it."""
    for level in ("--global", "--system"):
        file = Path(repo.config("gpg.ssh.allowedSignersFile", level, "--includes", "--type=path"))
        if file.is_absolute() and file.is_file():
            return frozenset(public_keys(file.read_text(errors="replace")))
    return frozenset()
