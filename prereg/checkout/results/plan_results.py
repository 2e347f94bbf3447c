"""Sets each reported result of a plan beside what it would otherwise have been."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from prereg.checkout.labelling import analysis_of, plan_in_force
from prereg.checkout.recorded_output import (
    before_corrections_folder,
    output_among,
    rests_on_code,
    scripted_ids,
)
from prereg.checkout.results.as_registered import Registered, as_registered
from prereg.checkout.results.missing_values import rows_without_value
from prereg.checkout.results.reproduction import (
    Reproduction,
    committed_at,
    committed_reports,
    reproduce,
)
from prereg.checkout.results.uncorrected import CannotUndo, undo
from prereg.checkout.sample.sample_findings import looks_outside_the_plan, seals_outside_the_plan
from prereg.checkout.sample.sample_size import changes_to_analysed_files, changes_to_planned_tables
from prereg.git.objects import Objects
from prereg.model.errors import PreregError
from prereg.model.evidence import Event
from prereg.model.findings import Finding
from prereg.model.ledger import WITHDRAWAL
from prereg.model.results import Estimate, Recomputed, ResultReport, ResultSource, SealedEstimate
from prereg.plan import Plan, Report
from prereg.plan.engine.analysis import Analysis
from prereg.plan.engine.result import NOT_ESTIMABLE
from prereg.plan.report.result_schema import ReportedResult
from prereg.plan.spec.hypothesis import Role
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange, as_finding
from prereg.rules.wording import counted
from prereg.tables import Table

_DROPPED = "dropped"


class _Alternative(NamedTuple):
    """The results of another analysis than the reported one, or the reason why there are none."""

    report: Report | None
    note: str = ""

    def estimate(self, result: str) -> Estimate | None:
        if self.report is None:
            return Estimate(NOT_ESTIMABLE, note=self.note)
        found = _by_id(self.report).get(result)
        if found is None:
            return None
        estimate = _estimate(found)
        return estimate._replace(note=estimate.note or self.note)


def with_results(
    objects: Objects,
    case: Case,
    first: Event,
    so_far: Recomputed,
    *,
    demand_data: bool,
    sealing: bool,
) -> Recomputed:
    """Return `so_far` with all that the plan's reports show. `first` came before the outcomes."""
    # 1. Compute each committed report again.
    reproductions = []
    findings: list[Finding] = []
    notes: list[str] = []
    for committed in committed_reports(case):
        reproduction = reproduce(objects, case, committed, demand_data=demand_data)
        reproductions.append(reproduction)
        findings += reproduction.findings
        notes += reproduction.notes

    # 2. Hold each look and each seal to the planned size of the sample.
    findings += looks_outside_the_plan(objects, case, reproductions, demand_data=demand_data)
    findings += seals_outside_the_plan(case, reproductions, sealing=sealing)
    so_far = so_far._replace(findings=tuple(findings), notes=tuple(notes))

    # 3. Find the report that stands. Its rows can be counted while blind too.
    binding = [event for event in case.timeline.events if event.kind != WITHDRAWAL]
    if case.standing.is_finished and binding[-1].study and not binding[-1].study.plan:
        # An amendment took the whole plan out, which must not hide its results.
        sealed = Reproduction(committed_at(case, binding[-1]))
        registered = as_registered(objects, case, first, sealed.committed)
        return so_far._replace(results=tuple(_results(sealed, reproductions, registered, None)))
    last = reproductions[-1] if reproductions else None
    if not last or not last.report or last.committed.event is not binding[-1]:
        return so_far
    so_far = _with_counts(so_far, last)
    if last.committed.is_blind:
        return so_far

    # 4. Run the plan as it was registered, and on the data as they were collected.
    registered = as_registered(objects, case, first, last.committed)
    plan = plan_in_force(case, last.committed.event)
    changes = _changes_that_reach(case, last, plan)
    uncorrected = _before(objects, case, last, changes) if changes else None
    if uncorrected:
        findings += _corrections_that_matter(objects, case, last, changes, uncorrected)
    unsourced = _results(last, reproductions[:-1], registered, uncorrected)
    results = tuple(each._replace(source=_source_of(each, plan)) for each in unsourced)
    return so_far._replace(
        findings=tuple(findings),
        results=results,
        results_are_stated=last.computation is None,
        rows_without_value=rows_without_value(last, results),
    )


