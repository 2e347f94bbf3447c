"""The hooks and keys of this machine."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from prereg.api.shared import PathLike, optional_path, typed_errors

if TYPE_CHECKING:
    from prereg.model.results import Step


@typed_errors()
def install_hooks(path: PathLike = ".") -> Step:
    from prereg.git.repository import Repository
    from prereg.guards.installation import install

    return install(Repository(Path(path)))


@typed_errors()
def uninstall_hooks(path: PathLike = ".") -> Step:
    from prereg.git.repository import Repository
    from prereg.guards.installation import uninstall

    return uninstall(Repository(Path(path)))


@typed_errors()
def public_key(path: PathLike = ".") -> str:
    from prereg.commands.key import show_key

    return show_key(Path(path))


@typed_errors()
def export_keys(out: PathLike, *, recipient: str = "", passphrase: str = "") -> Step:
    from prereg.commands.key import export_keys

    return export_keys(Path(out), recipient, passphrase)


@typed_errors()
def import_keys(
    backup: PathLike, *, identity: PathLike | None = None, passphrase: str = ""
) -> Step:
    from prereg.commands.key import import_keys

    return import_keys(Path(backup), optional_path(identity), passphrase)
