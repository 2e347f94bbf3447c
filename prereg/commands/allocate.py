"""Assigns units, lists kits for a pharmacy, and records what was lost."""

from __future__ import annotations

import secrets
import time
from collections.abc import Mapping
from pathlib import Path

from prereg.checkout.allocating.desk import Desk, desk_of
from prereg.checkout.allocating.register import Entry
from prereg.checkout.allocating.typed_text import checked_reason, checked_stratum, checked_unit
from prereg.checkout.assigning import all_assignments, as_csv
from prereg.checkout.events import commit_entries
from prereg.checkout.gate import gate
from prereg.checkout.opening import Access
from prereg.checkout.workspace import Workspace
from prereg.collection.assignment_files import kit_number
from prereg.git.disk import write_durably
from prereg.git.objects import Objects
from prereg.keystore.home import refuse_inside
from prereg.ledger import records
from prereg.model.allocation import (
    KIT_LISTS,
    LOSSES,
    LOST_SECRETS,
    Assignment,
    Assignments,
    KitList,
    LostSecret,
    UnitEvent,
    plain_form,
)
from prereg.model.errors import Refused, UsageError
from prereg.model.findings import AMEND
from prereg.model.ledger import VaultUse
from prereg.model.results import Step
from prereg.rules.allocation_report import losses_on_record
from prereg.rules.looks import looks_of

_MOST_KITS = 100_000


def allocate(
    workspace: Workspace, unit: str, stratum: Mapping[str, str], access: Access
) -> Assignment:
    """Return a unit's assignment, which is on record by then. A new unit takes the next place."""
    unit = checked_unit(unit)
    with desk_of(workspace, access) as desk:
        if desk.design.pool:
            desk.draw_pool()
        known = _entry_of(desk, unit)
        if known:
            _require_same_stratum(known, stratum)
            desk.register.catch_up()
            return desk.answer(known)
        if desk.design.pool:
            raise Refused(f"{unit} was not drawn", "`prereg allocate` lists the units that were")
        given = checked_stratum(desk.study, desk.design, stratum)
        assignment = desk.assign(unit, given)
    if assignment.place == 1 and given:
        return assignment._replace(notes=(f"this is the first unit with {_named(given)}",))
    return assignment


def _entry_of(desk: Desk, unit: str) -> Entry | None:
    known = desk.register.find(unit)
    if known and known.place.unit != unit:
        raise Refused(
            f"{known.place.unit} is allocated already, and {unit} is too like it to tell apart",
            f"if it is the same unit, ask for {known.place.unit}; if not, give it another id",
        )
    return known


def _require_same_stratum(known: Entry, given: Mapping[str, str]) -> None:
    place = known.place
    recorded = {name.casefold(): plain_form(value) for name, value in place.stratum.items()}
    for name, value in given.items():
        if recorded.get(name.strip().casefold()) != plain_form(value):
            raise Refused(
                f"{place.unit} is allocated already, with {_named(place.stratum) or 'no stratum'}",
                "an assignment stands: leave --stratum out to see it; if that stratum was a "
                f"mistake, put the true one in the outcomes, and declare it with `{AMEND}`",
            )


def _named(stratum: Mapping[str, str]) -> str:
    return " and ".join(f"{column}={value}" for column, value in stratum.items())


def list_assignments(workspace: Workspace, access: Access) -> Assignments:
    """Return every assignment, after drawing from the pool if that is not done yet."""
    with desk_of(workspace, access) as desk:
        assignments = all_assignments(desk)
    return Assignments(tuple(assignments), as_csv(desk.design, assignments))