def _with_counts(so_far: Recomputed, last: Reproduction) -> Recomputed:
    assert last.report
    if not last.report.sample.planned:  # The plan reads no tables.
        return so_far
    so_far = so_far._replace(rows=last.report.sample.actual)
    if last.computation is None or last.computation.plan.prepare:
        return so_far
    outcomes, inputs = last.computation.data
    cells = sum(len(table) * len(table.columns) for table in [*outcomes, *inputs])
    return so_far._replace(cells=cells, rows_from_inputs=sum(map(len, inputs)))


def _source_of(result: ResultReport, plan: Plan) -> ResultSource:
    if result.id in scripted_ids(plan):
        return "script"
    return "prepared" if plan.prepare else "outcomes"


def _changes_that_reach(case: Case, last: Reproduction, plan: Plan) -> list[DataChange]:
    """Return the changes to data, but for those to a table that the analysis no longer reads."""
    run = last.committed
    candidates = changes_to_planned_tables(case)
    reads = run.study.plan_reads
    if rests_on_code(plan):
        candidates = changes_to_analysed_files(case, run.study)
        reads = run.study.analyses
    changes = []
    for change in candidates:
        path = change.loss.departure.path
        is_set_aside = path in run.files and not reads(path)
        # A change after the last seal is a finding, and is not in the sealed data.
        is_later = run.is_sealed and case.timeline.follows(change.commit, run.event)
        if not is_set_aside and not is_later and path not in case.evidence.not_data:
            changes.append(change)
    return changes


def _before(
    objects: Objects, case: Case, last: Reproduction, changes: Sequence[DataChange]
) -> _Alternative:
    """Return what the reported plan gives once these changes are undone.

    The study's own commands were run once for this, with every change undone.
    """
    if last.computation is None:
        return _Alternative(None, "the data are not on this machine")
    plan, data, labels, course, _ = last.computation
    study = last.committed.study

    def analysis(outcomes: list[Table]) -> Analysis:
        return analysis_of(plan, study, data._replace(outcomes=outcomes), labels)

    output = output_among(objects, case.evidence, study, last.committed.files)
    output = output.at(before_corrections_folder(study))
    if rests_on_code(plan):
        changes = [change for change in changes if study.plan_reads(change.loss.departure.path)]
    try:
        # Only a confirmatory result has to be known for the corrections to pass.
        is_needed = any(plan.hypotheses[name].is_confirmatory for name in scripted_ids(plan))
        given = output.results_for(plan) if is_needed else output.results_if_any(plan)
        tables = output.prepared(study, plan) if plan.prepare else data.outcomes
        kept = 0
        if changes:
            tables, kept = undo(plan, tables, changes, study.key, analysis)
        analysed = analysis(tables).run(
            title="", labels=labels.kind, course=course, from_script=given
        )
        report = analysed.report
    except CannotUndo as reason:
        return _Alternative(None, str(reason))
    except PreregError as error:
        return _Alternative(None, error.message)
    if not kept:
        return _Alternative(report)
    note = f"with {counted(kept, 'correction')} kept, since the original breaks the plan's contract"
    return _Alternative(report, note)


def _corrections_that_matter(
    objects: Objects,
    case: Case,
    last: Reproduction,
    changes: Sequence[DataChange],
    uncorrected: _Alternative,
) -> Iterator[Finding]:
    """Report the expected corrections if they change a confirmatory label, or if nobody can tell.

    Those to external tables are left to the author's word, since no reader has the earlier data.
    """
    checkable = [change for change in changes if not (change.rows and change.rows.is_stated)]
    expected = [change for change in checkable if change.is_expected]
    # Whoever has the data can check those, but nobody has the tables that `prepare` withheld.
    if not expected or (last.computation is None and not last.committed.study.prepare):
        return
    others = [change for change in checkable if not change.is_expected]
    without = uncorrected
    if len(checkable) < len(changes):
        without = _before(objects, case, last, checkable)
    with_them = _Alternative(last.report)
    if others and last.computation and not rests_on_code(last.computation.plan):
        with_them = _before(objects, case, last, others)

    if without.report and with_them.report:
        effects = list(_changed_labels(without.report, with_them.report))
        if not effects:
            return
        why = f"the corrections change {' and '.join(effects)}"
    else:
        why = f"the effect of the corrections cannot be computed: {without.note or with_them.note}"
    for change in expected:
        found = as_finding(case, change)
        yield found._replace(message=f"{found.message}; {why}")


