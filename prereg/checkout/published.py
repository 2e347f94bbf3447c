"""What the remote is known to have of a study."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from prereg.checkout.workspace import Workspace
from prereg.evidence.ledgers import study_of_tag
from prereg.git import remotes
from prereg.git.disk import write_durably
from prereg.model.errors import Refused
from prereg.model.evidence import Tag
from prereg.model.ledger import AMENDMENT, SEAL, ledger_path
from prereg.rules.case import Case


def _memory(workspace: Workspace) -> Path:
    return workspace.repo.common_dir / "prereg" / f"{workspace.id}.pushed"


def own_tags(case: Case) -> list[Tag]:
    return [event.tag for event in case.timeline.events if event.tag]


def require_up_to_date(workspace: Workspace, case: Case, remote: str) -> None:
    """Two co-authors who each add an event fork the chain, and one of them has to give theirs up."""
    theirs = remotes.remote_tags(workspace.repo, remote, offline=workspace.offline) or {}
    ours = {f"refs/tags/{tag.name}": tag.oid for tag in own_tags(case)}
    unseen = [
        ref
        for ref, oid in theirs.items()
        if study_of_tag(ref) == workspace.id and ours.get(ref) != oid
    ]
    rivals = [one for one in case.timeline.events if one.tag and one.tag.oid not in theirs.values()]
    if not unseen:
        return
    message, hint = (
        f"{remote} has {unseen[0].removeprefix('refs/tags/')}, which this branch lacks",
        f"run `git pull --tags {remote}`",
    )
    if rivals and all(one.record.event in (AMENDMENT, SEAL) for one in rivals):
        names = " ".join(one.record.tag for one in rivals)
        message += f", so {names} cannot be published"
        steps = [
            f"git tag --delete {names}",
            f"git reset --quiet {rivals[0].record.parent[:12]}",
            f"git clean -dfq :/{ledger_path(workspace.id)}",
            f"git pull --no-rebase --autostash --tags {remote}",
        ]
        hint = f"withdraw yours, which keeps your files: `{' && '.join(steps)}`; then do that step again"
    elif rivals:
        hint = (
            "the two records cannot be joined; agree with its author, and never force a study's tag"
        )
    raise Refused(message, hint, code="revision-behind")


def remember_pushed(workspace: Workspace, tags: list[Tag]) -> None:
    with suppress(OSError):
        write_durably(_memory(workspace), "\n".join(tag.oid for tag in tags).encode())


def unpushed_tags(workspace: Workspace, case: Case) -> list[str]:
    """The remote is asked only about tags that it was never seen to have."""
    memory, tags = _memory(workspace), own_tags(case)
    seen = set(memory.read_text().split()) if memory.exists() else set()
    if any(tag.oid not in seen for tag in tags) and (
        remote := remotes.default_remote(workspace.repo)
    ):
        seen.update(
            (remotes.remote_tags(workspace.repo, remote, offline=workspace.offline) or {}).values()
        )
        if all(tag.oid in seen for tag in tags):
            remember_pushed(workspace, tags)
    return [tag.name for tag in tags if tag.oid not in seen]
