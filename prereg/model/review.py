"""What a reader is shown of a study, besides its verdict."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from prereg.model.changes import FileChange, Version
from prereg.model.results import StudyReport, Verification

# Numbers stay below this, so that a figure can be drawn from them without overflow.
LARGEST_SHOWN = 1e100


class LogEntry(NamedTuple):
    study: str
    kind: str  # an event, "outcomes" or "analysis"
    title: str
    time: str  # UTC, ISO 8601
    time_source: str = "author-stated"
    detail: str = ""
    tag: str = ""
    fingerprint: str = ""
    reason: str = ""


class Log(NamedTuple):
    timelines: tuple[
        tuple[LogEntry, ...], ...
    ]  # studies linked by `follows` share one, the earlier phase first
    verification: Verification


class Diff(NamedTuple):
    old: str
    new: str
    files: tuple[FileChange, ...]


class Point(NamedTuple):
    """The trials at one value of a curve's x."""

    x: float
    successes: float
    trials: float


class Curve(NamedTuple):
    """A fitted curve over the column `x`. Without a fit it has only its points."""

    x: str
    points: tuple[Point, ...]
    slope: float | None
    midpoint: float | None


class Result(NamedTuple):
    """One result of a claim."""

    variant: str  # "" for a hypothesis with one result
    label: str
    note: str
    estimate: float | None
    interval: tuple[float | None, float | None] | None  # an open end is None
    level: float | None
    p: float | None
    adjusted_p: float | None  # None outside a family
    n: float | None
    n_of: str  # what `n` counts
    curve: Curve | None


ClaimChangeKind = Literal["added", "changed", "dropped"]


class ClaimChange(NamedTuple):
    """What an amendment did to a claim."""

    kind: ClaimChangeKind
    position: int  # of the amendment among the events, counted from 0


class Claim(NamedTuple):
    """A registered hypothesis, and its results if they can be shown."""

    id: str
    statement: str
    role: str
    method: str
    scale: str  # claims with the same one can share an axis
    against_zero: bool
    margin: float | None
    history: tuple[ClaimChange, ...] = ()
    results: tuple[Result, ...] = ()


class RowCount(NamedTuple):
    """The rows that met an exclusion rule, or that have a status."""

    name: str
    meaning: str  # the rule's condition, or the status's policy
    rows: float | None


class Criterion(NamedTuple):
    """A criterion, the value of its left side, and whether it is met."""

    name: str
    rule: str
    value: float | None
    met: bool | None


class Analysis(NamedTuple):
    """What was registered, beside what the analysis reported."""

    claims: tuple[Claim, ...] = ()
    withheld: str = ""  # why there are no results to show
    planned: int | None = None
    planned_at_freeze: int | None = None
    actual: float | None = None
    analysed: float | None = None
    departures: tuple[str, ...] = ()  # from the planned numbers
    exclusions: tuple[RowCount, ...] = ()
    statuses: tuple[RowCount, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    decision: str | None = None  # "" if the results settle none
    outputs: Mapping[str, Version] = {}  # of the study's own command


class Dossier(NamedTuple):
    report: StudyReport
    timeline: tuple[LogEntry, ...]
    phases: Mapping[str, str]  # the verdict on each study in the timeline
    protocols: Mapping[str, Mapping[str, Version]]  # by the tag of the freeze and of each amendment
    current: (
        Mapping[str, Version] | None
    )  # the protocol at the audited revision, if that can be told
    inputs: frozenset[str]  # the frozen paths that are data seen before registration
    analysis: Analysis
    runs: Mapping[str, int]  # by the labels that they saw
    reproduced: bool
    options: tuple[str, ...]  # with which `verify` gives this verdict again
