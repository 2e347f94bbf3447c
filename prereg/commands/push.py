"""Publishes the branch and the study's tags together."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.checkout.code_breaks import pending_code_breaks
from prereg.checkout.events import commit_entries
from prereg.checkout.published import (
    UNSENT,
    holds_both_rivals,
    own_tags,
    remember_pushed,
    require_up_to_date,
)
from prereg.checkout.purge_push import plan_purge
from prereg.checkout.stand_in_tags import refuse_stand_ins
from prereg.checkout.workspace import Workspace
from prereg.git import pushing, remotes
from prereg.model.errors import Refused, SetupError
from prereg.model.results import Step
from prereg.rules.case import Case

_PULL_FIRST = "the remote is ahead: run `git pull --no-rebase`, then push again"
# The way out of a failed push, by what git says about it.
_WAYS_OUT = {
    "(already exists)": (
        "the remote has another tag of that name; "
        "agree with its author, and never force a study's tag"
    ),
    "(fetch first)": _PULL_FIRST,
    "(non-fast-forward)": _PULL_FIRST,
    "(stale info)": "somebody pushed in the meantime; push again",
}
_EXTENTS = {
    "nothing": "nothing was pushed",
    "branch": "the branch was pushed, but not all of its tags",
    "unknown": "the push failed, and this server may have taken part of it",
}
_PULL_REQUEST = "push from a new branch (`git switch -c NAME`), and open a pull request"


def push(workspaces: Sequence[Workspace], remote: str | None = None) -> Step:
    """Push the current branch and the studies' tags, by default to where `git push` would."""
    repo = workspaces[0].repo
    branch = repo.branch()
    if not branch:
        message = "HEAD is detached, so there is no branch to push"
        raise SetupError(message, "run `git switch BRANCH`")
    remote = remote or remotes.default_remote(repo)
    if not remote:
        hint = (
            "run `git remote add origin URL`, or name a remote; "
            "to share the study without one, run `prereg export --out FOLDER`"
        )
        raise SetupError("git does not know where to push", hint)

    studies = [(workspace, workspace.inspect()) for workspace in workspaces]
    for workspace, case in studies:
        _refuse_broken_chain(case)
        _note_undone_unblindings(workspace, case)
        _note_code_breaks(workspace, case)
        if any(event.declares_rewrite for event in case.timeline.events):
            require_up_to_date(workspace, case, remote)  # since git would not stop a forced push
    purge = plan_purge(repo, remote, branch)
    tags = [tag for _, case in studies for tag in own_tags(case)]
    tag_refs = {f"refs/tags/{tag.name}" for tag in tags}.union(purge.tags)
    options = remotes.upstream_options(repo, remote, branch)
    result = pushing.push_with_tags(
        repo, remote, branch, branch, sorted(tag_refs), replaced=purge.replaced, options=options
    )
    if not result.accepted:
        if any("(already exists)" in line for line in result.messages):
            refuse_stand_ins(repo, remote, tags, remotes.advertised_refs(repo, remote))
        for workspace, case in studies:
            require_up_to_date(workspace, case, remote)
        raise _failure(result)

    for workspace, case in studies:
        remember_pushed(workspace, own_tags(case))
    branch_name = branch.removeprefix("refs/heads/")
    summary = f"pushed {branch_name} and {len(tags)} tag(s) to {remote}"
    if purge.replaced:
        summary += ", in place of the history that was rewritten"
    notes = _notes_of_the_hooks(result.messages, pushed={tag.name for tag in tags})
    return Step(workspaces[0].id, summary, notes=(*purge.notes, *notes))


def _note_undone_unblindings(workspace: Workspace, case: Case) -> None:
    """Commit the note of an unblinding that was undone, if no command has done so yet."""
    draw = case.evidence.draw
    if draw and not all(undone.commit for undone in case.evidence.unblindings):
        with workspace.writing():
            commit_entries(workspace, "use", "an unblinding was undone", {}, draw.commitment)


def _note_code_breaks(workspace: Workspace, case: Case) -> None:
    """Commit the code breaks for which no commit could be made at the time."""
    draw = case.evidence.draw
    if draw and pending_code_breaks(workspace, draw.commitment):
        with workspace.writing():
            commit_entries(workspace, "use", "a code was broken", {}, draw.commitment)


def _refuse_broken_chain(case: Case) -> None:
    """Refuse to publish two rival records in one history, which nothing could then mend."""
    if holds_both_rivals(case):
        study = case.evidence.id
        raise Refused(
            f"nothing was pushed: this branch holds two rival records of study {study}",
            f"take yours back, which keeps all your work: `prereg take-back --study {study}`; "
            "then do that step again",
            code="ledger-changed",
        )


def _failure(result: pushing.PushResult) -> Refused:
    """Return the refusal for a failed push. A hook's own hint is preferred to ours."""
    reasons = []
    hints = []
    for line in result.messages:
        if line.startswith("hint: "):
            hints.append(line.removeprefix("hint: "))
        else:
            reasons.append(line.removeprefix("refused: "))
    why = "; ".join(reasons)
    for sign, way_out in _WAYS_OUT.items():
        if sign in why:
            hints.append(way_out)
    hint = hints[0] if hints else pushing.way_past_protection(why, _PULL_REQUEST)
    outcome = _EXTENTS[result.arrived]
    return Refused(f"{outcome}: {why}", hint or "mend that, then push again", code="push-failed")


def _notes_of_the_hooks(messages: list[str], pushed: set[str]) -> list[str]:
    """Return what the hooks said, without a reminder of tags that are on the remote now."""
    notes = []
    for line in dict.fromkeys(messages):
        note = line.removeprefix("prereg: ")
        is_outdated = pushed.issuperset(note.removesuffix(UNSENT).split(", "))
        if note != line and not is_outdated:
            notes.append(note)
    return notes
