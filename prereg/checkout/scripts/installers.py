"""Tells whether a study's command may install packages, and so needs stand-ins of its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from prereg.model.study_file import StudyFile
from prereg.rules.environment import is_lock_file

_MAX_CODE_BYTES = 2**20
# A false match only costs time. `uv run` and `pixi run` are told to install nothing.
_INSTALLER = re.compile(
    r"\b(pip[\d.]*|pipenv|uv|poetry|pdm|pixi|rye|conda|(micro)?mamba|setup\.py)\b[\s\S]{0,200}?"
    r"\b(install|uninstall|sync|add|remove|update|upgrade|develop)\b|\b(hatch|pip-sync)\b"
)


def may_install(study: StudyFile, words: Sequence[str], paths: Iterable[str], copy: Path) -> bool:
    """Return True if the command, or a file that it may run, seems to call a package installer."""
    if _INSTALLER.search(" ".join(words)):
        return True
    for path in paths:
        file = copy / path
        if study.inputs.matches(path) or is_lock_file(path) or not file.is_file():
            continue
        is_small = file.stat().st_size <= _MAX_CODE_BYTES
        if is_small and _INSTALLER.search(file.read_text(encoding="utf-8", errors="replace")):
            return True
    return False
