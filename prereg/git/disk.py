"""Writes a file so that a crash leaves the old content or the new, never a part."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_JUNCTION = 0xA0000003  # Windows's tag for the link to a folder that any account may make
_SECONDS_BEFORE_RETRIES = (0.01, 0.05, 0.2, 0.5, 1)


def write_durably(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replace a file in one step, and return only when the change has reached the disk."""
    with replacing(path, mode) as stream:
        stream.write(data)


@contextmanager
def replacing(
    path: Path, mode: int, *, is_exact: bool = False, scratch: Path | None = None
) -> Iterator[BinaryIO]:
    """Yield a stream whose content durably replaces the file when the block ends.

    The umask applies to the mode, unless that `is_exact`. The data are first written beside the
    file, or else in `scratch`, which must be on the same disk.
    """

    def open_with_mode(name: str, flags: int) -> int:
        return os.open(name, flags, mode)

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or path.parent) / f".{path.name}.{os.getpid()}.partial"
    try:
        with open(partial, "wb", opener=open_with_mode) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if is_exact:
            partial.chmod(mode)
        replace_file(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":  # Elsewhere a folder cannot be opened.
        _sync_folder(path.parent)


def replace_file(source: Path, target: Path) -> None:
    """Move a file over another in one step.

    Windows refuses that while either is open, as when a virus scanner looks at a new file.
    """
    for seconds in _SECONDS_BEFORE_RETRIES if sys.platform == "win32" else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(seconds)
    source.replace(target)


def is_link(status: os.stat_result) -> bool:
    """Return True for a symbolic link or a junction, which Python takes for a plain folder."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
