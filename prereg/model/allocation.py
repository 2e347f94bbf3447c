"""The assignments of a study's units to its conditions."""

from __future__ import annotations

from typing import NamedTuple

from prereg.model.findings import Finding


class AllocationEvidence(NamedTuple):
    """The assignments, losses and code breaks in the ledger, and the secret once it is revealed."""

    defects: tuple[Finding, ...] = ()


class ArmFlow(NamedTuple):
    """What became of the units of one arm. A count is None where it cannot be known."""

    arm: str  # "" for all units together, as while the study is blind
    allocated: int
    lost: int
    excluded: int | None
    analysed: int | None


class AllocatedRows(NamedTuple):
    """What came of holding the outcomes' rows to the assignments."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    were_checked: bool = False  # every row was at hand, with its true label
    flow: tuple[ArmFlow, ...] = ()


class UnitNote(NamedTuple):
    """A unit that was lost, or whose code was broken, with the reason that was given."""

    unit: str
    reason: str
    time: str  # UTC, ISO 8601, as the author's machine stated it


class AllocationReport(NamedTuple):
    """A study's allocation, as an auditor is shown it."""

    method: str  # such as "blocks of 4 or 6 within each site, 1:1"
    allocated: int
    lost: tuple[UnitNote, ...]
    is_recomputed: bool  # the secret is revealed, and every assignment follows from it
    rows_were_checked: bool
    flow: tuple[ArmFlow, ...]
    kit_lists: int = 0  # how often coming assignments were written out for a pharmacy
