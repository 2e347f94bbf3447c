"""Puts codes in place of condition names in tables, and true or dummy names in place of codes."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from prereg.blinding.mapping import Key
from prereg.model.blinding import BlindedColumn, Blinding
from prereg.model.errors import TableError
from prereg.tables import Coded, Table
from prereg.tables.table import shown

if TYPE_CHECKING:
    from prereg.tables.column import Index


def columns_needed(blinding: Blinding) -> list[str]:
    names = [name for blinded in blinding.columns for name in (blinded.column, blinded.per)]
    return [name for name in (*names, *blinding.within, blinding.unit) if name]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _positions(table: Table, column: str, known: Sequence[str], kind: str, hint: str = "") -> Index:
    """Each row's place in `known`."""
    levels, index = table.levels(column)
    place = {_fold(name): position for position, name in enumerate(known)}
    for level, value in enumerate(levels):
        if _fold(value) not in place:
            where = table.where(int(np.argmax(index == level)))
            message = f"{where}: {shown(value) if value else 'the empty cell'} in column {column!r} is not {kind}"
            raise TableError(message, hint or f"the study has: {', '.join(sorted(known)[:20])}")
    return np.array([place[_fold(value)] for value in levels], dtype=np.intp)[index]


def _codes_in(table: Table, blinded: BlindedColumn, codes: Sequence[str]) -> Index:
    hint = "outcomes of a blinded study hold codes: write them with `prereg mask`"
    return _positions(table, blinded.column, codes, "one of the study's codes", hint)


def _strata_in(table: Table, blinded: BlindedColumn) -> Index:
    return _positions(table, blinded.per, blinded.strata, "one of the study's strata")


def _conditions_in(table: Table, blinded: BlindedColumn) -> Index:
    return _positions(table, blinded.column, blinded.conditions, "one of the study's conditions")


def _translated(
    table: Table, blinded: BlindedColumn, by_stratum: list[list[int]], rows: Index
) -> Index:
    strata = _strata_in(table, blinded) if blinded.per else 0
    translated: Index = np.array(by_stratum, dtype=np.intp)[strata, rows]
    return translated


def _pairs(key: Key, blinded: BlindedColumn) -> list[Mapping[str, str]]:
    return [key.columns[blinded.column][stratum] for stratum in blinded.strata or ("",)]


def _named(table: Table, blinded: BlindedColumn, conditions: Index) -> Table:
    columns = {blinded.column: Coded(blinded.conditions, conditions)}
    for attribute, values in blinded.attributes.items():
        columns[attribute] = Coded([values[name] for name in blinded.conditions], conditions)
    return table.changed(columns)


def check_maskable(table: Table, blinding: Blinding, codes: Mapping[str, Sequence[str]]) -> None:
    """Everything that `masked` could refuse, found without opening the vault."""
    for blinded in _present(table, blinding):
        if set(table.levels(blinded.column)[0]) & set(codes[blinded.column]):
            raise TableError(
                f"{table.name} has codes in column {blinded.column!r} already",
                "mask a table only once",
            )
        _conditions_in(table, blinded)
        if blinded.per:
            _strata_in(table, blinded)


def _present(table: Table, blinding: Blinding) -> list[BlindedColumn]:
    """With none present, the first, so that reading it names what is missing."""
    return [blinded for blinded in blinding.columns if table.has(blinded.column)] or [
        blinding.columns[0]
    ]


def masked(table: Table, blinding: Blinding, key: Key) -> Table:
    """Attribute columns are dropped, since they spell the condition out. They return with the labels."""
    for blinded in _present(table, blinding):
        codes = key.codes()[blinded.column]
        by_stratum = [
            [
                codes.index(code)
                for name in blinded.conditions
                for code in pairs
                if pairs[code] == name
            ]
            for pairs in _pairs(key, blinded)
        ]
        coded = Coded(
            codes, _translated(table, blinded, by_stratum, _conditions_in(table, blinded))
        )
        table = table.changed(
            {blinded.column: coded}, drop=[name for name in blinded.attributes if table.has(name)]
        )
    return table


def with_true_labels(table: Table, blinding: Blinding, key: Key) -> Table:
    for blinded in blinding.columns:
        if table.has(blinded.column):
            codes = key.codes()[blinded.column]
            by_stratum = [
                [blinded.conditions.index(pairs[code]) for code in codes]
                for pairs in _pairs(key, blinded)
            ]
            table = _named(
                table,
                blinded,
                _translated(table, blinded, by_stratum, _codes_in(table, blinded, codes)),
            )
    return table


