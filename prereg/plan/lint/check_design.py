"""Checks that the totals of a design are what its levels multiply to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations

from prereg.model.patterns import PLACEHOLDER
from prereg.model.problems import Problem
from prereg.plan.spec.data_schema import Part
from prereg.plan.spec.schema import Plan

_CORRECT = "correct the total or the levels"


def check_totals(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each total, of a part or of the design, that the grid does not give."""
    design = plan.design
    all_rows = 0
    products = []
    for name, part in design.parts.items():
        sizes = [*part.sizes(design.cells, plan.contract), design.rows_per_cell]
        rows = math.prod(sizes)
        if part.total and part.total != rows:
            message = f"part {name!r} makes {rows:,} rows, not {part.total:,}"
            key = ("design", "parts", name, "total")
            yield plan.problem("total-mismatch", key, message, _CORRECT)
        all_rows += rows
        products.append(" x ".join(str(size) for size in sizes if size > 1) or "1")
    if design.parts and not design.allows(all_rows):
        arithmetic = " + ".join(products)
        message = f"the design makes {arithmetic} = {all_rows:,} rows, not {design.planned}"
        yield plan.problem("total-mismatch", ("design", "total"), message, _CORRECT)


def check_parts_apart(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each two parts that share a cell."""
    parts = plan.design.parts
    for first, second in combinations(parts, 2):
        if _overlap(parts[first], parts[second]):
            message = f"parts {first!r} and {second!r} share cells, which the total counts twice"
            key = ("design", "parts", second)
            yield plan.problem("parts-overlap", key, message, "give each cell to one part")


def _overlap(first: Part, second: Part) -> bool:
    for name in first.levels.keys() & second.levels.keys():
        if set(first.levels[name]).isdisjoint(second.levels[name]):
            return False
    return True


def check_path_columns(plan: Plan) -> Iterator[Problem]:
    """Yield an error for each name in braces in `files` that cannot become a column."""
    declared = plan.source.table.get("columns")
    for name in PLACEHOLDER.findall("/".join(plan.files)):
        if name in plan.hidden_columns:
            message = f"`files` takes {name} from a path, where the blinding cannot hide it"
            hint = "write that column into the tables"
        elif not isinstance(declared, dict) or name not in declared:
            message = f"`files` has {{{name}}}, which is no column of the plan"
            hint = "declare it in [plan.columns], or write * in its place"
        else:
            continue
        yield plan.problem("design-impossible", ("files",), message, hint)
