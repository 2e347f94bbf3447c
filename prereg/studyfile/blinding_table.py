"""Parses the [blinding] table of a study file."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from prereg.model.blinding import BlindedColumn, Blinding
from prereg.model.public_keys import can_receive
from prereg.studyfile.fields import Fields
from prereg.studyfile.key_text import public_keys

MAX_CUSTODIANS = 16  # the most shares that SLIP-39 makes


def parse_blinding(fields: Fields) -> Blinding:
    columns = [_column(fields)]
    for further in fields.tables("also"):
        columns.append(_column(further))
        further.refuse_unknown()
    custodians = tuple(
        _recipient(fields, "custodians", text) for text in fields.texts("custodians")
    )
    operator = fields.get("operator", str, "")
    blinding = Blinding(
        tuple(columns),
        fields.texts("within"),
        fields.get("unit", str, ""),
        custodians,
        fields.get("threshold", int, None if len(custodians) > 1 else len(custodians)),
        operator and _recipient(fields, "operator", operator),
        fields.texts("leak_patterns"),
        fields.texts("leak_exclude"),
        fields.texts("leak_exclude_columns"),
    )
    fields.refuse_unknown()
    hidden = [name for blinded in columns for name in (blinded.column, *blinded.attributes)]
    visible = {*blinding.within, blinding.unit, *(blinded.per for blinded in columns)} - {""}
    _refuse_repeats(
        fields, "column", [*hidden, *visible], "is blinded, so no other key here can name it"
    )
    if len(set(custodians)) < len(custodians) or len(custodians) > MAX_CUSTODIANS:
        raise fields.wrong("custodians", f"must list different keys, {MAX_CUSTODIANS} at most")
    if not min(1, len(custodians)) <= blinding.threshold <= len(custodians):
        raise fields.wrong(
            "threshold", f"must lie between 1 and the number of `custodians`, {len(custodians)}"
        )
    for pattern in blinding.leak_patterns:
        try:
            if re.search(pattern, ""):
                raise fields.wrong(
                    "leak_patterns", f"holds {pattern!r}, which matches even empty text"
                )
        except (re.error, RecursionError, OverflowError) as error:
            raise fields.wrong(
                "leak_patterns", f"holds {pattern!r}, no regular expression: {error}"
            ) from None
    return blinding


def _column(fields: Fields) -> BlindedColumn:
    attributes: dict[str, dict[str, str]] = {}
    if isinstance(fields.raw.get("conditions"), dict):
        table = fields.table("conditions")
        conditions = tuple(table.raw)
        for condition in conditions:
            for attribute, value in table.text_table(condition).items():
                attributes.setdefault(attribute, {})[condition] = value
        for attribute, values in attributes.items():
            if len(values) < len(conditions):
                raise fields.wrong("conditions", f"must give `{attribute}` for every condition")
    else:
        conditions = fields.texts("conditions", required=True)
    codes, per, strata = fields.texts("codes"), fields.get("per", str, ""), fields.texts("strata")
    if len(conditions) < 2:
        raise fields.wrong("conditions", "must name at least two conditions")
    if codes and len(codes) != len(conditions):
        raise fields.wrong(
            "codes", f"must hold one code for each of the {len(conditions)} conditions"
        )
    if bool(per) != bool(strata):
        raise fields.wrong("per", "and `strata` go together: a column, and the list of its values")
    _refuse_repeats(fields, "conditions", conditions)
    _refuse_repeats(fields, "codes", [*conditions, *codes])
    _refuse_repeats(fields, "strata", strata)
    column = fields.get("column", str)
    if not column.strip():
        raise fields.wrong("column", "is empty")
    return BlindedColumn(column, conditions, attributes, codes, per, strata)


def _refuse_repeats(
    fields: Fields, key: str, names: Sequence[str], why: str = "appears twice"
) -> None:
    seen = set()
    for name in names:
        if not name or name != name.strip():
            raise fields.wrong(key, f"holds {name!r}, which is empty or has spaces around it")
        if (folded := unicodedata.normalize("NFKC", name).casefold()) in seen:
            raise fields.wrong(key, f"holds {name!r}, which {why}")
        seen.add(folded)


def _recipient(fields: Fields, key: str, text: str) -> str:
    keys = public_keys(text)
    if len(keys) != 1 or not can_receive(keys[0]):
        raise fields.wrong(
            key, "takes whole ssh-ed25519 or ssh-rsa public keys; age cannot encrypt to other kinds"
        )
    return keys[0]
