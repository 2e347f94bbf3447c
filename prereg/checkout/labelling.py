"""Gives an analysis its tables, with the labels that it may see, and runs a plan on them."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prereg import plan as plans
from prereg import tables
from prereg.blinding.labels import columns_needed, with_dummy_labels, with_true_labels
from prereg.blinding.mapping import Key, read_key
from prereg.checkout.outcomes import contents
from prereg.checkout.registered_plan import plan_as_registered
from prereg.git.objects import Objects
from prereg.model.errors import Refused, TableError
from prereg.model.evidence import Event, Evidence
from prereg.model.history import Files
from prereg.model.ledger import MAPPING, ledger_path
from prereg.model.patterns import Patterns
from prereg.model.stages import LabelKind
from prereg.model.study_file import StudyFile
from prereg.plan import Plan, Report
from prereg.rules.case import Case
from prereg.tables import Table


class Labels(NamedTuple):
    """The labels that one run of the analysis sees, and what it takes to give them."""

    kind: LabelKind
    seed: str = ""  # of dummy labels
    codes: Mapping[str, Sequence[str]] = {}
    key: Key | None = None  # to true labels

    def folder(self, study: StudyFile) -> str:
        """Return the folder of the run's report, with a final slash."""
        name = "blinded" if self.kind == "dummy" else "final"
        return f"{study.report}/{name}/"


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
    return with_dummy_labels(outcomes, study.blinding, labels.codes, int(labels.seed))


def read_table(study: StudyFile, path: str, data: bytes, expect: Sequence[str] = ()) -> Table:
    """Return a file's table, named by its path from the study file."""
    columns = list(expect)
    if study.blinding:
        columns.extend(columns_needed(study.blinding))
    return tables.read(data, posixpath.relpath(path, study.folder or "."), expect=columns)


def plan_in_force(case: Case, event: Event) -> Plan:
    """Return the plan of the freeze or amendment that is in force at an event."""
    assert event.study
    return plan_as_registered(event.study, case.timeline.registration(event).record)


def plan_report(
    objects: Objects, case: Case, event: Event, files: Files, labels: Labels
) -> dict[str, bytes]:
    """Return the report's files, by path, that the plan in force at an event gives."""
    study = event.study
    assert study
    plan = plan_in_force(case, event)
    report = compute_report(objects, case.evidence, study, plan, files, labels)
    folder = labels.folder(study)
    return {folder + name: data for name, data in plans.report_files(report).items()}


def compute_report(
    objects: Objects, evidence: Evidence, study: StudyFile, plan: Plan, files: Files, labels: Labels
) -> Report:
    """Return a plan's report on these files. `analyze` and `--reproduce` both come here."""
    chosen = _tables_read_by(plan, study, files)
    if not any(map(study.is_outcome, chosen)):
        raise Refused(
            "no outcome is a table that the plan reads",
            "check `files` in [plan]",
            code="no-outcomes",
        )
    outcomes = []
    inputs = []
    for path, data in contents(objects, evidence, chosen):
        table = read_table(study, path, data, plan.columns)
        if study.is_outcome(path):
            outcomes.append(table)
        else:
            inputs.append(table)
    stacked = [*labelled(outcomes, study, labels), *inputs]
    return plans.compute(plan, stacked, title=study.title or study.id, labels=labels.kind)


def _tables_read_by(plan: Plan, study: StudyFile, files: Files) -> Files:
    """Return the tables that a plan's `files` picks.

    files = []                           every outcome table
    files = ["!results/practice.csv"]    every outcome table but that one
    files = ["results/", "earlier.csv"]  those, among the outcomes and the frozen files
    """
    named = Patterns(plan.files, study.folder, ignore_case=True)
    excluded = Patterns()
    if plan.files_only_exclude and not plan.ignores_files:
        exclusions = [pattern.removeprefix("!") for pattern in plan.files]
        excluded = Patterns(exclusions, study.folder, ignore_case=True)

    chosen = {}
    for path, entry in files.items():
        if entry.is_link or not tables.is_table(path):
            continue
        if named:
            is_read = named.matches(path) and (study.is_outcome(path) or study.is_frozen(path))
        else:
            is_read = study.is_outcome(path) and not excluded.matches(path)
        if is_read:
            chosen[path] = entry
    return chosen
