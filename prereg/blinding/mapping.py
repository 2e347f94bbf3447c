"""The secret of a blinded study: which code stands for which condition."""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import msgspec

from prereg.blinding.ciphers import RowCodes, is_row_code
from prereg.model.blinding import BlindedColumn, Blinding
from prereg.model.errors import UsageError, VaultError
from prereg.model.ledger import Digest

T = TypeVar("T")

# These spell no word, and no spreadsheet takes X and five of them for a date.
_ALPHABET = "BCDFGHJKMNPQRSTVWZ23456789"
_RANDOM_CHARACTERS = 5


class Key(NamedTuple):
    """What the codes of a study mean."""

    # Each shared code's condition, by column and stratum. Without strata, the only stratum is "".
    columns: Mapping[str, Mapping[str, Mapping[str, str]]]
    secret: str  # from which the keys of row codes and hidden cells are derived
    coded_by_row: tuple[str, ...]  # the columns in which each row gets a code of its own

    def __repr__(self) -> str:
        return "Key(hidden)"  # so that no traceback or log shows it

    def codes(self) -> dict[str, list[str]]:
        """Return each column's shared codes, sorted, which tells nothing about the conditions."""
        codes = {}
        for column, strata in self.columns.items():
            any_stratum = next(iter(strata.values()))  # all have the same codes
            codes[column] = sorted(any_stratum)
        return codes

    def condition(self, code: str, *, stratum: str = "", column: str = "") -> str:
        """Return the condition of a code. `column` is needed only if several are blinded."""
        column = self._only_column(column)
        if is_row_code(code):
            (condition,) = self.row_codes(column).read([code])
            if condition:
                return condition
        return _look_up(_look_up(self.columns[column], stratum, "stratum"), code, "code")

    def code(
        self, condition: str, *, stratum: str = "", column: str = "", unit: object = ""
    ) -> str:
        """Return a code for a condition. `column` is needed only if several are blinded.

        Each call gives a new code, unless it names the same `unit` again, or the study file
        lists the `codes` that all rows share.
        """
        column = self._only_column(column)
        condition_of_code = _look_up(self.columns[column], stratum, "stratum")
        code_of_condition = {name: code for code, name in condition_of_code.items()}
        shared_code = _look_up(code_of_condition, condition, "condition")
        if column not in self.coded_by_row:
            return shared_code
        identity = secrets.token_bytes() if unit == "" else repr((str(unit), stratum)).encode()
        return self.row_codes(column).code_of(identity, condition)

    def row_codes(self, column: str) -> RowCodes:
        """Return what writes and reads the codes of single rows in a column."""
        any_stratum = next(iter(self.columns[column].values()))
        return RowCodes(self.secret, column, any_stratum.values())

    def as_json(self) -> bytes:
        """Return one line that `read_key` reads."""
        return msgspec.json.encode(_MappingFile(self.columns, self.secret, self.coded_by_row))

    def _only_column(self, column: str) -> str:
        if not column and len(self.columns) == 1:
            (column,) = self.columns
        _look_up(self.columns, column, "column")
        return column


class _MappingFile(msgspec.Struct):
    """The part of a mapping file that is read back."""

    table: Mapping[str, Mapping[str, Mapping[str, str]]]
    salt: Digest
    coded_by_row: tuple[str, ...] = ()  # a mapping of format 1 has only shared codes


def _look_up(choices: Mapping[str, T], name: str, kind: str) -> T:
    if name not in choices:
        raise UsageError(
            f"{name!r} is not a {kind} of this mapping", f"use one of {sorted(choices)}"
        )
    return choices[name]


def draw(study: str, blinding: Blinding) -> bytes:
    """Return a new, random mapping file.

    The file holds its own salt, so its plain SHA-256 is the commitment.
    """
    content = {
        "prereg_mapping": 2,
        "coded_by_row": [blinded.column for blinded in blinding.columns if not blinded.codes],
        "salt": secrets.token_hex(32),
        "study": study,
        "table": {blinded.column: _draw_column(blinded) for blinded in blinding.columns},
    }
    text = json.dumps(content, sort_keys=True, indent=1, ensure_ascii=False)
    return (text + "\n").encode()


def _draw_column(blinded: BlindedColumn) -> dict[str, dict[str, str]]:
    """Return each code's condition, drawn anew for each stratum."""
    codes = _draw_codes(blinded)
    strata = {}
    for stratum in blinded.strata or ("",):
        conditions = secrets.SystemRandom().sample(blinded.conditions, len(blinded.conditions))
        strata[stratum] = dict(zip(codes, conditions, strict=True))
    return strata


def _draw_codes(blinded: BlindedColumn) -> list[str]:
    """Return the study's own codes, or else random ones that are no condition's name, sorted."""
    names = {condition.upper() for condition in blinded.conditions}
    codes = set(blinded.codes)
    while len(codes) < len(blinded.conditions):
        code = "X" + "".join(secrets.choice(_ALPHABET) for _ in range(_RANDOM_CHARACTERS))
        if code not in names:
            codes.add(code)
    return sorted(codes)


def read_key(mapping_file: bytes) -> Key:
    """Return the key that a mapping file holds, or raise VaultError if it is malformed."""
    try:
        content = msgspec.json.decode(mapping_file, type=_MappingFile)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise VaultError("the mapping is malformed", "prereg did not write it") from None
    return Key(content.table, content.salt, content.coded_by_row)
