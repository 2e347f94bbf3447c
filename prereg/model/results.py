"""What commands return. The fields are those of the JSON output."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from prereg.model.allocation import AllocatedRows, AllocationReport, UnitNote
from prereg.model.assurance import Assurance
from prereg.model.beacon import BeaconReport
from prereg.model.collection_runs import RunsReport
from prereg.model.findings import EXIT_CODES, Declaration, Finding, Verdict, worst
from prereg.model.repeats import Repeats
from prereg.model.stages import EventKind, Stage, Timing, Weight

TimeSource = Literal["witnessed", "author-stated"]
AFTER_EMPTY_RUNS = "after a run that wrote no outcome"


class Amended(NamedTuple):
    """One thing that an amendment does."""

    phrase: str  # such as "changed H1"
    is_substantive: bool
    topic: Literal["hypothesis", "plan", "finding", "other"] = "other"
    subject: str = ""  # a hypothesis's name, a key of the study file or plan, or a finding's code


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
    weight: Weight | Literal[""] = ""  # only an amendment has one
    amended: tuple[Amended, ...] = ()  # what an amendment did; the substantive come first
    follows_look: bool = False  # an analysis on true labels came before it
    follows_empty_runs: bool = False  # it is late only since runs had begun, and none wrote data

    @property
    def timing_in_words(self) -> str:
        """Return when an amendment was made, in a phrase such as "after outcomes"."""
        return AFTER_EMPTY_RUNS if self.follows_empty_runs else self.timing.replace("-", " ")

    @property
    def changes(self) -> tuple[str, ...]:
        """Return what an amendment did, in phrases such as "changed H1"."""
        return tuple(change.phrase for change in self.amended)

    @property
    def is_late_and_substantive(self) -> bool:
        """Return True for an amendment that could have followed the outcomes to another result."""
        return self.weight == "substantive" and self.timing != "before-outcomes"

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
    broken: bool = False  # true labels were to be had before the seal, declared or not
    undone_unblindings: int = 0
    shared_codes: bool = False  # a code stands for a whole arm, so anyone can compare the groups
    one_arm_batches: int = 0  # masked by themselves, so their rows are known to belong together
    unsearched: tuple[str, ...] = ()  # files that were not searched for conditions


class Ratio(NamedTuple):
    """The ratio of which a model's estimate is the logarithm. What is infinite is None."""

    measure: str  # such as "odds ratio"
    estimate: float | None
    low: float | None
    high: float | None


class Reading(NamedTuple):
    """What a reader needs besides an estimate and its interval, to read them rightly."""

    level: float | None = None  # of the interval, such as 0.95
    is_repeated: bool = False  # the interval was widened, so that it holds over all looks
    null: float = 0.0  # the value that is tested
    standard_error: float | None = None
    ratio: Ratio | None = None
    is_adjusted: bool = False  # the result is in a family, for which p is adjusted


class Estimate(NamedTuple):
    """What one analysis gave for one result."""

    label: str
    estimate: float | None = None
    p: float | None = None  # adjusted, if the result is in a family
    low: float | None = None  # the interval; an open end is None too
    high: float | None = None
    n: int = 0
    note: str = ""  # why there is no estimate, if there is none
    reading: Reading = Reading()


class SealedEstimate(NamedTuple):
    """What an earlier seal held for a result."""

    tag: str
    result: Estimate


class LookEstimate(NamedTuple):
    """What a result was at a look, after which data were added, dropped or changed."""

    run: int  # the number of the analysis run
    rows: int  # the size of the sample then; 0 if it is not known
    is_first: bool  # no look came before it, not even a registered interim one
    is_stated: bool  # the numbers are the authors' word, and were not computed again
    result: Estimate


# What a result is recomputed from: the outcomes, the tables that `prepare` made of them, or only
# the numbers that the study's script wrote.
ResultSource = Literal["outcomes", "prepared", "script"]


