"""Gives an analysis its tables, with the labels that it may see, and runs a plan on them."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prereg import tables
from prereg.blinding.dummy_labels import with_dummy_labels
from prereg.blinding.hidden_cells import columns_with_hidden_cells, with_stand_ins
from prereg.blinding.labels import columns_needed, with_true_labels
from prereg.blinding.mapping import Key, read_key
from prereg.blinding.shuffling import with_shuffled_labels
from prereg.checkout.masks.column_roles import allowed_values, roles_of
from prereg.checkout.outcomes import contents
from prereg.checkout.recorded_output import output_among, run_folder
from prereg.checkout.registered_plan import plan_as_registered
from prereg.checkout.sample.sample_size import course_of, require_due_look
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.errors import PreregError, Refused, TableError
from prereg.model.evidence import Event, Evidence, Run
from prereg.model.history import Files
from prereg.model.ledger import MAPPING, DummyMethod, ledger_path
from prereg.model.path_columns import as_columns
from prereg.model.schedule import Schedule
from prereg.model.stages import LabelKind
from prereg.model.study_file import StudyFile
from prereg.plan import Course, Plan, Size
from prereg.plan.spec.blind_design import for_dummy_labels, for_made_up_values
from prereg.rules.case import Case
from prereg.rules.looks import looks_of
from prereg.tables import Table
from prereg.tables.table import fold

if TYPE_CHECKING:
    from prereg.plan.engine.analysis import Analysis


class Labels(NamedTuple):
    """The labels that one run of the analysis sees, and what it takes to give them."""

    kind: LabelKind
    seed: str = ""  # of dummy labels
    codes: Mapping[str, Sequence[str]] = {}
    key: Key | None = None  # to true labels
    method: DummyMethod = "drawn"

    def folder(self, study: StudyFile) -> str:
        """Return the folder of the run's report, with a final slash."""
        return run_folder(study, is_dummy=self.kind == "dummy")


def labels_for(
    objects: Objects, evidence: Evidence, study: StudyFile, *, blind: bool, seed: str
) -> Labels:
    """Return the labels of a run, without opening the vault.

    Dummy labels need only the public codes, and true ones come from the mapping in the ledger.
    """
    if not study.blinding or not evidence.draw:
        return Labels("open")
    if blind:
        return Labels("dummy", seed, evidence.draw.codes)
    path = ledger_path(study.id, MAPPING)
    ((_, mapping),) = contents(objects, evidence, {path: evidence.current[path]})
    return Labels("true", codes=evidence.draw.codes, key=read_key(mapping))


def labelled(outcomes: Sequence[Table], study: StudyFile, labels: Labels) -> list[Table]:
    """Return the outcome tables with these labels in place of their codes."""
    if not study.blinding:
        return list(outcomes)
    for blinded in study.blinding.columns:
        if not any(table.has(blinded.column) for table in outcomes):
            hint = "outcome tables need that column, with the codes that `prereg mask` writes"
            raise TableError(f"no outcome table has the blinded column {blinded.column!r}", hint)
    if labels.key:
        return [with_true_labels(table, study.blinding, labels.key) for table in outcomes]
    if labels.method == "shuffled":
        return with_shuffled_labels(outcomes, study.blinding, labels.codes, int(labels.seed))
    outcomes = with_stand_ins(outcomes, allowed_values(study))
    return with_dummy_labels(outcomes, study.blinding, labels.codes, int(labels.seed))


def read_table(study: StudyFile, path: str, data: bytes, expect: Sequence[str] = ()) -> Table:
    """Return a file's table, named by its path from the study file."""
    columns = list(expect)
    if study.blinding:
        columns.extend(columns_needed(study.blinding))
    name = posixpath.relpath(path, study.folder or ".")
    return tables.read(data, name, expect=columns, rows_only=study.reads_first_formats)


def plan_in_force(case: Case, event: Event) -> Plan:
    """Return the plan of the freeze or amendment that is in force at an event."""
    assert event.study
    return plan_as_registered(event.study, case.timeline.registration(event).record)


class Data(NamedTuple):
    """The tables that a plan reads, as they are stored."""

    outcomes: list[Table]  # or what `prepare` made of them, which has its labels already
    inputs: list[Table]  # all that were there before the freeze
    digests: Mapping[str, str] = {}  # the SHA-256 of each file that was read for them, by path


def require_due(objects: Objects, case: Case, plan: Plan, size: Size, course: Course) -> None:
    """Refuse a look at a sample that is outside the plan."""
    if plan.reads_tables and not overruns(objects, case, plan.schedule, size.rows):
        require_due_look(case, plan.schedule, size, course)


