"""Finds the starts and ends of a study's runs, on every ref."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from typing import TypeVar

from prereg.evidence.ledger_files import Parsed
from prereg.evidence.run_balance import balance
from prereg.evidence.survey import Survey
from prereg.ledger import records
from prereg.model.collection_runs import CollectionRun, RunsEvidence
from prereg.model.evidence import Evidence
from prereg.model.findings import Finding
from prereg.model.ledger import ledger_path
from prereg.model.run_files import FOLDER, RUN_ID, End, Start, run_path

Value = TypeVar("Value", Start, End)

_NAME = re.compile(rf"[0-9a-f]{{2}}/({RUN_ID.pattern})\.(start|end|closed)\.toml")


def read_runs(survey: Survey, evidence: Evidence) -> RunsEvidence:
    """Return the runs, and how the outcomes depart from what they wrote."""
    if not any(version.collection for version in evidence.versions):
        return RunsEvidence()
    commits, oids = _ever_added(evidence)
    defects: list[Finding] = []

    def parsed(paths: Iterable[str], kind: type[Value]) -> dict[str, Value]:
        files = Parsed(
            survey.objects,
            {path: oids[path] for path in paths},
            partial(records.read_as, kind=kind),
        )
        defects.extend(files.defects)
        return files.values

    starts = parsed([path for path in oids if path.endswith(".start.toml")], Start)
    ends = parsed([path for path in oids if not path.endswith(".start.toml")], End)
    runs = []
    for path, start in starts.items():
        name = path.rpartition("/")[2].removesuffix(".start.toml")
        end_path = run_path(evidence.id, name, "end")
        if end_path not in ends:
            end_path = run_path(evidence.id, name, "closed")
        end = ends.get(end_path)
        runs.append(CollectionRun(name, start, commits[path], end, end_path if end else ""))
    found = RunsEvidence(tuple(runs), defects=tuple(defects))
    return balance(survey.objects, evidence, found) if evidence.history.whole else found


def _ever_added(evidence: Evidence) -> tuple[dict[str, str], dict[str, str]]:
    """Return the first commit and the object of each file of a run, the audited ones if any."""
    folder = ledger_path(evidence.id, FOLDER)
    audited = evidence.history.at_or_before([evidence.revision])
    commits: dict[str, str] = {}
    oids = {}
    for name, commit in evidence.history.commits.items():
        for path, entry in commit.introduced():
            if not path.startswith(folder) or not _NAME.fullmatch(path, len(folder)):
                continue
            if path not in commits or (name in audited and commits[path] not in audited):
                commits[path] = name
                oids[path] = entry.oid
    return commits, oids
