"""After history was rewritten, puts the tags that the rewrite broke into the ledger.

Their signatures and timestamps then still verify, and no ref keeps the purged commits alive.
"""

from __future__ import annotations

from prereg.checkout.events import commit_entries
from prereg.checkout.workspace import Workspace
from prereg.git.objects import Objects
from prereg.git.tag_objects import all_tag_objects, delete_tags
from prereg.keystore.tag_copies import copies_of
from prereg.ledger import signatures
from prereg.ledger.manifests import sha256
from prereg.ledger.tags import read_tag
from prereg.model.errors import Refused
from prereg.model.evidence import Event
from prereg.model.ledger import ledger_path
from prereg.rules.case import Case


def files_to_keep(workspace: Workspace, case: Case) -> dict[str, bytes]:
    """Return, by path, the tag and the study file of each event whose commit was rewritten."""
    timeline = case.timeline
    broken = []
    for event in timeline.events:
        is_kept = event.tag is not None and event.tag.is_kept
        is_signed = event.tag is not None and bool(event.tag.signed_by)
        if not is_kept and not (is_signed and event.commit in timeline.audited):
            broken.append(event)
    if not broken:
        return {}

    with Objects(workspace.repo) as objects:
        stored_tags = all_tag_objects(objects)
    files = {}
    for event in broken:
        candidates = [*copies_of(workspace.home, event.fingerprint), *stored_tags]
        files[event.record.kept_tag_path] = _signed_tag(case, event, candidates)
        if event.registers:
            files[event.record.kept_study_path] = _study_file(workspace, case, event)
    return files


def keep(workspace: Workspace, case: Case, files: dict[str, bytes]) -> None:
    """Commit the files, and delete the tags that they replace."""
    folder = ledger_path(workspace.id)
    if files:
        entries = {path.removeprefix(folder): data for path, data in files.items()}
        commit_entries(workspace, "keep", "keep the tags of the rewritten history", entries)
    held = files.keys() | case.evidence.current.keys()
    events = case.timeline.events
    delete_tags(
        workspace.repo, [event.name for event in events if event.record.kept_tag_path in held]
    )


def _signed_tag(case: Case, event: Event, candidates: list[bytes]) -> bytes:
    """Return the event's tag as it was signed."""
    keys: set[str] = set()
    for earlier in case.timeline.events_until(event):
        keys.update(earlier.record.signers)
    for data in candidates:
        tag = read_tag(data)
        is_of_event = tag.name == event.name and tag.fingerprint == event.fingerprint
        if is_of_event and signatures.check(tag.payload, tag.signature, keys).keys:
            return data
    raise Refused(
        f"the tag {event.name}, as it was signed, is no longer on this machine",
        f"get it from a copy that was not rewritten, with `git fetch --no-tags COPY "
        f"refs/tags/{event.name}`, and amend again; then `git gc --prune=now` drops what else came",
        code="tag-missing",
    )


def _study_file(workspace: Workspace, case: Case, event: Event) -> bytes:
    """Return the study file that an event registered, from the commit that now adds its record."""
    path = event.record.study_file
    commit = min(event.anchors & case.timeline.audited)
    data = workspace.repo.committed_file(commit, path)
    if sha256(data) != (event.manifest or {}).get(path):
        raise Refused(
            f"the rewrite changed {path}, so what {event.name} registered cannot be shown",
            "rewrite the history again from a copy, and leave the study file as it was",
            code="ledger-changed",
        )
    return data