def overruns(objects: Objects, case: Case, schedule: Schedule, rows: int) -> bool:
    """Return True if the interim look for a sample of this size was taken already, and crossed.

    The study has then stopped. Rows that were still under way may join the analysis, since to look
    again can only take a rejection back.
    """
    due = schedule.interim_look(rows)
    if due is None:
        return False
    for look in looks_of(case):
        if look.is_registered and schedule.interim_look(look.run.receipt.rows) == due:
            return _has_crossed(objects, case, look.run)
    return False


def _has_crossed(objects: Objects, case: Case, run: Run) -> bool:
    """Return True if an interim look, computed again, lets the study stop."""
    event = case.timeline.last_event_in(run.commit)
    assert event and event.study  # or the look would not be a registered one
    files = files_of_run(case, event.study, run)
    course = course_of(case, run.commit, files, before=run.receipt.number)
    try:
        plan = plan_in_force(case, event)
        labels = labels_for(objects, case.evidence, event.study, blind=False, seed="")
        data = data_among(objects, case, event.study, plan, files)
        analysis = analysis_of(plan, event.study, data, labels)
        output = output_among(
            objects, case.evidence, event.study, case.history.files_at(run.commit)
        )
        given = output.results_for(plan)
        analysed = analysis.run(title="", labels=labels.kind, course=course, from_script=given)
    except PreregError:
        return False
    look = analysed.report.look
    return bool(look and look.crossed)


def files_of_run(case: Case, study: StudyFile, run: Run) -> Files:
    """Return the files among which are the tables that a run's plan read."""
    # Prepared tables are committed with the receipt.
    return case.history.files_at(run.commit if study.prepare else run.analysed or run.commit)


def data_among(objects: Objects, case: Case, study: StudyFile, plan: Plan, files: Files) -> Data:
    """Return the tables that a plan reads in a commit with these files."""
    if plan.prepare:
        return Data(output_among(objects, case.evidence, study, files).prepared(study, plan), [])
    if not plan.reads_tables:
        return Data([], [])
    return read_data(objects, case, study, plan, tables_read_by(plan, study, files))


def read_data(objects: Objects, case: Case, study: StudyFile, plan: Plan, chosen: Files) -> Data:
    """Return the tables in the chosen files."""
    if all(map(study.is_frozen, chosen)):
        raise Refused(
            "no outcome is a table that the plan reads",
            "check `files` in [plan]",
            code="no-outcomes",
        )
    # An earlier run may have read a version of an external outcome that no event binds.
    pointers = {**case.content.pointers, **case.evidence.pointers}
    digests: dict[str, str] = {}
    data = Data([], [], digests)
    for path, content in contents(objects, case.evidence._replace(pointers=pointers), chosen):
        digests[path] = case.content.digests.get(chosen[path].oid) or sha256(content)
        in_file = [name for name in plan.columns if name not in study.plan_files.columns]
        table = read_table(study, path, content, in_file).for_reading()
        table = table.changed(as_columns(study.plan_files.values_in(path), len(table)))
        if study.is_frozen(path):
            data.inputs.append(table)
        else:
            data.outcomes.append(table)
    return data


def analysis_of(plan: Plan, study: StudyFile, data: Data, labels: Labels) -> Analysis:
    """Return the plan on the labelled tables, or raise TableError if they break its contract."""
    from prereg.plan.engine.analysis import Analysis

    if labels.kind == "dummy" and labels.method == "drawn":
        plan = for_made_up_values(for_dummy_labels(plan), _made_up(plan, study, data))
    return Analysis(plan, with_labels(data, study, labels).outcomes, data.inputs)


def _made_up(plan: Plan, study: StudyFile, data: Data) -> set[str]:
    """Return the columns in which the plan meets made-up values. Ids keep their use."""
    hidden: set[str] = set()
    for table in data.outcomes:
        hidden.update(map(fold, columns_with_hidden_cells(table)))
    roles = roles_of(study)
    in_use = hidden.intersection(roles.measured).difference(roles.ids)
    return {name for name in plan.contract if fold(name) in in_use}


def with_labels(data: Data, study: StudyFile, labels: Labels) -> Data:
    """Return the data with these labels, unless `prepare` has given them theirs."""
    if not study.plan_reads_outcomes:
        return data
    return data._replace(outcomes=labelled(data.outcomes, study, labels))


def tables_read_by(plan: Plan, study: StudyFile, files: Files) -> Files:
    """Return the tables that a plan's `files` picks. A byproduct is never among them.

    files = []                           every outcome table
    files = ["!results/practice.csv"]    every outcome table but that one
    files = ["results/", "earlier.csv"]  those, among the outcomes and the inputs

    `check` lets no plan name another frozen table. One that an earlier release registered is still
    read, and counts as an input.
    """
    chosen = {}
    for path, entry in files.items():
        if entry.is_link or not study.is_table(path):
            continue
        if plan.ignores_files:
            is_read = study.is_data(path)
        elif study.is_frozen(path):
            is_read = study.plan_files.matches(path)
        else:
            is_read = study.plan_reads(path)
        if is_read:
            chosen[path] = entry
    return chosen
