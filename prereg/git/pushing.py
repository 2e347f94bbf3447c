"""Pushes a branch together with tags, and tells what a host's refusal means."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from prereg.git import process
from prereg.git.repository import Repository

# Git's own hints are dropped too. Those of our hooks are indented, so they stay.
_NOISE = ("To ", "error: failed to push", "hint: ", "fatal: the remote end hung up")
_NOT_ATOMIC = "does not support --atomic"
# GitHub's rulesets name the ref. Its older protection, and GitLab's, say "protected branch".
_RULESET = re.compile(r"Repository rule violations found for (refs/\S+?)\.?(?:;|\s|$)")


class PushResult(NamedTuple):
    """How a push ended."""

    accepted: bool
    messages: list[str]  # the lines that git and the hooks on both sides printed
    arrived: Literal["nothing", "branch", "unknown"] = "nothing"  # of one that failed


def push_with_tags(
    repo: Repository,
    remote: str,
    source: str,
    branch: str,
    tags: Iterable[str],
    *,
    replaced: Mapping[str, str] = {},
    options: Sequence[str] = (),
    env: Mapping[str, str] = {},
) -> PushResult:
    """Put `source` on the remote's branch, with some tags. Refs are given by their full names.

    All arrive or none, if the server can do that. Nothing is forced but the refs in `replaced`,
    and each only while the remote still has the given object there. The branch is then
    overwritten, and any other of them is deleted.
    """
    leases = [f"--force-with-lease={ref}:{oid}" for ref, oid in replaced.items()]
    deletions = [f":{ref}" for ref in replaced if ref != branch]
    of_branch = f"{source}:{branch}"
    of_tags = [f"{ref}:{ref}" for ref in tags]
    everything = [*deletions, of_branch, *of_tags]

    def push(refspecs: Sequence[str], *more_options: str) -> PushResult:
        command = ["git", "push", *options, *leases, *more_options, "--", remote, *refspecs]
        done = process.run(command, cwd=repo.root, env={**repo.env, **env, "LC_ALL": "C"})
        return PushResult(done.returncode == 0, _messages(done.stderr))

    atomic = push(everything, "--atomic")
    if atomic.accepted or not any(_NOT_ATOMIC in line for line in atomic.messages):
        return atomic

    # 1. A rehearsal finds a remote that is ahead, or has a rival tag, before anything is sent.
    rehearsal = push(everything, "--dry-run", "--no-verify")
    if not rehearsal.accepted:
        return rehearsal
    # 2. The hooks accept a purge only together with its amendment's tag.
    if replaced:
        return push(everything)._replace(arrived="unknown")
    # 3. The branch goes first. Its tags can follow later, but a published tag is never taken back.
    first = push([of_branch], "--no-follow-tags")
    if not first.accepted or not of_tags:
        return first
    second = push(of_tags)
    if second.accepted:
        return PushResult(accepted=True, messages=first.messages + second.messages)
    return second._replace(arrived="branch")


def _messages(stderr: bytes) -> list[str]:
    messages = []
    for line in process.decode(stderr).splitlines():
        words = line.removeprefix("remote:").split()
        if words and not line.startswith(_NOISE):
            messages.append(" ".join(words))
    return messages


def way_past_protection(complaint: str, for_branch: str) -> str:
    """Return the hint for a push that the host's rules refused, or "" if it failed otherwise.

    `for_branch` is the hint for a branch that takes no direct push.
    """
    if "cannot contain secrets" in complaint:
        return "the host found a secret; take it out of the unpublished commits that it names"
    ruled = _RULESET.findall(complaint)
    if any(ref.startswith("refs/tags/") for ref in ruled):
        return "ask the repository's owner to let you create the study's tags, then push again"
    if ruled or "protected branch" in complaint.lower():
        return for_branch
    return ""
