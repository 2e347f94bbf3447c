"""Commits the end of a run with its outcomes. Until that has succeeded, its folder keeps all."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from prereg.checkout.collecting.placing import Placement
from prereg.checkout.collecting.products import Product, Products
from prereg.checkout.collecting.run_copy import RunCopy, Stamp
from prereg.checkout.collecting.run_folder import RunFolder, Underway
from prereg.checkout.collecting.starting import VERB, tries
from prereg.checkout.collecting.torn_lines import set_aside_torn_lines
from prereg.checkout.gate import require_open
from prereg.checkout.quick_gate import carried_pass
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Glance, Workspace
from prereg.git import quick_commits
from prereg.git.syncing import NotInStep, SharedBranch
from prereg.ledger import records
from prereg.model.errors import PreregError, Refused, SetupError
from prereg.model.results import Step
from prereg.model.run_files import FINISH, End, Start, run_path
from prereg.model.study_file import StudyFile, is_table
from prereg.rules.case import Case
from prereg.rules.wording import counted


class _Tip(NamedTuple):
    """The commit on which an end is made."""

    head: str
    branch: str
    study: StudyFile
    masked: Sequence[str]


def end_run(workspace: Workspace, folder: RunFolder, copy: RunCopy, exit_status: int) -> Step:
    """Commit the end of a run whose command has just ended."""
    return _Ending(workspace, folder, copy).commit(exit_status)


def finish_run(workspace: Workspace, folder: RunFolder) -> Step:
    """Commit the end of a run that was cut short or refused. The caller holds its folder."""
    run = folder.underway()
    assert run
    if run.is_starting and not _is_on_record(workspace, run):
        folder.release()
        return Step(workspace.id, f"run {run.id} never began, and does not count")
    return _Ending(workspace, folder, RunCopy(folder)).commit(None)


def _is_on_record(workspace: Workspace, run: Underway) -> bool:
    """Return True if the start of the run has reached the remote, or any branch here."""
    if records.read_as(run.start.encode(), Start).is_published:  # It was pushed first.
        return True
    with workspace.turn():
        recorded = workspace.recall().evidence.collection.runs
    return any(other.id == run.id for other in recorded)


class _Ending:
    def __init__(self, workspace: Workspace, folder: RunFolder, copy: RunCopy) -> None:
        run = folder.underway()
        assert run
        self._workspace = workspace
        self._folder = folder
        self._copy = copy
        self._run: Underway = run
        self._written: list[str] = []
        self._products: list[Product] | None = None
        self._notes: list[str] = []

    def commit(self, exit_status: int | None) -> Step:
        """Commit the end, and add to any error where the files are and how to go on."""
        where = f"all that run {self._run.id} wrote is kept in {self._folder.copy}"
        try:
            if exit_status != 0 and not self._run.left:
                self._set_aside_torn_lines(was_killed=exit_status is None or exit_status < 0)
            self._settle_status(exit_status)
            return self._commit()
        except PreregError as error:
            error.hint = f"{error.hint or 'mend that'}; {where}, and `{FINISH}` then commits it"
            raise
        except OSError as error:
            message = f"{error.filename or 'the run'}: {error.strerror}"
            raise SetupError(message, f"{where}; mend that, then run `{FINISH}`") from error

    def _set_aside_torn_lines(self, *, was_killed: bool) -> None:
        written = self._copy.written(self._run.stand_ins)
        self._notes += set_aside_torn_lines(
            self._folder, self._copy, self._run.id, written, was_killed=was_killed
        )

    def _settle_status(self, exit_status: int | None) -> None:
        """Store how the command ended. That is forgotten if its files are touched afterwards."""
        written = self._copy.written(self._run.stand_ins)
        self._written = sorted(written)
        if exit_status is not None:
            self._run = replace(self._run, exit_status=exit_status, left=_digest(written))
            self._folder.note(self._run)
        elif self._run.left != _digest(written):
            self._run = replace(self._run, exit_status=None, left=_digest(written))
            self._folder.note(self._run)

    def _commit(self) -> Step:
        workspace = self._workspace
        if self._run.is_blinded and not self._has_ended():
            glance = workspace.glance()
            study = _open_study(glance)
            self._products = self._reader(study).blinded(self._outcomes(study), glance.evidence)

        shares = records.read_as(self._run.start.encode(), Start).is_published
        for _ in tries():
            with workspace.turn():
                try:
                    step = self._try(shares=shares)
                except NotInStep as error:
                    step = self._try(shares=False)
                    unpushed = f"the end is committed but not pushed, since {error.message}"
                    self._notes.append(f"{unpushed}; run `prereg push`")
            if step:
                self._folder.release()
                return step._replace(notes=tuple(dict.fromkeys([*step.notes, *self._notes])))
        raise AssertionError  # `tries` raises first.

    def _try(self, *, shares: bool) -> Step | None:
        """Make the commit, or return None if someone else pushed first."""
        workspace = self._workspace
        repo = workspace.repo
        run = self._run.id
        shared = SharedBranch(repo, offline=workspace.offline) if shares else None
        if shared:
            shared.catch_up()
        tip = _tip(workspace)
        if self._has_ended():  # Only the tidying up was cut short.
            self._keep_the_rest(tip.study)
            return Step(workspace.id, f"the end of run {run} was committed already")

        # 1. Work out what the commit holds. A reset or a new branch may have left the start behind.
        if self._products is None:
            self._products = self._reader(tip.study).plain(self._outcomes(tip.study), tip.masked)
        placement = Placement(repo, tip.head, tip.study, self._folder, run)
        placement.add(self._products)
        end = End(int(time.time()), self._run.exit_status, tuple(placement.outputs))
        files = {
            run_path(workspace.id, run, "start"): self._run.start.encode(),
            run_path(workspace.id, run, "end"): records.write(end),
            **placement.pointers,
        }
        wrote = counted(len(end.outputs), "outcome file")
        summary = f"run {run} {_how(end.exit_status)}, and wrote {wrote}"
        message = f"{workspace.id}: {summary}"
        commit = quick_commits.write(repo, tip.head, message, files, placement.stored)

        # 2. The remote gets it first, so that rows which two clones add never need a merge.
        if shared and not shared.push(commit.name, ()):
            return None
        quick_commits.publish(repo, workspace.journal, VERB, tip.branch, commit)

        self._keep_the_rest(tip.study)
        if any(output.is_external and is_table(output.path) for output in end.outputs):
            self._remember_rows(tip.study)
        paths = tuple(output.path for output in end.outputs)
        notes = tuple(placement.notes)
        return Step(workspace.id, summary, commit=commit.name, files=paths, notes=notes)

    def _remember_rows(self, study: StudyFile) -> None:
        from prereg.checkout.collecting.remembering import remember_rows  # It loads the readers.

        try:
            remember_rows(self._workspace, study)
        except (OSError, PreregError) as error:  # The run has ended all the same.
            self._notes.append(f"the rows could not be remembered for a later comparison: {error}")

    def _has_ended(self) -> bool:
        path = run_path(self._workspace.id, self._run.id, "end")
        repo = self._workspace.repo
        return (repo.root / path).exists() and bool(repo.objects_at("HEAD", [path]))

    def _reader(self, study: StudyFile) -> Products:
        return Products(self._workspace, study, self._folder, self._copy, self._run.id)

    def _outcomes(self, study: StudyFile) -> list[str]:
        outcomes = []
        for path in self._written:
            if study.is_outcome(path) and not (self._copy.root / path).is_symlink():
                outcomes.append(path)
        return outcomes

    def _keep_the_rest(self, study: StudyFile) -> None:
        """Take out of the copy all that the commit does not hold, since the next run clears it."""
        outcomes = self._outcomes(study) if self._products is not None else []
        rest = sorted(set(self._written).difference(outcomes))
        if rest:
            kept = self._folder.keep(self._run.id, rest)
            self._notes.append(f"the run also wrote {some(rest)}, which is kept in {kept}")
        for path, product in zip(outcomes, self._products or (), strict=True):
            self._notes += product.notes
            if product.lacks_something:
                self._notes.append(self._keep_encrypted(path))
            (self._copy.root / path).unlink()

    def _keep_encrypted(self, path: str) -> str:
        from prereg.checkout.masks import kept_input

        root = str(self._workspace.repo.root)
        request = kept_input.Request(path, root, self._workspace.id, path, [])
        kept = kept_input.keep((self._copy.root / path).read_bytes(), request)
        return f"the whole of {path} is kept, encrypted, in {kept.settle()}"


def _tip(workspace: Workspace) -> _Tip:
    """Return where the study stands. An end passes no gate, so that data are never turned away."""
    carried = carried_pass(workspace)
    if carried and carried.passed.branch:
        passed = carried.passed
        return _Tip(passed.head, passed.branch, passed.study, passed.note.masked)
    workspace.repo.require_ready_to_commit()
    case = workspace.recall()
    masked = case.evidence.collection.masked
    return _Tip(case.evidence.revision, workspace.repo.branch(), _open_study(case), masked)


def _open_study(case: Case | Glance) -> StudyFile:
    require_open(case)
    if not case.standing.study:
        message = f"this branch does not have the freeze of study {case.evidence.id}"
        raise Refused(message, "switch to one that does", code="not-frozen")
    return case.standing.study


def _digest(written: Mapping[str, Stamp]) -> str:
    return hashlib.sha256(json.dumps(written, sort_keys=True).encode()).hexdigest()


def _how(exit_status: int | None) -> str:
    if exit_status is None or exit_status < 0:
        return "was killed"
    return f"failed (exit status {exit_status})" if exit_status else "succeeded"