class ResultReport(NamedTuple):
    """One result of a plan, as it is reported, beside what it would otherwise have been."""

    id: str
    role: str
    label: str  # "dropped" if only an earlier plan had it
    estimate: float | None
    p: float | None  # adjusted, if the result is in a family
    low: float | None
    high: float | None
    n: int
    seen_before_freeze: int = 0  # how many of its rows come from `inputs`
    # How the plan differs for it from the last one before outcomes: "added", "dropped", or some
    # of "outcome", "test", "exclusions", "sample size" and "definition".
    changed: tuple[str, ...] = ()
    as_registered: Estimate | None = None  # None if the plan was not changed after outcomes
    before_corrections: Estimate | None = None  # None if no data were changed
    sealed_earlier: tuple[SealedEstimate, ...] = ()  # those that differ from the reported one
    source: ResultSource = "outcomes"
    reading: Reading = Reading()
    first_look: LookEstimate | None = None  # None unless the data changed after a look at it


class LookOutput(NamedTuple):
    """Where to find what an analysis wrote, after which data were added, dropped or changed."""

    run: int
    commit: str
    folder: str
    # The confirmatory results of then, while the study has none of its present data.
    results: Mapping[str, LookEstimate] = {}


class ArmRows(NamedTuple):
    """How many rows have one level of a column that is blinded or compared."""

    column: str
    arm: str | None  # None for the rows that have none of its levels
    rows: int


class Changes(NamedTuple):
    """What was done to the data in one period of a study."""

    when: Literal["while-blind", "before-look", "after-look"]
    cells_changed: int = 0
    rows_removed: int = 0
    files_rewritten: int = 0
    counted_by_author: bool = False
    columns: tuple[str, ...] = ()  # those of the changed cells; none unless all are known


class DataReport(NamedTuple):
    """How much data a study has, and what was done to it."""

    rows: int | None = None  # None if nobody counted, as for outcomes that are not tables
    cells_changed: int = 0
    rows_removed: int = 0
    seen_before_freeze: int = 0  # rows, from `inputs` or copied into the outcomes
    cells: int | None = None
    planned: tuple[int, int] | None = None  # the least and the most rows that the plan allows
    planned_at_first: tuple[int, int] | None = None  # in the last plan from before the outcomes
    files_rewritten: int = 0  # outcomes that were changed, and could not be compared as rows
    # The latest point at which data were changed; "" if none were.
    changed_when: Literal["", "while-blind", "before-look", "after-look"] = ""
    changes: tuple[Changes, ...] = ()  # the same counts for each period, the earliest first
    counted_by_author: bool = False  # some of the counts come from `record`, and are not checked
    looks: int = 0  # analyses on true labels, each on other data or another protocol
    registered_looks: int = 0
    arrived_after_look: bool = False  # outcomes came or changed after a look that was unregistered
    # For each confirmatory result, the rows that lack a value which it needs. Empty while blind.
    rows_without_value: Mapping[str, int] = {}
    rows_unread: int = 0  # they have the plan's columns, and are only in files that it skips
    rows_unmerged: int = 0  # they are only on branches that were not merged
    files_unmerged: int = 0  # further tables on such branches, whose rows could not be compared
    tables_moved: int = 0  # a script's tables, of which rows went to another folder or suffix
    rows_repeated: int = 0  # they have the key of an earlier row
    rows_identical: int = 0  # they equal an earlier row, in a study without a key
    rows_outside: int = 0  # the outcomes lack them, and a table that is none has most of theirs
    repeats: Repeats = Repeats()
    analysed_by_arm: tuple[ArmRows, ...] = ()  # the rows that no rule excluded; none while blind
    files: int | None = None  # the outcome files that are left; None if nobody counted
    rows_gone: int = 0  # they were collected and removed, so they are not among `rows`
    gone_by_arm: tuple[ArmRows, ...] = ()  # none for a column in which that is not known
    missing_by_arm: Mapping[str, tuple[ArmRows, ...]] = {}  # by result, its rows without a value
    first_look: LookOutput | None = None  # the earliest unregistered look at other data


