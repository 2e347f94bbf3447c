"""Loads the columns of the data contract, and the status policy."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from typing import get_args

from msgspec.structs import replace

from prereg.model.blinding import Blinding
from prereg.plan.spec.data_schema import MAX_ROWS, Column, ColumnType, Contract, Status
from prereg.plan.spec.expression import NUMBER, TEXT, Kind, Names, Value, show
from prereg.plan.spec.plan_keys import Keys, has_repeats
from prereg.tables.table import fold

_TYPES: tuple[ColumnType, ...] = get_args(ColumnType)
_LONGEST_RANGE = 100_000


def load_contract(plan: Keys, blinding: Blinding | None) -> dict[str, Column]:
    """Return the columns of [plan.columns], followed by those that only [blinding] declares."""
    table = plan.table("columns", required=True)
    blinded_levels = _blinded_levels(blinding)
    names = list(dict.fromkeys([*table.raw, *blinded_levels]))
    contract: dict[str, Column] = {}
    for name in names:
        written = _in_full(table, name)
        if not _is_new_name(name, contract):
            raise table.wrong(
                name,
                "is empty, holds a backtick, or differs from another column only in letter case",
            )
        if name in blinded_levels:
            written = {"levels": list(blinded_levels[name]), **written}
        others = [other for other in names if other != name]
        column = _load_column(Keys(written, (*table.path, name)), others)
        for text in blinded_levels.get(name, ()):
            if not column.allows(load_level(table, name, text, column.kind)):
                raise table.wrong(
                    name, "lacks a level that [blinding] gives it; leave its levels to [blinding]"
                )
        contract[name] = column
    for name, column in contract.items():
        if not set(with_outer_columns(column.inside, contract)) <= set(column.inside):
            raise table.wrong(name, "must list in `inside` also what those columns lie inside")
    if not contract:
        raise plan.wrong(
            "columns", 'is empty; declare each column that the plan uses, as in score = "number"'
        )
    return contract


def _blinded_levels(blinding: Blinding | None) -> dict[str, Sequence[str]]:
    """Return the values of each blinded column and of each of its attributes."""
    levels: dict[str, Sequence[str]] = {}
    if blinding:
        for blinded in blinding.columns:
            levels[blinded.column] = blinded.conditions
            for attribute, by_condition in blinded.attributes.items():
                levels[attribute] = tuple(dict.fromkeys(by_condition.values()))
    return levels


def _in_full(table: Keys, name: str) -> dict[str, object]:
    """Return a column's keys, also where it is written as a bare type or list of levels."""
    written = table.raw.get(name, {})
    if isinstance(written, str):
        return {"type": written}
    if isinstance(written, list):
        return {"levels": written}
    if isinstance(written, dict):
        return written
    raise table.wrong(name, f"must be a type ({', '.join(_TYPES)}), a list of levels, or a table")


def _is_new_name(name: str, contract: Contract) -> bool:
    is_taken = fold(name) in map(fold, contract)
    return bool(name.strip()) and "`" not in name and not is_taken


def _load_column(keys: Keys, others: list[str]) -> Column:
    column = Column(keys.choice("type", _TYPES, _implied_type(keys)))
    if column.kind == NUMBER:
        column = _with_range(keys, column)
    if "levels" in keys.raw:
        column = replace(column, levels=load_allowed_levels(keys, "levels", column))
    elif column.type != "boolean":
        column = replace(column, count=keys.whole("count", 1, MAX_ROWS, default=0) or None)
    optional = keys.get("optional", bool, False)
    per = keys.names("per", others)
    inside = keys.names("inside", others)
    missing = _load_missing_codes(keys, column)
    keys.refuse_unknown()
    return replace(
        column, optional=optional or bool(missing), per=per, inside=inside, missing=missing
    )


def _load_missing_codes(keys: Keys, column: Column) -> tuple[Value, ...]:
    """Return the codes for no value. Only in a column of numbers does a number stay one."""
    codes: list[Value] = []
    for written in keys.get("missing", list, []):
        if isinstance(written, str):
            code = load_level(keys, "missing", written, TEXT)
        elif column.kind == NUMBER:
            code = keys.exact("missing", written)
        else:
            code = show(keys.exact("missing", written))
        if code in column.levels:
            raise keys.wrong("missing", f"holds {show(code)}, which is also one of the levels")
        codes.append(code)
    return tuple(codes)


