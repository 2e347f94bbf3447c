"""Counts the rows that go when `mask` replaces a table, and refuses what is likely a slip."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prereg.model.errors import Refused
from prereg.rules.wording import counted
from prereg.tables import Table
from prereg.tables.matching import match_rows
from prereg.tables.rows import Rows
from prereg.tables.table import fold


class Loss(NamedTuple):
    """What a later table lacks of an earlier one."""

    removed: int
    changed: int
    is_total: bool  # no row lives on, not even with a changed cell


def loss_between(earlier: Table, later: Table, key: Sequence[str]) -> Loss:
    """Compare two tables with true labels. Without a key, a new row may be a corrected one."""
    old = Rows(earlier)
    new = Rows(later)
    shared = [column for column in old.columns if column in new.columns]
    if not shared:
        return Loss(len(earlier), 0, is_total=len(earlier) > 0)
    has_key = bool(key) and set(map(fold, key)).issubset(shared)
    positions = [shared.index(fold(name)) for name in key] if has_key else []
    matching = match_rows(old.over(shared), new.over(shared), positions)

    lost = len(matching.lost)
    keeps_a_key = has_key and not set(earlier.row_bytes(key)).isdisjoint(later.row_bytes(key))
    if lost and lost == len(earlier) and not keeps_a_key:
        return Loss(lost, 0, is_total=True)
    if has_key:
        changed = sum(row.new is not None for row in matching.lost)
    else:
        changed = min(lost, matching.new_rows)
    return Loss(lost - changed, changed, is_total=False)


def refusal(out: str, count: int, why: str) -> Refused:
    """Return the refusal to overwrite this many rows."""
    return Refused(
        f"{out} exists, and masking would overwrite it: {counted(count, 'row')} would go, {why}",
        "give a new batch a file of its own with --out, and check that a download is the latest; "
        f"if those rows must go, as when consent is withdrawn, add `--remove-rows {count}`",
    )


def notes_on(loss: Loss, out: str) -> list[str]:
    """Return what to say of a loss that is allowed."""
    notes = []
    if loss.removed:
        notes.append(f"removed {counted(loss.removed, 'row')} that {out} had")
    if loss.changed:
        notes.append(f"changed {counted(loss.changed, 'row')} that {out} had")
    return notes
