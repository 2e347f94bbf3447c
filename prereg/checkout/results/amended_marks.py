"""Marks in a plan's report what was amended after outcomes existed.

report.md travels alone, so it must not pass for the registered analysis. The marks are wording,
and reproduction does not compare them.
"""

from __future__ import annotations

from msgspec import UNSET
from msgspec.structs import replace

from prereg.model.evidence import Event
from prereg.model.history import Files
from prereg.plan import Plan, Report
from prereg.plan.report.result_schema import Lateness
from prereg.rules.amendments import last_before_outcomes, substantive_amendments
from prereg.rules.case import Case
from prereg.rules.looks import follows_a_look
from prereg.rules.prose import is_prose
from prereg.rules.study_changes import study_file_changes

_AFTER_THE_RESULTS = ("criteria", "gates", "decisions")  # These keys change no result.
_DOCUMENTS = (".pdf", ".docx", ".odt")


def with_amended_marks(report: Report, case: Case, plan: Plan, in_force: Event) -> Report:
    """Return the report with the late amendments up to an event marked on it and its results."""
    substantive = {event.name for event in substantive_amendments(case)}
    earlier = last_before_outcomes(case)
    marks: dict[str, Lateness] = {}
    for event in case.timeline.events_until(in_force):
        if not event.registers or event.record.number <= earlier.record.number:
            continue
        is_informed = follows_a_look(case.timeline, event)
        lateness: Lateness = "after-look" if is_informed else "after-outcomes"
        names = _added(earlier, event)
        if event.name in substantive:
            report = replace(report, amended=lateness)
            names |= _changed(plan, earlier, event, case.timeline.final_files)
        marks.update(dict.fromkeys(names, lateness))
        earlier = event
    results = []
    for result in report.hypotheses:
        results.append(replace(result, amended=marks.get(result.hypothesis, UNSET)))
    return replace(report, hypotheses=results)


def _added(old: Event, new: Event) -> set[str]:
    return _hypotheses(new) - _hypotheses(old)


def _hypotheses(event: Event) -> set[str]:
    plan = event.study.plan if event.study else None
    return set(plan.get("hypotheses", ())) if plan else set()


def _changed(plan: Plan, old: Event, new: Event, files: Files) -> set[str]:
    """Return the hypotheses of a plan whose result an amendment may have changed."""
    everything = set(plan.hypotheses)
    if not old.study or not new.study:
        return everything
    for path in files:
        if old.study.analyses(path) != new.study.analyses(path):
            return everything

    names = set()
    for change in study_file_changes(old.study, new.study, {}):
        if change.topic == "plan" and change.subject not in _AFTER_THE_RESULTS:
            return everything
        if change.topic == "hypothesis":
            names.add(change.subject)

    edited = _edited_files(old, new)
    if any(map(new.study.plan_reads, edited)):
        return everything
    has_other_code = bool(edited) or old.study.commands != new.study.commands
    for name, hypothesis in plan.hypotheses.items():
        runs_other_code = has_other_code and (plan.prepare or hypothesis.is_scripted)
        if runs_other_code or names.intersection(hypothesis.estimand.mean_of):
            names.add(name)
    return names


def _edited_files(old: Event, new: Event) -> list[str]:
    """Return the frozen files that differ, but for the study file and what is for people."""
    assert old.study and new.study
    differing = (old.manifest or {}).items() ^ (new.manifest or {}).items()
    edited = []
    for path, _ in differing:
        is_text = is_prose(new.study, path) or path.lower().endswith(_DOCUMENTS)
        if not is_text and path not in (old.study.path, new.study.path):
            edited.append(path)
    return edited
