"""The rows of all tables together, as typed columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.vector import Groups, Mask, Vector
from prereg.plan.spec.expression import Expression, Value
from prereg.plan.spec.schema import show
from prereg.tables import Table
from prereg.tables.table import shown


class Frame:
    def __init__(self, columns: dict[str, Vector], rows: int, tables: Sequence[Table] = ()) -> None:
        self.columns = columns
        self.rows = rows
        self.tables = tables
        self._groups: dict[tuple[str, ...], Groups] = {}

    def put(self, name: str, vector: Vector) -> None:
        self.columns[name] = vector
        self._groups = {
            names: groups for names, groups in self._groups.items() if name not in names
        }

    def groups(self, *names: str) -> Groups:
        """Rows that agree in these columns. Those with no value make a group too."""
        if names not in self._groups:
            if len(names) == 1:
                vector = self.columns[names[0]]
                found = Groups.of(vector.values)
                found = (
                    found
                    if vector.known.all()
                    else Groups.of(np.where(vector.known, found.ids, -1))
                )
            else:
                found = Groups.crossing(self.rows, [self.groups(name) for name in names])
            self._groups[names] = found
        return self._groups[names]

    def among(self, name: str, levels: Iterable[Value]) -> Mask:
        return self.columns[name].among(levels)

    def everything(self) -> Mask:
        return np.ones(self.rows, bool)

    def value(self, expression: Expression, per: Sequence[str] = ()) -> Vector:
        return evaluate(
            expression.tree, Scope(self.columns, self.groups(*per) if per else None)
        ).spread(self.rows)

    def where(self, row: int) -> str:
        for table in self.tables:
            if row < len(table):
                return table.where(row)
            row -= len(table)
        return f"row {row + 1}"

    def files(self) -> str:
        names = [table.name for table in self.tables]
        return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")

    def describe(self, row: int, names: Sequence[str]) -> str:
        return ", ".join(f"{name} = {shown(show(self.columns[name].at(row)))}" for name in names)

    def refuse(self, rows: Mask, names: Sequence[str], why: str, hint: str, code: str) -> None:
        """Raises for the first of these rows, if there is one."""
        if rows.any():
            row, others = int(rows.argmax()), int(rows.sum()) - 1
            more = f" (and {others:,} more rows)" if others else ""
            raise TableError(
                f"{self.where(row)}: {self.describe(row, names)} {why}{more}", hint, code=code
            )
