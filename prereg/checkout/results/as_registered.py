"""Runs the last plan from before the outcomes on the final data, if the plan has changed since."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from prereg import plan as plans
from prereg.checkout.labelling import (
    Data,
    labels_for,
    plan_in_force,
    read_data,
    tables_read_by,
)
from prereg.checkout.outcomes import KeptElsewhere
from prereg.checkout.recorded_output import RecordedOutput, output_among, scripted_ids
from prereg.checkout.results.moved_batches import moved_batches, rows_to_add
from prereg.checkout.results.other_sample import on_any_grid, without_added_levels
from prereg.checkout.results.reproduction import Committed, course_before
from prereg.checkout.sample.sample_size import is_complete, outside_the_plan
from prereg.git.objects import Objects
from prereg.model.errors import PreregError
from prereg.model.evidence import Event
from prereg.model.history import Entry, Files
from prereg.model.study_file import StudyFile
from prereg.plan import Course, Plan, Report
from prereg.plan.engine.analysis import Analysed, Analysis
from prereg.plan.spec.data_schema import NO_DESIGN
from prereg.plan.spec.hypothesis_choices import hypothesis_choices
from prereg.rules.amendments import is_superseded
from prereg.rules.case import Case
from prereg.rules.wording import counted

_ASPECTS = ("outcome", "test", "exclusions", "sample size", "definition")
# The aspect that each key of a hypothesis belongs to. Any other key is part of its definition.
_ASPECT_OF_KEY = {
    "outcome": "outcome",
    "mean_of": "outcome",
    "where": "exclusions",
    **dict.fromkeys(("test", "alpha", "alternative", "margin", "variance", "cluster"), "test"),
    "leave_out": "exclusions",
    **dict.fromkeys(("draws", "exact_up_to", "interval", "level", "replicates", "fit"), "test"),
    **dict.fromkeys(("null", "with", "method"), "test"),
}


class Registered(NamedTuple):
    """The plan from before the outcomes, and what it gives."""

    plan: Plan | None  # None if the study had no plan then, or none that can be loaded
    report: Report | None
    why_not: str  # why there is no report, or why it is not the one that the plan asked for
    changed: Mapping[str, tuple[str, ...]]  # how each hypothesis of either plan differs
    lacks_data: bool = False  # There is no report only because the data are kept elsewhere.


def as_registered(objects: Objects, case: Case, first: Event, run: Committed) -> Registered | None:
    """Return what the plan of `first` gives, or None if it is in substance the reported plan."""
    if not first.study or not is_superseded(case, first):
        return None
    new = plan_in_force(case, run.event) if run.study.plan else None
    if not first.study.plan:
        return Registered(None, None, "", {})
    try:
        old = plan_in_force(case, first)
    except PreregError as error:
        return Registered(None, None, f"the registered plan cannot be run: {error.message}", {})

    reported_files = tables_read_by(new, run.study, run.files) if new else {}
    files = _registered_files(case, first, old, run, reported_files)
    reads_other_data = sorted(files.values()) != sorted(reported_files.values())
    study = first.study
    batches = moved_batches(objects, case, study, run) if study.plan_reads_outcomes else []

    # `analyze` has run the registered commands too, if they could give anything else.
    output = output_among(objects, case.evidence, run.study, run.files)
    earlier_output = output.at(run.study.as_registered_folder)
    has_other_code = bool(earlier_output.names())
    if has_other_code:
        output = earlier_output

    changed = _changes(old, new, reads_other_data, has_other_code) if new else {}
    is_the_same = new and not any(changed.values()) and _decisions(old) == _decisions(new)
    if is_the_same and not batches:
        return None

    try:
        data = Data([], [])
        if old.prepare:
            data = Data(output.prepared(study, old), [])
        elif old.reads_tables:
            data = read_data(objects, case, study, old, files)
        added = rows_to_add(objects, case, study, old, batches, data.outcomes)
        if is_the_same and not added:
            return None
        if new and added:
            changed = _changes(old, new, reads_other_data=True, has_other_code=has_other_code)
        data.outcomes.extend(added)
        left_out = 0
        if new and old.schedule != new.schedule:
            data, left_out = without_added_levels(old, new, data)

        # A row that was found again must not count both as read and as removed.
        course = course_before(case, run)
        found_again = sum(batch.rows_removed for batch in batches)
        course = course._replace(removed=max(course.removed - found_again, 0))
        labels = labels_for(objects, case.evidence, study, blind=False, seed="")
        analysis, gap = on_any_grid(old, study, data, labels)
        given = output.results_if_any(old)
        analysed = analysis.run(title="", labels=labels.kind, course=course, from_script=given)
    except KeptElsewhere as error:
        report = _judged_without_tables(old, output)
        why_not = "" if report else f"the registered plan needs the data: {error.message}"
        return Registered(old, report, why_not, changed, lacks_data=True)
    except PreregError as error:
        why_not = f"the registered plan cannot run on the final data: {error.message}"
        return Registered(old, None, why_not, changed)
    caveat = _caveat(_other_sample(old, analysed, course, gap), left_out)
    return Registered(old, analysed.report, caveat, changed)


def _judged_without_tables(plan: Plan, output: RecordedOutput) -> Report | None:
    """Return the plan's labels for a script's numbers, or None if a label depends on the rows."""
    if plan.looks or scripted_ids(plan) != list(plan.hypotheses):
        return None
    analysis = Analysis(replace(plan, design=NO_DESIGN), [])
    given = output.results_if_any(plan)
    return analysis.run(title="", labels="open", course=Course(), from_script=given).report


def _other_sample(plan: Plan, analysed: Analysed, course: Course, gap: str) -> str:
    """Return how the sample is not the registered one, or "". `gap` is what its grid lacks."""
    rows = analysed.size.rows
    if not plan.reads_tables or plan.schedule.is_complete(rows):
        return gap
    size = outside_the_plan(plan.schedule, rows)
    if course.removed:
        return f"{size}, after the removal of {counted(course.removed, 'row')}"
    look = analysed.report.look
    has_stopped_by_rule = look and look.crossed and not look.final
    if has_stopped_by_rule or is_complete(plan.schedule, analysed.size, course):
        return gap
    return size


def _caveat(other_sample: str, left_out: int) -> str:
    """Return the note that goes with each result as registered, or "" if none is needed."""
    parts = []
    if other_sample:
        parts.append(f"not the registered sample: {other_sample}")
    if left_out:
        parts.append(f"without {counted(left_out, 'row')} of levels that were added later")
    return "; ".join(parts)


def _registered_files(
    case: Case, first: Event, old: Plan, run: Committed, reported: Files
) -> Files:
    """Return the final data that the registered plan would read, with its inputs as they were."""
    study = first.study
    assert study
    chosen = {}
    for path, entry in tables_read_by(old, study, run.files).items():
        if not study.is_frozen(path) and path not in case.evidence.not_data:
            chosen[path] = entry

    chosen = _with_files_elsewhere(case, study, run.files, chosen, reported)

    registered = case.evidence.files.get(first.commit)
    if registered is None:
        registered = case.history.files_at(min(first.anchors))
    for path, entry in tables_read_by(old, study, registered).items():
        if study.is_frozen(path):
            chosen[path] = entry
    return chosen


def _with_files_elsewhere(
    case: Case, study: StudyFile, final: Files, chosen: Files, reported: Files
) -> dict[str, Entry]:
    """Add the outcomes at paths that the registered plan does not name, if they are its data.

    results/a.csv was moved, or copied, to data/a.csv       data/a.csv takes its place
    data/b.csv was collected after that move                it counts too
    "!results/pilot/" was deleted from the study file       the pilot stays out
    """
    versions: dict[str, set[str]] = {}
    moved_away = set()
    left_out = set()
    for _, path, oid in case.evidence.introductions:
        versions.setdefault(path, set()).add(oid)
        if study.plan_reads(path) and path not in final:
            moved_away.add(oid)
        elif _is_left_out(study, path):
            left_out.add(oid)
    unreported = {entry.oid: path for path, entry in chosen.items() if path not in reported}

    files = dict(chosen)
    for path in sorted(versions.keys() & final.keys() - chosen.keys() - case.evidence.not_data):
        if final[path].is_link or not study.is_table(path) or study.is_frozen(path):
            continue
        has_moved = not versions[path].isdisjoint(moved_away)
        if path not in reported:
            if has_moved and not _is_left_out(study, path):
                files[path] = final[path]
            continue
        copied = versions[path] & unreported.keys()
        for oid in copied:
            del files[unreported.pop(oid)]
        if copied or has_moved or versions[path].isdisjoint(left_out):
            files[path] = final[path]
    return files


def _is_left_out(study: StudyFile, path: str) -> bool:
    """Return True if the study file knows of a path, and keeps it from the plan."""
    if study.is_outcome(path):
        return not study.plan_reads(path)
    return any(
        patterns.excludes(path) for patterns in (study.outcomes, study.external, study.plan_files)
    )


def _decisions(plan: Plan) -> list[object]:
    choices = plans.resolved(plan)
    return [choices.get(key) for key in ("criteria", "gates", "decisions")]


def _changes(
    old: Plan, new: Plan, reads_other_data: bool, has_other_code: bool
) -> dict[str, tuple[str, ...]]:
    """Return, for each hypothesis of either plan, the aspects in which it differs."""
    shared = _changes_to_all(old, new)
    if reads_other_data:
        shared.add("exclusions")
    changed: dict[str, tuple[str, ...]] = {}
    for name in {**old.hypotheses, **new.hypotheses}:
        if name not in old.hypotheses:
            changed[name] = ("added",)
        elif name not in new.hypotheses:
            changed[name] = ("dropped",)
        else:
            aspects = shared | _changes_to(name, old, new)
            if has_other_code and (old.prepare or old.hypotheses[name].is_scripted):
                aspects.add("definition")
            changed[name] = tuple(aspect for aspect in _ASPECTS if aspect in aspects)
    return changed


def _changes_to_all(old: Plan, new: Plan) -> set[str]:
    before = plans.resolved(old)
    after = plans.resolved(new)
    aspects = set()
    if any(before.get(key) != after.get(key) for key in ("exclude", "rerun", "status")):
        aspects.add("exclusions")
    if old.schedule != new.schedule or old.looks != new.looks:
        aspects.add("sample size")
    if old.prepare != new.prepare or (old.prepare and old.files != new.files):
        aspects.add("definition")
    if old.seed != new.seed:
        aspects.add("test")

    used = set()
    for rule in old.exclude.values():
        used |= old.sources(rule.expression)
    if _definitions(old, used) != _definitions(new, used):
        aspects.add("exclusions")
    return aspects


def _changes_to(name: str, old: Plan, new: Plan) -> set[str]:
    before = hypothesis_choices(old.hypotheses[name])
    after = hypothesis_choices(new.hypotheses[name])
    aspects = set()
    for key in before.keys() | after.keys():
        if before.get(key) != after.get(key):
            aspects.add(_ASPECT_OF_KEY.get(key, "definition"))
    if _families(old, name) != _families(new, name) or _gates(old) != _gates(new):
        aspects.add("test")

    # A column can be given another meaning under the same name.
    estimand = old.hypotheses[name].estimand
    grouping = {*estimand.compared, *estimand.unit, *estimand.within}
    used = {
        "outcome": old.sources(estimand.outcome) if estimand.outcome else set(),
        "exclusions": old.sources(estimand.where) if estimand.where else set(),
        "definition": grouping | {estimand.separate, estimand.cluster},
    }
    for aspect, columns in used.items():
        if _definitions(old, columns) != _definitions(new, columns):
            aspects.add(aspect)
    for member in estimand.mean_of:
        if member in new.hypotheses:
            aspects |= _changes_to(member, old, new) & {"outcome"}
    return aspects


def _families(plan: Plan, name: str) -> list[tuple[str, set[str]]]:
    families = [family for family in plan.families.values() if name in family.members]
    return [(family.method, set(family.members)) for family in families]


def _gates(plan: Plan) -> list[list[str]]:
    """Return the conditions of each gate, which can keep a result from being reached."""
    gates = []
    for members in plan.gates.values():
        gates.append([plan.criteria[member].text for member in members])
    return gates


def _definitions(plan: Plan, columns: set[str]) -> dict[str, object]:
    """Return what the plan says of these columns, and of those that they are derived from."""
    names = set(columns)
    for name in columns & plan.derived.keys():
        names |= plan.sources(plan.derived[name].expression)
    definitions: dict[str, object] = {name: plan.contract.get(name) for name in names}
    for name in names & plan.derived.keys():
        definitions[name] = (plan.derived[name].expression.text, plan.derived[name].per)
    for blinded in plan.blinding.columns if plan.blinding else ():
        for name in names & blinded.attributes.keys():
            definitions[name] = dict(blinded.attributes[name])
    return definitions
