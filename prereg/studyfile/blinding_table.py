"""Parses the [blinding] table of a study file."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from prereg.model.blinding import BlindedColumn, Blinding
from prereg.model.public_keys import AGE_KEY_TYPES
from prereg.studyfile.fields import Fields
from prereg.studyfile.key_text import public_keys

MAX_CUSTODIANS = 16  # SLIP-39 makes no more shares than this.


def parse_blinding(fields: Fields) -> Blinding:
    """Return what the table declares, or raise ValueError with a sentence that names the key."""
    columns = [_column(fields)]
    for further in fields.tables("also"):
        columns.append(_column(further))
        further.refuse_unknown()
    custodians = [_recipient(fields, "custodians", text) for text in fields.texts("custodians")]
    operator = fields.get("operator", str, "")
    # With several custodians, the user must say how many are needed.
    default_threshold = None if len(custodians) > 1 else len(custodians)
    blinding = Blinding(
        columns=tuple(columns),
        within=fields.texts("within"),
        unit=fields.get("unit", str, ""),
        custodians=tuple(custodians),
        threshold=fields.get("threshold", int, default_threshold),
        operator=_recipient(fields, "operator", operator) if operator else "",
        leak_patterns=fields.texts("leak_patterns"),
        leak_exclude=fields.texts("leak_exclude"),
        leak_exclude_columns=fields.texts("leak_exclude_columns"),
        hide=fields.texts("hide"),
    )
    fields.refuse_unknown()
    _check_column_names(fields, blinding)
    _check_custodians(fields, blinding)
    for pattern in blinding.leak_patterns:
        _check_leak_pattern(fields, pattern)
    return blinding


def _column(fields: Fields) -> BlindedColumn:
    # The conditions are a list of names, or a table that gives each name its attributes.
    if isinstance(fields.raw.get("conditions"), dict):
        conditions = tuple(fields.raw["conditions"])
        attributes = _attributes(fields)
    else:
        conditions = fields.texts("conditions", required=True)
        attributes = {}
    codes = fields.texts("codes")
    per = fields.get("per", str, "")
    strata = fields.texts("strata")
    if len(conditions) < 2:
        raise fields.wrong("conditions", "must name at least two conditions")
    if codes and len(codes) != len(conditions):
        why = f"must hold one code for each of the {len(conditions)} conditions"
        raise fields.wrong("codes", why)
    if bool(per) != bool(strata):
        raise fields.wrong("per", "and `strata` go together: a column, and the list of its values")
    _refuse_repeats(fields, "conditions", conditions)
    _refuse_repeats(fields, "codes", [*conditions, *codes])
    _refuse_repeats(fields, "strata", strata)
    column = fields.get("column", str)
    if not column.strip():
        raise fields.wrong("column", "is empty")
    return BlindedColumn(
        column=column,
        conditions=conditions,
        attributes=attributes,
        codes=codes,
        per=per,
        strata=strata,
    )


def _attributes(fields: Fields) -> dict[str, dict[str, str]]:
    """Return for each attribute its value in each condition."""
    conditions = fields.table("conditions")
    attributes: dict[str, dict[str, str]] = {}
    for condition in conditions.raw:
        for attribute, value in conditions.text_table(condition).items():
            attributes.setdefault(attribute, {})[condition] = value
    for attribute, values in attributes.items():
        if len(values) < len(conditions.raw):
            raise fields.wrong("conditions", f"must give `{attribute}` for every condition")
    return attributes


def _recipient(fields: Fields, key: str, text: str) -> str:
    """Return the one public key in a text, which must be of a kind that age can encrypt to."""
    keys = public_keys(text)
    if len(keys) != 1 or not keys[0].startswith(AGE_KEY_TYPES):
        raise fields.wrong(
            key, "takes whole ssh-ed25519 or ssh-rsa public keys; age cannot encrypt to other kinds"
        )
    return keys[0]


def _check_column_names(fields: Fields, blinding: Blinding) -> None:
    """Refuse a column that is blinded twice, or that is blinded and must also stay visible."""
    hidden = []
    visible = {*blinding.within, blinding.unit}
    for blinded in blinding.columns:
        hidden += [blinded.column, *blinded.attributes]
        visible.add(blinded.per)
    visible.discard("")
    why = "is blinded, so no other key here can name it"
    _refuse_repeats(fields, "column", [*hidden, *sorted(visible)], why)
    strata = sorted({blinded.per for blinded in blinding.columns} - {""})
    why = "is listed twice, is blinded already, or is the `per` of a blinded column"
    _refuse_repeats(fields, "hide", [*hidden, *strata, *blinding.hide], why)


def _check_custodians(fields: Fields, blinding: Blinding) -> None:
    count = len(blinding.custodians)
    if len(set(blinding.custodians)) < count or count > MAX_CUSTODIANS:
        raise fields.wrong("custodians", f"must list different keys, {MAX_CUSTODIANS} at most")
    lowest = 1 if count else 0
    if not lowest <= blinding.threshold <= count:
        why = f"must lie between 1 and the number of `custodians`, {count}"
        raise fields.wrong("threshold", why)


def _check_leak_pattern(fields: Fields, pattern: str) -> None:
    try:
        matches_empty_text = re.search(pattern, "")
    except (re.error, RecursionError, OverflowError) as error:
        why = f"holds {pattern!r}, no regular expression: {error}"
        raise fields.wrong("leak_patterns", why) from None
    if matches_empty_text:
        raise fields.wrong("leak_patterns", f"holds {pattern!r}, which matches even empty text")


def _refuse_repeats(
    fields: Fields, key: str, names: Sequence[str], why: str = "appears twice"
) -> None:
    """Refuse names that are the same apart from letter case or Unicode form, and untidy ones."""
    seen = set()
    for name in names:
        if not name or name != name.strip():
            raise fields.wrong(key, f"holds {name!r}, which is empty or has spaces around it")
        folded = unicodedata.normalize("NFKC", name).casefold()
        if folded in seen:
            raise fields.wrong(key, f"holds {name!r}, which {why}")
        seen.add(folded)
