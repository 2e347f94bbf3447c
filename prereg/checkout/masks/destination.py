"""The place that `mask` writes to: a file, a link to one, a pipe or a device."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from prereg.checkout.outcome_writing import write_outcome
from prereg.checkout.outside_git.external import external_root
from prereg.git.repository import Repository

PIPE = "-"  # in place of a file: standard input, or standard output


def is_stream(path: str) -> bool:
    """Return True for what exists and is no plain file, so that it cannot be read twice."""
    if path == PIPE or path.startswith(("/dev/std", "/dev/fd/")):
        return True
    return Path(path).exists() and not Path(path).is_file()


def path_in_study(repo: Repository, out: str) -> str:
    """Return the name that the study file's patterns know a destination by, or "" if none."""
    if is_stream(out):
        return ""
    file = Path(out).parent.resolve() / Path(out).name
    for root in (repo.root, external_root(repo)):
        for spelling in (file, Path(os.path.abspath(out)), file.resolve()):  # noqa: PTH100
            if spelling.is_relative_to(root):
                return spelling.relative_to(root).as_posix()
    return ""


def write_stream(out: str, data: bytes) -> None:
    """Write the data to standard output, a pipe or a device."""
    if out == PIPE:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        with Path(out).open("ab") as stream:
            stream.write(data)


def write_out(repo: Repository, out: str, data: bytes) -> None:
    """Write the data. A file is replaced in one step, keeps its mode, and may be behind a link."""
    if is_stream(out):
        write_stream(out, data)
    else:
        write_outcome(repo, Path(out).resolve(), data)
