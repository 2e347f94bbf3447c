"""Draws the labels of a blind run from the registered design. They owe nothing to the true ones.

Rows that were assigned together form a block. The blocks of each `within` group are put in random
order, and the conditions are dealt out to them in turn, like cards. So every group has each
condition equally often, as far as its size allows.

What row_groups.py says of seeds holds here too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from prereg.blinding import labels
from prereg.blinding.row_groups import (
    columns_by_tables,
    combinations,
    combined,
    in_random_order_within,
    permutation,
    without_gaps,
)
from prereg.model.blinding import BlindedColumn, Blinding
from prereg.tables import Table

if TYPE_CHECKING:
    from prereg.tables.column import Index


def with_dummy_labels(
    tables: Sequence[Table], blinding: Blinding, codes: Mapping[str, Sequence[str]], seed: int
) -> list[Table]:
    """Return the tables with labels that keep the design and carry no effect.

    The tables count as one, since each may be one run. The same seed gives the same labels.
    `codes` are the shared ones.
    """
    stream = np.random.PCG64(seed)
    result = list(tables)
    for numbers, columns in columns_by_tables(tables, blinding).items():
        holders = [tables[number] for number in numbers]
        lengths = [len(table) for table in holders]
        if not any(lengths):
            continue
        groups = _groups(holders, columns, blinding)
        blocks = _blocks(holders, columns, blinding, codes, groups)
        is_blank = [_blank_rows(holders, blinded) for blinded in columns]
        dealt = deal(columns, groups, blocks, np.all(is_blank, axis=0), stream)

        for blinded, conditions, blanks in zip(columns, dealt, is_blank, strict=True):
            conditions[blanks] = labels.BLANK
            pieces = np.split(conditions, np.cumsum(lengths)[:-1])
            for number, piece in zip(numbers, pieces, strict=True):
                result[number] = labels.with_conditions(result[number], blinded, piece)
    return result


def _groups(tables: Sequence[Table], columns: Sequence[BlindedColumn], blinding: Blinding) -> Index:
    """Return each row's group: its combination of the `within` columns' values and the strata."""
    names = list(blinding.within)
    for blinded in columns:
        if blinded.per:
            names.append(blinded.per)
    return combinations(tables, names)


def _blank_rows(tables: Sequence[Table], blinded: BlindedColumn) -> np.typing.NDArray[np.bool_]:
    return np.concatenate([labels.unassigned_rows(table, blinded) for table in tables])


def _blocks(
    tables: Sequence[Table],
    columns: Sequence[BlindedColumn],
    blinding: Blinding,
    codes: Mapping[str, Sequence[str]],
    groups: Index,
) -> Index:
    """Return a number for each row, which the rows share that must get one label."""
    shared = []
    for blinded in columns:
        pieces = [_checked_shared_codes(table, blinded, codes[blinded.column]) for table in tables]
        shared.append(np.concatenate(pieces) - labels.BLANK)
    shared_codes = combined(shared)
    if blinding.unit:
        return combined([groups, combinations(tables, [blinding.unit]), shared_codes])

    # Each group has one shared code, so the groups were assigned as wholes.
    has_shared_code = np.any(shared, axis=0)
    if has_shared_code.all():
        group_count = len(np.unique(groups))
        is_uniform = len(np.unique(combined([groups, shared_codes]))) == group_count
        if is_uniform and group_count > 1:
            return groups

    # Rows share a code of their own kind only if they are one unit, such as a run and its rerun.
    rows = np.arange(1, len(groups) + 1)
    written = combinations(tables, [blinded.column for blinded in columns])
    return combined([groups, written, np.where(has_shared_code, rows, 0)])


def _checked_shared_codes(table: Table, blinded: BlindedColumn, codes: Sequence[str]) -> Index:
    """Return each row's place among the shared codes, and refuse what the final run would."""
    shared = labels.shared_code_positions(table, blinded, codes)
    if (shared != labels.BLANK).any():
        labels.stratum_positions(table, blinded)
    return shared


def deal(
    columns: Sequence[BlindedColumn],
    groups: Index,
    blocks: Index,
    is_unassigned: np.typing.NDArray[np.bool_],
    stream: np.random.PCG64,
) -> list[Index]:
    """Return each row's dummy condition, for each of the columns.

    A second column is dealt to blocks that are sorted by the first, which crosses the two.
    """
    # A row without a condition takes no turn, so that the others stay balanced.
    assigned = np.flatnonzero(~is_unassigned)
    block_of_row = without_gaps(blocks[assigned])
    count = int(block_of_row.max(initial=-1)) + 1
    group_of_block = np.empty(count, dtype=np.intp)
    group_of_block[block_of_row] = groups[assigned]
    group_ranks = permutation(int(groups.max()) + 1, stream)
    sort_keys = [group_ranks[group_of_block]]  # the first of them counts most

    dealt = []
    for blinded in columns:
        order = in_random_order_within(combined(sort_keys), stream)
        cards = permutation(len(blinded.conditions), stream)
        condition_of_block = np.empty(count, dtype=np.intp)
        condition_of_block[order] = cards[np.arange(count) % len(cards)]
        sort_keys.append(condition_of_block)

        conditions = np.full(len(groups), labels.BLANK, dtype=np.intp)
        conditions[assigned] = condition_of_block[block_of_row]
        dealt.append(conditions)
    return dealt
