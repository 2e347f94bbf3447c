"""Commits the digests of external outcomes, with a count of what changed in their rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from prereg.checkout.events import publish, resumed
from prereg.checkout.gate import let_through, require_open
from prereg.checkout.outside_git import dvc, external
from prereg.checkout.outside_git.hashing import Hashed
from prereg.checkout.outside_git.pointer_update import Update, update_for
from prereg.checkout.outside_git.recount import Recount
from prereg.checkout.outside_git.row_memory import RowMemory
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.evidence.table_reader import TableReader
from prereg.git.commits import new_commit
from prereg.git.objects import Objects
from prereg.ledger import records
from prereg.model.errors import Refused, UsageError
from prereg.model.findings import AMEND
from prereg.model.ledger import Pointer, pointer_path
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.corrections import is_announced
from prereg.rules.looks import true_runs
from prereg.rules.wording import counted


def record(
    workspace: Workspace,
    *,
    forget_absent: bool = False,
    progress: external.Progress = external.no_progress,
) -> Step:
    """Commit a pointer for each external outcome that is new, has changed or has moved.

    A recorded file that is not on this machine stays recorded, since it may be on another, unless
    its rows have plainly moved into the new files. `forget_absent` removes its pointer anyway.
    """
    repo = workspace.repo
    with workspace.writing() as interrupted, Objects(repo) as objects:
        if interrupted and interrupted.verb == "record":
            return resumed(workspace, interrupted)
        case, study = let_through(workspace, workspace.recall(), collecting=True)
        notes = _check_study(workspace, case, study)

        # 1. Compare the files with their pointers, as bytes.
        recorded = _recorded_outcomes(case, study)
        here = _hash_outcomes(workspace, study, recorded, progress)
        update = update_for(recorded, here)
        if forget_absent:
            for path in list(update.absent):
                update.forget(path)

        # 2. Where the bytes did not only grow, compare the rows. Commit what was found.
        assert case.timeline.freeze  # The gate has passed.
        reader = TableReader(objects, study)
        memory = RowMemory(workspace.home, case.timeline.freeze.fingerprint, reader)
        recount = Recount(repo, reader, memory, update)
        step = Step(study.id, f"all {len(here)} external file(s) here are recorded already")
        if update.pointers or update.dropped:
            require_open(case)
            _refuse_leaks(workspace, case, study, update)
        if case.standing.is_open:
            recount.count()
            notes += _notes_on_changes(case, study, recount)
        if update.pointers or update.dropped:
            step = _commit(workspace, update)

        # 3. Remember the rows for the next time.
        try:
            recount.remember()
        except OSError as error:
            notes.append(f"the rows could not be remembered for the next comparison: {error}")
    return step._replace(notes=tuple(notes))


def _check_study(workspace: Workspace, case: Case, study: StudyFile) -> list[str]:
    """Refuse a study without external outcomes. Return a note if DVC tracks further ones."""
    unbound = dvc.unbound_outcomes(workspace.repo, study, case.evidence.current)
    if study.external:
        return [f"{unbound.message}; {unbound.hint}"] if unbound else []
    if unbound:
        raise UsageError(unbound.message, unbound.hint)
    message = f"study {study.id} has no `external` outcomes"
    raise UsageError(message, "commit ordinary outcomes with git")


def _recorded_outcomes(case: Case, study: StudyFile) -> dict[str, Pointer]:
    """Return the pointers to outcomes. One to an input is frozen, so only `amend` changes it."""
    pointers = external.recorded(case.evidence, case.evidence.current)
    return {path: pointer for path, pointer in pointers.items() if not study.is_frozen(path)}


def _hash_outcomes(
    workspace: Workspace,
    study: StudyFile,
    recorded: Mapping[str, Pointer],
    progress: external.Progress,
) -> dict[str, Hashed]:
    """Hash each external outcome here, and as much of its beginning as was recorded before."""
    paths = external.external_files(workspace.repo, study, recorded)
    if not paths and not recorded:
        hint = "put the data there, link its folder, or set PREREG_EXTERNAL"
        raise Refused("no file matches `external` that is an outcome", hint)
    cuts = {}
    for path in paths:
        cuts[path] = [recorded[path].size] if path in recorded else []
    return external.hash_files(external.external_root(workspace.repo), cuts, progress)


def _refuse_leaks(workspace: Workspace, case: Case, study: StudyFile, update: Update) -> None:
    """Refuse a file that breaks the blinding. To mask it once it is recorded would be a rewrite."""
    if case.standing.is_blind:
        from prereg.checkout.leak_search import refuse_leaks

        refuse_leaks(workspace, study, update.pointers)


def _notes_on_changes(case: Case, study: StudyFile, recount: Recount) -> Iterator[str]:
    """Yield what was lost, what could not be counted and why, and what may have moved."""
    declare = f"; declare that with `{AMEND}`"
    if is_announced(case, case.evidence.revision):
        declare = ""
    losses = {path: loss for path, loss in recount.losses.items() if loss}
    if losses:
        cells = counted(sum(loss.cells_changed for loss in losses.values()), "cell")
        rows = counted(sum(loss.rows_removed for loss in losses.values()), "row")
        note = f"{some(list(losses))} had {cells} changed and {rows} removed"
        is_expected = study.expects_corrections and not true_runs(case.timeline)
        yield note if is_expected else note + declare

    by_reason: dict[str, list[str]] = {}
    for path, reason in recount.uncounted.items():
        by_reason.setdefault(reason, []).append(path)
    for reason, paths in by_reason.items():
        yield f"{some(paths)} did not only grow, and there is no count: {reason}{declare}"

    if recount.probably_moved:
        yield (
            f"{some(recount.probably_moved)} is not here and stays recorded; if newer files "
            "take its place, run `prereg record --forget-absent`"
        )


def _commit(workspace: Workspace, update: Update) -> Step:
    """Commit the update on top of HEAD."""
    files = {}
    for path, pointer in update.pointers.items():
        files[pointer_path(workspace.id, path)] = records.write(pointer)
    with new_commit(workspace.repo, workspace.repo.head()) as commit:
        commit.add_exact(files)
        commit.remove([pointer_path(workspace.id, path) for path in update.dropped])
        written = publish(workspace, commit, "record", f"record {len(files)} external outcome(s)")

    summary = f"recorded {len(files)} external file(s)"
    if update.dropped:
        summary += f", in place of {some(update.dropped)}"
    return Step(study=workspace.id, summary=summary, commit=written, files=tuple(update.pointers))
