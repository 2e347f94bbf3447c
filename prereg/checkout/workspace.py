"""One study in one checkout: what every command that is not an audit starts from."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from prereg.checkout.cases import case_of
from prereg.evidence.content import digests_of
from prereg.evidence.ledgers import Ledgers, study_of_tag
from prereg.evidence.survey import Survey
from prereg.git import worktree
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.keystore.home import Home
from prereg.model.errors import Refused, StudyFileError, UsageError
from prereg.model.evidence import UNKNOWN, Trust
from prereg.model.history import Files
from prereg.model.study_file import LEDGER, SUFFIX, StudyFile, study_id_of
from prereg.rules.case import Case
from prereg.studyfile.parse import parse_study

if TYPE_CHECKING:
    from prereg.git.commits import Journal


def study_files(repo: Repository) -> dict[str, list[str]]:
    """By id, the study files in the work tree."""
    found: dict[str, list[str]] = {}
    for path in worktree.visible_files(repo, "*" + SUFFIX):
        if study_id_of(path) and (repo.root / path).is_file():
            found.setdefault(study_id_of(path), []).append(path)
    return found


def registered_studies(repo: Repository, besides: Collection[str] = ()) -> list[str]:
    """Those in `besides` may be left out, which usually saves reading any ledger."""
    refs = repo.refs()
    hinted = {
        *map(study_of_tag, refs),
        *(folder.name for folder in repo.root.glob(f"{LEDGER}/[!.]*")),
    }
    if besides and hinted <= {"", *besides}:
        return []
    with Objects(repo) as objects:
        return list(Ledgers(objects, refs, repo.head()).by_study)


def choose_study(repo: Repository, wanted: str | None, files: Collection[str]) -> str:
    if wanted is not None and wanted in files:
        return wanted
    known = (
        sorted(files) if files and wanted is None else sorted({*files, *registered_studies(repo)})
    )
    if not known:
        raise UsageError(
            f"there is no study in {repo.root}", "start one with `prereg init ID`", code="no-study"
        )
    if wanted is None and len(known) == 1:
        return known[0]
    if wanted not in known:
        problem = (
            "this repository has several studies"
            if wanted is None
            else f"there is no study {wanted!r}"
        )
        raise UsageError(problem, f"choose one with --study: {', '.join(known)}", code="no-study")
    return wanted


class Workspace:
    def __init__(
        self, repo: Repository, study: str | None = None, *, offline: bool = False
    ) -> None:
        repo.require_work_tree()
        self.repo = repo
        files = study_files(repo)
        self.id = choose_study(repo, study, files)
        self._paths = files.get(self.id, [])
        self.offline = offline or os.environ.get("PREREG_OFFLINE", "") not in ("", "0")
        self.journal = repo.git_dir / "prereg" / f"{self.id}.journal"

    @cached_property
    def home(self) -> Home:
        return Home(self.repo)

    def study_file(self) -> StudyFile:
        """As it is on disk, which need not be what is registered."""
        if len(self._paths) > 1:
            raise StudyFileError(
                f"{' and '.join(self._paths)} have the same id", "rename or remove one of them"
            )
        if not self._paths:
            raise StudyFileError(
                f"{self.id}{SUFFIX} is not in the work tree", "restore it, or merge its branch"
            )
        return parse_study(self._paths[0], (self.repo.root / self._paths[0]).read_bytes())

    def inspect(
        self, proposed: StudyFile | None = None, further_tips: Collection[str] = ()
    ) -> Case:
        """What an auditor would see at HEAD, counting a study file that is about to be registered."""
        with Objects(self.repo) as objects:
            versions = [proposed] if proposed else []
            survey = Survey(
                objects, self.repo.refs(), self.repo.head(), [self.id], versions, further_tips
            )
            return case_of(survey, self.id, Trust())

    def digests(self, case: Case, files: Files) -> dict[str, str]:
        """The SHA-256 of each file. Links have none."""
        with Objects(self.repo) as objects:
            digests = digests_of(objects, case.content, files)
        if absent := [path for path, digest in digests.items() if digest == UNKNOWN]:
            raise Refused(
                f"the content of {absent[0]} was never fetched", "clone again without --filter"
            )
        return digests

    def read(self, files: Files) -> Mapping[str, bytes]:
        with Objects(self.repo) as objects:
            blobs = objects.blobs(entry.oid for entry in files.values())
        return {path: blobs[entry.oid] for path, entry in files.items() if entry.oid in blobs}

    @contextmanager
    def writing(self) -> Iterator[Journal | None]:
        """Holds the study's lock. Gives the step that an interrupted command left, now completed, if there was one."""
        from filelock import FileLock, Timeout

        from prereg.git.commits import finish

        self.repo.require_ready_to_commit()
        lock = FileLock(self.repo.common_dir / "prereg" / f"{self.id}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            message = f"another prereg command is changing study {self.id}"
            raise Refused(
                message, "wait for it to finish, then run this again", code="busy"
            ) from None
        try:
            yield finish(self.repo, self.journal)
        finally:
            lock.release()
