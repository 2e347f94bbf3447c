"""Finds a study's analysis runs, uses of `mask` and undone unblindings, on every ref."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from prereg.evidence.ledger_files import Parsed
from prereg.evidence.survey import Survey
from prereg.ledger import records
from prereg.model.evidence import Run
from prereg.model.exposure import Unblinding
from prereg.model.history import History
from prereg.model.ledger import ledger_path

Value = TypeVar("Value")


class Activity(NamedTuple):
    """What was done in a study between its events."""

    runs: tuple[Run, ...]
    maskings: dict[str, str]  # each note that `mask` used the vault, with the commit that adds it
    unblindings: tuple[Unblinding, ...]
    absent: set[str]


def read_activity(survey: Survey, study: str, history: History) -> Activity:
    """Return what was done. A malformed file is left to the rules for the ledger."""
    absent: set[str] = set()
    runs = []
    folder = ledger_path(study, "runs/")
    for path, commit, receipt in ever_added(survey, history, folder, records.read_receipt, absent):
        runs.append(Run(path, receipt, commit, _stand_in(survey, history, receipt.commit)))
    runs.sort(key=lambda run: (run.receipt.number, run.receipt.time))

    maskings = {}
    folder = ledger_path(study, "uses/")
    for path, commit, use in ever_added(survey, history, folder, records.read_use, absent):
        if use.purpose == "mask":
            maskings[path] = commit

    unblindings = []
    folder = ledger_path(study, "undone/")
    for path, commit, record in ever_added(survey, history, folder, records.read_record, absent):
        fingerprint = path.removeprefix(folder).removesuffix(".toml")
        unblindings.append(Unblinding(fingerprint, record.previous, path, commit))
    return Activity(tuple(runs), maskings, tuple(unblindings), absent)


def ever_added(
    survey: Survey, history: History, folder: str, read: Callable[[bytes], Value], absent: set[str]
) -> Iterator[tuple[str, str, Value]]:
    """Yield each file that was ever added to a folder: its path, its first commit and its value.

    A commit in the audited history goes before its copy on a branch that was rebased or squashed.
    """
    audited = history.at_or_before([survey.revision])
    commits: dict[str, str] = {}
    oids = {}
    for name, commit in history.commits.items():
        for path, entry in commit.introduced():
            if not path.startswith(folder):
                continue
            if path not in commits or (name in audited and commits[path] not in audited):
                commits[path] = name
                oids[path] = entry.oid

    parsed = Parsed(survey.objects, oids, read)
    for defect in parsed.defects:
        if defect.code == "history-shallow":
            absent.add(oids[defect.path])
    for path, value in parsed.values.items():
        yield path, commits[path], value


def _stand_in(survey: Survey, history: History, commit: str) -> str:
    """Return the commit of the study's history that has this one's files, or "" if it is gone."""
    while commit in survey.graph and commit not in history.commits:
        present = [parent for parent in survey.graph[commit].parents if parent in survey.graph]
        commit = present[0]  # a commit with no parent here is never left out
    return commit if commit in history.commits else ""
