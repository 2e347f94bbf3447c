"""Replaces an outcome in one step.

The new content is first written to a scratch folder, if possible. A partial file beside the
outcomes would be one of them, if this process were killed.
"""

from __future__ import annotations

import errno
import io
import shutil
from collections.abc import Iterator
from pathlib import Path

from prereg.checkout.outside_git.external import external_root
from prereg.git import worktree
from prereg.git.disk import replacing
from prereg.git.repository import Repository

_SCRATCH = ".prereg/.scratch"  # No pattern makes this an outcome, and no study has this name.


def write_outcome(repo: Repository, file: Path, content: bytes | Path) -> None:
    """Write bytes, or a copy of another file of any size. A file that exists keeps its mode."""
    file.parent.mkdir(parents=True, exist_ok=True)
    for scratch in _scratch_folders(repo, file):
        try:
            _write(file, content, scratch)
            return
        except OSError as error:
            # Linux moves no file between two mounts of one disk, as a container often has.
            if error.errno != errno.EXDEV:
                raise
    _write(file, content, file.parent)


def _write(file: Path, content: bytes | Path, scratch: Path) -> None:
    exists = file.exists()
    mode = file.stat().st_mode & 0o7777 if exists else 0o666
    with (
        content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source,
        replacing(file, mode, is_exact=exists, scratch=scratch) as stream,
    ):
        shutil.copyfileobj(source, stream)


def _scratch_folders(repo: Repository, file: Path) -> Iterator[Path]:
    """Create and yield the folders on the file's disk in which git would add nothing."""
    root = external_root(repo)
    if root != repo.root and file.is_relative_to(root):  # Its data must stay in that root.
        choices = [(root, _SCRATCH)]
    else:
        choices = [(repo.git_dir, "prereg"), (repo.root, _SCRATCH)]
    for base, name in choices:
        try:
            if base.stat().st_dev != file.parent.stat().st_dev:
                continue
            (base / name).mkdir(parents=True, exist_ok=True)
            if base != repo.git_dir:
                worktree.exclude(repo, base / name)
        except OSError:
            continue
        yield base / name
