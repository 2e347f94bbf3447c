"""Shows the public key, and backs up or restores the secrets."""

from __future__ import annotations

import os
from pathlib import Path

from prereg.git.repository import Repository
from prereg.keystore.home import Home, refuse_inside
from prereg.keystore.signing import make_key, own_key
from prereg.model.errors import SetupError
from prereg.model.results import Step


def show_key(folder: Path) -> str:
    """Return the user's public key, and make one if there is none.

    A co-author needs a key before anyone can list it in a study.
    """
    repo = _repository_around(folder.resolve())
    home = Home(repo)
    key = own_key(repo, home) or make_key(home)
    return key.public


def export_keys(out: Path, recipient: str = "", passphrase: str = "") -> Step:
    """Write all of this machine's secrets to one encrypted file, outside any repository."""
    from prereg.blinding.backup import export_secrets

    repo = _repository_around(out.resolve())
    if repo:
        refuse_inside(repo, out, "the backup")
    names = export_secrets(Home(None), out, _passphrase(passphrase), recipient)
    summary = f"wrote {len(names)} secret(s), encrypted, to {out}; keep it on another machine"
    return Step("", summary, files=tuple(names))


def import_keys(backup: Path, identity: Path | None = None, passphrase: str = "") -> Step:
    """Restore the secrets in a backup to this machine."""
    from prereg.blinding.backup import import_secrets

    home = Home(_repository_around(Path.cwd()))
    names = import_secrets(home, backup, _passphrase(passphrase), identity)
    return Step("", f"restored {len(names)} secret(s) to {home.path}", files=tuple(names))


def _passphrase(given: str) -> str:
    return given or os.environ.get("PREREG_PASSPHRASE", "")


def _repository_around(path: Path) -> Repository | None:
    """Return the repository that an absolute path lies in, if any. The path need not exist."""
    nearest = next(folder for folder in (path, *path.parents) if folder.is_dir())
    try:
        return Repository(nearest)
    except SetupError:
        return None
