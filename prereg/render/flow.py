"""What became of a study's units or rows, arm by arm, as CONSORT's flow diagram shows it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prereg.model.allocation import AllocationReport, ArmFlow, UnitNote
from prereg.model.results import ArmRows
from prereg.model.review import Analysis, Dossier, RowCount
from prereg.render.statements import is_scripted, number
from prereg.rules.wording import counted, shortened

NOT_COLLECTED = ("replaced by a rerun", "came after the attempt that counts")

_NOT_EXCLUDED = "not excluded by the plan"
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
        return self.step not in ("allocated", "collected", "analysed", _NOT_EXCLUDED)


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
        return [_of_units(report.allocation, is_blind=report.is_blind)]
    analysis = dossier.analysis
    if analysis.withheld or analysis.actual is None:
        return []
    by_arm = report.data.analysed_by_arm
    columns = dict.fromkeys(count.column for count in by_arm)
    return [_of_rows(analysis, by_arm, column) for column in columns]


def sentences(flow: Flow) -> Iterator[str]:
    """Yield a sentence for each arm, such as "control: 20 allocated, 1 lost (moved: 1)"."""
    for branch in flow.branches:
        steps = ", ".join(map(_in_words, branch.boxes))
        yield f"Flow of {flow.title}; {branch.arm or 'in all'}: {steps}"


def arms_in_words(by_arm: Iterable[ArmRows]) -> str:
    """Return counts such as "arm: control 2, treatment 1; site: a 3"."""
    by_column: dict[str, list[str]] = {}
    for column, arm, rows in by_arm:
        if arm is not None or rows:
            by_column.setdefault(column, []).append(f"{_name(arm)} {rows:,}")
    return "; ".join(f"{column}: {', '.join(counts)}" for column, counts in by_column.items())


def _in_words(box: Box) -> str:
    reasons = "; ".join(f"{reason.text}: {number(reason.total)}" for reason in box.reasons)
    return f"{number(box.total)} {box.step}" + (f" ({reasons})" if reasons else "")


def _name(arm: str | None) -> str:
    return "none given" if arm is None else arm


def _of_units(allocation: AllocationReport, *, is_blind: bool) -> Flow:
    arms = allocation.flow
    if not arms or (is_blind and any(arm.arm for arm in arms)):
        arms = (ArmFlow("", allocation.allocated, len(allocation.lost), None, None),)
    branches = []
    for arm in arms:
        lost = [note for note in allocation.lost if not arm.arm or note.arm == arm.arm]
        branches.append(Branch(arm.arm, tuple(_steps_of_units(arm, lost))))
    return Flow(counted(allocation.allocated, "unit"), tuple(branches))


def _steps_of_units(arm: ArmFlow, lost: Iterable[UnitNote]) -> Iterator[Box]:
    yield Box("allocated", arm.allocated)
    yield Box("lost", arm.lost, _commonest(note.reason for note in lost))
    if arm.excluded is None or arm.analysed is None:
        return
    without_row = arm.allocated - arm.lost - arm.excluded - arm.analysed
    if without_row > 0:
        yield Box("without a row", without_row)
    yield Box("excluded", arm.excluded)
    yield Box("analysed", arm.analysed)


def _commonest(texts: Iterable[str]) -> tuple[Reason, ...]:
    """Return the reasons that were given most often, and then the number of all the others."""
    counts = Counter(shortened(text, _LONGEST_REASON) for text in texts)
    reasons = [Reason(text, total) for text, total in counts.most_common(_MOST_REASONS)]
    others = counts.total() - sum(reason.total for reason in reasons)
    if others:
        reasons.append(Reason("other reasons", others))
    return tuple(reasons)


def _of_rows(analysis: Analysis, analysed: Iterable[ArmRows], column: str) -> Flow:
    branches = []
    collected = 0
    for kept in analysed:
        if kept.column != column:
            continue
        reasons = tuple(_exclusions_of(kept, analysis.exclusions))
        excluded = sum(reason.total for reason in reasons)
        if kept.arm is None and not kept.rows and not excluded:
            continue
        collected += kept.rows + excluded
        boxes = (
            Box("collected", kept.rows + excluded),
            Box("excluded", excluded, reasons),
            Box("analysed", kept.rows),
        )
        branches.append(Branch(_name(kept.arm), boxes))
    return Flow(f"{counted(collected, 'row')}, by {column}", tuple(branches))


def _exclusions_of(arm: ArmRows, exclusions: Iterable[RowCount]) -> Iterator[Reason]:
    for exclusion in exclusions:
        for count in exclusion.by_arm:
            is_of_arm = count.column == arm.column and count.arm == arm.arm
            if is_of_arm and count.rows and exclusion.name not in NOT_COLLECTED:
                yield Reason(exclusion.name, count.rows)
