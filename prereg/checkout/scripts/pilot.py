"""Tries a study's own commands on pilot files, from the work tree and with nothing recorded."""

from __future__ import annotations

import posixpath
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.outside_git.withholding import notes_on_pilot
from prereg.checkout.recorded_output import prepared_tables
from prereg.checkout.registering import refuse_unregistered_script
from prereg.checkout.scripts.held_output import STDERR
from prereg.checkout.scripts.preparation import tables_in
from prereg.checkout.scripts.script import Step, results_in, run_command
from prereg.checkout.scripts.script_environment import environment_at
from prereg.checkout.scripts.stand_ins import StandIns
from prereg.checkout.uncommitted import pathspecs
from prereg.collection.seeds import PILOT_SEED
from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.model.errors import UsageError
from prereg.model.patterns import has_wildcard, resolve
from prereg.model.study_file import StudyFile
from prereg.plan import Plan
from prereg.tables import Table


def as_outcomes(study: StudyFile, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return pilot files, given by their path from the pilot's folder, at paths of outcomes.

    With `outcomes = ["results/"]`, both "a.csv" and "results/a.csv" become "results/a.csv".
    """
    folders = [study.folder, *_outcome_folders(study)]
    placed = {}
    for name, data in files.items():
        candidates = [posixpath.normpath(posixpath.join(folder, name)) for folder in folders]
        paths = [path for path in candidates if study.is_data(path) and not _leads_out(path)]
        if not paths or paths[0] in placed:
            raise UsageError(
                f"the pilot file {name} has no place of its own among the outcomes",
                "lay the pilot's folder out as the outcomes will be, with the same file names",
            )
        placed[paths[0]] = data
    return placed


def _leads_out(path: str) -> bool:
    return path.startswith(("/", "../"))


def _outcome_folders(study: StudyFile) -> Iterator[str]:
    for written in (*study.outcomes.written, *study.external.written):
        if written.startswith("!"):
            continue
        folder = resolve(study.folder, written)
        while folder:
            if not has_wildcard(folder) and (written.endswith("/") or not study.is_data(folder)):
                yield folder
            folder = posixpath.dirname(folder)


def prepared_pilot(
    repo: Repository, study: StudyFile, plan: Plan, outcomes: Mapping[str, bytes]
) -> list[Table]:
    """Return the tables that `prepare` makes of pilot outcomes, which name their conditions."""
    with _output_of(repo, study, outcomes, "prepare") as out:
        return prepared_tables(study, plan, tables_in(out))


class PilotRun(NamedTuple):
    """What may be known of an analysis command's run on a pilot, which is no estimate."""

    sizes: dict[str, int]  # the n of each scripted hypothesis
    notes: list[str]  # on the files that would stay out of git


def script_on_pilot(
    repo: Repository, study: StudyFile, plan: Plan, outcomes: Mapping[str, bytes]
) -> PilotRun:
    """Run the analysis command on pilot outcomes, check the form of its results, and drop them."""
    with _output_of(repo, study, outcomes, "analysis") as out:
        sizes = {name: result.n for name, result in results_in(out, plan).items()}
        return PilotRun(sizes, notes_on_pilot(study, outcomes, out))


@contextmanager
def _output_of(
    repo: Repository, study: StudyFile, outcomes: Mapping[str, bytes], step: Step
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="prereg-") as scratch:
        copy = Path(scratch, "study").resolve()
        (copy / study.folder).mkdir(parents=True)
        stand_ins = StandIns(repo.root, copy, may_install=True)
        for folder in _copy_draft(repo, study, copy):
            stand_ins.add(folder)
        for path, data in outcomes.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_bytes(data)

        out = Path(scratch, "pilot-output")
        out.mkdir()
        run_command(study, step, stand_ins, out, STDERR, PILOT_SEED)
        yield out


def _copy_draft(repo: Repository, study: StudyFile, copy: Path) -> list[str]:
    """Copy what a freeze would bind now, with the environment, and return its installed folders."""
    environment = environment_at(repo, repo.head(), study)
    visible = worktree.visible_files(repo, *pathspecs([study.protocol, study.inputs]))
    frozen = [path for path in visible if study.is_frozen(path)]
    refuse_unregistered_script(repo, study, frozen)
    unrecorded = [*environment.untracked_locks, *environment.unregistered]
    for path in (study.path, *frozen, *environment.committed, *unrecorded):
        source = repo.root / path
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():  # a submodule
            shutil.copytree(source, copy / path, ignore=shutil.ignore_patterns(".git"))
        elif source.is_file():
            shutil.copy(source, copy / path)
    return environment.installed
