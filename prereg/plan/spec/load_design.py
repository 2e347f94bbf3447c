"""Loads [plan.design] and [plan.looks]: what rows are planned, and when they may be seen."""

from __future__ import annotations

import math
from typing import get_args

from prereg.plan.spec.data_schema import MAX_ROWS, Contract, Design, Looks, Part, Spending
from prereg.plan.spec.expression import Names
from prereg.plan.spec.load_columns import load_allowed_levels, with_outer_columns
from prereg.plan.spec.plan_keys import Keys

_MOST_LOOKS = 50


def load_design(keys: Keys, contract: Contract) -> Design:
    """Return the design. One with cells and no parts gets a single part, named "all"."""
    least, most = _load_total(keys)
    cells = keys.names("cells", contract)
    rows_per_cell = keys.whole("rows_per_cell", 1, MAX_ROWS, default=1) if cells else 1
    unique = _load_unique(keys, contract, cells, rows_per_cell)
    for name in (*cells, *unique):
        if contract[name].optional:
            key = "cells" if name in cells else "unique"
            raise keys.wrong(key, f"names {name!r}, which may not be optional")

    for name in cells:
        if not set(contract[name].inside) <= set(cells):
            raise keys.wrong("cells", f"names {name!r}, and so needs the columns of its `inside`")

    parts = _load_parts(keys, contract, cells) if cells else {}
    design = Design(
        total=least,
        most=most if most > least else None,
        cells=cells,
        rows_per_cell=rows_per_cell,
        unique=unique,
        parts=parts,
    )
    _require_countable_grid(keys, design, contract)
    keys.refuse_unknown()
    return design


def _load_total(keys: Keys) -> tuple[int, int]:
    """Return the least and the most rows that are planned."""
    if not isinstance(keys.raw.get("total"), dict):
        total = keys.whole("total", 1, MAX_ROWS)
        return total, total
    ends = keys.table("total")
    least = ends.whole("min", 1, MAX_ROWS)
    most = ends.whole("max", least, MAX_ROWS)
    ends.refuse_unknown()
    return least, most


def load_looks(keys: Keys, design: Design) -> Looks:
    """Return the interim looks. The final look needs no entry, but may be listed too."""
    at = keys.get("at", list, None)
    are_whole = all(type(count) is int and count > 1 for count in at)
    if not are_whole or at != sorted(set(at)) or len(at) > _MOST_LOOKS:
        why = f"must list up to {_MOST_LOOKS} numbers of rows in rising order, as in [100, 200]"
        raise keys.wrong("at", why)
    interim = [count for count in at if count < design.total]
    final = at[len(interim) :]
    if not interim or len(final) > 1 or not all(map(design.allows, final)):
        raise keys.wrong("at", f"must list looks before the planned {design.planned} rows are in")
    spending: Spending = keys.choice("spending", get_args(Spending))
    keys.refuse_unknown()
    return Looks(tuple(interim), spending)


def _load_unique(keys: Keys, contract: Contract, cells: Names, rows_per_cell: int) -> Names:
    unique = with_outer_columns(keys.names("unique", contract), contract)
    if rows_per_cell == 1:
        return unique or cells
    if unique and set(unique) <= set(cells):
        raise keys.wrong("unique", "must name a column that tells the rows of one cell apart")
    return unique


def _load_parts(keys: Keys, contract: Contract, cells: Names) -> dict[str, Part]:
    parts = {}
    for name, part in keys.named_tables("parts").items():
        table = part.table("levels")
        levels = {}
        for column in cells:
            if table.has(column):
                levels[column] = load_allowed_levels(table, column, contract[column])
        parts[name] = Part(levels, part.whole("total", 1, MAX_ROWS, default=0) or None)
        table.refuse_unknown()
        part.refuse_unknown()
    return parts or {"all": Part({}, None)}


def _require_countable_grid(keys: Keys, design: Design, contract: Contract) -> None:
    rows = 0
    for part in design.parts.values():
        sizes = part.sizes(design.cells, contract)
        if 0 in sizes:
            name = design.cells[sizes.index(0)]
            raise keys.wrong(
                "cells",
                f"names {name!r}, which needs `levels`, a `count`, or integer `min` and `max`",
            )
        rows += math.prod(sizes) * design.rows_per_cell
    if rows > MAX_ROWS:
        raise keys.wrong("cells", f"make a grid of more than {MAX_ROWS:,} rows")
