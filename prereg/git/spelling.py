"""Takes a file's name to be the same in either of Unicode's spellings.

The "ü" of Müller.csv is one character in NFC and two in NFD. Git on macOS stores NFC, while the
disk may list NFD and opens both. Other disks keep what was copied to them, and open only that.
Where such a disk holds both spellings they are two files, and neither stands for the other.
"""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path


def composed(path: str) -> str:
    """Return a path in NFC."""
    return unicodedata.normalize("NFC", path)


def spelled_on_disk(root: Path, path: str) -> str:
    """Return the spelling by which a path under a folder opens, or the path if none does."""
    if path.isascii() or os.path.lexists(root / path):
        return path
    folder, slash, name = path.rpartition("/")
    prefix = spelled_on_disk(root, folder) + slash
    # The two pure spellings come first, so that a large folder is not listed for each file.
    for spelling in (name, composed(name), unicodedata.normalize("NFD", name)):
        if os.path.lexists(root / prefix / spelling):
            return prefix + spelling
    if not name.isascii() and (root / prefix).is_dir():
        for entry in sorted((root / prefix).iterdir()):
            if composed(entry.name) == composed(name):
                return prefix + entry.name
    return path


def file_at(root: Path, path: str) -> Path:
    """Return the file that a path from git or from the ledger stands for under a folder."""
    return root / spelled_on_disk(root, path)


def spelled_otherwise(root: Path, paths: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Return the disk's spelling of each path that opens only by one that is not `known` too."""
    spellings = {}
    for path in paths:
        spelling = spelled_on_disk(root, path)
        if spelling != path and spelling not in known:
            spellings[path] = spelling
    return spellings


def respelled(root: Path, paths: Iterable[str], known: Collection[str] = ()) -> list[str]:
    """Return paths from the disk as `known` spells them, or else as `git add` would."""
    known_by_nfc = {composed(path): path for path in known if not path.isascii()}
    spellings = []
    for path in paths:
        if path.isascii() or path in known:
            spellings.append(path)
            continue
        nfc = composed(path)
        if nfc in known_by_nfc and _is_one_file(root / path, file_at(root, known_by_nfc[nfc])):
            spellings.append(known_by_nfc[nfc])
        elif _is_one_file(root / path, root / nfc):
            spellings.append(nfc)
        else:
            spellings.append(path)
    return spellings


def _is_one_file(first: Path, second: Path) -> bool:
    try:
        return os.path.samestat(first.lstat(), second.lstat())
    except OSError:
        return False
