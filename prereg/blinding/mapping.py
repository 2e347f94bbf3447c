"""The secret: which code stands for which condition."""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from prereg.model.blinding import BlindedColumn, Blinding
from prereg.model.errors import UsageError, VaultError

T = TypeVar("T")
_ALPHABET = "BCDFGHJKMNPQRSTVWZ23456789"  # spells no word, and no spreadsheet takes X plus five of them for a date


class Key(NamedTuple):
    """For each column and stratum ("" if there are none), each code's condition."""

    columns: Mapping[str, Mapping[str, Mapping[str, str]]]

    def __repr__(self) -> str:
        return "Key(hidden)"  # so that no traceback or log shows it

    def codes(self) -> dict[str, list[str]]:
        return {
            column: sorted(next(iter(strata.values()))) for column, strata in self.columns.items()
        }

    def condition(self, code: str, *, stratum: str = "", column: str = "") -> str:
        return _look_up(self._pairs(column, stratum), code, "code")

    def code(self, condition: str, *, stratum: str = "", column: str = "") -> str:
        return _look_up(
            {name: code for code, name in self._pairs(column, stratum).items()},
            condition,
            "condition",
        )

    def _pairs(self, column: str, stratum: str) -> Mapping[str, str]:
        only = next(iter(self.columns)) if len(self.columns) == 1 else ""
        return _look_up(_look_up(self.columns, column or only, "column"), stratum, "stratum")


def _look_up(choices: Mapping[str, T], name: str, kind: str) -> T:
    if name not in choices:
        raise UsageError(
            f"{name!r} is not a {kind} of this mapping", f"use one of {sorted(choices)}"
        )
    return choices[name]


def draw(study: str, blinding: Blinding) -> bytes:
    """A new mapping file. It holds its own salt, so its plain SHA-256 is the commitment."""
    columns = {blinded.column: _draw_column(blinded) for blinded in blinding.columns}
    content = {"prereg_mapping": 1, "salt": secrets.token_hex(32), "study": study, "table": columns}
    return (json.dumps(content, sort_keys=True, indent=1, ensure_ascii=False) + "\n").encode()


def _draw_column(blinded: BlindedColumn) -> dict[str, dict[str, str]]:
    codes, count = set(blinded.codes), len(blinded.conditions)
    while len(codes) < count:
        code = "X" + "".join(secrets.choice(_ALPHABET) for _ in range(5))
        codes |= {code} - {condition.upper() for condition in blinded.conditions}
    shuffled = secrets.SystemRandom().sample
    return {
        stratum: dict(zip(sorted(codes), shuffled(blinded.conditions, count), strict=True))
        for stratum in blinded.strata or ("",)
    }


def read_key(mapping_file: bytes) -> Key:
    try:
        table = json.loads(mapping_file)["table"]
        return Key(
            {
                column: {name: dict(pairs) for name, pairs in strata.items()}
                for column, strata in table.items()
            }
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise VaultError("the mapping is malformed", "prereg did not write it") from None
