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
import time
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from prereg.keystore.home import Home
from prereg.model.errors import VaultError

OWED = ".owed"  # it has not been masked yet
SETTLED = ".settled"  # it was, but it holds something that the masked table does not
_PIECE_BYTES = 2**22
_DAMAGED = "the other pieces of that file can be read with `age`, as docs/blinding.md shows"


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

        key_file = _key_file(Home(None))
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

    kept = None
    # On a full disk, masking is still the best way to save the input.
    with suppress(OSError, VaultError):
        kept = keep(arriving(), request)
    return b"".join([*pieces, stream.read()]), kept


def keep(pieces: Iterator[bytes], request: Request) -> Kept:
    """Write a copy of the input, piece by piece."""
    from prereg.blinding import vault

    home = Home(None)
    public_key = _public_key(home)
    moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    file = _folder(home) / f"{moment}-{secrets.token_hex(3)}{OWED}"
    home.write(file, json.dumps(request._asdict()).encode() + b"\n")
    with file.open("ab") as copy:
        for piece in pieces:
            copy.write(base64.b64encode(vault.encrypt(piece, [public_key])) + b"\n")
            copy.flush()
        os.fsync(copy.fileno())
    return Kept(file, request)


def _public_key(home: Home) -> str:
    """Return the key to which this machine encrypts its copies, and make one if there is none."""
    from prereg.blinding import vault

    file = _key_file(home)
    if not file.exists():
        with home.locked():
            if not file.exists():
                home.write(file, vault.new_key() + b"\n")
    return str(vault.vault_secret(file.read_bytes(), f"the key {file}").to_public())


def kept_at(file: Path) -> Kept:
    """Return the copy in this file. Raise ValueError or TypeError if it holds none."""
    with file.open("rb") as stream:
        return Kept(file, Request(**json.loads(stream.readline(2**20))))


def owed_inputs(root: Path) -> list[Kept]:
    """Return the copies that are still to be masked in this repository, oldest first.

    One that was made in a folder that is gone, or in no repository, may belong anywhere.
    """
    owed = []
    for file in sorted(_folder(Home(None)).glob(f"[!.]*{OWED}"), key=os.path.getmtime):
        with suppress(ValueError, TypeError, FileNotFoundError):
            kept = kept_at(file)
            folder = Path(kept.request.folder)
            is_in_a_repository = any((path / ".git").exists() for path in (folder, *folder.parents))
            if folder.is_relative_to(root) or not is_in_a_repository:
                owed.append(kept)
    return owed


def _folder(home: Home) -> Path:
    return home.path / "kept"


def _key_file(home: Home) -> Path:
    return _folder(home) / "key"
