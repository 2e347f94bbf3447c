"""What `check` and `preflight` find."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypedDict

Severity = Literal["error", "warning"]
ProblemCode = Literal[
    "blinding-breaks-design",
    "blinding-unchecked",
    "count-unknown",
    "criterion-unused",
    "decision-gap",
    "decision-overlap",
    "decisions-unchecked",
    "design-impossible",
    "direction-ignored",
    "file-unregistered",
    "ids-may-restart",
    "level-not-in-design",
    "levels-unlisted",
    "looks-unsuited",
    "never-estimable",
    "null-impossible",
    "open-choice",
    "parts-overlap",
    "reads-frozen-file",
    "results-in-protocol",
    "rows-not-independent",
    "template-text",
    "test-unsuited",
    "tests-unadjusted",
    "text-unreadable",
    "threshold-unreachable",
    "too-few-clusters",
    "total-mismatch",
    "weights-unbalanced",
    "within-too-few",
]


class Problem(NamedTuple):
    """Something in a plan or a protocol that would leave the result open."""

    code: ProblemCode
    severity: Severity
    file: str
    line: int
    message: str
    hint: str


class PowerRequest(NamedTuple):
    """The true effect to simulate, and the noise around it."""

    effect: float
    sd: float | None
    rate: float | None  # the share of yes in the reference group
    simulations: int


class Power(TypedDict):
    """How often each result was significant in simulations of one effect."""

    effect: float
    sd: float
    simulations: int
    significant: dict[str, float]
    assumes: dict[str, str]  # for each tested result, also one that could not be simulated


class Pilot(NamedTuple):
    """How pilot files fit the plan. It holds no estimate, and enters no record."""

    files: tuple[str, ...] = ()
    rows: int = 0
    excluded: Mapping[str, int] = {}  # the rows that each rule takes out
    used: Mapping[str, int] = {}  # the rows that each result gets
    mismatches: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Preflight(NamedTuple):
    """How the plan behaved on synthetic data, and on a pilot. Nothing in it is an outcome."""

    rows: int
    # For each result, the labels that it should be able to get, and whether it got them.
    labels: Mapping[str, Mapping[str, bool]]
    # For each kind of malformed table, whether it was refused.
    rejected: Mapping[str, bool]
    failures: tuple[str, ...]
    power: Power | None = None
    pilot: Pilot | None = None

    @property
    def passed(self) -> bool:
        """Whether the plan did all that it should."""
        return not self.failures

    def as_dict(self) -> dict[str, object]:
        """Return the preflight as a record and `--json` hold it."""
        fields = {
            "data": "synthetic",
            "passed": self.passed,
            "rows": self.rows,
            "labels": self.labels,
            "rejected": self.rejected,
            "failures": list(self.failures),
        }
        if self.power:
            fields["power"] = self.power
        if self.pilot:
            fields["pilot"] = self.pilot._asdict()
        return fields
