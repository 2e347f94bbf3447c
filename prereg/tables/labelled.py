"""Makes a table from the variables of a statistics package, which may have value labels."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prereg.tables import literals
from prereg.tables.column import Cells
from prereg.tables.names import counted
from prereg.tables.origin import Format, Origin
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Table

_NUMBER = re.compile(r"\s*[+-]?[0-9]*[.,]?[0-9]+\s*")


class Variable(NamedTuple):
    """One column. A missing value, of whatever kind, is None."""

    name: str
    values: Sequence[object]
    labels: Mapping[object, str] = {}
    description: str = ""
    levels: Sequence[str] = ()  # of a factor, in their order


class _VariablesOrigin(Origin):
    names_have_case = True

    def __init__(self, format: Format, variables: Sequence[Variable], others: Sequence[str]):
        super().__init__(format)
        self._variables = variables
        self._others = others

    def literals(self, position: int) -> list[str]:
        variable = self._variables[position]
        return [_literal(variable.labels.get(value, value)) for value in variable.values]

    def description(self, position: int) -> str:
        return self._variables[position].description

    def surroundings(self) -> Sequence[object]:
        found: list[object] = [*self._others]
        for variable in self._variables:
            found += [variable.description, *variable.labels.values(), *variable.levels]
        return list(filter(None, found))

    def for_another_layout(self, table: Table, screen: Screen) -> Table:
        """Return the table with numbers in each column that has labels for only some of them."""
        scales = []
        for part in table.parts:
            if part.codes and part.position is not None:
                variable = self._variables[part.position]
                if not set(variable.values) <= {None, *variable.labels}:
                    scales.append(part.name)
        return table.with_numbers(scales)

    def left_out(self, table: Table, screen: Screen) -> tuple[str, ...]:
        phrases = []
        if any(variable.labels or variable.description for variable in self._variables):
            phrases.append("the lists of labels and of missing-value codes")
        if self._others:
            phrases.append(counted(len(self._others), "other object"))
        return tuple(phrases)


def table_of(
    name: str, format: Format, variables: Sequence[Variable], others: Sequence[str] = ()
) -> Table:
    """Return the table, in which a cell is its value's label, or else the value.

    `others` has a text for each other object in the file.
    """
    parts = []
    for position, variable in enumerate(variables):
        texts = list(map(as_text, variable.values))
        if not variable.labels:
            parts.append(Column(variable.name, Cells(texts), position))
            continue
        labels = list(map(variable.labels.get, variable.values, texts))
        # Labels such as "10" and "20", for the codes 1 and 2, are the numbers that are meant.
        are_numbers = all(map(_NUMBER.fullmatch, variable.labels.values()))
        codes = None if are_numbers else Cells(texts)
        parts.append(Column(variable.name, Cells(labels), position, codes=codes))
    rows = len(variables[0].values) if variables else 0
    return Table(name, parts=parts, rows=rows, origin=_VariablesOrigin(format, variables, others))


def as_text(value: object) -> str:
    """Return a value's cell. A float gives its shortest exact digits."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value)


def _literal(value: object) -> str:
    if value is None:
        return literals.NULL
    if isinstance(value, int | float) and math.isfinite(value):
        return as_text(value).lower()
    return literals.of_text(as_text(value))
