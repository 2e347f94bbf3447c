"""The runs of a study's collection."""

from __future__ import annotations

from typing import Literal, NamedTuple

from prereg.model.findings import Finding

# "killed": the run recorded no end itself, and was closed afterwards. "open": nobody has yet.
RunState = Literal["succeeded", "failed", "killed", "open"]


class RunsEvidence(NamedTuple):
    """The starts and ends of runs, on any ref."""

    defects: tuple[Finding, ...] = ()


class RunReport(NamedTuple):
    """One run, as an auditor is shown it."""

    id: str
    started: str  # UTC, ISO 8601, as the author's machine stated it
    arguments: tuple[str, ...]
    state: RunState
    exit_status: int | None
    outcomes: int  # the files that it wrote


class RunsReport(NamedTuple):
    """All the runs of a study that records them."""

    runs: tuple[RunReport, ...]
    attempts: int  # the most that are registered; 0 for any number
    is_published: bool  # every run began under `publish = true`
