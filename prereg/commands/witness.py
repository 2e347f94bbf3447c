"""Gets the timestamps that a study is owed."""

from __future__ import annotations

from prereg.checkout.timestamps import obtain_tokens, owed_tokens
from prereg.checkout.workspace import Workspace
from prereg.model.errors import Refused
from prereg.model.results import Step


def witness(workspace: Workspace) -> Step:
    with workspace.writing():
        case = workspace.inspect()
        if workspace.offline and owed_tokens(case):
            hint = "leave out --offline, and unset PREREG_OFFLINE"
            raise Refused(
                "timestamps are owed, but prereg is set to stay offline", hint, code="witness-owed"
            )
        tags, commit, problems = obtain_tokens(workspace, case)
    done = [f"timestamped {', '.join(tags)}"] if tags else []
    if problems:
        raise Refused(
            "; ".join(done + problems),
            "the timestamp is still owed; try again later",
            code="witness-owed",
        )
    if done:
        return Step(workspace.id, done[0], commit=commit, next="prereg push")
    unlisted = any(event.study and not event.study.witnesses for event in case.timeline.events[-1:])
    notes = ("the study lists no `witnesses`; add one to its file, and amend",) if unlisted else ()
    return Step(workspace.id, "no timestamp is owed", notes=notes)
