"""What the GitHub Action checks. For a pull request, HEAD is the merge that GitHub tried out."""

from __future__ import annotations

import shlex
from collections.abc import Collection

from prereg.checkout.cases import case_of
from prereg.evidence.ledgers import Ledgers
from prereg.evidence.survey import Survey, study_files_at
from prereg.git import remotes
from prereg.git.commits import squashed_head
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.errors import UsageError
from prereg.model.findings import FindingCode
from prereg.model.results import StudyReport, Verification
from prereg.model.study_file import study_id_of
from prereg.rules.order import fault_of, outcomes_against_a_new_freeze
from prereg.rules.verdict import judge
from prereg.studyfile.parse import parse_study

# These only say that a study is a draft, or that an event's own pull request is still open.
_WAITING: tuple[FindingCode, ...] = ("not-frozen", "revision-behind")
# Nothing can be declared after a withdrawal, and the study claims no result. So it only fails
# with one of these, which leave in doubt whether the ledger and its withdrawal are the authors'.
_UNSOUND_LEDGER: tuple[FindingCode, ...] = (
    "ledger-changed",
    "signature-invalid",
    "signature-unchecked",
    "signer-changed",
    "tag-moved",
    "tag-missing",
    "history-shallow",
    "object-altered",
    "format-unknown",
    "fingerprint-mismatch",
    "witness-invalid",
)


def require_trial_merge(repo: Repository) -> None:
    """Raise an error unless HEAD is a merge, without which no squash can be tried out."""
    if not repo.resolve("HEAD^2"):
        raise UsageError("HEAD is not the pull request's merge", "give the checkout step no `ref`")


def fetch_tags_of_fork(repo: Repository, fork: str) -> list[str]:
    """Fetch the tags of HEAD's records that only a fork has. Return notes for whoever merges.

    No other tag of the fork counts, and none takes the place of one of the repository's own.
    """
    refs = repo.refs()
    with Objects(repo) as objects:
        ledgers = Ledgers(objects, refs, repo.head())
    lacking: set[str] = set()
    for study in ledgers.by_study:
        lacking.update(f"refs/tags/{event.name}" for event in ledgers.held(study) if not event.tag)
    lacking -= refs.keys()
    if not lacking:
        return []
    theirs = remotes.remote_tags(repo, fork, offline=False)
    if theirs is None:
        return [f"{fork} did not say which tags it has"]
    tags = sorted(lacking & theirs.keys())
    if not tags:
        return []
    remotes.fetch_tags(repo, fork, tags)
    fetch = shlex.join(["git", "fetch", "--no-tags", fork, *(f"{ref}:{ref}" for ref in tags)])
    push = shlex.join(["git", "push", "origin", *tags])
    return [f"A merge leaves the fork's tags behind. Whoever merges must run: {fetch} && {push}"]


def reasons_to_fail(
    repo: Repository, verification: Verification, *, strict: bool, may_squash: bool
) -> list[str]:
    """Return why the check fails, given the verdicts at HEAD. It passes if there is no reason."""
    tolerated = () if strict else _WAITING
    reasons = []
    for finding in verification.findings:
        if finding.code not in tolerated:
            reasons.append(finding.message)
    with Objects(repo) as objects:
        for study in verification.studies:
            if study.stage == "withdrawn":
                if any(finding.code in _UNSOUND_LEDGER for finding in study.findings):
                    reasons.append(f"the ledger of the withdrawn study {study.id} is not sound")
            elif not _is_acceptable(study, tolerated, strict=strict):
                reasons.append(f"study {study.id} is {study.verdict}")
            elif not study.events:
                reasons += _outcomes_of_draft(objects, study.id)
            elif may_squash:
                reasons += _lost_by_squash(objects, study.id)
    return reasons


def _is_acceptable(study: StudyReport, tolerated: Collection[FindingCode], *, strict: bool) -> bool:
    if strict and study.verdict != "verified":
        return False
    return all(finding.code in tolerated for finding in study.findings)


def _outcomes_of_draft(objects: Objects, study: str) -> list[str]:
    """Return a reason that names the first outcome, if one would keep a draft from its freeze."""
    head = objects.repo.head()
    reasons = []
    for path in study_files_at(objects, head):
        if study_id_of(path) != study:
            continue
        draft = parse_study(path, objects.repo.committed_file("HEAD", path))
        survey = Survey(objects, refs={}, revision=head, only=[study], proposed=[draft])
        for outcome, position in outcomes_against_a_new_freeze(case_of(survey, study).timeline):
            if fault_of(position):
                reasons.append(
                    f"{outcome.path} is an outcome of study {study}, "
                    "which is not frozen yet and then never could be"
                )
                break
    return reasons


def _lost_by_squash(objects: Objects, study: str) -> list[str]:
    """Return a reason if an auditor would judge a squash differently from the merge."""
    merged = _report_without_branches(objects, study, objects.repo.head())
    squashed = _report_without_branches(objects, study, squashed_head(objects.repo))
    old_codes = {finding.code for finding in merged.findings}
    new_codes = {finding.code for finding in squashed.findings} - old_codes
    if not new_codes and squashed.verdict == merged.verdict:
        return []
    why = ", ".join(sorted(new_codes)) or "its amendment would no longer precede the outcomes"
    reason = (
        f"a squash would leave study {study} {squashed.verdict} ({why}): "
        "merge the freeze or amendment first, and send the outcomes in a second pull request"
    )
    return [reason]


def _report_without_branches(objects: Objects, study: str, revision: str) -> StudyReport:
    """Return what an auditor would see at a revision, once the pull request's branch is gone."""
    refs = objects.repo.refs()
    tags = {ref: oid for ref, oid in refs.items() if ref.startswith("refs/tags/")}
    return judge(case_of(Survey(objects, tags, revision, [study]), study))
