"""Loads [plan.design], which says what rows are planned."""

from __future__ import annotations

import math

from prereg.plan.spec.data_schema import MAX_ROWS, Contract, Design, Part
from prereg.plan.spec.expression import Names
from prereg.plan.spec.load_columns import load_allowed_levels
from prereg.plan.spec.plan_keys import Keys


def load_design(keys: Keys, contract: Contract) -> Design:
    """Return the design. One with cells and no parts gets a single part, named "all"."""
    total = keys.whole("total", 1, MAX_ROWS)
    cells = keys.names("cells", contract)
    rows_per_cell = keys.whole("rows_per_cell", 1, MAX_ROWS, default=1) if cells else 1
    unique = _load_unique(keys, contract, cells, rows_per_cell)
    for name in (*cells, *unique):
        if contract[name].optional:
            key = "cells" if name in cells else "unique"
            raise keys.wrong(key, f"names {name!r}, which may not be optional")

    parts = _load_parts(keys, contract, cells) if cells else {}
    design = Design(
        total=total, cells=cells, rows_per_cell=rows_per_cell, unique=unique, parts=parts
    )
    _require_countable_grid(keys, design, contract)
    keys.refuse_unknown()
    return design


def _load_unique(keys: Keys, contract: Contract, cells: Names, rows_per_cell: int) -> Names:
    unique = keys.names("unique", contract)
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
