"""Plans with one model, written as a user would write them."""

import json

from tests.plan.support import csv, results


def plan_text(columns, total=100, design="", **keys):
    """Returns a plan whose columns have these TOML values, and whose H1 has these keys."""
    lines = ["[plan.columns]", *(f'"{name}" = {value}' for name, value in columns.items())]
    lines += ["[plan.design]", f"total = {total}", design, "[plan.hypotheses.H1]", 'statement = "It matters."']
    lines += [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return "\n".join(lines) + "\n"


def fitted(data, **keys):
    """Returns H1 of a model on lists by column. Texts are levels in sorted order, and None is missing."""
    columns = {}
    for name, values in data.items():
        levels = sorted({value for value in values if isinstance(value, str)})
        columns[name] = json.dumps(levels) if levels else "{ type = 'number', optional = true }"
    rows = [["" if value is None else value for value in row] for row in zip(*data.values(), strict=True)]
    return results(plan_text(columns, len(rows), **keys), csv(",".join(data), rows))["H1"]
