"""What `mask` says about the things that it hid, and about those that it could not hide."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from prereg.blinding.ciphers import is_hidden_cell
from prereg.blinding.concealment import Concealment
from prereg.blinding.hidden_cells import Hiding
from prereg.rules.wording import counted, listed
from prereg.tables import Table
from prereg.tables.table import shown

ONE_ARM = (
    "all these rows have one condition, so their file shows that they belong together, and the "
    "reports will say so; do not commit it: move it out of the repository, and once every "
    "condition is in, mix the files with `prereg mask FILE FILE... --out OUTCOME`"
)
WAS_RAW = (
    "the version of this outcome that is on record is not masked, so the reports will count its "
    "rows as removed and these as new; commit this one, and declare that with `prereg amend`"
)
_FILES_TELL = (
    "the order in which these files are written follows the arm, so their names and commits can "
    "tell it; run the conditions in random order, or give `mask` many runs at once"
)
_MOST_NAMED = 12


def concealment_notes(
    concealment: Concealment, named: Collection[str], stored: Sequence[Table]
) -> list[str]:
    """Return the notes on one table.

    `named` are the columns that could tell the arm, and `stored` the masked tables, with this one.
    """
    notes = []
    for column, hiding in concealment.hidden.items():
        if hiding.rows is not None:
            cells = counted(len(hiding.rows), "cell")
            what = "a condition's name in it" if column in named else "the look of a hidden one"
            notes.append(f"hid {cells} of column {column!r} with {what}")
        elif column not in concealment.unjudged:
            note = f"hid column {column!r} until the unblinding, since it could tell the arm"
            if count := sum(_rows_showing(table, column, hiding) for table in stored):
                note += f"; it stays readable in {counted(count, 'earlier row')}"
            notes.append(note)

    hidden = [shown(name) for name in concealment.unjudged if name in concealment.hidden]
    in_view = [shown(name) for name in concealment.unjudged if name not in concealment.hidden]
    too_few = "there are too few rows yet to see whether a column tells the arm"
    if hidden:
        notes.append(f"{too_few}, so these rows hide {listed(hidden, _MOST_NAMED)}")
    if in_view:
        notes.append(
            f"{too_few}, and a commit shows {listed(in_view, _MOST_NAMED)} for good; if one could "
            "tell it, list it in `hide` under [blinding], amend, and mask this table in place"
        )
    if concealment.reorders:
        notes.append("put the rows in random order, since their order could tell the arm")
    if concealment.files_tell:
        notes.append(_FILES_TELL)
    return notes


def held_twice(path: str) -> str:
    """Return the note for a table that repeats all the rows of another outcome."""
    return f"these rows were in {path} too; keep only one of the two among the outcomes"


def _rows_showing(table: Table, column: str, hiding: Hiding) -> int:
    """Count the cells in view. A blank can tell the arm too, unless it is a missing id."""
    if not table.has(column):
        return 0
    if table.packed(column):  # It has just been hidden in every row.
        return 0
    cells = [cell.strip() for cell in table.text(column)]
    return sum(not is_hidden_cell(cell) for cell in cells if cell or not hiding.is_id)
