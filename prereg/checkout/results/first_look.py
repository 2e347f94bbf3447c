"""Finds each result as it stood when the authors first saw it, if the data have changed since."""

from __future__ import annotations

from collections.abc import Collection

from prereg import plan as plans
from prereg.checkout.labelling import (
    Data,
    analysis_of,
    data_among,
    labels_for,
    plan_in_force,
)
from prereg.checkout.recorded_output import RecordedOutput, run_folder, scripted_ids
from prereg.checkout.results.alternative import Alternative
from prereg.checkout.runs import inputs_digest
from prereg.checkout.sample.sample_size import course_of, is_complete
from prereg.evidence.content import digests_of
from prereg.git.objects import Objects
from prereg.model.errors import PreregError
from prereg.model.evidence import Run
from prereg.model.results import LookEstimate
from prereg.model.study_file import StudyFile
from prereg.plan import REPORT_JSON, Plan, Report, Size
from prereg.rules.case import Case
from prereg.rules.looks import Look, first_outdated_look, looks_of


def at_first_look(
    objects: Objects, case: Case, results: Collection[str]
) -> dict[str, LookEstimate]:
    """Return, by result, the earliest look that showed it on other data than the final ones.

    A registered interim look does not count. A result that was added late has a later first look.
    """
    looks = looks_of(case)
    if all(look.saw_final for look in looks):
        return {}
    found: dict[str, LookEstimate] = {}
    shown_before: set[str] = set()
    for look in looks:
        run = look.run
        study = case.timeline.study_in(run.commit)
        plan = _plan_of(case, run)
        if not study or not plan:
            continue
        shown = [name for name in plan.roles() if name in results]
        wanted = [name for name in shown if name not in found]
        if wanted and not look.saw_final and not _is_interim(case, look, plan):
            then, is_stated = _report_of(objects, case, study, plan, run)
            for name in wanted:
                estimate = then.estimate(name)
                if estimate:
                    found[name] = LookEstimate(
                        run=run.receipt.number,
                        rows=then.report.sample.actual if then.report else 0,
                        is_first=name not in shown_before,
                        is_stated=bool(then.report) and (is_stated or name in scripted_ids(plan)),
                        result=estimate,
                    )
        shown_before.update(shown)
    return found


def confirmatory_at_first_look(objects: Objects, case: Case) -> dict[str, LookEstimate]:
    """Return what the first look showed of the results that were confirmatory then."""
    run = first_outdated_look(case)
    plan = _plan_of(case, run) if run and not case.standing.is_blind else None
    if plan is None:
        return {}
    names = [name for name, role in plan.roles().items() if role == "confirmatory"]
    return at_first_look(objects, case, names)


def _plan_of(case: Case, run: Run) -> Plan | None:
    """Return the plan that a run followed, or None if it had none that can be loaded."""
    event = case.timeline.last_event_in(run.commit)
    if not event or not event.study or not event.study.plan:
        return None
    try:
        return plan_in_force(case, event)
    except PreregError:
        return None


def _is_interim(case: Case, look: Look, plan: Plan) -> bool:
    """Return True for a registered look, unless losses had made its sample the complete one."""
    if not look.is_registered:
        return False
    commit = look.run.commit
    course = course_of(case, commit, case.history.files_at(commit))
    return not is_complete(plan.schedule, Size(look.run.receipt.rows), course)


def _report_of(
    objects: Objects, case: Case, study: StudyFile, plan: Plan, run: Run
) -> tuple[Alternative, bool]:
    """Return what a look gave, and whether that is only the authors' word."""
    files = case.history.files_at(run.commit)
    folder = run_folder(study, is_dummy=False)
    output = RecordedOutput(objects, case.evidence, files, run.receipt.outputs, folder)
    computed = _computed(case, study, plan, run, output)
    if computed:
        return Alternative(computed), False
    stated = _stated(output)
    if stated:
        return Alternative(stated), True
    why = f"neither the data nor the report of analysis run {run.receipt.number} are here"
    return Alternative(None, why, lacks_data=True), False


def _computed(
    case: Case, study: StudyFile, plan: Plan, run: Run, output: RecordedOutput
) -> Report | None:
    """Return the report computed again, or None if the data that the run read are not here."""
    objects = output.objects
    commit = run.analysed or run.commit
    files = case.history.files_at(commit)
    try:
        # After a squash or a rebase, the commit may hold data that came later than the look.
        digests = digests_of(objects, case.content, study.analysis_inputs(files))
        if inputs_digest(digests) != run.receipt.inputs:
            return None
        if plan.prepare:
            data = Data(output.prepared(study, plan), [])
        else:
            data = data_among(objects, case, study, plan, files)
        labels = labels_for(objects, case.evidence, study, blind=False, seed="")
        course = course_of(case, run.commit, output.files, before=run.receipt.number)
        analysis = analysis_of(plan, study, data, labels)
        given = output.results_for(plan)
        return analysis.run(title="", labels=labels.kind, course=course, from_script=given).report
    except PreregError:
        return None


def _stated(output: RecordedOutput) -> Report | None:
    """Return the report that the run's receipt binds, or None if it is not here."""
    if REPORT_JSON not in output.names():
        return None
    try:
        return plans.read_report(output.read([REPORT_JSON])[REPORT_JSON])
    except (PreregError, ValueError):
        return None
