"""Runs a study's own command in a copy that holds only what is registered."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from prereg import tables
from prereg.checkout import external
from prereg.checkout.labelling import Labels, labelled, read_table
from prereg.checkout.runs import analysis_inputs
from prereg.checkout.uncommitted import OUTSIDE_SPARSE_CHECKOUT, pathspecs, some
from prereg.checkout.workspace import Workspace
from prereg.git import process, worktree
from prereg.git.lfs import lfs_content
from prereg.git.repository import Repository
from prereg.model.errors import AnalysisFailed, Refused, TableError, Unavailable
from prereg.model.evidence import Evidence
from prereg.model.history import Files
from prereg.model.study_file import StudyFile

_STDERR = 2  # The command's output goes there, which leaves standard output to prereg's own.
_LFS_POINTER_BYTES = 200  # An LFS pointer is shorter than this.
_WHAT_IT_SEES = (
    "nothing was committed; "
    "the command sees only `protocol`, `inputs`, `outcomes` and `environment`"
)


def committed_environment(workspace: Workspace, evidence: Evidence, study: StudyFile) -> Files:
    """Return the committed files of `environment`, and refuse if one of them has been edited."""
    if not study.environment:
        return {}
    repo = workspace.repo
    with worktree.scratch_index(repo, evidence.revision) as index:
        committed = worktree.as_files(worktree.index_entries(repo, index))
    files = {path: entry for path, entry in committed.items() if study.environment.matches(path)}

    states = worktree.visible_files(repo, *pathspecs([study.environment]))
    checked_out = [path for path in files if states.get(path) != OUTSIDE_SPARSE_CHECKOUT]
    changed = worktree.uncommitted(repo, evidence.revision, files, checked_out)
    if changed:
        message = f"the environment has uncommitted changes: {some(changed)}"
        raise Refused(message, "commit them, so that the run is on record")
    return files


def make_copy(
    repo: Repository, evidence: Evidence, study: StudyFile, environment: Files, copy: Path
) -> None:
    """Fill a folder with the frozen files, the outcomes and the environment, and nothing else."""
    inputs = analysis_inputs(study, evidence.current)
    pointers = external.recorded(evidence, inputs)
    in_git = [path for path in (*inputs, *environment) if path not in pointers]
    worktree.check_out(repo, evidence.revision, in_git, copy)
    for path in in_git:
        if _is_lfs_pointer(copy / path):
            hint = "run `git lfs install` and `git lfs pull`"
            raise Unavailable(f"{path} is only an LFS pointer here", hint)

    external_root = external.external_root(repo)
    for path in pointers:
        _link(copy, path, external_root)
    if study.environment:
        _link_untracked_environment(repo.root, study, copy)


def _is_lfs_pointer(file: Path) -> bool:
    if not file.is_file() or file.stat().st_size >= _LFS_POINTER_BYTES:
        return False
    return bool(lfs_content(file.read_bytes()))


def _link(copy: Path, path: str, source: Path) -> None:
    """Make a path of the copy lead to the same path under `source`."""
    link = copy / path
    target = source / path
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target, target_is_directory=target.is_dir())


def _link_untracked_environment(root: Path, study: StudyFile, copy: Path) -> None:
    """Link what the copy lacks of `environment`. A whole folder, such as .venv, takes one link."""

    def link_or_enter(folder: str) -> bool:
        if study.environment.matches(folder + "/*") and not os.path.lexists(copy / folder):
            _link(copy, folder, root)
        return study.environment.may_hold(folder) and not (copy / folder).is_symlink()

    for path in worktree.on_disk(root, link_or_enter, follow_links=True):
        if study.environment.matches(path) and not os.path.lexists(copy / path):
            _link(copy, path, root)


def relabel(outcomes: list[str], study: StudyFile, labels: Labels, copy: Path) -> None:
    """Put the labels in place of the codes, in each outcome table of the copy that has codes."""
    assert study.blinding
    blinded = {}
    for path in sorted(outcomes):
        table = _table_at(path, study, labels, copy)
        if table is None:
            continue
        if any(table.has(column.column) for column in study.blinding.columns):
            blinded[path] = table

    relabelled = labelled(list(blinded.values()), study, labels)
    for path, table in zip(blinded, relabelled, strict=True):
        (copy / path).unlink()  # It may be a link to the real data.
        (copy / path).write_bytes(tables.write(table, keep_layout=True))


def _table_at(path: str, study: StudyFile, labels: Labels, copy: Path) -> tables.Table | None:
    """Return the table in a file, or None if it is no table. A broken one with codes raises."""
    if not tables.is_table(path):
        return None
    data = (copy / path).read_bytes()
    try:
        return read_table(study, path, data)
    except TableError:
        for codes in labels.codes.values():
            if any(code.encode() in data for code in codes):
                raise
        return None  # It is a log or a summary that only has a table's suffix.


def run_command(repo: Repository, study: StudyFile, copy: Path, out: Path) -> None:
    """Run the study's command in the copy, with `out` as the folder for what it writes."""
    folder = copy / study.folder
    variables = process.environment() | {
        "PREREG_OUT": str(out),
        "PREREG_REPO": str(repo.root),
        "PREREG_STUDY": study.id,
        "PWD": str(folder),
    }
    if "PYTHONPATH" in variables:
        # Otherwise a script that is not frozen could be imported from the checkout.
        variables["PYTHONPATH"] = _without_folders_in(repo.root, variables["PYTHONPATH"])
    try:
        done = subprocess.run(
            study.command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=_STDERR
        )
    except OSError as error:
        message = f"the analysis command {study.command[0]!r} cannot start: {error.strerror}"
        raise AnalysisFailed(message, _WHAT_IT_SEES) from None
    if done.returncode:
        message = f"the analysis command failed with exit status {done.returncode}"
        raise AnalysisFailed(message, _WHAT_IT_SEES)


def _without_folders_in(root: Path, search_path: str) -> str:
    folders = search_path.split(os.pathsep)
    outside = [folder for folder in folders if not Path(folder).is_relative_to(root)]
    return os.pathsep.join(outside)
