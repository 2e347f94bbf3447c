"""The folder of secrets, which lies outside every repository that it serves."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from pathlib import Path

from prereg.git.disk import write_durably
from prereg.git.repository import Repository
from prereg.model.errors import SetupError


class Home:
    def __init__(self, repo: Repository | None) -> None:
        if os.environ.get("PREREG_HOME"):
            self.path = Path(os.environ["PREREG_HOME"]).expanduser().resolve()
        else:
            import platformdirs

            self.path = platformdirs.user_data_path("prereg", appauthor=False)
        if repo:
            refuse_inside(
                repo, self.path, "the secrets folder", "set PREREG_HOME to a folder outside it"
            )
        self.signing_key = self.path / "signing-key"
        self.backed_up = self.path / "backed-up"  # digests of the secrets in the last backup

    def signing_keys(self) -> list[Path]:
        """The key in use, then those that an import set aside."""
        return sorted(path for path in self.path.glob("signing-key*") if path.suffix != ".pub")

    def vault(self, commitment: str) -> Path:
        return self.path / "vaults" / f"{commitment}.age"

    def vault_key(self, commitment: str) -> Path:
        return self.path / "vaults" / f"{commitment}.key"

    def uses(self, commitment: str) -> Path:
        return self.path / "uses" / commitment

    def released(self, commitment: str) -> Path:
        """A custodian's memory of the seal for which they gave up their share."""
        return self.path / "released" / commitment

    def secrets(self) -> list[Path]:
        """What a backup must hold."""
        found = [
            *self.signing_keys(),
            *self.path.glob("vaults/[!.]*"),
            *self.path.glob("released/[!.]*"),
        ]
        return sorted(path for path in found if path.is_file())

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def write(self, path: Path, data: bytes) -> None:
        self.create()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_durably(path, data, 0o600)

    def locked(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        self.create()
        return FileLock(self.path / "lock", mode=0o600)


def refuse_inside(
    repo: Repository, path: Path, what: str, hint: str = "choose a place outside it"
) -> None:
    if repo.contains(path):
        raise SetupError(
            f"{what}, {path}, is inside the repository, where it could be committed", hint
        )
