"""The auditor's check. It only reads, and runs nothing that the repository names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.checkout import external
from prereg.checkout.cases import case_of
from prereg.evidence.ledgers import study_of_tag
from prereg.evidence.survey import Survey, study_files_at
from prereg.evidence.trust import pinned_keys
from prereg.git import remotes, worktree
from prereg.git.objects import ObjectAltered, Objects
from prereg.git.revisions import chosen_revision
from prereg.model.errors import UsageError
from prereg.model.evidence import EXTERNAL, Content, Evidence, Trust
from prereg.model.findings import finding
from prereg.model.history import History
from prereg.model.results import StudyReport, Verification
from prereg.model.study_file import study_id_of
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline
from prereg.rules.verdict import judge

Results = list[tuple[Case, StudyReport]]


class Request(NamedTuple):
    study: str | None = None
    rev: str = "HEAD"
    expect: Sequence[str] = ()
    signers: Path | None = None
    tsa_roots: Sequence[Path] = ()
    reproduce: bool = False
    progress: Callable[[int, int], None] = external.no_progress


@contextmanager
def audited(source: str | Path, request: Request) -> Iterator[tuple[Objects, Results]]:
    """Each study's evidence and verdict, with the repository still open for those who show more of it."""
    expect = tuple(text.strip().lower() for text in request.expect)
    if not all(re.fullmatch(r"[0-9a-f]{64}", text) for text in expect):
        raise UsageError(
            "--expect takes a whole fingerprint", "give all of its 64 hexadecimal digits"
        )
    trust = Trust(expect, pinned_keys(request.signers) if request.signers else None)
    with remotes.opened(source) as repo, Objects(repo) as objects:
        refs = repo.refs()
        revision = chosen_revision(repo, refs, request.rev)
        try:
            results = [
                _judged(objects, case, request)
                for case in _timelines(objects, refs, revision, request, trust)
            ]
        except ObjectAltered as error:
            defects = (finding("object-altered", error.message),)
            studies = (
                [request.study]
                if request.study
                else sorted(set(map(study_of_tag, refs)) - {""}) or [""]
            )
            unread = [
                Case(
                    Timeline(Evidence(study, revision, History({}), {}, defects=defects)), Content()
                )
                for study in studies
            ]
            results = [(case, judge(case)) for case in unread]
        yield objects, results


def verdict_on(results: Results, request: Request, strict: bool) -> Verification:
    if results:
        return Verification(tuple(report for _, report in results), strict)
    hint = "run `prereg init ID` to start one, or `prereg audit` for a study that did not use this tool"
    findings = [finding("not-frozen", "this repository holds no study", hint=hint)]
    findings += [
        finding("fingerprint-mismatch", f"no record has the fingerprint {one}")
        for one in request.expect
    ]
    return Verification((), strict, tuple(findings))


def _timelines(
    objects: Objects, refs: Mapping[str, str], revision: str, request: Request, trust: Trust
) -> list[Case]:
    survey = Survey(objects, refs, revision, [request.study] if request.study else [])
    if revision and not survey.revision:
        raise UsageError(
            f"{request.rev!r} is not a commit", "name a branch, a tag or a commit with --rev"
        )
    drafts = (
        set(map(study_id_of, study_files_at(objects, survey.revision)))
        if survey.revision
        else set()
    )
    known = sorted({*survey.ledgers.by_study, *survey.once_registered, *drafts})
    if objects.repo.has_work_tree and (request.study not in known if request.study else not known):
        known = sorted(
            {*known, *map(study_id_of, worktree.on_disk(objects.repo.root, lambda _: True))} - {""}
        )
    if request.study and request.study not in known and not trust.expect:
        raise UsageError(
            f"there is no study {request.study!r}",
            f"this repository has: {', '.join(known) or 'none'}",
        )
    studies = [request.study] if request.study else known
    owners = {
        event.fingerprint: study
        for study, ledger in survey.ledgers.by_study.items()
        for event in ledger.events
    }
    return [
        # A fingerprint that belongs to another of the studies under audit says nothing about this one.
        case_of(
            survey,
            study,
            trust._replace(
                expect=tuple(
                    one for one in trust.expect if owners.get(one) not in {*studies} - {study}
                )
            ),
            request.tsa_roots,
        )
        for study in studies
    ]


def _judged(objects: Objects, case: Case, request: Request) -> tuple[Case, StudyReport]:
    evidence = case.evidence
    # No rule reads the outcomes of an unsealed study, but an auditor is about to.
    unread = {
        entry.oid for entry in evidence.current.values() if not entry.is_link
    } - case.content.digests.keys()
    objects.digests(oid for oid in unread if not oid.startswith(EXTERNAL))

    findings, absent = external.check_recorded(objects.repo, evidence, request.progress)
    notes = (
        [f"{len(absent)} external outcome(s), such as {absent[0]}: bound, not checked here"]
        if absent
        else []
    )
    if request.reproduce:
        from prereg.review.reproduce import reproduce

        differing, remarks = reproduce(objects, case)
        findings, notes = findings + differing, notes + remarks
    report = judge(case, findings)
    return case, report._replace(notes=(*report.notes, *notes))
