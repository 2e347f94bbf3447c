"""Parses the successive versions of one folder's tree.

A long history holds tens of thousands of versions of its top folder, and a folder of outcomes can
have thousands of entries. Parsing each version whole would take minutes, so two shortcuts apply:

1. A version that differs from the last only in where its entries point is not parsed.
2. A large folder is kept in pieces, and only the pieces that changed are parsed again.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import NamedTuple

from prereg.git.objects import ObjectAltered
from prereg.git.process import decode
from prereg.model.history import Entry

# Given a path, and whether it is a folder or a link, this says whether the path matters.
Watch = Callable[[str, bool], bool]
# The watched entries of one tree, as git stores them, in pieces that its versions share.
View = tuple[frozenset[bytes], ...]

_ENTRIES_IN_A_PIECE = 48
_SMALL_PIECE_BYTES = 256
_KIND_BITS = 0o170000
_FOLDER = 0o040000
_FILE = 0o100000
_FORBIDDEN_NAMES = (b".", b"..", b".git")


class Listing(NamedTuple):
    """Some entries of a tree, by their paths."""

    files: dict[str, Entry]
    folders: dict[str, str]  # the tree of each


class _Label(NamedTuple):
    """What an entry's mode and name say."""

    path: str
    kind: int
    is_watched: bool


class _Stretch(NamedTuple):
    """The bytes `start:end` of a new version, which replace the pieces `first:last` of the old."""

    first: int
    last: int
    start: int
    end: int


class _Layout(NamedTuple):
    """Where the parts of a version lie. It fits every version with the same modes and names."""

    labels: struct.Struct  # picks out each entry's mode and name
    watched: struct.Struct  # picks out the watched entries
    same_labels: tuple[bytes, ...]

    def fits(self, tree: bytes) -> bool:
        """Return True if a version has the same modes and names, in the same places."""
        return len(tree) == self.labels.size and self.labels.unpack(tree) == self.same_labels


