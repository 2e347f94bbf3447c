"""Gives a study up, on record."""

from __future__ import annotations

from prereg.checkout.events import NewEvent, add_event, listed_key, push_if_possible, resumed
from prereg.checkout.gate import require_whole_chain
from prereg.checkout.timestamps import witnessed
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.model.errors import UsageError
from prereg.model.ledger import WITHDRAWAL
from prereg.model.results import Step


def withdraw(workspace: Workspace, reason: str) -> Step:
    """Sign the study's last event. It binds no file, so a study with findings can take it too."""
    reason = reason.strip()
    if not reason:
        hint = 'give one with -m "REASON"; every auditor reads it'
        raise UsageError("a withdrawal needs a reason", hint)
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == WITHDRAWAL:
            return resumed(workspace, interrupted)
        case = workspace.inspect()
        study = require_whole_chain(case, "withdrawn")
        event = NewEvent(
            kind=WITHDRAWAL,
            study=study,
            summary="withdraw the study",
            manifest={},
            key=listed_key(workspace, case),
            reason=reason,
        )
        with new_commit(workspace.repo, case.evidence.revision) as commit:
            step = add_event(workspace, case, commit, event)
        summary = f"withdrew study {study.id} as {step.tag}"
        step = step._replace(summary=summary, next=push_if_possible(workspace))
        return witnessed(workspace, study, step)
