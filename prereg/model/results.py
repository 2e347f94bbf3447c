"""What commands return. The fields are those of the JSON output."""

from __future__ import annotations

from typing import Literal, NamedTuple

from prereg.model.findings import EXIT_CODES, Declaration, Finding, Verdict, worst
from prereg.model.stages import EventKind, Stage, Timing

NOT_PROVED = (
    "that nobody saw data that was never committed",
    "that no other registration of this study exists",
    "that history after the last fingerprint you know from elsewhere was not rebuilt or cut off",
    "that outcomes came after a witnessed time: "
    "a witness shows only that the protocol existed by then",
)

TimeSource = Literal["witnessed", "author-stated"]


class EventReport(NamedTuple):
    """One event of a study, as an auditor is shown it."""

    event: EventKind
    tag: str
    fingerprint: str
    commit: str
    time: str  # UTC, ISO 8601
    witnessed_by: str  # "" if the time is author-stated
    signer: str  # as the tag states it
    key: str
    timing: Timing | Literal[""] = ""  # only an amendment has one
    reason: str = ""
    declares: tuple[Declaration, ...] = ()

    @property
    def time_source(self) -> TimeSource:
        """Return who vouches for the event's time."""
        return "witnessed" if self.witnessed_by else "author-stated"


class BlindingReport(NamedTuple):
    """How a study was blinded, and who could have known the mapping."""

    custody: Literal["self-held", "custodians"]
    summary: str  # who could have opened the mapping
    commitment: str
    drawn_by: str
    custodians: tuple[str, ...]
    threshold: int
    operator: str
    released_by: tuple[str, ...]
    vault_uses: int


class StudyReport(NamedTuple):
    """The verdict on one study, with the facts that an auditor should see beside it."""

    id: str
    title: str
    stage: Stage
    verdict: Verdict
    fingerprint: str  # of the freeze
    latest: str  # the fingerprint of the last event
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
        """Return the events that are amendments."""
        return tuple(event for event in self.events if event.event == "amendment")


class Verification(NamedTuple):
    """The verdicts on the studies of a repository."""

    studies: tuple[StudyReport, ...]
    strict: bool = False
    findings: tuple[Finding, ...] = ()  # those that belong to no study

    @property
    def verdict(self) -> Verdict:
        """Return the worst verdict of all."""
        verdicts = [study.verdict for study in self.studies]
        verdicts += [finding.verdict for finding in self.findings]
        return worst(verdicts)

    @property
    def exit_code(self) -> int:
        """Return the exit code of `prereg verify`."""
        if self.strict and any(study.verdict == "deviated" for study in self.studies):
            return EXIT_CODES["failed"]
        return EXIT_CODES[self.verdict]

    @property
    def ok(self) -> bool:
        """Return True if `prereg verify` would succeed."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        """Return `ok`, so that `if prereg.verify():` means what it says."""
        return self.ok


class Status(NamedTuple):
    """Where a study stands, what is owed, and what comes next."""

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
