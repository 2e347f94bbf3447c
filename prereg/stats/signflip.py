"""The cluster sign-flip test, and the interval that inverts it."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy as np

from prereg.stats.checks import (
    MAX_DRAWS,
    MAX_EXACT_CLUSTERS,
    MAX_INTERVAL_ARRANGEMENTS,
    StatsError,
    check_alternative,
    repetitions,
)
from prereg.stats.exact import Number, Numbers, proportion
from prereg.stats.groups import Clusters, Names
from prereg.stats.randomization import (
    Budget,
    Distribution,
    add_picked,
    check_enumerable,
    count_drawn,
    count_extreme,
    invert,
    subset_sums,
)
from prereg.stats.resampled import Interval, Randomization
from prereg.stats.stream import BLOCK, Seed, Stream, blocks
from prereg.stats.wide import Array, Limbs, magnitude, pack, unpack


def sign_flip(
    values: Numbers,
    clusters: Names | None = None,
    *,
    alternative: str = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Randomization:
    """Test that the values are symmetric about zero, by their mean. The values of one cluster share one sign.

    `alternative` is "two-sided" (|T*| >= |T|), "greater" or "less". `draws=None` counts all 2**clusters assignments,
    up to MAX_EXACT_CLUSTERS; otherwise `draws` random ones are taken from `seed`. Zeros are kept.
    """
    check_alternative(alternative)
    data = Clusters.of(values, clusters)
    if draws is not None:
        total = repetitions("draws", draws, MAX_DRAWS, len(data))
        limbs = Limbs(magnitude(data.sums), len(data))
        count = count_drawn(
            limbs, _draw(limbs.split(data.sums), total, Stream(seed)), data.sum, alternative
        )
    elif len(data) <= MAX_EXACT_CLUSTERS:
        total = 2 ** len(data)
        left, right = (_enumerate(half, data.sums) for half in (data.sums[::2], data.sums[1::2]))
        count = count_extreme(partial(left.count_at_least, right), data.sum, alternative, total)
    else:
        raise StatsError(
            f"an exact sign-flip test is limited to {MAX_EXACT_CLUSTERS} clusters, and there are {len(data):,}",
            "give draws and a seed",
        )
    return Randomization.of(
        Fraction(data.sum, data.rows * data.denominator), count, total, draws is None
    )


def sign_flip_interval(
    values: Numbers,
    clusters: Names | None = None,
    *,
    level: Number = 0.95,
    alternative: str = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Interval:
    """The mean, and every centre at which `sign_flip` gives p >= 1 - level. With too few clusters it is unbounded.

    With the same draws and seed, it leaves out zero exactly when the test gives p < 1 - level. `draws=None` is exact,
    up to 20 clusters (MAX_INTERVAL_ARRANGEMENTS).
    """
    check_alternative(alternative)
    coverage = proportion(level, "level")
    data = Clusters.of(values, clusters)
    both = pack(data.sums, data.sizes, data.rows)
    if draws is None:
        check_enumerable(2 ** len(data))
        flipped = np.repeat(*_enumerate(both, both))
    else:
        draws = repetitions("draws", draws, MAX_INTERVAL_ARRANGEMENTS, len(data))
        limbs = Limbs(magnitude(both), len(data))
        flipped = limbs.join(np.hstack(list(_draw(limbs.split(both), draws, Stream(seed)))))
    sums, sizes = unpack(flipped, data.rows)
    return invert(
        sums, sizes, (data.sum, data.rows), data.denominator, coverage, alternative, draws is None
    )


def _enumerate(sums: Array, every: Array) -> Distribution:
    largest = magnitude(every) * len(every)
    reached, budget = Distribution.start(largest, 2 ** len(every)), Budget(largest)
    for value in sums.tolist():
        budget.spend(2 * len(reached.sums))
        reached = Distribution.merge([(reached, -value), (reached, value)])
    return reached


def _draw(pieces: Array, draws: int, stream: Stream) -> Iterator[Array]:
    """Blocks of flipped sums, as limbs. One random byte picks the clusters to flip among eight."""
    for block in blocks(draws, BLOCK):
        flipped = np.zeros((len(pieces), block.stop - block.start), dtype=np.int64)
        for tables in subset_sums(pieces):
            add_picked(flipped, tables, stream.words(flipped.shape[1], 1))
        yield pieces.sum(axis=1)[:, None] - 2 * flipped
