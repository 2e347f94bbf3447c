"""Shuffles rows within groups, for dummy labels.

A recorded seed must give the same labels for ever. So the numbering of groups, and the order and
size of the draws from the stream, are part of the format. Only `random_raw` and stable sorts are
used, since they give the same answers in every version of numpy.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from prereg.tables.column import Index


def permutation(count: int, stream: np.random.PCG64) -> Index:
    """Return the numbers below `count` in random order."""
    return np.argsort(stream.random_raw(count), kind="stable")


def combined(numberings: Sequence[Index]) -> Index:
    """Return a number for each row, which two rows share if they agree in every numbering.

    [0, 0, 1, 1] and [0, 1, 0, 0] give [0, 1, 2, 2].
    """
    result = numberings[0]
    for numbering in numberings[1:]:
        result = result * (int(numbering.max()) + 1) + numbering
        # Closing the gaps keeps the numbers from overflowing.
        if result.max() >= 2 * len(result):
            _, result = np.unique(result, return_inverse=True)
    return result


def donors_by_unit(codes: Index, groups: Index, units: Index, stream: np.random.PCG64) -> Index:
    """Return for each row the row whose code it takes, moving the rows of a unit together.

    Rows move together if they share their group, their unit and their code.
    """
    blocks = combined([groups, units, codes])
    _, first_rows, block_of_row = np.unique(blocks, return_index=True, return_inverse=True)
    donor_blocks = donors_by_row(codes[first_rows], groups[first_rows], stream)
    return first_rows[donor_blocks][block_of_row]


def donors_by_row(codes: Index, groups: Index, stream: np.random.PCG64) -> Index:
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
