"""What the author's everyday commands remember of a study, in the git directory.

It holds the facts of `evidence.memory`, and the note of `quick_gate`. Whoever can write there can
forge it, so nothing that gives a verdict to others, signs or reveals may use it. It can be deleted
at any time. Each file begins with a checksum, so that one is ignored if it is damaged, or was
written in another context or by another installation of prereg.
"""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import msgspec

from prereg.evidence.memory import Facts, Memory
from prereg.git.repository import Repository


class _Recalled(NamedTuple):
    facts: Any
    context: object
    stored: bytes  # what its file held


class Checkpoint(Memory):
    """One study's checkpoint. What was recalled is stored again when the `with` block ends."""

    def __init__(self, repo: Repository, study: str) -> None:
        self._folder = repo.git_dir / "prereg" / "checkpoint" / study
        self._recalled: dict[str, _Recalled] = {}
        # To make a clone shallow takes commits away, which nothing else does while refs lead there.
        shallow = repo.common_dir / "shallow"
        self._shallow = shallow.read_bytes() if shallow.exists() else b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            for name, (facts, context, stored) in self._recalled.items():
                self.store(name, facts, context, unless=stored)

    def recall(self, name: str, kind: type[Facts], empty: Facts, context: object = None) -> Facts:
        """Return the facts of this name, or `empty`. The caller adds to them what it finds."""
        if name not in self._recalled or self._recalled[name].context != context:
            stored = self._read(name, context)
            facts = _decoded(stored, kind)
            self._recalled[name] = _Recalled(empty if facts is None else facts, context, stored)
        return cast(Facts, self._recalled[name].facts)

    def load(self, name: str, kind: type[Facts]) -> Facts | None:
        """Return what was stored under this name, if it can be used."""
        return _decoded(self._read(name, None), kind)

    def store(self, name: str, facts: object, context: object = None, unless: bytes = b"") -> None:
        """Replace a file. If that fails, as for a path that is not UTF-8, only time is lost."""
        partial = self._folder / f"{name}.{os.urandom(4).hex()}.partial"
        with suppress(OSError, UnicodeError, OverflowError):
            data = msgspec.msgpack.encode(facts)
            if data == unless:
                return
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(self._checksum(data, context) + b"\n" + data)
                partial.replace(self._folder / name)
            finally:
                partial.unlink(missing_ok=True)

    def _read(self, name: str, context: object) -> bytes:
        try:
            checksum, _, data = (self._folder / name).read_bytes().partition(b"\n")
        except OSError:
            return b""
        return data if checksum == self._checksum(data, context) else b""

    def _checksum(self, data: bytes, context: object) -> bytes:
        described = ascii((_installation(), self._shallow, context, zlib.crc32(data)))
        return sha256(described.encode()).hexdigest().encode()


def _decoded(data: bytes, kind: type[Facts]) -> Facts | None:
    try:
        return msgspec.msgpack.decode(data, type=kind) if data else None
    except ValueError:
        return None


@cache
def _installation() -> list[int]:
    """Return numbers that change with any of prereg's source files, or any library beside it."""
    libraries = Path(msgspec.__file__).parents[1]
    times = [libraries.stat().st_mtime_ns]
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        times += [os.stat(f"{folder}/{name}").st_mtime_ns for name in names]  # noqa: PTH116
    return sorted(times)
