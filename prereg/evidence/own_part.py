"""Narrows a survey to one study, and puts each pointer at the path of its external file."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from prereg.evidence.survey import Survey
from prereg.model.evidence import EXTERNAL, Event, Introduction
from prereg.model.history import Change, Commit, Entry, Files, History
from prereg.model.ledger import is_stray, ledger_path, pointed_outcome
from prereg.model.study_file import StudyFile, in_ledger


class OwnPart(NamedTuple):
    """What is left of a survey without the other studies' paths and commits."""

    history: History
    files: dict[str, Files]
    introductions: tuple[Introduction, ...]


class _Paths:
    """What each path of the repository is to one study. A history asks about each many times."""

    def __init__(
        self,
        study: str,
        events: Sequence[Event],
        versions: Sequence[StudyFile],
        not_data: Collection[str],
    ) -> None:
        self._attached: set[str] = set()
        for event in events:
            self._attached.update(ledger_path(study, name) for name in event.record.attachments)
        self._not_data = not_data
        self._study = study
        self._ledger = ledger_path(study)
        self._versions = versions
        self.place = cache(self._place)
        self.outcome = cache(self._outcome)
        self._may_hold = cache(self._reaches_into)

    def _place(self, path: str) -> str:
        """Return the path under which the study sees a file, or "" if it is not the study's."""
        if path.startswith(self._ledger):
            if is_stray(self._study, path) and path not in self._attached:
                return ""
            return self.outcome(path) or self._external_input(path) or path
        if in_ledger(path) or not self._may_hold(path.rpartition("/")[0]):
            return ""
        is_own = any(version.concerns(path, True) for version in self._versions)
        return path if is_own else ""

    def _outcome(self, path: str) -> str:
        """Return the outcome that a file is or points to, or "".

        Another study's pointer counts too, since it also shows that the outcome existed.
        """
        if in_ledger(path):
            owner = path.split("/")[1]
            path = pointed_outcome(owner, path)
        elif not self.place(path):
            return ""
        if path in self._not_data:
            return ""
        is_outcome = path and any(version.is_outcome(path) for version in self._versions)
        return path if is_outcome else ""

    def _external_input(self, pointer: str) -> str:
        """Return the input that one of the study's own pointers stands for, or ""."""
        path = pointed_outcome(self._study, pointer)
        is_input = path and any(version.is_external_input(path) for version in self._versions)
        return path if is_input else ""

    def _reaches_into(self, folder: str) -> bool:
        return not folder or any(version.may_hold(folder) for version in self._versions)


def own_part(survey: Survey, study: str, not_data: Collection[str]) -> OwnPart:
    """Return one study's history, its files at the revision and the tags, and its outcomes."""
    events = survey.ledgers.of(study).events
    paths = _Paths(study, events, survey.versions.get(study, ()), not_data)
    marked = survey.marked_commits(study)

    commits: dict[str, Commit] = {}
    introductions: list[Introduction] = []
    stand_in: dict[str, str] = {}  # for a commit that is left out, its nearest ancestor that is not
    for name, commit in survey.history.commits.items():
        changes = tuple([_own_changes(paths, side) for side in commit.changes])
        parents = tuple([stand_in[parent] for parent in commit.parents])
        introduced = _introductions(paths, name, commit)
        is_root_or_join = len(set(parents)) != 1
        if changes[0] or introduced or is_root_or_join or name in marked:
            stand_in[name] = name
            commits[name] = Commit(parents, changes, commit.authored, commit.committed)
            introductions += introduced
        else:
            stand_in[name] = parents[0]

    files = {name: _own_files(paths, survey.files[name]) for name in marked & survey.files.keys()}
    return OwnPart(survey.history._replace(commits=commits), files, tuple(introductions))


def own_files(
    study: str,
    events: Sequence[Event],
    versions: Sequence[StudyFile],
    not_data: Collection[str],
    files: Files,
) -> Files:
    """Return those of one commit's watched files that are the study's."""
    return _own_files(_Paths(study, events, versions, not_data), files)


def _own_changes(paths: _Paths, changes: Iterable[Change]) -> tuple[Change, ...]:
    own = []
    for change in changes:
        place = paths.place(change.path)
        if place == change.path:
            own.append(change)
        elif place:
            old = change.old and _as_pointer(change.old)
            new = change.new and _as_pointer(change.new)
            own.append(Change(place, old, new))
    return tuple(own)


def _introductions(paths: _Paths, name: str, commit: Commit) -> list[Introduction]:
    introductions = []
    for path, entry in commit.introduced():
        outcome = paths.outcome(path)
        if outcome == path:
            introductions.append(Introduction(name, outcome, entry.oid))
        elif outcome:
            introductions.append(Introduction(name, outcome, _as_pointer(entry).oid))
    return introductions


def _own_files(paths: _Paths, files: Files) -> Files:
    """Return the study's files. One that is in git wins over a pointer to the same path."""
    pointers = {}
    stored = {}
    for path, entry in files.items():
        place = paths.place(path)
        if place == path:
            stored[path] = entry
        elif place:
            pointers[place] = _as_pointer(entry)
    return pointers | stored


def _as_pointer(entry: Entry) -> Entry:
    return Entry(EXTERNAL + entry.oid)
