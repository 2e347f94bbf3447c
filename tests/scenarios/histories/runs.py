"""Outcomes of a study that records its runs."""

from tests.scenarios.builder import DATA, STUDY
from tests.scenarios.catalogue import history


@history("empty", "incomplete", f"run-unrecorded {DATA}", mended="deviated")
def an_outcome_from_no_run(lab):
    lab.draft(STUDY + "[collection]\nattempts = 1\n")
    lab.freeze()
    lab.collect()
