"""The gate for commands that are run thousands of times, and so must not read the history anew.

A note in the git directory says that the gate was passed with certain refs. Only `run` and
`allocate` carry it forward over their own commits, and nothing else trusts it. If any ref has
moved otherwise, or a frozen file differs on disk, the whole gate is passed again.

    with workspace.turn():
        passed = quick_gate(workspace)
        passed = commit_passed(workspace, passed, "verb", "what was done", {path: data})
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from prereg.checkout.gate import gate, require_open
from prereg.checkout.uncommitted import changed_protocol_in_git
from prereg.checkout.workspace import Workspace
from prereg.git import quick_commits
from prereg.model.evidence import Event, Evidence
from prereg.model.history import Entry, History
from prereg.model.ledger import Record
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.studyfile.parse import parse_study

_IGNORED_REFS = "/prereg-places/"  # These hold assignments, and `allocate` reads them itself.


class _NotedEvent(msgspec.Struct, frozen=True):
    record: Record
    fingerprint: str
    blob: str
    manifest: dict[str, str] | None
    study_text: str
    reads_first_formats: bool


class Note(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that is remembered of the last time that the whole gate was passed."""

    branch: str
    refs: dict[str, str]
    events: list[_NotedEvent]
    frozen: dict[str, Entry]
    seed: str  # "" while the beacon's round is not in the ledger
    runs: int  # on any ref
    masked: list[str]  # the outcomes that a run committed otherwise than its command wrote them


class Pass(NamedTuple):
    """A study that is open, and has passed the gate at the tip of the current branch."""

    note: Note
    events: tuple[Event, ...]  # without their tags, anchors and timestamps
    study: StudyFile
    case: Case | None  # only if the history had to be read, and as it was then

    @property
    def head(self) -> str:
        """Return the commit at which the study has passed."""
        return self.note.refs[self.note.branch]

    def noting(self, **changes: object) -> Pass:
        """Return the pass with some fields of its note replaced."""
        return self._replace(note=msgspec.structs.replace(self.note, **changes))


def quick_gate(workspace: Workspace) -> Pass:
    """Refuse unless data may be collected now. The caller holds `workspace.turn()`."""
    return recalled(workspace) or whole_gate(workspace)


def noted_pass(workspace: Workspace) -> Pass | None:
    """Return the last pass if no ref has moved since, whatever is in the work tree."""
    try:
        note = msgspec.convert(json.loads(_note_file(workspace).read_bytes()), Note)
    except (OSError, ValueError):
        return None
    if note.refs != _refs(workspace) or note.branch != workspace.repo.branch():
        return None
    return _pass_of(note, None)


def recalled(workspace: Workspace) -> Pass | None:
    """Return the last pass if it still holds."""
    passed = noted_pass(workspace)
    if not passed:
        return None
    note = passed.note
    if any(entry.is_link or passed.study.is_external(path) for path, entry in note.frozen.items()):
        return None  # Only the whole gate looks at what lies outside git.
    frozen = Evidence(workspace.id, passed.head, History({}), {passed.head: note.frozen})
    if changed_protocol_in_git(workspace.repo, frozen, passed.study):
        return None
    return passed


def whole_gate(workspace: Workspace) -> Pass:
    """Read the history, and refuse unless data may be collected now."""
    workspace.repo.require_ready_to_commit()
    refs = _refs(workspace)  # first, so that a ref which moves meanwhile spoils the note
    case, study = gate(workspace, collecting=True)
    require_open(case)
    evidence = case.evidence
    branch = workspace.repo.branch()
    note = Note(
        branch=branch,
        refs={**refs, branch: evidence.revision},
        events=[_noted(event) for event in case.timeline.events],
        frozen={path: entry for path, entry in evidence.current.items() if study.is_frozen(path)},
        seed=evidence.beacon.seed,
        runs=len(evidence.collection.runs),
        masked=evidence.collection.masked,
    )
    return _pass_of(note, case)


def commit_passed(
    workspace: Workspace, passed: Pass, verb: str, summary: str, files: Mapping[str, bytes]
) -> Pass:
    """Commit new ledger files, given by their paths from the root, and keep the pass valid."""
    repo = workspace.repo
    commit = quick_commits.write(repo, passed.head, f"{workspace.id}: {summary}", files)
    quick_commits.publish(repo, workspace.journal, verb, passed.note.branch, commit)
    return carried_to(workspace, passed, commit.name)


def carried_to(workspace: Workspace, passed: Pass, commit: str) -> Pass:
    """Remember the pass for a commit of the caller's own, which cannot have shut the gate."""
    passed = passed.noting(refs={**passed.note.refs, passed.note.branch: commit})
    with suppress(OSError):  # Without the note, or with half of it, the next time takes longer.
        _note_file(workspace).write_text(json.dumps(msgspec.to_builtins(passed.note)))
    return passed


def _note_file(workspace: Workspace) -> Path:
    return workspace.journal.with_suffix(".passed")


def _refs(workspace: Workspace) -> dict[str, str]:
    return {ref: oid for ref, oid in workspace.repo.refs().items() if _IGNORED_REFS not in ref}


def _noted(event: Event) -> _NotedEvent:
    return _NotedEvent(
        record=event.record,
        fingerprint=event.fingerprint,
        blob=event.blob,
        manifest=None if event.manifest is None else dict(event.manifest),
        study_text=event.study.text if event.study else "",
        reads_first_formats=bool(event.study and event.study.reads_first_formats),
    )


def _pass_of(note: Note, case: Case | None) -> Pass:
    events = tuple(case.timeline.events) if case else tuple(map(_event_of, note.events))
    study = events[-1].study
    assert study  # or the gate would have refused
    return Pass(note, events, study, case)


def _event_of(noted: _NotedEvent) -> Event:
    study = None
    if noted.study_text:
        study = parse_study(noted.record.study_file, noted.study_text.encode())
        study = study._replace(reads_first_formats=noted.reads_first_formats)
    return Event(noted.record, noted.fingerprint, noted.blob, noted.manifest, study)
