"""Remembers the rows of the external tables that runs wrote, as `record` does for its own."""

from __future__ import annotations

from prereg.checkout.outside_git import external
from prereg.checkout.outside_git.pointer_update import update_for
from prereg.checkout.outside_git.recount import Recount
from prereg.checkout.outside_git.row_memory import RowMemory
from prereg.checkout.workspace import Workspace
from prereg.evidence.table_reader import TableReader
from prereg.git.objects import Objects
from prereg.model.study_file import StudyFile


def remember_rows(workspace: Workspace, study: StudyFile) -> None:
    """Remember the recorded tables that are here, so that to save one again is no rewrite."""
    repo = workspace.repo
    case = workspace.recall()
    assert case.timeline.freeze  # A run has ended.
    recorded = external.recorded(case.evidence, case.evidence.current)
    absent = recorded.keys() - set(external.external_files(repo, study, recorded))
    unchanged = update_for(recorded, {})._replace(absent=sorted(absent))
    with Objects(repo) as objects:
        reader = TableReader(objects, study)
        memory = RowMemory(workspace.home, case.timeline.freeze.fingerprint, reader)
        Recount(repo, reader, memory, unchanged).remember()
