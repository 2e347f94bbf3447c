"""One study in one checkout: what every command that is not an audit starts from.

What reads the history is loaded only when it is needed, since `run` and `allocate` do without it.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import NamedTuple

from prereg.checkout.checkpoint import Checkpoint
from prereg.evidence.memory import NO_MEMORY, Memory
from prereg.git import worktree
from prereg.git.journal import Journal, finish
from prereg.git.locks import locked
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.git.spelling import file_at, respelled
from prereg.keystore.home import Home
from prereg.model.errors import Refused, StudyFileError, UsageError
from prereg.model.evidence import UNKNOWN, Evidence
from prereg.model.history import Files
from prereg.model.study_file import LEDGER, SUFFIX, StudyFile, study_id_of
from prereg.rules.case import Case
from prereg.rules.standing import Standing, standing_after
from prereg.rules.timeline import Timeline
from prereg.studyfile.parse import parse_study


def study_files(repo: Repository) -> dict[str, list[str]]:
    """Return the paths of the study files in the work tree, by the id in their names."""
    paths_by_id: dict[str, list[str]] = {}
    states = worktree.visible_files(repo, "*" + SUFFIX)
    tracked = [path for path, state in states.items() if state != "?"]
    for path in dict.fromkeys(respelled(repo.root, states, tracked)):
        study = study_id_of(path)
        if study and file_at(repo.root, path).is_file():
            paths_by_id.setdefault(study, []).append(path)
    return paths_by_id


def registered_studies(repo: Repository, besides: Collection[str] = ()) -> list[str]:
    """Return the ids of the studies that have a ledger.

    Those in `besides` may be left out, which usually saves reading any ledger.
    """
    from prereg.evidence.ledgers import Ledgers, study_of_tag

    refs = repo.refs()
    hinted = {study_of_tag(ref) for ref in refs}
    hinted.discard("")
    for folder in repo.root.glob(f"{LEDGER}/[!.]*"):
        hinted.add(folder.name)
    if besides and hinted.issubset(besides):
        return []
    with Objects(repo) as objects:
        return list(Ledgers(objects, refs, repo.head()).by_study)


def _choose_study(repo: Repository, wanted: str | None, on_disk: Collection[str]) -> str:
    """Return the id of the wanted study, or of the only one if none was asked for."""
    if wanted is not None and wanted in on_disk:
        return wanted
    known = set(on_disk)
    if wanted is not None or not known:
        known.update(registered_studies(repo))
    if not known:
        hint = "start one with `prereg init ID`"
        raise UsageError(f"there is no study in {repo.root}", hint, code="no-study")

    hint = f"choose one with --study: {', '.join(sorted(known))}"
    if wanted is None:
        # A frozen script that calls prereg must go on working when a second study arrives.
        if (calling := os.environ.get("PREREG_STUDY", "")) in known:
            return calling
        if len(known) > 1:
            raise UsageError("this repository has several studies", hint, code="no-study")
        return known.pop()
    if wanted not in known:
        raise UsageError(f"there is no study {wanted!r}", hint, code="no-study")
    return wanted


class Glance(NamedTuple):
    """A study's standing, with no more evidence than its events, its draw and its present files."""

    evidence: Evidence
    standing: Standing


