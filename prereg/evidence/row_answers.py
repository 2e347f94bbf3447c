"""Reads the tables that the rules ask about, and no others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from prereg.evidence.content import digests_of
from prereg.evidence.renamed_columns import columns_registered
from prereg.evidence.row_losses import find_losses
from prereg.evidence.seen_rows import find_seen_rows
from prereg.evidence.stated_rows import pointers_for, without_resaved
from prereg.evidence.table_reader import TableReader
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256, write_manifest
from prereg.model.evidence import UNKNOWN, Content, Evidence
from prereg.model.history import Entry, Files
from prereg.model.ledger import Pointer
from prereg.model.rows import RowAnswers, RowRequest, Shape
from prereg.tables.rows import Rows, columns_of, stacked


def read_rows(
    objects: Objects, evidence: Evidence, content: Content, request: RowRequest
) -> RowAnswers:
    """Return the answers to the rules' questions about rows."""
    if not evidence.versions:
        return RowAnswers()
    reader = TableReader(objects, evidence.versions[-1], evidence.versions[:-1])
    pointers = pointers_for(objects, evidence.history, request, content.pointers)

    # 1. Where a table was rewritten or removed, find the cells and rows that were lost.
    registered = columns_registered(evidence)
    losses, undecided = find_losses(reader, evidence.history, request, pointers, registered)

    # 2. Where the files have changed since a look, find whether the data have.
    saw_final = {}
    for receipt, files in request.looks.items():
        saw_final[receipt] = _have_same_data(reader, files, request.final, pointers)
        reader.keep_only(request.final)

    for receipt, look in request.moved_looks.items():
        digests = digests_of(objects, content, look.files)
        if UNKNOWN not in digests.values() and sha256(write_manifest(digests)) != look.inputs:
            saw_final[receipt] = False

    # 3. Search the tables from before the freeze, or an amendment, for the outcomes' rows.
    seen = find_seen_rows(reader, request.final, request.earlier, is_complete=request.is_complete)
    absent = set(seen.absent)
    late_amendments = set()
    for number, tables in request.before_amendments.items():
        seen_then = find_seen_rows(reader, request.final, tables, is_complete=request.is_complete)
        absent |= seen_then.absent
        if seen_then.found:
            late_amendments.add(number)

    # 4. Outline the tables of which the rules only need the shape.
    outlined = reader.read({f"{oid}/{path}": Entry(oid) for oid, path in request.shapes.items()})
    shapes = {name.partition("/")[0]: _shape(reader, rows) for name, rows in outlined.items()}
    return RowAnswers(
        losses=losses,
        undecided=undecided,
        saw_final=saw_final,
        shapes=shapes,
        seen=seen.found,
        late_amendments=frozenset(late_amendments),
        unsearched=seen.unsearched,
        absent=frozenset(absent | reader.unavailable.intersection(request.shapes)),
    )


def _shape(reader: TableReader, rows: Rows) -> Shape:
    return Shape(
        rows=len(rows),
        is_form=not len(rows) or len(rows.filled_columns) < len(rows.columns),
        has_plan_columns=set(reader.plan_columns) - reader.blinded <= set(rows.columns),
    )


def _have_same_data(
    reader: TableReader, then: Files, now: Files, pointers: Mapping[str, Pointer]
) -> bool | None:
    """Return whether two sets of outcomes have the same rows, or None if some are not here."""
    only_then, only_now = without_resaved(
        _without_copies(then, now), _without_copies(now, then), pointers
    )
    before = reader.read(only_then)
    after = reader.read(only_now)
    if len(before) < len(only_then) or len(after) < len(only_now):
        return None if reader.lacks_any(only_then) or reader.lacks_any(only_now) else False
    return have_same_rows(reader, before, after)


def have_same_rows(
    reader: TableReader, before: Mapping[str, Rows], after: Mapping[str, Rows]
) -> bool:
    """Return True if the analysis would find the same data in both sets of tables."""
    columns = columns_of([*before.values(), *after.values()])
    if reader.study.has_only_a_plan:  # the plan sees no column that it does not declare
        columns = [name for name in columns if name in reader.declared_columns | reader.blinded]
    elif _surroundings(before) != _surroundings(after):
        return False
    return Counter(stacked(before.values(), columns)) == Counter(stacked(after.values(), columns))


def _without_copies(files: Files, others: Files) -> Files:
    """Return the files that `others` has no copy of. Each copy cancels one file."""
    copies = Counter(others.values())
    remaining = {}
    # A file that kept its path goes first, so that its copy is not spent on another.
    for path in sorted(files, key=lambda path: others.get(path) != files[path]):
        if copies[files[path]]:
            copies[files[path]] -= 1
        else:
            remaining[path] = files[path]
    return remaining


def _surroundings(tables: Mapping[str, Rows]) -> set[str]:
    """Return what the files hold besides their rows. A lone header may be a line of data."""
    found = set()
    for rows in tables.values():
        if rows.table.has_surroundings:
            found.add(rows.table.surroundings())
        if not len(rows):
            found.add(",".join(rows.columns))
    return found
