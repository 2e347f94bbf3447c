"""What became of a study's units or rows, arm by arm, as CONSORT's flow diagram shows it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prereg.model.allocation import AllocationReport, ArmFlow, UnitNote
from prereg.model.results import ArmRows, DataReport
from prereg.model.review import Analysis, Dossier, RowCount
from prereg.render.sample_text import arm_name
from prereg.render.statements import is_scripted, number
from prereg.rules.wording import counted, listed, shortened

NOT_COLLECTED = ("replaced by a rerun", "came after the attempt that counts")

_NOT_EXCLUDED = "not excluded by the plan"
_AFTER_REMOVALS = "left in the data"
_STAYING = ("allocated", "collected", "analysed", _NOT_EXCLUDED, _AFTER_REMOVALS)
_MOST_NAMED = 3
_MOST_REASONS = 8
_LONGEST_REASON = 200


class Reason(NamedTuple):
    """Why some units or rows were left out, and how many."""

    text: str
    total: int


class Box(NamedTuple):
    """One step of one arm."""

    step: str  # such as "allocated" or "lost"
    total: int
    reasons: tuple[Reason, ...] = ()

    @property
    def is_departure(self) -> bool:
        """Whether the step counts those who left the flow."""
        return self.step not in _STAYING


class Branch(NamedTuple):
    """The steps of one arm."""

    arm: str  # "" for all arms together
    boxes: tuple[Box, ...]


class Flow(NamedTuple):
    """One diagram."""

    title: str
    branches: tuple[Branch, ...]


def flows(dossier: Dossier) -> list[Flow]:
    """Return the diagram of the allocation, or else one for each column that the plan compares."""
    diagrams = _flows(dossier)
    if not is_scripted(dossier.report):
        return diagrams
    return [
        each._replace(branches=tuple(map(_before_a_script, each.branches))) for each in diagrams
    ]


def _before_a_script(branch: Branch) -> Branch:
    """Return a branch that calls no row analysed, since a script chooses its own rows."""
    boxes = []
    for box in branch.boxes:
        boxes.append(box._replace(step=_NOT_EXCLUDED) if box.step == "analysed" else box)
    return branch._replace(boxes=tuple(boxes))


def _flows(dossier: Dossier) -> list[Flow]:
    report = dossier.report
    if report.allocation:
        return [_of_units(report.allocation, report.data, is_blind=report.is_blind)]
    analysis = dossier.analysis
    if analysis.withheld or analysis.actual is None:
        return []
    by_arm = report.data.analysed_by_arm
    columns = dict.fromkeys(count.column for count in by_arm)
    return [_of_rows(analysis, report.data, column) for column in columns]


def sentences(flow: Flow) -> Iterator[str]:
    """Yield a sentence for each arm, such as "control: 20 allocated, 1 lost (moved: 1)"."""
    for branch in flow.branches:
        steps = ", ".join(map(_in_words, branch.boxes))
        yield f"Flow of {flow.title}; {branch.arm or 'in all'}: {steps}"


def _in_words(box: Box) -> str:
    reasons = "; ".join(f"{reason.text}: {number(reason.total)}" for reason in box.reasons)
    return f"{number(box.total)} {box.step}" + (f" ({reasons})" if reasons else "")


def _of_units(allocation: AllocationReport, data: DataReport, *, is_blind: bool) -> Flow:
    arms = allocation.flow
    if not arms or (is_blind and any(arm.arm for arm in arms)):
        arms = (ArmFlow("", allocation.allocated, len(allocation.lost), None, None),)
    branches = []
    for arm in arms:
        lost = [note for note in allocation.lost if not arm.arm or note.arm == arm.arm]
        branches.append(Branch(arm.arm, tuple(_steps_of_units(arm, lost, data))))
    return Flow(counted(allocation.allocated, "unit"), tuple(branches))


def _steps_of_units(arm: ArmFlow, lost: Iterable[UnitNote], data: DataReport) -> Iterator[Box]:
    yield Box("allocated", arm.allocated)
    yield Box("lost", arm.lost, _commonest(note.reason for note in lost))
    if arm.excluded is None or arm.analysed is None:
        return
    without_row = arm.allocated - arm.lost - arm.excluded - arm.analysed
    if without_row > 0:
        yield Box("without a row", without_row)
    yield Box("excluded", arm.excluded)
    columns = [count.column for count in data.analysed_by_arm if count.arm == arm.arm]
    # Should two columns have a level of this name, nothing here tells which was allocated.
    column = columns[0] if len(columns) == 1 else ""
    yield _last_box(ArmRows(column, arm.arm, arm.analysed), data)


def _last_box(kept: ArmRows, data: DataReport) -> Box:
    """Return what is left of an arm, which counts as analysed only if no result lacks a value."""
    if not data.missing_by_arm:
        return Box("analysed", kept.rows)
    by_count: dict[int, list[str]] = {}
    for result, counts in data.missing_by_arm.items():
        if missing := _rows_of(kept, counts):
            by_count.setdefault(missing, []).append(result)
    reasons = []
    for missing, results in by_count.items():
        reasons.append(Reason(f"rows with no value for {listed(results, _MOST_NAMED)}", missing))
    return Box(_NOT_EXCLUDED, kept.rows, tuple(reasons))


def _rows_of(arm: ArmRows, counts: Iterable[ArmRows]) -> int:
    return sum(count.rows for count in counts if (count.column, count.arm) == (arm.column, arm.arm))


def _commonest(texts: Iterable[str]) -> tuple[Reason, ...]:
    """Return the reasons that were given most often, and then the number of all the others."""
    counts = Counter(shortened(text, _LONGEST_REASON) for text in texts)
    reasons = [Reason(text, total) for text, total in counts.most_common(_MOST_REASONS)]
    others = counts.total() - sum(reason.total for reason in reasons)
    if others:
        reasons.append(Reason("other reasons", others))
    return tuple(reasons)


def _of_rows(analysis: Analysis, data: DataReport, column: str) -> Flow:
    knows_removals = any(count.column == column for count in data.gone_by_arm)
    first_step = _AFTER_REMOVALS if data.rows_gone and not knows_removals else "collected"
    branches = []
    collected = 0
    for kept in data.analysed_by_arm:
        if kept.column != column:
            continue
        reasons = tuple(_exclusions_of(kept, analysis.exclusions))
        excluded = sum(reason.total for reason in reasons)
        removed = _rows_of(kept, data.gone_by_arm)
        total = kept.rows + excluded + removed
        if kept.arm is None and not total:
            continue
        collected += total
        boxes = [Box(first_step, total)]
        if knows_removals:
            boxes.append(Box("removed from the data", removed))
        boxes += [Box("excluded", excluded, reasons), _last_box(kept, data)]
        branches.append(Branch(arm_name(kept.arm), tuple(boxes)))
    return Flow(f"{counted(collected, 'row')}, by {column}", tuple(branches))


def _exclusions_of(arm: ArmRows, exclusions: Iterable[RowCount]) -> Iterator[Reason]:
    for exclusion in exclusions:
        for count in exclusion.by_arm:
            is_of_arm = count.column == arm.column and count.arm == arm.arm
            if is_of_arm and count.rows and exclusion.name not in NOT_COLLECTED:
                yield Reason(exclusion.name, count.rows)
