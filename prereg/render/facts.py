"""All that the page says of a study, as sentences. methods.txt and deviations.csv both list them.

Amendments and findings are not among them, since the table gives those columns of their own.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from prereg.model.changes import Version
from prereg.model.results import DataReport, Estimate, StudyReport
from prereg.model.review import Analysis, Claim, Dossier, Result
from prereg.render import assurance_text, flow, hypotheses, sample_text, statements
from prereg.render.statements import label, number
from prereg.render.text import count
from prereg.rules.assurance import BEYOND_PROOF
from prereg.rules.headline_results import other_variants
from prereg.rules.wording import p_value, shortened, span, utc

FactKind = Literal[
    "headline",
    "result",
    "data",
    "not-data",
    "related",
    "note",
    "event",
    "blinding",
    "collection",
    "assurance",
    "limit",
]

_LONGEST_QUOTE = 1000


class Fact(NamedTuple):
    """One sentence about a study."""

    kind: FactKind
    text: str


def verdict_fact(report: StudyReport) -> Fact:
    """Return the verdict with the headline."""
    standing = statements.standing(report)
    return Fact("headline", f"The verdict of prereg is '{standing}'. {report.headline}")


def further_facts(dossier: Dossier) -> Iterator[Fact]:
    """Yield all that the page says below its headline, apart from amendments and findings."""
    report = dossier.report
    groups: dict[FactKind, Iterator[str]] = {
        "result": _results(dossier),
        "data": _data(dossier),
        "not-data": _not_data(dossier),
        "related": _related(report),
        "note": (f"Note: {note}" for note in report.notes),
        "event": _events(dossier),
        "blinding": _blinding(report),
        "collection": _collection(dossier),
        "assurance": _assurance(report),
        "limit": iter([BEYOND_PROOF]),
    }
    for kind, texts in groups.items():
        for text in texts:
            yield Fact(kind, text.removesuffix(".") + ".")


def _results(dossier: Dossier) -> Iterator[str]:
    analysis = dossier.analysis
    if analysis.withheld:
        yield analysis.withheld
    for claim in analysis.claims:
        yield from _claim(claim, dossier.report)
    if analysis.decision is not None:
        decision = analysis.decision or "the results settle no single decision"
        yield f"By the {hypotheses.plan_name(dossier.report)} decision rule: {decision}"
    answers = {True: "met", False: "not met", None: "undetermined"}
    for name, rule, value, met in analysis.criteria:
        yield f"Criterion {name} ({rule}) is {answers[met]}; its left side is {number(value)}"

    yield from _quoted("The analysis wrote", analysis.outputs)
    yield from _quoted("As registered, the analysis wrote", analysis.as_registered)
    yield from _quoted("At the first look, the analysis wrote", analysis.first_look)
    yield from _quoted("Before corrections, the analysis wrote", analysis.before_corrections)
    yield from _quoted("Outside any recorded analysis, the authors added", analysis.by_hand)
    for tag, outputs in analysis.sealed_earlier.items():
        yield from _quoted(f"As sealed by {tag}, the analysis wrote", outputs)
    if dossier.reproduced:
        yield "The plan's numbers were computed again from the outcomes, and agree"
    elif not analysis.withheld:
        yield "These are the results of the authors' latest run, which was not computed again"


def _claim(claim: Claim, report: StudyReport) -> Iterator[str]:
    yield f'Hypothesis {claim.id} ({claim.role}): "{claim.statement}" {claim.method}'
    if claim.registered and claim.registered != claim.wording:
        statement, role, method = claim.registered
        yield f'Before outcomes existed, {claim.id} ({role}) was: "{statement}" {method}'
    for change, position in claim.history:
        event = report.events[position]
        yield f"{claim.id} was {change} {event.timing_in_words}, by {event.tag}"
    for result in claim.results:
        yield _reported(claim, result)
    for computed in claim.computed:
        shown = (
            other_variants(computed) if claim.reports(computed) else statements.variants(computed)
        )
        for name, estimate in shown:
            figures = f"{label(estimate)}, {statements.numbers(estimate)}"
            yield f"{computed.id}, {name}: {figures.removesuffix(', ')}"
        for remark in statements.result_remarks(computed):
            yield f"{computed.id}: {remark}"


def _reported(claim: Claim, result: Result) -> str:
    low, high = result.interval or (None, None)
    estimate = Estimate(result.label, result.estimate, low=low, high=high, reading=result.reading)
    parts = [label(estimate), *statements.estimate_parts(estimate)]
    if result.p is not None:
        parts.append(f"p = {p_value(result.p, digits=4)}")
    if result.adjusted_p is not None:
        parts.append(f"adjusted p = {p_value(result.adjusted_p, digits=4)}")
    if result.n:
        parts.append(sample_text.size(result))
    if result.note:
        parts.append(result.note)
    return f"{claim.name_of(result)}, as reported: {', '.join(parts)}"


def _quoted(opening: str, files: Mapping[str, Version]) -> Iterator[str]:
    for path, version in sorted(files.items()):
        yield f"{opening} {path}{_excerpt(version)}"


def _excerpt(version: Version) -> str:
    if version.text is None:
        return ", which cannot be shown as text"
    return f': "{shortened(version.text, _LONGEST_QUOTE)}"'


def _data(dossier: Dossier) -> Iterator[str]:
    report = dossier.report
    for statement in statements.data_statements(report):
        yield f"Data: {statement}"
    yield from _sample(dossier.analysis, report.data)
    yield from sample_text.missing_values(report) if report.data.missing_by_arm else ()
    for statement in statements.script_exclusions(dossier):
        yield f"Script: {statement}"
    runs = f"{count(report.analysis_runs, 'run')} of the analysis"
    if report.blinding:
        runs += f", {dossier.runs.get('dummy', 0)} of them on dummy labels"
    yield f"The study has {sample_text.outcome_files(report)}, and its ledger {runs}"


def _sample(analysis: Analysis, data: DataReport) -> Iterator[str]:
    if analysis.planned:
        yield f"Rows planned: {span(analysis.planned)}"
    if analysis.planned_at_freeze and analysis.planned_at_freeze != analysis.planned:
        yield f"At the freeze, {span(analysis.planned_at_freeze)} rows were planned"
    if analysis.actual is not None:
        left = number(analysis.analysed)  # A script, or a missing value, can leave out more.
        collected = number(analysis.actual + data.rows_gone)
        if data.rows_gone:
            collected += f"; removed: {data.rows_gone:,}{sample_text.by_arm(data.gone_by_arm)}"
        yield f"Rows collected: {collected}; not excluded by the plan: {left}"
    for departure in analysis.departures:
        yield f"Not as planned: {departure}"
    for name, rule, rows, by_arm in analysis.exclusions:
        arms = sample_text.by_arm(by_arm)
        yield f"Rows excluded as {name} ({rule}): {number(rows)}{arms}"
    for name, policy, rows, _ in analysis.statuses:
        yield f"Rows with the status {name} ({policy}): {number(rows)}"


def _collection(dossier: Dossier) -> Iterator[str]:
    report = dossier.report
    for name, statement in assurance_text.collection_facts(report):
        yield f"{name.capitalize()}: {statement}"
    for unit, reason, time, *_ in report.code_breaks:
        yield f'The code of {unit} was broken on {utc(time)}. The authors\' reason: "{reason}"'
    for diagram in flow.flows(dossier):
        yield from flow.sentences(diagram)


def _assurance(report: StudyReport) -> Iterator[str]:
    for entry in assurance_text.checklist(report):
        yield f"{entry.question} {entry.answer.capitalize()}. {entry.reason}"


def _not_data(dossier: Dossier) -> Iterator[str]:
    for path, version in dossier.not_data:
        yield f"The authors declare that there are no data in {path}{_excerpt(version)}"


def _related(report: StudyReport) -> Iterator[str]:
    if report.follows:
        yield f"It follows study {report.follows}"
    if report.related:
        yield f"Other studies in this repository: {', '.join(statements.other_studies(report))}"


def _events(dossier: Dossier) -> Iterator[str]:
    report = dossier.report
    events = {event.tag: event for event in report.events}
    for entry in dossier.timeline:
        if entry.study != report.id:
            continue
        text = f"{entry.title}, {utc(entry.time)} ({entry.time_source})"
        if entry.detail:
            text += f", {entry.detail}"
        event = events.get(entry.tag)
        if event:
            text += f": {event.tag}, fingerprint {event.fingerprint}"
            if event.key:
                text += f", signed with {event.key}, said to be {event.signer}"
            else:
                text += "; no signature could be confirmed"
            if event.witnessed_by:
                text += f", witnessed by {event.witnessed_by}"
            if event.event == "withdrawal":
                text += f'. The authors\' reason: "{event.reason}"'
        yield text


def _blinding(report: StudyReport) -> Iterator[str]:
    blinding = report.blinding
    if not blinding:
        yield "The study registers no blinding"
        return
    yield f"Conditions were recorded as codes ({blinding.summary})"
    for limit in statements.blinding_limits(report):
        yield limit[0].upper() + limit[1:]
    if blinding.released_by:
        yield f"{count(len(blinding.released_by), 'custodian')} released a share"
    uses = count(blinding.vault_uses, "time")
    yield f"By its holder's own count, the mapping was used {uses} before the unblinding"
