"""Reads what a study's own commands wrote, as a receipt binds it. It runs nothing."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from prereg import tables
from prereg.checkout.outcomes import KeptElsewhere, contents
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.errors import AnalysisFailed, PreregError, Refused, TableError
from prereg.model.evidence import Evidence
from prereg.model.history import Files
from prereg.model.ledger import storable
from prereg.model.path_columns import as_columns
from prereg.model.study_file import StudyFile
from prereg.plan import Plan
from prereg.plan.script_results import (
    RESULTS_FILES,
    ScriptResult,
    ScriptResults,
    read_results,
    require_ids,
)
from prereg.rules.standing import last_run
from prereg.tables import Table

PREPARED = "prepared/"  # in a run's folder
WITHHELD = "SHA256SUMS"  # stands in that folder for tables that may not enter git
FAILURE_FILE = "FAILED.txt"  # stands in the folder of a further run that gave nothing
_ANALYZE = "run `prereg analyze`"


class RecordedOutput(NamedTuple):
    """One folder of a run's output."""

    objects: Objects
    evidence: Evidence
    files: Files  # those of the commit
    digests: Mapping[str, str]  # all that the receipt binds, by path
    folder: str

    def names(self) -> list[str]:
        """Return the path, from the folder, of each file that the run wrote there."""
        inside = [path for path in self.digests if path.startswith(self.folder)]
        return sorted(path.removeprefix(self.folder) for path in inside)

    def at(self, folder: str) -> RecordedOutput:
        """Return another folder of the same run."""
        return self._replace(folder=folder)

    def read(self, names: list[str]) -> dict[str, bytes]:
        """Return these files by name, or refuse if one is not what the run wrote."""
        stored = {storable(path): entry for path, entry in self.files.items()}
        wanted = {}
        for name in names:
            path = self.folder + name
            if path not in stored or stored[path].is_link:
                raise Refused(f"{path} is missing", _ANALYZE)
            wanted[path] = stored[path]
        files = {}
        for path, data in contents(self.objects, self.evidence, wanted):
            if sha256(data) != self.digests[path]:
                raise Refused(f"{path} is not what the analysis wrote", _ANALYZE)
            files[path.removeprefix(self.folder)] = data
        return files

    def results(self) -> ScriptResults:
        """Return all the results that the command wrote."""
        self._refuse_failure()
        names = self.names()
        return read_results(self.read([name for name in RESULTS_FILES if name in names]))

    def results_for(self, plan: Plan) -> ScriptResults:
        """Return the results of the plan's scripted hypotheses, and refuse any others."""
        if not scripted_ids(plan):
            return {}
        results = self.results()
        require_ids(results, scripted_ids(plan))
        return results

    def results_if_any(self, plan: Plan) -> ScriptResults:
        """Return the results of a further run, whose failure takes no other result with it."""
        if not scripted_ids(plan):
            return {}
        try:
            return self.results()
        except PreregError as error:
            return dict.fromkeys(scripted_ids(plan), ScriptResult(why_none=error.message))

    def prepared(self, study: StudyFile, plan: Plan) -> list[Table]:
        """Return the tables of `prepare` that the plan reads."""
        self._refuse_failure()
        folder = self.at(self.folder + PREPARED)
        names = folder.names()
        if names == [WITHHELD]:
            raise KeptElsewhere(
                "the tables that `prepare` made of external or personal data are not in git",
                "only `prereg analyze` makes them; verify without --reproduce",
            )
        return prepared_tables(study, plan, folder.read(names))

    def _refuse_failure(self) -> None:
        if self.names() == [FAILURE_FILE]:
            raise AnalysisFailed(f"the script gave no result, as {self.folder}{FAILURE_FILE} says")


def output_among(
    objects: Objects, evidence: Evidence, study: StudyFile, files: Files
) -> RecordedOutput:
    """Return the output of the last run in a commit with these files, which may be empty."""
    receipt = last_run(run for path, run in evidence.receipts.items() if path in files)
    if receipt is None:
        return RecordedOutput(objects, evidence, files, {}, "")
    folder = run_folder(study, is_dummy=receipt.labels == "dummy")
    return RecordedOutput(objects, evidence, files, receipt.outputs, folder)


def run_folder(study: StudyFile, *, is_dummy: bool) -> str:
    """Return the folder of a run's output, with a final slash."""
    name = "blinded" if is_dummy else "final"
    return f"{study.report}/{name}/"


def before_corrections_folder(study: StudyFile) -> str:
    """Return the folder for what the commands give on the data as they were collected."""
    return run_folder(study, is_dummy=False) + "before-corrections/"


def rests_on_code(plan: Plan) -> bool:
    """Return True if the plan needs what a command of the study's own writes."""
    return bool(plan.prepare or scripted_ids(plan))


def scripted_ids(plan: Plan) -> list[str]:
    """Return the hypotheses whose numbers the study's command must give."""
    return [name for name, hypothesis in plan.hypotheses.items() if hypothesis.is_scripted]


def prepared_tables(study: StudyFile, plan: Plan, written: Mapping[str, bytes]) -> list[Table]:
    """Return the tables that the plan's `files` picks among what `prepare` wrote, by name."""
    names = [name for name in sorted(written) if _is_picked(study, name)]
    if not names:
        raise TableError(
            "`prepare` wrote no table that the plan reads",
            "it must write tables into $PREREG_OUT, and `files` in [plan] names them from there",
            code="no-data",
        )
    prepared = []
    for name in names:
        table = tables.read(written[name], name, expect=plan.columns)
        values = study.plan_files.values_in(posixpath.join(study.folder, name))
        prepared.append(table.changed(as_columns(values, len(table))))
    return prepared


def _is_picked(study: StudyFile, name: str) -> bool:
    path = posixpath.join(study.folder, name)
    if not tables.is_table(path):
        return False
    if study.plan_files:
        return study.plan_files.matches(path)
    return not study.plan_files.excludes(path)
