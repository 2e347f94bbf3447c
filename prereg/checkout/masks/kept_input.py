"""Keeps a copy of input that cannot be read twice, so that nothing `mask` does can lose it.

A copy is a file of lines in $PREREG_HOME/kept. The first is JSON, and says what was asked for.
Each further line is a piece of the input, encrypted with age and written in base64. A piece is
stored as soon as it arrives, since a collection can take hours, and `mask` can be killed in them.
The key lies beside the copies, so keeping needs neither the vault nor a study.
"""

from __future__ import annotations

import base64
import json
import os
import secrets
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from prereg.git.disk import write_durably
from prereg.keystore.home import Home
from prereg.keystore.private_folders import make_private_folder
from prereg.model.errors import VaultError

OWED = ".owed"  # it has not been masked yet
SETTLED = ".settled"  # it was, but it holds something that the masked table does not
_KEY = "key"
_PIECE_BYTES = 2**22
_DAMAGED = "the other pieces of that file can be read with `age`, as docs/recovery.md shows"


class Input(NamedTuple):
    """One file, or what came through a pipe."""

    name: str  # for messages, and for its format
    data: bytes


class Request(NamedTuple):
    """What `mask` was asked to do with the input."""

    name: str  # of the input, for messages
    folder: str  # in which it ran
    study: str  # "" if it was not named
    out: str
    drop: list[str]
    remove_rows: int = 0  # how many rows of the table at `out` are meant to go

    @property
    def out_from_anywhere(self) -> str:
        """Return the destination in a form that does not depend on the current folder."""
        return self.out if self.out in ("", "-") else str(Path(self.folder, self.out))


class Kept(NamedTuple):
    """One copy."""

    file: Path
    request: Request

    @property
    def resume_command(self) -> str:
        """Return the command that masks it."""
        return f"prereg mask --resume {shlex.quote(str(self.file))}"

    def read(self) -> bytes:
        """Return the input. A last line that a crash cut short is left out."""
        from prereg.blinding import vault

        key_file = self.file.with_name(_KEY)
        secret = vault.vault_secret(key_file.read_bytes(), f"the key {key_file}")
        pieces = []
        for line in self.file.read_bytes().split(b"\n")[1:-1]:
            try:
                encrypted = base64.b64decode(line)
            except ValueError:
                raise VaultError(f"{self.file} is damaged", _DAMAGED) from None
            pieces.append(vault.decrypt(encrypted, [secret], str(self.file), _DAMAGED))
        return b"".join(pieces)

    def settle(self) -> Path:
        """Note that the copy is no longer owed, and return where it stays."""
        return self.file.replace(self.file.with_suffix(SETTLED))


def read_and_keep(stream: BufferedIOBase, request: Request) -> tuple[bytes, Kept | None]:
    """Return all that a stream holds, and its copy, or None if no copy could be written."""
    pieces = []

    def arriving() -> Iterator[bytes]:
        while piece := stream.read1(_PIECE_BYTES):
            pieces.append(piece)
            yield piece

    file = _new_file(_folder())
    with suppress(OSError, VaultError):
        try:
            _write_copy(file, arriving(), request)
        except KeyboardInterrupt as interrupt:
            if pieces:
                interrupt.add_note(
                    "the input so far is kept, encrypted, and "
                    f"`{Kept(file, request).resume_command}` masks it; if its last row was cut "
                    "short, add `--raw --out ../FILE` to mend it by hand"
                )
            raise
        return b"".join(pieces), Kept(file, request)

    # The home folder may be full or read-only, as on a cluster.
    data = b"".join([*pieces, stream.read()])
    try:
        spare = _new_file(Path(tempfile.mkdtemp(prefix="prereg-"), "kept"))
        _write_copy(spare, [data], request)
    except OSError:
        return data, None  # Masking is still the best way to save the input.
    with suppress(OSError):
        file.unlink()  # It holds only a part.
    return data, Kept(spare, request)


def keep(data: bytes, request: Request) -> Kept:
    """Write a copy of input that is about to be replaced."""
    file = _new_file(_folder())
    _write_copy(file, [data], request)
    return Kept(file, request)


def _new_file(folder: Path) -> Path:
    """Return a name for a copy, which sorts after those of earlier ones."""
    return folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}{OWED}"


def _write_copy(file: Path, pieces: Iterable[bytes], request: Request) -> None:
    from prereg.blinding import vault

    for folder in (file.parent.parent, file.parent):
        make_private_folder(folder)
    public_key = _public_key(file.with_name(_KEY))
    write_durably(file, json.dumps(request._asdict()).encode() + b"\n", 0o600)
    with file.open("ab") as copy:
        for piece in pieces:
            copy.write(base64.b64encode(vault.encrypt(piece, [public_key])) + b"\n")
            copy.flush()
        os.fsync(copy.fileno())


def _public_key(file: Path) -> str:
    """Return the public half of the key in this file, and make the key if there is none."""
    from filelock import FileLock

    from prereg.blinding import vault

    with FileLock(file.parent.with_name("lock"), mode=0o600):
        if not file.exists():
            write_durably(file, vault.new_key() + b"\n", 0o600)
    return str(vault.vault_secret(file.read_bytes(), f"the key {file}").to_public())


def kept_at(file: Path) -> Kept:
    """Return the copy in this file. Raise ValueError or TypeError if it holds none."""
    with file.open("rb") as stream:
        return Kept(file, Request(**json.loads(stream.readline(2**20))))


def owed_inputs(folder: Path) -> list[Kept]:
    """Return the copies that are still to be masked in a folder's repository, oldest first.

    One that was made in a folder that is gone, or in no repository, may belong anywhere.
    """
    root = work_tree_of(folder)
    owed = []
    for file in sorted(_folder().glob(f"[!.]*{OWED}")):
        with suppress(ValueError, TypeError, FileNotFoundError):
            kept = kept_at(file)
            if work_tree_of(Path(kept.request.folder)) in (root, None):
                owed.append(kept)
    return owed


def work_tree_of(path: Path) -> Path | None:
    """Return the root of the repository around a path, even if git could not open it."""
    path = path.resolve()
    for folder in (path, *path.parents):
        if (folder / ".git").exists():
            return folder
    return None


def _folder() -> Path:
    return Home(None).path / "kept"
