"""Finds the starts and ends of a study's runs, on every ref."""

from __future__ import annotations

from prereg.evidence.survey import Survey
from prereg.model.collection_runs import RunsEvidence
from prereg.model.evidence import Evidence


def read_runs(survey: Survey, evidence: Evidence) -> RunsEvidence:
    return RunsEvidence()
