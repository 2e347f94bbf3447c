"""Sets each reported result of a plan beside what it would otherwise have been."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from prereg.checkout.labelling import plan_in_force
from prereg.checkout.recorded_output import (
    scripted_ids,
)
from prereg.checkout.results.alternative import Alternative, arm_rows, by_id, estimate_of
from prereg.checkout.results.as_registered import Registered, as_registered
from prereg.checkout.results.before_corrections import (
    before_corrections,
    changes_that_reach,
    corrections_that_matter,
)
from prereg.checkout.results.first_look import at_first_look, confirmatory_at_first_look
from prereg.checkout.results.missing_values import rows_without_value
from prereg.checkout.results.removed_rows import removed_by_arm, rows_gone
from prereg.checkout.results.reproduction import (
    Reproduction,
    committed_at,
    committed_reports,
    reproduce,
)
from prereg.checkout.sample.repeated_rows import Rows, repeats_among
from prereg.checkout.sample.sample_findings import looks_outside_the_plan, seals_outside_the_plan
from prereg.git.objects import Objects
from prereg.model.evidence import Event
from prereg.model.findings import Finding
from prereg.model.ledger import WITHDRAWAL
from prereg.model.results import Estimate, Recomputed, ResultReport, ResultSource, SealedEstimate
from prereg.plan import Plan
from prereg.plan.engine.analysis import Analysed
from prereg.plan.report.result_schema import ReportedResult
from prereg.plan.spec.hypothesis import Role
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange

_DROPPED = "dropped"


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
        dropped = tuple(_results(sealed, reproductions, registered, None))
        return so_far._replace(results=_with_first_looks(objects, case, dropped))
    last = reproductions[-1] if reproductions else None
    if not last or not last.report or last.committed.event is not binding[-1]:
        return so_far._replace(first_looks=confirmatory_at_first_look(objects, case))
    so_far = _with_counts(so_far, last)._replace(rows_gone=rows_gone(case, last))
    if last.computation:
        plan, data, labels, *_ = last.computation
        rows = Rows(last.committed.study, plan, last.committed.files, data, labels)
        so_far = so_far._replace(repeats=repeats_among(objects, case, rows))
    if last.committed.is_blind:
        return so_far

    # 4. Run the plan as it was registered, and on the data as they were collected.
    registered = as_registered(objects, case, first, last.committed)
    plan = plan_in_force(case, last.committed.event)
    changes = changes_that_reach(case, last, plan)
    uncorrected = before_corrections(objects, case, last, changes) if changes else None
    if uncorrected:
        findings += corrections_that_matter(objects, case, last, changes, uncorrected)
    unsourced = _results(last, reproductions[:-1], registered, uncorrected)
    results = tuple(each._replace(source=_source_of(each, plan)) for each in unsourced)
    if last.computation:
        so_far = _with_arms(so_far, last.computation.analysed, uncorrected, changes)
    return so_far._replace(
        findings=tuple(findings),
        results=_with_first_looks(objects, case, results),
        results_are_stated=last.computation is None,
        rows_without_value=rows_without_value(last, results),
    )


def _with_arms(
    so_far: Recomputed,
    analysed: Analysed,
    uncorrected: Alternative | None,
    changes: Sequence[DataChange],
) -> Recomputed:
    """Return `so_far` with each arm's rows that were removed, were kept, or lack a value."""
    before = uncorrected.read_by_arm if uncorrected else ()
    after = arm_rows(analysed.read_by_arm)
    missing = {name: arm_rows(rows) for name, rows in analysed.missing_by_arm.items() if rows}
    return so_far._replace(
        analysed_by_arm=arm_rows(analysed.kept_by_arm),
        gone_by_arm=removed_by_arm(before, after, changes, so_far.rows_gone),
        missing_by_arm=missing,
    )


def _with_first_looks(
    objects: Objects, case: Case, results: Sequence[ResultReport]
) -> tuple[ResultReport, ...]:
    looks = at_first_look(objects, case, [result.id for result in results])
    return tuple(result._replace(first_look=looks.get(result.id)) for result in results)


def _with_counts(so_far: Recomputed, last: Reproduction) -> Recomputed:
    assert last.report
    if not last.report.sample.planned:  # The plan reads no tables.
        return so_far
    so_far = so_far._replace(rows=last.report.sample.actual)
    if last.computation is None or last.computation.plan.prepare:
        return so_far
    outcomes, inputs, _ = last.computation.data
    cells = sum(len(table) * len(table.columns) for table in [*outcomes, *inputs])
    return so_far._replace(cells=cells, rows_from_inputs=sum(map(len, inputs)))


def _source_of(result: ResultReport, plan: Plan) -> ResultSource:
    if result.id in scripted_ids(plan):
        return "script"
    return "prepared" if plan.prepare else "outcomes"


def _results(
    last: Reproduction,
    earlier: Sequence[Reproduction],
    registered: Registered | None,
    uncorrected: Alternative | None,
) -> Iterator[ResultReport]:
    """Yield the reported results, and then those that only an earlier plan had."""
    reported = by_id(last.report) if last.report else {}
    from_inputs = last.computation.analysed.rows_from_inputs if last.computation else {}
    sealed = {}
    for run, report, *_ in earlier:
        if report and not run.is_blind:
            sealed[run.name] = by_id(report)

    for name, role in _roles(reported, registered, sealed.values()).items():
        result = reported.get(name)
        now = estimate_of(result) if result else Estimate(_DROPPED)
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
            reading=now.reading,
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
    return Alternative(registered.report, registered.why_not, registered.lacks_data).estimate(name)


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
        then = estimate_of(results[name])
        if then._replace(note="", reading=now.reading) != now._replace(note=""):
            yield SealedEstimate(tag, then)
