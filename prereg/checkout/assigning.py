"""The assignments so far, as a table for whoever collects the data."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence

from prereg.checkout.allocating.desk import Desk, desk_of
from prereg.checkout.opening import Access
from prereg.checkout.workspace import Workspace
from prereg.model.allocation import Assignment
from prereg.model.collection import Allocation

_OWN_KEYS = Access()


def assignments_table(workspace: Workspace, access: Access = _OWN_KEYS) -> bytes:
    """Return a CSV file of the units so far. Call this outside `workspace.turn()`."""
    with desk_of(workspace, access) as desk:
        return as_csv(desk.design, all_assignments(desk)).encode()


def all_assignments(desk: Desk) -> list[Assignment]:
    """Return each unit's assignment, after drawing from the pool if that is not done yet."""
    is_new = desk.draw_pool() if desk.design.pool else False
    desk.register.catch_up()
    return [desk.answer(entry, is_new=is_new) for entry in desk.register.all()]


def as_csv(design: Allocation, assignments: Sequence[Assignment]) -> str:
    """Return a table with the columns of the unit, its strata and its arm."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    header = [design.unit, *design.strata]
    writer.writerow([*header, design.column] if design.column else header)
    for each in assignments:
        row = [each.unit, *(each.stratum.get(column, "") for column in design.strata)]
        writer.writerow([*row, each.assignment] if design.column else row)
    return text.getvalue()
