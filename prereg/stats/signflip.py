"""The cluster sign-flip test, and the interval that inverts it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from prereg.stats.enumeration import Budget, Distribution, Halves
from prereg.stats.exact import Number, Numbers, proportion
from prereg.stats.groups import Clusters, Names
from prereg.stats.inversion import Observed, Rearranged, check_enumerable, invert
from prereg.stats.randomization import Extreme, subset_sums
from prereg.stats.resampled import Interval, Randomization
from prereg.stats.stream import Seed, Stream, block_sizes
from prereg.stats.validation import (
    MAX_DRAWS,
    MAX_EXACT_CLUSTERS,
    MAX_INTERVAL_ARRANGEMENTS,
    Alternative,
    StatsError,
    check_alternative,
    check_repetitions,
)
from prereg.stats.wide import Array, Limbs, magnitude, pack, unpack

# Released format: this decides which random byte flips which clusters in which draw.
FORMAT_SIGN_FLIP_DRAWS_PER_BLOCK = 2**16


def sign_flip(
    values: Numbers,
    clusters: Names | None = None,
    *,
    alternative: Alternative = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Randomization:
    """Test that the values are symmetric about zero, by their mean.

    The values of one cluster share one sign, and zeros are kept. `alternative` is "two-sided"
    (|T*| >= |T|), "greater" or "less". `draws=None` counts all 2**clusters assignments of signs, up
    to MAX_EXACT_CLUSTERS. Otherwise `draws` random ones are taken from `seed`.
    """
    alternative = check_alternative(alternative)
    data = Clusters.of(values, clusters)
    extreme = Extreme(data.grand_sum, alternative)
    if draws is None:
        total = 2**data.cluster_count
        count = extreme.count_enumerated([_enumerate_halves(data.sums)], total)
    else:
        total = check_repetitions("draws", draws, limit=MAX_DRAWS, steps_each=data.cluster_count)
        limbs = Limbs(magnitude(data.sums), data.cluster_count)
        drawn = _draw_signed_sums(limbs.split(data.sums), total, Stream(seed))
        count = extreme.count_drawn(drawn, limbs)
    return Randomization.of(data.mean, count, total, exact=draws is None)


def sign_flip_interval(
    values: Numbers,
    clusters: Names | None = None,
    *,
    level: Number = 0.95,
    alternative: Alternative = "two-sided",
    draws: int | None = None,
    seed: Seed = None,
) -> Interval:
    """Return the mean, and every centre at which `sign_flip` gives p >= 1 - level.

    With too few clusters the interval is unbounded. With the same draws and seed, it leaves out
    zero exactly when the test gives p < 1 - level. `draws=None` is exact, up to 20 clusters
    (MAX_INTERVAL_ARRANGEMENTS).
    """
    alternative = check_alternative(alternative)
    coverage = proportion(level, "level")
    data = Clusters.of(values, clusters)

    # Moving the centre by d moves a cluster's sum by d times its size, so both get the same sign.
    packed = pack(data.sums, data.sizes, data.rows)
    if draws is None:
        check_enumerable(2**data.cluster_count)
        signed = _enumerate_signed_sums(packed, all_terms=packed).every_sum()
    else:
        draws = check_repetitions(
            "draws", draws, limit=MAX_INTERVAL_ARRANGEMENTS, steps_each=data.cluster_count
        )
        limbs = Limbs(magnitude(packed), data.cluster_count)
        drawn = _draw_signed_sums(limbs.split(packed), draws, Stream(seed))
        signed = limbs.join(np.hstack(list(drawn)))
    signed_sums, signed_sizes = unpack(signed, data.rows)
    return invert(
        Observed(statistic=data.grand_sum, response=data.rows),
        Rearranged(statistics=signed_sums, responses=signed_sizes),
        denominator=data.denominator,
        level=coverage,
        alternative=alternative,
        exact=draws is None,
    )


def _enumerate_halves(cluster_sums: Array) -> Halves:
    """Return the distributions of the signed sum over each half of the clusters."""
    if len(cluster_sums) > MAX_EXACT_CLUSTERS:
        raise StatsError(
            f"an exact sign-flip test is limited to {MAX_EXACT_CLUSTERS} clusters, "
            f"and there are {len(cluster_sums):,}",
            "give draws and a seed",
        )
    first = _enumerate_signed_sums(cluster_sums[::2], all_terms=cluster_sums)
    second = _enumerate_signed_sums(cluster_sums[1::2], all_terms=cluster_sums)
    return Halves(first, second)


def _enumerate_signed_sums(terms: Array, *, all_terms: Array) -> Distribution:
    """Return the distribution of the sum of the terms over every assignment of signs.

    Its dtypes also hold the sums and counts for `all_terms`, of which these may be only a part.
    """
    largest_sum = magnitude(all_terms) * len(all_terms)
    budget = Budget(largest_sum)
    distribution = Distribution.of_empty_sum(largest_sum, 2 ** len(all_terms))
    for term in terms.tolist():
        budget.spend(2 * len(distribution.sums))
        distribution = Distribution.merge([distribution.shifted(-term), distribution.shifted(term)])
    return distribution


def _draw_signed_sums(terms: Array, draws: int, stream: Stream) -> Iterator[Array]:
    """Yield sums of the terms [limb, cluster] under random signs, in blocks of [limb, draw].

    One random byte picks the clusters to flip among eight.
    """
    unflipped_total = terms.sum(axis=1, keepdims=True)
    for block_size in block_sizes(draws, FORMAT_SIGN_FLIP_DRAWS_PER_BLOCK):
        flipped = np.zeros((len(terms), block_size), dtype=np.int64)
        for table in subset_sums(terms):
            subsets = stream.words(block_size, width=1)
            flipped += table.take(subsets, axis=1)
        yield unflipped_total - 2 * flipped
