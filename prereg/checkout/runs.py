"""Finds the last analysis, and whether it is the one that the study would get now."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from prereg.evidence.content import digests_of
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256, write_manifest
from prereg.model.history import Files
from prereg.model.ledger import Receipt
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.standing import RunState, last_run


class LastRun(NamedTuple):
    """The latest receipt at the audited revision, if there is one, and whether it is current."""

    receipt: Receipt | None
    state: RunState


def analysis_inputs(study: StudyFile, files: Files) -> Files:
    """Return those of the files that an analysis may read: the frozen ones and the data."""
    inputs = {}
    for path, entry in files.items():
        if study.is_frozen(path) or study.is_data(path):
            inputs[path] = entry
    return inputs


def inputs_digest(digests: Mapping[str, str]) -> str:
    """Return the one digest by which a receipt names all that the analysis could read."""
    return sha256(write_manifest(digests))


def last_run_of(objects: Objects, case: Case, study: StudyFile) -> LastRun:
    """Return the last run, held against the labels, protocol and outcomes of the study."""
    receipt = last_run(case.evidence.receipts.values())
    if receipt is None:
        return LastRun(None, "never-run")
    digests = digests_of(objects, case.content, analysis_inputs(study, case.timeline.final_files))
    return LastRun(receipt, case.standing.state_of(receipt, inputs_digest(digests)))
