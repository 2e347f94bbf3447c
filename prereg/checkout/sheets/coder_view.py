"""Works out what a blind coder may see of the columns that were asked for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prereg import tables
from prereg.blinding.ciphers import is_row_code
from prereg.blinding.hidden_cells import columns_with_hidden_cells, is_wholly_hidden
from prereg.blinding.labels import with_true_labels
from prereg.blinding.telling import find_telling
from prereg.checkout.opening import Access, use_mapping
from prereg.checkout.sheets.blackout import MARK, Blackout
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.model.blinding import Blinding
from prereg.model.errors import Refused, VaultError
from prereg.tables import Table
from prereg.tables.table import fold

_TWO_WORDS = re.compile(r"[^\W\d_]{2}[^\w\s]*\s+[^\W\d_]|[^\x00-\u2e7f]{6}")  # or Chinese, Japanese


class View(NamedTuple):
    """The cells that a coder gets, by column, and what the author should know of them."""

    columns: dict[str, list[str]]
    notes: list[str]


class _Opened(NamedTuple):
    """A table, as far as its codes and hidden cells could be read."""

    table: Table
    has_true_labels: bool
    was_hidden: list[str]  # the columns that `mask` hid as a whole
    notes: list[str]


def coder_view(workspace: Workspace, blinding: Blinding, table: Table, show: Sequence[str]) -> View:
    """Return the columns of `show` without those that tell the arm, and with no name in them."""
    # 1. Leave out the blinded columns and their attributes, and read what `mask` encrypted.
    design = {fold(column) for column in blinding.hidden_columns}
    wanted = [column for column in show if fold(column) not in design]
    opened = _opened(workspace, blinding, _narrowed(table, blinding, wanted))

    # 2. Black out the names.
    blackout = Blackout(blinding)
    columns = {}
    edited = []
    for column in wanted:
        cells = opened.table.text(column)
        columns[column] = blackout.of_column(column, cells)
        if columns[column] == cells:
            continue
        edited.append(column)
        if _marks_tell(opened, blinding, column, columns[column]):
            columns[column] = blackout.of_column(column, cells, mark="")

    # 3. Leave out what still follows the arm.
    telling = _telling(opened, blinding, columns)
    kept = {column: cells for column, cells in columns.items() if fold(column) not in telling}
    left_out = [repr(column) for column in show if column not in kept]
    if not kept:
        raise Refused(
            f"{some(left_out)} would show the coder the arm",
            "choose another column; one that goes with the arm only because it is the outcome "
            "can be listed in `leak_exclude_columns`",
            code="blinding-leak",
        )

    notes = list(opened.notes)
    if left_out:
        notes.append(f"{some(left_out)} would show the coder the arm, and the sheet goes without")
    edited = [repr(column) for column in edited if column in kept]
    if edited:
        notes.append(f"the names of conditions are blacked out in {some(edited)}")
    return View(kept, notes)


def _narrowed(table: Table, blinding: Blinding, wanted: Sequence[str]) -> Table:
    """Return the wanted columns, with those that say how each row was assigned."""
    names = [*wanted, blinding.unit]
    for blinded in blinding.columns:
        names += [blinded.column, blinded.per]
    needed = {fold(name) for name in names if name}
    return table.with_parts([part for part in table.parts if fold(part.name) in needed])


def _opened(workspace: Workspace, blinding: Blinding, table: Table) -> _Opened:
    """Return the table with true labels and cells, if it has any that only the vault can read."""
    labels = set()
    names: set[str] = set()
    for blinded in blinding.columns:
        names.update(map(fold, blinded.conditions))
        if table.has(blinded.column):
            labels.update(table.levels(blinded.column).values)
    hidden = columns_with_hidden_cells(table)
    if not hidden and not any(map(is_row_code, labels)):
        return _Opened(table, not names.isdisjoint(map(fold, labels)), was_hidden=[], notes=[])

    evidence = workspace.inspect().evidence
    if not evidence.draw:
        message = f"{table.name} is masked, but study {workspace.id} has no codes"
        raise Refused(message, "choose its study with --study", code="not-blinded")
    try:
        key = use_mapping(workspace, evidence, blinding, "sheet", Access())
    except VaultError:
        if hidden:
            raise
        note = "the vault cannot be opened here, so the columns are only as `mask` checked them"
        return _Opened(table, has_true_labels=False, was_hidden=[], notes=[note])
    was_hidden = [column for column in hidden if is_wholly_hidden(table, column)]
    return _Opened(with_true_labels(table, blinding, key), True, was_hidden, notes=[])


def _marks_tell(opened: _Opened, blinding: Blinding, column: str, cells: Sequence[str]) -> bool:
    """Return True if one arm names a condition more often, so that a mark would point to it."""
    marks = ["marked" if MARK in cell else "plain" for cell in cells]
    table = _narrowed(opened.table, blinding, []).changed({column: marks})
    signs = find_telling(table, blinding, coded=not opened.has_true_labels, unmeasured=[column])
    return any(fold(telling.column) == fold(column) for telling in signs)


def _telling(opened: _Opened, blinding: Blinding, columns: Mapping[str, list[str]]) -> set[str]:
    """Return the folded names of the columns that give the arm away.

    Free text is what a coder is there to read, and the arms may rightly differ in it. It counts
    only if it follows the arm exactly.
    """
    free_text = {fold(column) for column, cells in columns.items() if _is_free_text(cells)}
    telling = {fold(column) for column in opened.was_hidden} - free_text

    shown = tables.from_columns(opened.table.name, columns)
    design = _narrowed(opened.table, blinding, [])
    unshown = [part for part in design.parts if not shown.has(part.name)]
    table = shown.with_parts([*shown.parts, *unshown])
    for column, sign in find_telling(table, blinding, coded=not opened.has_true_labels):
        if sign == "value" or fold(column) not in free_text:
            telling.add(fold(column))
    return telling - {fold(column) for column in blinding.leak_exclude_columns}


def _is_free_text(cells: Sequence[str]) -> bool:
    """Return True if at least a quarter of the filled cells hold several words.

    One word and a number will do, unless all cells are as alike as "Patient 7" and "Patient 12".
    """
    filled = [cell.strip() for cell in cells if cell.strip()]
    with_words = [cell for cell in filled if _TWO_WORDS.search(cell)]
    if 4 * len(with_words) >= len(filled):
        return True
    with_spaces = [cell for cell in filled if " " in cell]
    forms = Counter(re.sub(r"\d+", "0", cell) for cell in filled)
    irregular = [form for form, count in forms.items() if count == 1]
    return 4 * len(with_spaces) >= len(filled) and 10 * len(irregular) > len(filled)
