"""Freezes external inputs: a registration commits their pointers, and never their bytes."""

from __future__ import annotations

from typing import NamedTuple

from prereg.checkout.outside_git import external
from prereg.git.commits import NewCommit
from prereg.ledger import records
from prereg.model.evidence import EXTERNAL, Evidence
from prereg.model.history import Entry, Files
from prereg.model.ledger import pointer_path
from prereg.model.study_file import StudyFile


class StagedInputs(NamedTuple):
    """The external inputs that a new commit binds, by their own paths."""

    files: Files  # as the evidence will show them
    digests: dict[str, str]
    changed: list[str]  # those that are new, have other content, or are bound no more
    notes: tuple[str, ...]


def stage_external_inputs(evidence: Evidence, commit: NewCommit, study: StudyFile) -> StagedInputs:
    """Make a commit's pointers fit the study's external inputs.

    One that is not on this machine stays bound, for as long as the study file matches it.
    """
    # 1. Keep the pointers that still stand for an input. Those to outcomes are `record`'s.
    pointers = {}
    dropped = []
    for path, pointer in external.recorded(evidence, evidence.current).items():
        if study.is_external_input(path):
            pointers[path] = pointer
        elif not evidence.is_outcome(path):
            dropped.append(path)
    commit.remove([pointer_path(study.id, path) for path in dropped])

    # 2. Add those of new and changed files. A file that git held until now leaves it.
    changed = external.changed_inputs(commit.repo, evidence, study)
    pointers.update(changed)
    written = {}
    for path, pointer in changed.items():
        written[pointer_path(study.id, path)] = records.write(pointer)
    commit.add_exact(written)
    tracked = sorted(changed.keys() & commit.files().keys()) if changed else []
    commit.untrack(tracked)
    notes = [f"{path} leaves git now, but the earlier commits still hold it" for path in tracked]

    staged = commit.files() if pointers else {}
    files = {}
    for path in pointers:
        files[path] = Entry(EXTERNAL + staged[pointer_path(study.id, path)].oid)
    digests = {path: pointer.sha256 for path, pointer in pointers.items()}
    return StagedInputs(files, digests, changed=[*changed, *dropped], notes=tuple(notes))
