"""A sheet for a coder who must not know where a row came from, and its way back.

A row's id is a keyed hash of its number. The key is the digest of the whole table, which the coder does not have, so
nothing is stored, and whoever has the table can repeat the join.
"""

from __future__ import annotations

import hmac
import json
import secrets
from collections.abc import Sequence
from pathlib import Path

from prereg import tables
from prereg.checkout.leak_search import refuse_shown_leaks
from prereg.checkout.workspace import Workspace
from prereg.git.disk import write_durably
from prereg.ledger.manifests import sha256
from prereg.model.errors import Refused, TableError, UsageError
from prereg.model.results import Step
from prereg.tables import Table
from prereg.tables.table import fold, shown

ID = "sheet_id"


def write_sheet(
    workspace: Workspace,
    sources: Sequence[Path],
    out: Path,
    show: Sequence[str],
    ask: Sequence[str],
) -> Step:
    _refuse_existing(out)
    study, table, ask = workspace.study_file(), _read(sources), ask or ["coding"]
    columns = {column: table.text(column) for column in show}
    names = [fold(name) for name in (ID, *show, *ask)]
    if clash := [
        name
        for name in (*show, *ask)
        if names.count(fold(name)) > 1 or (name in ask and _filled(table, name))
    ]:
        raise UsageError(
            f"the name {shown(clash[0])} is taken",
            "name each column once, and give --ask a new name",
        )
    if study.blinding:
        if blinded := [one.column for one in study.blinding.columns if fold(one.column) in names]:
            raise Refused(
                f"column {blinded[0]!r} would show the coder the arm",
                "leave it out",
                code="blinding-leak",
            )
        visible = table.changed(
            {}, [column for column in table.columns if fold(column) not in names]
        )
        refuse_shown_leaks(workspace, study, visible, str(out), "leave the column out")
    ids = _ids(table, f"R{secrets.token_hex(3)}")
    order = sorted(range(len(table)), key=ids.__getitem__)
    columns = {ID: ids, **columns, **{name: [""] * len(table) for name in ask}}
    sheet = tables.from_columns(
        out.name, {name: [cells[row] for row in order] for name, cells in columns.items()}
    )
    write_durably(out, tables.write_sheet(sheet, out.name))
    summary = (
        f"wrote {len(table):,} row(s), shuffled, to {out}; the coder fills in {', '.join(ask)}"
    )
    return Step(
        study.id, summary, files=(str(out),), next="prereg sheet TABLE... --join SHEET --out FILE"
    )


def join_sheet(
    study: str, sources: Sequence[Path], finished: Path, out: Path, ask: Sequence[str]
) -> Step:
    _refuse_existing(out)
    table, sheet = (
        _read(sources),
        tables.read(finished.read_bytes(), str(finished), expect=[ID, *ask]).unguarded(),
    )
    places = _places(table, sheet)
    columns = {name: sheet.text(name) for name in sheet.columns if name and fold(name) != ID}
    added = {
        name: [cell.strip() for cell in cells]
        for name, cells in columns.items()
        if not _filled(table, name)
    }
    if not added:
        raise TableError(
            f"{finished} has no column that the tables lack",
            "the coder's answers need their own column",
        )
    for name in ask or added:
        if empty := [row for row, cell in enumerate(sheet.text(name)) if not cell.strip()]:
            message = (
                f"{sheet.where(empty[0])}: {shown(name)} is empty, in {len(empty)} row(s) in all"
            )
            hint = "fill it in; if that column is optional, name those that are not with --ask"
            raise TableError(message, hint, code="sheet-incomplete")
    for name in columns.keys() - added.keys():
        _refuse_moved_cells(sheet, name, table.text(name), places)
    joined = table.changed(
        {name: [cells[place] for place in places] for name, cells in added.items()}
    )
    write_durably(out, tables.write(joined, out.name))
    return Step(
        study, f"joined {', '.join(added)} to {len(table):,} row(s), in {out}", files=(str(out),)
    )


def _refuse_existing(out: Path) -> None:
    if out.exists():
        raise Refused(f"{out} exists, and may hold a coder's work", "give --out a new name")


def _filled(table: Table, column: str) -> bool:
    return table.has(column) and any(map(str.strip, table.text(column)))


def _read(sources: Sequence[Path]) -> Table:
    """Several tables as one, in the order of their names."""
    paths = sorted({path.resolve(): path for path in sources}.items())
    read = [tables.read(path.read_bytes(), str(path)) for _, path in paths]
    if not any(map(len, read)):
        raise TableError("there are no rows to code", "give at least one table that has rows")
    if len(read) == 1:
        return read[0]
    names = {fold(name): name for table in read for name in table.columns}.values()
    return tables.from_columns(
        f"{read[0].name} (and {len(read) - 1} more)",
        {
            name: [
                cell
                for one in read
                for cell in (one.text(name) if one.has(name) else [""] * len(one))
            ]
            for name in names
        },
    )


def _ids(table: Table, batch: str) -> list[str]:
    """`batch` is random, so two sheets of one table have nothing in common. Line endings do not count."""
    key = sha256(
        json.dumps([part.cells.text() for part in table.parts]).replace("\\r", "").encode()
    ).encode()
    return [
        f"{batch}-{hmac.digest(key, f'{batch} {row}'.encode(), 'sha256')[:8].hex()}"
        for row in range(len(table))
    ]


def _places(table: Table, sheet: Table) -> list[int]:
    """For each row of the table, its row in the sheet."""
    given = [cell.strip().capitalize() for cell in sheet.text(ID)]
    batches = [cell.partition("-")[0] for cell in given] or [""]
    ids = _ids(table, max(set(batches), key=batches.count))
    known, places = set(ids), dict[str, int]()
    if known.isdisjoint(given):
        hint = "give the very tables that it was written from, as they were then"
        raise TableError(f"{sheet.name} is not a sheet of these tables", hint, code="sheet-foreign")
    for row, cell in enumerate(given):
        if cell not in known or places.setdefault(cell, row) != row:
            problem = "appears twice" if cell in known else "is no id of this sheet"
            hint = f"each row needs the {ID} that it was written with"
            raise TableError(f"{sheet.where(row)}: {shown(cell)} {problem}", hint, code="sheet-ids")
    if missing := sorted(known - places.keys()):
        message = f"{sheet.name} lacks {len(missing)} row(s), such as {missing[0]}"
        raise TableError(
            message, "restore them from the sheet as it was written", code="sheet-incomplete"
        )
    return [places[one] for one in ids]


def _refuse_moved_cells(
    sheet: Table, column: str, written: Sequence[str], places: Sequence[int]
) -> None:
    """Sorting only some columns parts the answers from their ids. A cell that is merely reformatted does no harm."""
    written, cells = (
        [" ".join(cell.split()) for cell in texts] for texts in (written, sheet.text(column))
    )
    others = set(written) - {""}
    moved = [
        place
        for own, place in zip(written, places, strict=True)
        if cells[place] != own and cells[place] in others
    ]
    if moved:
        message = f"{sheet.where(min(moved))}: {shown(column)} holds the text of another row"
        raise TableError(
            message, f"some columns were sorted without {ID}; undo that", code="sheet-moved"
        )
