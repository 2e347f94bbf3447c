"""What pre-rebase checks: a freeze is not put on top of outcomes, as `git pull --rebase` would."""

from __future__ import annotations

from prereg.checkout.cases import case_of
from prereg.evidence.ledgers import Ledgers
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.findings import Finding, finding
from prereg.rules.order import fault_of, outcomes_against_a_new_freeze
from prereg.rules.timeline import Timeline

_HINT = (
    "that branch cannot take the freeze; "
    "keep the study on this one, and declare those outcomes with `prereg amend`"
)


def check_rebase(repo: Repository, upstream: str, branch: str) -> list[Finding]:
    """Return a finding for each outcome that the rebase would put before its study's freeze."""
    if upstream.startswith("-"):  # git passes "--root" when there is no upstream
        return []
    base = repo.resolve(upstream)
    if not base:
        return []
    refs = repo.refs()
    with Objects(repo) as objects:
        at_tip = Ledgers(objects, refs, repo.resolve(branch or "HEAD"))
        at_base = Ledgers(objects, refs, base)
        moving = []
        for study in at_tip.by_study:
            if at_tip.held(study) and not at_base.held(study):
                moving.append(study)
        if not moving:
            return []

        survey = Survey(objects, refs, base, moving)
        findings = []
        for study in moving:
            findings += _outcomes_under_the_freeze(case_of(survey, study).timeline)
        return findings


def _outcomes_under_the_freeze(timeline: Timeline) -> list[Finding]:
    """Return a finding for each outcome in the history onto which the freeze would move."""
    frozen = timeline.freeze.study if timeline.freeze else None
    if frozen is None:
        return []
    findings = []
    for (commit, path, _), position in outcomes_against_a_new_freeze(timeline):
        code = fault_of(position, is_audited=False)
        # The rebase changes nothing for an outcome on another branch.
        if code == "outcome-before-freeze" and frozen.is_outcome(path):
            message = f"{path} would come before the freeze"
            findings.append(finding(code, message, commit, path, hint=_HINT))
    return findings
