"""Git LFS pointers, and the files that they stand for."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from prereg.git.repository import Repository

_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,18})\n"
)


class Digested(NamedTuple):
    """The digest and size of some content."""

    sha256: str
    size: int


def lfs_content(data: bytes) -> Digested | None:
    """Return the file that these bytes point to, or None if they are no LFS pointer."""
    pointer = _POINTER.fullmatch(data)
    if not pointer:
        return None
    return Digested(sha256=pointer[1].decode(), size=int(pointer[2]))


def read_from_lfs(repo: Repository, content: Digested) -> bytes | None:
    """Return the file behind a pointer, if it has been fetched and is intact."""
    digest = content.sha256
    file = _storage(repo) / "objects" / digest[:2] / digest[2:4] / digest
    try:
        if not file.is_file() or file.stat().st_size != content.size:
            return None
        data = file.read_bytes()
    except OSError:
        return None
    return data if hashlib.sha256(data).hexdigest() == digest else None


@lru_cache(maxsize=1)
def _storage(repo: Repository) -> Path:
    """Return the folder of LFS. A relative `lfs.storage` is taken from the git directory."""
    return repo.common_dir / (repo.config("lfs.storage") or "lfs")
