"""What an auditor is told about a study's allocation and its code breaks."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.allocation import AllocatedRows, AllocationReport, FiledEvent, UnitNote
from prereg.model.collection import Allocation
from prereg.model.ledger import iso_time
from prereg.model.results import StudyReport
from prereg.rules.case import Case
from prereg.rules.wording import counted, listed, was


def allocation_report(case: Case, rows: AllocatedRows) -> AllocationReport | None:
    """Return the report on the allocation, or None if the study never registered one."""
    allocation = case.evidence.allocation
    if not allocation.series:
        return None
    lost = []
    for unit, loss in losses_on_record(case).items():
        if unit not in rows.returned:
            lost.append(_note(loss)._replace(arm=rows.arms.get(unit, "")))
    methods = dict.fromkeys(_method(series.design) for series in allocation.series)
    return AllocationReport(
        method="; then ".join(methods),
        allocated=len({place.unit for place in allocation.places}),
        lost=tuple(lost),
        is_recomputed=rows.is_recomputed,
        rows_were_checked=rows.were_checked,
        flow=rows.flow,
        kit_lists=allocation.kit_lists,
        depends_on_seed=rows.depends_on_seed,
    )


def losses_on_record(case: Case) -> dict[str, FiledEvent]:
    """Return, by unit, the losses among the files on which the results rest."""
    allocation = case.evidence.allocation
    allocated = {place.unit for place in allocation.places}
    losses: dict[str, FiledEvent] = {}
    for loss in allocation.losses:
        if loss.path in case.timeline.final_files and loss.event.unit in allocated:
            losses.setdefault(loss.event.unit, loss)
    return losses


def code_breaks(case: Case) -> tuple[UnitNote, ...]:
    """Return each breaking of a unit's code, on any ref."""
    return tuple(map(_note, case.evidence.allocation.code_breaks))


def _note(filed: FiledEvent) -> UnitNote:
    return UnitNote(filed.event.unit, filed.event.reason, iso_time(filed.event.time))


def _method(design: Allocation) -> str:
    parts = []
    if design.pool:
        parts.append(f"{design.size:,} drawn from {design.pool}")
    if design.blocks:
        blocks = "blocks of " + " or ".join(map(str, dict.fromkeys(design.blocks)))
        parts.append(f"{blocks} within each {listed(design.strata)}" if design.strata else blocks)
    elif design.conditions:
        parts.append("simple randomization")
    if design.conditions:
        parts.append(":".join(map(str, design.ratio)))
    return ", ".join(parts)


def allocation_remarks(report: StudyReport) -> Iterator[str]:
    """Yield the headline's clauses about losses, unchecked rows and code breaks."""
    allocation = report.allocation
    if allocation and allocation.lost:
        count = len(allocation.lost)
        yield f"{count:,} of {counted(allocation.allocated, 'allocated unit')} {was(count)} lost"
    if allocation and report.finished and not allocation.rows_were_checked:
        yield "the rows were not checked against the assignments"
    if report.code_breaks:
        units = {note.unit for note in report.code_breaks}
        yield f"the code was broken for {counted(len(units), 'unit')}"
