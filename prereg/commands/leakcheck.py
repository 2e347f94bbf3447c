"""Runs the leak search on outcomes, or on any files."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from prereg import tables
from prereg.blinding.leaks import exclusions
from prereg.checkout import leak_search
from prereg.checkout.leak_search import NamedFile
from prereg.checkout.outside_git.external import external_files
from prereg.checkout.uncommitted import outcomes_on_disk, some
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.model.blinding import Blinding
from prereg.model.errors import TableError, UsageError
from prereg.model.results import Step
from prereg.model.study_file import StudyFile, in_ledger


def leakcheck(workspace: Workspace, paths: Sequence[Path], exclude: Sequence[str]) -> Step:
    """Refuse if these files or folders, or by default the outcomes, give a condition away."""
    study = workspace.study_file()
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "there is nothing to leak")
    files = [] if paths else _outcomes(workspace, study, exclude)
    for path in paths:
        files += _files_under(workspace, study, path, exclude)

    notes = []
    if not paths:
        leak_search.refuse_leaking_outcomes(study, files)
    elif binary := leak_search.refuse_leaking_files(study, files):
        notes.append(f"binary, so a name could be hidden in them: {some(binary)}")
    notes += _arm_warnings(files, study.blinding)
    return Step(study.id, f"found no leak in {len(files)} file(s)", notes=tuple(notes))


def _outcomes(workspace: Workspace, study: StudyFile, exclude: Sequence[str]) -> list[NamedFile]:
    """Return the outcomes on this machine that are not excluded, whether or not git has them."""
    excluded = exclusions(study, study.folder, exclude)
    repo = workspace.repo
    outcomes = {*outcomes_on_disk(repo.root, study), *external_files(repo, study)}
    paths = [path for path in sorted(outcomes) if not excluded.matches(path)]
    return leak_search.located(workspace, study, paths)


def _files_under(
    workspace: Workspace, study: StudyFile, path: Path, exclude: Sequence[str]
) -> list[NamedFile]:
    """Return the file at a path, or those in a folder that are not excluded.

    An exclusion counts both from the study's folder and from the one that is searched.
    """
    path.stat()  # a mistyped path is an error, not a clean result
    if not path.is_dir():
        return [NamedFile(path.name, path)]
    excluded_from_here = exclusions(study, "", exclude)
    excluded_from_study = exclusions(study, study.folder, exclude)
    folder = path.resolve()
    root = workspace.repo.root

    files = []
    for name in worktree.on_disk(path, lambda _: True, follow_links=True):
        if excluded_from_here.matches(name):
            continue
        if (folder / name).is_relative_to(root):
            from_root = (folder / name).relative_to(root).as_posix()
            if _may_name_conditions(study, from_root) or excluded_from_study.matches(from_root):
                continue
        files.append(NamedFile(Path(path.name, name).as_posix(), path / name))
    return files


def _may_name_conditions(study: StudyFile, path: str) -> bool:
    """Return True for the frozen files, the report and the ledger, where a name is no leak."""
    return study.is_frozen(path) or study.is_report(path) or in_ledger(path)


def _arm_warnings(files: Sequence[NamedFile], blinding: Blinding) -> list[str]:
    """Return a warning for each column that may tell the arms apart, over all similar tables."""
    expected = [blinded.column for blinded in blinding.columns]
    table_files = [file for file in files if tables.is_table(file.name)]
    readable = []
    for name, stream in leak_search.opened(table_files):
        with suppress(TableError):
            readable.append(tables.read(stream.read(), name, expect=expected))
    readable.sort(key=lambda table: table.columns)

    warnings = []
    for table in tables.merged(readable):
        warnings += leak_search.arm_warnings(table, blinding)
    return warnings
