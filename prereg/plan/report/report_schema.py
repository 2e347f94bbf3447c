"""The report of a plan. Each type is an object of report.json, and each field one of its keys.

None stands for what does not apply, and for an infinite number such as an interval's open end.
A field that is UNSET is not written. A field that is added later needs a default, so that older
reports can be read, and stays UNSET under an older algorithm, so that their bytes stay the same.
"""

from __future__ import annotations

from typing import Final, Literal

from msgspec import UNSET, Struct, UnsetType

from prereg.model.stages import LabelKind
from prereg.plan.report.result_schema import Lateness, ReportedResult
from prereg.plan.spec.data_schema import Spending, StatusPolicy

FORMAT: Final = 1

# The fields that hold prose for a reader. A release may reword them, so they are never compared.
WORDING = frozenset({"title", "warning", "statement", "note", "amended"})

GateStatus = Literal["passed", "failed", "undetermined", "not reached"]


class Sample(Struct, frozen=True, kw_only=True):
    """How many rows there were at each step."""

    planned: int
    planned_most: int | UnsetType = UNSET  # if `total` is a range, which `planned` begins
    read: int
    actual: int  # without the attempts that a rerun replaced
    analysed: int
    departures: list[str]  # sentences, of which the numbers are compared, in their order


class LookState(Struct, frozen=True, kw_only=True):
    """Which look a report is, in a plan that registers interim looks."""

    number: int
    earlier: list[int]  # the size of the sample at each earlier look
    spending: Spending
    final: bool
    crossed: bool  # every confirmatory test is below its threshold, so the study may stop


class ArmCount(Struct, frozen=True):
    """How many excluded rows have one level of a compared column."""

    column: str
    level: str | None  # None for the rows that have none of its levels
    rows: int


class ExclusionCount(Struct, frozen=True, kw_only=True):
    """What one exclusion rule left out."""

    rule: str
    when: str
    rows: int
    units: int | None
    undetermined: int  # rows that passed because the condition was missing
    by_arm: list[ArmCount] | UnsetType = UNSET


class StatusCount(Struct, frozen=True):
    """How many analysed rows have one status."""

    status: str
    policy: StatusPolicy
    rows: int


class CriterionState(Struct, frozen=True, kw_only=True):
    """Whether a criterion is met. `value` is the left side of a comparison."""

    id: str
    rule: str
    value: float | bool | str | None
    met: bool | None


class GateState(Struct, frozen=True):
    """How far the results got through one gate."""

    id: str
    criteria: list[str]
    status: GateStatus


class DecisionState(Struct, frozen=True):
    """Whether one row of the decision table applies."""

    decision: str
    when: str
    applies: bool | None


class Report(Struct, frozen=True, kw_only=True):
    """The whole of report.json."""

    format: Literal[1]
    algorithm: str
    title: str
    labels: LabelKind
    warning: str | None
    amended: Lateness | UnsetType = UNSET  # of the last substantive amendment, if it was late
    sample: Sample
    look: LookState | UnsetType = UNSET
    exclusions: list[ExclusionCount]
    statuses: list[StatusCount]
    hypotheses: list[ReportedResult]
    criteria: list[CriterionState]
    gates: list[GateState]
    decisions: list[DecisionState]
    decision: str | None
