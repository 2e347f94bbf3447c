"""Runs the collection, with its start and its end on record."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path

from prereg.checkout.collecting import harness
from prereg.checkout.collecting.ending import end_run, finish_run
from prereg.checkout.collecting.launching import Runner, prepared_launch
from prereg.checkout.collecting.run_folder import free_folder, runs_here
from prereg.checkout.collecting.starting import VERB, start_run
from prereg.checkout.gate import require_open
from prereg.checkout.quick_gate import Pass
from prereg.checkout.scripts.script_environment import Environment
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.ledger import records
from prereg.model.collection_runs import Ran, Running
from prereg.model.errors import Refused, UsageError
from prereg.model.ledger import ledger_path
from prereg.model.results import Step
from prereg.model.run_files import FINISH, End, run_path
from prereg.model.study_file import StudyFile

_INTERRUPTED = -2  # as if SIGINT had stopped a command
_MOST_RUNS_COMPARED = 20  # To read all outcomes after each of many runs would take too long.
_WHAT_IT_SEES = (
    "the command sees only `protocol`, `inputs`, `outcomes` and `environment`; if it lacks a file "
    "of this repository, a signer must add that to `protocol`, or a variable to `env` in "
    "[collection], and amend; `prereg check` lists files that the code names"
)


def run(workspace: Workspace, arguments: Sequence[str], stdout: int | None) -> Ran:
    """Commit the start of a run, run the frozen command, and commit its end and its outcomes."""
    with free_folder(workspace) as (folder, lock):
        prepare = partial(prepared_launch, workspace.repo.root, folder, arguments)
        started = start_run(workspace, folder, arguments, prepare)
        runner = Runner()
        with runner.shielded():
            status = runner.run(started.prepared, started.variables, lock, stdout)
            step = end_run(workspace, folder, started.copy, status)
    notes = [*step.notes, *started.notes, *_on_repeats(workspace, started.passed, step)]
    if status > 0 and not step.files:
        notes.append(_WHAT_IT_SEES)
    return Ran(started.run.id, status, step.summary, step.commit, step.files, tuple(notes))


def _on_repeats(workspace: Workspace, passed: Pass, end: Step) -> list[str]:
    """Return the notes on those of a run's rows that the plan's retry rule sets aside."""
    is_early = 0 < passed.note.runs < _MOST_RUNS_COMPARED
    if not passed.study.retries or not end.files or not is_early:
        return []
    from prereg.checkout.sample.repeated_rows import notes_on_new_files  # It loads numpy.

    with workspace.turn():
        case = workspace.recall()
    return notes_on_new_files(workspace.repo, case, passed.study, end.files)


@contextmanager
def in_process(
    workspace: Workspace, arguments: Sequence[str], *, changes_folder: bool
) -> Iterator[Running]:
    """Make a block of Python a run. An exception ends the run as failed, and goes on."""
    root = workspace.repo.root

    def prepare(passed: Pass, environment: Environment) -> tuple[StudyFile, set[str]]:
        harness.refuse_unfrozen_code(root, passed, environment)
        return passed.study, harness.uncommitted_outcomes(workspace, passed.study)

    with free_folder(workspace) as (folder, _):
        started = start_run(workspace, folder, arguments, prepare, is_harness=True)
        study, uncommitted = started.prepared
        running = Running.of(started.variables, folder.copy / study.folder)
        status = 0
        try:
            with ExitStack() as stack:
                if changes_folder:
                    here = Path.cwd()
                    inside = here.relative_to(root) if here.is_relative_to(root) else study.folder
                    (folder.copy / inside).mkdir(parents=True, exist_ok=True)
                    stack.enter_context(chdir(folder.copy / inside))
                    stack.enter_context(_variables({**started.variables, "PREREG_REPO": str(root)}))
                yield running
        except BaseException as error:
            status = _status_of(error)
            raise
        finally:
            staying = harness.take_from_work_tree(
                workspace, study, folder, started.copy, uncommitted
            )
            end = end_run(workspace, folder, started.copy, status)
            running.notes.extend([*end.notes, *_on_repeats(workspace, started.passed, end)])
            if staying:
                where = "was written outside `run.folder`, and is not part of the run"
                running.notes.append(f"{some(staying)} {where}")


def _status_of(error: BaseException) -> int:
    """Return the status with which Python would exit."""
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED
    if isinstance(error, SystemExit) and isinstance(error.code, int | None):
        return error.code or 0
    return 1


@contextmanager
def _variables(variables: dict[str, str]) -> Iterator[None]:
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(earlier)


def finish(workspace: Workspace, wanted: Sequence[str]) -> Step:
    """End the wanted runs, or else all of this checkout's that were cut short or refused."""
    folders = runs_here(workspace, elsewhere=wanted)
    steps = []
    errors = []
    for name in wanted or folders:
        try:
            if name not in folders:
                steps.append(_close_lost(workspace, name))
                continue
            with folders[name].held():
                if folders[name].underway():  # It may have ended in the meantime.
                    steps.append(finish_run(workspace, folders[name]))
        except BlockingIOError:
            hint = "wait for its command to end, or stop it; then run this again"
            errors.append(Refused(f"run {name} is still at work", hint, code="busy"))
        except Refused as error:  # The others need not wait for this one.
            errors.append(error)
    if errors:
        raise errors[0]
    if not steps:
        with workspace.turn():  # This completes a commit that was interrupted.
            summary = "no run of this checkout is waiting for its end"
        return Step(workspace.id, summary, next="prereg status")
    return Step(
        study=workspace.id,
        summary="; ".join(step.summary for step in steps),
        commit=steps[-1].commit,
        files=tuple(path for step in steps for path in step.files),
        notes=tuple(note for step in steps for note in step.notes),
    )


def _close_lost(workspace: Workspace, name: str) -> Step:
    """Put on record that a run whose files are not on this machine will have no end."""
    from prereg.checkout.events import commit_entries  # It loads all that signs.

    with workspace.turn():
        workspace.repo.require_ready_to_commit()
        case = workspace.inspect()
        runs = {run.id: run for run in case.evidence.collection.runs}
        if name not in runs:
            raise UsageError(f"there is no run {name!r}", "`prereg status` lists the open ones")
        if runs[name].end:
            return Step(workspace.id, f"run {name} has ended already")
        require_open(case)
        files = {
            run_path(workspace.id, name, "start"): records.write(runs[name].start),
            run_path(workspace.id, name, "closed"): records.write(End()),
        }
        folder = ledger_path(workspace.id)
        entries = {path.removeprefix(folder): data for path, data in files.items()}
        summary = f"run {name} was closed as killed, with no outcomes"
        commit = commit_entries(workspace, VERB, summary, entries)
    note = f"if its files turn up, `{FINISH}` on that machine still commits them"
    return Step(workspace.id, summary, commit=commit, notes=(note,))
