"""Runs a study's own command in a copy that holds only what is registered."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from prereg import tables
from prereg.blinding.hidden_cells import columns_with_hidden_cells
from prereg.blinding.labels import blinded_in
from prereg.checkout.labelling import Labels, labelled, read_table
from prereg.checkout.outside_git import external
from prereg.checkout.recorded_output import scripted_ids
from prereg.checkout.scripts.held_output import STDERR
from prereg.checkout.scripts.installers import may_install
from prereg.checkout.scripts.script_environment import Environment, files_in
from prereg.checkout.scripts.script_variables import variables_for
from prereg.checkout.scripts.stand_ins import StandIns, link
from prereg.git import worktree
from prereg.git.lfs import lfs_content
from prereg.git.programs import command_program
from prereg.git.repository import Repository
from prereg.git.spelling import composed, file_at, respelled
from prereg.model.blinding import HIDDEN_CELL, ROW_CODE
from prereg.model.errors import AnalysisFailed, TableError, Unavailable
from prereg.model.evidence import Evidence
from prereg.model.history import Files
from prereg.model.study_file import StudyFile, is_unread_litter
from prereg.plan import Plan
from prereg.plan.script_results import RESULTS_FILES, ScriptResults, read_results, require_ids

Step = Literal["prepare", "analysis"]

_LFS_POINTER_BYTES = 200  # An LFS pointer is shorter than this.
_WHAT_IT_SEES = (
    "nothing was committed; the command sees only `protocol`, `inputs`, `outcomes` and "
    "`environment`; if it lacks a file or a package of this repository, add that to `protocol`, "
    "or if it lacks a variable, to `env` in [analysis], and amend"
)


class Script(NamedTuple):
    """One version of a study's command, with all that it may read."""

    study: StudyFile
    commit: str  # the one that holds the frozen files
    frozen: Files
    data: Mapping[str, str]  # for each outcome's path in the copy, its path at the revision
    environment: Environment
    replaced: Mapping[str, bytes] = {}  # outcomes that it gets with other content than they have
    stdout: int = STDERR  # the file descriptor that takes what it prints


def current_script(evidence: Evidence, study: StudyFile, environment: Environment) -> Script:
    """Return the command that is in force at the revision."""
    files = evidence.current
    return Script(
        study=study,
        commit=evidence.revision,
        frozen={path: entry for path, entry in files.items() if study.is_frozen(path)},
        data={path: path for path in files if study.is_data(path)},
        environment=environment,
    )


def run_script(
    repo: Repository,
    evidence: Evidence,
    script: Script,
    labels: Labels,
    out: Path,
    *,
    step: Step = "analysis",
) -> None:
    """Run a command in a copy of its own, with `out` as the folder for what it writes."""
    # Windows may refuse to delete the second name of a library that this process has loaded.
    with tempfile.TemporaryDirectory(prefix="prereg-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch, "study").resolve()
        (copy / script.study.folder).mkdir(parents=True)

        _copy_environment(repo, evidence, script.environment, copy)
        _copy_study(repo, evidence, script, copy)
        for path, content in script.replaced.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).unlink(missing_ok=True)  # It may be a link to the real data.
            (copy / path).write_bytes(content)
        if script.study.blinding:
            _relabel({*script.data, *script.replaced}, script.study, labels, copy)

        words = (*script.study.prepare, *script.study.command)
        code = (*script.frozen, *script.environment.committed)
        installs = may_install(script.study, words, code, copy)
        stand_ins = StandIns(repo.root, copy, may_install=installs)
        for folder in script.environment.installed:
            stand_ins.add(folder)
        run_command(script.study, step, stand_ins, out, script.stdout, evidence.beacon.seed)


def checked_outputs(root: Path, study: StudyFile, labels: Labels) -> list[str]:
    """Return the paths of what the analysis wrote, if all are plain files in the right folder."""
    outputs = list(worktree.on_disk(root, may_hold=lambda folder: True))
    if not outputs:
        hint = "it must write into the folder $PREREG_OUT"
        raise AnalysisFailed("the analysis command wrote nothing", hint)
    folder = labels.folder(study)
    names = []
    for path in outputs:
        study.refuse_two_roles(path)
        is_stray = not composed(path).startswith(composed(folder))
        if is_stray or (root / path).is_symlink():
            message = f"the analysis left a link or a stray file, {path}"
            raise AnalysisFailed(message, "write plain files into $PREREG_OUT")
        names.append(path.split("/", folder.count("/"))[-1])
    return [folder + name for name in respelled(root / folder, names)]


def results_in(out: Path, plan: Plan) -> ScriptResults:
    """Return what a command wrote for the plan's scripted hypotheses, or raise AnalysisFailed."""
    if not scripted_ids(plan):
        return {}
    files = {name: (out / name).read_bytes() for name in RESULTS_FILES if (out / name).is_file()}
    results = read_results(files)
    require_ids(results, scripted_ids(plan))
    return results


