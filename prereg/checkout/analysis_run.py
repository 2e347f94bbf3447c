"""Runs the registered analysis, and stages its output with a receipt."""

from __future__ import annotations

import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.checkout import outcomes
from prereg.checkout.events import add_to_ledger
from prereg.checkout.labelling import Labels, labels_for, plan_report
from prereg.checkout.outside_git.external import Progress
from prereg.checkout.runs import inputs_digest
from prereg.checkout.scripts.registered_script import registered_script
from prereg.checkout.scripts.script import Script, current_script, run_script
from prereg.checkout.scripts.script_environment import environment_on_record
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import NewCommit
from prereg.git.objects import Objects
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.errors import AnalysisFailed, Refused, TableError, Unavailable
from prereg.model.ledger import Receipt
from prereg.model.study_file import StudyFile
from prereg.plan import read_report
from prereg.rules.amendments import is_superseded, last_before_outcomes
from prereg.rules.case import Case

_FAILURE_FILE = "FAILED.txt"


class Run(NamedTuple):
    """A finished analysis whose output is not committed yet."""

    root: Path  # a temporary folder that holds the output, laid out like the repository
    outputs: list[str]
    labels: Labels
    commit: str  # the one that was analysed
    inputs: str  # the digest of all that the analysis could read
    environment: dict[str, str]
    rows: int  # the size of the sample, if a plan ran


@contextmanager
def analysed(
    workspace: Workspace, case: Case, study: StudyFile, progress: Progress
) -> Iterator[Run]:
    """Run the study's plan and its command, and yield the run while its output exists."""
    repo = workspace.repo
    evidence = case.evidence

    # 1. Make sure that what the analysis reads is on record, and is here.
    _require_all_outcomes(workspace, case, study, progress)
    environment = environment_on_record(repo, evidence.revision, study)
    environment_digests = workspace.digests(case, environment.committed)

    # 2. Choose the labels, and compute the plan's report.
    report = {}
    with Objects(repo) as objects:
        seed = str(secrets.randbits(64))
        labels = labels_for(objects, evidence, study, blind=case.standing.is_blind, seed=seed)
        if study.plan:
            report = plan_report(objects, case, case.timeline.events[-1], evidence.current, labels)
    input_digests = workspace.digests(case, study.analysis_inputs(evidence.current))

    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        root = Path(folder, "output")
        out = root / labels.folder(study)
        out.mkdir(parents=True)

        # 3. Run the study's own command.
        script = current_script(evidence, study, environment)
        if study.command:
            run_script(repo, evidence, script, labels, out)
            _refuse_reserved_folder(root, study)

        # 4. Put the two together, and check what came out.
        _write_plan_report(root, report)
        outputs = _checked_outputs(root, study, labels)

        # 5. If the command was changed after outcomes existed, run the registered one too.
        if labels.kind != "dummy":
            outputs += _run_as_registered(workspace, case, script, labels, root)
        yield Run(
            root=root,
            outputs=outputs,
            labels=labels,
            commit=evidence.revision,
            inputs=inputs_digest(input_digests),
            environment=environment_digests | environment.untracked_digests(),
            rows=_rows(report),
        )


def _require_all_outcomes(
    workspace: Workspace, case: Case, study: StudyFile, progress: Progress
) -> None:
    absent = outcomes.require_committed(workspace, case, study, progress)
    needed = [path for path in absent if study.is_data(path)]
    if needed:
        raise Unavailable(
            f"some recorded outcomes are not on this machine: {some(needed)}",
            "put them there, or set PREREG_EXTERNAL to a folder laid out like the repository",
        )


def _refuse_reserved_folder(root: Path, study: StudyFile) -> None:
    """Refuse output that a reader would take for the registered version's."""
    reserved = root / study.as_registered_folder
    if reserved.parent.is_dir():
        for entry in reserved.parent.iterdir():
            if entry.name.lower() == reserved.name:
                message = (
                    f"the command wrote {entry.name}, which is kept for its registered version"
                )
                raise AnalysisFailed(message, "give it another name")


