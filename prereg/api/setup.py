"""Starting a study, and the hooks and keys of this machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from prereg import commands, guards
from prereg.api.shared import PathLike, optional_path, typed_errors
from prereg.git.repository import Repository
from prereg.model.results import Step


@typed_errors()
def init(
    id: str,
    path: PathLike = ".",
    *,
    template: str = "",
    protocol: Sequence[str] = (),
    outcomes: Sequence[str] = (),
) -> Step:
    """Write a study file and a protocol, and install the hooks."""
    return commands.init.init(Path(path), id, template, protocol, outcomes)


@typed_errors()
def demo(name: str, folder: PathLike | None, show: Callable[[str, str], None]) -> Step:
    """Run an example study. `show` is given the kind and the text of each thing to display."""
    return commands.demo.demo(name, optional_path(folder), show)


@typed_errors()
def install_hooks(path: PathLike = ".") -> Step:
    """Install the git hooks, keeping any that are there."""
    return guards.installation.install(Repository(Path(path)))


@typed_errors()
def uninstall_hooks(path: PathLike = ".") -> Step:
    """Remove the git hooks, and put back those that were there."""
    return guards.installation.uninstall(Repository(Path(path)))


@typed_errors()
def public_key(path: PathLike = ".") -> str:
    """Return your public key, for a study's `signers`. Make a key if you have none."""
    return commands.key.show_key(Path(path))


@typed_errors()
def export_keys(out: PathLike, *, recipient: str = "", passphrase: str = "") -> Step:
    """Back up your key and vaults, encrypted to a public SSH key or to a passphrase."""
    return commands.key.export_keys(Path(out), recipient, passphrase)


@typed_errors()
def import_keys(
    backup: PathLike, *, identity: PathLike | None = None, passphrase: str = ""
) -> Step:
    """Restore a backup, without losing any key or vault that is here."""
    return commands.key.import_keys(Path(backup), optional_path(identity), passphrase)
