"""Rows with the shape that the design plans.

Their values are arbitrary, and the same on every machine.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np
from msgspec.structs import replace

from prereg.model.errors import Refused
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.vector import Vector, align, join, plus, times
from prereg.plan.preflight.crossing import crossed_with
from prereg.plan.spec.data_schema import Column, Rule
from prereg.plan.spec.expression import TEXT, Expression, Names, Node
from prereg.plan.spec.hypothesis import Hypothesis
from prereg.plan.spec.schema import Plan
from prereg.stats import Stream
from prereg.stats.wide import Array

# These fix the values that are drawn, and so the preflight that a record holds.
_SEED = 0
_VALUES_OF_A_MEASURE = 101
_MOST_VALUES = 2**40


class SyntheticRows:
    """A frame of the planned rows, and which of its columns the design settles.

    A check may refuse only what is sure to fail, so it has every row that a result could get.
    Power needs the `expected` rows: a listed column that a `where` asks about is spread evenly,
    and what the design alone excludes is left out.
    """

    def __init__(self, plan: Plan, *, expected: bool = False) -> None:
        self._plan = plan
        self._expected = expected
        self._stream = Stream(_SEED)
        self._nesting = _implied_nesting(plan)
        self.spread_evenly = _listed_in_where(plan) if expected else {}
        for name, per in self.spread_evenly.items():
            self._nesting.setdefault(name, per)
        self._strides: dict[Names, int] = {}

        self.frame = _grid(plan)
        self._add_unique_columns()
        self.settled = {*self.frame.columns, *self._nesting}
        if plan.status:
            self._add_constant(plan.status.column, Vector.of(plan.status.measured[:1]))
        if plan.rerun and not plan.rerun.attempts:
            self._add_constant(plan.rerun.attempt, Vector.of([Fraction(1)]))
        for name in (*self._nesting, *plan.contract):
            self._add_column(name, waiting=())
        self.frame = Frame(self.frame.columns, self.frame.rows)  # It forgets the groups so far.
        self.frame.inside = plan.nesting
        for name, rule in plan.derived.items():
            self._add_derived(name, rule)

    def picked(self, where: Expression | None) -> Vector:
        """Return the rows that a result with this `where` gets."""
        rows = self.possible(where).true()
        for rule in self._plan.exclude.values():
            names = self._plan.sources(rule.expression).union(rule.per)
            if self._expected and names <= self.settled:
                excluded = self.frame.value(rule.expression, rule.per).true()
                rows &= ~(self.frame.groups(*rule.per).widen(excluded) if rule.per else excluded)
        return Vector.complete(rows)

    def possible(self, where: Expression | None, frame: Frame | None = None) -> Vector:
        """Return the rows that `where` could pick, whatever is measured."""
        if not where:
            return Vector.complete(self.frame.everything())
        columns = (frame or self.frame).columns
        # Of a measured column, it is not known either whether it will be missing.
        given: dict[Node, Vector] = {}
        for node in where.tree.walk():
            if self.settled.issuperset(node.names()):
                continue
            if node.op == "name":
                given[node] = columns[str(node.value)].unknown()
            elif node.op == "missing":
                given[node] = Vector.of([False]).unknown()
        try:
            picked = evaluate(where.tree, Scope(columns, given=given)).spread(self.frame.rows)
        except OverflowError:
            raise Refused(f"`{where.text}` gives a number that is too large to work with") from None
        return Vector.complete(picked.true() | ~picked.known)

    def _add_constant(self, name: str, value: Vector) -> None:
        self.frame.columns.setdefault(name, value.spread(self.frame.rows))

    def _add_derived(self, name: str, rule: Rule) -> None:
        try:
            self.frame.columns[name] = self.frame.value(rule.expression, rule.per)
        except OverflowError:
            blank = Vector.of([""] if rule.expression.kind == TEXT else [False])
            self._add_constant(name, blank.unknown())
        if self._plan.sources(rule.expression).union(rule.per) <= self.settled:
            self.settled.add(name)

    def _add_unique_columns(self) -> None:
        """Cross the `unique` columns that the grid leaves open, the one of fewest values first."""
        design = self._plan.design
        contract = self._plan.contract
        index = np.arange(self.frame.rows)
        if design.cells and set(design.cells) <= set(design.unique):
            index %= design.rows_per_cell
        open_columns = [name for name in design.unique if name not in design.cells]
        open_columns.sort(key=lambda name: contract[name].size() or math.inf)
        for name in open_columns:
            size = min(contract[name].size() or 0, self.frame.rows)
            own_index = index
            if size:
                index, own_index = np.divmod(index, size)
            self.frame.columns[name] = _values(name, contract[name], own_index)

    def _add_column(self, name: str, waiting: Names) -> None:
        """Add a column after those that it follows, unless they are `waiting` for it."""
        frame = self.frame
        if name in frame.columns or name in waiting or self._add_from_conditions(name):
            return
        column = self._plan.contract[name]
        per = column.per or self._nesting.get(name, ())
        for other in per:
            self._add_column(other, (*waiting, name))
        per = tuple(other for other in per if other in frame.columns)
        groups = frame.groups(*per).ids if per else np.arange(frame.rows)
        group_count = int(groups.max()) + 1

        labels_rows = name in self._nesting
        default_size = group_count if labels_rows else _VALUES_OF_A_MEASURE
        size = min(column.size() or default_size, _MOST_VALUES)
        if column.count:
            size = min(size, group_count)
        stride = self._strides.get(per, 1)
        if labels_rows and stride < group_count:
            # Dealt in turn, so that groups are balanced and columns that share `per` are crossed.
            index = groups // stride % size
            if column.size():
                self._strides[per] = stride * size
            if column.size() and not column.count:
                index = crossed_with(self._settled_groups(), Groups(groups, group_count), index)
        else:
            index = self._stream.integers(size, group_count)[groups]
        frame.columns[name] = _values(name, replace(column, count=size), index)

    def _settled_groups(self) -> list[Groups]:
        """Return the groups of each settled column that is there so far."""
        frame = self.frame
        return [frame.groups(name) for name in frame.columns if name in self.settled]

    def _add_from_conditions(self, name: str) -> bool:
        """Add a blinded column or attribute in step with the others; return True if done."""
        if not self._plan.blinding:
            return False
        for blinded in self._plan.blinding.columns:
            own = {condition: condition for condition in blinded.conditions}
            family = {blinded.column: own, **blinded.attributes}
            if name not in family:
                continue
            if name != blinded.column:
                self._add_column(blinded.column, waiting=())
            present = {other: family[other] for other in family if other in self.frame.columns}
            if present:
                column = self._plan.contract[name]
                values = [column.value(family[name][condition]) for condition in own]
                index = self._conditions_of_rows(list(own), present)
                self.frame.columns[name] = Vector.of(values).take(index)
                return True
        return False

    def _conditions_of_rows(
        self, conditions: list[str], columns: Mapping[str, Mapping[str, str]]
    ) -> Array:
        """Return the number of each row's condition, given what each condition puts in columns."""
        index = np.zeros(self.frame.rows, np.int64)
        for position, condition in enumerate(conditions):
            rows = self.frame.everything()
            for name, by_condition in columns.items():
                value = self._plan.contract[name].value(by_condition[condition])
                rows &= self.frame.among(name, [value])
            index[rows] = position
        return index


