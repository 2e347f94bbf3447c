"""Commits the digests of external outcomes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from prereg.checkout import external
from prereg.checkout.events import publish, resumed
from prereg.checkout.gate import gate, require_open
from prereg.checkout.hashing import Hashed
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.ledger import records
from prereg.model.errors import Refused, UsageError
from prereg.model.findings import AMEND
from prereg.model.ledger import Pointer, pointer_path
from prereg.model.results import Step
from prereg.model.study_file import StudyFile


class _Update(NamedTuple):
    """How the ledger's pointers must change, by the paths of their outcomes."""

    pointers: dict[str, Pointer]  # those to write
    dropped: list[str]  # those to remove
    lost: list[str]  # those of either kind whose recorded content is gone


def record(
    workspace: Workspace,
    *,
    forget_absent: bool = False,
    progress: external.Progress = external.no_progress,
) -> Step:
    """Commit a pointer for each external outcome that is new, has changed or has moved.

    A recorded file that is not on this machine stays recorded, since it may be on another.
    `forget_absent` removes its pointer instead.
    """
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == "record":
            return resumed(workspace, interrupted)
        case, study = gate(workspace, collecting=True)
        if not study.external:
            message = f"study {study.id} has no `external` outcomes"
            raise UsageError(message, "commit ordinary outcomes with git")

        recorded = external.recorded(case.evidence, case.evidence.current)
        here = _hash_outcomes(workspace, study, recorded, progress)
        update = _compare(recorded, here, forget_absent=forget_absent)
        if not update.pointers and not update.dropped:
            return Step(study.id, f"all {len(here)} external file(s) here are recorded already")

        require_open(case)
        if case.standing.is_blind:
            from prereg.checkout.leak_search import refuse_leaks

            # To mask a file after it is recorded would be a rewrite.
            refuse_leaks(workspace, study, update.pointers)
        written = _commit(workspace, update)

    notes = []
    if update.lost:
        notes.append(f"{some(update.lost)} did not only grow; declare that with `{AMEND}`")
    return Step(
        study=study.id,
        summary=f"recorded {len(update.pointers)} external file(s)",
        commit=written,
        files=tuple(update.pointers),
        notes=tuple(notes),
    )


def _hash_outcomes(
    workspace: Workspace,
    study: StudyFile,
    recorded: Mapping[str, Pointer],
    progress: external.Progress,
) -> dict[str, Hashed]:
    """Hash each external outcome here, and as much of its beginning as was recorded before."""
    paths = external.external_files(workspace.repo, study)
    if not paths and not recorded:
        hint = "put the data there, link its folder, or set PREREG_EXTERNAL"
        raise Refused("no file matches `external`", hint)
    cuts = {}
    for path in paths:
        cuts[path] = [recorded[path].size] if path in recorded else []
    return external.hash_files(external.external_root(workspace.repo), cuts, progress)


def _compare(
    recorded: Mapping[str, Pointer], here: Mapping[str, Hashed], *, forget_absent: bool
) -> _Update:
    """Return the update that makes the recorded pointers fit the files here."""
    absent = sorted(recorded.keys() - here.keys())
    absent_by_digest = {recorded[path].sha256: recorded[path] for path in absent}
    update = _Update(pointers={}, dropped=[], lost=[])
    moved = set()

    for path, file in sorted(here.items()):
        before = recorded.get(path)
        if before is None and file.sha256 in absent_by_digest:  # It was renamed.
            update.pointers[path] = absent_by_digest[file.sha256]
            moved.add(file.sha256)
        elif before is None:  # It is new.
            update.pointers[path] = Pointer(file.sha256, file.size)
        elif before.sha256 == file.sha256:
            continue
        elif before.sha256 in file.starts:  # It grew.
            extends = {**before.extends, before.sha256: before.size}
            update.pointers[path] = Pointer(file.sha256, file.size, extends)
        else:  # It was rewritten.
            update.pointers[path] = Pointer(file.sha256, file.size)
            update.lost.append(path)

    for path in absent:
        if recorded[path].sha256 in moved:
            update.dropped.append(path)
        elif forget_absent:
            update.dropped.append(path)
            update.lost.append(path)
    return update


def _commit(workspace: Workspace, update: _Update) -> str:
    """Commit the update on top of HEAD, and return the commit."""
    files = {}
    for path, pointer in update.pointers.items():
        files[pointer_path(workspace.id, path)] = records.write(pointer)
    with new_commit(workspace.repo, workspace.repo.head()) as commit:
        commit.add_exact(files)
        commit.remove([pointer_path(workspace.id, path) for path in update.dropped])
        return publish(workspace, commit, "record", f"record {len(files)} external outcome(s)")
