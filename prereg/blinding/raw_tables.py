"""Recognises a table with true labels, and whether its rows are those of a study's outcomes.

A simulation, a list of stimuli and another study's data name conditions too. They tell nothing,
since their rows are not the outcomes' rows.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, get_args

from prereg.blinding.needles import is_distinctive
from prereg.model.blinding import HIDDEN_CELL, Blinding
from prereg.model.study_file import StudyFile
from prereg.tables import Table
from prereg.tables.copies import CopySearch
from prereg.tables.rows import Row, Rows, columns_of, stacked
from prereg.tables.table import fold

# "rows" if it has the outcomes' very measurements; "ids" if what it shares could be chance.
Kinship = Literal["", "ids", "rows"]

_FEWEST_ROWS = 8  # a shorter table more likely describes the conditions than any data
_HIDDEN = re.compile(HIDDEN_CELL)


def label_columns(table: Table, blinding: Blinding) -> list[str]:
    """Return the folded names of the columns that hold true labels.

    In a blinded column one name is enough. Any other must hold nothing but names.
    """
    means_otherwise = set(map(fold, blinding.leak_exclude_columns))
    columns = []
    for part in table.parts:
        column = fold(part.name)
        for blinded in blinding.columns:
            names = set(map(fold, blinded.conditions))
            if column == fold(blinded.column):
                any_name = "|".join(map(re.escape, blinded.conditions))
                has_labels = part.cells.find(f"(?i)(?:{any_name})") is not None
            elif column in means_otherwise or not _are_names(part.cells.text(0, 100), names):
                has_labels = False
            else:
                cells = set(part.cells.coded().values) - {""}
                is_varied_or_full = len(cells) > 1 or "" not in part.cells.coded().values
                has_labels = bool(cells) and is_varied_or_full and _are_names(list(cells), names)
            if has_labels:
                columns.append(column)
    return columns


def _are_names(cells: Sequence[str], names: set[str]) -> bool:
    return all(fold(cell) in names and is_distinctive(cell) for cell in cells if cell)


def looks_like_data(table: Table, study: StudyFile) -> bool:
    """Return True if a table has the columns that the study collects."""
    blinded = [blinded.column for blinded in study.blinding.columns] if study.blinding else []
    if blinded and not any(map(table.has, blinded)):
        return False
    if study.plan_columns:
        return all(map(table.has, study.plan_columns))
    is_large = len(table) >= _FEWEST_ROWS and len(table.columns) > 1
    return bool(blinded) and is_large and all(map(table.has, study.key))


def is_grid(table: Table, blinding: Blinding) -> bool:
    """Return True if a labelled table only lists each of some items in each condition."""
    rows = Rows(table)
    labels = label_columns(table, blinding)
    items = [column for column in rows.columns if column not in labels]
    return bool(items) and _has_every_label_in_each(rows, items, labels)


def kinship(labelled: Rows, outcomes: Sequence[Rows], study: StudyFile) -> Kinship:
    """Return how surely a table with true labels tells the arms of some of the outcomes' rows."""
    assert study.blinding
    labels = label_columns(labelled.table, study.blinding)
    found: set[Kinship] = set()
    for group in by_columns(outcomes):
        columns = _comparable(labelled, group, besides=labels)
        if not columns or _has_every_label_in_each(labelled, columns, labels):
            continue
        raw_rows = labelled.over(columns)
        own_rows = stacked(group, columns)
        named_key = {*map(fold, study.key)} or {fold(study.blinding.unit)}
        key = [position for position, column in enumerate(columns) if column in named_key]
        if _are_copied(raw_rows, own_rows, key):
            return "rows"
        if not key:
            batches = [own_rows, *(rows.over(columns) for rows in group)]
            found.update(_as_reordered(raw_rows, batch) for batch in batches)
        if _agree_by_id(raw_rows, own_rows, key or [0]):
            found.add("ids")
    return surest(found)


def surest(found: Iterable[Kinship]) -> Kinship:
    """Return the kinship that leaves the least doubt."""
    return max(found, key=get_args(Kinship).index, default="")


def by_columns(tables: Sequence[Rows]) -> Iterator[list[Rows]]:
    """Yield the tables in groups that have the same columns."""
    groups: dict[tuple[str, ...], list[Rows]] = {}
    for rows in tables:
        groups.setdefault(rows.columns, []).append(rows)
    yield from groups.values()


def _comparable(labelled: Rows, outcomes: Sequence[Rows], besides: Sequence[str]) -> list[str]:
    """Return the columns that both sides fill, and that `mask` left as they were."""
    columns = []
    for column in columns_of(outcomes):
        if column in besides or column not in labelled.filled_columns:
            continue
        values: set[str] = set()
        for rows in outcomes:
            values.update(rows.values(column))
        if any(values) and not any(map(_HIDDEN.fullmatch, values)):
            columns.append(column)
    return columns


def _has_every_label_in_each(labelled: Rows, columns: list[str], labels: list[str]) -> bool:
    """Return True for a grid of all items in all conditions, which tells no row's arm."""
    items: dict[Row, list[Row]] = {}
    for label, row in zip(labelled.over(labels), labelled.over(columns), strict=True):
        items.setdefault(label, []).append(row)
    first, *others = map(sorted, items.values())
    return bool(others) and all(other == first for other in others)


def _has_measures(rows: Sequence[Row], key: Sequence[int]) -> bool:
    return bool(rows) and len(rows[0]) > max(len(key), 1)


def _are_copied(raw_rows: Sequence[Row], own_rows: Sequence[Row], key: Sequence[int]) -> bool:
    return _has_measures(raw_rows, key) and bool(CopySearch(own_rows, key).copied_from(raw_rows))


def _as_reordered(raw_rows: Sequence[Row], own_rows: Sequence[Row]) -> Kinship:
    """Compare rows that `mask` may have reordered, and whose ids it may have hidden.

    The same rows in any order could be chance if they are only ids, or have few values.
    """
    if len(raw_rows) != len(own_rows) or len(raw_rows) < _FEWEST_ROWS:
        return ""
    if sorted(raw_rows) != sorted(own_rows):
        return ""
    distinct = len(set(raw_rows))
    may_be_ids = len(raw_rows[0]) == 1 and distinct == len(raw_rows)
    return "ids" if may_be_ids or distinct < _FEWEST_ROWS else "rows"


def _agree_by_id(raw_rows: Sequence[Row], own_rows: Sequence[Row], key: Sequence[int]) -> bool:
    """Return True if each id is listed once, and no outcome with such an id says anything else."""
    by_id = {tuple(row[column] for column in key): row for row in raw_rows}
    if len(by_id) < len(raw_rows):
        return False
    paired = set()
    for row in own_rows:
        twin = by_id.get(tuple(row[column] for column in key))
        if twin and twin != row:
            return False
        if twin:
            paired.add(twin)
    return len(paired) > 1 or (bool(paired) and _has_measures(raw_rows, key))