def with_dummy_labels(
    tables: Sequence[Table], blinding: Blinding, codes: Mapping[str, Sequence[str]], seed: int
) -> list[Table]:
    """Labels that keep the design and carry no effect. The tables are shuffled as one, since each may be one run."""
    stream = np.random.PCG64(seed)
    result = list(tables)
    # Columns that occur in the same tables move together, which keeps their crossing.
    together: dict[tuple[int, ...], list[BlindedColumn]] = {}
    for blinded in blinding.columns:
        holders = tuple(number for number, table in enumerate(tables) if table.has(blinded.column))
        together.setdefault(holders, []).append(blinded)
    for holders, columns in together.items():
        parts = [tables[number] for number in holders]
        if not any(map(len, parts)):
            continue
        strata = [
            np.concatenate([_strata_in(part, one) for part in parts]) for one in columns if one.per
        ]
        groups = _joined([_groups(parts, blinding.within), *strata])
        drawn = [
            np.concatenate([_codes_in(part, one, codes[one.column]) for part in parts])
            for one in columns
        ]
        donors = _donors(_joined(drawn), groups, parts, blinding.unit, stream)
        ends = np.cumsum([len(part) for part in parts])
        for blinded, rows in zip(columns, drawn, strict=True):
            names = np.argsort(stream.random_raw(len(blinded.conditions)), kind="stable")[
                rows[donors]
            ]
            for number, piece in zip(holders, np.split(names, ends[:-1]), strict=True):
                result[number] = _named(result[number], blinded, piece)
    return result


def _groups(tables: Sequence[Table], columns: Sequence[str]) -> Index:
    """A number for each combination of values, across all the tables. A table without a column is one group in it."""
    indexes = [np.zeros(sum(map(len, tables)), dtype=np.intp)]
    for column in columns:
        if not any(table.has(column) for table in tables):
            tables[0].levels(column)
        numbers: dict[str | None, int] = {}
        pieces = []
        for table in tables:
            levels, index = (
                table.levels(column)
                if table.has(column)
                else ([None], np.zeros(len(table), dtype=np.intp))
            )
            pieces.append(
                np.array(
                    [numbers.setdefault(level, len(numbers)) for level in levels], dtype=np.intp
                )[index]
            )
        indexes.append(np.concatenate(pieces))
    return _joined(indexes)


def _joined(indexes: Sequence[Index]) -> Index:
    joined = indexes[0]
    for index in indexes[1:]:
        joined = joined * (int(index.max()) + 1) + index
        if joined.max() >= 2 * len(joined):
            joined = np.unique(joined, return_inverse=True)[1]
    return joined


def _donors(
    codes: Index, groups: Index, tables: Sequence[Table], unit: str, stream: np.random.PCG64
) -> Index:
    """For each row, the row whose code it takes."""
    if not unit:
        return _shuffled_within(codes, groups, stream)
    units = _joined([groups, _groups(tables, [unit]), codes])
    _, first, of_row = np.unique(units, return_index=True, return_inverse=True)
    return first[_shuffled_within(codes[first], groups[first], stream)][of_row]


def _shuffled_within(codes: Index, groups: Index, stream: np.random.PCG64) -> Index:
    bits = np.uint64(int(groups.max()).bit_length() + 1)
    keys = (
        groups.astype(np.uint64) << (np.uint64(64) - bits) | stream.random_raw(len(groups)) >> bits
    )
    ordered = np.argsort(
        groups.astype(np.min_scalar_type(groups.max())), kind="stable"
    )  # narrow types sort faster
    donors = np.empty_like(ordered)
    donors[ordered] = np.argsort(keys, kind="stable")
    # A shuffle inside a group with one code would leave its true effect in view, so such groups swap as wholes.
    firsts = ordered[np.flatnonzero(np.diff(groups[ordered], prepend=-1))]
    first_of = np.zeros(int(groups.max()) + 1, dtype=np.intp)
    first_of[groups[firsts]] = firsts
    mixed = np.zeros(len(first_of), dtype=bool)
    mixed[groups[codes != codes[first_of[groups]]]] = True
    uniform = firsts[~mixed[groups[firsts]]]
    first_of[groups[uniform]] = uniform[np.argsort(stream.random_raw(len(uniform)), kind="stable")]
    return np.where(mixed[groups], donors, first_of[groups])
