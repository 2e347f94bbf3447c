"""The rows of all tables together, as typed columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from prereg.model.errors import TableError
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.vector import Mask, Vector, count
from prereg.plan.spec.expression import Expression, Names, Value, show
from prereg.stats.wide import Array
from prereg.tables import Table
from prereg.tables.table import shown

MEND = "correct the table, or change the plan with `prereg amend`"
_MOST_FILES_NAMED = 3


class Frame:
    """Columns of one length, and the tables that they came from, for naming a row in an error."""

    def __init__(self, columns: dict[str, Vector], rows: int, tables: Sequence[Table] = ()) -> None:
        self.columns = columns
        self.rows = rows
        self.tables = tables
        self._groups: dict[Names, Groups] = {}

    def put(self, name: str, vector: Vector) -> None:
        """Add or replace a column."""
        self.columns[name] = vector
        for names in list(self._groups):
            if name in names:
                del self._groups[names]

    def with_columns(self, columns: dict[str, Vector]) -> Frame:
        """Return a new frame in which these columns are added or replaced."""
        return Frame({**self.columns, **columns}, self.rows)

    def take(self, rows: Array) -> Frame:
        """Return a new frame of the rows with these numbers."""
        return Frame({name: column.take(rows) for name, column in self.columns.items()}, len(rows))

    def groups(self, *names: str) -> Groups:
        """Return the groups of rows that agree in these columns. Missing values agree too."""
        if names not in self._groups:
            self._groups[names] = self._group_by(names)
        return self._groups[names]

    def _group_by(self, names: Names) -> Groups:
        if len(names) != 1:
            return Groups.crossing(self.rows, [self.groups(name) for name in names])
        vector = self.columns[names[0]]
        groups = Groups.of(vector.values)
        if vector.known.all():
            return groups
        return Groups.of(np.where(vector.known, groups.ids, -1))

    def count_groups(self, names: Names, rows: Mask) -> int:
        """Return how many combinations of these columns occur among the rows."""
        return count(self.groups(*names).any(rows))

    def among(self, name: str, levels: Iterable[Value]) -> Mask:
        """Return the rows in which a column holds one of the levels."""
        return self.columns[name].among(levels)

    def everything(self) -> Mask:
        """Return a new mask that picks every row."""
        return np.ones(self.rows, bool)

    def mask_of(self, rows: Array) -> Mask:
        """Return a mask that picks the rows with these numbers."""
        mask = np.zeros(self.rows, bool)
        mask[rows] = True
        return mask

    def value(self, expression: Expression, per: Sequence[str] = ()) -> Vector:
        """Return an expression's value in each row. Summaries run over the groups of `per`."""
        scope = Scope(self.columns, self.groups(*per) if per else None)
        return evaluate(expression.tree, scope).spread(self.rows)

    def where(self, row: int) -> str:
        """Return the file and line of a row."""
        for table in self.tables:
            if row < len(table):
                return table.where(row)
            row -= len(table)
        return f"row {row + 1}"

    def files(self) -> str:
        """Return the names of the first few tables."""
        named = ", ".join(table.name for table in self.tables[:_MOST_FILES_NAMED])
        others = len(self.tables) - _MOST_FILES_NAMED
        return f"{named} and {others} more" if others > 0 else named

    def describe(self, row: int, names: Sequence[str]) -> str:
        """Return a row's values in these columns, as in "arm = 'a', dose = '2'"."""
        return ", ".join(f"{name} = {shown(show(self.columns[name].at(row)))}" for name in names)

    def refuse(
        self, rows: Mask, names: Sequence[str], why: str, *, code: str, hint: str = MEND
    ) -> None:
        """Raise TableError for the first of these rows, if there is one."""
        if not rows.any():
            return
        first = int(rows.argmax())
        message = f"{self.where(first)}: {self.describe(first, names)} {why}"
        others = count(rows) - 1
        if others:
            message += f" (and {others:,} more rows)"
        raise TableError(message, hint, code=code)
