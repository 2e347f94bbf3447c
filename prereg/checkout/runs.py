"""Finds the last analysis, and whether it is the one that the study would get now."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from prereg.evidence.content import digests_of
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256, write_manifest
from prereg.model.ledger import Receipt
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.standing import RunState, last_run


class LastRun(NamedTuple):
    """The latest receipt at the audited revision, if there is one, and whether it is current."""

    receipt: Receipt | None
    state: RunState


def inputs_digest(digests: Mapping[str, str]) -> str:
    """Return the one digest by which a receipt names all that the analysis could read."""
    return sha256(write_manifest(digests))


def last_run_of(objects: Objects, case: Case, study: StudyFile) -> LastRun:
    """Return the last run, held against the labels, protocol and outcomes of the study."""
    receipt = last_run(case.evidence.receipts.values())
    if receipt is None:
        return LastRun(None, "never-run")
    digests = digests_of(objects, case.content, study.analysis_inputs(case.timeline.final_files))
    return LastRun(receipt, case.standing.state_of(receipt, inputs_digest(digests)))
