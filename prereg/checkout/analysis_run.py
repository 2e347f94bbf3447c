"""Runs the registered analysis, and stages its output with a receipt."""

from __future__ import annotations

import json
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.checkout import outcomes, script
from prereg.checkout.events import add_to_ledger
from prereg.checkout.external import Progress
from prereg.checkout.labelling import Labels, labels_for, plan_report
from prereg.checkout.runs import analysis_inputs, inputs_digest
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import NewCommit
from prereg.git.objects import Objects
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.errors import AnalysisFailed, Refused, Unavailable
from prereg.model.ledger import Receipt
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


class Run(NamedTuple):
    root: Path  # laid out like the repository
    outputs: list[str]
    labels: Labels
    commit: str
    inputs: str
    environment: dict[str, str]
    notes: tuple[str, ...]


@contextmanager
def analysed(
    workspace: Workspace, case: Case, study: StudyFile, progress: Progress
) -> Iterator[Run]:
    evidence = case.evidence
    absent = [
        path
        for path in outcomes.require_committed(workspace, case, study, progress)
        if study.is_outcome(path)
    ]
    if absent:
        hint = "put them there, or set PREREG_EXTERNAL to a folder laid out like the repository"
        raise Unavailable(f"some recorded outcomes are not on this machine: {some(absent)}", hint)
    environment = script.committed_environment(workspace, evidence, study)
    with (
        tempfile.TemporaryDirectory(prefix="prereg-") as folder,
        Objects(workspace.repo) as objects,
    ):
        root = Path(folder, "output")
        labels = labels_for(
            objects, evidence, study, blind=case.standing.is_blind, seed=str(secrets.randbits(64))
        )
        report = (
            plan_report(objects, case, case.timeline.events[-1], evidence.current, labels)
            if study.plan
            else {}
        )
        digests = workspace.digests(case, analysis_inputs(study, evidence.current))
        (root / labels.folder(study)).mkdir(parents=True)
        if study.command:
            script.run_command(
                workspace,
                evidence,
                study,
                labels,
                environment,
                Path(folder, "study"),
                root / labels.folder(study),
            )
        for path, data in report.items():
            if (root / path).exists():
                raise AnalysisFailed(
                    f"the command wrote {path}, which is the plan's report",
                    "give its file another name",
                )
            (root / path).write_bytes(data)
        outputs = list(worktree.on_disk(root, lambda _: True))
        if not outputs:
            raise AnalysisFailed(
                "the analysis command wrote nothing", "it must write into the folder $PREREG_OUT"
            )
        for path in outputs:
            study.refuse_two_roles(path)
            if (root / path).is_symlink() or not path.startswith(labels.folder(study)):
                raise AnalysisFailed(
                    f"the analysis left a link or a stray file, {path}",
                    "write plain files into $PREREG_OUT",
                )
        inputs, hashed = inputs_digest(digests), workspace.digests(case, environment)
        yield Run(
            root, outputs, labels, evidence.revision, inputs, hashed, tuple(_shortfall(report))
        )


def _shortfall(report: Mapping[str, bytes]) -> Iterator[str]:
    """So that nobody seals half a sample without noticing."""
    samples = (
        json.loads(data)["sample"] for path, data in report.items() if path.endswith("/report.json")
    )
    return (
        f"not as planned: {departure}" for sample in samples for departure in sample["departures"]
    )


def stage_run(
    workspace: Workspace, case: Case, study: StudyFile, commit: NewCommit, run: Run
) -> int:
    """Put the run's output in place of the earlier runs', with its receipt. Gives its number."""
    receipts, before = case.evidence.receipts.values(), commit.files()
    earlier = {
        path
        for receipt in receipts
        for path in receipt.outputs
        if path.startswith(run.labels.folder(study))
    }
    touched = sorted((earlier & before.keys()).union(run.outputs))
    present = [path for path in touched if (workspace.repo.root / path).exists()]
    if edited := worktree.uncommitted(workspace.repo, commit.parent, before, present):
        hint = f"move your own work out of {run.labels.folder(study)}, or undo it"
        raise Refused(f"the analysis would overwrite uncommitted changes to {some(edited)}", hint)
    commit.add_files(touched, run.root)
    after = commit.files()
    number = max((receipt.number for receipt in receipts), default=0) + 1
    outputs = workspace.digests(case, {path: after[path] for path in run.outputs})
    time = workspace.repo.identity()[1]
    receipt = records.write(
        Receipt(
            number,
            time,
            run.commit,
            run.labels.kind,
            run.labels.seed,
            run.inputs,
            run.environment,
            outputs,
        )
    )
    add_to_ledger(
        workspace,
        commit,
        {f"runs/{number:03}-{sha256(receipt)[:8]}.toml": receipt},
        case.timeline.events[0].record.commitment,
    )
    return number
