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
from prereg.model.ledger import VaultUse, ledger_path
from prereg.model.study_file import in_ledger

Value = TypeVar("Value")


class Activity(NamedTuple):
    """What was done in a study between its events."""

    runs: tuple[Run, ...]
    maskings: dict[str, str]  # each note that `mask` used the vault, with the commit that adds it
    unblindings: tuple[Unblinding, ...]
    absent: set[str]


class EverAdded:
    """Each file that was ever added to a ledger, with its first commit and its object.

    A commit in the audited history goes before its copy on a branch that was rebased or squashed.
    """

    def __init__(self, survey: Survey, history: History) -> None:
        self._objects = survey.objects
        self.commits: dict[str, str] = {}
        self._oids: dict[str, str] = {}
        audited = history.at_or_before([survey.revision])
        for name, commit in history.commits.items():
            for path, entry in commit.introduced():
                first = self.commits.get(path)
                is_first = first is None or (name in audited and first not in audited)
                if is_first and in_ledger(path):
                    self.commits[path] = name
                    self._oids[path] = entry.oid

    def under(self, folder: str) -> dict[str, str]:
        """Return the object of each file in a folder, by its path."""
        return {path: oid for path, oid in self._oids.items() if path.startswith(folder)}

    def read(
        self,
        folder: str,
        read: Callable[[bytes], Value],
        absent: set[str],
        known: dict[str, Value] | None = None,
    ) -> Iterator[tuple[str, str, Value]]:
        """Yield the path, the first commit and the value of each file in a folder."""
        oids = self.under(folder)
        parsed = Parsed(self._objects, oids, read, known)
        for defect in parsed.defects:
            if defect.code == "history-shallow":
                absent.add(oids[defect.path])
        for path, value in parsed.values.items():
            yield path, self.commits[path], value


def read_activity(survey: Survey, study: str, history: History, files: EverAdded) -> Activity:
    """Return what was done. A malformed file is left to the rules for the ledger."""
    absent: set[str] = set()
    runs = []
    folder = ledger_path(study, "runs/")
    for path, commit, receipt in files.read(folder, records.read_receipt, absent):
        runs.append(Run(path, receipt, commit, _stand_in(survey, history, receipt.commit)))
    runs.sort(key=lambda run: (run.receipt.number, run.receipt.time))

    maskings = {}
    folder = ledger_path(study, "uses/")
    known_uses = survey.memory.recall("uses", dict[str, VaultUse], {})
    for path, commit, use in files.read(folder, records.read_use, absent, known_uses):
        if use.purpose == "mask":
            maskings[path] = commit

    unblindings = []
    folder = ledger_path(study, "undone/")
    for path, commit, record in files.read(folder, records.read_record, absent):
        fingerprint = path.removeprefix(folder).removesuffix(".toml")
        unblindings.append(Unblinding(fingerprint, record.previous, path, commit))
    return Activity(tuple(runs), maskings, tuple(unblindings), absent)


def _stand_in(survey: Survey, history: History, commit: str) -> str:
    """Return the commit of the study's history that has this one's files, or "" if it is gone."""
    while commit in survey.graph and commit not in history.commits:
        present = [parent for parent in survey.graph[commit].parents if parent in survey.graph]
        commit = present[0]  # a commit with no parent here is never left out
    return commit if commit in history.commits else ""
