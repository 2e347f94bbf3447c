"""Counts what became of the allocated units, as a CONSORT diagram shows it."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import TYPE_CHECKING

from prereg.checkout.labelling import Labels, analysis_of, data_among, plan_in_force
from prereg.checkout.results.unit_rows import UnitNames
from prereg.checkout.sample.sample_size import course_of
from prereg.git.objects import Objects
from prereg.model.allocation import ArmFlow
from prereg.model.errors import PreregError
from prereg.rules.case import Case

if TYPE_CHECKING:
    from prereg.plan.engine.analysis import Analysis


def flow_of(
    objects: Objects,
    case: Case,
    labels: Labels,
    units: Mapping[str, object],
    arms: Mapping[str, str],
    lost: Set[str],
    present: Set[str] | None,
) -> tuple[ArmFlow, ...]:
    """Return the counts by arm, or for all units together while `arms` is empty."""
    groups: dict[str, set[str]] = {}
    if arms:
        for series in case.evidence.allocation.series:
            groups.update({condition: set() for condition in series.design.conditions})
    for unit in units:
        groups.setdefault(arms.get(unit, ""), set()).add(unit)

    kept = None
    if present is not None and case.standing.is_finished:
        kept = _units_kept(objects, case, labels, UnitNames(units))
    flow = []
    for arm, members in groups.items():
        counts = ArmFlow(arm, len(members), len(members & lost), excluded=None, analysed=None)
        if present is not None and kept is not None:
            with_rows = members & present
            counts = counts._replace(excluded=len(with_rows - kept), analysed=len(with_rows & kept))
        flow.append(counts)
    return tuple(flow)


def short_without(objects: Objects, case: Case, labels: Labels, returned: int) -> bool:
    """Return True if the sample reaches its size only by the losses of units that came back."""
    study = case.standing.study
    analysis = _analysis(objects, case, labels)
    if not analysis or not study or not study.schedule:
        return False
    claimed = course_of(case, case.evidence.revision, case.timeline.final_files)
    true = claimed._replace(lost=claimed.lost - returned)
    size = analysis.size
    return size.reaches(study.schedule, claimed) and not size.reaches(study.schedule, true)


def _units_kept(objects: Objects, case: Case, labels: Labels, names: UnitNames) -> set[str] | None:
    """Return the units of which the plan's exclusions leave a row. A script does not tell."""
    analysis = _analysis(objects, case, labels)
    column = case.evidence.allocation.series[-1].design.unit
    cells = analysis.kept_cells(column) if analysis else None
    return None if cells is None else {names.of(cell.strip()) for cell in cells}


def _analysis(objects: Objects, case: Case, labels: Labels) -> Analysis | None:
    study = case.standing.study
    if not study or not study.plan or not study.schedule:
        return None
    try:
        plan = plan_in_force(case, case.timeline.events[-1])
        data = data_among(objects, case, study, plan, case.timeline.final_files)
        return analysis_of(plan, study, data, labels)
    except PreregError:
        return None  # What the plan cannot read has a finding of its own.
