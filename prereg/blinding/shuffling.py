"""The dummy labels of release 0.1, which shuffled shared codes. Its reports must still reproduce.

What row_groups.py says of seeds holds here too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from prereg.blinding.labels import shared_code_positions, stratum_positions, with_conditions
from prereg.blinding.row_groups import columns_by_tables, combinations, combined, permutation
from prereg.model.blinding import BlindedColumn, Blinding
from prereg.tables import Table

if TYPE_CHECKING:
    from prereg.tables.column import Index


def with_shuffled_labels(
    tables: Sequence[Table], blinding: Blinding, codes: Mapping[str, Sequence[str]], seed: int
) -> list[Table]:
    """Return the tables with their shared codes shuffled, and named at random.

    The tables are shuffled as one, since each may be one run. The same seed gives the same labels.
    """
    stream = np.random.PCG64(seed)
    result = list(tables)
    for numbers, columns in columns_by_tables(tables, blinding).items():
        holders = [tables[number] for number in numbers]
        lengths = [len(table) for table in holders]
        if not any(lengths):
            continue
        table_starts = np.cumsum(lengths)[:-1]

        groups = _shuffle_groups(holders, columns, blinding.within)
        code_columns = [_stacked_codes(holders, blinded, codes) for blinded in columns]
        donors = _donors(holders, combined(code_columns), groups, blinding.unit, stream)

        for blinded, code_positions in zip(columns, code_columns, strict=True):
            condition_of_code = permutation(len(blinded.conditions), stream)
            conditions = condition_of_code[code_positions[donors]]
            for number, piece in zip(numbers, np.split(conditions, table_starts), strict=True):
                result[number] = with_conditions(result[number], blinded, piece)
    return result


def _shuffle_groups(
    tables: Sequence[Table], columns: Sequence[BlindedColumn], within: Sequence[str]
) -> Index:
    """Return each row's group: its combination of the `within` columns' values and the strata."""
    strata = []
    for blinded in columns:
        if blinded.per:
            pieces = [stratum_positions(table, blinded) for table in tables]
            strata.append(np.concatenate(pieces))
    return combined([combinations(tables, within), *strata])


def _stacked_codes(
    tables: Sequence[Table], blinded: BlindedColumn, codes: Mapping[str, Sequence[str]]
) -> Index:
    pieces = [shared_code_positions(table, blinded, codes[blinded.column]) for table in tables]
    return np.concatenate(pieces)


def _donors(
    tables: Sequence[Table], codes: Index, groups: Index, unit: str, stream: np.random.PCG64
) -> Index:
    """Return for each row the row whose codes it takes."""
    if unit:
        return _donors_by_unit(codes, groups, combinations(tables, [unit]), stream)
    return _donors_by_row(codes, groups, stream)


def _donors_by_unit(codes: Index, groups: Index, units: Index, stream: np.random.PCG64) -> Index:
    """Return for each row the row whose code it takes, moving the rows of a unit together.

    Rows move together if they share their group, their unit and their code.
    """
    blocks = combined([groups, units, codes])
    _, first_rows, block_of_row = np.unique(blocks, return_index=True, return_inverse=True)
    donor_blocks = _donors_by_row(codes[first_rows], groups[first_rows], stream)
    return first_rows[donor_blocks][block_of_row]


def _donors_by_row(codes: Index, groups: Index, stream: np.random.PCG64) -> Index:
    """Return for each row the row whose code it takes.

    Rows trade codes inside their group. In a group whose rows all have one code, that would change
    nothing and leave the true effect in view. So each such group takes the code of a random one
    of them: the groups XX, YY and XY may become YY, XX and YX.
    """
    # Narrow types sort faster.
    narrow_groups = groups.astype(np.min_scalar_type(groups.max()))
    by_group = np.argsort(narrow_groups, kind="stable")
    donor_inside_group = np.empty_like(by_group)
    donor_inside_group[by_group] = _by_group_in_random_order(groups, stream)

    group_starts = np.flatnonzero(np.diff(groups[by_group], prepend=-1))
    first_rows = by_group[group_starts]
    first_row_of_group = np.zeros(int(groups.max()) + 1, dtype=np.intp)
    first_row_of_group[groups[first_rows]] = first_rows

    differs_from_first = codes != codes[first_row_of_group[groups]]
    is_mixed = np.zeros(len(first_row_of_group), dtype=bool)
    is_mixed[groups[differs_from_first]] = True

    uniform_firsts = first_rows[~is_mixed[groups[first_rows]]]
    shuffled_firsts = uniform_firsts[permutation(len(uniform_firsts), stream)]
    donor_of_group = np.zeros_like(first_row_of_group)
    donor_of_group[groups[uniform_firsts]] = shuffled_firsts
    return np.where(is_mixed[groups], donor_inside_group, donor_of_group[groups])


def _by_group_in_random_order(groups: Index, stream: np.random.PCG64) -> Index:
    """Return the rows sorted by group, and in random order inside each group."""
    # One sort does both: a key's high bits are the group, and the rest are random.
    group_bits = np.uint64(int(groups.max()).bit_length() + 1)
    high = groups.astype(np.uint64) << (np.uint64(64) - group_bits)
    low = stream.random_raw(len(groups)) >> group_bits
    return np.argsort(high | low, kind="stable")