def _grid(plan: Plan) -> Frame:
    """Return a frame with the planned rows of every cell, and only the columns of `cells`."""
    design = plan.design
    if not design.cells:
        return Frame({}, design.total)
    pieces: dict[str, list[Vector]] = {name: [] for name in design.cells}
    rows = 0
    for part in design.parts.values():
        sizes = part.sizes(design.cells, plan.contract)
        cell = np.arange(math.prod(sizes) * design.rows_per_cell) // design.rows_per_cell
        rows += len(cell)
        for name, size in zip(reversed(design.cells), reversed(sizes), strict=True):
            column = plan.contract[name]
            if name in part.levels:
                column = replace(column, levels=part.levels[name])
            cell, index = np.divmod(cell, size)
            pieces[name].append(_values(name, column, index))
    return Frame({name: join(parts) for name, parts in pieces.items()}, rows)


def _implied_nesting(plan: Plan) -> dict[str, Names]:
    """Return the columns that group or label rows, each with those that its use says it follows."""
    blinding = plan.blinding
    nesting: dict[str, Names] = {}
    if blinding:
        for blinded in blinding.columns:
            for name in (blinded.column, *blinded.attributes):
                nesting[name] = (blinding.unit,) if blinding.unit else ()
    for hypothesis in plan.hypotheses.values():
        for name, per in _nesting_in(hypothesis).items():
            nesting[name] = nesting.get(name) or per
    if blinding:
        for name in blinding.within:
            nesting.setdefault(name, ())

    declared = {}
    for name, per in nesting.items():
        if name in plan.contract:
            declared[name] = tuple(other for other in per if other in plan.contract)
    return declared


def _listed_in_where(plan: Plan) -> dict[str, Names]:
    """Return the columns of known values that pick rows, each with the unit that it follows."""
    fixed = {*plan.design.cells, plan.status.column if plan.status else ""}
    if plan.rerun:
        fixed.add(plan.rerun.attempt)
    follows: dict[str, Names] = {}
    for hypothesis in plan.hypotheses.values():
        estimand = hypothesis.estimand
        asked = plan.sources(estimand.where) - fixed if estimand.where else set()
        unit = tuple(name for name in estimand.independent_unit if name in plan.contract)
        for name, column in plan.contract.items():
            if name in asked and (column.levels or column.type == "boolean"):
                follows.setdefault(name, unit)
    return follows


def _nesting_in(hypothesis: Hypothesis) -> dict[str, Names]:
    estimand = hypothesis.estimand
    follows = dict.fromkeys(estimand.compared, estimand.unit)
    if hypothesis.curve:
        follows[hypothesis.curve.x] = ()
    for variable in hypothesis.model.term.variables if hypothesis.model else ():
        if variable.levels:
            follows[variable.column] = ()
    for name in (estimand.separate, *estimand.unit, *reversed(estimand.within)):
        follows[name] = ()
    follows.setdefault(estimand.cluster, estimand.independent_unit)
    for name in estimand.within:
        follows[name] = estimand.unit
    return follows


def _values(name: str, column: Column, index: Array) -> Vector:
    """Return for each row the column's value number `index`."""
    if column.levels or column.type == "boolean":
        return Vector.of(column.levels or (False, True)).take(index)
    used = int(index.max()) + 1
    if column.type == "text":
        names = [f"{name}-{number:08}" for number in range(used)]
        return Vector.complete(index)._replace(names=names)

    size = column.size() or used
    if column.min is not None:
        lowest = column.min
    elif column.max is not None:
        lowest = column.max - size
    else:
        lowest = Fraction(0)
    step = Fraction(1)
    if column.type == "number" and column.max is not None:
        step = (column.max - lowest) / max(size - 1, 1)
    start, stride = align(Vector.of([lowest]), Vector.of([step]))
    return Vector.complete(plus(times(index, stride.values), start.values), start.scale)
