"""Sets the committed results beside the registered hypotheses.

The hypotheses come from the signed study files. The results come from a file that the authors
made, so they are taken only if a receipt binds them to the current protocol and outcomes, and only
as plain numbers and text.
"""

from __future__ import annotations

from prereg.checkout.recorded_output import PREPARED, before_corrections_folder
from prereg.checkout.results.alternative import arm_rows, reading_of
from prereg.checkout.runs import last_run_of
from prereg.evidence.texts import bound_versions
from prereg.git.objects import Objects
from prereg.model.changes import Version
from prereg.model.ledger import SEAL, Receipt
from prereg.model.results import StudyReport
from prereg.model.review import (
    LARGEST_SHOWN,
    Analysis,
    Criterion,
    Curve,
    Point,
    Result,
    RowCount,
)
from prereg.model.study_file import StudyFile
from prereg.plan import REPORT_JSON, REPORT_MARKDOWN, Report, read_report
from prereg.plan.report.report_schema import CriterionState, ExclusionCount
from prereg.plan.report.result_schema import FittedCurve, ReportedResult
from prereg.review.claims import registered_claims
from prereg.review.exhibits import with_exhibits
from prereg.review.own_files import with_own_files
from prereg.rules.case import Case
from prereg.rules.looks import first_outdated_look
from prereg.rules.standing import last_run


class _Withheld(Exception):
    """The results cannot be shown, for the reason in the message."""


def reported(objects: Objects, case: Case, report: StudyReport) -> Analysis:
    """Return the registered claims with their results, or with the reason why there are none."""
    study = case.standing.study
    if not study:
        return Analysis(withheld="No registration could be read, so no results are shown.")
    analysis = registered_claims(case)
    if not case.standing.is_blind:
        analysis = _with_computed(analysis, report)
        analysis = analysis._replace(sealed_earlier=_sealed_earlier(objects, case))
        analysis = analysis._replace(first_look=_at_first_look(objects, case))
        analysis = with_own_files(objects, case, study, analysis)
    try:
        _require_unblinded(case, report)
        receipt = _current_receipt(objects, case, study)
        _require_unrefuted(report)
        analysis = _with_outputs(objects, case, study, receipt, analysis, report)
    except _Withheld as reason:
        analysis = analysis._replace(withheld=str(reason))
    return with_exhibits(objects, case.evidence, analysis)


def _with_computed(analysis: Analysis, report: StudyReport) -> Analysis:
    """Return the analysis with each claim's results as `verify` has them."""
    claims = []
    for claim in analysis.claims:
        own = [result for result in report.results if result.id.partition("/")[0] == claim.id]
        claims.append(claim._replace(computed=tuple(own)))
    return analysis._replace(claims=tuple(claims))


def _sealed_earlier(objects: Objects, case: Case) -> dict[str, dict[str, Version]]:
    """Return, by seal, the files that a script wrote and that its last run did not write."""
    receipts = case.evidence.receipts.values()
    latest = last_run(receipts)
    shown = set(latest.outputs.items()) if latest else set()
    written: set[tuple[str, str]] = set()
    for receipt in receipts:
        if receipt.labels != "dummy":
            written.update(receipt.outputs.items())

    by_seal = {}
    for event in case.timeline.events:
        if event.kind != SEAL or not event.manifest or not event.study:
            continue
        differing = {}
        for path, digest in written.intersection(event.manifest.items()) - shown:
            if not event.study.is_plan_report(path):
                differing[path] = digest
        shown.update(differing.items())
        differing = _without_rows(event.study, differing)
        if differing:
            by_seal[event.name] = bound_versions(objects, case.evidence, differing)
    return by_seal


def _at_first_look(objects: Objects, case: Case) -> dict[str, Version]:
    """Return the files that a script wrote before the data changed, and its last run did not."""
    run = first_outdated_look(case)
    study = case.timeline.study_in(run.commit) if run else None
    if not run or not study:
        return {}
    latest = last_run(case.evidence.receipts.values())
    shown = latest.outputs if latest and latest != run.receipt else {}
    differing = {}
    for path, digest in run.receipt.outputs.items():
        is_further_run = path.startswith(
            (study.as_registered_folder, before_corrections_folder(study))
        )
        if shown.get(path) != digest and not study.is_plan_report(path) and not is_further_run:
            differing[path] = digest
    return bound_versions(objects, case.evidence, _without_rows(study, differing))


def _require_unblinded(case: Case, report: StudyReport) -> None:
    if not case.standing.is_blind:
        return
    blinding = report.blinding
    if blinding and (blinding.broken or blinding.undone_unblindings):
        raise _Withheld("No unblinding is on record yet, so the study has no results.")
    raise _Withheld(
        "The study is still blind. Any analysis so far saw dummy labels, so it has no results."
    )


def _current_receipt(objects: Objects, case: Case, study: StudyFile) -> Receipt:
    """Return the receipt of a run on the true labels, the current protocol and these outcomes."""
    if not study.command and not study.plan:
        raise _Withheld(
            "The study registers no analysis that prereg runs. "
            f"Its report belongs in {study.report}/."
        )
    receipt, state = last_run_of(objects, case, study)
    if not receipt or state == "other-labels":
        on_true_labels = " on the true labels" if study.blinding else ""
        raise _Withheld(f"The analysis has not been run{on_true_labels} yet.")
    if state == "other-inputs":
        raise _Withheld(
            "The protocol, the outcomes or the ledger changed after the latest analysis, "
            "so it is not shown."
        )
    return receipt


