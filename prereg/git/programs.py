"""Finds a program on PATH, and never in the current folder.

That folder may be a stranger's repository. Windows looks there first, `shutil.which` imitates it,
and any system does so if PATH has an empty or a relative entry.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

_WINDOWS_SUFFIXES = (".exe", ".com", ".cmd", ".bat")


def find_program(name: str | Path, env: Mapping[str, str] | None = None) -> str | None:
    """Return the file that a command's first word stands for, or None if there is none.

    A bare name is sought on the PATH of `env`, or by default on that of this process.
    """
    written = os.fspath(name)
    if Path(written).name != written:
        return _program_at(written)
    for folder in os.get_exec_path(env):
        if not Path(folder).is_absolute():
            continue
        found = _program_at(f"{folder}{os.sep}{written}")
        if found:
            return found
    return None


def command_program(word: str, folder: Path, env: Mapping[str, str]) -> str | None:
    """Return the file that starts a study's command in a folder, or None if there is none."""
    is_bare_name = Path(word).name == word
    return find_program(word if is_bare_name else folder / word, env)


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
