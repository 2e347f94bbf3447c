"""Joins the evidence and the rules, neither of which may call the other."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from prereg import progress
from prereg.evidence.branch_rows import losses_from_branches
from prereg.evidence.content import read_content
from prereg.evidence.gather import gather
from prereg.evidence.row_answers import read_rows
from prereg.evidence.shared_rows import sharing_rows
from prereg.evidence.survey import Survey
from prereg.evidence.table_reader import TableReader
from prereg.model.evidence import Trust
from prereg.rules.branches import branch_tables
from prereg.rules.case import Case
from prereg.rules.request import content_request, row_request
from prereg.rules.timeline import Timeline

_NO_TRUST = Trust()


def case_of(
    survey: Survey, study: str, trust: Trust = _NO_TRUST, tsa_roots: Sequence[Path] = ()
) -> Case:
    """Return one study of a survey, ready to be judged.

    Raises ObjectAltered if an object that the evidence rests on is not what its name says.
    """
    # 1. Read the shape of the study: its commits, records, tags and file names.
    with progress.step("reading the ledger"):
        evidence = gather(survey, study, trust, tsa_roots)
    # 2. Place each commit against each event.
    timeline = Timeline(evidence)
    # 3. Ask the rules which content they need, and read just that.
    with progress.step("checking the outcomes"):
        content = read_content(survey, evidence, content_request(timeline))
    case = Case(timeline, content)
    # 4. Where that leaves a question about the rows of a table open, read the table.
    request = row_request(case)
    if request.needs_reading:
        with progress.step("comparing rows"):
            rows = read_rows(survey.objects, evidence, content, request)
        case = Case(timeline, content, rows)
    # 5. Where a squash may have taken rows from a branch that is still here, compare the two.
    if branch_tables(timeline):
        reader = TableReader(survey.objects, evidence.versions[-1], evidence.versions[:-1])
        with progress.step("comparing rows with those on other branches"):
            losses = losses_from_branches(reader, evidence.history, branch_tables(timeline))
        case = Case(timeline, content, case.rows._replace(losses={**losses, **case.rows.losses}))
    # 6. In a blinded study, search all that was committed while the conditions had to stay hidden.
    if not evidence.draw:
        return case
    from prereg.checkout.exposure_search import search_exposures

    with progress.step("searching the history for true labels"):
        exposures = search_exposures(survey, timeline, content)
    return Case(timeline, content, case.rows, exposures)


def studies_sharing_rows(survey: Survey, case: Case) -> frozenset[str]:
    """Return the other studies that have some of this one's rows. That reads all their data."""
    outcomes = case.timeline.analysed_among(case.timeline.final_files)
    return sharing_rows(survey, case.evidence, outcomes)
