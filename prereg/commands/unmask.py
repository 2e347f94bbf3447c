"""Writes the outcome tables with their true labels, once the study is unblinded."""

from __future__ import annotations

import posixpath
from pathlib import Path

from prereg import tables
from prereg.blinding.labels import with_true_labels
from prereg.blinding.mapping import Key
from prereg.checkout.labelling import labels_for, read_table
from prereg.checkout.outcomes import contents
from prereg.checkout.outside_git.external import external_root
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.disk import write_durably
from prereg.git.objects import Objects
from prereg.model.errors import Refused, TableError, UsageError
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


def unmask(workspace: Workspace, folder: Path) -> Step:
    """Write each committed outcome table into a folder, under its path from the study file."""
    case = workspace.inspect()
    study = case.standing.study or workspace.study_file()
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "its outcomes have their labels")
    if not case.standing.is_revealed:
        hint = "seal it, and run `prereg unblind` first"
        raise Refused(f"study {study.id} is still blind", hint, code="still-blind")

    unmasked = _unmasked_tables(workspace, case, study)
    files = {path: folder / _name_in_folder(study, path) for path in unmasked}
    for path, file in files.items():
        _refuse_harm(workspace, study, file, unmasked[path])
    for path, file in files.items():
        write_durably(file, unmasked[path])
        if study.is_external(path):  # Its copy must stay out of git too.
            worktree.exclude(workspace.repo, file)
    summary = f"wrote {len(files):,} table(s) with their true labels into {folder}"
    return Step(study.id, summary, files=tuple(map(str, files.values())))


def _unmasked_tables(workspace: Workspace, case: Case, study: StudyFile) -> dict[str, bytes]:
    assert study.blinding
    chosen = {}
    for path, entry in case.evidence.current.items():
        if study.is_data(path) and tables.is_table(path) and not entry.is_link:
            chosen[path] = entry
    unmasked = {}
    with Objects(workspace.repo) as objects:
        key = labels_for(objects, case.evidence, study, blind=False, seed="").key
        assert key
        for path, data in contents(objects, case.evidence, chosen):
            unmasked[path] = _with_true_labels(study, path, data, key)
    return unmasked


def _with_true_labels(study: StudyFile, path: str, data: bytes, key: Key) -> bytes:
    assert study.blinding
    try:
        table = read_table(study, path, data)
    except TableError:  # A log or a summary may only have a table's suffix.
        return data
    true = with_true_labels(table, study.blinding, key)
    return data if true is table else tables.write(true, keep_layout=True)


def _name_in_folder(study: StudyFile, path: str) -> str:
    """Return the path from the study's folder, or from the root if it lies outside that."""
    from_study = posixpath.relpath(path, study.folder or ".")
    return path if from_study.startswith("../") else from_study


def _refuse_harm(workspace: Workspace, study: StudyFile, file: Path, data: bytes) -> None:
    """Refuse to write where the sealed study would change, or over a file with other content."""
    for root in (workspace.repo.root, external_root(workspace.repo)):
        if file.resolve().is_relative_to(root):
            path = file.resolve().relative_to(root).as_posix()
            if study.roles(path) or study.is_outcome(path):
                raise Refused(f"{file} is part of the sealed study", "give --out another folder")
    if file.exists() and file.read_bytes() != data:
        raise Refused(f"{file} exists, and would be overwritten", "give --out a new folder")
