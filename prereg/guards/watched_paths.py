"""Leaves a note that lets the hook script pass an unrelated commit without starting Python.

The note has one item on each line: the studies' state as the script described it, the location of
this file, a pattern for secrets and blind conditions, and then the watched pathspecs. While the
state stays the same, the script passes a commit that touches no watched path and has no such text.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from prereg.blinding.needles import for_name, is_distinctive
from prereg.checkout.uncommitted import pathspecs
from prereg.git.disk import write_durably
from prereg.git.process import encode
from prereg.git.repository import Repository
from prereg.guards.key_material import signs_of_secrets
from prereg.guards.staged_studies import StagedStudy
from prereg.model.patterns import Patterns
from prereg.model.study_file import LEDGER, OTHER_NAMES_OF_TABLES, SUFFIX, TABLE_SUFFIXES, StudyFile

# The Kelvin sign and the dotted capital I fold to ASCII letters, which git does not know.
_ALWAYS_WATCHED = (LEDGER, f"*{SUFFIX}", "*\u212a*", "*\u0130*")
_FIXED_ENDING = re.compile(r"\*([\w.-]+)$", re.ASCII)


def remember_watched_paths(repo: Repository, studies: Sequence[StagedStudy]) -> None:
    """Write the note, if the script described a state and every ledger is complete."""
    state = os.environ.get("PREREG_HOOK_STATE")
    if not state or not all(_is_complete(study) for study in studies):
        return
    versions: list[StudyFile] = []
    for study in studies:
        versions += study.versions
    telling = "|".join([signs_of_secrets(studies), *_names_of_conditions(studies)])
    lines = [state, __file__, telling, *_watched(versions)]
    note = encode("\n".join(lines) + "\n")

    file = repo.git_dir / "prereg-watched"
    with suppress(OSError):  # without the note, the next commit only takes longer
        if not file.exists() or file.read_bytes() != note:
            write_durably(file, note)


def _names_of_conditions(studies: Sequence[StagedStudy]) -> list[str]:
    """Return git's pattern for a word of each name that is still blind. A log can lie anywhere."""
    words: set[str] = set()
    for study in studies:
        blinding = study.versions[-1].blinding if study.is_blind else None
        for blinded in blinding.columns if blinding else ():
            for name in filter(is_distinctive, blinded.conditions):
                words.update(needle.word for needle in for_name(name))
    return ["".join(map(_in_any_case, word)) for word in sorted(words)]


def _in_any_case(character: str) -> str:
    """Return git's pattern for a character. Git reads bytes, and any but a plain one may pass."""
    if character.isascii() and character.isalnum():
        return f"[{character}{character.upper()}]"
    return ".{1,4}"


def _is_complete(study: StagedStudy) -> bool:
    """Return True for a draft, or for a study whose records are all readable and tagged."""
    if study.ledger is None:
        return True
    return not study.ledger.defects and all(event.tag for event in study.ledger.events)


def _watched(versions: Sequence[StudyFile]) -> list[str]:
    """Return pathspecs that match every path that could concern these study files."""
    reports = [version.report for version in versions]
    watched = [*_ALWAYS_WATCHED, *pathspecs([], reports)]
    if any(version.external for version in versions):
        watched.append("*")  # a copy of private data can have any name
    if any(version.blinding for version in versions):
        for suffix in (*TABLE_SUFFIXES, *OTHER_NAMES_OF_TABLES, ".log", ".gz"):  # at any path
            watched.append(f":(top,icase)*{suffix}*")
    for version in versions:
        for role in (
            version.protocol,
            version.inputs,
            version.environment,
            *version.outcome_patterns,
        ):
            for pattern in role.each():
                watched += _pathspecs_of(pattern)
    return list(dict.fromkeys(watched))


def _pathspecs_of(pattern: Patterns) -> list[str]:
    """Return the pathspecs for one pattern. Without its ending, "*.csv" would watch every path."""
    beginnings = pathspecs([pattern])
    ending = _FIXED_ENDING.search(pattern.written[0])
    if not ending:
        return beginnings
    return [f"{beginning}{ending[1]}*" for beginning in beginnings]
