"""Puts codes in place of condition names in tables, and true or dummy names in place of codes.

Columns are worked on as positions: each row's place in a list of conditions, codes or strata.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from prereg.blinding import shuffling
from prereg.blinding.mapping import Key
from prereg.model.blinding import BlindedColumn, Blinding
from prereg.model.errors import TableError
from prereg.tables import Coded, Table
from prereg.tables.table import shown

if TYPE_CHECKING:
    from prereg.tables.column import Index

_MOST_NAMES_SHOWN = 20


def columns_needed(blinding: Blinding) -> list[str]:
    """Return the name of every column that masking and labelling read."""
    names = []
    for blinded in blinding.columns:
        names += [blinded.column, blinded.per]
    names += [*blinding.within, blinding.unit]
    return [name for name in names if name]


def check_maskable(table: Table, blinding: Blinding, codes: Mapping[str, Sequence[str]]) -> None:
    """Raise TableError for everything that `masked` could refuse, without opening the vault."""
    for blinded in _columns_to_mask(table, blinding):
        values = set(table.levels(blinded.column).values)
        if values.intersection(codes[blinded.column]):
            raise TableError(
                f"{table.name} has codes in column {blinded.column!r} already",
                "mask a table only once",
            )
        _condition_positions(table, blinded)
        if blinded.per:
            _stratum_positions(table, blinded)


def masked(table: Table, blinding: Blinding, key: Key) -> Table:
    """Return the table with codes in place of condition names.

    Attribute columns are dropped, since they spell the condition out. They return with the labels.
    """
    for blinded in _columns_to_mask(table, blinding):
        codes = key.codes()[blinded.column]
        translations = []
        for condition_of_code in _mapping_by_stratum(key, blinded):
            code_of = {name: code for code, name in condition_of_code.items()}
            translations.append([codes.index(code_of[name]) for name in blinded.conditions])
        conditions = _condition_positions(table, blinded)
        cells = Coded(codes, _translated(table, blinded, translations, conditions))
        attributes = [name for name in blinded.attributes if table.has(name)]
        table = table.changed({blinded.column: cells}, drop=attributes)
    return table


def with_true_labels(table: Table, blinding: Blinding, key: Key) -> Table:
    """Return the table with each code's true condition and attributes in place of the code."""
    for blinded in blinding.columns:
        if not table.has(blinded.column):
            continue
        codes = key.codes()[blinded.column]
        translations = []
        for condition_of_code in _mapping_by_stratum(key, blinded):
            names = [condition_of_code[code] for code in codes]
            translations.append([blinded.conditions.index(name) for name in names])
        code_positions = _code_positions(table, blinded, codes)
        conditions = _translated(table, blinded, translations, code_positions)
        table = _with_conditions(table, blinded, conditions)
    return table


def with_dummy_labels(
    tables: Sequence[Table], blinding: Blinding, codes: Mapping[str, Sequence[str]], seed: int
) -> list[Table]:
    """Return the tables with labels that keep the design and carry no effect.

    The tables are shuffled as one, since each may be one run. The same seed gives the same labels.
    """
    stream = np.random.PCG64(seed)
    result = list(tables)
    for numbers, columns in _columns_by_tables(tables, blinding).items():
        holders = [tables[number] for number in numbers]
        lengths = [len(table) for table in holders]
        if not any(lengths):
            continue
        table_starts = np.cumsum(lengths)[:-1]

        groups = _shuffle_groups(holders, columns, blinding.within)
        code_columns = [_stacked_codes(holders, blinded, codes) for blinded in columns]
        donors = _donors(holders, shuffling.combined(code_columns), groups, blinding.unit, stream)

        for blinded, code_positions in zip(columns, code_columns, strict=True):
            condition_of_code = shuffling.permutation(len(blinded.conditions), stream)
            conditions = condition_of_code[code_positions[donors]]
            for number, piece in zip(numbers, np.split(conditions, table_starts), strict=True):
                result[number] = _with_conditions(result[number], blinded, piece)
    return result


def _columns_by_tables(
    tables: Sequence[Table], blinding: Blinding
) -> dict[tuple[int, ...], list[BlindedColumn]]:
    """Return the blinded columns, grouped by the numbers of the tables that have them.

    Columns that occur in the same tables are shuffled together, which keeps their crossing.
    """
    columns: dict[tuple[int, ...], list[BlindedColumn]] = {}
    for blinded in blinding.columns:
        numbers = [number for number, table in enumerate(tables) if table.has(blinded.column)]
        columns.setdefault(tuple(numbers), []).append(blinded)
    return columns


