"""Matches files that have gone with the new files that they became."""

from __future__ import annotations

import tempfile
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prereg.git.process import encode
from prereg.model.changes import Version

if TYPE_CHECKING:
    from pygit2 import Repository, Tree

_MIN_PERCENT_ALIKE = 50  # This is git's default too.
_SETTINGS_LEVELS = ("PROGRAMDATA", "SYSTEM", "XDG", "GLOBAL")


def find_renames(before: Mapping[str, Version], after: Mapping[str, Version]) -> dict[str, str]:
    """Return the old path of each renamed file, by its new path.

    Files with equal digests are matched first, and then texts that are at least half alike.
    """
    gone = {path: before[path] for path in sorted(before.keys() - after.keys())}
    new = {path: after[path] for path in sorted(after.keys() - before.keys())}
    unedited = _match_equal(gone, new)
    gone_texts = _texts(gone, without=set(unedited.values()))
    new_texts = _texts(new, without=unedited.keys())
    if not gone_texts or not new_texts:
        return unedited
    return unedited | _match_similar(gone_texts, new_texts)


def _match_equal(gone: Mapping[str, Version], new: Mapping[str, Version]) -> dict[str, str]:
    gone_by_digest: dict[str, deque[str]] = defaultdict(deque)
    for path, version in gone.items():
        gone_by_digest[version.digest].append(path)
    renames = {}
    for path, version in new.items():
        candidates = gone_by_digest[version.digest]
        if candidates:
            renames[path] = candidates.popleft()
    return renames


def _texts(files: Mapping[str, Version], without: Collection[str]) -> dict[str, str]:
    texts = {}
    for path, version in files.items():
        if version.text and path not in without:
            texts[path] = version.text
    return texts


def _match_similar(gone: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    from prereg.git.libgit2 import pygit2

    # In the trees each file is named by a number, since libgit2 refuses some real names.
    paths = [*gone, *new]
    names = {path: str(number) for number, path in enumerate(paths)}
    renames = {}
    with _scratch_repository() as repo:
        old_tree = _write_tree(repo, gone, names)
        new_tree = _write_tree(repo, new, names)
        diff = old_tree.diff_to_tree(new_tree)
        diff.find_similar(pygit2.enums.DiffFind.FIND_RENAMES, rename_threshold=_MIN_PERCENT_ALIKE)
        for delta in diff.deltas:
            if delta.status == pygit2.enums.DeltaStatus.RENAMED:
                new_path = paths[int(delta.new_file.path)]
                renames[new_path] = paths[int(delta.old_file.path)]
    return renames


def _write_tree(repo: Repository, texts: Mapping[str, str], names: Mapping[str, str]) -> Tree:
    from prereg.git.libgit2 import pygit2

    builder = repo.TreeBuilder()
    for path, text in texts.items():
        builder.insert(names[path], repo.create_blob(encode(text)), pygit2.enums.FileMode.BLOB)
    return repo[builder.write()].peel(pygit2.Tree)


@contextmanager
def _scratch_repository() -> Iterator[Repository]:
    """Make an empty repository that reads none of the user's or the system's git settings."""
    from prereg.git.libgit2 import pygit2

    # Libgit2 has one search path for the whole process, whose other users must get theirs back.
    search_path = pygit2.settings.search_path
    levels = [pygit2.enums.ConfigLevel[name] for name in _SETTINGS_LEVELS]
    saved = {level: search_path[level] for level in levels}
    try:
        for level in levels:
            search_path[level] = ""
        with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
            yield pygit2.init_repository(folder, bare=True)
    finally:
        for level, folders in saved.items():
            search_path[level] = folders
