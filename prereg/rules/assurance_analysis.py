"""The entries of the assurance that concern the blinding and the results."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.assurance import Answer
from prereg.model.results import BlindingReport, StudyReport
from prereg.rules.wording import counted, listed, was

_REFUTED = {
    "report-differs": "The report is not what the registered analysis gives.",
    "mapping-mismatch": "The results rest on another mapping than the registered one.",
    "sealed-content-changed": "The sealed files were changed, so the results are not of these.",
    "external-changed": "The data outside git are not those that were recorded.",
}


def blind(report: StudyReport) -> Answer:
    """Return whether the conditions stayed hidden until the analysis was sealed.

    That is never proved. Even with custodians, whoever drew the mapping could have kept it.
    """
    blinding = report.blinding
    if not blinding:
        return Answer("no", "The study is not blinded.")
    if blinding.broken:
        return Answer("no", "The true labels could be known before the seal.")
    if blinding.undone_unblindings:
        return Answer("no", "The study was unblinded, and that was then taken out of history.")
    if report.codes & {"mapping-mismatch", "release-invalid"}:
        return Answer("no", "The unblinding did not follow what was registered.")

    people = _who_could_look(blinding)
    reason = f"A search of the tables, logs and messages in git found no true label, but {people}"
    if exceptions := list(_exceptions(report)):
        reason += f"; also, {listed(exceptions)}"
    return Answer("stated", f"{reason}.")


def _who_could_look(blinding: BlindingReport) -> str:
    people = "the holder of the mapping could have opened it at any time"
    if blinding.custody == "custodians":
        people = "whoever drew the mapping could have kept a copy"
    if blinding.operator:
        people += ", and the operator could open it"
    if blinding.shared_codes:
        people += ", and shared codes let anyone compare the groups"
    elif blinding.one_arm_batches:
        people += ", and batches of one condition let anyone compare the groups"
    return people


def _exceptions(report: StudyReport) -> Iterator[str]:
    """Yield what the blinding did not cover."""
    assert report.blinding
    if unsearched := len(report.blinding.unsearched):
        yield f"{counted(unsearched, 'file')} {was(unsearched)} not searched for labels"
    if report.allocation and report.allocation.kit_lists:
        yield "coming assignments were written out as a kit list"
    broken = len({note.unit for note in report.code_breaks})
    if broken:
        yield f"the code of {counted(broken, 'unit')} was broken"
    late = [event for event in report.amendments if event.timing == "after-unblinding"]
    changes = sum(event.weight == "substantive" for event in late)
    if changes:
        yield f"{counted(changes, 'amendment')} {was(changes)} made after the unblinding"


def results(report: StudyReport) -> Answer:
    """Return whether the results are those that the registered analysis gives on the outcomes."""
    # A seal that was reopened is no doubt here, since the results are of the files as they stand.
    open_codes = {finding.code for finding in report.findings}
    for code, reason in _REFUTED.items():
        if code in open_codes:
            return Answer("no", reason)
    if report.is_blind:
        return Answer("no", "The study has not been unblinded, so it has no results.")
    if all(result.label == "dropped" for result in report.results):
        return _without_numbers(report)
    if doubt := _doubt_on_the_numbers(report):
        return Answer("stated", f"{doubt}, so the results are the authors' word.")

    plan = "registered plan"
    if any(result.changed for result in report.results):
        plan = f"plan, as it was amended {report.when_amended},"
    reason = f"The {plan} was run again here and gives these results from the recorded rows"
    if report.analysed_by == "plan-and-script":
        reason += ", though the study's script was not run"
    return Answer("proved", f"{reason}, which does not show that the rows are real.")


def _without_numbers(report: StudyReport) -> Answer:
    """Return the entry for a study that has no results of a plan."""
    if report.analysed_by == "script" and report.data.looks:
        return Answer("stated", "The results come from the study's script, which is not run here.")
    if not report.finished:
        return Answer("no", "There are no results yet for this protocol and these outcomes.")
    if report.analysed_by == "authors":
        return Answer("stated", "The authors made the report by means that prereg does not run.")
    return Answer("stated", "The results could not be computed again from this copy.")


def _doubt_on_the_numbers(report: StudyReport) -> str:
    sources = {result.source for result in report.results}
    if report.results_are_stated:
        return "The data are not at hand"
    if "script" in sources:
        return "The study's script gave numbers, and is not run here"
    if "prepared" in sources:
        return "The study's script made the plan's tables, and is not run here"
    if any(result.label == "reported elsewhere" for result in report.results):
        return "The plan leaves some hypotheses to another analysis"
    if any(finding.code == "not-reproduced" for finding in report.findings):
        return "Not every report could be computed again"
    return ""
