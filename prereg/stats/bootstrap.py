"""Percentile intervals from resampling whole clusters."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from prereg.stats.checks import MAX_REPLICATES, NotEstimable, repetitions
from prereg.stats.exact import Number, Numbers, proportion, scale
from prereg.stats.groups import Clusters, Names, encode, require_clusters, sums_by
from prereg.stats.quantiles import check_type, interpolate, rank_ratios
from prereg.stats.resampled import Interval
from prereg.stats.stream import BLOCK, Seed, Stream, blocks
from prereg.stats.wide import Array, Limbs, magnitude, pack, total, unpack


def cluster_bootstrap(
    values: Numbers,
    clusters: Names | None = None,
    *,
    replicates: int = 2000,
    level: Number = 0.95,
    seed: Seed,
    quantile_type: int = 7,
) -> Interval:
    """The mean of the values and its percentile interval.

    Clusters are drawn with replacement, and every value drawn weighs the same. With `clusters=None` each value is a
    cluster. The interval is too narrow with few clusters: prefer `sign_flip_interval` there.
    """
    coverage = proportion(level, "level")
    check_type(quantile_type)
    data = Clusters.of(values, clusters)
    require_clusters(len(data))
    replicates = repetitions("replicates", replicates, MAX_REPLICATES, len(data))
    [(sums, sizes)] = _resample([(data.sums, data.sizes)], replicates, Stream(seed))
    return _percentiles(
        Fraction(data.sum, data.rows), sums, sizes, data.denominator, coverage, quantile_type
    )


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
    """The mean of `a` minus the mean of `b`, and its percentile interval.

    A name in both lists of clusters is one cluster, and is drawn whole. Clusters with only `a`, only `b` and both are
    resampled apart, so no replicate lacks a group; each kind that occurs needs two clusters.
    """
    coverage = proportion(level, "level")
    check_type(quantile_type)
    groups = [scale(a, "a"), scale(b, "b")]
    unit = groups[0].denominator * groups[1].denominator
    coded, index = [], dict[object, int]()
    for side, (group, clusters) in enumerate(zip(groups, (clusters_a, clusters_b), strict=True)):
        codes, names = encode(
            np.arange(len(group)) if clusters is None else clusters, "clusters", len(group)
        )
        private = side if clusters is None else None
        coded.append(
            np.array([index.setdefault((private, name), len(index)) for name in names])[codes]
        )
    columns = [
        (sums_by(codes, group.integers, len(index)), np.bincount(codes, minlength=len(index)))
        for codes, group in zip(coded, groups, strict=True)
    ]
    replicates, stream = (
        repetitions("replicates", replicates, MAX_REPLICATES, len(index)),
        Stream(seed),
    )
    order = np.lexsort((*columns[0], *columns[1]))
    kinds = ((columns[0][1] > 0) + 2 * (columns[1][1] > 0))[order]
    drawn = np.zeros((2, 2, replicates), dtype=object)
    for kind, holds in ((1, "only a"), (2, "only b"), (3, "both groups")):
        members = order[kinds == kind]
        if len(members) == 1:
            raise NotEstimable(
                f"not estimable: a single cluster holds {holds}",
                "resampling needs two of each kind",
            )
        if len(members):
            drawn += np.array(
                _resample([(s[members], n[members]) for s, n in columns], replicates, stream),
                object,
            )
    (sum_a, size_a), (sum_b, size_b) = drawn
    tops = sum_a * size_b * groups[1].denominator - sum_b * size_a * groups[0].denominator
    mean_a, mean_b = (
        Fraction(total(group.integers), len(group) * group.denominator) for group in groups
    )
    return _percentiles(
        (mean_a - mean_b) * unit, tops, size_a * size_b, unit, coverage, quantile_type
    )


def _resample(
    columns: list[tuple[Array, Array]], replicates: int, stream: Stream
) -> list[tuple[Array, Array]]:
    """For each column of cluster sums and sizes, their totals in every replicate."""
    clusters = len(columns[0][0])
    rows = max(magnitude(sizes) for _, sizes in columns) * clusters
    packed = np.array([pack(sums, sizes, rows) for sums, sizes in columns])
    limbs = Limbs(magnitude(packed), clusters)
    table = limbs.split(packed).reshape(-1, clusters).T.copy()
    totals = np.zeros((replicates, table.shape[1]), dtype=np.int64)
    for block in blocks(replicates, BLOCK // 16):
        width = block.stop - block.start
        for some in blocks(clusters, BLOCK // width):
            picks = stream.compact(clusters, (some.stop - some.start) * width).reshape(-1, width)
            totals[block] += table.take(picks, axis=0, mode="wrap").sum(axis=0)
    return [
        unpack(column, rows)
        for column in limbs.join(totals.T.reshape(limbs.count, len(columns), -1))
    ]


def _percentiles(
    estimate: Fraction, tops: Array, bottoms: Array, unit: int, level: Fraction, type: int
) -> Interval:
    ranked = rank_ratios(tops, bottoms)
    low, high = (interpolate(ranked, len(tops), (1 + side * level) / 2, type) for side in (-1, 1))
    return Interval.of(estimate / unit, low / unit, high / unit)
