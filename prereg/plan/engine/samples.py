"""The values of the complete units, in the forms that tests take."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from prereg import stats
from prereg.plan.engine.layout import Estimate, Layout
from prereg.plan.engine.vector import Mask
from prereg.stats.wide import Array


class Sample(NamedTuple):
    """The values of one group's independent units, and the group's weight in the estimate."""

    weight: Fraction
    values: stats.Scaled
    clusters: Array | None


def samples_of(layout: Layout, estimate: Estimate) -> list[Sample]:
    """Return a sample for each separate group that has values, the highest weight first.

    Where each unit has a value of its own, as with `within`, there is one sample of weight 1.
    """
    units = estimate.units

    def sample(weight: Fraction, picked: Mask) -> Sample:
        clusters = layout.clusters[picked] if layout.estimand.cluster else None
        return Sample(weight, stats.Scaled(units.values[picked], units.scale), clusters)

    if not layout.estimand.between:
        return [sample(Fraction(1), units.known)]
    samples = []
    for label, weight in enumerate(layout.weights):
        picked = units.known & (layout.labels == label)
        if picked.any():
            samples.append(sample(weight, picked))
    return sorted(samples, key=lambda each: -each.weight)


def weighted(samples: list[Sample]) -> list[Sample]:
    """Return the samples that enter the estimate."""
    return [sample for sample in samples if sample.weight]


def used_observations(layout: Layout, estimate: Estimate) -> Mask:
    """Return the observations that have a value, and whose innermost group is complete."""
    known = estimate.observations.known
    if not layout.stages:
        return known
    return known & layout.used_groups(estimate)[layout.stages[0].ids]
