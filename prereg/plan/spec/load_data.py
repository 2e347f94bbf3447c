"""Loads what the plan says about the data: columns, design and status policy."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Mapping
from fractions import Fraction

from prereg.model.blinding import Blinding
from prereg.plan.spec.expression import NUMBER, TEXT, Value
from prereg.plan.spec.schema import MAX_ROWS, Column, Design, Part, Status, show
from prereg.plan.spec.section import Keys
from prereg.tables.table import fold

TYPES = ("text", "number", "integer", "boolean")


def load_contract(plan: Keys, blinding: Blinding | None) -> dict[str, Column]:
    table = plan.table("columns", required=True)
    known = {}
    for blinded in blinding.columns if blinding else ():
        known[blinded.column] = blinded.conditions
        known.update(
            {
                name: tuple(dict.fromkeys(values.values()))
                for name, values in blinded.attributes.items()
            }
        )
    names = list(dict.fromkeys([*table.raw, *known]))
    contract: dict[str, Column] = {}
    for name in names:
        written = table.raw.get(name, {})
        if isinstance(written, str | list):
            written = {"type" if isinstance(written, str) else "levels": written}
        if not isinstance(written, dict):
            raise table.wrong(
                name, f"must be a type ({', '.join(TYPES)}), a list of levels, or a table"
            )
        if not name.strip() or "`" in name or fold(name) in map(fold, contract):
            raise table.wrong(
                name,
                "is empty, holds a backtick, or differs from another column only in letter case",
            )
        if name in known and "levels" not in written:
            written = {"levels": list(known[name]), **written}
        contract[name] = _column(
            Keys(written, (*table.path, name)), [other for other in names if other != name]
        )
        if any(
            not contract[name].allows(level(table, name, text, contract[name].kind))
            for text in known.get(name, ())
        ):
            raise table.wrong(
                name, "lacks a level that [blinding] gives it; leave its levels to [blinding]"
            )
    if not contract:
        raise plan.wrong(
            "columns", 'is empty; declare each column that the plan uses, as in score = "number"'
        )
    return contract


def _column(keys: Keys, others: list[str]) -> Column:
    listed = keys.get("levels", list, [])
    numeric = (listed and not isinstance(listed[0], str)) or "min" in keys.raw or "max" in keys.raw
    column = Column(keys.choice("type", TYPES, "number" if numeric else "text"))
    if column.kind == NUMBER:
        column = column._replace(min=keys.number("min"), max=keys.number("max"))
        if column.min is not None and column.max is not None and column.min > column.max:
            raise keys.wrong("min", "is above `max`")
        for key, bound in (("min", column.min), ("max", column.max)):
            if bound is not None and not column.allows(bound):
                raise keys.wrong(key, "must be a whole number")
    if "levels" in keys.raw:
        column = column._replace(levels=allowed_levels(keys, "levels", column))
    elif column.type != "boolean":
        column = column._replace(count=keys.whole("count", 1, MAX_ROWS, 0) or None)
    column = column._replace(
        optional=keys.get("optional", bool, False), per=keys.names("per", others)
    )
    keys.refuse_unknown()
    return column


def level(keys: Keys, key: str, written: object, kind: str) -> Value:
    if kind == NUMBER:
        return keys.exact(key, written)
    if kind == TEXT and isinstance(written, str) and written.strip():
        return unicodedata.normalize("NFC", written.strip())
    if kind != TEXT and (isinstance(written, bool) or written in ("true", "false")):
        return written in (True, "true")
    raise keys.wrong(key, f"holds {written!r}, which is no value of a {kind} column")


def levels(keys: Keys, key: str, kind: str) -> tuple[Value, ...]:
    """A list of levels, or a range of whole numbers."""
    if isinstance(keys.raw.get(key), dict) and kind == NUMBER:
        span = keys.table(key)
        first = span.whole("min", -(10**18), 10**18)
        last = span.whole("max", first, first + 100_000)
        span.refuse_unknown()
        return tuple(map(Fraction, range(first, last + 1)))
    found = tuple(level(keys, key, written, kind) for written in keys.get(key, list))
    if not found or len(set(found)) < len(found):
        raise keys.wrong(key, "must list at least one level, and none twice")
    return found


def allowed_levels(keys: Keys, key: str, column: Column) -> tuple[Value, ...]:
    found = levels(keys, key, column.kind)
    for value in found:
        if not column.allows(value):
            raise keys.wrong(
                key, f"holds {show(value)}, which the column's own levels, type or range rule out"
            )
    return found


def load_design(keys: Keys, contract: Mapping[str, Column]) -> Design:
    total = keys.whole("total", 1, MAX_ROWS)
    cells = keys.names("cells", contract)
    rows_per_cell = keys.whole("rows_per_cell", 1, MAX_ROWS, 1) if cells else 1
    unique = keys.names("unique", contract) or (cells if rows_per_cell == 1 else ())
    if rows_per_cell > 1 and unique and set(unique) <= set(cells):
        raise keys.wrong("unique", "must name a column that tells the rows of one cell apart")
    for name in (*cells, *unique):
        if contract[name].optional:
            raise keys.wrong(
                "cells" if name in cells else "unique", f"names {name!r}, which may not be optional"
            )
    parts = {}
    for name, part in keys.each("parts").items() if cells else ():
        table = part.table("levels")
        chosen = {
            column: allowed_levels(table, column, contract[column])
            for column in cells
            if table.has(column)
        }
        parts[name] = Part(chosen, part.whole("total", 1, MAX_ROWS, 0) or None)
        table.refuse_unknown()
        part.refuse_unknown()
    parts = parts or ({"all": Part({}, None)} if cells else {})
    sizes = [part.sizes(cells, contract) for part in parts.values()]
    for name in (
        name for found in sizes for name, size in zip(cells, found, strict=True) if not size
    ):
        raise keys.wrong(
            "cells", f"names {name!r}, which needs `levels`, a `count`, or integer `min` and `max`"
        )
    if sum(map(math.prod, sizes)) * rows_per_cell > MAX_ROWS:
        raise keys.wrong("cells", f"make a grid of more than {MAX_ROWS:,} rows")
    keys.refuse_unknown()
    return Design(total, cells, rows_per_cell, unique, parts)


def load_status(keys: Keys, contract: Mapping[str, Column]) -> Status:
    column = keys.get("column", str)
    outcome = keys.name(
        "outcome", [name for name in contract if contract[name].kind == NUMBER], required=True
    )
    table = keys.table("imputed")
    imputed = {name: table.exact(name, value) for name, value in table.raw.items()}
    status = Status(
        column, outcome, keys.texts("measured", required=True), imputed, keys.texts("missing")
    )
    keys.refuse_unknown()
    for name, value in imputed.items():
        if not contract[outcome].allows(value):
            raise table.wrong(name, f"lies outside the range of {outcome!r}")
    named = [*status.measured, *imputed, *status.missing]
    if len(set(named)) < len(named) or any(not name or name != name.strip() for name in named):
        raise keys.wrong(
            "measured",
            "`imputed` and `missing` must name each status once, with no spaces around it",
        )
    if not column.strip() or "`" in column or fold(column) in map(fold, contract):
        raise keys.wrong("column", "must name a column of its own; leave it out of [plan.columns]")
    return status
