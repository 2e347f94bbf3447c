"""Compares many pairs of trees at once, reading only the watched folders, one depth per round."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

from prereg.git.objects import ObjectAltered, Objects
from prereg.git.process import decode
from prereg.model.errors import Refused
from prereg.model.history import Change, Entry

Watch = Callable[[str, bool], bool]  # (path, whether it is a folder or link) -> whether it matters
MAX_DEPTH = 200
MAX_FILES = 2_000_000
_PIECE = 48  # entries
_View = tuple[frozenset[bytes], ...]  # the watched entries of one tree, in pieces
_Job = tuple[str, str, str]  # folder, old tree, new tree; "" is no tree
_KIND_BITS, _FOLDER, _FILE = 0o170000, 0o040000, 0o100000


class _Folder:
    """Reads successive versions of one folder. Pieces that the last version shares are not parsed again."""

    def __init__(self, prefix: str, watch: Watch, oid_bytes: int) -> None:
        self._prefix, self._watch, self._oid_bytes = prefix, watch, oid_bytes
        self._split = re.compile(rb"[0-7]{5,7} [^\0/]+\0.{%d}" % oid_bytes, re.DOTALL).findall
        self._raw: list[bytes] = []
        self._pieces: list[frozenset[bytes]] = []
        self._last: set[bytes] = set()
        self._kept: set[bytes] = set()
        self._watched: dict[bytes, bool] = {}
        self._views: dict[_View, _View] = {}

    def view(self, tree: bytes) -> _View:
        raw = self._raw
        first, last, start, end = 0, len(raw), 0, len(tree)
        if last > 1:
            while first < last and tree.startswith(raw[first], start):
                first, start = first + 1, start + len(raw[first])
            while first < last and tree.endswith(raw[last - 1], start, end):
                last, end = last - 1, end - len(raw[last - 1])
            if first and end - start < 256:  # take a neighbour in, or pieces would get ever smaller
                first, start = first - 1, start - len(raw[first - 1])
        entries = self._split(tree, start, end)
        if len(b"".join(entries)) != end - start:
            if end - start == len(tree):
                raise ObjectAltered(f"a git tree for {self._prefix or 'the top folder'} is malformed")
            self._raw, self._pieces = [], []
            return self.view(tree)
        present = set(entries)
        for entry in present - self._last:
            label = entry[: -self._oid_bytes]
            if label not in self._watched:
                path, kind, _ = self.parse(entry)
                self._watched[label] = self._watch(path, kind != _FILE)
            if self._watched[label]:
                self._kept.add(entry)
        self._last = present
        if len(entries) <= _PIECE:
            raw[first:last], self._pieces[first:last] = [tree[start:end]], [frozenset(present & self._kept)]
        else:
            count = len(entries) // _PIECE + 1
            runs = [entries[len(entries) * n // count : len(entries) * (n + 1) // count] for n in range(count)]
            raw[first:last] = map(b"".join, runs)
            self._pieces[first:last] = [frozenset(self._kept.intersection(run)) for run in runs]
        view = tuple(filter(None, self._pieces))
        return self._views.setdefault(view, view)

    def parse(self, entry: bytes) -> tuple[str, int, str]:
        mode, _, name = entry[: -self._oid_bytes - 1].partition(b" ")
        return self._prefix + decode(name), int(mode, 8) & _KIND_BITS, entry[-self._oid_bytes :].hex()

    def named(self, entries: set[bytes]) -> tuple[dict[str, Entry], dict[str, str]]:
        files, folders = {}, {}
        for path, kind, oid in map(self.parse, entries):
            if path in files or path in folders or f"/{path.lower()}".endswith(("/.", "/..", "/.git")):
                raise ObjectAltered(f"a git tree holds {path!r} twice, or under a name that git forbids")
            if kind == _FOLDER:
                folders[path] = oid
            else:
                files[path] = Entry(oid, kind != _FILE)
        return files, folders


def differences(
    objects: Objects, pairs: Iterable[tuple[str, str]], watch: Watch
) -> dict[tuple[str, str], tuple[Change, ...]]:
    """The changes for each pair of top trees that has any. A missing tree is noted in `objects.missing`."""
    found = _compare(objects, [("", old, new) for old, new in pairs], watch, 0)
    return {(old, new): changes for (_, old, new), changes in found.items()}


def snapshots(objects: Objects, trees: Mapping[str, str], watch: Watch) -> dict[str, dict[str, Entry]]:
    """The watched files of each named tree."""
    found = differences(objects, [("", tree) for tree in trees.values()], watch)
    return {
        name: {change.path: change.new for change in found.get(("", tree), ()) if change.new}
        for name, tree in trees.items()
    }


def _compare(objects: Objects, jobs: list[_Job], watch: Watch, depth: int) -> dict[_Job, tuple[Change, ...]]:
    if depth > MAX_DEPTH:
        raise Refused(f"the repository nests folders more than {MAX_DEPTH} deep", "no real study does; distrust it")
    needed: dict[str, dict[str, _View]] = {}
    for prefix, old, new in jobs:
        versions = needed.get(prefix) or needed.setdefault(prefix, {"": ()})
        versions[new] = versions[old] = ()
    folders = {prefix: _Folder(prefix, watch, objects.oid_bytes) for prefix in needed}
    _read_views(objects, needed, folders)

    own: dict[_Job, tuple[list[Change], list[_Job]]] = {}
    for job in jobs:
        prefix, old, new = job
        before, after = needed[prefix][old], needed[prefix][new]
        if before is not after:
            own[job] = _compare_views(folders[prefix], before, after)
    deeper = list(dict.fromkeys(job for _, below in own.values() for job in below))
    del needed, folders
    inside = _compare(objects, deeper, watch, depth + 1) if deeper else {}

    found = {}
    for job, (changes, below) in own.items():
        for subfolder in below:
            changes += inside.get(subfolder, ())
            if len(changes) > MAX_FILES:
                raise Refused(f"a commit holds over {MAX_FILES:,} of the study's files", "keep them in archives")
        if changes:
            found[job] = tuple(changes)
    return found


def _read_views(objects: Objects, needed: dict[str, dict[str, _View]], folders: dict[str, _Folder]) -> None:
    requests = [(prefix, oid) for prefix, versions in needed.items() for oid in versions if oid]
    pending = iter(requests)
    for oid, kind, data in objects.read([oid for _, oid in requests]):
        prefix, requested = next(pending)
        while requested != oid:  # missing
            prefix, requested = next(pending)
        if kind != b"tree":
            raise ObjectAltered(f"git object {oid} stands where a tree should")
        needed[prefix][oid] = folders[prefix].view(data)


def _compare_views(folder: _Folder, before: _View, after: _View) -> tuple[list[Change], list[_Job]]:
    shared = set(before).intersection(after)
    old: set[bytes] = set().union(*set(before) - shared)
    new: set[bytes] = set().union(*set(after) - shared)
    old_files, old_folders = folder.named(old - new)
    new_files, new_folders = folder.named(new - old)
    changes = [Change(path, old_files.get(path), new_files.get(path)) for path in sorted(old_files | new_files)]
    below = [
        (path + "/", old_folders.get(path, ""), new_folders.get(path, "")) for path in sorted(old_folders | new_folders)
    ]
    return [change for change in changes if change.old != change.new], below
