"""The runs of a study's collection."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from prereg.model.findings import Finding
from prereg.model.run_files import End, Start

# "killed": a signal stopped it, or it was closed afterwards. "open": it has no end yet.
RunState = Literal["succeeded", "failed", "killed", "open"]


class CollectionRun(NamedTuple):
    """One run, on any ref."""

    id: str
    start: Start
    commit: str  # the one that adds its start
    end: End | None
    end_path: str = ""

    @property
    def state(self) -> RunState:
        """Return how the run ended."""
        if self.end is None:
            return "open"
        if self.end.exit_status is None or self.end.exit_status < 0:
            return "killed"
        return "failed" if self.end.exit_status else "succeeded"


class Surplus(NamedTuple):
    """A version of an outcome that holds more than the runs wrote."""

    path: str
    oid: str
    rows: int  # 0 if it is not read as a table


class RunsEvidence(NamedTuple):
    """The starts and ends of runs, and how what they wrote compares with the outcomes."""

    runs: tuple[CollectionRun, ...] = ()  # in the order of their starts in history
    surplus: tuple[Surplus, ...] = ()
    lacking: Mapping[str, str] = {}  # by run, a path whose data, as it wrote them, are not there
    defects: tuple[Finding, ...] = ()

    @property
    def masked(self) -> list[str]:
        """Return the outcomes that a run committed otherwise than its command wrote them."""
        paths: set[str] = set()
        for run in self.runs:
            if run.end:
                paths.update(output.path for output in run.end.outputs if output.is_masked)
        return sorted(paths)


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
    by_harness: int = 0  # the runs that `prereg.run()` made in place of a frozen command
