"""Replaces an outcome in one step.

The new content is first written elsewhere, if possible. A partial file beside the outcomes would
be one of them, if this process were killed.
"""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from prereg.checkout.outside_git.external import external_root
from prereg.git.disk import replace_file, write_durably
from prereg.git.repository import Repository


def write_outcome(repo: Repository, file: Path, data: bytes) -> None:
    """Write the data to a file. One that exists keeps its mode."""

    def write(scratch: Path) -> None:
        if file.exists():
            write_durably(file, data, file.stat().st_mode & 0o7777, scratch=scratch, is_exact=True)
        else:
            write_durably(file, data, scratch=scratch)

    _through_scratch(repo, file, write)


def copy_outcome(repo: Repository, source: Path, file: Path) -> None:
    """Copy a file of any size, so that a crash leaves all of it or none."""

    def copy(scratch: Path) -> None:
        partial = scratch / f".{file.name}.{os.getpid()}.partial"
        try:
            shutil.copyfile(source, partial)
            with partial.open("ab") as stream:
                os.fsync(stream.fileno())
            replace_file(partial, file)
        finally:
            partial.unlink(missing_ok=True)

    _through_scratch(repo, file, copy)


def _through_scratch(repo: Repository, file: Path, write: Callable[[Path], None]) -> None:
    """Call `write` with a folder from which a file can be moved into place, its own at worst."""
    file.parent.mkdir(parents=True, exist_ok=True)
    for scratch in (repo.git_dir / "prereg", external_root(repo) / ".prereg"):
        if not _make_on_disk_of(file, scratch):
            continue
        try:
            write(scratch)
            return
        except OSError as error:
            # Linux moves no file between two mounts of one disk, as a container often has.
            if error.errno != errno.EXDEV:
                raise
    write(file.parent)


def _make_on_disk_of(file: Path, folder: Path) -> bool:
    """Create the folder and return True, if it would be on the same disk as the file."""
    with suppress(OSError):
        if folder.parent.stat().st_dev == file.parent.stat().st_dev:
            folder.mkdir(exist_ok=True)
            return True
    return False
