"""A look is an analysis on true labels. Once the result is known, the data must not change.

Otherwise an author could collect until the result is significant. Only a look that the plan
registers in advance, and pays for with a stricter threshold, may be followed by more data.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.evidence import Event, Run
from prereg.model.findings import FETCH_CONTENT, Finding, finding
from prereg.model.history import Files
from prereg.model.rows import MovedLook
from prereg.rules.amendments import is_answered, substantive_amendments
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline


class Look(NamedTuple):
    """One analysis on true labels."""

    run: Run
    is_registered: bool  # it is one of the plan's interim looks
    saw_final: bool | None  # it read the data that the study has now; None if nobody can tell


def no_data_follow_a_look(case: Case) -> Iterator[Finding]:
    """Report each unregistered look after which the data grew or changed.

    A substantive amendment after the look answers for it, whether it came before the new data, as
    when `total` is raised, or after them. The study is `deviated` either way.
    """
    for look in looks_of(case):
        if look.is_registered or look.saw_final or is_answered(case, look.run.commit):
            continue
        run = look.run
        if look.saw_final is None:
            message = f"the outcomes that analysis run {run.receipt.number} read are not all here"
            yield finding("history-shallow", message, run.commit, run.path, hint=FETCH_CONTENT)
        else:
            message = (
                f"outcomes arrived or changed after analysis run {run.receipt.number}, "
                "which showed the result"
            )
            yield finding("data-after-look", message, run.commit, run.path)


def looks_of(case: Case) -> list[Look]:
    """Return the study's looks, the earliest first."""
    timeline = case.timeline
    looks = []
    taken: dict[int, Run] = {}  # the first run of each interim look
    for run in true_runs(timeline):
        study = timeline.study_in(run.commit)
        rows = run.receipt.rows
        interim = study.schedule.interim_look(rows) if study and study.schedule else None
        is_registered = False
        if interim is not None:
            is_registered = _shows_nothing_new(timeline, taken.setdefault(interim, run), run)
        saw_final = case.rows.saw_final.get(run.path, True)
        looks.append(Look(run, is_registered, saw_final))
    return looks


def first_outdated_look(case: Case) -> Run | None:
    """Return the earliest look, but for registered ones, after which the data grew or changed."""
    for look in looks_of(case):
        if look.saw_final is False and not look.is_registered:
            return look.run
    return None


def inputs_of(case: Case, look: Look) -> tuple[int, str]:
    """Return a value that is equal for looks at the same protocol and data.

    A new title or a sorted file changes the digest in the receipt, and can change no result.
    """
    commit = look.run.commit
    amended = sum(case.timeline.follows(commit, event) for event in substantive_amendments(case))
    return amended, "final" if look.saw_final else look.run.receipt.inputs


def true_runs(timeline: Timeline) -> list[Run]:
    """Return the runs that saw true labels, and that the audited outcomes may have followed.

    A run on another branch counts too, unless that branch has every audited change to the outcomes
    and every audited run: it is then simply further on.
    """
    if not timeline.history.whole:
        return []
    runs = []
    for run in timeline.evidence.runs:
        if timeline.standing.is_blinded and run.receipt.labels == "dummy":
            continue
        if run.commit in timeline.scope or not _is_further_on(timeline, run.commit):
            runs.append(run)
    return runs


def follows_a_look(timeline: Timeline, event: Event) -> bool:
    """Return True if some look did not come after this event."""
    return any(not timeline.follows(run.commit, event) for run in true_runs(timeline))


def outcomes_seen_by(timeline: Timeline, run: Run) -> Files:
    """Return the outcomes that a run could read, by the study file that was in force then."""
    study = timeline.study_in(run.commit)
    files = timeline.history.files_at(run.analysed or run.commit)
    return {path: entry for path, entry in files.items() if study and study.analyses(path)}


def other_data_seen(timeline: Timeline) -> dict[str, Files]:
    """Return, by receipt, the outcomes of each look that are not the very files of the end."""
    final = Counter(timeline.analysed_among(timeline.final_files).values())
    seen = {}
    for run in true_runs(timeline):
        files = outcomes_seen_by(timeline, run)
        if Counter(files.values()) != final:
            seen[run.path] = files
    return seen


def moved_looks(timeline: Timeline) -> dict[str, MovedLook]:
    """Return, by receipt, the looks whose commit a rebase or a squash has taken.

    The commit that now adds the receipt may hold data that came later. Only the digest of the
    inputs can tell.
    """
    moved = {}
    was_purged = any(event.tag and event.tag.is_kept for event in timeline.events)
    for run in true_runs(timeline):
        study = timeline.study_in(run.commit)
        if study and not run.analysed and not was_purged:
            inputs = study.analysis_inputs(timeline.history.files_at(run.commit))
            moved[run.path] = MovedLook(run.receipt.inputs, inputs)
    return moved


def _shows_nothing_new(timeline: Timeline, first: Run, again: Run) -> bool:
    """Return True if a run repeats an earlier one: it has the same results, or the same files."""
    if again.receipt.outputs == first.receipt.outputs:
        return True
    return outcomes_seen_by(timeline, again) == outcomes_seen_by(timeline, first)


def _is_further_on(timeline: Timeline, commit: str) -> bool:
    evidence = timeline.evidence
    lacking = timeline.audited - timeline.history.at_or_before([commit])
    if any(outcome.commit in lacking for outcome in evidence.introductions):
        return False
    if any(run.commit in lacking for run in evidence.runs):
        return False
    return not any(_removes_an_outcome(timeline, name) for name in lacking)


def _removes_an_outcome(timeline: Timeline, commit: str) -> bool:
    for changes in timeline.history.commits[commit].changes:
        for path, _, new in changes:
            if new is None and timeline.evidence.is_outcome(path):
                return True
    return False
