"""Sums of scores over random arrangements of roles within strata.

Scores and sums are `Limbs`. Scores are indexed by [limb, stratum, unit, role], and sums by
[limb, draw].
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from prereg.stats.arrangements import multinomial, next_roles
from prereg.stats.randomization import subset_sums
from prereg.stats.strata import Batch, Counts
from prereg.stats.stream import Stream, block_sizes, blocks
from prereg.stats.wide import Array, Limbs, magnitude

# Released format: these decide which random word goes to which stratum in which draw.
FORMAT_SHUFFLE_DRAWS_PER_BLOCK = 2**17
FORMAT_SHUFFLE_DRAWS_TIMES_ROLES = 2**22  # With many roles, this makes the blocks smaller.
FORMAT_DEALT_BOUNDARIES = 2**18  # This decides how many strata are dealt together.

# Released format: a stratum within both limits is drawn from a table, and any other is dealt.
FORMAT_TABLE_UNITS = 24
FORMAT_TABLE_ARRANGEMENTS = 2**15

# Tables are built for several strata at once, with about this many entries in all.
TUNING_TABLE_ENTRIES = 2**18


def steps_per_draw(batches: list[Batch]) -> int:
    """Return the work in one draw, which is each unit times the boundaries between its roles."""
    return sum(batch.units * (len(batch.counts) - 1) for batch in batches)


def limbs_for(batches: list[Batch]) -> Limbs:
    """Return limbs in which one score of every unit can be added up."""
    largest_score = max(magnitude(batch.scores) for batch in batches)
    units = sum(batch.units for batch in batches)
    return Limbs(largest_score, units)


def draw_sums(batches: list[Batch], limbs: Limbs, draws: int, stream: Stream) -> Iterator[Array]:
    """Yield the sums of scores for `draws` random arrangements, in blocks."""
    split_scores = [limbs.split(batch.scores) for batch in batches]
    most_roles = max(len(batch.counts) for batch in batches)
    per_block = min(FORMAT_SHUFFLE_DRAWS_PER_BLOCK, FORMAT_SHUFFLE_DRAWS_TIMES_ROLES // most_roles)
    for block_size in block_sizes(draws, per_block):
        sums = np.zeros((limbs.count, block_size), dtype=np.int64)
        for batch, scores in zip(batches, split_scores, strict=True):
            if len(batch.counts) == 1:  # A single role leaves nothing to shuffle.
                sums += scores.sum(axis=(1, 2, 3))[:, None]
            elif _fits_a_table(batch.counts):
                _add_from_tables(sums, scores, batch.counts, stream)
            else:
                _add_dealt(sums, scores, batch.counts, stream)
        yield sums


def _fits_a_table(counts: Counts) -> bool:
    """Return True if a stratum is small enough that all its arrangements are listed."""
    return sum(counts) <= FORMAT_TABLE_UNITS and multinomial(counts) <= FORMAT_TABLE_ARRANGEMENTS


def _add_from_tables(sums: Array, scores: Array, counts: Counts, stream: Stream) -> None:
    """Add to each draw one random entry from each stratum's table of arrangements."""
    draws = sums.shape[1]
    arrangements = multinomial(counts)
    for strata in blocks(scores.shape[1], TUNING_TABLE_ENTRIES // arrangements):
        tables = _tabulate(scores[:, strata], counts)
        for stratum in range(tables.shape[1]):
            picks = stream.compact(arrangements, draws)
            sums += tables[:, stratum].take(picks, axis=1)


def _tabulate(scores: Array, counts: Counts) -> Array:
    """Return the sum of scores for every arrangement, as [limb, stratum, arrangement].

    Random numbers index the arrangements, so their order is part of the released format.
    """
    limb_count, strata, units, _ = scores.shape
    partial_sums = {counts: np.zeros((limb_count, strata, 1), dtype=np.int64)}
    for unit in range(units):
        parts_by_state = defaultdict(list)
        for open_places, partial in partial_sums.items():
            for role, remaining in next_roles(open_places):
                parts_by_state[remaining].append(partial + scores[:, :, unit, role, None])
        partial_sums = {}
        for open_places, parts in parts_by_state.items():
            partial_sums[open_places] = np.concatenate(parts, axis=2)
    all_filled = (0,) * len(counts)
    return partial_sums[all_filled]


def _add_dealt(sums: Array, scores: Array, counts: Counts, stream: Stream) -> None:
    """Add to each draw the scores from dealing every stratum's roles like cards.

    The deck is sorted by role. A unit's score is that of the last role, plus a step for each
    boundary between roles that its card lies below:

        scores (7, 4, 3) have the steps 7 - 4 and 4 - 3
        a card of the middle role lies below the second boundary only, and scores 3 + (4 - 3)

    So each boundary picks a subset of the units, whose steps are added up eight at a time.
    """
    limb_count, stratum_count, units, roles = scores.shape
    draws = sums.shape[1]
    last_role_total = scores[..., -1].sum(axis=(1, 2))
    sums += last_role_total[:, None]

    dealt_together = FORMAT_DEALT_BOUNDARIES // (draws * (roles - 1))
    for strata in blocks(stratum_count, dealt_together):
        steps = scores[:, strata, :, :-1] - scores[:, strata, :, 1:]
        # The steps become [limb, (boundary, stratum), unit].
        steps = steps.transpose(0, 3, 1, 2).reshape(limb_count, -1, units)
        decks = (strata.stop - strata.start) * draws
        dealt = _deal(counts, decks, stream)
        for tables, subsets in zip(subset_sums(steps), dealt, strict=True):
            for index, picks in enumerate(subsets.reshape(-1, draws)):
                sums += tables[:, index].take(picks, axis=1)


def _deal(counts: Counts, decks: int, stream: Stream) -> Iterator[Array]:
    """Deal one card to each unit without replacement, from many decks at once.

    For each eight units this yields bytes [boundary, deck], in which bit i says whether the card of
    unit i lay below the boundary.
    """
    cards_left = sum(counts)
    dtype = np.min_scalar_type(cards_left)
    # A boundary is the number of cards left below it.
    boundaries = np.cumsum(counts[:-1]).astype(dtype)[:, None].repeat(decks, axis=1)
    while cards_left:
        subsets = np.zeros(boundaries.shape, dtype=np.uint8)
        for bit in range(min(cards_left, 8)):
            cards = stream.compact(cards_left, decks).astype(dtype, copy=False)
            below = (cards < boundaries).view(np.uint8)
            boundaries -= below
            subsets += below * np.uint8(1 << bit)
            cards_left -= 1
        yield subsets
