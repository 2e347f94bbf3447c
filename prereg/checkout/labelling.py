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
from prereg.rules.case import Case
from prereg.tables import Table


class Labels(NamedTuple):
    kind: LabelKind
    seed: str = ""
    codes: Mapping[str, Sequence[str]] = {}
    key: Key | None = None

    def folder(self, study: StudyFile) -> str:
        return f"{study.report}/{'blinded' if self.kind == 'dummy' else 'final'}/"


def labels_for(
    objects: Objects, evidence: Evidence, study: StudyFile, *, blind: bool, seed: str
) -> Labels:
    """Dummy labels need only the public codes; true ones come from the ledger. Neither opens the vault."""
    if not study.blinding or not evidence.draw:
        return Labels("open")
    if blind:
        return Labels("dummy", seed, evidence.draw.codes)
    path = ledger_path(study.id, MAPPING)
    key = read_key(dict(contents(objects, evidence, {path: evidence.current[path]}))[path])
    return Labels("true", codes=evidence.draw.codes, key=key)


def labelled(outcomes: Sequence[Table], study: StudyFile, labels: Labels) -> list[Table]:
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
    columns = [*expect, *(columns_needed(study.blinding) if study.blinding else ())]
    return tables.read(data, posixpath.relpath(path, study.folder or "."), expect=columns)


def plan_report(
    objects: Objects, case: Case, event: Event, files: Files, labels: Labels
) -> dict[str, bytes]:
    """The files, by path, that the plan in force at an event gives. `analyze` and `--reproduce` both come here."""
    evidence, study = case.evidence, event.study
    assert study
    plan = plan_as_registered(study, case.timeline.registration(event).record)
    named = Patterns(plan.files, study.folder, ignore_case=True)
    chosen = {
        path: entry
        for path, entry in files.items()
        if not entry.is_link
        and tables.is_table(path)
        and (
            named.matches(path) and (study.is_outcome(path) or study.is_frozen(path))
            if named
            else study.is_outcome(path)
        )
    }
    if not any(map(study.is_outcome, chosen)):
        raise Refused(
            "no outcome is a table that the plan reads",
            "check `files` in [plan]",
            code="no-outcomes",
        )
    read = {
        path: read_table(study, path, data, plan.columns)
        for path, data in contents(objects, evidence, chosen)
    }
    outcomes = labelled(
        [table for path, table in read.items() if study.is_outcome(path)], study, labels
    )
    inputs = [table for path, table in read.items() if not study.is_outcome(path)]
    report = plans.run(
        plan, [*outcomes, *inputs], title=study.title or study.id, labels=labels.kind
    )
    return {labels.folder(study) + name: data for name, data in report.items()}
