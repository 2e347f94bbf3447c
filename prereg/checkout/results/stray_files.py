"""Finds, by names and ancestry alone, the files that may hold rows which the results omit."""

from __future__ import annotations

from prereg.checkout.results.small_tables import Version, versions_in
from prereg.model.study_file import TABLE_SUFFIXES, StudyFile
from prereg.rules.amendments import last_before_outcomes
from prereg.rules.case import Case


def collected_versions(case: Case) -> list[Version]:
    """Return every version of an outcome that the study has had, the final ones first."""
    timeline = case.timeline
    versions = versions_in(timeline.final_files)
    for commit, path, oid in reversed(case.evidence.introductions):
        if commit in timeline.scope and not timeline.is_after_the_end(commit):
            versions.append(Version(path, oid))
    return [
        version for version in dict.fromkeys(versions) if case.evidence.is_outcome(version.path)
    ]


def unread_versions(case: Case, study: StudyFile) -> list[Version]:
    """Return the versions of outcomes that the plan does not read, the likeliest tables first."""
    if not study.plan_reads_outcomes:
        return []
    paths = {outcome.path for outcome in case.evidence.introductions}
    unread = {path for path in paths if study.is_outcome(path) and not study.plan_reads(path)}
    unread -= accounted_for(case, unread)
    if not unread:
        return []
    versions = [version for version in collected_versions(case) if version.path in unread]
    return sorted(versions, key=_has_no_table_suffix)


def _has_no_table_suffix(version: Version) -> bool:
    return not any(suffix in version.path.lower() for suffix in TABLE_SUFFIXES)


def accounted_for(case: Case, paths: set[str]) -> set[str]:
    """Return the paths that another study analyses, or that the plan excluded by name in time."""
    first = case.timeline.registration(last_before_outcomes(case)).study
    accounted = {path for path in paths if first and first.plan_files.excludes(path)}
    for events in case.evidence.others.values():
        other = events[-1].study if events else None
        if other:
            accounted.update(path for path in paths if other.analyses(path))
    return accounted


def unmerged_versions(case: Case, study: StudyFile) -> list[Version]:
    """Return the tables at the tips of unmerged branches whose content the study never had."""
    timeline = case.timeline
    if not timeline.freeze:
        return []
    outcomes = timeline.outcomes_after(timeline.freeze)
    merged = {outcome.oid for outcome in outcomes if outcome.commit in timeline.scope}
    outcomes = [outcome for outcome in outcomes if outcome.oid not in merged]
    if not outcomes:
        return []

    left_out = _commits_left_out(case)
    introduced = {outcome.version for outcome in outcomes if outcome.commit in left_out}
    paths = {path for path, _ in introduced if study.is_table(path) and study.is_outcome(path)}
    paths -= accounted_for(case, paths)
    if not paths:
        return []

    # Only tips count, since a squash rightly drops the drafts that came before its tip.
    tips = set(left_out)
    for commit in left_out:
        tips.difference_update(case.history.commits[commit].parents)
    versions = set()
    for tip in tips & timeline.after_freeze:
        for version in versions_in(case.history.files_at(tip)):
            if version.path in paths and version in introduced:
                versions.add(version)
    return sorted(versions)


def _commits_left_out(case: Case) -> set[str]:
    """Return the commits outside the audited history, but for those that are simply later work.

    Later work leads to a descendant of the revision. Once a study has ended, it must also follow
    the end, so that to merge the seal into a branch does not hide what the branch held before.
    """
    history = case.history
    later = history.at_or_before(history.after([case.evidence.revision]))
    last = case.standing.last
    if last and case.standing.has_ended:
        later &= history.after(last.anchors)
    return history.commits.keys() - case.timeline.scope - later


def replaced_versions(case: Case, study: StudyFile) -> set[Version]:
    """Return the versions of a script's tables that left their path, other than by growing."""
    timeline = case.timeline
    rewritten = {(departure.path, departure.oid) for departure in case.rows.losses}
    replaced = set()
    for name, commit in timeline.commits_in_scope():
        for path, old, new in commit.changes[0]:
            if not old or (new and (path, old.oid) not in rewritten):
                continue
            is_script_table = study.is_table(path) and study.analyses(path)
            if is_script_table and not timeline.is_after_the_end(name):
                replaced.add(Version(path, old.oid))
    return replaced
