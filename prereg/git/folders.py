"""Parses successive versions of one folder's tree, doing only the work that their difference calls for."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable

from prereg.git.objects import ObjectAltered
from prereg.git.process import decode
from prereg.model.history import Entry

Watch = Callable[[str, bool], bool]  # (path, whether it is a folder or link) -> whether it matters
View = tuple[
    frozenset[bytes], ...
]  # the watched entries of one tree, in pieces that its versions share
_PIECE = 48  # entries
_KIND_BITS, _FOLDER, _FILE = 0o170000, 0o040000, 0o100000
_ENTRIES = {
    size: re.compile(rb"[0-7]{5,7} [^\0/]+\0.{%d}" % size, re.DOTALL).findall for size in (20, 32)
}
_NO_LAYOUT = struct.Struct("")


class Folder:
    def __init__(self, prefix: str, watch: Watch, oid_bytes: int) -> None:
        self._prefix, self._watch, self._oid_bytes = prefix, watch, oid_bytes
        self._described: dict[bytes, tuple[str, int, bool]] = {}
        self._watched: dict[bytes, bytes] = {}  # each to itself, so that versions share one copy
        self._views: dict[View, View] = {}
        # Of the last version:
        self._view: View = ()
        self._raw: list[bytes] = []
        self._pieces: list[frozenset[bytes]] = []
        self._entries: set[bytes] = set()
        self._layout, self._fixed = _NO_LAYOUT, (b"",)

    def view(self, tree: bytes) -> View:
        """Equal views are one object. Most versions differ from the last only in where unwatched entries point."""
        if len(tree) != self._layout.size or self._layout.unpack(tree) != self._fixed:
            self._parse(tree)
            view = tuple(filter(None, self._pieces))
            self._view = self._views.setdefault(view, view)
        return self._view

    def _parse(self, tree: bytes) -> None:
        raw = self._raw
        first, last, start, end = 0, len(raw), 0, len(tree)
        if (
            last > 1
        ):  # a large folder: skip the pieces that it shares with the last version at either end
            while first < last and tree.startswith(raw[first], start):
                first, start = first + 1, start + len(raw[first])
            while first < last and tree.endswith(raw[last - 1], start, end):
                last, end = last - 1, end - len(raw[last - 1])
            if first and end - start < 256:  # take a neighbour in, or pieces would get ever smaller
                first, start = first - 1, start - len(raw[first - 1])
        entries, whole = _ENTRIES[self._oid_bytes](tree, start, end), end - start == len(tree)
        if len(b"".join(entries)) != end - start:
            if whole:
                raise ObjectAltered(
                    f"a git tree for {self._prefix or 'the top folder'} is malformed"
                )
            self._raw, self._pieces = [], []
            self._parse(tree)
            return
        present = set(entries)
        self._watched |= {
            entry: entry for entry in present - self._entries if self._describe(entry)[2]
        }
        self._entries = present
        if len(entries) <= _PIECE:
            raw[first:last], self._pieces[first:last] = [tree[start:end]], [self._piece(entries)]
        else:
            count = len(entries) // _PIECE + 1
            runs = [
                entries[len(entries) * n // count : len(entries) * (n + 1) // count]
                for n in range(count)
            ]
            raw[first:last] = map(b"".join, runs)
            self._pieces[first:last] = map(self._piece, runs)
        if not whole or present <= self._watched.keys():
            self._layout, self._fixed = _NO_LAYOUT, (b"",)
            return
        skip = self._oid_bytes
        fields = [
            f"{len(one)}s" if one in self._watched else f"{len(one) - skip}s{skip}x"
            for one in entries
        ]
        self._layout = struct.Struct("".join(fields))
        self._fixed = self._layout.unpack(tree)

    def _piece(self, entries: list[bytes]) -> frozenset[bytes]:
        return frozenset(filter(None, map(self._watched.get, entries)))

    def _describe(self, entry: bytes) -> tuple[str, int, bool]:
        """Its path, its kind, and whether it is watched."""
        label = entry[: -self._oid_bytes - 1]
        if label not in self._described:
            mode, _, name = label.partition(b" ")
            path, kind = self._prefix + decode(name), int(mode, 8) & _KIND_BITS
            watched = self._watch(path, kind != _FILE)
            if watched and name.lower() in (b".", b"..", b".git"):
                raise ObjectAltered(f"a git tree holds {path!r}, a name that git forbids")
            self._described[label] = path, kind, watched
        return self._described[label]

    def named(self, entries: frozenset[bytes]) -> tuple[dict[str, Entry], dict[str, str]]:
        """The files among these entries, and the subfolders with their trees."""
        files, folders = {}, {}
        for entry in entries:
            path, kind, _ = self._describe(entry)
            if path in files or path in folders:
                raise ObjectAltered(f"a git tree holds {path!r} twice")
            if kind == _FOLDER:
                folders[path] = entry[-self._oid_bytes :].hex()
            else:
                files[path] = Entry(entry[-self._oid_bytes :].hex(), kind != _FILE)
        return files, folders
