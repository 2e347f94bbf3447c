"""From rows to an exact estimate: units, then a weighted contrast within groups, then averages in stages."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.contract import MEND
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Groups, Mask, Vector, plus, times
from prereg.plan.spec.schema import Hypothesis, Variant, show
from prereg.stats.wide import Array


class Estimate(NamedTuple):
    value: Fraction | None
    observations: Vector  # one for each row, or each `unit`
    means: Vector  # one for each level in each innermost `within` group
    contrasts: Vector  # one for each of those groups
    units: Vector  # what counts as independent: the first `within` column's groups, or else the observations


class Layout:
    """Which rows one result uses and how they are grouped. Outcomes play no part in it."""

    def __init__(
        self, frame: Frame, hypothesis: Hypothesis, variant: Variant, picked: Vector
    ) -> None:
        """`picked` tells of each row whether it is to be used, where that is known."""
        self.frame, self.hypothesis = frame, hypothesis
        self.weights, self.names = [Fraction(1)], [""]
        rows, labels = picked.true() | ~picked.known, np.zeros(frame.rows, np.int8)
        if variant.level is not None:
            rows &= (
                frame.among(hypothesis.separate, [variant.level])
                | ~frame.columns[hypothesis.separate].known
            )
        for column, terms in variant.contrast.items():
            found = np.zeros(frame.rows, np.int8)
            for index, term in enumerate(terms):
                found += frame.among(column, term.levels) * np.int8(index + 1)
            rows &= (found > 0) | ~frame.columns[column].known
            labels = labels * np.int8(len(terms)) + found - 1
            self.weights = [weight * term.weight for weight in self.weights for term in terms]
            self.names = [
                f"{name}, {'|'.join(map(show, term.levels))}"
                for name in self.names
                for term in terms
            ]
        self.names = [name.removeprefix(", ") for name in self.names]
        placing = (
            *variant.contrast,
            *hypothesis.unit,
            *hypothesis.within,
            hypothesis.cluster,
            hypothesis.separate,
        )
        known = [frame.columns[name].known for name in placing if name]
        self.rows = np.flatnonzero(reduce(np.logical_and, known, rows & picked.known))
        self.unplaced = int(np.count_nonzero(rows)) - len(
            self.rows
        )  # they may belong, but lack a value that says so
        self.row_labels = self.labels = labels[self.rows]

        # `at` always holds one row of the frame for each thing at the present stage.
        at, self.assigned = self.rows, None
        if hypothesis.unit:
            self.assigned = self._group((*hypothesis.within, *hypothesis.unit), at)
            why = "puts one `unit` in two of the groups compared; if it is measured in both, name it in `within`"
            self.labels = self._constant(
                self.assigned, at, self.labels, (*hypothesis.unit, *variant.contrast), why
            )
            at = self.assigned.pick(at)
            if hypothesis.within:
                top = hypothesis.cluster or hypothesis.within[0]
                why = f"puts one `unit` in several values of {top}, which are taken to be independent of each other; "
                why += f"if those are different units with one name, add {top} to `unit`"
                units, tops = self._group(hypothesis.unit, at), frame.groups(top).ids[at]
                self._constant(units, at, tops, (*hypothesis.unit, top), why)
        self.stages: list[Groups] = []
        for depth in range(len(hypothesis.within), 0, -1):
            self.stages.append(self._group(hypothesis.within[:depth], at))
            at = self.stages[-1].pick(at)
        inner = self.stages[0] if self.stages else Groups(np.zeros(len(self.labels), np.int64), 1)
        self.cells = Groups(
            inner.ids * len(self.weights) + self.labels, inner.size * len(self.weights)
        )
        if len(self.labels) == self.cells.size and self.cells.counts().all():
            self.cells = self.cells._replace(alone=True)
        self.clusters = np.arange(len(at))
        if hypothesis.cluster:
            named = (*(hypothesis.within[:1] or hypothesis.unit), hypothesis.cluster)
            clusters = frame.groups(hypothesis.cluster).ids[self.rows]
            why = "conflicts with another row: each unit belongs to one cluster"
            self.clusters = self._constant(self.of_rows(), self.rows, clusters, named, why)

    def _group(self, names: tuple[str, ...], at: Array) -> Groups:
        return Groups.of(self.frame.groups(*names).ids[at])

    def _constant(
        self, groups: Groups, at: Array, values: Array, names: tuple[str, ...], why: str
    ) -> Array:
        picked, differs = groups.pick(values), np.zeros(self.frame.rows, bool)
        differs[at[picked[groups.ids] != values]] = True
        self.frame.refuse(differs, names, why, MEND, "not-nested")
        return picked

    def of_rows(self, stages: int | None = None) -> Groups:
        """Each row's group after so many stages; after all of them, that is its unit."""
        steps = [*([self.assigned] if self.assigned else []), *self.stages[:stages]]
        if not steps:
            return Groups(np.arange(len(self.rows)), len(self.rows))
        ids = steps[-1].ids
        for inner in reversed(steps[:-1]):
            ids = ids[inner.ids]
        return Groups(ids, steps[-1].size)

    def estimate(self, outcome: Vector, present: Mask | None = None) -> Estimate:
        """`outcome` has whole numbers, one for each of `rows`. Rows that are not `present` are as if never planned.

        A unit is complete if, in each of its groups, every level with a weight has a value. Others are left out.
        """
        observations = (
            outcome if present is None else outcome._replace(known=outcome.known & present)
        )
        if self.assigned:
            observations = self.assigned.means(observations)
        means = self.cells.means(observations)
        count, common = (
            len(self.weights),
            math.lcm(*(weight.denominator for weight in self.weights)),
        )
        weighed = [
            (label, int(weight * common)) for label, weight in enumerate(self.weights) if weight
        ]
        if not weighed:
            return Estimate(None, observations, means, means, observations)
        contrasts = Vector(
            reduce(plus, [times(means.values[label::count], weight) for label, weight in weighed]),
            reduce(np.logical_and, [means.known[label::count] for label, _ in weighed]),
            means.scale * common,
        )
        if not self.stages:
            return Estimate(_only(contrasts), observations, means, contrasts, observations)
        value, units = self.average(
            contrasts, None if present is None else self.of_rows(1).any(present)
        )
        return Estimate(value, observations, means, contrasts, units)

    def average(self, contrasts: Vector, present: Mask | None) -> tuple[Fraction | None, Vector]:
        """From the innermost groups' contrasts to the estimate, and the complete units behind it."""
        broken = ~contrasts.known if present is None else present & ~contrasts.known
        units = (
            contrasts if present is None else contrasts._replace(known=contrasts.known & present)
        )
        for stage in self.stages[1:]:
            units, broken = stage.means(units), stage.any(broken)
        units = units._replace(known=units.known & ~broken)
        return _only(Groups(np.zeros(len(broken), np.int64), 1).means(units)), units


def _only(vector: Vector) -> Fraction | None:
    return Fraction(vector.values.item(0), vector.scale) if vector.known[0] else None
