"""Works out what a push must replace on the remote, after `amend --rewritten-history`."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from prereg.evidence.ledgers import Ledgers
from prereg.git import remotes
from prereg.git.authorship import Authored, authored_commits, once_on_branch, own_address
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.errors import Refused
from prereg.model.evidence import Event
from prereg.rules.wording import counted, short


class Purge(NamedTuple):
    """What a push does besides adding. Without a rewrite of history, all of it is empty."""

    replaced: dict[str, str]  # the object that each ref to overwrite or delete was seen to have
    tags: list[str]  # the tags of every rewritten study, which must arrive together
    notes: list[str]


def plan_purge(repo: Repository, remote: str, branch: str) -> Purge:
    """Return the refs to replace, or refuse if that would overwrite somebody's work."""
    purge = Purge({}, [], [])
    events = _events_of_rewritten_studies(repo)
    theirs = remotes.advertised_refs(repo, remote) if events else {}
    unsent = []
    for event in events:
        ref = f"refs/tags/{event.name}"
        if event.tag and event.tag.is_kept:
            if ref in theirs:  # it would keep the purged content on the remote
                purge.replaced[ref] = theirs[ref]
        elif event.tag:
            purge.tags.append(ref)
            if event.declares_rewrite and ref not in theirs:
                unsent.append(event)

    tip = theirs.get(branch, "")
    if not unsent or not tip or repo.is_ancestor(tip, repo.head()):
        return purge
    _refuse_to_overwrite_work(repo, remote, branch, tip, unsent[-1])
    purge.replaced[branch] = tip
    purge.notes.append("everyone else must clone again: a pull would bring the old history back")
    for ref, oid in theirs.items():
        is_other = ref not in purge.replaced and ref not in purge.tags
        if is_other and repo.resolve(ref) != oid:
            purge.notes.append(f"{ref} on {remote} may still hold the old history")
    return purge


def _events_of_rewritten_studies(repo: Repository) -> list[Event]:
    """Return the events at HEAD of each study that has declared a rewrite of history."""
    with Objects(repo) as objects:
        ledgers = Ledgers(objects, repo.refs(), repo.head())
    events = []
    for study in ledgers.by_study:
        held = ledgers.held(study)
        if any(event.declares_rewrite for event in held):
            events += held
    return events


def _refuse_to_overwrite_work(
    repo: Repository, remote: str, branch: str, tip: str, amendment: Event
) -> None:
    with remotes.holding(repo, remote, tip) as copy:
        published = authored_commits(copy, tip)
    lacking = _lacking(repo, branch, published, amendment.record.parent)
    if not lacking:
        return
    name = branch.removeprefix("refs/heads/")
    commits = " ".join(short(commit.name) for commit in lacking)
    command = f"git fetch --no-tags {remote} {shlex.quote(name)} && git cherry-pick {commits}"
    raise Refused(
        f"nothing was pushed: {name} on {remote} has {counted(len(lacking), 'commit')} that the "
        f"rewritten history lacks, such as {lacking[0].subject!r} by {lacking[0].address}",
        f"bring that work in with `{command}`, and push again; for a commit that you purged, run "
        "`git commit --allow-empty --reuse-message COMMIT` in place of its cherry-pick",
        code="push-failed",
    )


def _lacking(
    repo: Repository, branch: str, published: Sequence[Authored], rewritten: str
) -> list[Authored]:
    """Return the published commits that the rewrite never saw, the oldest first.

    A rewrite keeps a commit's author, date and subject, or drops it if it becomes empty. So it saw
    each commit of which `rewritten` has a copy, and all before that one. A cherry-pick that came
    later stands only for its own commit.
    """
    copies = Counter(commit.mark for commit in authored_commits(repo, repo.head()))
    rewritten_marks = {commit.mark for commit in authored_commits(repo, rewritten)}
    copied = set()
    for commit in reversed(published):  # of two with one mark, the copy is of the older
        if copies[commit.mark]:
            copies[commit.mark] -= 1
            copied.add(commit.name)

    me = own_address(repo)
    seen: set[str] = set()
    lacking = []
    for commit in published:
        was_rewritten = commit.name in copied and commit.mark in rewritten_marks
        if commit.name in seen or was_rewritten:
            seen.update(commit.parents)
            continue
        if commit.name in copied or len(commit.parents) > 1:  # a merge's sides stand for it
            continue
        if commit.address != me or not once_on_branch(repo, branch, commit.name):
            lacking.append(commit)
    return lacking[::-1]
