"""Finds the studies that a commit must answer to, and what it stages for each."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from prereg.evidence.ledgers import Ledger, Ledgers
from prereg.git import staged, worktree
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.evidence import Event, versions_of
from prereg.model.history import Change, Files
from prereg.model.ledger import FREEZE, ledger_path
from prereg.model.study_file import SUFFIX, StudyFile, study_id_of
from prereg.rules.standing import standing_after
from prereg.studyfile.parse import parse_study


class StagedStudy(NamedTuple):
    """One study, as the commit that git is about to make finds it."""

    id: str
    versions: Sequence[StudyFile]  # the registered study files, or else the draft
    ledger: Ledger | None  # None if no ref and no parent has any of it
    held: Sequence[Event]  # the events that HEAD holds
    is_held_in_merge: bool  # the commit is a merge, and one of its parents holds an event
    changes: Sequence[Change]  # the staged changes that concern this study
    new_outcomes: Files  # the outcomes that those changes add or replace

    @property
    def has_freeze(self) -> bool:
        """Return True if HEAD holds the freeze."""
        return bool(self.held) and self.held[0].kind == FREEZE

    @property
    def is_blind(self) -> bool:
        """Return True if the study is frozen, and its conditions must still stay hidden."""
        standing = standing_after(self.ledger.events if self.ledger else ())
        is_blinded = bool(self.versions) and self.versions[-1].blinding is not None
        return is_blinded and standing.is_blind and not standing.is_withdrawn


def staged_studies(
    objects: Objects,
    refs: Mapping[str, str],
    head: str,
    merged: Sequence[str],
    changes: Sequence[Change],
) -> list[StagedStudy]:
    """Return every study that a tag, a parent of the commit or the work tree knows of."""
    at_head = Ledgers(objects, refs, head)
    # The merged commits are read too, since a pull can bring a freeze without its tag.
    at_parents = [at_head, *(Ledgers(objects, refs, tip) for tip in merged)]
    ledgers: dict[str, Ledger] = {}
    for at_parent in at_parents:
        ledgers.update(at_parent.by_study)

    versions = {study: list(versions_of(ledger.events)) for study, ledger in ledgers.items()}
    registered = {study for study in versions if versions[study]}
    for draft in _drafts(objects.repo, registered):
        versions.setdefault(draft.id, []).append(draft)

    studies = []
    for study, study_files in versions.items():
        is_held = any(at_parent.held(study) for at_parent in at_parents)
        own_changes = [change for change in changes if _concerns(change.path, study, study_files)]
        staged_study = StagedStudy(
            id=study,
            versions=study_files,
            ledger=ledgers.get(study),
            held=at_head.held(study),
            is_held_in_merge=bool(merged) and is_held,
            changes=own_changes,
            new_outcomes=_new_outcomes(own_changes, study_files),
        )
        studies.append(staged_study)
    return studies


def _drafts(repo: Repository, registered: Collection[str]) -> list[StudyFile]:
    """Return the study files that are not registered yet, whether or not git tracks them."""
    drafts = []
    for path, state in worktree.visible_files(repo, "*" + SUFFIX).items():
        study = study_id_of(path)
        if not study or study in registered:
            continue
        file = repo.root / path
        if file.is_file():
            drafts.append(parse_study(path, file.read_bytes()))
        elif state != "?":  # it is in the index, but deleted or outside a sparse checkout
            drafts.append(parse_study(path, staged.staged_file(repo, path)))
    return drafts


def _concerns(path: str, study: str, versions: Sequence[StudyFile]) -> bool:
    """Return True if a path is in the study's ledger, or has a role in any of its versions."""
    if path.startswith(ledger_path(study)):
        return True
    return any(version.concerns(path, is_folder=True) for version in versions)  # it may be a link


def _new_outcomes(changes: Sequence[Change], versions: Sequence[StudyFile]) -> Files:
    outcomes = {}
    for path, _, new in changes:
        if new and any(version.is_outcome(path) for version in versions):
            outcomes[path] = new
    return outcomes


def is_apart_from(repo: Repository, commit: str, events: Iterable[Event]) -> bool:
    """Return True if a commit shares no history with the events. "" is a branch's first commit.

    Any other branch may yet be merged, and its copies would then fail the study.
    """
    if not commit:
        return True
    tagged = [event.commit for event in events if event.commit]
    if not tagged or repo.merge_base(commit, tagged[0]):
        return False
    return not repo.is_shallow()  # or the shared history may only be cut off