def _changed_labels(before: Report, after: Report) -> Iterator[str]:
    for old, new in zip(before.hypotheses, after.hypotheses, strict=True):
        if new.role == "confirmatory" and old.label != new.label:
            yield f'{new.id} from "{old.label}" to "{new.label}"'


def _results(
    last: Reproduction,
    earlier: Sequence[Reproduction],
    registered: Registered | None,
    uncorrected: _Alternative | None,
) -> Iterator[ResultReport]:
    """Yield the reported results, and then those that only an earlier plan had."""
    reported = _by_id(last.report) if last.report else {}
    from_inputs = last.computation.analysed.rows_from_inputs if last.computation else {}
    sealed = {}
    for run, report, *_ in earlier:
        if report and not run.is_blind:
            sealed[run.name] = _by_id(report)

    for name, role in _roles(reported, registered, sealed.values()).items():
        result = reported.get(name)
        now = _estimate(result) if result else Estimate(_DROPPED)
        as_first = _as_first(registered, name)
        yield ResultReport(
            id=name,
            role=role,
            label=now.label,
            estimate=now.estimate,
            p=now.p,
            low=now.low,
            high=now.high,
            n=now.n,
            seen_before_freeze=from_inputs.get(name, 0),
            changed=_changed(result, registered, as_first),
            as_registered=as_first,
            before_corrections=uncorrected.estimate(name) if uncorrected and result else None,
            sealed_earlier=tuple(_sealed_otherwise(name, now, sealed)),
        )


def _roles(
    reported: Mapping[str, ReportedResult],
    registered: Registered | None,
    sealed: Iterable[Mapping[str, ReportedResult]],
) -> dict[str, Role]:
    """Return the role of every result that is reported, was registered or was ever sealed."""
    roles = {name: result.role for name, result in reported.items()}
    if registered and registered.plan:
        for name, role in registered.plan.roles().items():
            # A confirmatory result does not cease to be one by an amendment after the outcomes.
            if name not in roles or role == "confirmatory":
                roles[name] = role
    for results in sealed:
        for name, result in results.items():
            roles.setdefault(name, result.role)
    return roles


def _as_first(registered: Registered | None, name: str) -> Estimate | None:
    """Return what the registered plan gives for a result, or None if it has no such result."""
    if registered is None:
        return None
    if registered.plan and name not in registered.plan.roles():
        return None
    if not registered.report and not registered.why_not:
        return None
    return _Alternative(registered.report, registered.why_not).estimate(name)


def _changed(
    result: ReportedResult | None, registered: Registered | None, as_first: Estimate | None
) -> tuple[str, ...]:
    if result is None:
        return (_DROPPED,)
    if registered is None:
        return ()
    return registered.changed.get(result.hypothesis, ()) if as_first else ("added",)


def _sealed_otherwise(
    name: str, now: Estimate, sealed: Mapping[str, Mapping[str, ReportedResult]]
) -> Iterator[SealedEstimate]:
    for tag, results in sealed.items():
        if name not in results:
            continue
        then = _estimate(results[name])
        if then._replace(note="") != now._replace(note=""):
            yield SealedEstimate(tag, then)


def _by_id(report: Report) -> dict[str, ReportedResult]:
    return {result.id: result for result in report.hypotheses}


def _estimate(result: ReportedResult) -> Estimate:
    interval = result.interval
    return Estimate(
        label=result.label,
        estimate=result.estimate,
        p=result.adjusted_p,
        low=interval.low if interval else None,
        high=interval.high if interval else None,
        n=result.n,
        note=result.note if result.label == NOT_ESTIMABLE else "",
    )
