"""Finds what only the data can tell: whether the reports are true, and what else they would be."""

from __future__ import annotations

from collections.abc import Sequence

from prereg import progress
from prereg.checkout.results.row_counts import count_rows
from prereg.checkout.results.row_coverage import with_coverage
from prereg.checkout.results.small_tables import SmallTables
from prereg.git.objects import Objects
from prereg.model.evidence import Event
from prereg.model.findings import Finding
from prereg.model.results import Recomputed
from prereg.rules.amendments import last_before_outcomes
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings

# With one of these, the inputs of a report are themselves in doubt.
_UNRELIABLE = {
    "ledger-changed",
    "mapping-mismatch",
    "tag-moved",
    "tag-missing",
    "history-shallow",
    "format-unknown",
}


def recompute(
    objects: Objects, case: Case, *, demand_data: bool, sealing: bool = False
) -> Recomputed:
    """Compute every report of a study's plan again, and return the results and the findings.

    With `demand_data`, a report that cannot be computed here is a finding. With `sealing`, the
    latest run is held to what a seal requires. What an amendment has declared is left out.
    """
    events = case.timeline.events
    study = case.standing.study
    if not events or not study:
        return Recomputed()
    first = last_before_outcomes(case)
    recomputed = Recomputed(
        planned=_planned(events[-1], case), planned_at_first=_planned(first, case)
    )

    # 1. Only a study that has a plan and has run it needs the engine, which loads numpy.
    has_plan = any(event.study and event.study.plan for event in events)
    has_run = case.evidence.runs or case.evidence.receipts or any(event.seals for event in events)
    if has_plan and has_run:
        known = open_findings(case)
        if any(found.code in _UNRELIABLE for found in known):
            return recomputed._replace(notes=("nothing was reproduced, because of the findings",))
        from prereg.checkout.results.plan_results import with_results

        with progress.step("computing the results again"):
            recomputed = with_results(
                objects, case, first, recomputed, demand_data=demand_data, sealing=sealing
            )
        recomputed = recomputed._replace(findings=_not_among(known, recomputed.findings))

    # 2. Without a current run, count the rows if that is cheap.
    reader = SmallTables(objects, study)
    if recomputed.rows is None:
        recomputed = count_rows(reader, case, study, recomputed)

    # 3. Look for rows that the analysis may miss, or may read twice.
    recomputed = with_coverage(reader, case, study, recomputed)

    # 4. Hold the rows to the assignments.
    if case.evidence.allocation.series:
        from prereg.checkout.results.allocated_rows import check_allocated_rows

        allocated = check_allocated_rows(objects, case, sealing=sealing)
        recomputed = recomputed._replace(
            allocated=allocated,
            findings=(*recomputed.findings, *allocated.findings),
            notes=(*recomputed.notes, *allocated.notes),
        )

    notes = list(recomputed.notes)
    if demand_data and study.runs_code:
        notes.append(
            "the study's own command was not run, so its output is bound but not reproduced"
        )
    if demand_data and not notes and not recomputed.findings:
        notes.append("there is no report of a [plan] to reproduce")
    findings = [found for found in recomputed.findings if not case.declarations.cover(found)]
    return recomputed._replace(findings=tuple(dict.fromkeys(findings)), notes=tuple(notes))


def _not_among(known: Sequence[Finding], findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Return the findings that the rules have not made already, in other words."""
    places = {(found.code, found.commit, found.path) for found in known}
    return tuple(
        found for found in findings if (found.code, found.commit, found.path) not in places
    )


def _planned(event: Event, case: Case) -> tuple[int, int] | None:
    """Return the least and the most rows of the plan that is in force at an event."""
    study = case.timeline.registration(event).study
    if not study or not study.schedule:
        return None
    return study.schedule.least, study.schedule.most
