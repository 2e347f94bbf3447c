"""Holds the rows of the outcomes to the assignments."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from prereg.checkout.labelling import labels_for
from prereg.checkout.results.flow import flow_of, short_without
from prereg.checkout.results.recomputed_arms import Arms, differs, recomputed_arms
from prereg.checkout.results.unit_rows import Row, UnitRows, read_unit_rows
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.allocation import AllocatedRows, plain_form
from prereg.model.collection import Allocation
from prereg.model.errors import PreregError
from prereg.model.findings import AMEND, DECLARE, Finding, finding
from prereg.rules.allocation_report import losses_on_record
from prereg.rules.case import Case

_CORRECT = f"correct the rows; if they are true, {DECLARE}"
_AWAITED = "allocated, with no row, and not recorded as lost"
_ADD_OR_LOSE = 'add the rows, or record each loss: `prereg allocate UNIT --lost -m "REASON"`'


def check_allocated_rows(objects: Objects, case: Case, *, sealing: bool) -> AllocatedRows:
    """Return what differs from the assignments. With `sealing`, no row may still be awaited."""
    allocation = case.evidence.allocation
    study = case.standing.study
    if not allocation.series or not study or not case.history.whole or case.defects:
        return AllocatedRows()
    design = allocation.series[-1].design
    is_blind = case.standing.is_blind
    try:
        labels = labels_for(objects, case.evidence, study, blind=is_blind, seed="0")
    except (PreregError, KeyError):
        return AllocatedRows()  # A mapping that is absent or malformed has a finding of its own.

    # 1. Compute the assignments again, and read the rows.
    arms = recomputed_arms(objects, case, labels.key)
    found = read_unit_rows(objects, case, design, arms.by_unit, labels.key)
    recorded_lost = losses_on_record(case).keys()
    lost = recorded_lost - found.present
    returned = frozenset(recorded_lost & found.present)

    # 2. Each row must be of an allocated unit, in its arm and its stratum.
    findings = [*arms.findings, *_stray_rows(case, design, arms, found)]

    # 3. In the end, each allocated unit must have a row, or be on record as lost.
    is_final = sealing or case.standing.is_sealed
    if is_final and not found.why_unchecked and not found.damage:
        hint = f"{DECLARE}; then seal again" if case.standing.is_sealed else _ADD_OR_LOSE
        missing = arms.by_unit.keys() - found.present - lost
        findings += differs(missing, _AWAITED, hint)
        if returned and short_without(objects, case, labels, len(returned)):
            hint = f"keep collecting; or set `total` to what was collected, and run `{AMEND}`"
            what = "the sample is complete only by counting as lost what has rows"
            findings += differs(returned, what, hint)

    notes = list(arms.notes)
    if found.why_unchecked and case.evidence.introductions:
        notes.append(f"the rows were not checked against the assignments: {found.why_unchecked}")
    notes += [f"{path} is no table, so no row of it was checked" for path in found.unread]
    public = {} if is_blind else {unit: each[0] for unit, each in arms.by_unit.items()}
    shows_arms = any(row.arm and row.is_counted for row in found.rows)
    lacks_arms = bool(design.column and found.present) and not shows_arms
    if lacks_arms:
        notes.append(f"no outcome has the column `{design.column}`, so no row's arm was checked")
    is_whole = not found.why_unchecked and not found.damage
    present = found.present if is_whole else None
    return AllocatedRows(
        findings=tuple(findings),
        notes=tuple(notes),
        were_checked=is_whole and not (is_blind or found.unread or lacks_arms),
        flow=flow_of(objects, case, labels, arms.by_unit, public, lost, present),
        is_recomputed=arms.is_recomputed,
        depends_on_seed=arms.is_a_sample or shows_arms,
        arms=public,
        returned=returned,
    )


class Awaited(NamedTuple):
    """The allocated units whose missing rows would stop a seal."""

    words: str = ""  # their names and what to do; "" if there are none
    absent: int = 0  # all units without a row, those on record as lost included


def awaited_units(repo: Repository, case: Case) -> Awaited:
    """Return the units that have neither a row, nor a recorded loss, nor a declaration."""
    allocation = case.evidence.allocation
    units = {place.unit for place in allocation.places}
    if not units:
        return Awaited()
    with Objects(repo) as objects:
        found = read_unit_rows(objects, case, allocation.series[-1].design, units, key=None)
    absent = units - found.present
    missing = next(differs(absent - losses_on_record(case).keys(), _AWAITED), None)
    if not missing or found.why_unchecked or found.damage or case.declarations.cover(missing):
        return Awaited()
    return Awaited(f"{missing.message}; {_ADD_OR_LOSE}", len(absent))


def _stray_rows(case: Case, design: Allocation, arms: Arms, found: UnitRows) -> Iterator[Finding]:
    for message in found.damage:
        yield finding("allocation-differs", message, content=message, hint=_CORRECT)

    # A row without an arm may be of somebody who was screened, and never randomized.
    has_arm = {row.unit for row in found.rows if row.arm}
    strangers = (found.present | has_arm) - arms.by_unit.keys()
    hint = f"correct the ids, or merge the branch that allocated them; or else {DECLARE}"
    yield from differs(strangers, "in the outcomes, and never allocated", hint)

    rows = [row for row in found.rows if row.unit in arms.by_unit]
    if case.standing.is_blind:
        yield from differs(_with_anothers_code(rows, arms), "with another unit's code", _CORRECT)
    else:
        moved = {row.unit for row in rows if not _has_its_arm(row, arms)}
        yield from differs(moved, "in another arm than was allocated", _CORRECT)
    misplaced = _in_another_stratum(case, design, rows)
    yield from differs(misplaced, "in another stratum than was allocated", _CORRECT)


def _has_its_arm(row: Row, arms: Arms) -> bool:
    """Return False if the row names a condition that its unit was not given."""
    allocated = arms.by_unit[row.unit]
    if not row.arm or not all(allocated):
        return True
    return plain_form(row.arm) in map(plain_form, allocated)


def _with_anothers_code(rows: Collection[Row], arms: Arms) -> set[str]:
    """Return the units whose row has a code that `allocate` gave to another. That needs no key."""
    owners = {code: unit for unit, codes in arms.by_unit.items() for code in codes}
    return {row.unit for row in rows if row.arm and owners.get(row.arm, row.unit) != row.unit}


def _in_another_stratum(case: Case, design: Allocation, rows: Collection[Row]) -> set[str]:
    strata = {place.unit: place.stratum for place in case.evidence.allocation.places}
    misplaced = set()
    for row in rows:
        for column, value in zip(design.strata, row.stratum, strict=True):
            allocated = strata[row.unit].get(column)
            if value and allocated and plain_form(value) != plain_form(allocated):
                misplaced.add(row.unit)
    return misplaced
