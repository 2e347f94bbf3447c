"""A sheet for a coder who must not know where a row came from, and its way back."""

from __future__ import annotations

import re
import secrets
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from prereg import tables
from prereg.blinding.ciphers import is_hidden_cell
from prereg.checkout.outcome_writing import write_outcome
from prereg.checkout.sheets.coder_view import View, coder_view
from prereg.checkout.sheets.row_ids import ID, row_ids, rows_in_sheet
from prereg.checkout.workspace import Workspace
from prereg.git.disk import write_durably
from prereg.model.blinding import ROW_CODE
from prereg.model.errors import Refused, TableError, UsageError
from prereg.model.results import Step
from prereg.tables import Table
from prereg.tables.table import fold, shown


def write_sheet(
    workspace: Workspace,
    sources: Sequence[Path],
    out: Path,
    show: Sequence[str],
    ask: Sequence[str],
) -> Step:
    """Write the rows in a random order, with the columns to show and empty ones to fill in."""
    _refuse_existing(out)
    study = workspace.study_file()
    table = _read_as_one(sources)
    ask = ask or ["coding"]
    view = View({column: table.text(column) for column in show}, notes=[])
    _require_free_names(table, show, ask)
    if study.blinding:
        view = coder_view(workspace, study.blinding, table, show)

    # The batch is random, so that two sheets of one table have nothing in common.
    ids = row_ids(table, batch=f"R{secrets.token_hex(3)}")
    order = sorted(range(len(table)), key=lambda row: ids[row])
    columns = {ID: _in_order(ids, order)}
    for name, cells in view.columns.items():
        columns[name] = _in_order(cells, order)
    for name in ask:
        columns[name] = [""] * len(table)
    sheet = tables.from_columns(out.name, columns)
    write_durably(out, tables.write_sheet(sheet, out.name))

    questions = ", ".join(ask)
    way_back = "once it is filled in, run `prereg sheet TABLE... --join SHEET --out FILE`"
    return Step(
        study=study.id,
        summary=f"wrote {len(table):,} row(s), shuffled, to {out}; the coder fills in {questions}",
        files=(str(out),),
        notes=(*view.notes, way_back),
    )


def join_sheet(
    workspace: Workspace, sources: Sequence[Path], finished: Path, out: Path, ask: Sequence[str]
) -> Step:
    """Write the tables again, with the coder's answers beside the rows that they belong to."""
    _refuse_existing(out)
    table = _read_as_one(sources)
    sheet = tables.read(finished.read_bytes(), str(finished), expect=[ID, *ask]).unguarded()
    sheet_rows = rows_in_sheet(table, sheet)

    names = [name for name in sheet.columns if name and fold(name) != ID]
    answered = [name for name in names if not _is_filled(table, name)]
    was_shown = [name for name in names if _is_filled(table, name)]
    if not answered:
        message = f"{finished} has no column that the tables lack"
        raise TableError(message, "the coder's answers need their own column")
    for name in ask or answered:
        _refuse_empty_cells(sheet, name)
    for name in was_shown:
        _refuse_moved_cells(sheet, name, table.text(name), sheet_rows)

    answers = {}
    for name in answered:
        cells = [cell.strip() for cell in sheet.text(name)]
        answers[name] = _in_order(cells, sheet_rows)
    joined = table.changed(answers)
    if sheet.origin.format == "json":  # A judge's numbers stay numbers.
        for name in answered:
            joined = joined.with_literals(name, _in_order(sheet.literals(name), sheet_rows))
    write_outcome(workspace.repo, out, tables.write(joined, out.name, keep_layout=True))
    summary = f"joined {', '.join(answers)} to {len(table):,} row(s), in {out}"
    notes = []
    if any(part.cells.find(ROW_CODE) is not None for part in table.parts):
        notes.append(
            "if the answers are outcomes, keep this file out of git, and let `prereg mask "
            f"{shlex.quote(str(out))} --out OUTCOME` write it in place of the table that was coded"
        )
    return Step(workspace.id, summary, files=(str(out),), notes=tuple(notes))


def _refuse_existing(out: Path) -> None:
    if out.exists():
        raise Refused(f"{out} exists, and may hold a coder's work", "give --out a new name")


def _is_filled(table: Table, column: str) -> bool:
    """Return True if the table has this column, and any of its cells holds text."""
    return table.has(column) and any(cell.strip() for cell in table.text(column))


def _in_order(cells: Sequence[str], rows: Iterable[int]) -> list[str]:
    return [cells[row] for row in rows]


def _read_as_one(sources: Sequence[Path]) -> Table:
    """Return the rows of several files as one table, in the order of the files' names."""
    as_given = {path.resolve(): path for path in sources}
    parts = []
    for _, path in sorted(as_given.items()):
        parts.append(tables.read(path.read_bytes(), str(path)))
    if all(len(part) == 0 for part in parts):
        raise TableError("there are no rows to code", "give at least one table that has rows")
    if len(parts) == 1:
        return parts[0]

    spellings = {}
    for part in parts:
        for name in part.columns:
            spellings[fold(name)] = name
    columns: dict[str, list[str]] = {name: [] for name in spellings.values()}
    for name, cells in columns.items():
        for part in parts:
            cells.extend(part.text(name) if part.has(name) else [""] * len(part))
    return tables.from_columns(f"{parts[0].name} (and {len(parts) - 1} more)", columns)


def _require_free_names(table: Table, show: Sequence[str], ask: Sequence[str]) -> None:
    """Raise an error if the sheet would have a name twice, or an answer would replace data."""
    uses = Counter(fold(name) for name in (ID, *show, *ask))
    asked = set(ask)
    for name in (*show, *ask):
        replaces_data = name in asked and _is_filled(table, name)
        if uses[fold(name)] > 1 or replaces_data:
            hint = "name each column once, and give --ask a new name"
            raise UsageError(f"the name {shown(name)} is taken", hint)


def _refuse_empty_cells(sheet: Table, column: str) -> None:
    empty = [row for row, cell in enumerate(sheet.text(column)) if not cell.strip()]
    if empty:
        raise TableError(
            f"{sheet.where(empty[0])}: {shown(column)} is empty, in {len(empty)} row(s) in all",
            "fill it in; if that column is optional, name those that are not with --ask",
            code="sheet-incomplete",
        )


def _refuse_moved_cells(
    sheet: Table, column: str, written: Sequence[str], sheet_rows: Sequence[int]
) -> None:
    """Refuse if a cell that was shown to the coder now holds the text of another row.

    That happens when only some columns are sorted, which parts the answers from their ids. A cell
    that was merely reformatted does no harm.
    """
    originals = _with_single_spaces(written)
    cells = _with_single_spaces(sheet.text(column))
    known = set(originals) - {""}
    moved = []
    for original, row in zip(originals, sheet_rows, strict=True):
        if cells[row] in known and not _may_be_shown_as(original, cells[row]):
            moved.append(row)
    if moved:
        message = f"{sheet.where(min(moved))}: {shown(column)} holds the text of another row"
        hint = f"some columns were sorted without {ID}; undo that"
        raise TableError(message, hint, code="sheet-moved")


def _may_be_shown_as(original: str, cell: str) -> bool:
    """Return True if the cell is the original, or could be it with a name taken out."""
    if cell == original or is_hidden_cell(original):
        return True
    words = iter(re.findall(r"\w+", original))
    return all(word in words for word in re.findall(r"\w+", cell))


def _with_single_spaces(cells: Sequence[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in cells]
