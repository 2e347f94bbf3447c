"""Sorts out what a study lists under `environment`: the committed, the installed and the rest."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from prereg.checkout.scripts.stand_ins import is_python_environment
from prereg.checkout.uncommitted import OUTSIDE_SPARSE_CHECKOUT, pathspecs, some
from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.ledger.manifests import sha256
from prereg.model.errors import Refused
from prereg.model.history import Files
from prereg.model.study_file import StudyFile
from prereg.rules.environment import is_lock_file

# Package managers fill the folders whose paths end like this.
_LIBRARIES = (
    *("/.venv", "/node_modules", "/__pypackages__", ".egg-info"),
    *("/renv/library", "/renv/staging", "/renv/sandbox", "/renv/cellar", "/renv/python"),
    *("/packrat/lib", "/packrat/lib-R", "/packrat/lib-ext"),
)
# These mark a folder that `pip install --target` or `install.packages` has filled.
_MARKS_OF_PACKAGES = ("*.dist-info/RECORD", "*/Meta/package.rds")


class Environment(NamedTuple):
    """All that a study's `environment` matches."""

    commit: str
    committed: Files
    installed: list[str]  # folders that a package manager has filled
    untracked_locks: dict[str, bytes]  # lock files, which hold no code
    unregistered: list[str]  # every other untracked file, which the command never sees

    def untracked_digests(self) -> dict[str, str]:
        """Return the SHA-256 of each untracked file that the command sees."""
        return {path: sha256(content) for path, content in self.untracked_locks.items()}


def files_in(repo: Repository, commit: str) -> Files:
    """Return every file of a commit."""
    with worktree.scratch_index(repo, commit) as index:
        return worktree.as_files(worktree.index_entries(repo, index))


def environment_at(repo: Repository, commit: str, study: StudyFile) -> Environment:
    """Return the environment's files in a commit, with what else it matches on disk."""
    environment = Environment(
        commit=commit, committed={}, installed=[], untracked_locks={}, unregistered=[]
    )
    if not study.environment:
        return environment
    files = files_in(repo, commit)
    committed = {path: entry for path, entry in files.items() if study.environment.matches(path)}

    def should_enter(folder: str) -> bool:
        if folder in files or not study.environment.may_hold(folder):  # a link or a submodule
            return False
        is_listed = study.environment.matches(folder + "/*")
        if is_python_environment(repo.root / folder) or _is_library(repo.root, folder, is_listed):
            environment.installed.append(folder)
            return False
        return True

    for path in worktree.on_disk(repo.root, should_enter, follow_links=True):
        if path in files or not study.environment.matches(path):
            continue
        if is_lock_file(path) and (repo.root / path).is_file():
            environment.untracked_locks[path] = (repo.root / path).read_bytes()
        elif not _is_bookkeeping(path):
            environment.unregistered.append(path)
    return environment._replace(committed=committed)


def _is_library(root: Path, folder: str, is_listed: bool) -> bool:
    if f"/{folder}".endswith(_LIBRARIES):
        return True
    return is_listed and any(any((root / folder).glob(mark)) for mark in _MARKS_OF_PACKAGES)


def _is_bookkeeping(path: str) -> bool:
    """Return True for a file that a package manager keeps beside its environments."""
    names = path.split("/")
    return names[-1] == ".gitignore" or ".pixi" in names


def untracked_notes(repo: Repository, study: StudyFile) -> list[str]:
    """Return a note about the files that `analyze` will refuse, while to commit them is free."""
    if not study.runs_code:
        return []
    paths = environment_at(repo, repo.head(), study).unregistered
    if not paths:
        return []
    return [f"commit these files of `environment` before you collect: {some(paths)}"]


def environment_on_record(repo: Repository, revision: str, study: StudyFile) -> Environment:
    """Return the environment that an analysis gets, or refuse if part of it is not on record."""
    environment = environment_at(repo, revision, study)
    if not study.runs_code:  # A plan reads no file of the environment.
        environment = environment._replace(untracked_locks={}, unregistered=[])
    _require_on_record(repo, environment, study)
    return environment


def _require_on_record(repo: Repository, environment: Environment, study: StudyFile) -> None:
    """Refuse if a file of the environment could steer the command and leave no trace."""
    changed = []
    if environment.committed:
        states = worktree.visible_files(repo, *pathspecs([study.environment]))
        committed = environment.committed
        checked_out = [path for path in committed if states.get(path) != OUTSIDE_SPARSE_CHECKOUT]
        changed = worktree.uncommitted(repo, environment.commit, committed, checked_out)
    if changed:
        message = f"the environment has uncommitted changes: {some(changed)}"
        raise Refused(message, "commit them, so that the run is on record")
    if environment.unregistered:
        raise Refused(
            f"the environment has files that are not committed: {some(environment.unregistered)}",
            "move them elsewhere; if the analysis needs them, commit them (`git add --force`) and "
            "amend, but pass a secret as a variable that `env` in [analysis] names",
        )
