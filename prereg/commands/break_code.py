"""Tells one unit's condition in an emergency.

Somebody's health may depend on the answer. So there is no gate, no waiting and no network. The
break is noted among the vault's uses on this machine first, and enters the ledger when it can.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from prereg.blinding.hidden_cells import with_cells_restored
from prereg.blinding.labels import BLANK, blinded_in, true_conditions
from prereg.blinding.mapping import Key, read_key
from prereg.checkout.allocating.typed_text import checked_reason
from prereg.checkout.code_breaks import note_code_break
from prereg.checkout.events import commit_entries
from prereg.checkout.labelling import read_table
from prereg.checkout.opening import Access, open_here
from prereg.checkout.outcomes import contents
from prereg.checkout.outside_git.external import external_root
from prereg.checkout.results.unit_rows import UnitNames
from prereg.checkout.uncommitted import outcomes_on_disk
from prereg.checkout.workspace import Workspace
from prereg.git.objects import Objects
from prereg.git.process import GitFailed
from prereg.model.allocation import BrokenCode, CodeBreak
from prereg.model.errors import PreregError, Refused, UsageError
from prereg.model.evidence import Evidence
from prereg.model.ledger import MAPPING, ledger_path
from prereg.model.path_columns import as_columns
from prereg.model.study_file import StudyFile, is_table
from prereg.tables import Table

Conditions = dict[str, list[str]]  # by blinded column; a unit in a crossover has several

_NOT_COMMITTED = (
    "no commit could be made now; `prereg push`, or the seal, puts the break in the ledger"
)


def break_code(workspace: Workspace, unit: str, reason: str, access: Access) -> BrokenCode:
    """Return the condition of one unit, once the break is noted."""
    case = workspace.inspect()
    evidence = case.evidence
    study = evidence.versions[-1] if evidence.versions else None
    if not study or not study.blinding or not evidence.draw:
        message = f"study {workspace.id} is not frozen and blinded"
        raise UsageError(message, "its outcomes and `prereg allocate` name the conditions")
    reason = checked_reason(reason, study)
    unit = unit.strip()
    if case.standing.is_revealed:
        mapping = workspace.repo.committed_file("HEAD", ledger_path(study.id, MAPPING))
        return _answer(workspace, evidence, study, unit, read_key(mapping))

    commitment = evidence.draw.commitment
    opened = open_here(workspace, study.blinding, commitment, access)
    answer = _answer(workspace, evidence, study, unit, read_key(opened.mapping_file))
    note = CodeBreak(answer.unit, reason, int(time.time()), "a code break", opened.opened_by)
    note_code_break(workspace, commitment, note)

    with suppress(PreregError, GitFailed, OSError):
        if not workspace.journal.exists():  # Another command's step is its own to complete.
            with workspace.writing():
                commit_entries(workspace, "use", "a code was broken", {}, commitment)
            return answer
    return answer._replace(notes=(_NOT_COMMITTED,))


def _answer(
    workspace: Workspace, evidence: Evidence, study: StudyFile, unit: str, key: Key
) -> BrokenCode:
    assert study.blinding
    unit = UnitNames([place.unit for place in evidence.allocation.places]).of(unit)
    conditions = _as_allocated(evidence, unit, key)
    if len(conditions) < len(study.blinding.columns):
        tables = list(_outcome_tables(workspace, evidence, study, key))
        conditions = _in_rows(tables, study, unit, key) | conditions
    if not conditions:
        hint = "give its id as it stands in the outcomes, or as it was given to `prereg allocate`"
        raise Refused(f"no assignment and no row gives {unit} a condition", hint)
    by_column = {column: ", ".join(dict.fromkeys(names)) for column, names in conditions.items()}
    if len(study.blinding.columns) == 1:
        return BrokenCode(unit, "".join(by_column.values()))
    return BrokenCode(unit, "; ".join(f"{column}: {by_column[column]}" for column in by_column))


def _as_allocated(evidence: Evidence, unit: str, key: Key) -> Conditions:
    conditions: Conditions = {}
    allocation = evidence.allocation
    for filed in allocation.batches:
        column = allocation.series[filed.batch.sequence - 1].design.column
        codes = [place.arm for place in filed.batch.assigned if place.unit == unit]
        if codes and column in key.columns:
            for condition in filter(None, key.row_codes(column).read(codes)):
                conditions.setdefault(column, []).append(condition)
    return conditions


def _outcome_tables(
    workspace: Workspace, evidence: Evidence, study: StudyFile, key: Key
) -> Iterator[Table]:
    """Yield each outcome that can be read as a table, committed or not, with its true ids."""
    repo = workspace.repo
    files = {}
    for root in dict.fromkeys([external_root(repo), repo.root]):
        with suppress(OSError):
            for path in filter(is_table, outcomes_on_disk(root, study)):
                files[path] = (root / path).read_bytes()
    with Objects(repo) as objects:
        for path, entry in evidence.current.items():
            if is_table(path) and study.is_outcome(path) and path not in files:
                with suppress(PreregError):
                    files.update(contents(objects, evidence, {path: entry}))
    for path, data in sorted(files.items()):
        with suppress(PreregError):
            table = read_table(study, path, data)
            table = table.changed(as_columns(study.plan_files.values_in(path), len(table)))
            yield with_cells_restored(table, key)


def _in_rows(tables: Sequence[Table], study: StudyFile, unit: str, key: Key) -> Conditions:
    assert study.blinding
    tables = [table for table in tables if blinded_in(table, study.blinding)]
    column = _unit_column(tables, study)
    conditions: Conditions = {}
    named = [table for table in tables if table.has(column)]
    ids = [cell.strip() for table in named for cell in table.text(column)]
    unit = UnitNames(ids).of(unit)
    for table in named:
        rows = [row for row, cell in enumerate(table.text(column)) if cell.strip() == unit]
        if not rows:
            continue
        # Only these rows are decoded, so that a damaged code elsewhere is no obstacle.
        own = _only(table, rows)
        for blinded in blinded_in(own, study.blinding):
            for position in true_conditions(own, blinded, key):
                if position != BLANK:
                    conditions.setdefault(blinded.column, []).append(blinded.conditions[position])
    return conditions


def _only(table: Table, rows: Sequence[int]) -> Table:
    from prereg.tables import from_columns

    columns = {name: [cells[row] for row in rows] for name, cells in table.as_text().items()}
    return from_columns(table.name, columns)


def _unit_column(tables: Sequence[Table], study: StudyFile) -> str:
    """Return the column that names units: the study's own, or else the likeliest one.

    That is the column of the key with the most values, or without a key, the first column.
    """
    assert study.blinding
    named = study.allocation.unit if study.allocation else study.blinding.unit
    if named:
        return named
    coded = study.blinding.hidden_columns
    candidates = [column for column in study.key if column not in coded]
    if not candidates and tables:
        candidates = [column for column in tables[0].columns if column not in coded][:1]

    def count_values(column: str) -> int:
        return len({cell for table in tables if table.has(column) for cell in table.text(column)})

    return max(candidates, key=count_values, default="")
