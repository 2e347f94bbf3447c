"""Computes the name under which git stores a file's content."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path


def blob_name(hash_name: str, *parts: bytes | memoryview) -> str:
    """Return the name of the blob that holds these bytes. `hash_name` is "sha1" or "sha256"."""
    digest = hashlib.new(hash_name, _header(sum(map(len, parts))))
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def blob_name_of_file(hash_name: str, file: Path) -> str:
    """Return the name of the blob that holds a file's exact bytes, read in constant memory."""
    with file.open("rb") as stream:
        digest = hashlib.new(hash_name, _header(os.fstat(stream.fileno()).st_size))
        return hashlib.file_digest(stream, lambda: digest).hexdigest()


def _header(size: int) -> bytes:
    return b"blob %d\0" % size
