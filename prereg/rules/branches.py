"""Finds the tables on other branches from which a squash or a rebase may have taken rows.

    base --- batch       the branch, which some ref still keeps
    base --- squash      the audited history, with other content than `batch`

Ancestry does not join `batch` to `squash`, so only their rows can tell whether one became the
other. If it did, then whatever differs was changed in `squash`.
"""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.branches import BranchTable
from prereg.model.evidence import Introduction
from prereg.model.findings import DECLARE, Finding
from prereg.model.study_file import is_table
from prereg.rules.once import once
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short


@once
def branch_tables(timeline: Timeline) -> list[BranchTable]:
    """Return each table that is only at a branch's tip, if the audited history wrote any since."""
    history = timeline.history
    if not history.whole or history.commits.keys() <= timeline.scope:
        return []
    study = timeline.standing.study
    tables = []
    for outcome in timeline.evidence.introductions:
        is_analysed = study is not None and study.analyses(outcome.path)
        if is_analysed and is_table(outcome.path) and outcome.commit in timeline.after_freeze:
            tables.append(outcome)

    own = [table for table in tables if table.commit in timeline.scope]
    own = [table for table in own if not timeline.is_after_the_end(table.commit)]
    merged = {table.oid for table in own}
    apart = [table for table in tables if table.commit not in timeline.scope]
    tips = history.at_or_after(table.commit for table in apart if table.oid not in merged)
    for commit in history.commits.values():
        tips.difference_update(commit.parents)

    found = []
    for tip in sorted(tips):
        found += [
            table for table in _tables_at(timeline, tip, apart, own) if table.tip.oid not in merged
        ]
    return found


def _tables_at(
    timeline: Timeline, tip: str, apart: list[Introduction], own: list[Introduction]
) -> Iterator[BranchTable]:
    """Yield the tables that one branch has written since it last met the audited history."""
    history = timeline.history
    ancestors = history.at_or_before([tip])
    written = [table for table in own if table.commit not in ancestors]
    shared = [name for name, _ in timeline.commits_in_scope() if name in ancestors]
    if not written or not shared:
        return

    by_path: dict[str, list[Introduction]] = {}
    for table in reversed(apart):
        if table.commit in ancestors:
            by_path.setdefault(table.path, []).append(table)
    final = timeline.analysed_among(timeline.final_files)
    for path, entry in history.files_at(tip).items():
        versions = by_path.get(path, [])
        while versions and versions[0].oid != entry.oid:  # a merge has set these aside
            versions.pop(0)
        if versions:
            yield BranchTable(versions, shared[-1], written, final)


def original_of(timeline: Timeline, path: str, oid: str) -> str:
    """Return the commit on another branch that has this version of a table, or ""."""
    return _originals(timeline).get((path, oid), "")


@once
def _originals(timeline: Timeline) -> dict[tuple[str, str], str]:
    commits = {}
    for table in branch_tables(timeline):
        commits.update({version.version: version.commit for version in table.versions})
    for outcome in timeline.evidence.introductions:
        if outcome.commit in timeline.scope:
            commits.pop(outcome.version, None)
    return commits


def against_branch(change: Finding, original: str) -> Finding:
    """Return a finding on changed data, with the commit on another branch that shows the change."""
    name = short(original)
    message = f"{change.message}, against {name} on the branch that its rows came from"
    hint = (
        f"`git branch --all --contains {name}` names that branch; if your copy of it is out of "
        f"date, run `git fetch --prune`, and update a local one; otherwise {DECLARE}"
    )
    return change._replace(message=message, hint=hint)
