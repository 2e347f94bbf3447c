"""Holds the rows of the outcomes to the assignments."""

from __future__ import annotations

from prereg.git.objects import Objects
from prereg.model.allocation import AllocatedRows
from prereg.rules.case import Case


def check_allocated_rows(objects: Objects, case: Case, *, sealing: bool) -> AllocatedRows:
    return AllocatedRows()