class Workspace:
    """A repository with a work tree, and the study in it that a command works on."""

    def __init__(
        self, repo: Repository, study: str | None = None, *, offline: bool = False
    ) -> None:
        repo.require_work_tree()
        paths_by_id = study_files(repo)
        self.repo = repo
        self.id = _choose_study(repo, study, paths_by_id)
        self.offline = offline or os.environ.get("PREREG_OFFLINE", "") not in ("", "0")
        self.journal = repo.git_dir / "prereg" / f"{self.id}.journal"
        self._lock = repo.common_dir / "prereg" / f"{self.id}.lock"
        self._paths = paths_by_id.get(self.id, [])
        self._has_company = bool(paths_by_id.keys() - {self.id})

    @cached_property
    def home(self) -> Home:
        """Return the folder outside the repository that holds the user's keys and vaults."""
        return Home(self.repo)

    def study_file(self) -> StudyFile:
        """Return the study file as it is on disk, which need not be what is registered."""
        if len(self._paths) > 1:
            message = f"{' and '.join(self._paths)} have the same id"
            raise StudyFileError(message, "rename or remove one of them")
        if not self._paths:
            message = f"{self.id}{SUFFIX} is not in the work tree"
            raise StudyFileError(message, "restore it, or merge its branch")
        path = self._paths[0]
        return parse_study(path, file_at(self.repo.root, path).read_bytes())

    def for_this_study(self, command: str) -> str:
        """Return a command that can be run here, which among several studies must name this one."""
        if self._has_company and command.startswith("prereg "):
            return f"{command} --study {self.id}"
        return command

    def inspect(
        self,
        proposed: StudyFile | None = None,
        further_tips: Collection[str] = (),
        *,
        memory: Memory = NO_MEMORY,
    ) -> Case:
        """Return what an auditor would see at HEAD, once any undone unblinding is on record.

        `proposed` is a study file that is about to be registered, whose paths count too.
        `further_tips` are commits to read besides those that an auditor would.
        """
        from prereg.checkout.cases import case_of
        from prereg.checkout.unblindings import not_on_record
        from prereg.evidence.survey import Survey

        with Objects(self.repo) as objects:
            survey = Survey(
                objects,
                refs=self.repo.refs(),
                revision=self.repo.head(),
                only=[self.id],
                proposed=[proposed] if proposed else [],
                further_tips=further_tips,
                memory=memory,
            )
            case = case_of(survey, self.id)
        undone = not_on_record(case.evidence)
        if not undone:
            return case
        evidence = case.evidence._replace(unblindings=(*case.evidence.unblindings, *undone))
        return Case(Timeline(evidence), case.content, case.rows, case.exposures)

    def checkpoint(self) -> Checkpoint:
        """Return the study's checkpoint, which only the author's everyday commands may use."""
        return Checkpoint(self.repo, self.id)

    def recall(self) -> Case:
        """Return what `inspect` would, and read only what the checkpoint lacks."""
        with self.checkpoint() as checkpoint:
            return self.inspect(memory=checkpoint)

    def glance(self) -> Glance:
        """Return where the study stands at HEAD, if possible without reading any history."""
        from prereg.evidence.glance import glance

        with Objects(self.repo) as objects:
            evidence = glance(objects, self.repo.refs(), self.repo.head(), self.id)
        if evidence:
            return Glance(evidence, standing_after(evidence.events))
        case = self.inspect()
        return Glance(case.evidence, case.standing)

    def digests(self, case: Case, files: Files) -> dict[str, str]:
        """Return the SHA-256 of each file, by its path. Links have none."""
        from prereg.evidence.content import digests_of

        with Objects(self.repo) as objects:
            digests = digests_of(objects, case.content, files)
        for path, digest in digests.items():
            if digest == UNKNOWN:
                message = f"the content of {path} was never fetched"
                raise Refused(message, "clone again without --filter")
        return digests

    def read(self, files: Files) -> Mapping[str, bytes]:
        """Return the bytes of those committed files whose content the repository has."""
        with Objects(self.repo) as objects:
            blobs = objects.blobs(entry.oid for entry in files.values())
        contents = {}
        for path, entry in files.items():
            if entry.oid in blobs:
                contents[path] = blobs[entry.oid]
        return contents

    @contextmanager
    def writing(self) -> Iterator[Journal | None]:
        """Hold the study's lock, and first complete the step that an interrupted command left.

        Yield that step, or None if there was none.
        """
        self.repo.require_ready_to_commit()
        with ExitStack() as held:
            try:
                held.enter_context(locked(self._lock, waits=False))
            except BlockingIOError as error:
                message = f"another prereg command is changing study {self.id}"
                hint = "wait for it to finish, then run this again"
                if error.filename:  # The lock is only a file, and may have outlived its holder.
                    hint += f"; if none is running on any machine, delete {error.filename}"
                raise Refused(message, hint, code="busy") from None
            yield finish(self.repo, self.journal)

    @contextmanager
    def turn(self) -> Iterator[Journal | None]:
        """Do as `writing`, but wait for the lock, as parallel jobs must."""
        with locked(self._lock, waits=True):
            self.repo.require_no_operation()
            yield finish(self.repo, self.journal)
