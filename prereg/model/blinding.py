"""The public half of blinding: what the study file says about it."""

from collections.abc import Mapping
from typing import NamedTuple, TypedDict

# What `mask` writes, as regular expressions. Both are encrypted, so neither is searched for names.
ROW_CODE = r"R[0-9a-f]{32}"  # stands for the condition of one row or unit
HIDDEN_CELL = r"[NT](?:[0-9a-f]{16}){4,}"  # stands for a number, or for any other cell


class BlindedColumn(NamedTuple):
    column: str
    conditions: tuple[str, ...]
    # For each attribute, its value in each condition. Each attribute becomes a column.
    attributes: Mapping[str, Mapping[str, str]]
    codes: tuple[str, ...]  # fixed code names; empty means drawn at random
    per: str  # the column whose every value has a mapping of its own; "" for one mapping
    strata: tuple[str, ...]  # the values of `per`


class ColumnDesign(TypedDict):
    conditions: list[str]
    codes: list[str]
    per: str
    strata: list[str]


class BlindingDesign(TypedDict):
    """What a drawn mapping depends on, in the form in which the ledger holds it."""

    columns: dict[str, ColumnDesign]
    custodians: list[str]
    threshold: int
    operator: str


class Blinding(NamedTuple):
    columns: tuple[BlindedColumn, ...]
    # Dummy labels are balanced inside the groups that these columns form.
    within: tuple[str, ...] = ()
    # Rows that share this column's value were assigned together, and share a code.
    unit: str = ""
    custodians: tuple[str, ...] = ()
    threshold: int = 0
    operator: str = ""
    leak_patterns: tuple[str, ...] = ()
    leak_exclude: tuple[str, ...] = ()
    # In these columns a condition's name means something else.
    leak_exclude_columns: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()  # `mask` hides these columns from the first row on

    @property
    def hidden_columns(self) -> list[str]:
        """Return the blinded columns and their attributes."""
        names = []
        for blinded in self.columns:
            names += [blinded.column, *blinded.attributes]
        return names

    @property
    def grouping_columns(self) -> list[str]:
        """Return the columns that say which rows were assigned together, or side by side."""
        names = [self.unit, *self.within]
        for blinded in self.columns:
            names.append(blinded.per)
        return [name for name in dict.fromkeys(names) if name]

    def design(self) -> BlindingDesign:
        """Return the part that cannot change after the freeze. The rest can be amended."""
        columns = {}
        for blinded in self.columns:
            columns[blinded.column] = ColumnDesign(
                conditions=sorted(blinded.conditions),
                codes=sorted(blinded.codes),
                per=blinded.per,
                strata=sorted(blinded.strata),
            )
        return BlindingDesign(
            columns=columns,
            custodians=sorted(self.custodians),
            threshold=self.threshold,
            operator=self.operator,
        )
