"""Reads from the outcomes which units have rows, and in which arms and strata."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from prereg.blinding.ciphers import is_hidden_cell
from prereg.blinding.labels import is_blank, with_true_labels
from prereg.blinding.mapping import Key
from prereg.checkout.labelling import read_table
from prereg.checkout.outcomes import contents
from prereg.git.objects import Objects
from prereg.model.allocation import plain_form
from prereg.model.collection import Allocation
from prereg.model.errors import PreregError, TableError, Unavailable
from prereg.model.path_columns import as_columns
from prereg.model.study_file import StudyFile, is_table
from prereg.rules.case import Case
from prereg.tables import Table


class Row(NamedTuple):
    """What a row says about its unit. A value is None where the table does not show it."""

    unit: str  # spelt as it was allocated, if it was
    arm: str | None  # "" for a blank
    stratum: tuple[str | None, ...]
    is_counted: bool  # the analysis takes its sample from this table


class UnitRows(NamedTuple):
    """The distinct rows of all outcomes."""

    rows: tuple[Row, ...] = ()
    present: frozenset[str] = frozenset()  # the units that the analysis is given
    why_unchecked: str = ""  # "" if every row could be read
    damage: tuple[str, ...] = ()  # errors in the codes
    unread: tuple[str, ...] = ()  # outcomes that have a table's name, and cannot be read as one


class UnitNames:
    """Finds the allocated unit that a cell names, although a spreadsheet made 7 of "007"."""

    def __init__(self, units: Collection[str]) -> None:
        self._exact = set(units)
        self._similar: dict[str, list[str]] = {}
        for unit in self._exact:
            self._similar.setdefault(plain_form(unit), []).append(unit)

    def of(self, cell: str) -> str:
        """Return the unit, or the cell itself if it names none."""
        if cell in self._exact:
            return cell
        similar = self._similar.get(plain_form(cell), [])
        return similar[0] if len(similar) == 1 else cell


def read_unit_rows(
    objects: Objects, case: Case, design: Allocation, units: Collection[str], key: Key | None
) -> UnitRows:
    """Return the rows on which the results rest, with their true labels if `key` is given."""
    study = case.standing.study
    assert study
    names = UnitNames(units)
    rows: dict[Row, None] = {}
    why_unchecked = ""
    damage = []
    unread = []
    for path in case.timeline.final_files:
        if not is_table(path) or not study.analyses(path):
            continue
        is_counted = study.plan_reads(path) or not study.plan_reads_outcomes
        try:
            table = _table_at(objects, case, study, design, path)
        except Unavailable:
            why_unchecked = f"{path} is not on this machine"
            continue
        except PreregError:
            if not path.lower().endswith(".json"):  # which may well be something else
                unread.append(path)
            continue
        try:
            if key and study.blinding:
                table = with_true_labels(table, study.blinding, key)
            if table.has(design.unit) or study.plan_reads(path):
                rows.update(dict.fromkeys(_rows_of(table, design, names, is_counted)))
        except TableError as error:
            damage.append(error.message)

    if any(is_hidden_cell(row.unit) for row in rows):
        why_unchecked = why_unchecked or "their ids are hidden until the unblinding"
    if not rows and not study.plan_reads_outcomes:
        why_unchecked = why_unchecked or f"no outcome is a table with the column `{design.unit}`"
    visible = [row for row in rows if not is_hidden_cell(row.unit)]
    return UnitRows(tuple(visible), _present(visible), why_unchecked, tuple(damage), tuple(unread))


def _table_at(
    objects: Objects, case: Case, study: StudyFile, design: Allocation, path: str
) -> Table:
    ((_, data),) = contents(objects, case.evidence, {path: case.timeline.final_files[path]})
    in_path = study.plan_files.values_in(path) if study.plan_reads(path) else {}
    expected = [name for name in (design.unit, design.column) if name and name not in in_path]
    table = read_table(study, path, data, expected)
    return table.changed(as_columns(in_path, len(table)))


def _rows_of(table: Table, design: Allocation, names: UnitNames, is_counted: bool) -> Iterator[Row]:
    columns = [_cells(table, name) for name in (design.unit, design.column, *design.strata)]
    for unit, arm, *stratum in dict.fromkeys(zip(*columns, strict=True)):
        if arm is not None and is_blank(arm) and arm not in design.conditions:
            arm = ""
        shown = tuple(value if value and not is_hidden_cell(value) else None for value in stratum)
        yield Row(names.of(unit or ""), arm, shown, is_counted)


def _cells(table: Table, column: str) -> list[str | None]:
    if not column or not table.has(column):
        return [None] * len(table)
    return [cell.strip() for cell in table.text(column)]


def _present(rows: Collection[Row]) -> frozenset[str]:
    """Return the units with a row. Where tables give arms, a row without one does not count."""
    counted = [row for row in rows if row.is_counted]
    if any(row.arm is not None for row in counted):
        counted = [row for row in counted if row.arm]
    return frozenset(row.unit for row in counted)
