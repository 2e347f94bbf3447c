"""The rows of all tables together, as typed columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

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
_SAY_WHAT_HAPPENS = (
    "a logarithm of 0, a division by 0 or an infinity is no missing value, so the plan must say "
    "what becomes of it: give it a value, as in if(x > 0, log(x), 0) or log(x + 1), or leave the "
    "row out with a rule in [plan.exclude], such as `not finite(x)`; then run `prereg amend`"
)


class Frame:
    """Columns of one length, and the tables that they came from, for naming a row in an error."""

    def __init__(self, columns: dict[str, Vector], rows: int, tables: Sequence[Table] = ()) -> None:
        self.columns = columns
        self.rows = rows
        self.tables = tables
        self.inside: Mapping[str, Names] = {}  # see `Plan.nesting`
        self.visible: Mask | None = None  # the rows that summaries see; None for all
        self.marks_undefined = False
        self._groups: dict[Names, Groups] = {}

    def put(self, name: str, vector: Vector) -> None:
        """Add or replace a column."""
        self.columns[name] = vector
        for names in list(self._groups):
            if name in names or self.inside:
                del self._groups[names]

    def with_columns(self, columns: dict[str, Vector]) -> Frame:
        """Return a new frame in which these columns are added or replaced."""
        frame = Frame({**self.columns, **columns}, self.rows)
        frame.inside = self.inside
        return frame

    def take(self, rows: Array) -> Frame:
        """Return a new frame of the rows with these numbers."""
        frame = Frame({name: column.take(rows) for name, column in self.columns.items()}, len(rows))
        frame.inside = self.inside
        return frame

    def groups(self, *names: str) -> Groups:
        """Return the groups of rows that agree in these columns. Missing values agree too.

        Ids that start again at each site agree only inside one site.
        """
        if names not in self._groups:
            self._groups[names] = self._group_by(names)
        return self._groups[names]

    def _group_by(self, names: Names) -> Groups:
        if len(names) != 1:
            return Groups.crossing(self.rows, [self.slots(name) for name in names])
        (name,) = names
        if name in self.inside:
            return self.groups_as_written(*self.inside[name], name)
        return self._group_by_value(name)

    def groups_among(self, rows: Array, *names: str) -> Groups:
        """Return the groups of the rows with these numbers, as if there were no others."""
        return Groups.crossing(len(rows), [self.slots(name).take(rows) for name in names])

    def slots(self, name: str) -> Groups:
        """Return what `groups` does, except that some groups may be empty and the ids narrow.

        A column of text is held in that form already. The ids are for looking up and comparing,
        since arithmetic on them could overflow.
        """
        vector = self.columns[name]
        if vector.names and name not in self.inside and vector.known.all():
            return Groups(vector.values, len(vector.names))
        return self.groups(name)

    def count_as_written(self, name: str, rows: Mask) -> int:
        """Return how many values a column has in these rows, whatever it lies inside."""
        groups = self._group_by_value(name) if name in self.inside else self.slots(name)
        return count(groups.any(rows))

    def groups_as_written(self, *names: str) -> Groups:
        """Return the groups of rows that agree in these columns, whatever those lie inside."""
        if self.inside.keys().isdisjoint(names):
            return self.groups(*names)
        return Groups.crossing(self.rows, [self._group_by_value(name) for name in names])

    def _group_by_value(self, name: str) -> Groups:
        vector = self.columns[name]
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
        """Return an expression's value in each row.

        Summaries run over the visible rows in each group of `per`, or else in the whole frame.
        """
        scope = Scope(
            names=self.columns,
            groups=self.groups(*per) if expression.tree.has_summary() else None,
            visible=self.visible,
            marks_undefined=self.marks_undefined,
        )
        return evaluate(expression.tree, scope).spread(self.rows)

    def require_defined(self, vector: Vector, rows: Mask, text: str) -> None:
        """Raise TableError if the value of this expression has a flaw in one of the rows."""
        if vector.flaws is not None:
            why = f"`{text}` is infinite or undefined"
            self.refuse(rows & vector.flawed(), (), why, code="undefined", hint=_SAY_WHAT_HAPPENS)

    def where(self, row: int) -> str:
        """Return the file and line of a row."""
        for table in self.tables:
            if row < len(table):
                return table.where(row)
            row -= len(table)
        return f"row {row + 1}"

    def file_of(self, row: int) -> str:
        """Return the name of a row's file, or "" if it came from none."""
        for table in self.tables:
            if row < len(table):
                return table.file_of(row)
            row -= len(table)
        return ""

    def written(self, row: int, name: str) -> str:
        """Return a cell as its file has it, or "" if it came from no file."""
        for table in self.tables:
            if row < len(table):
                return table.text(name)[row] if table.has(name) else ""
            row -= len(table)
        return ""

    def files(self) -> str:
        """Return the names of the first few tables."""
        named = ", ".join(table.name for table in self.tables[:_MOST_FILES_NAMED])
        others = len(self.tables) - _MOST_FILES_NAMED
        return f"{named} and {others} more" if others > 0 else named

    def describe(self, row: int, names: Sequence[str]) -> str:
        """Return a row's values in these columns, as in "arm = 'a', dose = '2'"."""
        described = []
        for name in names:
            vector = self.columns[name]
            value = self.written(row, name) if vector.flawed()[row] else show(vector.at(row))
            described.append(f"{name} = {shown(value)}")
        return ", ".join(described)

    def refuse(
        self, rows: Mask, names: Sequence[str], why: str, *, code: str, hint: str = MEND
    ) -> None:
        """Raise TableError for the first of these rows, if there is one."""
        if not rows.any():
            return
        first = int(rows.argmax())
        fault = f"{self.describe(first, names)} {why}".lstrip()
        message = f"{self.where(first)}: {fault}"
        others = count(rows) - 1
        if others:
            message += f" (and {others:,} more rows)"
        raise TableError(message, hint, code=code)
