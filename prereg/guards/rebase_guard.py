"""What pre-rebase checks: no event is put on top of what it should have come before, or sealed.

`git pull --rebase` would do so without a word.
"""

from __future__ import annotations

from collections.abc import Mapping

from prereg.checkout.cases import case_of
from prereg.evidence.ledgers import Ledgers
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards.joining import has_unpublished_seal, how_to_seal_again, rival_events
from prereg.model.findings import AMEND, Finding, finding
from prereg.model.history import Entry
from prereg.rules.order import fault_of, outcomes_against_a_new_freeze
from prereg.rules.timeline import Timeline

_HINT = (
    "that branch cannot take the freeze; "
    "keep the study on this one, and declare those outcomes with `prereg amend`"
)


def check_rebase(repo: Repository, upstream: str, branch: str) -> list[Finding]:
    """Return what would go wrong with the events that the rebase moves."""
    if upstream.startswith("-"):  # git passes "--root" when there is no upstream
        return []
    base = repo.resolve(upstream + "^{commit}")
    tip = repo.resolve((branch or "HEAD") + "^{commit}")
    if not base or not tip:
        return []
    refs = repo.refs()
    with Objects(repo) as objects:
        findings = rival_events(objects, tip, base)
        if findings:
            return findings
        at_tip = Ledgers(objects, refs, tip)
        at_base = Ledgers(objects, refs, base)
        for study in at_tip.by_study:
            held = at_tip.held(study)
            held_at_base = at_base.held(study)
            if held and not held_at_base:
                survey = Survey(objects, refs, base, [study])
                findings += _outcomes_under_the_freeze(case_of(survey, study).timeline)
            elif len(held) > len(held_at_base) and held[-1].seals:
                findings += _outcomes_under_the_seal(objects, refs, study, tip, base)
        return findings


def _outcomes_under_the_seal(
    objects: Objects, refs: Mapping[str, str], study: str, tip: str, base: str
) -> list[Finding]:
    """Return a finding for each outcome that the seal would lie on top of, and does not bind."""
    ours = case_of(Survey(objects, refs, tip, [study], further_tips=[base]), study).timeline
    theirs = case_of(Survey(objects, refs, base, [study]), study).evidence.current
    hint = f"first reopen the study: `{AMEND}`; then merge, with `git pull --no-rebase`"
    if has_unpublished_seal(objects.repo, ours):
        hint = how_to_seal_again(study)

    findings = []
    for commit, path, oid in ours.evidence.introductions:
        is_late = commit not in ours.audited and theirs.get(path) == Entry(oid)
        if is_late and ours.evidence.current.get(path) != Entry(oid):
            message = f"{path} came in on the other side, and the seal does not bind it"
            findings.append(finding("sealed-content-changed", message, commit, path, hint=hint))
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
