"""Writes a file so that a crash leaves the old content or the new, never a part."""

from __future__ import annotations

import os
from pathlib import Path


def write_durably(
    path: Path,
    data: bytes,
    mode: int = 0o666,
    *,
    is_exact: bool = False,
    scratch: Path | None = None,
) -> None:
    """Replace a file in one step, and return only when the change has reached the disk.

    The umask applies to the mode, unless that `is_exact`. The data are first written beside the
    file, or else in `scratch`, which must be on the same disk.
    """

    def open_with_mode(name: str, flags: int) -> int:
        return os.open(name, flags, mode)

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or path.parent) / f".{path.name}.{os.getpid()}.partial"
    try:
        with open(partial, "wb", opener=open_with_mode) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if is_exact:
            partial.chmod(mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":  # Elsewhere a folder cannot be opened.
        _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
