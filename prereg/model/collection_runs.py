"""The runs of a study's collection."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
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


class Version(NamedTuple):
    """One version of an outcome, with the run that wrote or extended it, if any."""

    path: str
    oid: str
    run: str = ""


class Surplus(NamedTuple):
    """A version of an outcome that holds more than the runs wrote."""

    path: str
    oid: str
    rows: int  # 0 if it is not read as a table


class Entered(NamedTuple):
    """Values that a version of a table has in one column of the runs' rows, and no run wrote."""

    path: str
    oid: str
    column: str
    values: int
    is_measured: bool  # The runs did write this column in other rows.


class RunsEvidence(NamedTuple):
    """The starts and ends of runs, and how what they wrote compares with the outcomes."""

    runs: tuple[CollectionRun, ...] = ()  # in the order of their starts in history
    surplus: tuple[Surplus, ...] = ()
    lacking: Mapping[str, str] = {}  # by run, a path whose data, as it wrote them, are not there
    defects: tuple[Finding, ...] = ()
    entered: tuple[Entered, ...] = ()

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
    values_entered: int = 0  # those that were added to the runs' rows, and that no run wrote


class Ran(NamedTuple):
    """A run of the frozen command that has ended, and is on record."""

    run: str
    exit_status: int  # -N if signal N stopped the command
    summary: str
    commit: str
    files: tuple[str, ...]
    notes: tuple[str, ...]


class Running(NamedTuple):
    """The run that a block of Python is part of."""

    id: str
    seed: str
    folder: Path  # the study's folder in the run's own copy
    allocation: Path | None  # a CSV file of the units and their assignments
    notes: list[str]  # filled when the run has ended

    @classmethod
    def of(cls, variables: Mapping[str, str], folder: Path) -> Running:
        """Return the run that these environment variables describe."""
        table = variables.get("PREREG_ALLOCATION")
        allocation = Path(table) if table else None
        return cls(variables["PREREG_RUN"], variables["PREREG_SEED"], folder, allocation, [])
