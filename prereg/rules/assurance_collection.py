"""The entries of the assurance that concern when the data came, and whether all are there."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta

from prereg.model.assurance import Answer
from prereg.model.ledger import NOT_DATA
from prereg.model.results import StudyReport
from prereg.rules.notes import CLOCK_SLACK
from prereg.rules.wording import counted, utc, was

_UNACCOUNTED = "A run has no end or is left out, or an outcome comes from no run on record"

# Each table gives the doubt that a finding casts. The first that applies is the one that is told.
_OUT_OF_ORDER = {
    "outcome-before-freeze": "Outcomes were committed before the freeze, or with it",
    "outcome-unordered": "The history holds outcomes that do not follow the freeze",
    "outcome-existed-earlier": "Some outcomes were in the repository before the freeze",
    "outcome-on-other-branch": "Another branch holds outcomes that do not follow the freeze",
}
_ORDER_IN_DOUBT = {
    "history-rewritten": "The history was rewritten",
    "order-lost": "One commit brought the freeze together with outcomes",
    NOT_DATA: "A file that is said to hold no data lay among the outcomes",
    "outcome-dated-earlier": "Some outcomes are dated before the freeze",
    "path-opaque": "A link or a submodule hides some of the study's files",
}
_SEED_IN_DOUBT = {
    "beacon-invalid": "The seed does not come from the beacon",
    "beacon-unchecked": "The beacon's key is not one that this check trusts",
    "witness-invalid": "A timestamp does not hold",
    "ledger-forked": "A rival record of this study exists",
    "allocation-differs": "The data do not follow the registered allocation",
    "mapping-mismatch": "The revealed mapping is not the registered one",
    "external-changed": "Data outside git differ from what was recorded",
    "run-unrecorded": _UNACCOUNTED,
}
_RUNS_IN_DOUBT = {
    **_ORDER_IN_DOUBT,
    "ledger-forked": "A rival record of this study exists",
    "too-many-runs": "There were more runs than were registered",
}


def order(report: StudyReport) -> Answer:
    """Return whether the freeze precedes every outcome in the history."""
    if fault := _first_of(_OUT_OF_ORDER, report):
        return Answer("no", f"{fault}.")
    if doubt := _first_of(_ORDER_IN_DOUBT, report):
        return Answer("stated", f"{doubt}, so the order is the authors' word.")
    if not report.outcomes:
        return Answer("proved", "The history holds the freeze, and no outcome.")

    reason = "Every outcome in the history was committed after the freeze"
    if any(event.is_late_and_substantive for event in report.amendments):
        reason += f", though the study was amended {report.when_amended}"
    elif any(finding.code == "protocol-changed" for finding in report.findings):
        reason += ", though the protocol was changed later"
    return Answer("proved", f"{reason}.")


def time(report: StudyReport) -> Answer:
    """Return whether the time of the freeze is vouched for."""
    freeze = report.events[0]
    if "witness-invalid" in report.codes:
        return Answer("stated", "A timestamp does not hold, so the date is the authors' word.")
    if freeze.event != "freeze" or not freeze.witnessed_by:
        return Answer("stated", "The freeze has no trusted timestamp, only the authors' own date.")

    reason = f"A trusted timestamp shows that the frozen protocol existed by {utc(freeze.time)}"
    if report.first_outcome_time and _is_well_after(freeze.time, report.first_outcome_time):
        reason += ", but that is later than the date of the first outcome"
    return Answer("proved", f"{reason}.")


def after_freeze(report: StudyReport) -> Answer:
    """Return whether the data were collected after the freeze, and not only committed then."""
    if fault := _first_of(_OUT_OF_ORDER, report):
        return Answer("no", f"{fault}.")
    if seen := report.data.seen_before_freeze:
        return Answer("no", f"{counted(seen, 'row')} {was(seen)} seen before the freeze.")
    if doubt := _doubt_on_the_seed(report) or _doubt_on_the_rows(report):
        return Answer("stated", f"{doubt}, so data could have been collected earlier.")
    return Answer(
        "proved",
        "The rows follow a random draw that nobody could know when the protocol was timestamped, "
        "so they came later, unless they were invented or fitted to that draw, or the study has a "
        "rival freeze whose fingerprint was never published.",
    )


def _doubt_on_the_seed(report: StudyReport) -> str:
    """Return why the seed may have been known when the protocol was fixed, or "" if it was not."""
    beacon = report.beacon
    if doubt := _first_of({**_ORDER_IN_DOUBT, **_SEED_IN_DOUBT}, report):
        return doubt
    if not beacon:
        return "Nothing ties the data to a public random number from after the freeze"
    if not beacon.is_sound:
        return "The beacon's random number is not on record"
    if not beacon.witnessed_before:
        return "No trusted timestamp puts the protocol before the beacon's random number"
    if beacon.later_amendments:
        return "The study was amended when the beacon's random number could be known"
    return ""


def _doubt_on_the_rows(report: StudyReport) -> str:
    """Return why the rows are not shown to depend on the seed, or "" if they are."""
    allocation = report.allocation
    if not allocation:
        return "The study has no assignments or drawn items that tie its rows to the beacon"
    if not allocation.is_recomputed:
        return "The random draw has not been computed again"
    has_units = allocation.allocated > len(allocation.lost)
    if not allocation.rows_were_checked or not has_units or not report.outcomes:
        return "No rows could be checked against the random draw"
    if not allocation.depends_on_seed:
        return "Nothing in the rows depends on the random draw"
    return ""


def all_runs(report: StudyReport) -> Answer:
    """Return whether every run of the collection is on record."""
    collection = report.collection
    if "run-unrecorded" in report.codes:
        return Answer("no", f"{_UNACCOUNTED}.")
    if not collection or not collection.runs:
        return Answer("no", "No runs are on record, so some could have been left out.")

    runs = counted(len(collection.runs), "run")
    if doubt := _first_of(_RUNS_IN_DOUBT, report) or _doubt_on_the_runs(report):
        return Answer("stated", f"{doubt}, so the {runs} on record may not be all there was.")
    return Answer(
        "proved",
        f"The record holds {runs}, each with its own end and under the rule that its start is "
        "pushed first, which does not cover collection outside prereg, a run that was pushed to "
        "another remote, or a remote whose history was rewritten.",
    )


def _doubt_on_the_runs(report: StudyReport) -> str:
    assert report.collection
    data = report.data
    if report.stage == "withdrawn":
        return "The outcomes of a withdrawn study are not checked against its runs"
    if _was_collection_amended_late(report):
        return "The rules for recording runs were changed after collection had begun"
    if not report.collection.is_published:
        return "A run could have been undone before it was published"
    # A signal that stops only the command leaves prereg to record its status and all its files.
    if any(run.exit_status is None for run in report.collection.runs):
        return "Not every run recorded its own end"
    was_removed = data.rows_removed or data.files_rewritten
    was_edited = "outcome-rewritten" in report.codes and data.cells_changed
    is_unused = data.rows_unread or data.rows_unmerged or data.files_unmerged
    if was_removed or is_unused:
        return "Some of what was collected does not reach the analysis"
    if was_edited:
        return "Some of what the runs wrote was changed afterwards"
    return ""


def _was_collection_amended_late(report: StudyReport) -> bool:
    """Return True if some outcomes may be from a time when runs were not recorded or pushed."""
    for event in report.amendments:
        subjects = [change.subject for change in event.amended if change.topic == "other"]
        if event.is_late_and_substantive and "collection" in subjects:
            return True
    return False


def _first_of(doubts: Mapping[str, str], report: StudyReport) -> str:
    """Return the words for the first of these findings that is open or declared, or else ""."""
    codes = report.codes
    return next((words for code, words in doubts.items() if code in codes), "")


def _is_well_after(later: str, earlier: str) -> bool:
    try:
        gap = datetime.fromisoformat(later) - datetime.fromisoformat(earlier)
    except ValueError:  # A commit can state a year after 9999.
        return False
    return gap > timedelta(seconds=CLOCK_SLACK)
