"""What the auditor brings from outside the repository."""

from __future__ import annotations

from pathlib import Path

from prereg.git.repository import Repository
from prereg.model.errors import UsageError
from prereg.studyfile.key_text import public_keys


def pinned_keys(file: Path) -> frozenset[str]:
    if not (keys := public_keys(file.read_text(errors="replace"))):
        raise UsageError(
            f"{file} holds no public key",
            "give an allowed-signers file, a .pub file or an OpenPGP key",
        )
    return frozenset(keys)


def users_own_keys(repo: Repository) -> frozenset[str]:
    """From the user's settings only: a repository must not vouch for itself."""
    for level in ("--global", "--system"):
        file = Path(repo.config("gpg.ssh.allowedSignersFile", level, "--includes", "--type=path"))
        if file.is_absolute() and file.is_file():
            return frozenset(public_keys(file.read_text(errors="replace")))
    return frozenset()
