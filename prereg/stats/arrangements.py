"""The sums of scores over arrangements of labels within strata: all of them, or random ones."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from prereg.stats.randomization import Budget, Distribution, add_picked, subset_sums
from prereg.stats.strata import Batch
from prereg.stats.stream import BLOCK, Stream, blocks
from prereg.stats.wide import Array, Limbs, magnitude

Counts = tuple[int, ...]
_LARGEST_TABLE = 2**15
_STATE_COST = 256  # handling one more array takes about as long as this many more sums


def units(batches: list[Batch]) -> int:
    return sum(batch.roles.size for batch in batches)


def steps_per_draw(batches: list[Batch]) -> int:
    return sum(batch.roles.size * (len(batch.counts) - 1) for batch in batches)


def limbs_for(batches: list[Batch]) -> Limbs:
    return Limbs(max(magnitude(batch.scores) for batch in batches), units(batches))


def arrangements(batches: list[Batch]) -> int:
    Budget(1).spend(units(batches) * _STATE_COST)
    return math.prod(_multinomial(batch.counts) ** len(batch.roles) for batch in batches)


def _multinomial(counts: Counts) -> int:
    return math.prod(map(math.comb, accumulate(counts), counts))


def _moves(left: Counts) -> Iterator[tuple[int, Counts]]:
    """Each role that the next unit can take, and the roles that are left after it."""
    return (
        (role, (*left[:role], count - 1, *left[role + 1 :]))
        for role, count in enumerate(left)
        if count
    )


def halves(batches: list[Batch]) -> list[tuple[Distribution, Distribution]]:
    """Pairs of distributions; each arrangement is one sum from either side of one pair.

    Units get their roles from both ends of the design, and the smaller side grows next.
    """
    largest = sum(magnitude(batch.scores) * batch.roles.size for batch in batches)
    budget, start = Budget(largest), Distribution.start(largest, arrangements(batches))
    queue = [
        (batch.counts, unit)
        for batch in batches
        for stratum in batch.scores.tolist()
        for unit in stratum
    ]
    sides: list[dict[Counts, Distribution]] = [
        {(): start},
        {(): start},
    ]  # by roles left in the stratum; () between
    ends, sizes = [iter(queue), reversed(queue)], [0, 0]
    for _ in queue:
        side = int(sizes[1] < sizes[0])
        counts, scores = next(ends[side])
        sizes[side] = sum(
            (len(reached.sums) + _STATE_COST) * sum(map(bool, left or counts))
            for left, reached in sides[side].items()
        )
        budget.spend(sizes[side])
        sources = defaultdict(list)
        for left, reached in sides[side].items():
            for role, rest in _moves(left or counts):
                sources[rest if any(rest) else ()].append((reached, scores[role]))
        sides[side] = {rest: Distribution.merge(parts) for rest, parts in sources.items()}
    return [
        (
            reached,
            sides[1][tuple(count - spare for count, spare in zip(counts, left, strict=False))],
        )
        for left, reached in sides[0].items()
    ]


def draw(batches: list[Batch], limbs: Limbs, draws: int, stream: Stream) -> Iterator[Array]:
    """Blocks of sums over random arrangements, as limbs."""
    pieces = [limbs.split(batch.scores) for batch in batches]
    for block in blocks(
        draws, min(2 * BLOCK, 64 * BLOCK // max(len(batch.counts) for batch in batches))
    ):
        sums = np.zeros((limbs.count, block.stop - block.start), dtype=np.int64)
        for batch, scores in zip(batches, pieces, strict=True):
            if len(batch.counts) == 1:
                sums += scores.sum(axis=(1, 2, 3))[:, None]
            elif sum(batch.counts) <= 24 and _multinomial(batch.counts) <= _LARGEST_TABLE:
                _add_from_tables(sums, scores, batch.counts, stream)
            else:
                _add_dealt(sums, scores, batch.counts, stream)
        yield sums


def _add_from_tables(sums: Array, scores: Array, counts: Counts, stream: Stream) -> None:
    """Lists every arrangement of a small stratum, so that a draw is one look-up."""
    size = _multinomial(counts)
    for some in blocks(scores.shape[1], 4 * BLOCK // size):
        reached = {counts: np.zeros_like(scores[:, some, 0, :1])}
        for unit in range(sum(counts)):
            sources = defaultdict(list)
            for left, partial in reached.items():
                for role, rest in _moves(left):
                    sources[rest].append(partial + scores[:, some, unit, role, None])
            reached = {rest: np.concatenate(parts, axis=2) for rest, parts in sources.items()}
        for table in reached.popitem()[1].swapaxes(0, 1):
            add_picked(sums, table, stream.compact(size, sums.shape[1]))


def _add_dealt(sums: Array, scores: Array, counts: Counts, stream: Stream) -> None:
    """Deals the roles to one unit after another, in every draw at once.

    A unit's score is that of the last role plus a step for each boundary between roles that its card falls below.
    So each boundary picks a subset of the units, which is added up eight at a time.
    """
    size, draws = sum(counts), sums.shape[1]
    sums += scores[..., -1].sum(axis=(1, 2))[:, None]
    for some in blocks(scores.shape[1], 4 * BLOCK // (draws * (len(counts) - 1))):
        steps = (scores[:, some, :, :-1] - scores[:, some, :, 1:]).transpose(0, 3, 1, 2)
        boundaries = np.cumsum(counts[:-1]).astype(np.min_scalar_type(size))[:, None]
        boundaries, left = boundaries.repeat((some.stop - some.start) * draws, axis=1), size
        for tables in subset_sums(steps.reshape(len(sums), -1, size)):
            subsets = np.zeros(boundaries.shape, dtype=np.uint8)
            for bit in range(min(left, 8)):
                cards = stream.compact(left, boundaries.shape[1]).astype(
                    boundaries.dtype, copy=False
                )
                below = (cards < boundaries).view(np.uint8)
                boundaries -= below
                subsets += below * np.uint8(1 << bit)
                left -= 1
            for index, subset in enumerate(subsets.reshape(-1, draws)):
                add_picked(sums, tables[:, index], subset)
