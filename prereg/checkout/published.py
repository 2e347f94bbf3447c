"""Finds out, and remembers, what the remote has of a study."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.checkout.stand_in_tags import refuse_stand_ins
from prereg.evidence.ledgers import study_of_tag
from prereg.git import remotes
from prereg.git.disk import write_durably
from prereg.git.repository import Repository
from prereg.git.syncing import NotInStep, SharedBranch
from prereg.model.errors import Refused
from prereg.model.evidence import Event, Tag
from prereg.model.ledger import FREEZE, UNBLIND, ledger_path
from prereg.model.run_files import FOLDER
from prereg.rules.case import Case
from prereg.rules.chain import stray_records

if TYPE_CHECKING:  # The commit hook comes here too, and needs no workspace.
    from prereg.checkout.workspace import Workspace

PULL = "git pull --no-rebase --no-edit --autostash --tags"
UNSENT = " must be pushed too: `prereg push`"  # The hook says this after the names of tags.


def own_tags(case: Case) -> list[Tag]:
    """Return the tags of the events that this branch holds, apart from those in the ledger."""
    return [event.tag for event in case.timeline.events if event.tag and not event.tag.is_kept]


def require_up_to_date(workspace: Workspace, case: Case, remote: str) -> None:
    """Refuse if the remote has a tag of the study that this branch lacks.

    Two co-authors who each add an event fork the chain, and one of them has to give theirs up.
    """
    theirs = _remote_tags(workspace, remote)
    unseen = unseen_tags(case, theirs)
    if not unseen:
        return
    refuse_stand_ins(workspace.repo, remote, own_tags(case), theirs)

    rivals = unpublished_events(workspace.repo, case, theirs)
    message = f"{remote} has {unseen[0]}, which this branch lacks"
    if _has_unpublished_rewrite(case, rivals, theirs):
        hint = "a pull would bring the old history back; clone again, and purge that clone"
    elif all(tag.oid in theirs.values() for tag in own_tags(case)):
        hint = f"run `git pull --tags {remote}`"
    elif rivals and all(can_be_taken_back(event) for event in rivals):
        message += f", so {names_of(rivals)} cannot be published"
        command = f"{take_back_and_pull(workspace.id)} {remote}"
        hint = f"take yours back, which keeps all your work: `{command}`; then do that step again"
    else:
        hint = (
            "the two records cannot be joined; agree with its author, and never force a study's tag"
        )
    raise Refused(message, hint, code="revision-behind")


def require_published_runs(workspace: Workspace, case: Case) -> None:
    """Refuse if runs are pushed as they begin, and the remote's branch has one that this lacks.

    An amendment or a seal would otherwise be made as if that run had not happened.
    """
    study = case.standing.study
    if not study or not study.collection or not study.collection.publish:
        return
    if _has_unpublished_rewrite(case, unpublished_events(workspace.repo, case, {}), {}):
        return  # A fetch would bring the old history back.
    try:
        shared = SharedBranch(workspace.repo, offline=workspace.offline)
        lacking = shared.files_lacking(ledger_path(workspace.id, FOLDER))
    except NotInStep:
        return  # One may sign without a network. The timing is computed from history anyway.
    if lacking:
        message = "the remote has a run, or the end of one, that this branch lacks"
        hint = f"run `{PULL}`, look at `prereg status`, and then run this again"
        raise Refused(message, hint, code="revision-behind")


def unseen_tags(case: Case, remote_tags: Mapping[str, str]) -> list[str]:
    """Return the names of the remote's tags of the study that are not this branch's own.

    A tag that the ledger keeps, since history was rewritten, is an old one and no newer event.
    """
    ours = {event.name: event.tag for event in case.timeline.events}
    unseen = []
    for ref, oid in remote_tags.items():
        if study_of_tag(ref) != case.evidence.id:
            continue
        name = ref.removeprefix("refs/tags/")
        tag = ours.get(name)
        is_known = tag is not None and (tag.is_kept or tag.oid == oid)
        if not is_known:
            unseen.append(name)
    return unseen


def unpublished_events(repo: Repository, case: Case, remote_tags: Mapping[str, str]) -> list[Event]:
    """Return this branch's events of which no remote is known to have the tag or the record."""
    events = []
    for event in case.timeline.events:
        if not event.tag or event.tag.is_kept or event.tag.oid in remote_tags.values():
            continue
        if not any(repo.is_reachable_from(anchor, "refs/remotes/") for anchor in event.anchors):
            events.append(event)
    return events


def _has_unpublished_rewrite(
    case: Case, unpublished: Sequence[Event], remote_tags: Mapping[str, str]
) -> bool:
    for event in case.timeline.events:
        if event.tag and event.tag.is_kept and f"refs/tags/{event.name}" in remote_tags:
            return True
    return any(event.declares_rewrite for event in unpublished)


def is_forked(case: Case) -> bool:
    """Return True if two different records, on any refs, have the same number."""
    numbers = [event.record.number for event in case.evidence.events]
    if len(set(numbers)) < len(numbers):
        return True
    return any(not stray.is_later for stray in stray_records(case.timeline))


def holds_both_rivals(case: Case) -> bool:
    """Return True if a merge or a rebase has put two records of one number into this branch."""
    numbers = [event.record.number for event in case.timeline.events]
    return len(set(numbers)) < len(numbers)


def can_be_taken_back(event: Event) -> bool:
    """Return False for an event whose effect stays when its record goes."""
    return event.kind not in (FREEZE, UNBLIND) and not event.declares_rewrite


def take_back_and_pull(study: str) -> str:
    """Return the commands that make way for a co-author's event, and bring it in."""
    return f"prereg take-back --study {study} && {PULL}"


def names_of(events: Sequence[Event]) -> str:
    """Return the events' names, for a message."""
    return " and ".join(event.name for event in events)


def remember_pushed(workspace: Workspace, tags: list[Tag]) -> None:
    """Note that a remote has these tags, so that it need not be asked again."""
    text = "\n".join(tag.oid for tag in tags)
    with suppress(OSError):
        write_durably(_memory(workspace), text.encode())


def unpushed_tags(workspace: Workspace, case: Case) -> list[str]:
    """Return the names of the study's tags that no remote is known to have.

    The remote is asked only if there is a tag that it was never seen to have.
    """
    tags = own_tags(case)
    memory = _memory(workspace)
    remembered = memory.read_text().split() if memory.exists() else []
    doubtful = [tag for tag in tags if tag.oid not in remembered]
    if not doubtful:
        return []
    remote = remotes.default_remote(workspace.repo)
    theirs = _remote_tags(workspace, remote) if remote else {}
    unpushed = [tag.name for tag in doubtful if tag.oid not in theirs.values()]
    if not unpushed:
        remember_pushed(workspace, tags)
    return unpushed


def tags_to_fetch(workspace: Workspace, case: Case) -> list[str]:
    """Return the names of the study's tags that the remote has, and this clone lacks."""
    remote = remotes.default_remote(workspace.repo)
    theirs = _remote_tags(workspace, remote) if remote else {}
    ours = workspace.repo.refs()
    names = []
    for event in case.evidence.events:
        ref = f"refs/tags/{event.name}"
        if not event.tag and ref in theirs and ref not in ours:
            names.append(event.name)
    return names


def _remote_tags(workspace: Workspace, remote: str) -> dict[str, str]:
    """Return the remote's tags, or none if it does not answer."""
    return remotes.remote_tags(workspace.repo, remote, offline=workspace.offline) or {}


def _memory(workspace: Workspace) -> Path:
    return workspace.repo.common_dir / "prereg" / f"{workspace.id}.pushed"
