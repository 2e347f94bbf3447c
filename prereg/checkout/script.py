"""Runs a study's own command in a copy that holds only what is registered."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.checkout import external
from prereg.checkout.runs import analysis_inputs
from prereg.checkout.uncommitted import pathspecs, some
from prereg.checkout.workspace import Workspace
from prereg.git import process, worktree
from prereg.git.lfs import lfs_content
from prereg.model.errors import AnalysisFailed, Refused, TableError, Unavailable
from prereg.model.evidence import Evidence
from prereg.model.history import Files
from prereg.model.study_file import StudyFile

if TYPE_CHECKING:
    from prereg.checkout.labelling import Labels

_STDERR = 2  # the command's output goes there, which leaves standard output to prereg's own


def committed_environment(workspace: Workspace, evidence: Evidence, study: StudyFile) -> Files:
    if not study.environment:
        return {}
    repo = workspace.repo
    with worktree.scratch_index(repo, evidence.revision) as index:
        files = worktree.as_files(worktree.index_entries(repo, index))
    files = {path: entry for path, entry in files.items() if study.environment.matches(path)}
    listed = worktree.visible_files(repo, *pathspecs([study.environment]))
    if changed := worktree.uncommitted(
        repo, evidence.revision, files, [path for path in files if listed.get(path) != "S"]
    ):
        raise Refused(
            f"the environment has uncommitted changes: {some(changed)}",
            "commit them, so that the run is on record",
        )
    return files


def run_command(
    workspace: Workspace,
    evidence: Evidence,
    study: StudyFile,
    labels: Labels,
    environment: Files,
    copy: Path,
    out: Path,
) -> None:
    repo, inputs = workspace.repo, analysis_inputs(study, evidence.current)
    pointers = external.recorded(evidence, inputs)
    stored = [path for path in (*inputs, *environment) if path not in pointers]
    worktree.check_out(repo, evidence.revision, stored, copy)
    for path in stored:
        file = copy / path
        if file.is_file() and file.stat().st_size < 200 and lfs_content(file.read_bytes()):
            raise Unavailable(
                f"{path} is only an LFS pointer here", "run `git lfs install` and `git lfs pull`"
            )
    for path in pointers:
        _link(copy, path, external.external_root(repo))
    if study.environment:
        _link_untracked_environment(repo.root, study, copy)
    if study.blinding:
        _relabel([path for path in sorted(inputs) if study.is_outcome(path)], study, labels, copy)

    env = process.environment() | {
        "PREREG_OUT": str(out),
        "PREREG_REPO": str(repo.root),
        "PREREG_STUDY": study.id,
    }
    env["PWD"] = str(copy / study.folder)
    if "PYTHONPATH" in env:  # or a script that is not frozen could be imported from the checkout
        outside = [
            part
            for part in env["PYTHONPATH"].split(os.pathsep)
            if not Path(part).is_relative_to(repo.root)
        ]
        env["PYTHONPATH"] = os.pathsep.join(outside)
    hint = "nothing was committed; the command sees only `protocol`, `inputs`, `outcomes` and `environment`"
    try:
        done = subprocess.run(
            study.command,
            cwd=copy / study.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=_STDERR,
        )
    except OSError as error:
        raise AnalysisFailed(
            f"the analysis command {study.command[0]!r} cannot start: {error.strerror}", hint
        ) from None
    if done.returncode:
        raise AnalysisFailed(
            f"the analysis command failed with exit status {done.returncode}", hint
        )


def _link(copy: Path, path: str, source: Path) -> None:
    (copy / path).parent.mkdir(parents=True, exist_ok=True)
    (copy / path).symlink_to(source / path, target_is_directory=(source / path).is_dir())


def _link_untracked_environment(root: Path, study: StudyFile, copy: Path) -> None:
    """A whole folder, such as a virtual environment, takes one link."""

    def enter(folder: str) -> bool:
        if study.environment.matches(folder + "/*") and not os.path.lexists(copy / folder):
            _link(copy, folder, root)
        return study.environment.may_hold(folder) and not (copy / folder).is_symlink()

    for path in worktree.on_disk(root, enter, follow_links=True):
        if study.environment.matches(path) and not os.path.lexists(copy / path):
            _link(copy, path, root)


def _relabel(paths: list[str], study: StudyFile, labels: Labels, copy: Path) -> None:
    from prereg import tables
    from prereg.checkout.labelling import labelled, read_table

    assert study.blinding
    codes = [code.encode() for drawn in labels.codes.values() for code in drawn]
    blinded = {}
    for path in filter(tables.is_table, paths):
        data = (copy / path).read_bytes()
        try:
            table = read_table(study, path, data)
        except TableError:
            if any(code in data for code in codes):
                raise
            continue  # a log or a summary that only has a table's suffix
        if any(table.has(one.column) for one in study.blinding.columns):
            blinded[path] = table
    for path, table in zip(blinded, labelled(list(blinded.values()), study, labels), strict=True):
        (copy / path).unlink()  # it may be a link to the real data
        (copy / path).write_bytes(tables.write(table, keep_layout=True))
