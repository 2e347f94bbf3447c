"""Says of each thing that a reader wants to rely on whether it is proved, stated, or not so.

An entry is "proved" only if the evidence that was checked here shows it. A finding that concerns
an entry lowers it, whether or not an amendment has declared that finding. No sentence quotes the
authors, so all of them can stand on an anonymous page.
"""

from __future__ import annotations

from prereg.model.assurance import Answer, Assurance
from prereg.model.results import StudyReport
from prereg.rules.assurance_analysis import blind, results
from prereg.rules.assurance_collection import after_freeze, all_runs, order, time

BEYOND_PROOF = (
    "No record proves that its rows are real measurements, that the study has no rival freeze "
    "whose fingerprint was never published, or that history after the last fingerprint you know "
    "from elsewhere was not rebuilt or cut off."
)

_UNSOUND = frozenset(
    {"ledger-changed", "signature-invalid", "tag-moved", "object-altered", "fingerprint-mismatch"}
)
_UNCHECKED = frozenset(
    {
        "tag-missing",
        "history-shallow",
        "revision-behind",
        "format-unknown",
        "signature-unchecked",
        "signer-changed",
        "ledger-forked",
    }
)


def with_assurance(report: StudyReport) -> StudyReport:
    """Return the report with the assurance that follows from the rest of it."""
    answers = _answers(report)
    levels = {name: answer.level for name, answer in answers.items()}
    reasons = {name: answer.reason for name, answer in answers.items()}
    return report._replace(assurance=Assurance(**levels), assurance_reasons=reasons)


def _answers(report: StudyReport) -> dict[str, Answer]:
    open_codes = {finding.code for finding in report.findings}
    if open_codes & _UNSOUND:
        return _none("The study's record did not pass the check, so it shows nothing.")
    if "not-frozen" in open_codes or not report.fingerprint:
        return _none("This revision holds no freeze of the study.")

    answers = {
        "order": order(report),
        "time": time(report),
        "after_freeze": after_freeze(report),
        "all_runs": all_runs(report),
        "blind": blind(report),
        "results": results(report),
    }
    if open_codes & _UNCHECKED:
        return {name: _unproved(answer) for name, answer in answers.items()}
    return answers


def _none(reason: str) -> dict[str, Answer]:
    return dict.fromkeys(Assurance._fields, Answer("no", reason))


def _unproved(answer: Answer) -> Answer:
    if answer.level != "proved":
        return answer
    return Answer("stated", "Part of the study's record is missing or unconfirmed in this copy.")
