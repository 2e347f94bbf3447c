"""Runs the registered analysis, and commits its output with a receipt."""

from __future__ import annotations

from prereg.checkout.analysis_run import analysed, stage_run
from prereg.checkout.events import publish, resumed
from prereg.checkout.external import Progress, no_progress
from prereg.checkout.gate import gate, require_open
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.model.errors import UsageError
from prereg.model.results import Step


def analyze(workspace: Workspace, progress: Progress = no_progress) -> Step:
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == "analyze":
            return resumed(workspace, interrupted)
        case, study = gate(workspace)
        require_open(case)
        if not study.command and not study.plan:
            hint = f"add [analysis] or [plan] and amend, or write your report under {study.report}/ and seal it"
            raise UsageError(f"study {study.id} registers no analysis", hint)
        # HEAD is read again, so that committing other work during a long run does not lose the run.
        with (
            analysed(workspace, case, study, progress) as run,
            new_commit(workspace.repo, workspace.repo.head()) as commit,
        ):
            number = stage_run(workspace, case, study, commit, run)
            written = publish(workspace, commit, "analyze", f"analysis run {number}")
    how = " on dummy labels" if run.labels.kind == "dummy" else ""
    summary = f"analysis run {number}{how} is in {run.labels.folder(study)}"
    return Step(
        study.id,
        summary,
        commit=written,
        files=tuple(run.outputs),
        notes=run.notes,
        next="prereg seal",
    )
