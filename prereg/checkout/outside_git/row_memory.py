"""Remembers the rows of recorded tables outside the repository, as keyed hashes.

A study's folder under $PREREG_HOME holds these files:

    key              the random key of the hashes
    DIGEST           the version of a table that has this SHA-256; empty if it is no table
    DIGEST-EARLIER   only the rows that this version appends to the version EARLIER
    DIGEST.heirs     the paths that seem to hold the rows of this version, which is absent

All of it can be made again from the recorded files, so none of it is backed up.
"""

from __future__ import annotations

import os
import secrets
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec

from prereg.checkout.outside_git.hashed_rows import HashedRows, HashedTable, hash_table, hash_text
from prereg.evidence.table_reader import TableReader
from prereg.keystore.home import Home
from prereg.ledger.manifests import sha256
from prereg.model.errors import UsageError
from prereg.model.ledger import Pointer

LIMIT_VARIABLE = "PREREG_ROW_MEMORY_MB"
DEFAULT_LIMIT = 64 * 2**20
_SMALL_SHARE = 128  # Past the limit, small tables get this part of it.
_LEAST_COST = 2**12  # To open and parse a file costs as much as this many bytes do.
_OPENING_LINES = 50  # enough to hold a table's title rows and header, and to show its dialect
_HEIRS = ".heirs"


def memory_limit() -> int:
    """Return how many bytes of tables a study may have if all are to be remembered."""
    written = os.environ.get(LIMIT_VARIABLE)
    if not written:
        return DEFAULT_LIMIT
    if not written.isdecimal():
        raise UsageError(f"{LIMIT_VARIABLE} is {written!r}", "set it to a whole number of MiB")
    return int(written) * 2**20


def within_limit(sizes: Mapping[str, int]) -> set[str]:
    """Return the tables to remember: all if they fit the limit, or else a few of the smallest.

    So a study with gigabytes of logs pays next to nothing, and its small tables still count.
    """
    limit = memory_limit()
    if sum(max(size, _LEAST_COST) for size in sizes.values()) <= limit:
        return set(sizes)
    return smallest(sizes, limit // _SMALL_SHARE)


def smallest(sizes: Mapping[str, int], budget: int) -> set[str]:
    """Return as many of the smallest files as fit into a number of bytes."""
    chosen = set()
    for path in sorted(sizes, key=lambda path: (sizes[path], path)):
        budget -= max(sizes[path], _LEAST_COST)
        if budget < 0:
            break
        chosen.add(path)
    return chosen


class RowMemory:
    """The remembered tables of one study. What is learnt stays in memory until `save`."""

    def __init__(self, home: Home, fingerprint: str, reader: TableReader) -> None:
        self._home = home
        self._folder = home.rows(fingerprint)
        self._reader = reader
        self._unsaved: dict[str, bytes] = {}
        self._is_new = not (self._folder / "key").is_file()
        self._names: dict[str, str] = {}  # by digest, the name of the file that holds it
        if not self._is_new:
            for file in self._folder.iterdir():
                self._names[file.name.partition("-")[0]] = file.name

    @cached_property
    def _key(self) -> bytes:
        return secrets.token_bytes(32) if self._is_new else (self._folder / "key").read_bytes()

    def hashed(self, columns: Iterable[str]) -> list[str]:
        """Return the names that these folded columns have in a remembered table."""
        return [hash_text(self._key, column) for column in columns]

    def knows(self, digest: str) -> bool:
        """Return True if this version was read, even if it was no table."""
        return bool(self._chain(digest))

    def rows(self, digest: str) -> HashedRows | None:
        """Return a version's rows, or None if it is unknown or is no table."""
        parts = []
        for name in self._chain(digest):
            try:
                parts.append(msgspec.msgpack.decode(self._read(name), type=HashedTable))
            except msgspec.DecodeError:
                return None
        return HashedRows(parts) if parts else None

    def learn(self, file: Path, path: str, pointer: Pointer) -> None:
        """Remember a version from its file. Of one that only grew, only the new lines are read."""
        if self.knows(pointer.sha256):
            return
        earlier = pointer.extends.keys() & self._names.keys()
        latest = max(earlier, key=lambda digest: pointer.extends[digest], default="")
        if self._has_rows(latest):
            tail = self._tail(file, path, pointer.extends[latest], pointer.size)
            if tail:
                self._add(f"{pointer.sha256}-{latest}", msgspec.msgpack.encode(tail))
                return

        with file.open("rb") as stream:
            data = stream.read(pointer.size)
        if sha256(data) == pointer.sha256:  # Otherwise something is writing to it just now.
            rows = self._reader.parse(data, path)
            table = b"" if rows is None else msgspec.msgpack.encode(hash_table(self._key, rows))
            self._add(pointer.sha256, table)

    def appended(self, file: Path, path: str, start: int, end: int) -> HashedRows | None:
        """Return the rows between two positions of a file, or None if they cannot be read."""
        tail = self._tail(file, path, start, end)
        return HashedRows([tail]) if tail else None

    def heirs(self, digest: str) -> list[str]:
        """Return the paths that `note_heirs` gave for an absent version."""
        if digest + _HEIRS not in self._names:
            return []
        return os.fsdecode(self._read(digest + _HEIRS)).split("\0")

    def note_heirs(self, digest: str, paths: Collection[str]) -> None:
        """Note that these files arrived with most of the rows of an absent version."""
        self._add(digest + _HEIRS, os.fsencode("\0".join(paths)))

    def save(self, digests: Iterable[str]) -> None:
        """Keep these versions and delete all others, so that erased rows leave no trace."""
        needed = set()
        for digest in digests:
            needed.update([*self._chain(digest), digest + _HEIRS])
        if self._folder.is_dir():
            for file in self._folder.iterdir():
                if self._is_new or (file.name not in needed and file.name != "key"):
                    file.unlink(missing_ok=True)

        unsaved = needed & self._unsaved.keys()
        if unsaved and self._is_new:
            self._home.write(self._folder / "key", self._key)
        for name in unsaved:
            self._home.write_quickly(self._folder / name, self._unsaved[name])

    def _tail(self, file: Path, path: str, start: int, end: int) -> HashedTable | None:
        """Return the rows between two positions, read under the file's opening lines."""
        with file.open("rb") as stream:
            opening = b"".join(islice(stream, _OPENING_LINES))[:start]
            stream.seek(start)
            tail = stream.read(end - start)
        if len(opening) < start:
            tail = tail.lstrip(b"\r\n")
        first = self._reader.parse(opening, path)
        joined = self._reader.parse(opening + tail, path)
        if first is None or joined is None:
            return None
        # New lines can change how the old ones read, as when a lone JSON object becomes one row.
        if first.over(first.columns) != joined.over(first.columns)[: len(first)]:
            return None
        return hash_table(self._key, joined, skip=len(first))

    def _chain(self, digest: str) -> list[str]:
        """Return the files that make up a version, the oldest first; none if one is missing."""
        names: list[str] = []
        while digest:
            name = self._names.get(digest)
            if name is None:
                return []
            names.append(name)
            digest = name.partition("-")[2]
        return names[::-1]

    def _has_rows(self, digest: str) -> bool:
        if not self.knows(digest):
            return False
        name = self._names[digest]
        if name in self._unsaved:
            return bool(self._unsaved[name])
        return (self._folder / name).stat().st_size > 0

    def _add(self, name: str, data: bytes) -> None:
        self._names[name.partition("-")[0]] = name
        self._unsaved[name] = data

    def _read(self, name: str) -> bytes:
        if name in self._unsaved:
            return self._unsaved[name]
        return (self._folder / name).read_bytes()
