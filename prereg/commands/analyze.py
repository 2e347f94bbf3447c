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
    """Analyse the committed outcomes, on dummy labels while the study is blind."""
    repo = workspace.repo
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == "analyze":
            return resumed(workspace, interrupted)
        case, study = gate(workspace)
        require_open(case)
        if not study.has_analysis:
            raise UsageError(
                f"study {study.id} registers no analysis",
                "add [analysis] or [plan] and amend, "
                f"or write your report under {study.report}/ and seal it",
            )
        with analysed(workspace, case, study, progress) as run:
            # HEAD is read again, so that committing other work during a long run does not lose it.
            parent = repo.head()
            with new_commit(repo, parent) as commit:
                number = stage_run(workspace, case, study, commit, run)
                written = publish(workspace, commit, "analyze", f"analysis run {number}")

    how = " on dummy labels" if run.labels.kind == "dummy" else ""
    return Step(
        study=study.id,
        summary=f"analysis run {number}{how} is in {run.labels.folder(study)}",
        commit=written,
        files=tuple(run.outputs),
        next="prereg seal",
    )
