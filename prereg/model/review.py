"""What a reader is shown of a study, besides its verdict."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from prereg.model.changes import FileChange, Version
from prereg.model.exhibits import Picture
from prereg.model.results import ArmRows, Reading, ResultReport, StudyReport, Verification

# Numbers stay below this, so that a figure can be drawn from them without overflow.
LARGEST_SHOWN = 1e100


class LogEntry(NamedTuple):
    study: str
    kind: str  # an event, "outcomes", "runs" or "analysis"
    title: str
    time: str  # UTC, ISO 8601
    time_source: str = "author-stated"
    detail: str = ""
    tag: str = ""
    fingerprint: str = ""
    reason: str = ""
    changes: tuple[str, ...] = ()  # what an amendment did


class Log(NamedTuple):
    # Studies that `follows` links share one timeline, the earlier phase first.
    timelines: tuple[tuple[LogEntry, ...], ...]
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
    reading: Reading
    p: float | None
    adjusted_p: float | None  # None outside a family
    n: float | None
    n_of: str  # what `n` counts
    curve: Curve | None
    clusters: int = 0
    cluster: str = ""  # the column that names them


ClaimChangeKind = Literal["added", "changed", "dropped"]


class ClaimChange(NamedTuple):
    """What an amendment did to a claim."""

    kind: ClaimChangeKind
    position: int  # of the amendment among the events, counted from 0


class Wording(NamedTuple):
    """What a hypothesis says, and how it is tested."""

    statement: str
    role: str
    method: str


class Claim(NamedTuple):
    """A registered hypothesis, and its results if they can be shown."""

    id: str
    statement: str
    role: str
    method: str
    scale: str  # claims with the same one can share an axis
    null: float | None  # the value that a plot marks, if there is one
    margin: float | None
    history: tuple[ClaimChange, ...] = ()
    results: tuple[Result, ...] = ()  # as the authors' report has them
    computed: tuple[ResultReport, ...] = ()  # as `verify` has them, with their other versions
    registered: Wording | None = None  # before outcomes existed; None if it was added later
    keeps_its_axis: bool = False  # its scale, null and margin are still the registered ones
    cluster: str = ""  # the column that names its clusters, if it has any

    @property
    def wording(self) -> Wording:
        """Return the wording of the last registration that has the claim."""
        return Wording(self.statement, self.role, self.method)

    def name_of(self, result: Result) -> str:
        """Return the id of one of the claim's results, such as "H1" or "H1/site-a"."""
        return f"{self.id}/{result.variant}" if result.variant else self.id

    def reports(self, computed: ResultReport) -> bool:
        """Return True if the authors' report is shown for this result."""
        return any(self.name_of(result) == computed.id for result in self.results)


class RowCount(NamedTuple):
    """The rows that met an exclusion rule, or that have a status."""

    name: str
    meaning: str  # the rule's condition, or the status's policy
    rows: float | None
    by_arm: tuple[ArmRows, ...] = ()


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
    planned: tuple[int, int] | None = None  # the least and the most rows
    planned_at_freeze: tuple[int, int] | None = None
    actual: float | None = None
    analysed: float | None = None
    departures: tuple[str, ...] = ()  # from the planned numbers
    exclusions: tuple[RowCount, ...] = ()
    statuses: tuple[RowCount, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    decision: str | None = None  # "" if the results settle none
    outputs: Mapping[str, Version] = {}  # of the study's own command
    as_registered: Mapping[str, Version] = {}  # of that command as it was before the outcomes
    sealed_earlier: Mapping[str, Mapping[str, Version]] = {}  # outputs that differ, by seal
    first_look: Mapping[str, Version] = {}  # outputs of a look at earlier data that differ
    before_corrections: Mapping[str, Version] = {}  # of that command on the data as collected
    by_hand: Mapping[str, Version] = {}  # the report's files that no recorded analysis wrote
    made_blind: tuple[str, ...] = ()  # the paths of such files from before the unblinding
    pictures: Mapping[str, tuple[Picture, ...]] = {}  # in any of these files, by its digest


class Dossier(NamedTuple):
    report: StudyReport
    timeline: tuple[LogEntry, ...]
    phases: Mapping[str, StudyReport]  # the report on each study in the timeline
    protocols: Mapping[str, Mapping[str, Version]]  # by the tag of the freeze and of each amendment
    current: Mapping[str, Version] | None  # the protocol that was judged, if that can be told
    not_data: tuple[tuple[str, Version], ...]  # each file that is declared to hold no data
    inputs: frozenset[str]  # the frozen paths that are data seen before registration
    analysis: Analysis
    runs: Mapping[str, int]  # by the labels that they saw
    reproduced: bool
    options: tuple[str, ...]  # with which `verify` gives this verdict again