Shared = Literal["protocol", "outcomes", "rows"]


class RelatedStudy(NamedTuple):
    """Another study in the same repository."""

    id: str
    stage: Stage
    shares: tuple[Shared, ...] = ()


class Recomputed(NamedTuple):
    """What was found by reading the data themselves, which the rules cannot do."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    results: tuple[ResultReport, ...] = ()  # none while the study is blind
    rows: int | None = None
    cells: int | None = None
    rows_from_inputs: int = 0
    results_are_stated: bool = False
    planned: tuple[int, int] | None = None
    planned_at_first: tuple[int, int] | None = None
    shares_rows: frozenset[str] = frozenset()  # the other studies that have some of its rows
    allocated: AllocatedRows = AllocatedRows()
    first_looks: Mapping[str, LookEstimate] = {}  # only while there are no `results`
    # `DataReport` says what these count.
    rows_without_value: Mapping[str, int] = {}
    rows_unread: int = 0
    rows_unmerged: int = 0
    files_unmerged: int = 0
    tables_moved: int = 0
    rows_repeated: int = 0
    rows_identical: int = 0
    rows_outside: int = 0
    repeats: Repeats = Repeats()
    analysed_by_arm: tuple[ArmRows, ...] = ()
    rows_gone: int = 0
    gone_by_arm: tuple[ArmRows, ...] = ()
    missing_by_arm: Mapping[str, tuple[ArmRows, ...]] = {}


# What makes a study's report. "authors" stands for a study that registers no plan and no script.
Analyser = Literal["plan", "script", "plan-and-script", "authors"]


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
    outcomes: int  # the paths at which any commit has had one
    first_outcome_commit: str
    first_outcome_time: str
    analysis_runs: int
    blinding: BlindingReport | None
    follows: str
    overlaps: tuple[str, ...]  # other studies over the same outcomes
    notes: tuple[str, ...]
    headline: str = ""  # what a reviewer could quote
    finished: bool = False
    missing: tuple[str, ...] = ()  # what an unfinished study still lacks, such as "a seal"
    data: DataReport = DataReport()
    results: tuple[ResultReport, ...] = ()
    related: tuple[RelatedStudy, ...] = ()
    moved_on: tuple[str, ...] = ()  # frozen files that changed after the study was finished
    # What the script wrote as it was registered, if it was changed after outcomes existed.
    as_registered_files: tuple[str, ...] = ()
    results_are_stated: bool = False  # they are the authors', since the data are not at hand
    beacon: BeaconReport | None = None
    collection: RunsReport | None = None
    allocation: AllocationReport | None = None
    code_breaks: tuple[UnitNote, ...] = ()
    analysed_by: Analyser = "authors"
    assurance: Assurance = Assurance()
    assurance_reasons: Mapping[str, str] = {}  # a sentence for each entry of `assurance`
    registry: str = ""  # the entry in a public registry that the authors cite; it is not checked

    @property
    def is_blind(self) -> bool:
        """Return True if the study is blinded, and no unblinding is on record."""
        is_revealed = any(event.event == "unblind" for event in self.events)
        return self.blinding is not None and not is_revealed

    @property
    def codes(self) -> frozenset[str]:
        """Return the codes of the findings that are open, and of those that were declared."""
        codes: set[str] = {finding.code for finding in self.findings}
        for event in self.events:
            codes.update(declared.code for declared in event.declares)
        return frozenset(codes)

    @property
    def amendments(self) -> tuple[EventReport, ...]:
        """Return the events that are amendments."""
        return tuple(event for event in self.events if event.event == "amendment")

    @property
    def when_amended(self) -> str:
        """Return the phrase that is true of the latest substantive amendment that came late."""
        late = [event for event in self.amendments if event.is_late_and_substantive]
        if late and late[-1].follows_empty_runs:
            return AFTER_EMPTY_RUNS
        return "after outcomes existed"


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
    next: str  # one command that can be run, or ""
    undoable: bool
    todo: str = ""  # what takes a person, or what to know before running `next`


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
