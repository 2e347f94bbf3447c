"""Takes back an amendment or a seal that was never pushed, and that a co-author has overtaken.

Every commit stays in its place, without the event's own files. So no outcome, receipt or piece of
work is lost, and no look or edit is hidden.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from prereg.checkout.published import (
    PULL,
    can_be_taken_back,
    is_forked,
    names_of,
    unpublished_events,
    unseen_tags,
)
from prereg.checkout.workspace import Workspace
from prereg.git import remotes, replay
from prereg.model.errors import Refused
from prereg.model.evidence import Event
from prereg.model.findings import AMEND
from prereg.model.ledger import SEAL, ledger_path
from prereg.model.results import Step
from prereg.model.study_file import in_ledger
from prereg.rules.case import Case
from prereg.rules.wording import short

_BACKUPS = "refs/prereg/taken-back"


def take_back(workspace: Workspace) -> Step:
    """Remove the overtaken events from this branch, and keep the old branch under another ref."""
    repo = workspace.repo
    with workspace.writing():
        # 1. Choose the events. None of them may have left this machine.
        case = workspace.inspect()
        remote = remotes.default_remote(repo)
        events = _overtaken(workspace, case, _tags_of(workspace, remote))

        # 2. Make the commits from there on again, without the events' records and timestamps.
        starts: set[str] = set()
        for event in events:
            starts |= event.anchors & case.timeline.audited
        stems = tuple(ledger_path(workspace.id, f"{event.record.stem}.") for event in events)
        edits = _unused_edits(case, events, starts)

        def is_left_out(path: str) -> bool:
            return path.startswith(stems) or path in edits

        old = case.evidence.revision
        new = replay.replay_without(repo, starts, is_left_out, label="Taken back: ")

        # 3. Move the branch. Only the ledger changes in the work tree.
        backup = f"{_BACKUPS}/{short(old)}"
        tags = {event.name: event.tag.oid for event in events if event.tag}
        changed = replay.move_branch(repo, old, new, tags, backup)
        replay.match_index(repo, [path for path in changed if in_ledger(path)])

    notes = (
        "once you have your co-author's commits, amend or seal again",
        f"the branch as it was, with its tags and timestamps, is kept under {backup}",
    )
    return Step(
        study=workspace.id,
        summary=f"took back {names_of(events)}; your files are as they were",
        commit=new,
        notes=notes,
        next=PULL if remote else "prereg status",
    )


def _tags_of(workspace: Workspace, remote: str) -> Mapping[str, str]:
    """Return the remote's tags, or refuse if it does not say what has been published."""
    if not remote:
        return {}
    tags = remotes.remote_tags(workspace.repo, remote, offline=workspace.offline)
    if tags is None:
        message = f"{remote} did not say which tags it has, so nothing was taken back"
        raise Refused(message, f"run this again, online, once `git ls-remote {remote}` answers")
    return tags


def _overtaken(workspace: Workspace, case: Case, remote_tags: Mapping[str, str]) -> list[Event]:
    """Return the unpublished events that have a rival, or else a last seal that is unpublished."""
    events = unpublished_events(workspace.repo, case, remote_tags)
    if not is_forked(case) and not unseen_tags(case, remote_tags):
        is_sealed_here = events and events[-1] is case.standing.last and events[-1].kind == SEAL
        events = events[-1:] if is_sealed_here else []
    if not events:
        message = f"study {workspace.id} has no unpublished seal, and no event with a rival"
        raise Refused(message, f"what is published stays; declare a change with `{AMEND}`")
    if not all(can_be_taken_back(event) for event in events):
        message = "a freeze, an unblinding or a rewrite of history cannot be taken back"
        raise Refused(message, f"declare a change with `{AMEND}`")
    return events


def _unused_edits(case: Case, events: Sequence[Event], starts: set[str]) -> set[str]:
    """Return the frozen paths whose edits go back to being uncommitted, ready to be amended again.

    Once outcomes, a run or a merge have followed an edit, it stays in history to be declared.
    """
    later = case.history.after(starts) & case.timeline.audited
    uses = [outcome.commit for outcome in case.evidence.introductions]
    uses += [run.commit for run in case.evidence.runs]
    has_merge = any(len(case.history.commits[name].parents) > 1 for name in later)
    if has_merge or not later.isdisjoint(uses):
        return set()
    paths = set()
    for event in events:
        for declared in event.record.declares:
            if declared.code == "protocol-changed":
                paths.add(declared.path)
    return paths
