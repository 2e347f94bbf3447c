"""Every outcome comes from a run on record, and every run is accounted for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from prereg.model.collection_runs import CollectionRun, RunReport, RunsReport
from prereg.model.evidence import EXTERNAL, Event
from prereg.model.findings import DECLARE, Finding, finding
from prereg.model.ledger import iso_time, ledger_path
from prereg.model.results import StudyReport
from prereg.model.run_files import FINISH, FOLDER, run_path
from prereg.rules.case import Case
from prereg.rules.wording import counted, short, was


def runs_account_for_outcomes(case: Case) -> Iterator[Finding]:
    """Report the runs that are open, left out or too many, and the outcomes from no run."""
    if not case.history.whole or case.standing.is_withdrawn:
        return
    for run in case.evidence.collection.runs:
        yield from _unaccounted(case, run)
    yield from _from_no_run(case)
    yield from _before_their_start(case)
    yield from _too_many(case)


def _unaccounted(case: Case, run: CollectionRun) -> Iterator[Finding]:
    lacking = case.evidence.collection.lacking
    if not run.end:
        message = f"run {run.id} began at {iso_time(run.start.time)}, and has no end"
        hint = (
            f"once it has stopped, run `{FINISH}` where it ran, and merge that; "
            f"if its files are lost, run `{FINISH} {run.id}`"
        )
    elif run.end.outputs and run.end_path not in case.timeline.final_files:
        message = f"run {run.id} wrote {run.end.outputs[0].path}, and is left out of this revision"
        hint = f"merge the branch that has commit {short(run.commit)}, or {DECLARE}"
    elif run.id in lacking:
        message = f"this revision lacks what run {run.id} wrote to {lacking[run.id]}"
        hint = f"restore it, or the branch that has it as it was written; or {DECLARE}"
    else:
        return
    # What an amendment declared of a run without an end does not cover that run's outcomes.
    path = run.end_path or run_path(case.evidence.id, run.id, "start")
    yield finding("run-unrecorded", message, run.commit, path, content=run.id, hint=hint)


def _from_no_run(case: Case) -> Iterator[Finding]:
    commits = {}
    for outcome in case.evidence.introductions:
        if outcome.commit in case.timeline.audited:
            commits[outcome.version] = outcome.commit
    extra = {}
    for (path, oid), values in _filled_by_hand(case).items():
        extra[path, oid] = counted(values, "value")
    for path, oid, rows in case.evidence.collection.surplus:
        extra[path, oid] = counted(rows, "row") if rows else "data"
    for (path, oid), what in extra.items():
        commit = commits.get((path, oid), case.evidence.revision)
        message = f"{path} holds {what} from no run on record"
        yield finding("run-unrecorded", message, commit, path, content=oid)


def _filled_by_hand(case: Case) -> Counter[tuple[str, str]]:
    """Return how many values each version of a table has where a run measured none.

    To score a failed item again by hand is a further attempt. To fill a column that the runs leave
    to a rater is not, and nor is a correction that was registered. The headline counts all three.
    """
    filled: Counter[tuple[str, str]] = Counter()
    study = case.standing.study
    if study and not study.expects_corrections:
        for entered in case.evidence.collection.entered:
            if entered.is_measured:
                filled[entered.path, entered.oid] += entered.values
    return filled


def _before_their_start(case: Case) -> Iterator[Finding]:
    """Report what a run claims to have written, although it was committed before the run began."""
    starts: dict[str, int] = {}  # by commit, one bit for each run that begins in it
    writers: dict[tuple[str, str], int] = {}
    for position, run in enumerate(case.evidence.collection.runs):
        starts[run.commit] = starts.get(run.commit, 0) | 1 << position
        for output in run.end.outputs if run.end else ():
            if output.blob != output.before:
                version = (output.path, output.blob)
                writers[version] = writers.get(version, 0) | 1 << position
    if not writers:
        return
    behind = case.history.marks_behind(starts)
    for commit, path, oid in case.evidence.introductions:
        runs = writers.get((path, oid.removeprefix(EXTERNAL)), 0)
        begun = behind[commit] | starts.get(commit, 0)
        if runs and not runs & begun and commit in case.timeline.audited:
            message = f"{path} was committed in {short(commit)}, before the run that wrote it began"
            yield finding("run-unrecorded", message, commit, path, content=oid)


def _too_many(case: Case) -> Iterator[Finding]:
    runs = case.evidence.collection.runs
    attempts = _attempts(case)
    if attempts and len(runs) > attempts:
        message = f"there were {len(runs):,} runs, and {attempts:,} {was(attempts)} registered"
        folder = ledger_path(case.evidence.id, FOLDER)
        yield finding("too-many-runs", message, runs[-1].commit, folder, content=str(len(runs)))


def _attempts(case: Case) -> int:
    study = case.standing.study
    return study.collection.attempts if study and study.collection else 0


def runs_before(case: Case, event: Event) -> list[CollectionRun]:
    """Return the runs that cannot be shown to have begun after an event."""
    runs = []
    for run in case.evidence.collection.runs:
        is_squashed_with_it = run.commit in event.anchors and run.commit != event.commit
        if not case.timeline.follows(run.commit, event) and not is_squashed_with_it:
            runs.append(run)
    return runs


def runs_report(case: Case) -> RunsReport | None:
    """Return all the runs, or None if the study has recorded none and does not mean to."""
    runs = sorted(case.evidence.collection.runs, key=lambda run: run.start.time)
    study = case.standing.study
    collection = study.collection if study else None
    if not runs and not (collection and collection.records_runs):
        return None
    publishes = bool(collection and collection.publish)
    has_command = bool(collection and collection.command)
    return RunsReport(
        runs=tuple(map(_described, runs)),
        attempts=_attempts(case),
        is_published=publishes and all(run.start.is_published for run in runs),
        by_harness=sum(run.start.is_harness for run in runs) if has_command else 0,
        values_entered=sum(entered.values for entered in case.evidence.collection.entered),
    )


def _described(run: CollectionRun) -> RunReport:
    return RunReport(
        id=run.id,
        started=iso_time(run.start.time),
        arguments=run.start.arguments,
        state=run.state,
        exit_status=run.end.exit_status if run.end else None,
        outcomes=len(run.end.outputs) if run.end else 0,
    )


def run_remarks(report: StudyReport) -> Iterator[str]:
    """Yield the headline's clauses about the runs."""
    if not report.collection or not report.collection.runs:
        return
    total = len(report.collection.runs)
    states = Counter(run.state for run in report.collection.runs)
    unusual = []
    for state in ("failed", "killed", "open"):
        if states[state]:
            unusual.append(f"{states[state]:,} {state}")
    remark = f"{counted(total, 'run')} {was(total)} recorded"
    yield f"{remark} ({', '.join(unusual)})" if unusual else remark
    if report.collection.by_harness:
        yield f"{counted(report.collection.by_harness, 'run')} did not use the frozen command"
    if values := report.collection.values_entered:
        yield f"{counted(values, 'value')} {was(values)} entered outside the runs"
