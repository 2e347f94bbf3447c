"""Publishes the branch and the study's tags together, or not at all."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from prereg.git import process, remotes
from prereg.git.disk import write_durably
from prereg.lifecycle.workspace import Workspace
from prereg.model.errors import Refused, SetupError
from prereg.model.evidence import Tag
from prereg.model.results import Step
from prereg.rules.timeline import Timeline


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
    tags = _tags(workspace.inspect())
    refs = [branch, *(f"refs/tags/{tag.name}" for tag in tags)]
    tracking = [] if repo.config(f"branch.{branch.removeprefix('refs/heads/')}.remote") else ["--set-upstream"]
    command = ["git", "push", "--atomic", *tracking, "--", remote, *(f"{ref}:{ref}" for ref in refs)]
    done = process.run(command, cwd=repo.root, env=repo.env)
    if done.returncode:
        hint = "if the remote is ahead, run `git pull --no-rebase` first; never force a study's tag"
        raise Refused(f"nothing was pushed: {process.complaint(done)}", hint, code="push-failed")
    write_durably(_memory(workspace), "\n".join(tag.oid for tag in tags).encode())
    return Step(workspace.id, f"pushed {branch.removeprefix('refs/heads/')} and {len(tags)} tag(s) to {remote}")


def unpushed_tags(workspace: Workspace, timeline: Timeline) -> list[str]:
    """The remote is asked only about tags that it was never seen to have."""
    memory, tags = _memory(workspace), _tags(timeline)
    seen = set(memory.read_text().split()) if memory.exists() else set()
    if any(tag.oid not in seen for tag in tags) and (remote := remotes.default_remote(workspace.repo)):
        seen |= remotes.remote_tags(workspace.repo, remote, offline=workspace.offline) or set()
        if all(tag.oid in seen for tag in tags):
            with suppress(OSError):
                write_durably(memory, "\n".join(tag.oid for tag in tags).encode())
    return [tag.name for tag in tags if tag.oid not in seen]
