"""Tells a change of white space in prose, which is harmless, from one that a program would see."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise

from prereg.model.evidence import Event
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline

# In these, white space means nothing to a reader. It does in code, and in R Markdown.
PROSE = (".md", ".markdown", ".txt", ".rst", ".tex", ".typ", ".org", ".adoc")
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|%[sd]")


def is_prose(study: StudyFile, path: str) -> bool:
    """Return True for a file of the protocol whose name says that it is for people to read."""
    return path.lower().endswith(PROSE) and not study.inputs.matches(path)


def changes_only_white_space(case: Case, old: Event, new: Event, path: str) -> bool:
    """Return True if a prose file has the same words in two registrations, and no code names it.

    A list of excluded ids or a prompt is text too, and a program sees every space in it.
    """
    versions = _changed_prose(case.timeline, old, new).get(path)
    if not versions:
        return False
    before, after = [case.content.words.get(oid) for oid in versions]
    if before is None or before != after:
        return False
    names = {*new.study.command, *new.study.prepare} if new.study else set()
    for oid in _code_of(case.timeline, new):
        names |= case.content.file_names.get(oid, frozenset())
    return not any(_refers_to(name, path) for name in names)


def objects_to_hash(timeline: Timeline) -> Iterator[str]:
    """Yield both versions of each prose file that an amendment changes."""
    for old, new in _successive_registrations(timeline):
        for versions in _changed_prose(timeline, old, new).values():
            yield from versions


def code_to_search(timeline: Timeline) -> Iterator[str]:
    """Yield the code that each such amendment freezes."""
    for old, new in _successive_registrations(timeline):
        if _changed_prose(timeline, old, new):
            yield from _code_of(timeline, new)


def _successive_registrations(timeline: Timeline) -> Iterator[tuple[Event, Event]]:
    return pairwise(event for event in timeline.evidence.events if event.registers)


def _changed_prose(timeline: Timeline, old: Event, new: Event) -> dict[str, tuple[str, str]]:
    """Return the old and the new object of each prose file that differs."""
    before = timeline.evidence.files.get(old.commit, {})
    after = timeline.evidence.files.get(new.commit, {})
    changed = {}
    for path in before.keys() & after.keys() & set(old.manifest or ()):
        if before[path] != after[path] and old.study and is_prose(old.study, path):
            changed[path] = (before[path].oid, after[path].oid)
    return changed


def _code_of(timeline: Timeline, event: Event) -> Iterator[str]:
    """Yield each object of a registered protocol that is neither prose nor the study file."""
    study = event.study
    for path, entry in timeline.evidence.files.get(event.commit, {}).items():
        if study and study.protocol.matches(path) and path != study.path:
            is_code = not entry.is_link and not is_prose(study, path)
            if is_code:
                yield entry.oid


def _refers_to(name: str, path: str) -> bool:
    """Return True if a word of a program is the file's name, a pattern for it, or its folder."""
    pattern = _PLACEHOLDER.sub("*", name).lstrip("./")
    _, suffix = posixpath.splitext(path)
    if pattern.endswith(suffix):
        return fnmatchcase(f"/{path}", f"*/{pattern}")
    folder = pattern.rstrip("/*")
    return f"/{posixpath.dirname(path)}".endswith(f"/{folder}") and bool(folder)
