"""What pre-rebase checks: a freeze must not be put on top of outcomes, as `git pull --rebase` would do unasked."""

from __future__ import annotations

from prereg.checkout.cases import case_of
from prereg.evidence.ledgers import Ledgers
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.evidence import Trust
from prereg.model.findings import Finding, finding

_HINT = "that branch cannot take the freeze; keep the study on this one, and declare those outcomes with `prereg amend`"


def check_rebase(repo: Repository, upstream: str, branch: str) -> list[Finding]:
    base = "" if upstream.startswith("-") else repo.resolve(upstream)
    with Objects(repo) as objects:
        refs = repo.refs()
        moving, there = (
            Ledgers(objects, refs, tip) for tip in (repo.resolve(branch or "HEAD"), base)
        )
        studies = [
            study
            for study in moving.by_study
            if base and moving.held(study) and not there.held(study)
        ]
        if not studies:
            return []
        survey = Survey(objects, refs, base, studies)
        timelines = [case_of(survey, study, Trust()) for study in studies]
    return [
        finding(
            "outcome-before-freeze",
            f"{one.path} would come before the freeze",
            one.commit,
            one.path,
            hint=_HINT,
        )
        for case in timelines
        for one in case.evidence.introductions
        if one.commit in case.timeline.audited
        and case.timeline.freeze
        and case.timeline.freeze.study
        if case.timeline.freeze.study.is_outcome(one.path)
    ]
