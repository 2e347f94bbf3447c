"""Compares what two events bind, or an event and the work tree."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cache

from prereg.checkout.uncommitted import changed_protocol
from prereg.checkout.workspace import Workspace
from prereg.evidence.ledgers import study_of_tag
from prereg.evidence.texts import bound_versions, held_versions
from prereg.git.diffs import compare, version
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.changes import MAX_TEXT_BYTES, Version
from prereg.model.errors import Refused, StudyFileError, UsageError
from prereg.model.evidence import Event
from prereg.model.ledger import SEAL, UNBLIND
from prereg.model.review import Diff
from prereg.rules.case import Case


def diff(repo: Repository, study: str | None, old: str | None, new: str | None) -> Diff:
    """Of the protocol. Between two seals, of all that they bind."""

    @cache
    def opened(name: str | None) -> tuple[Workspace, Case]:
        workspace = Workspace(repo, name)
        return workspace, workspace.inspect()

    tagged = [study_of_tag(f"refs/tags/{name or ''}") for name in (old, new)]
    default = study or next(filter(None, tagged), None)
    (workspace, first), (_, second) = (opened(name or default) for name in tagged)
    before, after = _event(first, old), _event(second, new) if new else None
    sealed = after is not None and {before.record.event, after.record.event} <= {SEAL, UNBLIND}
    with Objects(repo) as objects:
        was = _bound(objects, first, before, sealed)
        now = (
            _bound(objects, second, after, sealed)
            if after
            else _on_disk(objects, workspace, first, before)
        )
    return Diff(
        before.record.tag, after.record.tag if after else "the work tree", compare(was, now)
    )


def _event(case: Case, name: str | None) -> Event:
    study, events = case.evidence.id, case.evidence.events
    if not events:
        raise Refused(
            f"study {study} has no registered protocol here",
            "run `prereg status`",
            code="not-frozen",
        )
    if name is None:
        return case.timeline.registration((case.timeline.events or events)[-1])
    tags = (name, f"{study}-{'preregistered' if name == 'freeze' else name}")
    for event in events:
        if event.record.tag in tags or (
            len(name) >= 8 and event.fingerprint.startswith(name.lower())
        ):
            return event
    known = ", ".join(event.record.tag for event in events)
    raise UsageError(
        f"study {study} has no event {name!r}", f"give a fingerprint, or one of: {known}"
    )


def _bound(objects: Objects, case: Case, event: Event, everything: bool) -> Mapping[str, Version]:
    if event.manifest is None or event.study is None:
        raise Refused(
            f"what {event.record.tag} binds cannot be read", "run `prereg verify` to see why"
        )
    manifest = {
        path: digest
        for path, digest in event.manifest.items()
        if everything or event.study.is_frozen(path)
    }
    return bound_versions(objects, case.evidence, manifest)


def _on_disk(
    objects: Objects, workspace: Workspace, case: Case, event: Event
) -> dict[str, Version]:
    """What is committed, with what differs from it on disk. A file that an edited study file adds counts too."""
    assert event.study
    try:
        studies = [event.study, workspace.study_file()]
    except StudyFileError:
        studies = [event.study]
    if studies[-1].text != event.study.text:
        case = workspace.inspect(studies[-1])
    evidence = case.evidence
    frozen = [path for path in evidence.current if any(study.is_frozen(path) for study in studies)]
    found = held_versions(objects, evidence, case.content, frozen)
    for path in changed_protocol(workspace.repo, evidence, *studies):
        file = workspace.repo.root / path
        found.pop(path, None)
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
                stream.seek(0)
                found[path] = version(digest, stream.read(MAX_TEXT_BYTES + 1))
    return found
