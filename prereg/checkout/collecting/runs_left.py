"""Tells whoever collects with `prereg run` how to go on, and that it is not by editing a table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from prereg.model.errors import PreregError, TableError
from prereg.model.findings import AMEND
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.wording import counted

_LACKS_ROWS = ("missing-cell", "rerun-missing", "no-data")


def how_to_collect(case: Case, study: StudyFile) -> str:
    """Return how to get the rows that are lacking, with the last failure and the runs left."""
    assert study.collection
    runs = case.evidence.collection.runs
    parts = []
    failures = [run for run in runs if run.state in ("failed", "killed")]
    if failures:
        run = failures[-1]
        arguments = f" ({' '.join(run.start.arguments)})" if run.start.arguments else ""
        how = "failed" if run.state == "failed" else "was killed"
        parts.append(f"run {run.id}{arguments} {how}")

    attempts = study.collection.attempts
    if attempts and len(runs) >= attempts:
        parts.append(
            "no registered run is left, so a signer must raise `attempts` and amend "
            "before the next `prereg run`"
        )
    elif attempts:
        left = f"{attempts - len(runs):,} of {counted(attempts, 'run')} left"
        parts.append(f"collect with `prereg run` ({left})")
    else:
        parts.append("collect with `prereg run`")
    return "; ".join(parts)


def hint_for(error: PreregError, case: Case, study: StudyFile) -> str:
    """Return the hint for an error of the plan, as it applies to outcomes that runs wrote."""
    if not study.records_runs or not study.plan_reads_outcomes:
        return error.hint
    if error.code in _LACKS_ROWS:
        return (
            f"{how_to_collect(case, study)}; add no rows by hand; "
            f"to stop short, a signer must change the plan and run `{AMEND}`"
        )
    if error.code == "sample-differs" and error.hint.startswith("keep collecting"):
        return f"{how_to_collect(case, study)}; {error.hint}"
    if isinstance(error, TableError):
        return f"runs wrote these rows, so a signer of the study must decide: {error.hint}"
    return error.hint


@contextmanager
def hints_for_runs(case: Case, study: StudyFile) -> Iterator[None]:
    """Give any error in the block the hint that `hint_for` has for it."""
    try:
        yield
    except PreregError as error:
        error.hint = hint_for(error, case, study)
        raise
