"""The one statement about a study that a reviewer could quote.

Its first sentence names all that a reader should know, the gravest first. If a result would
otherwise have been different, a second sentence gives the numbers:

    The test for H1 was changed after the result was known.
    As registered p = 0.08; as reported p = 0.04.

It says "as registered" or "in order so far" only if no finding or late amendment says otherwise.
"""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.results import StudyReport
from prereg.rules import headline_amendments as amendments
from prereg.rules import headline_data as data
from prereg.rules.allocation_report import allocation_remarks
from prereg.rules.beacon import beacon_remarks
from prereg.rules.blinding_report import headline_remarks, shared_codes
from prereg.rules.headline_findings import open_findings
from prereg.rules.headline_results import (
    changed_labels,
    comparison,
    earlier_seals,
    first_look_alone,
    not_recomputed,
)
from prereg.rules.recorded_runs import run_remarks
from prereg.rules.repeats import from_before_a_change, plain_repeats
from prereg.rules.wording import listed, shortened

_LONGEST_REASON = 200
_MOST_STUDIES_NAMED = 12


def headline(report: StudyReport) -> str:
    """Return the headline of a report."""
    if [finding.code for finding in report.findings] == ["not-frozen"]:
        return "The study is not frozen yet."
    if report.is_blind:
        counts = report.data._replace(rows_without_value={}, first_look=None)
        report = report._replace(results=(), as_registered_files=(), data=counts)

    departures = list(_departures(report))
    remarks = [
        *plain_repeats(report.data.repeats),
        *data.without_value(report.data),
        *data.early_corrections(report),
        *data.registered_looks(report),
    ]
    if report.results and report.results_are_stated:
        remarks.append("the results are the authors' word, since the data are not at hand")
    remarks.extend(not_recomputed(report))
    remarks.extend(headline_remarks(report))
    remarks.extend(run_remarks(report))
    remarks.extend(allocation_remarks(report))
    remarks.extend(beacon_remarks(report))
    context = [*data.stray_rows(report.data), *_withdrawal(report), *_related(report)]
    if report.findings or report.stage == "withdrawn":
        clauses = [*departures, *remarks, *context]
    elif report.verdict == "verified":
        opening = "as registered" if report.finished else "in order so far"
        doubts = [*departures, *context]
        if doubts:
            opening += f", but {doubts.pop(0)}"
        clauses = [opening, *doubts, *remarks, *amendments.made_in_time(report)]
    else:
        clauses = [*(departures or [_only_data_changed(report)]), *context, *remarks]
    if any("while blind" in clause for clause in clauses):
        clauses.extend(shared_codes(report))
    if report.missing and report.events:
        clauses.append(f"the study still lacks {listed(report.missing)}")

    sentences = ["; ".join(clauses), comparison(report), first_look_alone(report)]
    return " ".join(_sentence(text, report) for text in sentences if text)


def _departures(report: StudyReport) -> Iterator[str]:
    """Yield a clause for each questionable practice, the gravest first."""
    yield from open_findings(report)
    yield from amendments.changed_hypotheses(report)
    yield from amendments.changed_plan(report)
    yield from from_before_a_change(report.data.repeats, report.data.rows)
    yield from changed_labels(report)
    yield from data.after_a_look(report)
    yield from data.sample_size(report)
    yield from data.seen_before(report)
    yield from earlier_seals(report)
    yield from amendments.declared_doubts(report)
    yield from amendments.other_changes(report)


def _only_data_changed(report: StudyReport) -> str:
    """Return the opening for a deviated study in which no graver departure was found."""
    if report.data.changed_when:
        return "the protocol is as registered"
    return f"the study was amended {report.when_amended}"


def _withdrawal(report: StudyReport) -> Iterator[str]:
    for event in report.events:
        if event.event == "withdrawal":
            when = "with no outcome on record"
            if report.outcomes:
                when = amendments.when(report, event)
            reason = shortened(event.reason, _LONGEST_REASON).removesuffix(".")
            yield f'the study was withdrawn {when} ("{reason}")'


def _related(report: StudyReport) -> Iterator[str]:
    """Yield a clause for each group of other studies that share the same things with this one."""
    groups: dict[str, list[str]] = {}
    for study in report.related:
        if study.shares:
            groups.setdefault(listed(study.shares), []).append(f"{study.id} ({study.stage})")
    for shared, studies in groups.items():
        if len(studies) == 1:
            yield f"study {studies[0]} shares its {shared}"
        else:
            names = listed(studies, _MOST_STUDIES_NAMED)
            yield f"{len(studies):,} other studies share its {shared}: {names}"


def _sentence(text: str, report: StudyReport) -> str:
    """Return the text with a full stop, and a capital unless it starts with a hypothesis's name."""
    first_word = text.partition(" ")[0].removesuffix(",")
    if first_word not in amendments.amended_hypotheses(report):
        text = text[0].upper() + text[1:]
    return text + "."
