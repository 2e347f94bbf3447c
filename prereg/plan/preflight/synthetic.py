"""Synthetic rows with the shape that the design plans. Their values are arbitrary and the same on every machine."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from prereg.model.errors import Refused
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Vector, align, join, plus, times
from prereg.plan.spec.expression import Expression
from prereg.plan.spec.schema import Column, Names, Plan
from prereg.stats import Stream
from prereg.stats.wide import Array


class Synthetic:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._stream = Stream(0)
        self._strides: dict[Names, int] = {}
        self._nesting = _nesting(plan)
        self.frame = self._grid()
        self._identify()
        self.planned = {
            *self.frame.columns,
            *self._nesting,
        }  # the columns whose values the design settles
        if plan.status:
            self._constant(plan.status.column, Vector.of(plan.status.measured[:1]))
        if plan.rerun:
            self._constant(plan.rerun.attempt, Vector.of([Fraction(1)]))
        for name in (*self._nesting, *plan.contract):
            self._fill(name, ())
        for name, rule in plan.derived.items():
            self._constant(
                name, _unknown(Vector.of([""] if rule.expression.kind == "text" else [False]))
            )
            with suppress(OverflowError):
                self.frame.columns[name] = self.frame.value(rule.expression, rule.per)
            if plan.sources(rule.expression).union(rule.per) <= self.planned:
                self.planned.add(name)

    def possible(self, where: Expression | None, frame: Frame | None = None) -> Vector:
        """The rows that `where` could pick, whatever is measured."""
        if not where:
            return Vector(self.frame.everything(), self.frame.everything())
        columns = (frame or self.frame).columns
        # Of a measured column, it is not known either whether it will be missing.
        given = {
            node: _unknown(columns[str(node.value)] if node.op == "name" else Vector.of([False]))
            for node in where.tree.walk()
            if node.op in ("name", "missing") and not self.planned.issuperset(node.names())
        }
        try:
            picked = evaluate(where.tree, Scope(columns, given=given)).spread(self.frame.rows)
        except OverflowError:
            raise Refused(f"`{where.text}` gives a number that is too large to work with") from None
        return Vector(picked.true() | ~picked.known, self.frame.everything())

    def _constant(self, name: str, value: Vector) -> None:
        self.frame.columns.setdefault(name, value.spread(self.frame.rows))

    def _grid(self) -> Frame:
        design, contract = self.plan.design, self.plan.contract
        pieces: dict[str, list[Vector]] = {name: [] for name in design.cells}
        for part in design.parts.values():
            sizes = part.sizes(design.cells, contract)
            cell = np.arange(math.prod(sizes) * design.rows_per_cell) // design.rows_per_cell
            for name, size in reversed(list(zip(design.cells, sizes, strict=True))):
                column = contract[name]._replace(
                    levels=part.levels.get(name) or contract[name].levels
                )
                pieces[name].append(_values(name, column, cell % size))
                cell = cell // size
        columns = {name: join(found) for name, found in pieces.items()}
        return Frame(columns, len(columns[design.cells[0]].values) if columns else design.total)

    def _identify(self) -> None:
        """Crosses the `unique` columns that the grid leaves open, the one with fewest values first."""
        design, contract, index = self.plan.design, self.plan.contract, np.arange(self.frame.rows)
        if design.cells and set(design.cells) <= set(design.unique):
            index %= design.rows_per_cell
        rest = [name for name in design.unique if name not in design.cells]
        for name in sorted(rest, key=lambda name: contract[name].size() or math.inf):
            size = min(contract[name].size() or 0, self.frame.rows)
            self.frame.columns[name] = _values(
                name, contract[name], index % size if size else index
            )
            index = index // (size or 1)

    def _fill(self, name: str, waiting: Names) -> None:
        frame = self.frame
        if name in frame.columns or name in waiting or self._from_conditions(name):
            return
        column = self.plan.contract[name]
        per = column.per or self._nesting.get(name, ())
        for other in per:
            self._fill(other, (*waiting, name))
        per = tuple(other for other in per if other in frame.columns)
        groups = frame.groups(*per).ids if per else np.arange(frame.rows)
        count, stride = int(groups.max()) + 1, self._strides.get(per, 1)
        size = min(column.size() or (count if name in self._nesting else 101), 2**40)
        size = min(size, count) if column.count else size
        if name in self._nesting and stride < count:
            # Dealt in turn, so that groups are balanced and the columns that share `per` are crossed.
            index, self._strides[per] = (
                groups // stride % size,
                stride * (size if column.size() else 1),
            )
        else:
            index = self._stream.integers(size, count)[groups]
        frame.columns[name] = _values(name, column._replace(count=size), index)

    def _from_conditions(self, name: str) -> bool:
        """Keeps a blinded column and its attributes in step, whichever of them the design names."""
        frame = self.frame
        for blinded in self.plan.blinding.columns if self.plan.blinding else ():
            family = {
                blinded.column: dict(zip(blinded.conditions, blinded.conditions, strict=True)),
                **blinded.attributes,
            }
            if name in family and name != blinded.column:
                self._fill(blinded.column, ())
            given = [other for other in family if other in frame.columns]
            if name in family and given:
                index = np.zeros(frame.rows, np.int64)
                for position, condition in enumerate(blinded.conditions):
                    rows = [
                        frame.among(
                            other, [self.plan.contract[other].value(family[other][condition])]
                        )
                        for other in given
                    ]
                    index[np.logical_and.reduce(rows)] = position
                values = [
                    self.plan.contract[name].value(family[name][condition])
                    for condition in blinded.conditions
                ]
                frame.columns[name] = Vector.of(values).take(index)
                return True
        return False


def _unknown(vector: Vector) -> Vector:
    return vector._replace(known=np.zeros_like(vector.known))


def _nesting(plan: Plan) -> dict[str, Names]:
    """The declared columns that group or label rows, each with the columns that its use implies it follows."""
    found: dict[str, Names] = {}
    for blinded in plan.blinding.columns if plan.blinding else ():
        unit = tuple(filter(None, [plan.blinding and plan.blinding.unit]))
        found.update(dict.fromkeys((blinded.column, *blinded.attributes), unit))
    for each in plan.hypotheses.values():
        follows = {**dict.fromkeys(each.compared, each.unit), each.curve: (), each.separate: ()}
        follows |= dict.fromkeys((*each.unit, *each.within[::-1]), ())
        follows.setdefault(each.cluster, each.within[:1] or each.unit)
        if each.unit:
            follows |= dict.fromkeys(each.within, each.unit)
        found |= {name: found.get(name) or per for name, per in follows.items()}
    found |= {
        name: () for name in (plan.blinding.within if plan.blinding else ()) if name not in found
    }
    declared = plan.contract
    return {
        name: tuple(other for other in per if other in declared)
        for name, per in found.items()
        if name in declared
    }


def _values(name: str, column: Column, index: Array) -> Vector:
    """For each row, the column's value number `index`."""
    known, size = np.ones(len(index), bool), column.size() or int(index.max()) + 1
    if column.levels or column.type == "boolean":
        return Vector.of(column.levels or (False, True)).take(index)
    if column.type == "text":
        return Vector(
            index, known, 1, [f"{name}-{number:08}" for number in range(int(index.max()) + 1)]
        )
    low = (
        column.min
        if column.min is not None
        else Fraction(0)
        if column.max is None
        else column.max - size
    )
    step = (
        (column.max - low) / max(size - 1, 1)
        if column.type == "number" and column.max is not None
        else Fraction(1)
    )
    start, stride = align(Vector.of([low]), Vector.of([step]))
    return Vector(plus(times(index, stride.values), start.values), known, start.scale)