def write_kit_list(
    workspace: Workspace, count: int, out: Path, stratum: Mapping[str, str], access: Access
) -> Step:
    """Write the next places of a stratum with their true conditions, once that is on record."""
    from prereg import tables

    if not 1 <= count <= _MOST_KITS:
        raise UsageError(f"a list has from 1 to {_MOST_KITS:,} kits", "change --kits")
    refuse_inside(workspace.repo, out.resolve(), "the kit list")
    if out.exists() or not out.parent.is_dir():
        raise UsageError(f"{out} exists, or its folder does not", "choose another name")
    with desk_of(workspace, access) as desk:
        desk.require_open()
        if desk.design.pool:
            raise UsageError("a pool is assigned all at once", "`prereg allocate` lists it")
        given = checked_stratum(desk.study, desk.design, stratum)
        first = desk.next_place(given)
        last = first + count - 1
        sequence = desk.series.number
        kits = [kit_number(sequence, given, place) for place in range(first, last + 1)]
        columns = {column: [value] * count for column, value in given.items()}
        columns[desk.design.column] = desk.conditions(given, first, last)
        columns = {"kit number" if "kit" in columns else "kit": kits, **columns}
        data = tables.write_sheet(tables.from_columns(out.name, columns), out.name)

        listed = KitList(sequence, given, first, count, int(time.time()))
        files = {_new_name(KIT_LISTS): records.write(listed)}
        if desk.standing.is_blind:
            use = VaultUse(listed.time, "a kit list", desk.vault.opened_by)
            files[_new_name("uses/")] = records.write(use)
        commit = desk.register.commit(f"list {count:,} kit(s)", files)
    write_durably(out, data, 0o600)
    note = "it names the true conditions; nobody who enrols, treats or assesses may read it"
    summary = f"wrote kits {kits[0]} to {kits[-1]} to {out}"
    return Step(workspace.id, summary, commit=commit, notes=(note,))


def record_loss(workspace: Workspace, unit: str, reason: str) -> Step:
    """Record that an allocated unit will have no row."""
    from prereg.checkout.results.unit_rows import read_unit_rows

    unit = unit.strip()
    with desk_of(workspace, Access()) as desk:
        reason = checked_reason(reason, desk.study if desk.standing.is_blind else None)
        desk.require_unsealed()
        if not _entry_of(desk, unit):
            raise Refused(f"{unit} was never allocated", "`prereg allocate` lists those that were")
        case = workspace.inspect()
        if unit in losses_on_record(case):
            return Step(workspace.id, f"{unit} is on record as lost already")
        with Objects(workspace.repo) as objects:
            rows = read_unit_rows(objects, case, desk.design, [unit], None)
        if unit in rows.present:
            raise Refused(
                f"{unit} has a row in the outcomes, so it is accounted for",
                "leave its missing values blank; if its rows must go, commit that first",
            )
        loss = UnitEvent(unit, reason, int(time.time()))
        commit = desk.register.commit(f"{unit} is lost", {_new_name(LOSSES): records.write(loss)})

    step = Step(workspace.id, f"recorded that {unit} is lost", commit=commit)
    if any(not look.is_registered for look in looks_of(case)):
        return step._replace(notes=("the result was seen before this loss",), next="prereg status")
    return step


def record_lost_secret(workspace: Workspace, reason: str) -> Step:
    """Record that the secret can never be revealed, so that an amendment can replace it."""
    reason = checked_reason(reason)
    with workspace.turn():
        allocation = gate(workspace, collecting=True).case.evidence.allocation
        spent = {*allocation.revealed, *allocation.lost_secrets}
        files = {}
        for series in allocation.series:
            commitment = series.commitment
            is_here = workspace.home.vault_key(commitment).is_file()
            if not series.uses_mapping and commitment not in spent and not is_here:
                lost = LostSecret(commitment, reason, int(time.time()))
                files[_new_name(LOST_SECRETS)] = records.write(lost)
        if not files:
            raise Refused(
                f"study {workspace.id} lacks no secret of its own",
                "a blinded study's sequence needs only its vault; run `prereg status`",
            )
        commit = commit_entries(workspace, "allocate", "the secret is lost", files)
    summary = "recorded that the secret is lost; an amendment declares that, and makes a new one"
    return Step(workspace.id, summary, commit=commit, next=AMEND)


def _new_name(folder: str) -> str:
    return f"{folder}{secrets.token_hex(8)}.toml"
