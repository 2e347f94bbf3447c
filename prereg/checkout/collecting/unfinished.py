"""Says which runs have not ended, and what can be done about each."""

from __future__ import annotations

from typing import NamedTuple

from prereg.checkout.collecting.run_folder import runs_here
from prereg.checkout.workspace import Workspace
from prereg.git import remotes
from prereg.model.run_files import FINISH
from prereg.rules.case import Case


class Chore(NamedTuple):
    """What is owed for a run, with the command that settles it if no person need decide."""

    words: str
    command: str = ""


def run_chores(workspace: Workspace, case: Case) -> list[Chore]:
    """Return a chore for each run without an end."""
    study = case.standing.study
    if not study or not (study.collection or case.evidence.collection.runs):
        return []
    open_runs = [run.id for run in case.evidence.collection.runs if not run.end]
    own = runs_here(workspace)
    chores = []
    for run, folder in own.items():
        if folder.is_busy():
            chores.append(Chore(f"run {run} is still at work; if it is killed, run `{FINISH}`"))
        else:
            words = f"run {run} has no end; `{FINISH}` commits what it wrote, in {folder.copy}"
            chores.append(Chore(words, FINISH))
    if not case.standing.is_open:
        return chores
    for run in open_runs:
        if run not in own:
            words = f"run {run} has no end here; merge it, or if it is lost, run `{FINISH} {run}`"
            chores.append(Chore(words))
    return chores


def has_unpushed_runs(workspace: Workspace, case: Case) -> bool:
    """Return True if the end of a published run is on no remote that is known here."""
    published = {run.end_path for run in case.evidence.collection.runs if run.start.is_published}
    if not published or not remotes.default_remote(workspace.repo):
        return False
    return not published.isdisjoint(workspace.repo.unpushed_paths())