def _run_as_registered(
    workspace: Workspace, case: Case, current: Script, labels: Labels, root: Path
) -> list[str]:
    """Add the registered version's output under `root`, if it is due, and return its paths.

    A failure is a result too. After a real bug fix it is the only one that there can be.
    """
    registration = last_before_outcomes(case)
    if not is_superseded(case, registration):
        return []
    study = current.study
    destination = root / study.as_registered_folder

    # It writes elsewhere, so that it can neither read nor change the reported output.
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        out = Path(folder, labels.folder(study))
        out.mkdir(parents=True)
        try:
            registered = registered_script(workspace, case, registration, current)
            if registered is None:
                return []
            run_script(workspace.repo, case.evidence, registered, labels, out)
            _checked_outputs(Path(folder), study, labels)
            shutil.move(out, destination)
        except (AnalysisFailed, TableError, Unavailable) as error:
            destination.mkdir()
            text = (
                f"The analysis that {registration.name} registered was run on the final data, "
                f"and gave no result:\n{error.message}.\n"
            )
            (destination / _FAILURE_FILE).write_bytes(text.encode(errors="replace"))

    written = worktree.on_disk(destination, may_hold=lambda folder: True)
    return [study.as_registered_folder + path for path in written]


def _write_plan_report(root: Path, report: Mapping[str, bytes]) -> None:
    for path, data in report.items():
        file = root / path
        if file.exists():
            message = f"the command wrote {path}, which is the plan's report"
            raise AnalysisFailed(message, "give its file another name")
        file.write_bytes(data)


def _checked_outputs(root: Path, study: StudyFile, labels: Labels) -> list[str]:
    """Return the paths of what the analysis wrote, if all are plain files in the right folder."""
    outputs = list(worktree.on_disk(root, may_hold=lambda folder: True))
    if not outputs:
        hint = "it must write into the folder $PREREG_OUT"
        raise AnalysisFailed("the analysis command wrote nothing", hint)
    for path in outputs:
        study.refuse_two_roles(path)
        is_stray = not path.startswith(labels.folder(study))
        if is_stray or (root / path).is_symlink():
            message = f"the analysis left a link or a stray file, {path}"
            raise AnalysisFailed(message, "write plain files into $PREREG_OUT")
    return outputs


def _rows(report: Mapping[str, bytes]) -> int:
    """Return the size of the sample in a plan's report, or 0 without a plan."""
    for path, data in report.items():
        if path.endswith("/report.json"):
            return read_report(data).sample.actual
    return 0


def stage_run(
    workspace: Workspace, case: Case, study: StudyFile, commit: NewCommit, run: Run
) -> int:
    """Put a run's output and receipt into a commit, and return the run's number."""
    _replace_earlier_output(workspace, case, commit, run, run.labels.folder(study))

    staged = commit.files()
    outputs = {path: staged[path] for path in run.outputs}
    earlier_numbers = [receipt.number for receipt in case.evidence.receipts.values()]
    number = max(earlier_numbers, default=0) + 1
    _, time = workspace.repo.identity()
    receipt = Receipt(
        number=number,
        time=time,
        commit=run.commit,
        labels=run.labels.kind,
        seed=run.labels.seed,
        inputs=run.inputs,
        environment=run.environment,
        outputs=workspace.digests(case, outputs),
        rows=run.rows,
    )
    receipt_file = records.write(receipt)
    name = f"runs/{number:03}-{sha256(receipt_file)[:8]}.toml"
    commitment = case.timeline.events[0].record.commitment
    add_to_ledger(workspace, commit, {name: receipt_file}, commitment)
    return number


def _replace_earlier_output(
    workspace: Workspace, case: Case, commit: NewCommit, run: Run, folder: str
) -> None:
    """Stage the run's output, and the removal of what only earlier runs wrote in its folder."""
    repo = workspace.repo
    committed = commit.files()
    touched = set(run.outputs)
    for receipt in case.evidence.receipts.values():
        for path in receipt.outputs:
            if path.startswith(folder) and path in committed:
                touched.add(path)

    on_disk = [path for path in touched if (repo.root / path).exists()]
    edited = worktree.uncommitted(repo, commit.parent, committed, on_disk)
    if edited:
        message = f"the analysis would overwrite uncommitted changes to {some(edited)}"
        raise Refused(message, f"move your own work out of {folder}, or undo it")
    commit.add_files(sorted(touched), run.root)
