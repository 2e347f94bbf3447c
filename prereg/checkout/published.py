"""Finds out, and remembers, what the remote has of a study."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from prereg.checkout.workspace import Workspace
from prereg.evidence.ledgers import study_of_tag
from prereg.git import remotes
from prereg.git.disk import write_durably
from prereg.model.errors import Refused
from prereg.model.evidence import Event, Tag
from prereg.model.ledger import AMENDMENT, SEAL, ledger_path
from prereg.rules.case import Case


def own_tags(case: Case) -> list[Tag]:
    """Return the tags of the events that this branch holds."""
    return [event.tag for event in case.timeline.events if event.tag]


def require_up_to_date(workspace: Workspace, case: Case, remote: str) -> None:
    """Refuse if the remote has a tag of the study that this branch lacks.

    Two co-authors who each add an event fork the chain, and one of them has to give theirs up.
    """
    theirs = _remote_tags(workspace, remote)
    ours = {f"refs/tags/{tag.name}": tag.oid for tag in own_tags(case)}
    unseen = []
    for ref, oid in theirs.items():
        if study_of_tag(ref) == workspace.id and ours.get(ref) != oid:
            unseen.append(ref.removeprefix("refs/tags/"))
    if not unseen:
        return

    rivals = []
    for event in case.timeline.events:
        if event.tag and event.tag.oid not in theirs.values():
            rivals.append(event)

    message = f"{remote} has {unseen[0]}, which this branch lacks"
    if not rivals:
        hint = f"run `git pull --tags {remote}`"
    elif all(event.kind in (AMENDMENT, SEAL) for event in rivals):
        message += f", so {_names(rivals)} cannot be published"
        hint = _how_to_withdraw(workspace.id, rivals, remote)
    else:
        hint = (
            "the two records cannot be joined; agree with its author, and never force a study's tag"
        )
    raise Refused(message, hint, code="revision-behind")


def _how_to_withdraw(study: str, events: Sequence[Event], remote: str) -> str:
    """Return the hint for taking back some events that were never published."""
    steps = [
        f"git tag --delete {_names(events)}",
        f"git reset --quiet {events[0].record.parent[:12]}",
        f"git clean -dfq :/{ledger_path(study)}",
        f"git pull --no-rebase --autostash --tags {remote}",
    ]
    command = " && ".join(steps)
    return f"withdraw yours, which keeps your files: `{command}`; then do that step again"


def _names(events: Sequence[Event]) -> str:
    return " ".join(event.name for event in events)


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


def _remote_tags(workspace: Workspace, remote: str) -> dict[str, str]:
    """Return the remote's tags, or none if it does not answer."""
    return remotes.remote_tags(workspace.repo, remote, offline=workspace.offline) or {}


def _memory(workspace: Workspace) -> Path:
    return workspace.repo.common_dir / "prereg" / f"{workspace.id}.pushed"