def _copy_files(
    repo: Repository, evidence: Evidence, commit: str, files: Files, copy: Path
) -> None:
    """Put files of a commit into the copy. An external outcome becomes a link."""
    pointers = external.recorded(evidence, files)
    in_git = [path for path in files if path not in pointers]
    if in_git:
        worktree.check_out(repo, commit, in_git, copy)
    for path in in_git:
        if _is_lfs_pointer(copy / path):
            hint = "run `git lfs install` and `git lfs pull`"
            raise Unavailable(f"{path} is only an LFS pointer here", hint)
    external_root = external.external_root(repo)
    for path in pointers:
        if files[path] != evidence.current.get(path):
            raise Unavailable(f"{path} is an external file that has been replaced since")
        file = file_at(external_root, path)
        if not file.is_file():
            hint = "put the recorded file there, or set PREREG_EXTERNAL"
            raise Unavailable(f"the content of {path} is not on this machine", hint)
        link(copy / path, file)


def _is_lfs_pointer(file: Path) -> bool:
    if not file.is_file() or file.stat().st_size >= _LFS_POINTER_BYTES:
        return False
    return bool(lfs_content(file.read_bytes()))


def _copy_study(repo: Repository, evidence: Evidence, script: Script, copy: Path) -> None:
    """Put the frozen files into the copy, and the data under the names that the command knows."""
    by_commit = {script.commit: dict(script.frozen)}
    # Litter may change without an amendment, so no result may depend on it.
    given = {wanted: path for wanted, path in script.data.items() if not is_unread_litter(path)}
    data = {path: evidence.current[path] for path in given.values()}
    by_commit.setdefault(evidence.revision, {}).update(data)
    for commit, files in by_commit.items():
        _copy_files(repo, evidence, commit, files, copy)
    for wanted, path in given.items():
        if wanted != path:
            (copy / wanted).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).rename(copy / wanted)


def _copy_environment(
    repo: Repository, evidence: Evidence, environment: Environment, copy: Path
) -> None:
    """Put the environment's files into the copy, and each submodule's as they were committed."""
    _copy_files(repo, evidence, environment.commit, environment.committed, copy)
    for path, entry in environment.committed.items():
        is_submodule = entry.is_link and not (copy / path).is_symlink()
        if is_submodule and (repo.root / path / ".git").exists():
            submodule = Repository(repo.root / path)
            worktree.check_out(submodule, entry.oid, files_in(submodule, entry.oid), copy / path)
    for path, content in environment.untracked_locks.items():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(content)


def _relabel(outcomes: Iterable[str], study: StudyFile, labels: Labels, copy: Path) -> None:
    """Put the labels in place of the codes, in each outcome table of the copy that has codes."""
    assert study.blinding
    blinded = {}
    for path in sorted(outcomes):
        table = _table_at(path, study, labels, copy)
        if table is None:
            continue
        if blinded_in(table, study.blinding) or columns_with_hidden_cells(table):
            blinded[path] = table

    relabelled = labelled(list(blinded.values()), study, labels)
    for path, table in zip(blinded, relabelled, strict=True):
        (copy / path).unlink()  # It may be a link to the real data.
        (copy / path).write_bytes(tables.write(table, keep_layout=True))


def _table_at(path: str, study: StudyFile, labels: Labels, copy: Path) -> tables.Table | None:
    """Return the table in a file, or None if it is no table. A broken one with codes raises."""
    if not tables.is_table(path) or not tables.can_write(path):
        return None
    data = (copy / path).read_bytes()
    try:
        return read_table(study, path, data)
    except TableError:
        if re.search(f"{ROW_CODE}|{HIDDEN_CELL}".encode(), data):
            raise
        for codes in labels.codes.values():
            if any(code.encode() in data for code in codes):
                raise
        return None  # It is a log or a summary that only has a table's suffix.


def run_command(
    study: StudyFile, step: Step, stand_ins: StandIns, out: Path, stdout: int, seed: str
) -> None:
    """Run one of the study's commands in a copy that is complete, or raise AnalysisFailed."""
    words = study.prepare if step == "prepare" else study.command
    for word in words:
        stand_ins.add_around(word)
    variables = variables_for(study, stand_ins, out, seed)
    command = [stand_ins.redirected(word) for word in words]
    folder = stand_ins.copy / study.folder
    try:
        # Windows would search prereg's own PATH and folder, which lead to the checkout.
        command[0] = command_program(command[0], folder, variables)
        done = subprocess.run(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=stdout
        )
    except OSError as error:
        message = f"the {step} command {words[0]!r} cannot start: {error.strerror}"
        raise AnalysisFailed(message, _WHAT_IT_SEES) from None
    if done.returncode:
        message = f"the {step} command failed with exit status {done.returncode}"
        raise AnalysisFailed(message, _WHAT_IT_SEES)
