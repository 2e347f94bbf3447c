"""What commands return."""

from __future__ import annotations

from typing import NamedTuple

from prereg.model.findings import EXIT_CODES, Finding, worst
from prereg.model.ledger import Declaration

NOT_PROVED = (
    "that nobody saw data that was never committed",
    "that no other registration of this study exists",
    "that history after the last fingerprint you know from elsewhere was not rebuilt or cut off",
    "that outcomes came after a witnessed time: a witness shows only that the protocol existed by then",
)


class EventReport(NamedTuple):
    event: str
    tag: str
    fingerprint: str
    commit: str
    time: str  # UTC, ISO 8601
    witnessed_by: str  # "" if the time is author-stated
    signer: str  # as the tag states it
    key: str
    timing: str = ""
    reason: str = ""
    declares: tuple[Declaration, ...] = ()

    @property
    def time_source(self) -> str:
        return "witnessed" if self.witnessed_by else "author-stated"


class BlindingReport(NamedTuple):
    custody: str  # "self-held" or "custodians"
    summary: str  # who could have opened the mapping
    commitment: str
    drawn_by: str
    custodians: tuple[str, ...]
    threshold: int
    operator: str
    released_by: tuple[str, ...]
    vault_uses: int


class StudyReport(NamedTuple):
    id: str
    title: str
    stage: str
    verdict: str
    fingerprint: str
    latest: str
    findings: tuple[Finding, ...]
    events: tuple[EventReport, ...]
    revision: str
    commits: int
    outcomes: int
    first_outcome_commit: str
    first_outcome_time: str
    analysis_runs: int
    blinding: BlindingReport | None
    follows: str
    overlaps: tuple[str, ...]  # other studies over the same outcomes
    notes: tuple[str, ...]

    @property
    def amendments(self) -> tuple[EventReport, ...]:
        return tuple(event for event in self.events if event.timing)


class Verification(NamedTuple):
    studies: tuple[StudyReport, ...]
    strict: bool = False
    findings: tuple[Finding, ...] = ()  # those that belong to no study

    @property
    def verdict(self) -> str:
        return worst(one.verdict for group in (self.studies, self.findings) for one in group)

    @property
    def exit_code(self) -> int:
        rejected = self.strict and any(study.verdict == "deviated" for study in self.studies)
        return 1 if rejected else EXIT_CODES[self.verdict]

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        """So that `if prereg.verify():` means what it says."""
        return self.ok


class Status(NamedTuple):
    study: StudyReport
    owed: tuple[str, ...]
    next: str
    undoable: bool


class Step(NamedTuple):
    """What a command did."""

    study: str
    summary: str
    tag: str = ""
    commit: str = ""
    fingerprint: str = ""
    files: tuple[str, ...] = ()
    declared: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    next: str = ""