class Folder:
    """One folder, which is shown each of its versions in turn."""

    def __init__(self, prefix: str, watch: Watch, oid_bytes: int) -> None:
        self._prefix = prefix
        self._watch = watch
        self._oid_bytes = oid_bytes
        self._entry = re.compile(rb"[0-7]{5,7} [^\0/]+\0.{%d}" % oid_bytes, re.DOTALL)
        self._labels: dict[bytes, _Label] = {}
        # These map each value to itself, so that all versions share one copy of it.
        self._watched: dict[bytes, bytes] = {}
        self._views: dict[View, View] = {}

        # The rest describes the last version.
        self._view: View = ()
        self._piece_bytes: list[bytes] = []
        self._pieces: list[frozenset[bytes]] = []
        self._last_parsed: set[bytes] = set()
        self._layout: _Layout | None = None
        self._picked: tuple[bytes, ...] = ()  # its watched entries

    def view(self, tree: bytes) -> View:
        """Return the watched entries of a version. Equal views are one and the same object."""
        layout = self._layout
        if layout and layout.fits(tree):
            picked = layout.watched.unpack(tree)
            if picked == self._picked:
                return self._view
            if len(picked) <= _ENTRIES_IN_A_PIECE:
                self._picked = picked
                return self._shown((frozenset(picked),))
        self._parse(tree)
        return self._shown(tuple(piece for piece in self._pieces if piece))

    def _shown(self, view: View) -> View:
        self._view = self._views.setdefault(view, view)
        return self._view

    def listing(self, entries: frozenset[bytes]) -> Listing:
        """Return the files and the subfolders among these entries."""
        listing = Listing({}, {})
        for entry in entries:
            path, kind, _ = self._label(entry)
            if path in listing.files or path in listing.folders:
                raise ObjectAltered(f"a git tree holds {path!r} twice")
            oid = entry[-self._oid_bytes :].hex()
            if kind == _FOLDER:
                listing.folders[path] = oid
            else:
                listing.files[path] = Entry(oid, is_link=kind != _FILE)
        return listing

    def _parse(self, tree: bytes) -> None:
        stretch = self._changed_stretch(tree)
        entries = self._entries_in(tree, stretch)
        if entries is None:  # the shared ends were a coincidence, and cut through an entry
            stretch = _Stretch(0, len(self._pieces), 0, len(tree))
            entries = self._entries_in(tree, stretch)
        if entries is None:
            raise ObjectAltered(f"a git tree for {self._prefix or 'the top folder'} is malformed")

        parsed = set(entries)
        for entry in parsed - self._last_parsed:
            if self._label(entry).is_watched:
                self._watched[entry] = entry
        self._last_parsed = parsed

        runs = _in_even_runs(entries)
        self._piece_bytes[stretch.first : stretch.last] = [b"".join(run) for run in runs]
        self._pieces[stretch.first : stretch.last] = [self._watched_among(run) for run in runs]

        is_whole = stretch.end - stretch.start == len(tree)
        has_unwatched = not parsed <= self._watched.keys()
        self._layout = None
        if is_whole and has_unwatched:
            self._layout = self._layout_of(entries)
            self._picked = self._layout.watched.unpack(tree)

    def _changed_stretch(self, tree: bytes) -> _Stretch:
        """Return what is left once the pieces shared with the last version's ends are skipped."""
        pieces = self._piece_bytes
        first = 0
        last = len(pieces)
        start = 0
        end = len(tree)
        if len(pieces) > 1:
            while first < last and tree.startswith(pieces[first], start):
                start += len(pieces[first])
                first += 1
            while first < last and tree.endswith(pieces[last - 1], start, end):
                last -= 1
                end -= len(pieces[last])
            # Take a neighbour in, or the pieces would get ever smaller.
            if first and end - start < _SMALL_PIECE_BYTES:
                first -= 1
                start -= len(pieces[first])
        return _Stretch(first, last, start, end)

    def _entries_in(self, tree: bytes, stretch: _Stretch) -> list[bytes] | None:
        """Return the entries in a stretch, or None unless they fill it exactly."""
        entries: list[bytes] = self._entry.findall(tree, stretch.start, stretch.end)
        if sum(map(len, entries)) != stretch.end - stretch.start:
            return None
        return entries

    def _watched_among(self, entries: list[bytes]) -> frozenset[bytes]:
        return frozenset([self._watched[entry] for entry in entries if entry in self._watched])

    def _layout_of(self, entries: list[bytes]) -> _Layout:
        """Return the layout of a version that has these entries."""
        labels = tuple(entry[: -self._oid_bytes] for entry in entries)
        label_fields = [f"{len(label)}s{self._oid_bytes}x" for label in labels]
        watched_fields = []
        for entry in entries:
            watched_fields.append(f"{len(entry)}{'s' if entry in self._watched else 'x'}")
        return _Layout(
            labels=struct.Struct("".join(label_fields)),
            watched=struct.Struct("".join(watched_fields)),
            same_labels=labels,
        )

    def _label(self, entry: bytes) -> _Label:
        text = entry[: -self._oid_bytes - 1]
        if text not in self._labels:
            mode, _, name = text.partition(b" ")
            path = self._prefix + decode(name)
            kind = int(mode, 8) & _KIND_BITS
            is_watched = self._watch(path, kind != _FILE)
            if is_watched and name.lower() in _FORBIDDEN_NAMES:
                raise ObjectAltered(f"a git tree holds {path!r}, a name that git forbids")
            self._labels[text] = _Label(path, kind, is_watched)
        return self._labels[text]


def _in_even_runs(entries: list[bytes]) -> list[list[bytes]]:
    """Split entries into the fewest runs of about equal length that each fit in a piece."""
    if len(entries) <= _ENTRIES_IN_A_PIECE:
        return [entries]
    count = len(entries) // _ENTRIES_IN_A_PIECE + 1
    runs = []
    for number in range(count):
        start = len(entries) * number // count
        end = len(entries) * (number + 1) // count
        runs.append(entries[start:end])
    return runs
