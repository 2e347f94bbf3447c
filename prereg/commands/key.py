"""Shows the public key, and backs up or restores the secrets."""

from __future__ import annotations

import os
from pathlib import Path

from prereg.git.repository import Repository
from prereg.keystore.home import Home, refuse_inside
from prereg.keystore.signing import make_key, own_key
from prereg.model.errors import SetupError
from prereg.model.results import Step


def _enclosing(path: Path) -> Repository | None:
    try:
        return Repository(next(folder for folder in (path, *path.parents) if folder.is_dir()))
    except SetupError:
        return None


def show_key(folder: Path) -> str:
    """A co-author needs a key before anyone can list it, so one is made if there is none."""
    repo = _enclosing(folder.resolve())
    home = Home(repo)
    return (own_key(repo, home) or make_key(home)).public


def export_keys(out: Path, recipient: str = "", passphrase: str = "") -> Step:
    from prereg.blinding.backup import export_secrets

    if repo := _enclosing(out.resolve()):
        refuse_inside(repo, out, "the backup")
    names = export_secrets(
        Home(None), out, passphrase or os.environ.get("PREREG_PASSPHRASE", ""), recipient
    )
    return Step(
        "",
        f"wrote {len(names)} secret(s), encrypted, to {out}; keep it on another machine",
        files=tuple(names),
    )


def import_keys(backup: Path, identity: Path | None = None, passphrase: str = "") -> Step:
    from prereg.blinding.backup import import_secrets

    home = Home(_enclosing(Path.cwd()))
    names = import_secrets(
        home, backup, passphrase or os.environ.get("PREREG_PASSPHRASE", ""), identity
    )
    return Step("", f"restored {len(names)} secret(s) to {home.path}", files=tuple(names))
