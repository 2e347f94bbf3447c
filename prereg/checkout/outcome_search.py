"""Searches this machine for a study's outcomes, also where no auditor can look.

`freeze` refuses if there is any, and `amend` puts on record whether there is.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prereg.checkout.outside_git.external import external_files
from prereg.checkout.uncommitted import outcomes_on_disk
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.graph import AUDITED_REFS
from prereg.git.repository import Repository
from prereg.model.evidence import Evidence
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.wording import short


class Sighting(NamedTuple):
    """An outcome, and one place where it is."""

    path: str
    place: str  # such as "in the index"


def unaudited_tips(repo: Repository) -> set[str]:
    """Return the commits that the researcher has, and that an auditor may never see."""
    refs = repo.refs()
    tips = set(repo.stashes()) if "refs/stash" in refs else set()
    for ref, oid in refs.items():
        if not ref.startswith((*AUDITED_REFS, "refs/notes/")):
            tips.add(oid)
    for checkout in _other_checkouts(repo):
        tips.add(checkout.head())
    tips.discard("")
    return tips


def search_outcomes(workspace: Workspace, case: Case, study: StudyFile) -> Iterator[Sighting]:
    """Yield the outcomes of every version of a study, once for each place where they are.

    `case` is the workspace as inspected with `study`. The cheapest places come first, so a caller
    that needs only one sighting can stop early.
    """
    yield from outcomes_in_sight(workspace.repo, case.evidence)

    # The stashes, detached HEADs and unusual refs need another reading of history.
    unread = unaudited_tips(workspace.repo).difference(case.history.commits)
    if unread:
        yield from _in_history(workspace.inspect(study, unread).evidence)


def outcomes_in_sight(repo: Repository, evidence: Evidence) -> Iterator[Sighting]:
    """Yield the outcomes in the commits that the evidence covers, and in each work tree."""
    # 1. In the commits that were read already.
    yield from _in_history(evidence)
    for path, entry in evidence.current.items():
        if entry.is_link and evidence.hides_outcomes(path):
            yield Sighting(path, "behind a link")

    # 2. On disk and in the index of each work tree.
    yield from _in_checkout(repo, evidence, whose="")
    for checkout in _other_checkouts(repo):
        yield from _in_checkout(checkout, evidence, whose=f" of {checkout.root}")


def _other_checkouts(repo: Repository) -> list[Repository]:
    return [Repository(root) for root in repo.work_trees()[1:]]


def _in_history(evidence: Evidence) -> Iterator[Sighting]:
    """Yield each committed outcome with the first commit that has it."""
    first_commits = {}
    for outcome in reversed(evidence.introductions):
        first_commits[outcome.path] = outcome.commit
    for path, commit in first_commits.items():
        yield Sighting(path, f"in commit {short(commit)}")


def _in_checkout(checkout: Repository, evidence: Evidence, *, whose: str) -> Iterator[Sighting]:
    for version in evidence.versions:
        paths = outcomes_on_disk(checkout.root, version)
        paths += external_files(checkout, version)
        for path in paths:
            yield Sighting(path, f"in the work tree{whose}")
    for path in worktree.index_entries(checkout):
        if evidence.is_outcome(path):
            yield Sighting(path, f"in the index{whose}")
