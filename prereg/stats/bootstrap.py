"""Percentile intervals from resampling whole clusters."""

from __future__ import annotations

from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.stats.exact import Number, Numbers, Scaled, proportion, scale
from prereg.stats.groups import Clusters, Names, encode, require_two_clusters, sums_by
from prereg.stats.quantiles import RankedRatios, check_quantile_type
from prereg.stats.resampled import Interval
from prereg.stats.stream import Seed, Stream, block_sizes, blocks
from prereg.stats.validation import MAX_REPLICATES, NotEstimable, check_repetitions
from prereg.stats.wide import Array, Limbs, magnitude, pack, total, unpack

# Released format: these decide which random word picks a cluster for which replicate.
FORMAT_BOOTSTRAP_REPLICATES_PER_BLOCK = 2**12
FORMAT_BOOTSTRAP_PICKS_PER_REQUEST = 2**16


class _Totals(NamedTuple):
    """The sum and the number of one group's values, in each cluster or in each replicate."""

    sums: Array
    sizes: Array

    def take(self, indices: Array) -> _Totals:
        """Return the totals at these indices."""
        return _Totals(self.sums[indices], self.sizes[indices])

    def plus(self, other: _Totals) -> _Totals:
        """Return these totals added to the others, entry by entry."""
        return _Totals(self.sums + other.sums, self.sizes + other.sizes)


def cluster_bootstrap(
    values: Numbers,
    clusters: Names | None = None,
    *,
    replicates: int = 2000,
    level: Number = 0.95,
    seed: Seed,
    quantile_type: int = 7,
) -> Interval:
    """Return the mean of the values and its percentile interval.

    Clusters are drawn with replacement, and every value drawn weighs the same. With `clusters=None`
    each value is a cluster. The interval is too narrow with few clusters, so prefer
    `sign_flip_interval` there.
    """
    coverage = proportion(level, "level")
    check_quantile_type(quantile_type)
    data = Clusters.of(values, clusters)
    require_two_clusters(data.cluster_count)
    replicates = check_repetitions(
        "replicates", replicates, limit=MAX_REPLICATES, steps_each=data.cluster_count
    )
    [drawn] = _resample([_Totals(data.sums, data.sizes)], replicates, Stream(seed))
    means = RankedRatios(drawn.sums, drawn.sizes)
    low, high = _percentiles(means, coverage, quantile_type)
    return Interval.of(data.mean, low / data.denominator, high / data.denominator)


def cluster_bootstrap_difference(
    a: Numbers,
    b: Numbers,
    clusters_a: Names | None = None,
    clusters_b: Names | None = None,
    *,
    replicates: int = 2000,
    level: Number = 0.95,
    seed: Seed,
    quantile_type: int = 7,
) -> Interval:
    """Return the mean of `a` minus the mean of `b`, and its percentile interval.

    A name in both lists of clusters is one cluster, and is drawn whole. Clusters with only `a`,
    only `b` and both are resampled apart, so no replicate lacks a group. Each kind that occurs
    needs two clusters.
    """
    coverage = proportion(level, "level")
    check_quantile_type(quantile_type)
    values_a = scale(a, "a")
    values_b = scale(b, "b")
    codes_a, codes_b = _shared_codes(clusters_a, len(values_a), clusters_b, len(values_b))
    cluster_count = int(max(codes_a.max(), codes_b.max())) + 1
    totals_a = _totals_by_cluster(values_a, codes_a, cluster_count)
    totals_b = _totals_by_cluster(values_b, codes_b, cluster_count)
    replicates = check_repetitions(
        "replicates", replicates, limit=MAX_REPLICATES, steps_each=cluster_count
    )
    drawn_a, drawn_b = _resample_each_kind(totals_a, totals_b, replicates, Stream(seed))

    # Both means are put over the denominator size_a * size_b * unit.
    unit = values_a.denominator * values_b.denominator
    numerators_a = drawn_a.sums * drawn_b.sizes * values_b.denominator
    numerators_b = drawn_b.sums * drawn_a.sizes * values_a.denominator
    differences = RankedRatios(numerators_a - numerators_b, drawn_a.sizes * drawn_b.sizes)
    low, high = _percentiles(differences, coverage, quantile_type)
    return Interval.of(_mean(values_a) - _mean(values_b), low / unit, high / unit)


def _mean(values: Scaled) -> Fraction:
    """Return the exact mean of the values."""
    return Fraction(total(values.integers), len(values) * values.denominator)


