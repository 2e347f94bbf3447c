"""Asks the study's witnesses for the timestamps that it lacks."""

from __future__ import annotations

from prereg.checkout.timestamps import obtain_tokens, owed_tokens
from prereg.checkout.workspace import Workspace
from prereg.model.errors import Refused
from prereg.model.results import Step


def witness(workspace: Workspace) -> Step:
    """Get and commit each timestamp that is owed, and refuse if one is still owed afterwards."""
    with workspace.writing():
        case = workspace.inspect()
        if workspace.offline and owed_tokens(case):
            raise Refused(
                "timestamps are owed, but prereg is set to stay offline",
                "leave out --offline, and unset PREREG_OFFLINE",
                code="witness-owed",
            )
        obtained = obtain_tokens(workspace, case)

    results = []
    if obtained.tags:
        results.append(f"timestamped {', '.join(obtained.tags)}")
    results += obtained.problems
    summary = "; ".join(results)
    if obtained.problems:
        raise Refused(summary, "the timestamp is still owed; try again later", code="witness-owed")
    if obtained.tags:
        return Step(workspace.id, summary, commit=obtained.commit, next="prereg push")

    notes = []
    study = case.standing.study
    if study and not study.witnesses:
        notes.append("the study lists no `witnesses`; add one to its file, and amend")
    return Step(workspace.id, "no timestamp is owed", notes=tuple(notes))
