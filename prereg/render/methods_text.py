"""The paragraphs that an author can paste into a paper's methods section."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.deposit import DepositedStudy
from prereg.model.results import EventReport, StudyReport
from prereg.model.review import Analysis, Claim, Dossier, RowCount
from prereg.render import flow, hypotheses, statements
from prereg.render.facts import verdict_fact
from prereg.render.statements import number
from prereg.rules.wording import counted, listed, span, utc, was

_TIMINGS = {
    "before-outcomes": "before any outcome was recorded",
    "after-outcomes": "after outcomes existed",
    "after-sealing": "after the seal",
    "after-unblinding": "after the unblinding",
}


def paragraphs(study: DepositedStudy) -> Iterator[tuple[str, str]]:
    """Yield a heading and a paragraph for the registration, hypotheses, sample and deviations."""
    sections = {
        "Preregistration": _registration(study),
        "Hypotheses and tests": hypothesis_sentences(study),
        "Sample and exclusions": _sample(study),
        "Deviations": _deviations(study.dossier),
    }
    for heading, sentences in sections.items():
        yield heading, " ".join(sentences)


def time_source(event: EventReport) -> str:
    """Return who vouches for an event's time."""
    return f"witnessed by {event.witnessed_by}" if event.witnessed_by else "an author-stated time"


def _quoted(text: str) -> str:
    """Return the text in quotation marks, as the end of a sentence."""
    text = text.strip()
    return f'"{text}"' if text.endswith((".", "?", "!")) else f'"{text}."'


def _registration(study: DepositedStudy) -> Iterator[str]:
    report = study.dossier.report
    first = report.events[0]
    last = report.events[-1]
    yield (
        f"Study {report.id} was registered with prereg on {utc(first.time)} "
        f"({time_source(first)}), under the fingerprint {first.fingerprint}."
    )
    if report.registry:
        yield f"Its registry entry is {report.registry}."
    if report.allocation:
        yield f"The method of allocation was: {report.allocation.method}."
    if report.blinding:
        yield "Conditions were recorded as codes."
        for limit in statements.blinding_limits(report):
            yield f"However, {limit}."
    yield (
        f"The study is {report.stage}; its latest record, {last.tag}, "
        f"has the fingerprint {last.fingerprint}."
    )


def hypothesis_sentences(study: DepositedStudy) -> Iterator[str]:
    """Yield what each hypothesis says, how it is tested, and whether that was changed late."""
    dossier = study.dossier
    for claim in dossier.analysis.claims:
        yield from _claim(claim, study)
    yield from study.plan.rules
    if dossier.analysis.claims:
        return
    passages = hypotheses.in_protocol(dossier)
    for path, passage in passages.items():
        yield f"As registered, {path} states: {_quoted(passage)}"
    if not passages:
        yield "The hypotheses are those stated in the registered protocol."
    if dossier.report.analysed_by == "script":
        yield "The analysis is a script that is part of the protocol."


def _claim(claim: Claim, study: DepositedStudy) -> Iterator[str]:
    yield f"Hypothesis {claim.id} ({claim.role}) states: {_quoted(claim.statement)}"
    if claim.id in study.plan.tests:
        yield study.plan.tests[claim.id]
    for kind, position in claim.history:
        yield f"{claim.id} was {kind} {_timing(study.dossier.report.events[position])}."
    registered = claim.registered
    if registered and registered != claim.wording:
        yield (
            f"Before outcomes existed, it was registered as {registered.role}, and read "
            f"{_quoted(registered.statement)} ({registered.method}.)"
        )


def _timing(event: EventReport) -> str:
    timing = _TIMINGS[event.timing]
    return f"{timing}, with the result known" if event.follows_look else timing


def _sample(study: DepositedStudy) -> Iterator[str]:
    analysis = study.dossier.analysis
    report = study.dossier.report
    yield planned_sample(analysis)
    if report.allocation:
        allocated = report.allocation.allocated
        lost = len(report.allocation.lost)
        yield f"We allocated {counted(allocated, 'unit')}, of which {lost:,} {was(lost)} lost."
    yield from _actual_sample(analysis, report)
    for rule in analysis.exclusions:
        yield _exclusion(rule)
    if len(analysis.exclusions) > 1:
        yield "A row can meet more than one of these rules."
    if not analysis.exclusions:
        yield from planned_exclusions(study)
    for name, policy, rows, _ in analysis.statuses:
        if rows and policy != "analyse":
            yield f'The status "{name}" (policy: {policy}) applied to {_rows(rows)}.'
    for departure in analysis.departures:
        yield f"Not as planned: {departure}."


def planned_sample(analysis: Analysis) -> str:
    """Return a sentence on the number of rows that were planned."""
    first = analysis.planned_at_freeze
    if not analysis.planned:
        return "The planned sample size, if any, is stated in the protocol."
    if first and first != analysis.planned:
        return (
            f"We planned {span(first)} rows of data, and amended that to {span(analysis.planned)}."
        )
    return f"We planned {span(analysis.planned)} rows of data."


def planned_exclusions(study: DepositedStudy) -> Iterator[str]:
    """Yield a sentence for each rule that excludes rows."""
    for name, condition in study.plan.exclusions.items():
        yield f'The rule "{name}" excludes rows where {condition}.'
    if study.plan.tests and not study.plan.exclusions:
        yield "The plan has no exclusion rule."


def _actual_sample(analysis: Analysis, report: StudyReport) -> Iterator[str]:
    if analysis.actual is not None:
        yield f"We collected {_rows(analysis.actual)} and analysed {number(analysis.analysed)}."
    elif report.data.rows is not None:
        yield f"The outcomes hold {_rows(report.data.rows)}."
    else:
        yield f"The history holds {counted(report.outcomes, 'outcome file')}."
    for name, rows in report.data.rows_without_value.items():
        if rows:
            yield f"A value that {name} needs was missing in {_rows(rows)}."


def _rows(count: float | None) -> str:
    return f"{number(count)} row{'' if count == 1 else 's'}"


def _exclusion(rule: RowCount) -> str:
    arms = f" ({flow.arms_in_words(rule.by_arm)})" if rule.by_arm and rule.rows else ""
    return f'The exclusion rule "{rule.name}" ({rule.meaning}) applied to {_rows(rule.rows)}{arms}.'


def _deviations(dossier: Dossier) -> Iterator[str]:
    report = dossier.report
    yield verdict_fact(report).text
    if not report.amendments:
        yield "No amendment was made."
    for position, event in enumerate(report.amendments, start=1):
        yield (
            f"Amendment {position} ({event.weight}) was made {_timing(event)}. "
            f"It {listed(event.changes)}. The reason was: {_quoted(event.reason)}"
        )
    for finding in report.findings:
        yield f"The check found that {finding.message}, which no amendment accounts for."
