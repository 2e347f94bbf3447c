"""What a report says of a study, in sentences that the terminal, the page and a deposit share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from prereg.model.results import Estimate, Ratio, Reading, ResultReport, StudyReport
from prereg.model.review import Dossier, Result
from prereg.rules.blinding_report import headline_remarks, shared_codes
from prereg.rules.headline_data import corrections, stray_rows, without_value
from prereg.rules.headline_results import Variant, as_reported, other_variants
from prereg.rules.wording import counted, listed, p_value, span, was

IN_ORDER = "in order so far"

_MOST_DIGITS = 15
_LARGEST_LOGARITHM = 709  # of a double


def standing(study: StudyReport) -> str:
    """Return the verdict as it is announced. Only a finished study is called verified."""
    if study.verdict != "verified" or study.finished:
        return study.verdict
    return "withdrawn" if study.stage == "withdrawn" else IN_ORDER


def overall_standing(verdict: str, studies: Sequence[StudyReport]) -> str:
    """Return the verdict on several studies as it is announced."""
    if verdict != "verified":
        return verdict
    standings = {standing(study) for study in studies}
    if IN_ORDER in standings:
        return IN_ORDER
    return " or ".join(sorted(standings))


def number(value: float | None) -> str:
    """Return a count or a large number in full, any other to four digits, and a dash for None."""
    if value is None:
        return "–"
    in_full = isinstance(value, int) or 1e4 <= abs(value) < 1e15
    return f"{value:,.0f}" if in_full else f"{value:.4g}"


def label(result: Estimate | Result) -> str:
    """Return a result's label for a reader, who could take "null" to mean that there is none."""
    if result.label != "null":
        return result.label
    # Against a margin, "no effect shown" would read as the very thing that was not shown.
    return "not significant" if result.reading.null else "no effect shown"


def interval(low: float | None, high: float | None) -> str:
    """Return an interval such as "[0.2, inf]"."""
    return f"[{'-inf' if low is None else number(low)}, {'inf' if high is None else number(high)}]"


def interval_name(reading: Reading) -> str:
    """Return a phrase such as "95% interval" or "99.69% repeated interval"."""
    name = "repeated interval" if reading.is_repeated else "interval"
    if reading.level is None:
        return name
    percent = 100 * reading.level
    digits = 4
    while digits < _MOST_DIGITS and float(f"{percent:.{digits}g}") == 100:
        digits += 1  # An early look's level is close to 100%, and must not read as certainty.
    return f"{percent:.{digits}g}% {name}"


def ratio_in_words(ratio: Ratio) -> str:
    """Return a phrase such as "odds ratio 2.1 [1.1, 4]". A ratio that is open below ends at 0."""
    estimate = "inf" if ratio.estimate is None else number(ratio.estimate)
    return f"{ratio.measure} {estimate} {interval(ratio.low or 0, ratio.high)}"


def tested_against(reading: Reading) -> str:
    """Return a phrase such as "tested against 0.2624 (hazard ratio 1.3)"."""
    words = f"tested against {number(reading.null)}"
    if reading.ratio:
        ratio = math.exp(min(reading.null, _LARGEST_LOGARITHM))
        words += f" ({reading.ratio.measure} {number(ratio)})"
    return words


def estimate_parts(estimate: Estimate) -> Iterator[str]:
    """Yield an estimate, its interval, and what else is needed to read them."""
    reading = estimate.reading
    if estimate.estimate is None:
        return
    scale = f"log {reading.ratio.measure} " if reading.ratio else ""
    yield scale + number(estimate.estimate)
    if estimate.low is not None or estimate.high is not None:
        yield f"{interval_name(reading)} {interval(estimate.low, estimate.high)}"
    if reading.standard_error:
        yield f"SE {number(reading.standard_error)}"
    if reading.ratio:
        yield ratio_in_words(reading.ratio)
    if reading.null:
        yield tested_against(reading)


