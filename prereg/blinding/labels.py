"""Reads the names and codes in a table's blinded columns, and puts true names in place of codes.

Columns are worked on as positions: each row's place in a list of conditions, codes or strata.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from prereg.blinding.hidden_cells import with_cells_restored
from prereg.blinding.mapping import Key
from prereg.model.blinding import ROW_CODE, BlindedColumn, Blinding
from prereg.model.errors import TableError
from prereg.tables import Coded, Table
from prereg.tables.table import Levels, shown

if TYPE_CHECKING:
    from prereg.tables.column import Index

# The position of a row that has no condition, as after a dropout before the assignment.
# As an index, it picks the blank that is put after the names.
BLANK = -1

_BLANKS = ("", "na")  # R writes NA
_ANY_ROW_CODE = "R" + "0" * 32
_MOST_NAMES_SHOWN = 20
_MASK_THEM = "outcomes of a blinded study hold codes: write them with `prereg mask`"


def columns_needed(blinding: Blinding) -> list[str]:
    """Return the name of every column that masking and labelling read."""
    return [blinded.column for blinded in blinding.columns] + blinding.grouping_columns


def blinded_in(table: Table, blinding: Blinding) -> list[BlindedColumn]:
    """Return the blinded columns that the table has."""
    return [blinded for blinded in blinding.columns if table.has(blinded.column)]


def with_true_labels(table: Table, blinding: Blinding, key: Key) -> Table:
    """Return the table with its hidden cells restored, and true conditions in place of codes.

    Each attribute of the conditions becomes a column.
    """
    table = with_cells_restored(table, key)
    for blinded in blinded_in(table, blinding):
        table = with_conditions(table, blinded, true_conditions(table, blinded, key))
    return table


def true_conditions(table: Table, blinded: BlindedColumn, key: Key) -> Index:
    """Return the position of the condition that each row's code stands for."""
    codes = key.codes()[blinded.column]
    shared = shared_code_positions(table, blinded, codes)

    # 1. The codes of single rows.
    cells = table.cells(blinded.column)
    own_rows = np.flatnonzero(cells.matching(ROW_CODE))
    own_codes = cells.select(own_rows).packed(len(_ANY_ROW_CODE))
    own_conditions = key.row_codes(blinded.column).positions(own_codes, blinded.conditions)
    is_unreadable = own_conditions < 0
    if is_unreadable.any():
        raise TableError(
            f"{table.where(int(own_rows[is_unreadable.argmax()]))}: "
            f"the code in column {blinded.column!r} is damaged, or is of another study",
            "mask that row again",
        )
    conditions = np.full(len(table), BLANK, dtype=np.intp)
    conditions[own_rows] = own_conditions

    # 2. Shared codes, which mean another condition in each stratum.
    is_shared = shared != BLANK
    if is_shared.any():
        position_of = {name: position for position, name in enumerate(blinded.conditions)}
        translations = []
        for stratum in blinded.strata or ("",):
            condition_of_code = key.columns[blinded.column][stratum]
            translations.append([position_of[condition_of_code[code]] for code in codes])
        strata = stratum_positions(table, blinded)[is_shared]
        conditions[is_shared] = np.array(translations)[strata, shared[is_shared]]
    return conditions


def with_conditions(table: Table, blinded: BlindedColumn, conditions: Index) -> Table:
    """Return the table with these conditions' names, and a column for each of their attributes."""
    columns = {blinded.column: names_at(blinded.conditions, conditions)}
    for attribute, value_of in blinded.attributes.items():
        columns[attribute] = names_at([value_of[name] for name in blinded.conditions], conditions)
    return table.changed(columns)


def names_at(names: Sequence[str], positions: Index) -> Coded:
    """Return the name at each position, and "" for BLANK."""
    return Coded([*names, ""], positions % (len(names) + 1))


def condition_positions(table: Table, blinded: BlindedColumn) -> Index:
    """Return each row's place among the conditions, in a table that names them."""
    levels = table.levels(blinded.column)
    return _positions(table, blinded.column, levels, blinded.conditions, "conditions", is_blank)


def shared_code_positions(table: Table, blinded: BlindedColumn, codes: Sequence[str]) -> Index:
    """Return each row's place among the shared codes, and BLANK if it has its own code or none."""

    def has_no_shared_code(cell: str) -> bool:
        return cell == _ANY_ROW_CODE or is_blank(cell)

    levels = _levels_of_codes(table, blinded)
    return _positions(table, blinded.column, levels, codes, "codes", has_no_shared_code, _MASK_THEM)


def _levels_of_codes(table: Table, blinded: BlindedColumn) -> Levels:
    """Return the levels of a blinded column, in which all codes of single rows count as one."""
    cells = table.cells(blinded.column)
    is_own_code = cells.matching(ROW_CODE)
    if not is_own_code.any():
        return Levels.of(cells)
    other_rows = np.flatnonzero(~is_own_code)
    others = Levels.of(cells.select(other_rows))
    positions = np.full(len(table), len(others.values), dtype=np.intp)
    positions[other_rows] = others.positions
    return Levels([*others.values, _ANY_ROW_CODE], positions)


def stratum_positions(table: Table, blinded: BlindedColumn) -> Index:
    """Return each row's place among the strata. Only a row without a condition may have none."""
    if not blinded.per:
        return np.zeros(len(table), dtype=np.intp)
    levels = table.levels(blinded.per)
    strata = _positions(table, blinded.per, levels, blinded.strata, "strata", is_blank)
    lacking = (strata == BLANK) & ~unassigned_rows(table, blinded)
    if lacking.any():
        raise _unknown_value(table, int(lacking.argmax()), blinded.per, blinded.strata, "strata")
    return strata


def is_blank(cell: str) -> bool:
    """Return True for a trimmed cell that holds no value."""
    return cell.lower() in _BLANKS


def unassigned_rows(table: Table, blinded: BlindedColumn) -> np.typing.NDArray[np.bool_]:
    """Return for each row whether it has neither a condition nor a code. Either may be named NA."""
    names = set(map(_caseless, (*blinded.conditions, *blinded.codes)))
    levels = _levels_of_codes(table, blinded)
    blanks = [is_blank(value) and _caseless(value) not in names for value in levels.values]
    of_rows: np.typing.NDArray[np.bool_] = np.array(blanks, dtype=bool)[levels.positions]
    return of_rows


def _positions(
    table: Table,
    column: str,
    levels: Levels,
    known: Sequence[str],
    kind: str,
    counts_as_blank: Callable[[str], bool],
    hint: str = "",
) -> Index:
    """Return each row's place in `known`, whatever its case. Refuse a value that is not there."""
    position_of = {_caseless(name): position for position, name in enumerate(known)}
    positions = []
    for level, value in enumerate(levels.values):
        position = position_of.get(_caseless(value))
        if position is None and not counts_as_blank(value):
            first_row = int(np.argmax(levels.positions == level))
            raise _unknown_value(table, first_row, column, known, kind, hint)
        positions.append(BLANK if position is None else position)
    return np.array(positions, dtype=np.intp)[levels.positions]


def _unknown_value(
    table: Table, row: int, column: str, known: Sequence[str], kind: str, hint: str = ""
) -> TableError:
    value = table.cells(column).at(row).strip()
    cell = shown(value) if value else "the empty cell"
    names = ", ".join(sorted(known)[:_MOST_NAMES_SHOWN])
    return TableError(
        f"{table.where(row)}: {cell} in column {column!r} is not one of the study's {kind}",
        hint or f"the study has: {names}",
    )


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
