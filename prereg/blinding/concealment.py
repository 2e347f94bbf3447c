"""Decides what `mask` must hide in a table besides the conditions: cells, columns and the order.

A short table shows no pattern by itself, so it is judged together with the outcomes before it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prereg import tables
from prereg.blinding import association, telling
from prereg.blinding.ciphers import is_hidden_cell, is_row_code
from prereg.blinding.hidden_cells import Hiding, columns_with_hidden_cells, is_wholly_hidden
from prereg.blinding.labels import blinded_in
from prereg.blinding.leaks import Search
from prereg.model.blinding import BlindedColumn, Blinding
from prereg.tables import Table
from prereg.tables.table import fold

if TYPE_CHECKING:
    from prereg.tables.column import Index

_SHORT_TABLE = 100  # rows
_ROWS_READ = 1000  # to see whether a column holds free text
_MOST_LEVELS = 12  # a column with no more values holds categories, such as "Strongly agree"
_LONGEST_ID = 50  # characters


class Roles(NamedTuple):
    """What the study file says of a table's columns. The names in the sets are folded."""

    key: tuple[str, ...]  # the columns that identify a row, if any do
    has_reruns: bool  # so a key may rightly occur twice
    ids: Collection[str]  # these keep their use when hidden, since equal cells stay equal
    measured: Collection[str]  # the plan computes with these, so they may follow the arm
    is_complete: bool  # no script takes part, so no other column is an outcome
    # Where a text such as a log's time orders reruns: the columns that name one attempt, that last.
    attempt: tuple[str, ...] = ()


class Masked(NamedTuple):
    """An outcome table that was masked earlier."""

    stored: Table
    true: Table  # the same rows, with their conditions and hidden cells
    # The folded columns that no outcome has shown yet, so that more of them can still be hidden.
    unsettled: Collection[str] = ()


class Concealment(NamedTuple):
    """What to do to a table."""

    hidden: dict[str, Hiding]  # by column
    reorders: bool
    files_tell: bool  # the order of the study's files follows the arm, which `mask` cannot mend
    unjudged: Sequence[str] = ()  # the columns that could tell the arm, unseen in so few rows


def concealment_of(
    table: Table, blinding: Blinding, roles: Roles, others: Sequence[Masked], *, may_name: bool
) -> Concealment:
    """Return what would give the arm away in a table that names the conditions.

    `others` are the study's latest outcomes, oldest first. With `may_name`, names are no leak.
    """
    pool = pooled(table, others) if len(table) < _SHORT_TABLE else table
    hidden = _following_columns(pool, blinding, roles)
    for column in _listed(table, blinding) + _columns_hidden_before(table, others, blinding, roles):
        hidden.setdefault(column, Hiding(None, is_id=fold(column) in roles.ids))
    unjudged = _unjudged_columns(pool, blinding, roles, besides=hidden)
    if roles.is_complete:  # A script could need any of them.
        suspects = [column for column in unjudged if _goes_with_arm_so_far(pool, column, blinding)]
        hidden.update(dict.fromkeys(suspects, Hiding(None, is_id=False)))
    for column in table.columns:
        # All rows of one log share it. It is always hidden, since a mixture could not be ordered.
        if roles.attempt and fold(column) == fold(roles.attempt[-1]):
            attempt = tuple(filter(table.has, roles.attempt))
            hidden[column] = Hiding(None, is_id=False, equal_within=attempt)
    if not may_name:
        search = Search(blinding)
        for column in _other_columns(table, blinding):
            if column not in hidden and (hiding := _naming(table, pool, column, search, blinding)):
                hidden[column] = hiding._replace(is_id=fold(column) in roles.ids)
    if pool is not table:
        for column, hiding in hidden.items():
            hidden[column] = hiding._replace(elsewhere=pool.text(column))

    hides_an_id = any(hiding.is_id and hiding.rows is None for hiding in hidden.values())
    reorders = hides_an_id or telling.order_tells(pool, blinding)
    if pool is not table and len(pool) >= association.LEAST_ROWS_FOR_A_PATTERN:
        # Once earlier tables were reordered, they no longer show the pattern that caused it.
        reorders = reorders or _is_in_order_of_codes(others[-1].stored, blinding)
    for column in _listed(table, blinding):
        # It may look like an id, but equal cells would show which rows share an arm.
        hidden[column] = hidden[column]._replace(is_id=fold(column) in roles.ids)
    is_one_run = telling.has_one_arm(table, blinding, least_rows=1)
    files_tell = is_one_run and pool is not table and _runs_tell(table, others, blinding)
    return Concealment(hidden, reorders and len(table) > 1, files_tell, unjudged)


def _listed(table: Table, blinding: Blinding) -> list[str]:
    """Return the table's columns that the study file says to hide."""
    listed = set(map(fold, blinding.hide))
    return [column for column in table.columns if fold(column) in listed]


def _unjudged_columns(
    pool: Table, blinding: Blinding, roles: Roles, besides: Collection[str]
) -> list[str]:
    """Return the columns that no plan uses, if there are too few rows for any to show a pattern."""
    present = blinded_in(pool, blinding)
    if not present or _can_be_judged(pool, present[0]):
        return []
    known = {*roles.measured, *roles.ids, *map(fold, [*besides, *roles.attempt])}
    names = Counter(map(fold, pool.columns))
    unused = [column for column in _other_columns(pool, blinding) if fold(column) not in known]
    return [column for column in unused if column and names[fold(column)] == 1]