def numbers(estimate: Estimate) -> str:
    """Return a result's numbers on one line, or why there is no estimate."""
    parts = list(estimate_parts(estimate))
    if estimate.p is not None:
        name = "adjusted p" if estimate.reading.is_adjusted else "p"
        parts.append(f"{name} = {p_value(estimate.p, digits=4)}")
    if estimate.n:
        parts.append(f"n = {estimate.n:,}")
    if estimate.note:
        parts.append(estimate.note)
    return ", ".join(parts)


def variants(result: ResultReport) -> list[Variant]:
    """Return the reported version of a result, and then those that stand beside it."""
    return [as_reported(result), *other_variants(result)]


def result_remarks(result: ResultReport) -> Iterator[str]:
    """Yield what a reader should know of a result, besides its numbers."""
    if result.seen_before_freeze:
        seen = result.seen_before_freeze
        yield f"{seen:,} of its rows {was(seen)} seen before the freeze"
    if result.changed in (("added",), ("dropped",)):
        yield f"{result.changed[0]} after outcomes existed"
    elif result.changed:
        changes = [_in_plain_words(aspect, result) for aspect in result.changed]
        yield f"changed after outcomes existed: {', '.join(changes)}"


def _in_plain_words(aspect: str, result: ResultReport) -> str:
    if aspect != "definition":
        return f"its {aspect}"
    if result.source == "outcomes":
        return "how the plan defines it"
    return "the script that computes it, or how the plan defines it"


def is_scripted(study: StudyReport) -> bool:
    """Return True if some result's numbers are a script's, which the plan's rules do not reach."""
    return any(result.source == "script" for result in study.results)


def script_exclusions(dossier: Dossier) -> Iterator[str]:
    """Yield which results the plan's exclusions do not reach, and where a count shows that."""
    analysis = dossier.analysis
    scripted = [result for result in dossier.report.results if result.source == "script"]
    if not scripted or analysis.analysed is None:
        return
    if analysis.exclusions:
        names = listed([result.id for result in scripted])
        yield (
            f"the plan's exclusions were not applied for {names}, "
            "where the study's script got every row and chose those that it used"
        )
    for result in scripted:
        if result.n > analysis.analysed:
            yield (
                f"the script's n for {result.id} is {result.n:,}, which is more than "
                f"the {number(analysis.analysed)} rows that the plan's rules leave"
            )


def data_statements(study: StudyReport) -> Iterator[str]:
    """Yield how many rows a study has, and what happened to them."""
    data = study.data
    if data.rows is not None:
        planned = f", of {span(data.planned)} planned" if data.planned else ""
        yield counted(data.rows, "row") + planned
    if data.planned_at_first and data.planned_at_first != data.planned:
        yield f"before outcomes existed, {span(data.planned_at_first)} rows were planned"
    yield from without_value(data)
    yield from stray_rows(data)
    if data.changed_when:
        yield corrections(data)
    if data.seen_before_freeze:
        seen = data.seen_before_freeze
        yield f"{counted(seen, 'row')} {was(seen)} seen before the freeze"
    if data.registered_looks:
        registered = counted(data.registered_looks, "registered interim look")
        yield f"the result was seen {counted(data.looks, 'time')}, counting {registered}"
    elif data.looks > 1:
        yield (
            f"the result was seen {data.looks:,} times, "
            "since the analysis ran again after an amendment or a change to the data"
        )
    if data.arrived_after_look:
        yield "outcomes arrived or changed after a look that was not registered"


def blinding_limits(study: StudyReport) -> Iterator[str]:
    """Yield each way in which a blinded study hid less than its conditions from everyone."""
    if study.blinding and study.blinding.broken:
        yield "the blinding was broken: the true labels could be known before the seal"
    yield from headline_remarks(study)
    yield from shared_codes(study)


def other_studies(study: StudyReport) -> Iterator[str]:
    """Yield a phrase such as "v2 (frozen; shares protocol)" for each other study."""
    for other in study.related:
        shares = f"; shares {', '.join(other.shares)}" if other.shares else ""
        yield f"{other.id} ({other.stage}{shares})"