def _shuffle_groups(
    tables: Sequence[Table], columns: Sequence[BlindedColumn], within: Sequence[str]
) -> Index:
    """Return each row's group: its combination of the `within` columns' values and the strata."""
    strata = []
    for blinded in columns:
        if blinded.per:
            pieces = [_stratum_positions(table, blinded) for table in tables]
            strata.append(np.concatenate(pieces))
    return shuffling.combined([_combinations(tables, within), *strata])


def _stacked_codes(
    tables: Sequence[Table], blinded: BlindedColumn, codes: Mapping[str, Sequence[str]]
) -> Index:
    pieces = [_code_positions(table, blinded, codes[blinded.column]) for table in tables]
    return np.concatenate(pieces)


def _donors(
    tables: Sequence[Table], codes: Index, groups: Index, unit: str, stream: np.random.PCG64
) -> Index:
    """Return for each row the row whose codes it takes."""
    if unit:
        return shuffling.donors_by_unit(codes, groups, _combinations(tables, [unit]), stream)
    return shuffling.donors_by_row(codes, groups, stream)


def _combinations(tables: Sequence[Table], columns: Sequence[str]) -> Index:
    """Return a number for each row's combination of values in these columns, across the tables."""
    rows = sum(map(len, tables))
    numberings = [np.zeros(rows, dtype=np.intp)]
    for column in columns:
        numberings.append(_value_numbers(tables, column))
    return shuffling.combined(numberings)


def _value_numbers(tables: Sequence[Table], column: str) -> Index:
    """Return a number for each row's value, across the tables, in order of first appearance.

    The rows of all tables that lack the column share one number. Some table must have it.
    """
    if not any(table.has(column) for table in tables):
        tables[0].require_column(column)
    number_of: dict[str | None, int] = {}
    pieces = []
    for table in tables:
        values: Sequence[str | None]
        if table.has(column):
            values, positions = table.levels(column)
        else:
            values = [None]
            positions = np.zeros(len(table), dtype=np.intp)
        numbers = []
        for value in values:
            numbers.append(number_of.setdefault(value, len(number_of)))
        pieces.append(np.array(numbers, dtype=np.intp)[positions])
    return np.concatenate(pieces)


def _columns_to_mask(table: Table, blinding: Blinding) -> list[BlindedColumn]:
    """Return the blinded columns that the table has. If it has none, refuse and name the first."""
    present = [blinded for blinded in blinding.columns if table.has(blinded.column)]
    if not present:
        table.require_column(blinding.columns[0].column)
    return present


def _mapping_by_stratum(key: Key, blinded: BlindedColumn) -> list[Mapping[str, str]]:
    """Return each code's condition, for each stratum in the study file's order."""
    strata = key.columns[blinded.column]
    return [strata[stratum] for stratum in blinded.strata or ("",)]


def _translated(
    table: Table, blinded: BlindedColumn, translations: list[list[int]], positions: Index
) -> Index:
    """Return `translations[stratum][position]` for each row's stratum and position."""
    strata = _stratum_positions(table, blinded) if blinded.per else 0
    translated: Index = np.array(translations, dtype=np.intp)[strata, positions]
    return translated


def _with_conditions(table: Table, blinded: BlindedColumn, conditions: Index) -> Table:
    """Return the table with these conditions' names, and a column for each of their attributes."""
    columns = {blinded.column: Coded(blinded.conditions, conditions)}
    for attribute, value_of in blinded.attributes.items():
        values = [value_of[name] for name in blinded.conditions]
        columns[attribute] = Coded(values, conditions)
    return table.changed(columns)


def _code_positions(table: Table, blinded: BlindedColumn, codes: Sequence[str]) -> Index:
    hint = "outcomes of a blinded study hold codes: write them with `prereg mask`"
    return _positions(table, blinded.column, codes, kind="codes", hint=hint)


def _stratum_positions(table: Table, blinded: BlindedColumn) -> Index:
    return _positions(table, blinded.per, blinded.strata, kind="strata")


def _condition_positions(table: Table, blinded: BlindedColumn) -> Index:
    return _positions(table, blinded.column, blinded.conditions, kind="conditions")


def _positions(
    table: Table, column: str, known: Sequence[str], *, kind: str, hint: str = ""
) -> Index:
    """Return each row's place in `known`, whatever its case. Refuse a value that is not there."""
    levels = table.levels(column)
    position_of = {_caseless(name): position for position, name in enumerate(known)}
    positions = []
    for level, value in enumerate(levels.values):
        position = position_of.get(_caseless(value))
        if position is None:
            first_row = int(np.argmax(levels.positions == level))
            cell = shown(value) if value else "the empty cell"
            names = ", ".join(sorted(known)[:_MOST_NAMES_SHOWN])
            raise TableError(
                f"{table.where(first_row)}: "
                f"{cell} in column {column!r} is not one of the study's {kind}",
                hint or f"the study has: {names}",
            )
        positions.append(position)
    return np.array(positions, dtype=np.intp)[levels.positions]


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