def _shared_codes(
    clusters_a: Names | None, rows_a: int, clusters_b: Names | None, rows_b: int
) -> tuple[Array, Array]:
    """Return the cluster of each row of `a` and of `b`, in one numbering from 0."""
    code_of: dict[tuple[str, Hashable], int] = {}

    def codes_for(clusters: Names | None, rows: int, group: str) -> Array:
        # Without names, each row is a cluster that the other group cannot share.
        owner = group if clusters is None else "either"
        names = np.arange(rows) if clusters is None else clusters
        factor = encode(names, "clusters", rows)
        shared = []
        for name in factor.names:
            shared.append(code_of.setdefault((owner, name), len(code_of)))
        codes: Array = np.array(shared)[factor.codes]
        return codes

    return codes_for(clusters_a, rows_a, "a"), codes_for(clusters_b, rows_b, "b")


def _totals_by_cluster(values: Scaled, codes: Array, cluster_count: int) -> _Totals:
    """Return one group's totals in every cluster, which are 0 where it has no rows."""
    sums = sums_by(codes, values.integers, cluster_count)
    sizes = np.bincount(codes, minlength=cluster_count)
    return _Totals(sums, sizes)


def _resample_each_kind(
    a: _Totals, b: _Totals, replicates: int, stream: Stream
) -> tuple[_Totals, _Totals]:
    """Return both groups' totals in every replicate, stratified by the groups in a cluster."""
    # This order depends on the totals alone, so the names of the clusters change nothing.
    order = np.lexsort((a.sums, a.sizes, b.sums, b.sizes))
    has_a = a.sizes[order] > 0
    has_b = b.sizes[order] > 0
    kinds = {
        "only a": order[has_a & ~has_b],
        "only b": order[has_b & ~has_a],
        "both groups": order[has_a & has_b],
    }
    zeros = np.zeros(replicates, dtype=object)
    drawn_a = _Totals(zeros, zeros)
    drawn_b = _Totals(zeros, zeros)
    for kind, members in kinds.items():
        if len(members) == 0:
            continue
        if len(members) == 1:
            raise NotEstimable(
                f"not estimable: a single cluster holds {kind}", "resampling needs two of each kind"
            )
        more_a, more_b = _resample([a.take(members), b.take(members)], replicates, stream)
        drawn_a = drawn_a.plus(more_a)
        drawn_b = drawn_b.plus(more_b)
    return drawn_a, drawn_b


def _resample(groups: list[_Totals], replicates: int, stream: Stream) -> list[_Totals]:
    """Return each group's totals in every replicate. All groups get the same draw of clusters."""
    cluster_count = len(groups[0].sums)
    largest_cluster = max(magnitude(group.sizes) for group in groups)
    most_rows = largest_cluster * cluster_count
    packed = np.array([pack(group.sums, group.sizes, most_rows) for group in groups])
    limbs = Limbs(magnitude(packed), cluster_count)

    # The table has a row for each cluster, and a column for each limb of each group.
    table = limbs.split(packed).reshape(-1, cluster_count).T.copy()
    drawn = _sum_resampled_rows(table, replicates, stream)
    drawn_limbs = drawn.T.reshape(limbs.count, len(groups), replicates)

    totals = []
    for packed_totals in limbs.join(drawn_limbs):
        sums, sizes = unpack(packed_totals, most_rows)
        totals.append(_Totals(sums, sizes))
    return totals


def _sum_resampled_rows(table: Array, replicates: int, stream: Stream) -> Array:
    """Return, for each replicate, the sum of `len(table)` rows drawn with replacement."""
    rows, columns = table.shape
    sums = np.zeros((replicates, columns), dtype=np.int64)
    for block in blocks(replicates, FORMAT_BOOTSTRAP_REPLICATES_PER_BLOCK):
        block_size = block.stop - block.start
        for picks_each in block_sizes(rows, FORMAT_BOOTSTRAP_PICKS_PER_REQUEST // block_size):
            picks = stream.compact(rows, picks_each * block_size).reshape(picks_each, block_size)
            sums[block] += table.take(picks, axis=0).sum(axis=0)
    return sums


def _percentiles(
    replicates: RankedRatios, level: Fraction, quantile_type: int
) -> tuple[Fraction, Fraction]:
    """Return the quantiles between which the central `level` of the replicates lies."""
    tail = (1 - level) / 2
    low = replicates.quantile(tail, quantile_type)
    high = replicates.quantile(1 - tail, quantile_type)
    return low, high
