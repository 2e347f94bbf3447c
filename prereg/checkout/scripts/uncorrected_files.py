"""Makes the outcome files as they were before corrections, for a command to run on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from prereg import tables
from prereg.checkout.labelling import read_table
from prereg.checkout.outcomes import contents
from prereg.checkout.results.uncorrected import CannotUndo, as_replacements, corrections_in, undo
from prereg.git.objects import Objects
from prereg.model.history import Entry
from prereg.model.study_file import StudyFile
from prereg.plan import Plan
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange
from prereg.tables import Table


def uncorrected_files(
    objects: Objects, case: Case, study: StudyFile, plan: Plan, changes: Sequence[DataChange]
) -> dict[str, bytes]:
    """Return what each changed file would hold without the changes, or raise CannotUndo."""
    by_path: dict[str, list[DataChange]] = {}
    for change in as_replacements(changes, study.key):
        by_path.setdefault(change.loss.departure.path, []).append(change)

    files = {}
    for path, own in by_path.items():
        if path not in case.evidence.current:
            files[path] = _deleted_file(objects, case, study, own)
            continue
        data = _content(objects, case, path, case.evidence.current[path])
        table = read_table(study, path, data, study.key)
        # In other formats a cell has a type, which the record of a correction lacks.
        if table.origin.format != "delimited":
            raise CannotUndo(f"corrections to {path} cannot be undone, since it is no CSV or TSV")
        limits = plan if study.plan_reads(path) else replace(plan, contract={})
        restored, *removed = undo(limits, [table], own, study.key, lambda _: None).tables
        files[path] = tables.write(_with_rows(restored, removed), keep_layout=True)
    return files


def _content(objects: Objects, case: Case, path: str, entry: Entry) -> bytes:
    ((_, data),) = contents(objects, case.evidence, {path: entry})
    return data


def _deleted_file(
    objects: Objects, case: Case, study: StudyFile, changes: Sequence[DataChange]
) -> bytes:
    """Return a file that was deleted with all its rows, and had not been changed before."""
    _, path, oid = changes[0].loss.departure
    corrections = corrections_in(changes[0])
    data = _content(objects, case, path, Entry(oid))
    removed = sum(correction.after is None for correction in corrections)
    if len(changes) > 1 or removed != len(read_table(study, path, data, study.key)):
        raise CannotUndo(f"{path} was both corrected and moved")
    return data


def _with_rows(table: Table, others: Sequence[Table]) -> Table:
    """Return the table, in its own dialect, with the rows of the others at its end."""
    if not others:
        return table
    if not len(table):
        raise CannotUndo(f"every row of {table.name} was removed")
    columns = table.as_text()
    for other in others:
        for name, cells in columns.items():
            cells += other.text(name) if other.has(name) else [""] * len(other)
    # Copies of the first row make room for them.
    room = np.zeros(sum(map(len, others)), int)
    return table.reordered(np.concatenate([np.arange(len(table)), room])).changed(columns)
