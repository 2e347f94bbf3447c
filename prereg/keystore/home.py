"""The folder of secrets, which lies outside every repository that it serves."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from pathlib import Path

from prereg.git.disk import replace_file, write_durably
from prereg.git.locks import locked
from prereg.git.repository import Repository
from prereg.keystore.private_folders import make_private_folder
from prereg.model.errors import SetupError


class Home:
    """Knows where each secret is kept. A `commitment` identifies one drawn mapping."""

    def __init__(self, repo: Repository | None) -> None:
        self.path = _location()
        if repo:
            hint = "set PREREG_HOME to a folder outside it"
            refuse_inside(repo, self.path, "the secrets folder", hint)
        self.signing_key = self.path / "signing-key"
        self.backed_up = self.path / "backed-up"  # digests of the secrets in the last backup

    def signing_keys(self) -> list[Path]:
        """Return the private key in use, and then those that an import set aside."""
        return sorted(path for path in self.path.glob("signing-key*") if path.suffix != ".pub")

    def vault(self, commitment: str) -> Path:
        """Return the file that holds a mapping, encrypted."""
        return self.path / "vaults" / f"{commitment}.age"

    def vault_key(self, commitment: str) -> Path:
        """Return the file that holds the key to a vault."""
        return self.path / "vaults" / f"{commitment}.key"

    def uses(self, commitment: str) -> Path:
        """Return the folder in which this machine notes each use of a mapping."""
        return self.path / "uses" / commitment

    def unblindings(self, commitment: str) -> Path:
        """Return the folder in which this machine keeps the record of each unblinding."""
        return self.path / "unblindings" / commitment

    def released(self, commitment: str) -> Path:
        """Return the file in which a custodian notes the seal for which they gave their share."""
        return self.path / "released" / commitment

    def rows(self, fingerprint: str) -> Path:
        """Return the folder that remembers the external tables of the study with this freeze."""
        return self.path / "rows" / fingerprint

    def secrets(self) -> list[Path]:
        """Return the files that a backup must hold."""
        paths = self.signing_keys()
        # A name that begins with a dot belongs to a write that was cut short.
        paths += self.path.glob("vaults/[!.]*")
        paths += self.path.glob("released/[!.]*")
        return sorted(path for path in paths if path.is_file())

    def create(self) -> None:
        """Make the folder, for its owner alone, unless it exists."""
        make_private_folder(self.path)

    def write(self, path: Path, data: bytes) -> None:
        """Write a file in the folder, durably and for its owner alone."""
        self.create()
        make_private_folder(path.parent)
        write_durably(path, data, 0o600)

    def write_quickly(self, path: Path, data: bytes) -> None:
        """Write a file that can be made again, for its owner alone, and do not sync it."""
        partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
        partial.touch(mode=0o600)
        partial.write_bytes(data)
        replace_file(partial, path)

    def locked(self) -> AbstractContextManager[object]:
        """Return the lock that commands hold while they change the folder."""
        self.create()
        (self.path / "lock").touch(mode=0o600)
        return locked(self.path / "lock", waits=True)


def _location() -> Path:
    chosen = os.environ.get("PREREG_HOME")
    if chosen:
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("prereg", appauthor=False)


def refuse_inside(
    repo: Repository, path: Path, what: str, hint: str = "choose a place outside it"
) -> None:
    """Raise an error if a place for secrets, which `what` describes, is inside the repository."""
    if repo.contains(path):
        raise SetupError(
            f"{what}, {path}, is inside the repository, where it could be committed", hint
        )
