"""Runs a study's commands once more, for the results that stand beside the reported ones.

A failure is a result too. After a real bug fix it is the only one that there can be.
"""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from prereg.checkout.labelling import Labels
from prereg.checkout.recorded_output import (
    FAILURE_FILE,
    PREPARED,
    before_corrections_folder,
    rests_on_code,
    scripted_ids,
)
from prereg.checkout.sample.sample_size import changes_to_analysed_files
from prereg.checkout.scripts.preparation import keep_prepared, run_prepare
from prereg.checkout.scripts.registered_script import registered_script
from prereg.checkout.scripts.script import Script, checked_outputs, run_script
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.objects import Objects
from prereg.model.errors import AnalysisFailed, TableError, Unavailable
from prereg.plan import Plan
from prereg.plan.script_results import RESULTS_FILES
from prereg.rules.amendments import is_superseded, last_before_outcomes
from prereg.rules.case import Case


def run_as_registered(
    workspace: Workspace, case: Case, current: Script, labels: Labels, root: Path
) -> list[str]:
    """Add the registered version's output under `root`, if it is due, and return its paths."""
    registration = last_before_outcomes(case)
    if not is_superseded(case, registration):
        return []

    def run(out: Path) -> None:
        registered = registered_script(workspace, case, registration, current)
        if registered:
            _run_both(workspace, case, registered, labels, out)

    what = f"The analysis that {registration.name} registered was run on the final data"
    return _add_output(run, what, root, current.study.as_registered_folder)


def run_before_corrections(
    workspace: Workspace, case: Case, current: Script, plan: Plan, labels: Labels, root: Path
) -> list[str]:
    """Add what the plan needs of a run on the data as collected, if they were changed since."""
    study = current.study
    changes = changes_to_analysed_files(case, study) if rests_on_code(plan) else []
    if not changes:
        return []
    from prereg.checkout.results.uncorrected import CannotUndo  # These load numpy.
    from prereg.checkout.scripts.uncorrected_files import uncorrected_files

    def run(out: Path) -> None:
        try:
            with Objects(workspace.repo) as objects:
                files = uncorrected_files(objects, case, study, plan, changes)
        except CannotUndo as reason:
            raise AnalysisFailed(str(reason)) from None
        needed = study if scripted_ids(plan) else study._replace(command=())
        _run_both(workspace, case, current._replace(study=needed, replaced=files), labels, out)
        for name in list(worktree.on_disk(out, may_hold=lambda folder: True)):
            if name not in RESULTS_FILES and not name.startswith(PREPARED):
                (out / name).unlink()

    what = "The analysis was tried on the data from before the corrections"
    return _add_output(run, what, root, before_corrections_folder(study))


def _run_both(workspace: Workspace, case: Case, script: Script, labels: Labels, out: Path) -> None:
    """Run `prepare` and the analysis command, with the output that they would have in a look."""
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        # They write elsewhere, so that they can neither read nor change the reported output.
        own = Path(folder, labels.folder(script.study))
        own.mkdir(parents=True)
        prepared = run_prepare(workspace.repo, case.evidence, script, labels)
        if script.study.command:
            run_script(workspace.repo, case.evidence, script, labels, own)
        keep_prepared(case.evidence, script.study, prepared, own)
        checked_outputs(Path(folder), script.study, labels)
        shutil.copytree(own, out, dirs_exist_ok=True)


def _add_output(run: Callable[[Path], None], what: str, root: Path, folder: str) -> list[str]:
    """Let `run` fill a folder under `root`, or say there why it failed, and return the paths."""
    destination = root / folder
    destination.mkdir()
    try:
        run(destination)
    except (AnalysisFailed, TableError, Unavailable) as error:
        text = f"{what}, and gave no result:\n{error.message}.\n"
        (destination / FAILURE_FILE).write_bytes(text.encode(errors="replace"))
    return [folder + path for path in worktree.on_disk(destination, may_hold=lambda folder: True)]
