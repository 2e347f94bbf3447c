"""What was sealed stays as it was sealed, until an amendment reopens the study."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from prereg.model.evidence import Event
from prereg.model.findings import DECLARE, Finding, finding
from prereg.model.ledger import AMENDMENT, SEAL, UNBLIND, pointer_path
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.comparison import Comparison, Difference, compare, without_litter
from prereg.rules.timeline import Timeline
from prereg.rules.wording import restore_command, revision_of


class _Sealed(NamedTuple):
    """The time for which one seal or unblinding was in force."""

    seal: Event
    study: StudyFile
    following: Event | None  # the event that ended it
    end: str  # the commit of that event, or else the audited revision
    is_finished: bool

    @property
    def is_sealed_again(self) -> bool:
        return self.following is not None and self.following.kind == SEAL


def sealed_content_is_unchanged(case: Case) -> Iterator[Finding]:
    """Report each file that differs from a seal when the next event comes, or now."""
    for sealed in _sealed_times(case.timeline):
        if sealed.following and sealed.is_sealed_again:
            yield from _check_second_seal(sealed, sealed.following)
        for difference in _comparison(case.timeline, sealed).differences(case.content):
            if not _may_move_on(sealed, difference.path):
                yield _changed(sealed, difference)


def comparisons(timeline: Timeline) -> Iterator[Comparison]:
    """Yield the comparisons that this rule makes."""
    for sealed in _sealed_times(timeline):
        yield _comparison(timeline, sealed)


def _sealed_times(timeline: Timeline) -> Iterator[_Sealed]:
    for event, following in zip_longest(timeline.events, timeline.events[1:]):
        if event.seals and event.study:
            end = following.commit if following else timeline.evidence.revision
            is_finished = timeline.standing_at(event).is_finished
            yield _Sealed(event, event.study, following, end, is_finished)


def _comparison(timeline: Timeline, sealed: _Sealed) -> Comparison:
    if sealed.is_sealed_again or sealed.end not in timeline.evidence.files:
        return Comparison({}, {})
    return compare(timeline, sealed.seal, timeline.evidence.files[sealed.end])


def moved_on(case: Case) -> list[Difference]:
    """Return the frozen files that differ from those with which a finished study was sealed."""
    differences = []
    for sealed in _sealed_times(case.timeline):
        if sealed.following is None and sealed.is_finished:
            differences += _comparison(case.timeline, sealed).differences(case.content)
    study = case.standing.study
    return [difference for difference in differences if study and study.is_frozen(difference.path)]


def _may_move_on(sealed: _Sealed, path: str) -> bool:
    """Return True for a frozen file of a finished study, or one that the next amendment changes.

    The rules in `protocol` answer for the second kind.
    """
    if sealed.is_finished and sealed.study.is_frozen(path):
        return True
    amendment = sealed.following
    if amendment is None or amendment.kind != AMENDMENT:
        return False
    is_frozen_after = amendment.study is not None and amendment.study.is_frozen(path)
    return is_frozen_after or sealed.study.is_frozen(path)


def _changed(sealed: _Sealed, difference: Difference) -> Finding:
    path, oid, how = difference
    seal = sealed.seal
    hint = DECLARE
    if sealed.following is None:
        hint = _way_on(sealed, difference)
    return finding(
        "sealed-content-changed",
        f"{path} is {how}, compared with {seal.name}",
        sealed.end,
        path,
        content=oid,
        since=seal.record.number,
        hint=hint,
    )


def _way_on(sealed: _Sealed, difference: Difference) -> str:
    """Return the hint for a change to a seal that is in force.

    It never restores a new or a changed outcome, which would delete what somebody has collected.
    """
    study = sealed.study
    path = difference.path
    if difference.how == "missing":
        stored_at = pointer_path(study.id, path) if study.is_external(path) else path
        command = restore_command(revision_of(sealed.seal), stored_at)
        return f"run `{command}`, then commit; or {DECLARE}"
    if difference.how == "changed" and not study.is_outcome(path):
        command = restore_command(revision_of(sealed.seal), path)
        return f"keep it, and {DECLARE}; or copy the edit elsewhere, run `{command}`, then commit"
    hint = f"keep it, and {DECLARE}"
    if sealed.seal.kind == SEAL and study.is_outcome(path):
        hint += (
            f"; or, if {sealed.seal.name} was never pushed, "
            f"run `prereg take-back --study {study.id}` and seal again"
        )
    return hint


def _check_second_seal(sealed: _Sealed, second: Event) -> Iterator[Finding]:
    """Report a seal that follows another with no amendment between them.

    Only the seal after the unblinding needs none, and it may only add the final report.
    """
    first = sealed.seal
    if first.kind == UNBLIND and _only_adds_final_report(sealed, second):
        return
    yield finding(
        "sealed-content-changed",
        f"{second.name} seals the study again after {first.name}, with no amendment between them",
        min(second.anchors),
        second.record.path,
        since=second.record.number,
        hint=DECLARE,
    )


def _only_adds_final_report(sealed: _Sealed, second: Event) -> bool:
    if sealed.seal.manifest is None or second.manifest is None:
        return True  # the unreadable manifest is reported as a defect
    before = without_litter(sealed.study, sealed.seal.manifest).items()
    after = without_litter(sealed.study, second.manifest).items()
    folder = sealed.study.report + "/final/"
    return before <= after and all(path.startswith(folder) for path, _ in after - before)