def _goes_with_arm_so_far(pool: Table, column: str, blinding: Blinding) -> bool:
    """Return True if some arm has several rows, and each arm has one value of its own."""
    blinded = blinded_in(pool, blinding)[0]
    rows = telling.assigned_rows(pool, blinded, unit="")
    arms = pool.levels(blinded.column).positions[rows]
    values = pool.levels(column).positions[rows]
    arm_count = association.count_combinations(arms)
    is_fixed_by_arm = association.count_combinations(arms, values) == arm_count
    is_constant = arm_count > 1 and association.count_combinations(values) == 1
    return len(rows) > arm_count and is_fixed_by_arm and not is_constant


def _can_be_judged(table: Table, blinded: BlindedColumn) -> bool:
    rows = telling.assigned_rows(table, blinded, unit="")
    return len(rows) >= association.LEAST_ROWS_FOR_A_PATTERN


def _runs_tell(table: Table, others: Sequence[Masked], blinding: Blinding) -> bool:
    """Return True if the conditions of the files' first rows follow a pattern from file to file."""
    column = blinded_in(table, blinding)[0].column
    runs = [other.true for other in others if other.true.has(column) and len(other.true)]
    firsts = [run.text(column)[0] for run in (*runs, table)]
    return telling.order_tells(tables.from_columns(table.name, {column: firsts}), blinding)


def pooled(table: Table, others: Sequence[Masked]) -> Table:
    """Return the true rows of the other tables that have all its columns, and then its own."""
    alike = [other.true for other in others if all(map(other.true.has, table.columns))]
    if not alike or len(set(map(fold, table.columns))) < len(table.columns):
        return table
    columns: dict[str, list[str]] = {column: [] for column in table.columns}
    for part in (*alike, table):
        for column, cells in columns.items():
            cells += part.text(column)
    return tables.from_columns(table.name, columns)


def _other_columns(table: Table, blinding: Blinding) -> list[str]:
    blinded = set(map(fold, blinding.hidden_columns))
    return [column for column in table.columns if fold(column) not in blinded]


def _following_columns(table: Table, blinding: Blinding, roles: Roles) -> dict[str, Hiding]:
    # A script may measure any column, so there only free text is taken to be no outcome.
    suspects = table.columns if roles.is_complete else _free_text_columns(table, blinding)
    unmeasured = [column for column in suspects if fold(column) not in roles.measured]
    hidden = {}
    for column, sign in telling.find_telling(table, blinding, unmeasured=unmeasured, ids=roles.ids):
        is_declared_id = sign == "range" and fold(column) in roles.ids
        may_be_scripts_id = sign == "range" and not roles.is_complete
        if is_declared_id or fold(column) not in roles.measured:
            hidden[column] = Hiding(None, is_id=is_declared_id or may_be_scripts_id)
    return hidden


def _free_text_columns(table: Table, blinding: Blinding) -> list[str]:
    """Return the columns that mostly hold sentences, unless the study file exempts them."""
    exempt = set(map(fold, blinding.leak_exclude_columns))
    columns = []
    for name, part in zip(table.columns, table.parts, strict=True):
        values = set(map(str.strip, part.cells.text(0, _ROWS_READ)))
        is_mostly_prose = 2 * sum(map(_is_prose, values)) > len(values)
        if is_mostly_prose and len(values) > _MOST_LEVELS and fold(name) not in exempt:
            columns.append(name)
    return columns


def _is_prose(cell: str) -> bool:
    is_json = cell.startswith(("{", "["))
    return not is_json and (" " in cell or len(cell) > _LONGEST_ID)


def _columns_hidden_before(
    table: Table, others: Sequence[Masked], blinding: Blinding, roles: Roles
) -> list[str]:
    """Return the table's columns that another outcome hides altogether.

    What a plan's first few rows hide was only a precaution. Their true values are judged again.
    """
    hidden = set()
    rows = 0
    for other in others:
        for blinded in blinded_in(other.true, blinding)[:1]:
            rows += len(telling.assigned_rows(other.true, blinded, unit=""))
        if roles.is_complete and rows < association.LEAST_ROWS_FOR_A_PATTERN:
            continue
        for column in columns_with_hidden_cells(other.stored):
            if is_wholly_hidden(other.stored, column):
                hidden.add(fold(column))
    return [column for column in table.columns if fold(column) in hidden]


def _naming(
    table: Table, pool: Table, column: str, search: Search, blinding: Blinding
) -> Hiding | None:
    """Return the cells that name a condition. If one arm has more of them, the gaps would tell."""
    is_named = search.named_rows(pool, column)
    if not is_named.any():
        return None
    flags: Index = is_named.astype(np.intp)
    is_several = np.count_nonzero(flags) > 2
    for blinded in blinded_in(pool, blinding):
        arms = pool.levels(blinded.column).positions
        is_in_one_arm = is_several and len(np.unique(arms[is_named])) == 1
        if is_in_one_arm or association.is_associated(flags, arms):
            return Hiding(None, is_id=False)
    own_rows = np.flatnonzero(is_named[len(pool) - len(table) :])
    return Hiding(own_rows, is_id=False) if len(own_rows) else None


def _is_in_order_of_codes(stored: Table, blinding: Blinding) -> bool:
    present = blinded_in(stored, blinding)
    if not present:
        return False
    codes = list(filter(is_row_code, stored.text(present[0].column)))
    return len(set(codes)) > 1 and codes == sorted(codes)


def shown_values(column: str, others: Sequence[Masked]) -> set[str]:
    """Return the values that these outcomes show in a column without hiding them."""
    values: set[str] = set()
    for other in others:
        if other.stored.has(column):
            values.update(other.stored.levels(column).values)
    return {value for value in values if not is_hidden_cell(value)}