def _implied_type(keys: Keys) -> ColumnType:
    listed = keys.get("levels", list, [])
    lists_numbers = bool(listed) and not isinstance(listed[0], str)
    has_range = "min" in keys.raw or "max" in keys.raw
    return "number" if lists_numbers or has_range else "text"


def _with_range(keys: Keys, column: Column) -> Column:
    low = keys.number("min")
    high = keys.number("max")
    if low is not None and high is not None and low > high:
        raise keys.wrong("min", "is above `max`")
    for key, bound in (("min", low), ("max", high)):
        if bound is not None and not column.allows(bound):
            raise keys.wrong(key, "must be a whole number")
    return replace(column, min=low, max=high)


def load_level(keys: Keys, key: str, written: object, kind: Kind) -> Value:
    """Return what is written as a value of a column of this kind."""
    if kind == NUMBER:
        return keys.exact(key, written)
    if kind == TEXT:
        if isinstance(written, str) and written.strip():
            return unicodedata.normalize("NFC", written.strip())
    elif isinstance(written, bool):
        return written
    elif written in ("true", "false"):
        return written == "true"
    raise keys.wrong(key, f"holds {written!r}, which is no value of a {kind} column")


def load_levels(keys: Keys, key: str, kind: Kind) -> tuple[Value, ...]:
    """Return the levels under a key, which holds a list or a range of whole numbers."""
    if kind == NUMBER and isinstance(keys.raw.get(key), dict):
        span = keys.table(key)
        first = span.whole("min", -(10**18), 10**18)
        last = span.whole("max", first, first + _LONGEST_RANGE)
        span.refuse_unknown()
        return tuple(map(Fraction, range(first, last + 1)))
    levels = tuple(load_level(keys, key, written, kind) for written in keys.get(key, list))
    if not levels or has_repeats(levels):
        raise keys.wrong(key, "must list at least one level, and none twice")
    return levels


def load_allowed_levels(keys: Keys, key: str, column: Column) -> tuple[Value, ...]:
    """Return the levels under a key, all of which the column must allow."""
    levels = load_levels(keys, key, column.kind)
    for level in levels:
        if not column.allows(level):
            raise keys.wrong(
                key, f"holds {show(level)}, which the column's own levels, type or range rule out"
            )
    return levels


def with_outer_columns(names: Names, contract: Contract) -> Names:
    """Return the names, each after the columns that it lies `inside`."""
    identifying: list[str] = []
    for name in names:
        identifying += [*contract[name].inside, name]
    return tuple(dict.fromkeys(identifying))


def number_columns(contract: Contract) -> list[str]:
    """Return the names of the columns that hold numbers."""
    return [name for name, column in contract.items() if column.kind == NUMBER]


def load_status(keys: Keys, contract: Contract) -> Status:
    """Return the policy of [plan.status]."""
    column = keys.get("column", str)
    outcome = keys.name("outcome", number_columns(contract), required=True)
    table = keys.table("imputed")
    imputed = {name: table.exact(name, value) for name, value in table.raw.items()}
    measured = keys.texts("measured", required=True)
    missing = keys.texts("missing")
    keys.refuse_unknown()

    for name, value in imputed.items():
        if not contract[outcome].allows(value):
            raise table.wrong(name, f"lies outside the range of {outcome!r}")
    statuses = [*measured, *imputed, *missing]
    if has_repeats(statuses) or any(not name or name != name.strip() for name in statuses):
        raise keys.wrong(
            "measured",
            "`imputed` and `missing` must name each status once, with no spaces around it",
        )
    if not _is_new_name(column, contract):
        raise keys.wrong("column", "must name a column of its own; leave it out of [plan.columns]")
    return Status(
        column=column, outcome=outcome, measured=measured, imputed=imputed, missing=missing
    )
