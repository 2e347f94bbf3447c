"""What a plan says about its data. Field names are the keys of the study file."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from fractions import Fraction
from typing import Literal

from msgspec import Struct

from prereg.plan.spec.expression import NUMBER, TEXT, TRUTH, Expression, Kind, Names, Value

MAX_ROWS = 20_000_000

ColumnType = Literal["text", "number", "integer", "boolean"]
Spending = Literal["obrien-fleming", "pocock"]
StatusPolicy = Literal["measured", "imputed", "missing"]


class Column(Struct, frozen=True):
    """The values that one column may hold."""

    type: ColumnType
    levels: tuple[Value, ...] = ()
    min: Fraction | None = None
    max: Fraction | None = None
    optional: bool = False
    count: int | None = None  # how many different values, where they cannot be listed in advance
    per: Names = ()  # rows that agree in these columns must agree in this one
    inside: Names = ()  # its values are ids that start again in each group of these columns
    missing: tuple[Value, ...] = ()  # codes that stand for no value, such as -99

    @property
    def kind(self) -> Kind:
        """The kind of value that the column has in an expression."""
        if self.type == "text":
            return TEXT
        if self.type == "boolean":
            return TRUTH
        return NUMBER

    @property
    def is_free_text(self) -> bool:
        """Whether the column holds text that the plan does not list."""
        return self.type == "text" and not self.levels

    @property
    def is_share(self) -> bool:
        """Whether the column holds numbers from 0 to 1, so that true and false can be its ends."""
        return self.kind == NUMBER and (self.levels or (self.min, self.max)) in ((0, 1), (1, 0))

    def size(self) -> int | None:
        """Return how many values the column takes, or None if the plan does not say."""
        if self.levels:
            return len(self.levels)
        if self.count:
            return self.count
        if self.type == "boolean":
            return 2
        if self.type == "integer" and self.min is not None and self.max is not None:
            return int(self.max - self.min) + 1
        return None

    def value(self, text: str) -> Value:
        """Return the level that a blinded condition or attribute stands for."""
        if self.kind == TEXT:
            return unicodedata.normalize("NFC", text.strip())
        if self.kind == NUMBER:
            return Fraction(text)
        return text == "true"

    def allows(self, value: Value) -> bool:
        """Return True if the column's levels, range and type admit the value."""
        if self.levels:
            return value in self.levels
        if not isinstance(value, Fraction):
            return True
        if self.min is not None and value < self.min:
            return False
        if self.max is not None and value > self.max:
            return False
        return self.type == "number" or value.denominator == 1


Contract = Mapping[str, Column]


class Part(Struct, frozen=True):
    """One fully crossed block of the grid."""

    levels: Mapping[str, tuple[Value, ...]]  # a column not named here takes all its values
    total: int | None

    def sizes(self, cells: Names, contract: Contract) -> list[int]:
        """Return how many values each column of `cells` takes here, with 0 for unknown."""
        sizes = []
        for name in cells:
            if name in self.levels:
                sizes.append(len(self.levels[name]))
            else:
                sizes.append(contract[name].size() or 0)
        return sizes


class Design(Struct, frozen=True):
    """The rows that are planned."""

    total: int  # the least, if `total` is a range
    cells: Names
    rows_per_cell: int
    unique: Names
    parts: Mapping[str, Part]
    most: int | None = None  # the upper end of a range

    @property
    def planned(self) -> str:
        """The planned number of rows in words, such as "200" or "180 to 220"."""
        return f"{self.total:,} to {self.most:,}" if self.most else f"{self.total:,}"

    def allows(self, rows: int) -> bool:
        """Return True if this is a planned number of rows."""
        return self.total <= rows <= (self.most or self.total)


# That of a plan which reads no tables.
NO_DESIGN = Design(total=0, cells=(), rows_per_cell=1, unique=(), parts={})


class Looks(Struct, frozen=True):
    """The numbers of rows at which the result may be seen early, and how alpha is spent."""

    at: tuple[int, ...]
    spending: Spending


class Status(Struct, frozen=True):
    """The column that says how each row went, and what each status means for the outcome."""

    column: str
    outcome: str
    measured: Names
    imputed: Mapping[str, Fraction]
    missing: Names

    def policies(self) -> list[tuple[str, StatusPolicy]]:
        """Return each status with the way in which it is treated."""
        policies: list[tuple[str, StatusPolicy]] = []
        for name in self.measured:
            policies.append((name, "measured"))
        for name in self.imputed:
            policies.append((name, "imputed"))
        for name in self.missing:
            policies.append((name, "missing"))
        return policies


class Rule(Struct, frozen=True):
    """A derived column or an exclusion. Its summaries run over the rows that agree in `per`."""

    expression: Expression
    per: Names


class Rerun(Struct, frozen=True):
    """When an attempt counts as failed, so that a later one replaces it."""

    when: Expression
    per: Names
    attempt: str
    attempts: int | None = None  # the most, where `attempt` only orders them; else it is 1 or 2
