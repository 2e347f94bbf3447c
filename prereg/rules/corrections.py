"""No collected data are lost: every row is still there, with its values, where the analysis reads.

Tables are compared as rows, so to sort, split, merge or resave one, or to fill its blanks, loses
nothing. Any other file may only be renamed or appended to.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.findings import DECLARE, FETCH_CONTENT, Finding, finding
from prereg.model.history import Change
from prereg.model.ledger import AMENDMENT
from prereg.model.rows import Replacement, RowLoss
from prereg.model.study_file import is_table
from prereg.rules.amendments import substantive_amendments
from prereg.rules.branches import against_branch
from prereg.rules.case import Case
from prereg.rules.continuity import Loss, Step, losses
from prereg.rules.looks import true_runs
from prereg.rules.once import once
from prereg.rules.succession import hides
from prereg.rules.wording import counted, short

_DECLARE_OR_BYPRODUCT = f"if each run writes this file again, list it under byproducts; {DECLARE}"


class DataChange(NamedTuple):
    """A version of an outcome from which something was really lost."""

    loss: Loss
    rows: RowLoss | None  # None if it could not be compared as rows
    is_before_look: bool
    is_expected: bool  # the study registered that its data would be cleaned, and this came in time

    @property
    def commit(self) -> str:
        """Return the commit in which the version left its path."""
        return self.loss.step.commit


class _Pool(NamedTuple):
    """The tables of one step among which rows may move freely."""

    is_analysed: bool
    own_path: str  # of a table that is a pool by itself


def outcomes_are_only_added_to(case: Case) -> Iterator[Finding]:
    """Report each change to collected data, unless the study registered such corrections."""
    for change in data_changes(case):
        if change.loss.breaks_seal or change.is_expected:
            continue
        if change.loss.step.is_plain and is_announced(case, change.commit):
            continue
        lost = as_finding(case, change)
        is_unknown = change.rows is None and change.loss.fate.is_unknown
        if not is_unknown and change.loss.departure not in case.rows.undecided:
            yield lost
        elif not case.declarations.cover(lost):
            message = (
                f"{lost.path} changed, and the content that would show whether it only grew "
                "is not here"
            )
            yield finding("history-shallow", message, lost.commit, lost.path, hint=FETCH_CONTENT)


def is_announced(case: Case, commit: str) -> bool:
    """Return True if the study was reopened for a change to its data in this commit.

    A sealed study takes no change until it is amended, so that amendment has to come first. If it
    lists nothing else, its reason is about what follows, up to the next analysis.
    """
    timeline = case.timeline
    amendment = timeline.last_event_in(commit)
    if amendment is None or amendment.kind != AMENDMENT or amendment.record.declares:
        return False
    has_reopened = any(event.seals for event in timeline.events_until(amendment)[-2:-1])
    if not has_reopened or amendment not in substantive_amendments(case):
        return False
    for run in timeline.evidence.runs:
        is_later = timeline.follows(run.commit, amendment)
        if is_later and commit not in case.history.at_or_before([run.analysed or run.commit]):
            return False
    return True


def data_changes(case: Case) -> list[DataChange]:
    """Return every change to collected data, declared or not, the oldest first."""
    changes = []
    before_results = None
    for loss in _oldest_first(case):
        rows = case.rows.losses.get(loss.departure)
        if rows is not None and not rows:
            continue
        if before_results is None:
            before_results = _before_any_result(case)
        is_before_look = loss.step.commit in before_results
        study = case.timeline.study_in(loss.step.commit)
        is_allowed = study is not None and study.expects_corrections and rows is not None
        is_expected = is_allowed and is_before_look and not loss.breaks_seal
        changes.append(DataChange(loss, rows, is_before_look, is_expected))
    return changes


def as_finding(case: Case, change: DataChange) -> Finding:
    """Return the finding for a change, with the number of cells and rows if they are known."""
    commit, path, oid = change.loss.departure
    where = "in" if commit in case.timeline.audited else "in or after"
    what = "changed other than by appending" if change.loss.fate.is_replaced else "removed"
    message = f"{path} was {what} {where} commit {short(commit)}"
    if change.rows is not None:
        parts = []
        if change.rows.cells_changed:
            parts.append(f"{counted(change.rows.cells_changed, 'cell')} changed")
        if change.rows.rows_removed:
            parts.append(f"{counted(change.rows.rows_removed, 'row')} removed")
        message = f"{path} had {' and '.join(parts)} {where} commit {short(commit)}"
        if change.rows.is_stated:
            message += ", by the author's own count"
    may_be_a_summary = change.loss.fate.is_replaced and path.lower().endswith((".json", ".log"))
    hint = _DECLARE_OR_BYPRODUCT if may_be_a_summary else ""
    found = finding("outcome-rewritten", message, commit, path, content=oid, hint=hint)
    return against_branch(found, change.loss.original) if change.loss.original else found


def replacements(case: Case) -> tuple[Replacement, ...]:
    """Return the steps at which tables were lost by their bytes, so that their rows must decide."""
    by_step: dict[int, list[Loss]] = {}
    for loss in _oldest_first(case):
        if is_table(loss.departure.path):
            by_step.setdefault(id(loss.step), []).append(loss)  # a step holds lists, so has no hash

    found = []
    for lost in by_step.values():
        written = _written_in(case, lost[0].step)
        pools: dict[_Pool, list[Loss]] = {}
        for loss in lost:
            pools.setdefault(_pool_of(case, loss), []).append(loss)
        for pool, members in pools.items():
            found.append(_replacement(case, pool, members, written))
    return tuple(found)


def _pool_of(case: Case, loss: Loss) -> _Pool:
    versions = case.evidence.versions
    path = loss.departure.path
    is_analysed = any(version.analyses(path) for version in versions)
    # To a script, it may matter which of two existing files a row is in.
    stays_apart = loss.fate.is_replaced and not versions[-1].has_only_a_plan
    return _Pool(is_analysed, own_path=path if stays_apart else "")


def _replacement(
    case: Case, pool: _Pool, members: list[Loss], written: list[Change]
) -> Replacement:
    """Return a pool's lost versions, with the new files in which their rows may be sought."""
    step = members[0].step
    lost_path = members[0].departure.path
    stays_apart = bool(pool.own_path)
    came = {}
    for path, old, new in written:
        is_other_table = stays_apart and old is not None and path != pool.own_path
        if new and not is_other_table and not hides(case.evidence.versions, lost_path, path):
            came[path] = new
    departures = tuple(loss.departure for loss in members)
    return Replacement(departures, step.start, came, step.is_plain, stays_apart)


@once
def _oldest_first(case: Case) -> list[Loss]:
    found = list(losses(case))
    position = {name: number for number, name in enumerate(case.history.commits)} if found else {}
    return sorted(found, key=lambda loss: position[loss.step.commit])


def _written_in(case: Case, step: Step) -> list[Change]:
    """Return the outcomes that a step wrote, in which its lost rows might live on.

    A file that only grew is left out, since its own earlier rows would pass for the lost ones.
    """
    heirs = {fate.heir for fate in step.fates(case.content)}
    written = []
    for change in step.changes:
        is_new_version = change.new is not None and (change.path, change.new.oid) not in heirs
        if is_new_version and case.evidence.is_outcome(change.path):
            written.append(change)
    return written


def _before_any_result(case: Case) -> set[str]:
    """Return the commits that came before the first look, and before any seal of true labels."""
    commits = set(case.history.commits)
    for run in true_runs(case.timeline):
        commits &= case.history.at_or_before([run.analysed or run.commit])
    for event in case.timeline.events:
        if event.seals and not case.timeline.standing_at(event).is_blind:
            commits &= case.history.at_or_before(event.anchors)
    return commits
