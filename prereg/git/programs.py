"""Finds a program on PATH, and never in the current folder.

That folder may be a stranger's repository. Windows looks there first, `shutil.which` imitates it,
and any system does so if PATH has an empty or a relative entry.
"""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Mapping
from pathlib import Path

_WINDOWS_SUFFIXES = (".exe", ".com", ".cmd", ".bat")


def find_program(
    name: str | Path, folder: Path | None = None, env: Mapping[str, str] | None = None
) -> str | None:
    """Return the file that a command's first word stands for, or None if there is none.

    A bare name is sought on the PATH of `env`, and a path such as "./run" begins at `folder`.
    Both default to those of this process.
    """
    written = os.fspath(name)
    if Path(written).name != written:
        return _program_at(str(Path(folder or "", written).absolute()))
    for entry in os.get_exec_path(env):
        if not Path(entry).is_absolute():
            continue
        found = _program_at(str(Path(entry, written)))
        if found:
            return found
    return None


def required_program(
    name: str | Path, folder: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    """Return what `find_program` finds, or raise FileNotFoundError as the system would."""
    found = find_program(name, folder, env)
    if found is None:
        raise FileNotFoundError(errno.ENOENT, "No such program, or it may not be run", str(name))
    return found


def command_program(name: str, folder: Path, env: Mapping[str, str]) -> str:
    """Return the file that starts the user's own command in a folder, or raise FileNotFoundError.

    As in their shell, an entry of PATH such as ".venv/bin" begins at that folder.
    """
    entries = [str((folder / entry).absolute()) for entry in os.get_exec_path(env)]
    return required_program(name, folder, {"PATH": os.pathsep.join(entries)})


def _program_at(path: str) -> str | None:
    for file in _spellings(path):
        # Unlike pathlib, this answers False in a folder that the user may not enter.
        if os.path.isfile(file) and os.access(file, os.X_OK):  # noqa: PTH113
            return file
    return None


def _spellings(path: str) -> list[str]:
    """Return the names that a program's file may have on this system."""
    if sys.platform != "win32" or path.lower().endswith(_WINDOWS_SUFFIXES):
        return [path]
    spellings = [path + suffix for suffix in _WINDOWS_SUFFIXES]
    if Path(path).name == "python3":  # Python's installer and its environments leave out the 3.
        spellings.append(path.removesuffix("3") + ".exe")
    return spellings
