"""Lays an estimand over the rows, and computes its exact estimate.

The rows of a `unit` are averaged into one observation. The observations of each level are averaged
inside each innermost `within` group, and weighed into that group's contrast. The contrasts are
then averaged in stages, from the last `within` column to the first.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.frame import Frame
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.vector import Mask, Vector, count, known_in_all, plus, times
from prereg.plan.spec.conventions import Conventions
from prereg.plan.spec.expression import Names, show
from prereg.plan.spec.hypothesis import Contrast, Estimand, Variant
from prereg.stats.wide import Array


class Estimate(NamedTuple):
    """An estimate, and the values at each step on the way to it."""

    value: Fraction | None
    observations: Vector  # one for each row, or for each `unit`
    means: Vector  # one for each level in each innermost `within` group
    contrasts: Vector  # one for each of those groups
    units: Vector  # what is independent: the first `within` column's groups, or the observations


class Average(NamedTuple):
    """A mean taken in stages, and the units behind it, of which the complete ones are known."""

    value: Fraction | None
    units: Vector


class Layout:
    """Which rows one result uses and how they are grouped. Outcomes play no part in it.

    A label is the number of a group of the contrast, and indexes `weights` and `names`.
    """

    rows: Array  # the numbers of the rows that are used
    unplaced: int  # rows that may belong, but lack a value that would say so
    row_labels: Array  # for each of `rows`
    labels: Array  # for each observation
    assigned: Groups | None  # the `unit` of each of `rows`
    stages: list[Groups]  # each groups the things of the stage before, the first observations
    cells: Groups  # the innermost group and label of each observation
    clusters: Array  # for each independent unit

    def __init__(
        self,
        frame: Frame,
        estimand: Estimand,
        variant: Variant,
        picked: Vector,
        conventions: Conventions | None = None,
    ) -> None:
        """Lay out the rows that are `picked`, or raise TableError if they are not nested."""
        self.frame = frame
        self.estimand = estimand
        self.variant = variant
        always_drops = (conventions or Conventions()).incomplete == "unit-left-out"
        self._drops_whole_units = always_drops or estimand.leave_out == "unit"
        self.weights, self.names = _weights_and_names(variant.comparison.contrast)
        self._place_rows(picked)

        # This always holds one row of the frame for each thing at the present stage.
        examples = self.rows
        self.labels = self.row_labels
        self.assigned = None
        if estimand.unit:
            examples = self._form_observations()
        self.stages = []
        for depth in range(len(estimand.within), 0, -1):
            stage = self._group(estimand.within[:depth], examples)
            self.stages.append(stage)
            examples = stage.pick(examples)
        self.cells = self._form_cells()
        self.clusters = self._find_clusters() if estimand.cluster else np.arange(len(examples))

    def _place_rows(self, picked: Vector) -> None:
        frame = self.frame
        estimand = self.estimand
        contrast = self.variant.comparison.contrast
        may_belong = picked.true() | ~picked.known
        if self.variant.level is not None:
            separate = frame.columns[estimand.separate]
            may_belong &= separate.among([self.variant.level]) | ~separate.known

        labels = np.zeros(frame.rows, np.int8)
        for column, terms in contrast.items():
            term_numbers = np.zeros(frame.rows, np.int8)  # from 1, with 0 for no term
            for number, term in enumerate(terms, 1):
                term_numbers += frame.among(column, term.levels) * np.int8(number)
            may_belong &= (term_numbers > 0) | ~frame.columns[column].known
            labels = labels * np.int8(len(terms)) + term_numbers - 1

        placing = (*contrast, *estimand.unit, *estimand.within, estimand.cluster, estimand.separate)
        placing_columns = [frame.columns[name] for name in placing if name]
        self.rows = np.flatnonzero(may_belong & known_in_all([picked, *placing_columns]))
        self.unplaced = count(may_belong) - len(self.rows)
        self.row_labels = labels[self.rows]

    def _form_observations(self) -> Array:
        """Group the rows by `unit`, and return one row of each observation."""
        unit = self.estimand.unit
        within = self.estimand.within
        self.assigned = self._group((*within, *unit), self.rows)
        self._refuse_conflicts(
            self.rows[self.assigned.conflicts(self.row_labels)],
            (*unit, *self.variant.comparison.contrast),
            "puts one `unit` in two of the groups compared; "
            "if it is measured in both, name it in `within`",
        )
        self.labels = self.assigned.pick(self.row_labels)
        examples = self.assigned.pick(self.rows)
        if within:
            top = self.estimand.cluster or within[0]
            tops = self.frame.slots(top).ids[examples]
            self._refuse_conflicts(
                examples[self._group(unit, examples).conflicts(tops)],
                (*unit, top),
                f"puts one `unit` in several values of {top}, which are taken to be independent "
                f"of each other; if those are different units with one name, add {top} to `unit`",
            )
        return examples

    def _form_cells(self) -> Groups:
        innermost = self.stages[0] if self.stages else Groups.single(len(self.labels))
        width = len(self.weights)
        cells = Groups(innermost.ids * width + self.labels, innermost.size * width)
        if len(self.labels) == cells.size and cells.occupied().all():
            return cells._replace(alone=True)
        return cells

    def _find_clusters(self) -> Array:
        units = self.units_of_rows()
        clusters = self.frame.slots(self.estimand.cluster).ids[self.rows]
        self._refuse_conflicts(
            self.rows[units.conflicts(clusters)],
            (*self.estimand.independent_unit, self.estimand.cluster),
            "conflicts with another row: each unit belongs to one cluster",
        )
        return self.frame.groups(self.estimand.cluster).ids[units.pick(self.rows)]

    def _group(self, names: Names, rows: Array) -> Groups:
        return self.frame.groups_among(rows, *names)

    def _refuse_conflicts(self, rows: Array, names: Names, why: str) -> None:
        self.frame.refuse(self.frame.mask_of(rows), names, why, code="not-nested")

    def observations_of_rows(self) -> Groups:
        """Return the observation that each of `rows` belongs to."""
        return self._rows_through([])

    def innermost_groups_of_rows(self) -> Groups:
        """Return the innermost `within` group of each of `rows`, or else its observation."""
        return self._rows_through(self.stages[:1])

    def units_of_rows(self) -> Groups:
        """Return the independent unit that each of `rows` belongs to."""
        return self._rows_through(self.stages)

    def _rows_through(self, stages: list[Groups]) -> Groups:
        steps = [self.assigned, *stages] if self.assigned else stages
        if not steps:
            return Groups(np.arange(len(self.rows)), len(self.rows))
        ids = steps[-1].ids
        for inner in reversed(steps[:-1]):
            ids = ids[inner.ids]
        return Groups(ids, steps[-1].size)

    def estimate(self, outcome: Vector, present: Mask | None = None) -> Estimate:
        """Return the estimate from an outcome that has a whole number for each of `rows`.

        Rows that are not `present` are as if never planned. An innermost group is left out unless
        every level with a weight has a value in it. `leave_out` can take its unit with it.
        """
        observations = outcome if present is None else outcome.only(present)
        if self.assigned:
            observations = self.assigned.means(observations)
        means = self.cells.means(observations)

        if not any(self.weights):
            contrasts = means
            average = Average(None, observations)
        elif not self.stages:
            contrasts = self._weigh(means)
            average = Average(contrasts.number_at(0), observations)
        else:
            contrasts = self._weigh(means)
            if present is not None:
                present = self.innermost_groups_of_rows().any(present)
            average = self.average(contrasts, present)
        return Estimate(
            value=average.value,
            observations=observations,
            means=means,
            contrasts=contrasts,
            units=average.units,
        )

    def used_groups(self, estimate: Estimate) -> Mask:
        """Return the innermost `within` groups that enter an estimate."""
        used = estimate.units.known
        for stage in reversed(self.stages[1:]):
            used = used[stage.ids]
        return used & estimate.contrasts.known

    def used_rows(self, estimate: Estimate) -> Mask:
        """Return the rows whose innermost group, or else observation, enters an estimate."""
        used = self.used_groups(estimate) if self.stages else estimate.units.known
        return used[self.innermost_groups_of_rows().ids]

    def means_of_label(self, means: Vector, label: int) -> Vector:
        """Return one label's mean in each innermost group, from the means of all cells."""
        return means.take(slice(label, None, len(self.weights)))

    def _weigh(self, means: Vector) -> Vector:
        denominator = math.lcm(*(weight.denominator for weight in self.weights))
        terms = []
        for label, weight in enumerate(self.weights):
            if weight:
                own = self.means_of_label(means, label)
                terms.append(own._replace(values=times(own.values, int(weight * denominator))))
        total = reduce(plus, [term.values for term in terms])
        return Vector(total, known_in_all(terms), means.scale * denominator)

    def average(self, contrasts: Vector, present: Mask | None) -> Average:
        """Return the mean of a value that each innermost group has, over the complete units."""
        units = contrasts
        incomplete = ~contrasts.known
        if present is not None:
            units = contrasts.only(present)
            incomplete &= present
        for stage in self.stages[1:]:
            units = stage.means(units)
            incomplete = stage.any(incomplete)
        if self._drops_whole_units:
            units = units.only(~incomplete)
        return Average(units.mean(), units)


def _weights_and_names(contrast: Contrast) -> tuple[list[Fraction], list[str]]:
    """Return the weight and the name of each group, which takes one term from each column."""
    weights = []
    names = []
    for terms in product(*contrast.values()):
        weights.append(math.prod((term.weight for term in terms), start=Fraction(1)))
        pooled = ["|".join(map(show, term.levels)) for term in terms]
        names.append(", ".join(pooled))
    return weights, names
