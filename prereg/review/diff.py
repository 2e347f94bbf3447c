"""Compares what two events bind, or an event and the work tree."""

from __future__ import annotations

import hashlib
from pathlib import Path

from prereg.checkout.outside_git.external import changed_inputs
from prereg.checkout.uncommitted import changed_protocol
from prereg.checkout.workspace import Workspace
from prereg.documents import MAX_DOCUMENT_BYTES, document_text, is_document
from prereg.evidence.ledgers import study_of_tag
from prereg.evidence.texts import bound_versions, held_versions
from prereg.git.diffs import compare, version
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.git.spelling import file_at
from prereg.model.changes import MAX_TEXT_BYTES, Version
from prereg.model.errors import Refused, StudyFileError, UsageError
from prereg.model.evidence import Event
from prereg.model.review import Diff
from prereg.rules.case import Case

_MIN_FINGERPRINT_DIGITS = 8


def diff(repo: Repository, study: str | None, old: str | None, new: str | None) -> Diff:
    """Return how the protocol changed. Between two seals, compare all that they bind.

    Without `old`, start from the registration in force. Without `new`, end at the work tree.
    """
    # A whole tag names its study, so the two events can belong to different studies.
    default_study = study or _study_named_by(old) or _study_named_by(new)
    old_study = _study_named_by(old) or default_study
    new_study = _study_named_by(new) or default_study

    workspace = Workspace(repo, old_study)
    old_case = workspace.inspect()
    new_case = old_case
    if new_study != old_study:
        new_case = Workspace(repo, new_study).inspect()

    old_event = _event_named(old_case, old)
    with Objects(repo) as objects:
        if not new:
            before = _bound_files(objects, old_case, old_event, only_protocol=True)
            after = _protocol_on_disk(objects, workspace, old_case, old_event)
            return Diff(old_event.name, "the work tree", compare(before, after))

        new_event = _event_named(new_case, new)
        only_protocol = not (old_event.seals and new_event.seals)
        before = _bound_files(objects, old_case, old_event, only_protocol=only_protocol)
        after = _bound_files(objects, new_case, new_event, only_protocol=only_protocol)
        return Diff(old_event.name, new_event.name, compare(before, after))


def _study_named_by(name: str | None) -> str | None:
    """Return the study whose tag this is, or None if it is no event's whole tag."""
    if not name:
        return None
    return study_of_tag(f"refs/tags/{name}") or None


def _event_named(case: Case, name: str | None) -> Event:
    """Return the event with this tag, end of a tag, or start of a fingerprint.

    Without a name, return the registration that is in force.
    """
    study = case.evidence.id
    events = case.evidence.events
    if not events:
        message = f"study {study} has no registered protocol here"
        raise Refused(message, "run `prereg status`", code="not-frozen")
    if name is None:
        return case.timeline.registration(case.standing.last or events[-1])

    suffix = "preregistered" if name == "freeze" else name
    may_be_fingerprint = len(name) >= _MIN_FINGERPRINT_DIGITS
    for event in events:
        if event.name in (name, f"{study}-{suffix}"):
            return event
        if may_be_fingerprint and event.fingerprint.startswith(name.lower()):
            return event
    known = ", ".join(event.name for event in events)
    raise UsageError(
        f"study {study} has no event {name!r}", f"give a fingerprint, or one of: {known}"
    )


def _bound_files(
    objects: Objects, case: Case, event: Event, *, only_protocol: bool
) -> dict[str, Version]:
    """Return the files that an event binds, by path."""
    if event.manifest is None or event.study is None:
        raise Refused(f"what {event.name} binds cannot be read", "run `prereg verify` to see why")
    manifest = {}
    for path, digest in event.manifest.items():
        if event.study.is_frozen(path) or not only_protocol:
            manifest[path] = digest
    return bound_versions(objects, case.evidence, manifest)


def _protocol_on_disk(
    objects: Objects, workspace: Workspace, case: Case, event: Event
) -> dict[str, Version]:
    """Return the protocol as it is in the work tree, by path.

    A file counts if the event froze its path, or if the study file on disk would.
    """
    registered = event.study
    assert registered  # `_bound_files` has refused an event without one
    try:
        edited = workspace.study_file()
    except StudyFileError:
        edited = registered
    if edited.text != registered.text:
        case = workspace.inspect(edited)

    evidence = case.evidence
    committed = []
    for path in evidence.current:
        if registered.is_frozen(path) or edited.is_frozen(path):
            committed.append(path)
    files = held_versions(objects, evidence, case.content, committed)

    external = changed_inputs(workspace.repo, evidence, edited)
    for path in changed_protocol(workspace.repo, evidence, registered, edited):
        file = file_at(workspace.repo.root, path)
        if path in external:
            files[path] = Version(external[path].sha256, None)  # Its text is to stay unseen.
        elif file.is_file() and not file.is_symlink():
            files[path] = _version_of_file(file)
        else:
            files.pop(path, None)
    return files


def _version_of_file(file: Path) -> Version:
    """Return a file's version, without holding more of it in memory than can be shown."""
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
        stream.seek(0)
        if is_document(file.name):
            return Version(digest, *document_text(file.name, stream.read(MAX_DOCUMENT_BYTES + 1)))
        return version(digest, stream.read(MAX_TEXT_BYTES + 1))
