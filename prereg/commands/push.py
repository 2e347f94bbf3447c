"""Publishes the branch and the study's tags together, or not at all."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from prereg.checkout.workspace import Workspace
from prereg.evidence.ledgers import study_of_tag
from prereg.git import process, remotes
from prereg.git.disk import write_durably
from prereg.model.errors import Refused, SetupError
from prereg.model.evidence import Tag
from prereg.model.ledger import AMENDMENT, SEAL, ledger_path
from prereg.model.results import Step
from prereg.rules.timeline import Timeline

_NOISE = (
    "To ",
    "error: failed to push",
    "hint: ",
    "fatal: the remote end hung up",
)  # unlike the hooks' hints, git's are not indented
_WAYS_OUT = {  # by what git says
    "(already exists)": "the remote has another tag of that name; agree with its author, and never force a study's tag",
    "(fetch first)": "the remote is ahead: run `git pull --no-rebase`, then push again",
    "(non-fast-forward)": "the remote is ahead: run `git pull --no-rebase`, then push again",
    "protected branch": "push from a new branch (`git switch -c NAME`), and open a pull request",
}


def _memory(workspace: Workspace) -> Path:
    return workspace.repo.common_dir / "prereg" / f"{workspace.id}.pushed"


def _tags(timeline: Timeline) -> list[Tag]:
    return [event.tag for event in timeline.events if event.tag]


def push(workspace: Workspace, remote: str | None = None) -> Step:
    repo = workspace.repo
    branch, remote = repo.branch(), remote or remotes.default_remote(repo)
    if not branch:
        raise SetupError("HEAD is detached, so there is no branch to push", "run `git switch BRANCH`")
    if not remote:
        raise SetupError("git does not know where to push", "run `git remote add origin URL`, or name a remote")
    timeline = workspace.inspect()
    tags = _tags(timeline)
    refs = [branch, *(f"refs/tags/{tag.name}" for tag in tags)]
    name = branch.removeprefix("refs/heads/")
    track = (
        ["--set-upstream"] if repo.config(f"remote.{remote}.url") and not repo.config(f"branch.{name}.remote") else []
    )
    command = ["git", "push", "--atomic", *track, "--", remote, *(f"{ref}:{ref}" for ref in refs)]
    done = process.run(command, cwd=repo.root, env=repo.env | {"LC_ALL": "C"})
    lines = [line for line in process.decode(done.stderr).splitlines() if not line.startswith(_NOISE)]
    said = [" ".join(line.removeprefix("remote:").split()).removeprefix("refused: ") for line in lines]
    if done.returncode:
        require_up_to_date(workspace, timeline, remote)
        why = "; ".join(line for line in said if line and not line.startswith("hint: "))
        hints = [line.removeprefix("hint: ") for line in said if line.startswith("hint: ")]
        hints += [hint for sign, hint in _WAYS_OUT.items() if sign in why]
        raise Refused(f"nothing was pushed: {why}", next(iter(hints), "mend that, then push again"), code="push-failed")
    _remember(workspace, tags)
    notes = tuple(line.removeprefix("prereg: ") for line in said if line.startswith("prereg: "))  # from the hook
    return Step(workspace.id, f"pushed {name} and {len(tags)} tag(s) to {remote}", notes=notes)


def require_up_to_date(workspace: Workspace, timeline: Timeline, remote: str) -> None:
    """Two co-authors who each add an event fork the chain, and one of them has to give theirs up."""
    theirs = remotes.remote_tags(workspace.repo, remote, offline=workspace.offline) or {}
    ours = {f"refs/tags/{tag.name}": tag.oid for tag in _tags(timeline)}
    unseen = [ref for ref, oid in theirs.items() if study_of_tag(ref) == workspace.id and ours.get(ref) != oid]
    rivals = [one for one in timeline.events if one.tag and one.tag.oid not in theirs.values()]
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
        hint = "the two records cannot be joined; agree with its author, and never force a study's tag"
    raise Refused(message, hint, code="revision-behind")


def _remember(workspace: Workspace, tags: list[Tag]) -> None:
    with suppress(OSError):
        write_durably(_memory(workspace), "\n".join(tag.oid for tag in tags).encode())


def unpushed_tags(workspace: Workspace, timeline: Timeline) -> list[str]:
    """The remote is asked only about tags that it was never seen to have."""
    memory, tags = _memory(workspace), _tags(timeline)
    seen = set(memory.read_text().split()) if memory.exists() else set()
    if any(tag.oid not in seen for tag in tags) and (remote := remotes.default_remote(workspace.repo)):
        seen.update((remotes.remote_tags(workspace.repo, remote, offline=workspace.offline) or {}).values())
        if all(tag.oid in seen for tag in tags):
            _remember(workspace, tags)
    return [tag.name for tag in tags if tag.oid not in seen]
