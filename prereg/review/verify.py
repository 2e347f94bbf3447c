"""The auditor's check. It only reads, and runs nothing that the repository names."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.cases import case_of, studies_sharing_rows
from prereg.checkout.outside_git import external
from prereg.checkout.results.recompute import recompute
from prereg.evidence.ledgers import study_of_tag
from prereg.evidence.survey import Survey, study_files_at
from prereg.evidence.trust import pinned_keys, trusted_chains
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

_FINGERPRINT = re.compile(r"[0-9a-f]{64}")


class Request(NamedTuple):
    """What the auditor asks for, and what they know from outside the repository."""

    study: str | None = None  # None stands for every study
    rev: str = "HEAD"
    expect: Sequence[str] = ()
    signers: Path | None = None
    tsa_roots: Sequence[Path] = ()
    beacon_info: Sequence[Path] = ()
    reproduce: bool = False  # the data must be at hand, so that every report is computed again
    progress: Callable[[int, int], None] = external.no_progress


class Judged(NamedTuple):
    """One study's evidence, with the verdict on it."""

    case: Case
    report: StudyReport


Results = list[Judged]


@contextmanager
def audited(source: str | Path, request: Request) -> Iterator[tuple[Objects, Results]]:
    """Judge each study, and keep the repository open for a caller that shows more of it."""
    trust = _trust_of(request)
    with remotes.opened(source) as repo, Objects(repo) as objects:
        refs = repo.refs()
        revision = chosen_revision(repo, refs, request.rev)
        try:
            results = _judge_studies(objects, refs, revision, request, trust)
        except ObjectAltered as error:
            results = _fail_studies(refs, revision, request, error)
        yield objects, results


def verdict_on(results: Results, request: Request, strict: bool) -> Verification:
    """Return the verdict on a whole repository. One that holds no study never passes."""
    if results:
        return Verification(tuple(result.report for result in results), strict)
    hint = (
        "run `prereg init ID` to start one, "
        "or `prereg audit` for a study that did not use this tool"
    )
    findings = [finding("not-frozen", "this repository holds no study", hint=hint)]
    for fingerprint in request.expect:
        message = f"no record has the fingerprint {fingerprint}"
        findings.append(finding("fingerprint-mismatch", message))
    return Verification((), strict, tuple(findings))


def _judge_studies(
    objects: Objects, refs: Mapping[str, str], revision: str, request: Request, trust: Trust
) -> Results:
    """Return the verdict on each study that was asked for."""
    # 1. Read the ledgers and the history of every ref, once for all the studies.
    survey = Survey(objects, refs, revision, [request.study] if request.study else [])
    if revision and not survey.revision:
        raise UsageError(
            f"{request.rev!r} is not a commit", "name a branch, a tag or a commit with --rev"
        )

    # 2. Decide which studies to judge.
    studies = _studies_to_judge(survey, request)

    results = []
    for study in studies:
        # 3. Gather the study's evidence, and the content that the rules ask for.
        case = case_of(survey, study, _trust_for(study, studies, survey, trust), request.tsa_roots)

        # 4. Check the study's other files against their names in git.
        _require_unaltered_files(objects, case)

        # 5. Check the external outcomes that are on this machine against their pointers.
        findings, absent = external.check_recorded(objects.repo, case.evidence, request.progress)
        notes = []
        if absent:
            notes.append(
                f"{len(absent)} external outcome(s), such as {absent[0]}: bound, not checked here"
            )

        # 6. Run the plan again, and compare the results with the committed reports.
        recomputed = recompute(objects, case, demand_data=request.reproduce)
        recomputed = recomputed._replace(
            findings=(*findings, *recomputed.findings),
            notes=(*notes, *recomputed.notes),
            shares_rows=studies_sharing_rows(survey, case),
        )

        # 7. Apply the rules, and give the verdict on all that was found.
        results.append(Judged(case, judge(case, recomputed)))
    return results


def _fail_studies(
    refs: Mapping[str, str], revision: str, request: Request, error: ObjectAltered
) -> Results:
    """Return a failure for each study, since nothing can be read safely past an altered object."""
    if request.study:
        studies = [request.study]
    else:
        studies = sorted({study_of_tag(ref) for ref in refs} - {""})
    if not studies:
        studies = [""]  # The failure must be reported even if no tag names a study.

    defects = (finding("object-altered", error.message),)
    results = []
    for study in studies:
        evidence = Evidence(
            id=study, revision=revision, history=History({}), files={}, defects=defects
        )
        case = Case(Timeline(evidence), Content())
        results.append(Judged(case, judge(case)))
    return results


def _trust_of(request: Request) -> Trust:
    """Return the fingerprints, keys and chains that the auditor gave."""
    expect = tuple(text.strip().lower() for text in request.expect)
    for fingerprint in expect:
        if not _FINGERPRINT.fullmatch(fingerprint):
            raise UsageError(
                "--expect takes a whole fingerprint", "give all of its 64 hexadecimal digits"
            )
    pinned = pinned_keys(request.signers) if request.signers else None
    return Trust(expect, pinned, chains=trusted_chains(request.beacon_info))


def _trust_for(study: str, studies: Collection[str], survey: Survey, trust: Trust) -> Trust:
    """Return the trust without the fingerprints that belong to the other studies under audit.

    Those say nothing about this study. A fingerprint that belongs to none counts against each.
    """
    of_others: set[str] = set()
    for other, ledger in survey.ledgers.by_study.items():
        if other != study and other in studies:
            of_others.update(event.fingerprint for event in ledger.events)
    expect = [fingerprint for fingerprint in trust.expect if fingerprint not in of_others]
    return trust._replace(expect=tuple(expect))


def _studies_to_judge(survey: Survey, request: Request) -> list[str]:
    """Return the study that was named, or else every study of which there is any sign."""
    known = {*survey.ledgers.by_study, *survey.once_registered}
    if survey.revision:
        for path in study_files_at(survey.objects, survey.revision):
            known.add(study_id_of(path))

    # Walking the work tree is slow, so it is left until git has no answer.
    if not request.study:
        return sorted(known or _studies_on_disk(survey))
    if request.study not in known:
        known |= _studies_on_disk(survey)
    # With --expect, a study that is not there is a finding, and not a mistyped name.
    if request.study not in known and not request.expect:
        listed = ", ".join(sorted(known)) or "none"
        raise UsageError(f"there is no study {request.study!r}", f"this repository has: {listed}")
    return [request.study]


def _studies_on_disk(survey: Survey) -> set[str]:
    """Return the studies with a study file in the work tree, committed or not."""
    repo = survey.objects.repo
    if not repo.has_work_tree:
        return set()
    paths = worktree.on_disk(repo.root, lambda _: True)
    return {study_id_of(path) for path in paths} - {""}


def _require_unaltered_files(objects: Objects, case: Case) -> None:
    """Raise ObjectAltered if a file that no rule has read is not what its name says.

    No rule reads the outcomes of an unsealed study, but an auditor is about to.
    """
    unread = set()
    for entry in case.evidence.current.values():
        is_blob = not entry.is_link and not entry.oid.startswith(EXTERNAL)
        if is_blob and entry.oid not in case.content.digests:
            unread.add(entry.oid)
    objects.digests(unread)  # Every read checks the object, so the digests are not needed.
