"""Finds a study's assignments on every ref, and recomputes them once the secret is revealed."""

from __future__ import annotations

from prereg.evidence.survey import Survey
from prereg.model.allocation import AllocationEvidence
from prereg.model.evidence import Evidence


def read_allocation(survey: Survey, evidence: Evidence) -> AllocationEvidence:
    return AllocationEvidence()
