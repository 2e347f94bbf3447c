"""Finds the starts and ends of a study's runs, on every ref."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TypeVar

from prereg.evidence.activity import EverAdded
from prereg.evidence.ledger_files import Parsed
from prereg.evidence.run_balance import balance
from prereg.evidence.survey import Survey
from prereg.ledger import records
from prereg.model.collection_runs import CollectionRun, RunsEvidence
from prereg.model.evidence import Evidence
from prereg.model.findings import Finding
from prereg.model.ledger import ledger_path
from prereg.model.run_files import FOLDER, NAME, End, Start, run_path

Value = TypeVar("Value", Start, End)


def read_runs(survey: Survey, evidence: Evidence, files: EverAdded) -> RunsEvidence:
    """Return the runs, and how the outcomes depart from what they wrote."""
    if not any(version.collection for version in evidence.versions):
        return RunsEvidence()
    ledger = ledger_path(evidence.id)
    all_oids = files.under(ledger + FOLDER)
    oids = {path: oid for path, oid in all_oids.items() if NAME.fullmatch(path, len(ledger))}
    defects: list[Finding] = []

    def parsed(
        paths: Iterable[str], kind: type[Value], known: dict[str, Value]
    ) -> dict[str, Value]:
        read = Parsed(
            survey.objects,
            {path: oids[path] for path in paths},
            partial(records.read_as, kind=kind),
            known,
        )
        defects.extend(read.defects)
        return read.values

    known_starts = survey.memory.recall("starts", dict[str, Start], {})
    known_ends = survey.memory.recall("ends", dict[str, End], {})
    starts = parsed([path for path in oids if path.endswith(".start.toml")], Start, known_starts)
    ends = parsed([path for path in oids if not path.endswith(".start.toml")], End, known_ends)
    runs = []
    for path, start in starts.items():
        name = path.rpartition("/")[2].removesuffix(".start.toml")
        end_path = run_path(evidence.id, name, "end")
        if end_path not in ends:
            end_path = run_path(evidence.id, name, "closed")
        end = ends.get(end_path)
        runs.append(CollectionRun(name, start, files.commits[path], end, end_path if end else ""))
    found = RunsEvidence(tuple(runs), defects=tuple(defects))
    return balance(survey.objects, evidence, found) if evidence.history.whole else found
