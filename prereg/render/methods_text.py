"""The paragraphs that an author can paste into a paper's methods section."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from prereg.model.deposit import DepositedStudy
from prereg.model.results import EventReport, StudyReport
from prereg.model.review import Analysis, Claim, Dossier
from prereg.render import hypotheses, sample_text, statements
from prereg.render.facts import verdict_fact
from prereg.render.statements import number
from prereg.rules.wording import counted, listed, span, utc, was

_TIMINGS = {
    "before-outcomes": "before any outcome was recorded",
    "after-outcomes": "after outcomes existed",
    "after-sealing": "after the seal",
    "after-unblinding": "after the unblinding",
}


def sections(study: DepositedStudy) -> dict[str, list[str]]:
    """Return the paragraphs on registration, hypotheses, sample and deviations, by heading."""
    return {
        "Preregistration": [" ".join(_registration(study))],
        "Hypotheses and tests": list(hypothesis_paragraphs(study)),
        "Sample and exclusions": [" ".join(_sample(study))],
        "Deviations": list(_deviations(study.dossier)),
    }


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


def hypothesis_paragraphs(study: DepositedStudy) -> Iterator[str]:
    """Yield what each hypothesis says, how it is tested, and whether that was changed late."""
    dossier = study.dossier
    if hypotheses.plan_name(dossier.report) == "amended":
        when = dossier.report.when_amended
        yield f"The plan was amended {when}, and is described here as amended."
    for claim in dossier.analysis.claims:
        yield " ".join(_claim(claim, study))
    yield from study.plan.rules
    if not dossier.analysis.claims:
        yield from _hypotheses_in_protocol(dossier)
    if study.plan.command:
        yield f"The study's own analysis is run with `{shlex.join(study.plan.command)}`."


def _hypotheses_in_protocol(dossier: Dossier) -> Iterator[str]:
    passages = hypotheses.in_protocol(dossier)
    for path, passage in passages.items():
        yield f"As registered, {path} states: {_quoted(passage)}"
    if not passages:
        yield "The hypotheses are those stated in the registered protocol."
    for path, passage in hypotheses.as_amended(dossier).items():
        if passage:
            yield f"As amended, {path} states: {_quoted(passage)}"
    if hypotheses.is_amended_late(dossier.report):
        yield f"The study was amended {dossier.report.when_amended}, as its deviations describe."


def _claim(claim: Claim, study: DepositedStudy) -> Iterator[str]:
    verb = "stated" if hypotheses.is_dropped(claim) else "states"
    yield f"Hypothesis {claim.id} ({claim.role}) {verb}: {_quoted(claim.statement)}"
    if claim.id in study.plan.tests:
        yield study.plan.tests[claim.id]
    for result in claim.results:  # A note may say that the data called for another test.
        if result.note and result.label != "reported elsewhere":
            yield f"The report notes on {claim.name_of(result)}: {result.note}."
    for kind, position in claim.history:
        yield f"{claim.id} was {kind} {_timing(study.dossier.report.events[position])}."
    registered = claim.registered
    if registered and registered != claim.wording:
        yield (
            f"Before outcomes existed, it was registered as {registered.role}, and read "
            f"{_quoted(registered.statement)} ({registered.method}.)"
        )


def _timing(event: EventReport) -> str:
    timing = event.timing_in_words if event.follows_empty_runs else _TIMINGS[event.timing]
    return f"{timing}, with the result known" if event.follows_look else timing


def _sample(study: DepositedStudy) -> Iterator[str]:
    analysis = study.dossier.analysis
    report = study.dossier.report
    yield planned_sample(analysis)
    if report.allocation:
        allocated = report.allocation.allocated
        lost = len(report.allocation.lost)
        losses = f", of which {lost:,} {was(lost)} lost" if lost else ""
        yield f"We allocated {counted(allocated, 'unit')}{losses}."
    yield from _actual_sample(analysis, report)
    if report.data.seen_before_freeze:
        seen = report.data.seen_before_freeze
        yield f"{_rows(seen)} {was(seen)} seen before the freeze."
    if analysis.exclusions:
        yield from _actual_exclusions(study)
    else:
        yield from planned_exclusions(study)
    for name, policy, rows, _ in analysis.statuses:
        if rows and policy != "measured":
            yield f'The outcome is {policy} in {_rows(rows)} with the status "{name}".'
    for statement in statements.script_exclusions(study.dossier):
        yield f"{statement[0].upper()}{statement[1:]}."
    yield from _sizes_of_results(analysis)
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
    plan = study.plan
    if plan.rerun:
        yield plan.rerun
    for name, condition in plan.exclusions.items():
        yield f'The rule "{name}" excludes rows where {condition}.'
    if study.dossier.analysis.planned and not plan.exclusions and not plan.rerun:
        yield "The plan has no exclusion rule."


def _actual_sample(analysis: Analysis, report: StudyReport) -> Iterator[str]:
    if analysis.actual is not None:
        gone = report.data.rows_gone
        yield f"We collected {_rows(analysis.actual + gone)}."
        if gone:
            arms = sample_text.by_arm(report.data.gone_by_arm)
            yield f"We removed {gone:,} of them{arms}, which left {number(analysis.actual)}."
    elif report.data.rows is not None:
        yield f"The outcomes hold {_rows(report.data.rows)}."
    else:
        yield f"The study has {sample_text.outcome_files(report)}."
    for sentence in sample_text.missing_values(report):
        yield f"{sentence}."


def _rows(count: float | None) -> str:
    return f"{number(count)} row{'' if count == 1 else 's'}"


def _actual_exclusions(study: DepositedStudy) -> Iterator[str]:
    plan = study.plan
    if plan.rerun:
        yield plan.rerun
        yield "Only the attempt that counts, or the last that failed, is among the collected rows."
    # If every result is a script's, the rules only counted rows.
    only_counts = {result.source for result in study.dossier.report.results} == {"script"}
    verb = "was met by" if only_counts else "excluded"
    for name, _, rows, _ in study.dossier.analysis.exclusions:
        if name in plan.exclusions:
            yield f'The rule "{name}" ({plan.exclusions[name]}) {verb} {_rows(rows)}.'
        else:
            yield f'We left out {_rows(rows)} as "{name}".'
    if len(plan.exclusions) > 1:
        yield "A row is counted under the first rule that it meets."
    left = study.dossier.analysis.analysed
    if left is not None:
        yield f"No rule was met by {_rows(left)}." if only_counts else f"That left {_rows(left)}."


def _sizes_of_results(analysis: Analysis) -> Iterator[str]:
    """Yield each confirmatory n, which missing values or a script's own exclusions can lower."""
    sizes = []
    for claim in analysis.claims:
        for result in claim.results:
            if result.n and claim.role == "confirmatory":
                sizes.append(f"{claim.name_of(result)}, {sample_text.size(result)}")
    if sizes:
        yield f"The confirmatory results rest on: {'; '.join(sizes)}."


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
        yield f"No amendment accounts for this finding: {finding.message}."
