"""What pre-commit and pre-merge-commit check.

An outcome on top of the freeze is judged from HEAD alone, so that it is quick at any length of
history. Anything else that touches a study is made into a provisional commit and put to the rules.
"""

from __future__ import annotations

from prereg.evidence.growth import compare_versions
from prereg.git import staged
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards import exposure
from prereg.guards.key_material import staged_key_material
from prereg.guards.objections import Objections, as_warning
from prereg.guards.provisional import findings_if_committed
from prereg.guards.staged_studies import StagedStudy, staged_studies
from prereg.guards.watched_paths import remember_watched_paths
from prereg.model.findings import DECLARE, Finding, finding
from prereg.model.history import Change
from prereg.model.study_file import in_ledger
from prereg.rules import succession
from prereg.rules.order import Position, fault_of, position_of_next_commit
from prereg.rules.standing import standing_after

_BLOCKING = ("order-lost", "outcome-on-other-branch", "format-unknown")  # besides every failure


def check_commit(repo: Repository) -> Objections:
    """Return what blocks the commit that git is about to make, and what deserves a warning."""
    head = repo.head()
    merged = staged.merged_heads(repo)
    refs = repo.refs()
    base = staged.base_tree(repo, head)
    changes = staged.staged_changes(repo, base)

    with Objects(repo) as objects:
        # 1. Find the studies, frozen or not, and the staged changes that concern each.
        studies = staged_studies(objects, refs, head, merged, changes)
        if not studies:
            return Objections([], [])
        remember_watched_paths(repo, studies)

        # 2. Block secrets, and outcomes that would not come after the freeze.
        blocking = staged_key_material(objects, base, changes)
        for study in studies:
            blocking += _outcomes_out_of_order(repo, study)
            blocking += exposure.external_outcomes(study)
            blocking += exposure.names_of_conditions(objects, study)
            blocking += exposure.copies_of_external_outcomes(objects, study, head, changes)

        # 3. Where an open study only gets ordinary changes, warn of any outcome that is lost.
        warnings = []
        unsettled = []
        for study in studies:
            if study.ledger is None:
                continue
            if merged or _needs_the_rules(study):
                unsettled.append(study.id)
            else:
                warnings += _losses(objects, study)
        touches_ledger = any(in_ledger(change.path) for change in changes)
        if blocking or not head or not (unsettled or touches_ledger):
            return Objections(blocking, warnings)

        # 4. For the rest, ask what `verify` would newly find after this commit.
        for new in findings_if_committed(objects, refs, [head, *merged], changes, unsettled):
            if new.verdict == "failed" or new.code in _BLOCKING:
                blocking.append(new)
            if new.declarable or new.code == "tag-missing":
                warnings.append(as_warning(new))
        return Objections(blocking, warnings)


def _outcomes_out_of_order(repo: Repository, study: StagedStudy) -> list[Finding]:
    """Return a finding for each staged outcome, unless the commit will follow the freeze."""
    if not study.new_outcomes or study.is_held_in_merge:  # for a merge, the rules decide
        return []
    if study.ledger and study.ledger.defects and not study.has_freeze:
        return list(study.ledger.defects)  # the freeze may be one of the unreadable records

    position = position_of_next_commit(
        is_frozen=study.ledger is not None,
        has_freeze=study.has_freeze,
        replaces_event=_replaces_event(repo, study),
    )
    code = fault_of(position)
    if code is None:
        return []
    why, hint = _explanation(position, study)
    findings = []
    for path in study.new_outcomes:
        message = f"{path} is an outcome of study {study.id}, {why}"
        findings.append(finding(code, message, path=path, hint=hint))
    return findings


def _replaces_event(repo: Repository, study: StagedStudy) -> bool:
    """Return True if this is `git commit --amend`, and HEAD is the commit of the last event."""
    if not study.held or not staged.is_amending():
        return False
    return repo.commit_changes("HEAD", study.held[-1].record.path)


def _explanation(position: Position, study: StagedStudy) -> tuple[str, str]:
    """Return why an outcome cannot be committed in this position, and what to do instead."""
    if position == "before":
        hint = (
            "run `prereg freeze` before collecting; "
            'if it is pilot data, exclude it from `outcomes` with "!PATH"'
        )
        return "which is not frozen yet", hint
    if position == "beside":
        hint = (
            f"unstage it, run `git merge {study.id}-preregistered`, then commit it; "
            "never squash the freeze with outcomes"
        )
        return "and this branch does not have its freeze", hint
    why = f"and --amend would put it into the commit of {study.held[-1].name}"
    return why, "commit it without --amend"


def _needs_the_rules(study: StagedStudy) -> bool:
    """Return True if the staged changes to a frozen study cannot be judged from HEAD alone."""
    if not study.changes:
        return False
    if not standing_after(study.held).is_open:
        return True
    return not all(_is_ordinary(change, study) for change in study.changes)


def _is_ordinary(change: Change, study: StagedStudy) -> bool:
    """Return True unless the change makes a link, or touches the ledger or a frozen file."""
    if change.new and change.new.is_link:
        return False
    if in_ledger(change.path):
        return False
    return not any(version.is_frozen(change.path) for version in study.versions)


def _losses(objects: Objects, study: StagedStudy) -> list[str]:
    """Return a warning for each committed outcome that would live on in no staged file."""
    successions = succession.successions(study.versions, study.changes)
    pairs = succession.versions_to_compare(successions)
    growth = compare_versions(objects, pairs, pointers={})
    warnings = []
    for fate in succession.fates(successions, growth):
        if fate.heir is None and not fate.is_unknown:
            path, _ = fate.version
            warnings.append(f"{path} loses committed content; if you keep this, {DECLARE}")
    return warnings