def _require_unrefuted(report: StudyReport) -> None:
    codes = {finding.code for finding in report.findings}
    if codes & {"report-differs", "mapping-mismatch"}:
        raise _Withheld(
            "The committed report is not what the registered analysis gave, so it is not shown."
        )


def _with_outputs(
    objects: Objects,
    case: Case,
    study: StudyFile,
    receipt: Receipt,
    analysis: Analysis,
    verdict: StudyReport,
) -> Analysis:
    folder = f"{study.report}/final/"
    final = {path: digest for path, digest in receipt.outputs.items() if path.startswith(folder)}
    outputs = bound_versions(objects, case.evidence, _without_rows(study, final))
    registered = [path for path in verdict.as_registered_files if path in outputs]
    as_registered = {path: outputs.pop(path) for path in registered}
    uncorrected = [path for path in outputs if path.startswith(before_corrections_folder(study))]
    before_corrections = {path: outputs.pop(path) for path in uncorrected}
    analysis = analysis._replace(as_registered=as_registered, before_corrections=before_corrections)
    if not study.plan:
        return analysis._replace(outputs=outputs)

    outputs.pop(folder + REPORT_MARKDOWN, None)
    stored = outputs.pop(folder + REPORT_JSON, None)
    text = stored.text if stored else None
    try:
        report = read_report((text or "").encode())
        if report.labels != receipt.labels:
            raise ValueError("it is of other labels than its receipt says")
        return _with_results(analysis._replace(outputs=outputs), report)
    except ValueError:
        raise _Withheld(
            f"{folder}{REPORT_JSON} cannot be read as a report of the registered plan, "
            "so it is not shown."
        ) from None


def _without_rows(study: StudyFile, outputs: dict[str, str]) -> dict[str, str]:
    """Return the outputs but for the tables of `prepare`, which are data and no results."""
    if not study.prepare:
        return outputs
    kept = {}
    for path, digest in outputs.items():
        if f"/{PREPARED}" not in path.removeprefix(study.report):
            kept[path] = digest
    return kept


def _with_results(analysis: Analysis, report: Report) -> Analysis:
    """Return the analysis with what a report says, or raise ValueError if it does not fit."""
    results: dict[str, list[Result]] = {claim.id: [] for claim in analysis.claims}
    clusters = {claim.id: claim.cluster for claim in analysis.claims}
    for result in report.hypotheses:
        if result.hypothesis not in results:
            raise ValueError("it holds a hypothesis that was never registered")
        results[result.hypothesis].append(_result(result, clusters[result.hypothesis]))
    claims = [claim._replace(results=tuple(results[claim.id])) for claim in analysis.claims]
    exclusions = map(_exclusion, report.exclusions)
    statuses = [RowCount(row.status, row.policy, _shown(row.rows)) for row in report.statuses]
    sample = report.sample
    if sample.planned:  # Otherwise the plan reads no tables.
        analysis = analysis._replace(actual=_shown(sample.actual), analysed=_shown(sample.analysed))
    return analysis._replace(
        claims=tuple(claims),
        departures=tuple(report.sample.departures),
        exclusions=tuple(exclusions),
        statuses=tuple(statuses),
        criteria=tuple(map(_criterion, report.criteria)),
        decision=(report.decision or "") if report.decisions else None,
    )


def _shown(number: float | None) -> float | None:
    """Return a number, or raise ValueError if it is too large to draw."""
    if number is not None and abs(number) >= LARGEST_SHOWN:
        raise ValueError("it holds a number that is too large")
    return number


def _exclusion(count: ExclusionCount) -> RowCount:
    by_arm = arm_rows(count.by_arm or ())
    for arm in by_arm:
        _shown(arm.rows)
    return RowCount(count.rule, count.when, _shown(count.rows), by_arm)


def _criterion(state: CriterionState) -> Criterion:
    value = _shown(state.value) if isinstance(state.value, float) else None
    return Criterion(name=state.id, rule=state.rule, value=value, met=state.met)


def _result(result: ReportedResult, cluster: str) -> Result:
    interval = result.interval
    return Result(
        variant=result.id.removeprefix(result.hypothesis).removeprefix("/"),
        label=result.label,
        note="; ".join(_caveats(result)),
        estimate=_shown(result.estimate),
        interval=(_shown(interval.low), _shown(interval.high)) if interval else None,
        reading=reading_of(result),
        p=_shown(result.p),
        adjusted_p=_shown(result.adjusted_p) if result.family else None,
        n=_shown(result.n),
        n_of=result.n_of,
        curve=_curve(result.curve) if result.curve else None,
        clusters=int(_shown(result.clusters) or 0) if cluster else 0,
        cluster=cluster,
    )


def _caveats(result: ReportedResult) -> list[str]:
    caveats = []
    if result.note:
        caveats.append(result.note)
    if isinstance(result.threshold, float):
        caveats.append(f"with the registered looks, p must be below {result.threshold:.3g}")
    if result.missing_rows:
        caveats.append(f"rows with no value: {_shown(result.missing_rows)}")
    if result.incomplete:
        caveats.append(f"left out as incomplete: {_shown(result.incomplete)}")
    for subgroups in result.subgroups:
        if subgroups.material_reversal:
            caveats.append(f"reverses by {subgroups.column}")
    return caveats


def _curve(curve: FittedCurve) -> Curve:
    points = []
    for point in curve.points:
        trials = _shown(point.trials)
        if trials and 0 <= point.successes <= trials:
            points.append(Point(_shown(point.x) or 0, point.successes, trials))
    return Curve(
        x=curve.x, points=tuple(points), slope=_shown(curve.slope), midpoint=_shown(curve.midpoint)
    )
