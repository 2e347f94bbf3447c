"""Finds where the work tree departs from what a commit holds, for each role."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from prereg.checkout.outside_git.external import changed_inputs
from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.git.spelling import respelled
from prereg.model.evidence import EXTERNAL, Evidence
from prereg.model.patterns import Patterns
from prereg.model.study_file import StudyFile

OUTSIDE_SPARSE_CHECKOUT = "S"  # git's letter for such a file in `worktree.visible_files`
_PATHS_SHOWN = 3
_MAGIC = ":(top,icase)"
_MOST_CHARACTERS = 16_000  # Windows allows a command line twice as many.


def pathspecs(roles: Iterable[Patterns], paths: Iterable[str] = ()) -> list[str]:
    """Return pathspecs by which git lists all that these match, and perhaps more."""
    prefixes = set(Patterns(list(paths)).prefixes())
    for role in roles:
        prefixes.update(role.prefixes())
    if sum(map(len, prefixes)) + len(prefixes) * len(_MAGIC) > _MOST_CHARACTERS:
        prefixes = {os.path.commonprefix(list(prefixes))}  # noqa: RUF071 (they are only text)
    return [f"{_MAGIC}{prefix}*" for prefix in sorted(prefixes)]


def changed_protocol(repo: Repository, evidence: Evidence, *studies: StudyFile) -> list[str]:
    """Return the uncommitted changes among the files that any of these versions freezes."""
    paths = set(changed_protocol_in_git(repo, evidence, *studies))
    for study in studies:
        paths.update(changed_inputs(repo, evidence, study))
    return sorted(paths)


def changed_protocol_in_git(repo: Repository, evidence: Evidence, *studies: StudyFile) -> list[str]:
    """Return those changes without the external inputs, whose bytes git must never take."""
    roles = []
    for study in studies:
        roles += [study.protocol, study.inputs]
    specs = pathspecs(roles, [study.path for study in studies])

    def is_frozen(path: str) -> bool:
        is_external = any(study.is_external_input(path) for study in studies)
        return any(study.is_frozen(path) for study in studies) and not is_external

    return _changed(repo, evidence, is_frozen, specs)


def changed_report(repo: Repository, evidence: Evidence, study: StudyFile) -> list[str]:
    """Return the uncommitted changes in the report folder."""
    return _changed(repo, evidence, study.is_report, pathspecs([], [study.report]))


def changed_outcomes(repo: Repository, evidence: Evidence, study: StudyFile) -> list[str]:
    """Return the uncommitted changes among the outcomes that belong in git.

    One that git ignores is a change, since the analysis would silently go without it.
    """
    committed = set()
    linked_folders = []
    for path, entry in evidence.current.items():
        if entry.oid.startswith(EXTERNAL):
            continue
        committed.add(path)
        if entry.is_link:
            linked_folders.append(path + "/")

    changes = set()
    for path in respelled(repo.root, outcomes_on_disk(repo.root, study), committed):
        if path in committed or study.is_external(path):
            continue
        if not path.startswith(tuple(linked_folders)):
            changes.add(path)

    outcomes = {path: evidence.current[path] for path in committed if study.is_outcome(path)}
    differing = set(worktree.uncommitted(repo, evidence.revision, outcomes, outcomes))
    if differing:  # Only git knows whether an absent one is outside a sparse checkout.
        specs = pathspecs(study.outcome_patterns)
        changes.update(_changed(repo, evidence, differing.__contains__, specs))
    return sorted(changes)


def outcomes_on_disk(root: Path, study: StudyFile) -> list[str]:
    """Return the outcomes under a folder, with those that git ignores and those behind a link."""

    def may_hold(folder: str) -> bool:
        is_claimed = any(patterns.may_hold(folder) for patterns in study.outcome_patterns)
        return is_claimed and not study.environment.matches(folder + "/*")

    paths = worktree.on_disk(root, may_hold, follow_links=True)
    return [path for path in paths if study.is_outcome(path)]


def some(paths: list[str]) -> str:
    """Return a list that is short enough for a message, such as "a, b, c and 4 more"."""
    shown = ", ".join(paths[:_PATHS_SHOWN])
    if len(paths) <= _PATHS_SHOWN:
        return shown
    return f"{shown} and {len(paths) - _PATHS_SHOWN} more"


def _changed(
    repo: Repository, evidence: Evidence, has_role: Callable[[str], bool], specs: list[str]
) -> list[str]:
    """Return the paths of one role at which the work tree differs from the revision.

    A new file counts unless git ignores it, and an absent one unless the checkout is sparse.
    """
    states = worktree.visible_files(repo, *specs)
    listed = respelled(repo.root, states, evidence.current)
    paths = []
    for path in evidence.current.keys() | listed:
        if not has_role(path):
            continue
        if states.get(path) != OUTSIDE_SPARSE_CHECKOUT or (repo.root / path).exists():
            paths.append(path)
    in_git = {}
    for path, entry in evidence.current.items():
        if not entry.oid.startswith(EXTERNAL):
            in_git[path] = entry
    return worktree.uncommitted(repo, evidence.revision, in_git, paths)
