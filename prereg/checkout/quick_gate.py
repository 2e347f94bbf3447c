"""The gate for commands that are run thousands of times, and so must not judge the history anew.

A note in the checkpoint says that the rules let the study through with certain refs. It holds for
as long as HEAD only moves on by `harmless` commits. Otherwise the rules judge the study again,
from the checkpoint's facts. The frozen files on disk are compared every time.

    with workspace.turn():
        passed = quick_gate(workspace)
        passed = commit_passed(workspace, passed, "verb", "what was done", {path: data})
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from prereg.checkout.gate import let_through, require_open
from prereg.checkout.harmless import Bounds, Harmless, harmless_commits
from prereg.checkout.uncommitted import changed_protocol_in_git
from prereg.checkout.workspace import Workspace
from prereg.evidence.listings import listed_objects
from prereg.git import quick_commits
from prereg.git.graph import AUDITED_REFS
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.evidence import Event, Evidence, versions_of
from prereg.model.history import Entry, History
from prereg.model.ledger import TAG_NAME, Record
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.studyfile.parse import parse_study

_NOTE = "passed"
_PLACES = "/prereg-places/"  # These refs hold assignments, and `allocate` reads them itself.


class _NotedEvent(msgspec.Struct, frozen=True):
    record: Record
    fingerprint: str
    blob: str
    manifest: dict[str, str] | None
    study_text: str
    reads_first_formats: bool


class Note(msgspec.Struct, frozen=True):
    """All that is remembered of the last time that the gate was passed."""

    head: str
    refs: dict[str, str]
    events: list[_NotedEvent]
    frozen: dict[str, Entry]
    seed: str  # "" while the beacon's round is not in the ledger
    runs: int  # on any ref
    masked: list[str]  # the outcomes that a run committed otherwise than its command wrote them
    bounds: Bounds
    report: bytes = b""  # what `gate_report` keeps, while that is known to hold


class Pass(NamedTuple):
    """A study that has passed the gate at HEAD."""

    note: Note
    branch: str
    events: tuple[Event, ...]  # without their tags, anchors and timestamps
    study: StudyFile
    case: Case | None  # only if the rules had to judge, and as it was then

    @property
    def head(self) -> str:
        """Return the commit at which the study has passed."""
        return self.note.head

    def noting(self, **changes: object) -> Pass:
        """Return the pass with some fields of its note replaced."""
        return self._replace(note=msgspec.structs.replace(self.note, **changes))


class Carried(NamedTuple):
    """A pass at HEAD, with what came after the rules or the last command saw the study."""

    passed: Pass  # without a report
    since: Harmless
    earlier_report: bytes


def quick_gate(workspace: Workspace) -> Pass:
    """Refuse unless data may be collected and committed. The caller holds `workspace.turn()`."""
    workspace.repo.require_ready_to_commit()
    carried = carried_pass(workspace)
    if carried and is_protocol_on_disk(workspace, carried.passed):
        return carried.passed
    passed = judged_pass(workspace)
    assert passed.case
    require_open(passed.case)
    keep(workspace, passed)
    return passed


def judged_pass(workspace: Workspace) -> Pass:
    """Let the rules judge the study, and refuse unless collection may go on."""
    from prereg.checkout.bounds import bounds_of  # It loads some of the rules.

    refs = _audited_refs(workspace.repo)
    with workspace.checkpoint() as checkpoint:
        case = workspace.inspect(memory=checkpoint)
        earlier_objects = listed_objects(checkpoint)
    study = let_through(workspace, case, collecting=True).study
    evidence = case.evidence
    has_moved = refs != _audited_refs(workspace.repo)
    note = Note(
        head=evidence.revision,
        refs={} if has_moved else refs,  # Without the study's tags, the note will never fit.
        events=[_noted(event) for event in case.timeline.events],
        frozen={path: entry for path, entry in evidence.current.items() if study.is_frozen(path)},
        seed=evidence.beacon.seed,
        runs=len(evidence.collection.runs),
        masked=evidence.collection.masked,
        bounds=bounds_of(case, earlier_objects),
    )
    return Pass(note, workspace.repo.branch(), tuple(case.timeline.events), study, case)


def carried_pass(workspace: Workspace) -> Carried | None:
    """Return the last pass if all that happened since is harmless, whatever is in the work tree."""
    repo = workspace.repo
    note = workspace.checkpoint().load(_NOTE, Note)
    if not note:
        return None
    refs = _audited_refs(repo)
    branch = repo.branch()
    head = refs.get(branch) or repo.head()
    moved = {ref for ref, _ in refs.items() ^ note.refs.items()}
    if not head or any(TAG_NAME.fullmatch(ref.removeprefix("refs/tags/")) for ref in moved):
        return None

    events = tuple(map(_event_of, note.events))
    versions = versions_of(events)
    with Objects(repo) as objects:
        since = harmless_commits(objects, versions, note.bounds, note.head, head)
    if not since:
        return None
    # A ref that moves within HEAD's history, as after a push, shows nothing new and hides nothing.
    places = {ref for ref in moved if _PLACES in ref}
    tips = {oid for ref, oid in (*refs.items(), *note.refs.items()) if ref in moved - places}
    if not all(repo.is_ancestor(tip, head) for tip in tips - {note.head, *since.commits}):
        return None

    masked = set(note.masked)
    for end in since.ends:
        masked.update(output.path for output in end.outputs if output.is_masked)
    passed = Pass(note, branch, events, versions[-1], None).noting(
        head=head, refs=refs, runs=note.runs + len(since.starts), masked=sorted(masked), report=b""
    )
    return Carried(passed, since, b"" if places else note.report)


def is_protocol_on_disk(workspace: Workspace, passed: Pass) -> bool:
    """Return True if the frozen files are all in git, and the work tree has just those."""
    study = passed.study
    if study.external and study.inputs:
        return False  # Only the whole gate looks at what lies outside git.
    if any(entry.is_link for entry in passed.note.frozen.values()):
        return False
    frozen = Evidence(workspace.id, passed.head, History({}), {passed.head: passed.note.frozen})
    return not changed_protocol_in_git(workspace.repo, frozen, study)


def keep(workspace: Workspace, passed: Pass) -> None:
    """Remember a pass of an open study, unless it rests on which keys this user trusts."""
    if passed.events[-1].registers and not any(event.record.new_signer for event in passed.events):
        workspace.checkpoint().store(_NOTE, passed.note)


def commit_passed(
    workspace: Workspace, passed: Pass, verb: str, summary: str, files: Mapping[str, bytes]
) -> Pass:
    """Commit new ledger files, given by their paths from the root, and keep the pass valid."""
    repo = workspace.repo
    commit = quick_commits.write(repo, passed.head, f"{workspace.id}: {summary}", files)
    quick_commits.publish(repo, workspace.journal, verb, passed.branch, commit)
    return carried_to(workspace, passed, commit.name)


def carried_to(workspace: Workspace, passed: Pass, commit: str) -> Pass:
    """Remember the pass for a commit of the caller's own, which only adds to the ledger."""
    refs = {**passed.note.refs, passed.branch: commit}
    passed = passed.noting(head=commit, refs=refs, report=b"")
    keep(workspace, passed)
    return passed


def _audited_refs(repo: Repository) -> dict[str, str]:
    return {ref: oid for ref, oid in repo.refs().items() if ref.startswith(AUDITED_REFS)}


def _noted(event: Event) -> _NotedEvent:
    return _NotedEvent(
        record=event.record,
        fingerprint=event.fingerprint,
        blob=event.blob,
        manifest=None if event.manifest is None else dict(event.manifest),
        study_text=event.study.text if event.study else "",
        reads_first_formats=bool(event.study and event.study.reads_first_formats),
    )


def _event_of(noted: _NotedEvent) -> Event:
    study = None
    if noted.study_text:
        study = parse_study(noted.record.study_file, noted.study_text.encode())
        study = study._replace(reads_first_formats=noted.reads_first_formats)
    return Event(noted.record, noted.fingerprint, noted.blob, noted.manifest, study)
