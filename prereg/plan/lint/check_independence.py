"""Finds tests and intervals that would take related rows for independent evidence."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from prereg.model.problems import Problem, Severity
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Layout
from prereg.plan.spec.expression import TRUTH, Names
from prereg.plan.spec.hypothesis import Estimand, Permutation
from prereg.plan.spec.restarting_ids import is_place
from prereg.plan.spec.schema import Plan
from prereg.stats.wide import Array


class _Assumption:
    """What one result takes as independent. Each array has a number for each of its rows."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._plan = plan
        self._layout = layout
        self.name = layout.variant.hypothesis
        self.hypothesis = plan.hypotheses[self.name]
        model = self.hypothesis.model
        self.compared = model.tested_columns if model else layout.estimand.compared
        self.explaining = model.predictor_columns if model else self.compared

        # A permutation shuffles observations inside its strata. The other tests take whole
        # clusters or units as independent.
        shuffles = isinstance(self.hypothesis.test, Permutation)
        self.strata: list[Array] = []
        if shuffles:
            self.units = layout.observations_of_rows().ids
            if layout.stages:
                self.strata.append(layout.units_of_rows().ids)
        else:
            self.units = layout.clusters[layout.units_of_rows().ids]

        if self.hypothesis.curve:
            self.arms = self.ids(self.hypothesis.curve.x)
        elif layout.estimand.between or shuffles:
            self.arms = layout.row_labels
        else:
            self.arms = np.zeros_like(self.units)

    def ids(self, *columns: str) -> Array:
        """Return the number of each row's combination of these columns."""
        return self._layout.frame.groups(*columns).ids[self._layout.rows]

    def distinct(self, *arrays: Array) -> int:
        """Return how many combinations of the arrays occur."""
        parts = [Groups.of(array) for array in arrays]
        return Groups.crossing(len(self._layout.rows), parts).size

    def varies_inside(self, values: Array, *groups: Array) -> bool:
        """Return True if some group holds several of the values."""
        return self.distinct(values, *groups) > self.distinct(*groups)

    def problem(self, shared: str, why: str, *, proven: bool) -> Problem:
        """Return the problem that rows are related through `shared`."""
        hint = (
            f"name {shared} in `unit`, `cluster` or first in `within`; "
            "if it is a fixed factor, list its levels"
        )
        if self.hypothesis.model:
            hint = f"name {shared} in `cluster`; if it is a fixed factor, add it to the formula"
        places = [name for name in self._plan.design.unique if name != shared and is_place(name)]
        if places:
            hint += f'; if it restarts in each {places[0]}, give it inside = "{places[0]}"'
        if self.hypothesis.curve:
            hint = 'a curve has no interval for such rows; set interval = "none"'
        severity: Severity = "error" if proven and self.hypothesis.is_confirmatory else "warning"
        message = f"{self.name} takes rows as independent, but {why}"
        key = ("hypotheses", self.name)
        return self._plan.problem("rows-not-independent", key, message, hint, severity)


def check_independence(plan: Plan, layout: Layout) -> Iterator[Problem]:
    """Yield the problems of one result, the surest first. Only a proven one is an error."""
    assumption = _Assumption(plan, layout)
    yield from _check_assignment(plan, assumption)
    yield from _check_shared_values(plan, assumption)
    yield from _check_repeats_possible(plan, assumption)


def _check_assignment(plan: Plan, assumption: _Assumption) -> Iterator[Problem]:
    """Yield a problem where a compared column was assigned to something larger than a unit."""
    assigned_to: dict[str, Names] = {name: column.per for name, column in plan.contract.items()}
    if plan.blinding and plan.blinding.unit in plan.contract:
        for name in plan.hidden_columns:
            assigned_to[name] = (plan.blinding.unit,)
    for name in assumption.compared:
        per = assigned_to.get(name)
        if per and assumption.varies_inside(assumption.units, assumption.ids(*per)):
            whole = " and ".join(per)
            why = f"{name} is the same for a whole {whole}"
            yield assumption.problem(whole, why, proven=True)


def _unlisted_columns(plan: Plan) -> list[str]:
    return [name for name, each in plan.contract.items() if not (each.levels or each.kind == TRUTH)]


def _identifiers(plan: Plan) -> list[str]:
    """Return the columns that name things, such as participants, and do not list them."""
    identifiers = []
    for name in _unlisted_columns(plan):
        if plan.contract[name].count or plan.contract[name].type == "text":
            identifiers.append(name)
    return identifiers


def _check_shared_values(plan: Plan, assumption: _Assumption) -> Iterator[Problem]:
    """Yield a problem where several units share a value of a unique or counted column."""
    hypothesis = assumption.hypothesis
    factors = set(assumption.explaining)
    if hypothesis.curve:
        factors.add(hypothesis.curve.x)
    identifiers = _identifiers(plan)
    units = assumption.units
    strata = assumption.strata
    arms = assumption.arms

    for name in dict.fromkeys([*identifiers, *_unlisted_columns(plan)]):
        is_unique = name in plan.design.unique
        if name in factors or not (is_unique or plan.contract[name].count):
            continue
        if _restarts(plan, hypothesis.estimand, name):
            continue
        values = assumption.ids(name)
        if assumption.varies_inside(values, units):
            continue
        is_stratum = bool(strata) and not assumption.varies_inside(values, *strata)
        if is_stratum:
            continue
        is_identifier = name in identifiers
        if assumption.distinct(values, arms, *strata) < assumption.distinct(arms, units):
            why = f"several share one {name}"
            yield assumption.problem(name, why, proven=is_identifier and is_unique)
        elif is_identifier and assumption.distinct(values, *strata) < assumption.distinct(units):
            why = f"one {name} is in several of the groups compared"
            yield assumption.problem(name, why, proven=False)


def _restarts(plan: Plan, estimand: Estimand, name: str) -> bool:
    """Return True if `unit` says that an id means another unit at each level of a factor."""
    factors = [other for other in estimand.unit if other != name]
    if name not in estimand.unit or not factors:
        return False
    return all(is_place(other) or _lists_names(plan, other) for other in factors)


def _lists_names(plan: Plan, name: str) -> bool:
    column = plan.contract.get(name)
    return column is not None and column.type == "text" and bool(column.levels)


def _check_repeats_possible(plan: Plan, assumption: _Assumption) -> Iterator[Problem]:
    """Yield a warning for each identifier, if nothing in the plan says what a row is."""
    estimand = assumption.hypothesis.estimand
    if plan.design.unique or estimand.independent_unit or estimand.cluster:
        return
    for name in _identifiers(plan):
        if name not in assumption.explaining:
            yield plan.problem(
                "rows-not-independent",
                ("design",),
                f"{assumption.name} takes rows as independent, "
                f"but nothing keeps one {name} from having several",
                f"name {name} in `unique` or `unit`",
                "warning",
            )
