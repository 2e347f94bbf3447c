"""Asks the study's witnesses for the timestamps that it lacks."""

from __future__ import annotations

from prereg.checkout.events import push_if_possible
from prereg.checkout.timestamps import ONE_IS_ENOUGH, obtain_tokens, owed_tokens
from prereg.checkout.workspace import Workspace
from prereg.model.errors import Refused
from prereg.model.results import Step
from prereg.rules.case import Case


def witness(workspace: Workspace) -> Step:
    """Get and commit each timestamp that is missing, and refuse if one is still owed afterwards."""
    with workspace.writing():
        case = workspace.inspect()
        if workspace.offline and owed_tokens(case):
            raise Refused(
                "timestamps are owed, but prereg is set to stay offline",
                "leave out --offline, and unset PREREG_OFFLINE",
                code="witness-owed",
            )
        if workspace.offline:
            return _nothing_owed(workspace, case, notes=[])
        obtained = obtain_tokens(workspace, case)

    done = [f"timestamped {', '.join(obtained.tags)}"] if obtained.tags else []
    if obtained.is_still_owed:
        raise Refused(
            "; ".join([*done, *obtained.untrusted, *obtained.problems]),
            "the timestamp is still owed; try again later, or add to `witnesses` and amend",
            code="witness-owed",
        )
    notes = [*obtained.untrusted]
    for problem in obtained.problems:
        notes.append(f"{problem}; {ONE_IS_ENOUGH}")
    if not done:
        return _nothing_owed(workspace, case, notes)
    return Step(
        workspace.id,
        done[0],
        commit=obtained.commit,
        notes=tuple(notes),
        next=push_if_possible(workspace),
    )


def _nothing_owed(workspace: Workspace, case: Case, notes: list[str]) -> Step:
    study = case.standing.study
    if study and not study.witnesses:
        notes.append("the study lists no `witnesses`; add one to its file, and amend")
    return Step(workspace.id, "no timestamp is owed", notes=tuple(notes))
