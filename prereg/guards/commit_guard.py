"""What pre-commit and pre-merge-commit check.

An outcome that only adds to the data, before any look, is judged from HEAD alone, so that it is
quick at any length of history. Anything else that touches a study is made into a provisional
commit and put to the rules.
"""

from __future__ import annotations

from prereg import guards
from prereg.evidence.growth import compare_versions
from prereg.git import staged
from prereg.git.graph import audited_tips
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards import exposure
from prereg.guards.joining import rival_events
from prereg.guards.key_material import staged_key_material
from prereg.guards.litter import staged_litter
from prereg.guards.objections import Objections
from prereg.guards.personal_data import staged_details
from prereg.guards.staged_studies import StagedStudy, is_apart_from, staged_studies
from prereg.guards.watched_paths import remember_watched_paths
from prereg.model.findings import Finding, finding
from prereg.model.history import Change
from prereg.model.ledger import ledger_path
from prereg.model.study_file import in_ledger
from prereg.rules import succession
from prereg.rules.order import Position, fault_of, position_of_next_commit
from prereg.rules.standing import standing_after
from prereg.rules.wording import restore_command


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

        # 2. Block secrets, a fork of the ledger, and outcomes that would not follow the freeze.
        blocking = staged_key_material(objects, studies, base, changes)
        if not merged:  # What a merge brings in is in git already.
            blocking += staged_details(objects, studies, changes)
            for study in studies:
                blocking += staged_litter(study)
        for tip in merged:
            blocking += rival_events(objects, head, tip, first_step="git merge --abort")
        unsettled = []
        for study in studies:
            is_site = not merged and _is_on_unrelated_branch(repo, study, head)
            if is_site:
                blocking += guards.site_copies.outcomes_that_are_no_copies(objects, refs, study)
            else:
                blocking += _outcomes_out_of_order(repo, study)
            blocking += _sealed_before_withdrawal(objects, study)
            blocking += exposure.external_outcomes(study)
            has_labels = False
            if study.is_blind and not merged:  # a merge only brings what is in history already
                staged_labels = guards.true_labels.in_commit(objects, study, studies, changes)
                blocking += staged_labels.findings
                has_labels = staged_labels.need_the_rules
            blocking += exposure.copies_of_external_outcomes(objects, study, head, changes)

            # 3. Pass what plainly only adds to a study.
            if study.ledger is None or is_site:
                continue
            if (
                merged
                or has_labels
                or _needs_the_rules(objects, {head, *audited_tips(refs)}, study)
            ):
                unsettled.append(study.id)
        touches_ledger = any(in_ledger(change.path) for change in changes)
        if blocking or not head or not (unsettled or touches_ledger):
            return Objections(blocking, [])

        # 4. For the rest, ask what `verify` would newly find after this commit.
        parents = [head, *merged]
        return guards.provisional.objections_if_committed(
            objects, refs, parents, changes, unsettled
        )


def _is_on_unrelated_branch(repo: Repository, study: StagedStudy, head: str) -> bool:
    """Return True if the commit changes a frozen study's paths on a branch such as gh-pages."""
    if study.ledger is None or study.held or not study.changes:
        return False
    return is_apart_from(repo, head, study.ledger.events)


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


def _sealed_before_withdrawal(objects: Objects, study: StagedStudy) -> list[Finding]:
    """Return a finding for each change to an outcome or report that a withdrawn study had sealed.

    The rules judge such a study only up to its withdrawal, so they would let these pass.
    """
    if not standing_after(study.held).is_withdrawn or len(study.held) < 2:
        return []
    seal = study.held[-2]
    if not seal.seals or not seal.manifest or not seal.study:
        return []
    findings = []
    for path, _, new in study.changes:
        if path not in seal.manifest or seal.study.is_frozen(path):
            continue
        staged_content = objects.digests([new.oid]).get(new.oid) if new else None
        if staged_content and staged_content.sha256 == seal.manifest[path]:
            continue
        message = f"{path} was sealed by {seal.name}, before the study was withdrawn"
        hint = f"move what is new to another path, then run `{restore_command('HEAD', path)}`"
        findings.append(finding("sealed-content-changed", message, path=path, hint=hint))
    return findings


def _needs_the_rules(objects: Objects, tips: set[str], study: StagedStudy) -> bool:
    """Return True if the staged changes to a frozen study cannot be judged from HEAD alone."""
    if not study.changes:
        return False
    standing = standing_after(study.held)
    if not standing.is_open:
        return True
    collection = study.versions[-1].collection
    if study.new_outcomes and collection and collection.records_runs:
        return True
    if not all(_is_ordinary(change, study) for change in study.changes):
        return True

    # A run binds its report. Unless it was blind it is also a look, on whichever ref it lies.
    changes_report = any(study.versions[-1].is_report(change.path) for change in study.changes)
    runs_matter = changes_report or not standing.is_blind
    if runs_matter and objects.repo.any_holds(tips, ledger_path(study.id, "runs")):
        return True
    return not _only_adds(objects, study)


def _is_ordinary(change: Change, study: StagedStudy) -> bool:
    """Return False for a link, and for a file that is frozen, in the ledger or the environment."""
    if change.new and change.new.is_link:
        return False
    if in_ledger(change.path):
        return False
    for version in study.versions:
        if version.is_frozen(change.path) or version.environment.matches(change.path):
            return False
    return True


def _only_adds(objects: Objects, study: StagedStudy) -> bool:
    """Return True if the bytes of each outcome that must stay are the start of a staged file."""
    successions = []
    for candidate in succession.successions(study.versions, study.changes):
        path, _ = candidate.version
        if not study.versions[-1].may_change(path):
            successions.append(candidate)
    pairs = succession.versions_to_compare(successions)
    growth = compare_versions(objects, pairs, pointers={})
    return all(fate.heir for fate in succession.fates(successions, growth))
