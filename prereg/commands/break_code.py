"""Tells one unit's condition in an emergency.

Somebody's health may depend on the answer. So there is no gate, no waiting and no network. The
break is noted among the vault's uses on this machine first, and enters the ledger when it can.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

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
from prereg.collection.assignment_files import kit_number
from prereg.git.objects import Objects
from prereg.git.process import GitFailed
from prereg.model.allocation import BrokenCode, CodeBreak, plain_form
from prereg.model.errors import PreregError, Refused, UsageError
from prereg.model.evidence import Evidence
from prereg.model.ledger import MAPPING, ledger_path
from prereg.model.path_columns import as_columns
from prereg.model.study_file import StudyFile, is_table
from prereg.rules.wording import listed
from prereg.tables import Table

Sources = dict[str, list[str]]  # by condition, the kits or rows that give it to the unit
Conditions = dict[str, Sources]  # by blinded column

_MOST_ROWS_NAMED = 5
_NOT_HERE = (
    "check the id; if another site enrolled this unit, run `git pull` and try again; "
    "if that site has not pushed, ask its operator to break the code"
)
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
    return answer._replace(notes=(*answer.notes, _NOT_COMMITTED))


def _answer(
    workspace: Workspace, evidence: Evidence, study: StudyFile, unit: str, key: Key
) -> BrokenCode:
    assert study.blinding
    unit = UnitNames([place.unit for place in evidence.allocation.places]).of(unit)
    allocated = _as_allocated(evidence, unit, key)
    conditions = allocated
    if len(conditions) < len(study.blinding.columns):
        tables = list(_outcome_tables(workspace, evidence, study, key))
        conditions = _in_rows(tables, study, unit, key) | allocated
    if not conditions:
        raise Refused(f"no assignment and no row here gives {unit} a condition", _NOT_HERE)

    answers = []
    for column, sources in conditions.items():
        name = f"{column}: " if len(study.blinding.columns) > 1 else ""
        answers.append(name + _in_words(sources, is_allocated=column in allocated))
    notes = [_note_on_kits(unit, sources) for sources in allocated.values()]
    if any(len(conditions[column]) > 1 for column in conditions.keys() - allocated.keys()):
        notes.append(
            f"the rows of {unit} differ, as in a crossover or if two people share the id; "
            "go by the row that concerns this emergency"
        )
    return BrokenCode(unit, "; ".join(answers), tuple(notes))


def _in_words(sources: Sources, *, is_allocated: bool) -> str:
    """Return the one condition, or else each condition with where it holds."""
    if len(sources) == 1 and not (is_allocated and len(_places(sources)) > 1):
        return next(iter(sources))
    most = None if is_allocated else _MOST_ROWS_NAMED
    return "; ".join(f"{name} for {listed(places, most)}" for name, places in sources.items())


def _note_on_kits(unit: str, sources: Sources) -> str:
    kits = _places(sources)
    if len(kits) == 1:
        return f"that is for {kits[0]}; check it against the kit that was given"
    return (
        f"{unit} was allocated {len(kits)} times, perhaps to different people; "
        "go by the number on the kit that was given"
    )


def _places(sources: Sources) -> list[str]:
    return list(chain.from_iterable(sources.values()))


def _add(conditions: Conditions, column: str, condition: str, place: str) -> None:
    places = conditions.setdefault(column, {}).setdefault(condition, [])
    if place not in places:
        places.append(place)


def _as_allocated(evidence: Evidence, unit: str, key: Key) -> Conditions:
    """Return the conditions of every assignment under this id, however a site has spelt it."""
    conditions: Conditions = {}
    allocation = evidence.allocation
    for filed in allocation.batches:
        sequence = filed.batch.sequence
        column = allocation.series[sequence - 1].design.column
        for place in filed.batch.assigned:
            if plain_form(place.unit) != plain_form(unit) or column not in key.columns:
                continue
            (condition,) = key.row_codes(column).read([place.arm])
            details = [f"{name}={value}" for name, value in place.stratum.items()]
            if place.unit != unit:
                details.append(f"allocated as {place.unit}")
            kit = f"kit {kit_number(sequence, place.stratum, place.place)}"
            if condition:
                _add(conditions, column, condition, _with_details(kit, details))
    return conditions


def _with_details(place: str, details: Sequence[str]) -> str:
    return f"{place} ({', '.join(details)})" if details else place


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
        places = _row_names(table, rows, study, column)
        for blinded in blinded_in(own, study.blinding):
            for position, place in zip(true_conditions(own, blinded, key), places, strict=True):
                if position != BLANK:
                    _add(conditions, blinded.column, blinded.conditions[position], place)
    return conditions


def _row_names(table: Table, rows: Sequence[int], study: StudyFile, unit_column: str) -> list[str]:
    """Return phrases such as "row 3 of results/york.csv (period=2)"."""
    assert study.blinding
    unshown = (unit_column, *study.blinding.hidden_columns)
    keys = {name: table.text(name) for name in study.key if table.has(name) and name not in unshown}
    names = []
    for row in rows:
        details = [f"{name}={cells[row]}" for name, cells in keys.items()]
        names.append(_with_details(f"row {row + 1} of {table.name}", details))
    return names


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
