"""The public half of blinding: what the study file says about it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple


class BlindedColumn(NamedTuple):
    column: str
    conditions: tuple[str, ...]
    attributes: Mapping[
        str, Mapping[str, str]
    ]  # attribute -> condition -> value; each becomes a column
    codes: tuple[str, ...]  # fixed code names; empty means drawn at random
    per: str  # the column whose every value has a mapping of its own; "" for one mapping
    strata: tuple[str, ...]  # the values of `per`


class Blinding(NamedTuple):
    columns: tuple[BlindedColumn, ...]
    within: tuple[
        str, ...
    ] = ()  # dummy labels are shuffled inside the groups that these columns form
    unit: str = (
        ""  # rows that share this column's value were assigned together and keep one dummy label
    )
    custodians: tuple[str, ...] = ()
    threshold: int = 0
    operator: str = ""
    leak_patterns: tuple[str, ...] = ()
    leak_exclude: tuple[str, ...] = ()
    leak_exclude_columns: tuple[
        str, ...
    ] = ()  # those in which a condition's name means something else

    def design(self) -> dict[str, Any]:
        """What a drawn mapping depends on. It cannot change after the freeze; the rest can be amended."""
        return {
            "columns": {
                blinded.column: {
                    "conditions": sorted(blinded.conditions),
                    "codes": sorted(blinded.codes),
                    "per": blinded.per,
                    "strata": sorted(blinded.strata),
                }
                for blinded in self.columns
            },
            "custodians": sorted(self.custodians),
            "threshold": self.threshold,
            "operator": self.operator,
        }
