"""Puts the start of a run on record. Whatever can be refused is refused before that."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from prereg.checkout import addresses
from prereg.checkout.collecting.run_copy import RunCopy
from prereg.checkout.collecting.run_folder import RunFolder, Underway
from prereg.checkout.quick_gate import Pass, carried_to, quick_gate
from prereg.checkout.scripts.script_environment import Environment, environment_on_record
from prereg.checkout.workspace import Workspace
from prereg.git import quick_commits
from prereg.git.syncing import NotInStep, SharedBranch
from prereg.ledger import records
from prereg.model.collection import Collection
from prereg.model.errors import Refused, UsageError
from prereg.model.findings import AMEND
from prereg.model.ledger import storable
from prereg.model.run_files import Start, run_path
from prereg.model.study_file import StudyFile
from prereg.rules.wording import counted

VERB = "run"
_HIDDEN = "(hidden)"
_MOST_TRIES = 200

Prepared = TypeVar("Prepared")


class Started(NamedTuple, Generic[Prepared]):
    """A run whose start is on record."""

    run: Underway
    copy: RunCopy
    prepared: Prepared
    variables: dict[str, str]  # what prereg tells the command
    notes: tuple[str, ...]
    passed: Pass  # as it was before this run


def tries() -> Iterator[int]:
    """Yield once for each try at a push, with pauses that keep parallel jobs apart."""
    for number in range(_MOST_TRIES):
        yield number
        time.sleep(min(number, 20) * secrets.randbelow(100) / 1000)
    raise NotInStep("others keep pushing first", "start fewer runs at once")


def start_run(
    workspace: Workspace,
    folder: RunFolder,
    arguments: Sequence[str],
    prepare: Callable[[Pass, Environment], Prepared],
    *,
    is_harness: bool = False,
) -> Started[Prepared]:
    """Commit the start of a run, and push it if the study says so.

    `prepare` is called once the copy is complete, and may still refuse.
    """
    repo = workspace.repo
    copy = RunCopy(folder)
    variables = {"PREREG_RUN": secrets.token_hex(6), "PREREG_STUDY": workspace.id}
    run = variables["PREREG_RUN"]
    for _ in tries():
        with workspace.turn():
            # 1. Pass the gate, on the history that all clones share if there is one.
            passed = quick_gate(workspace)
            shared = None
            if collection_of(passed.study).publish:
                shared = SharedBranch(repo, offline=workspace.offline)
                shared.catch_up()
                passed = quick_gate(workspace)
            _refuse_extra_run(passed)
            lacks_units = passed.study.allocation and "PREREG_ALLOCATION" not in variables
            if passed.note.seed and not lacks_units:
                # 2. Make everything ready, so that no attempt is spent on a mistake.
                environment = _fill(workspace, copy, passed)
                prepared = prepare(passed, environment)

                # 3. The remote gets the start first, so one that it refuses is on no record.
                start = records.write(_start_of(passed, arguments, is_harness=is_harness))
                files = {run_path(workspace.id, run, "start"): start}
                summary = f"{workspace.id}: start of run {run}"
                commit = quick_commits.write(repo, passed.head, summary, files)
                if shared and not shared.push(commit.name, [event.name for event in passed.events]):
                    continue

                # 4. Note the run in its folder first, so that `--finish` finds it after a crash.
                is_blinded = passed.study.blinding is not None
                underway = Underway(run, start.decode(), is_blinded, environment.installed)
                folder.note(replace(underway, is_starting=True))
                quick_commits.publish(repo, workspace.journal, VERB, passed.branch, commit)
                folder.note(underway)
                carried_to(workspace, passed.noting(runs=passed.note.runs + 1), commit.name)
                variables["PREREG_SEED"] = passed.note.seed
                notes = _count_of_attempts(passed)
                return Started(underway, copy, prepared, variables, notes, passed)
        variables.update(_seed_and_units(workspace, folder, passed))
    raise AssertionError  # `tries` raises first.


def collection_of(study: StudyFile) -> Collection:
    """Return the study's [collection], or refuse if it records no runs."""
    if not study.collection or not study.collection.records_runs:
        raise UsageError(
            f"study {study.id} does not record runs",
            f'add `command = ["python3", "collect.py"]` under [collection] in {study.path}, '
            f"and run `{AMEND}`",
        )
    return study.collection


def _refuse_extra_run(passed: Pass) -> None:
    attempts = collection_of(passed.study).attempts
    if attempts and passed.note.runs >= attempts:
        raise Refused(
            f"study {passed.study.id} registered {counted(attempts, 'run')}, "
            f"and has had {passed.note.runs:,}",
            f"to allow another, a signer of the study must raise `attempts` in {passed.study.path} "
            f"and run `{AMEND}`; reports will say so",
            code="too-many-runs",
        )


def _count_of_attempts(passed: Pass) -> tuple[str, ...]:
    attempts = collection_of(passed.study).attempts
    return (f"this was run {passed.note.runs + 1:,} of at most {attempts:,}",) if attempts else ()


def _seed_and_units(workspace: Workspace, folder: RunFolder, passed: Pass) -> dict[str, str]:
    """Get what may take a wait and a commit of its own, and so cannot be had under the lock."""
    if not passed.note.seed:
        from prereg.checkout.seed import study_seed

        study_seed(workspace, workspace.inspect())
    if not passed.study.allocation:
        return {}
    from prereg.checkout.assigning import assignments_table

    file = folder.path / "allocation.csv"
    file.write_bytes(assignments_table(workspace))
    return {"PREREG_ALLOCATION": str(file)}


def _fill(workspace: Workspace, copy: RunCopy, passed: Pass) -> Environment:
    study = passed.study
    # The environment is held to the same rules as for an analysis command.
    with_command = study._replace(command=study.command or ("run",))
    environment = environment_on_record(workspace.repo, passed.head, with_command)
    copy.bring_to(workspace.repo, passed.head, study, passed.note.masked)
    copy.add_from_outside(workspace.repo, study, environment)
    copy.save()
    return environment


def _start_of(passed: Pass, arguments: Sequence[str], *, is_harness: bool) -> Start:
    return Start(
        time=int(time.time()),
        registration=passed.events[-1].fingerprint,
        arguments=_public(passed.study, arguments),
        is_published=collection_of(passed.study).publish,
        is_harness=is_harness,
    )


def _public(study: StudyFile, arguments: Sequence[str]) -> tuple[str, ...]:
    """Return the arguments without those that name a person's address or a blinded condition."""
    hidden = {word for word in arguments if addresses.EMAIL.search(word)}
    if study.blinding and arguments:
        from prereg.blinding.leaks import Search

        search = Search(study.blinding)
        names = {name.casefold() for column in study.blinding.columns for name in column.conditions}
        for word in arguments:
            if search.in_text(word) or word.rpartition("=")[2].casefold() in names:
                hidden.add(word)
    return tuple(_HIDDEN if word in hidden else storable(word) for word in arguments)
