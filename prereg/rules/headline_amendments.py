"""What the headline says of amendments: what each one changed, and what its authors knew."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prereg.model.ledger import NOT_DATA
from prereg.model.results import Amended, EventReport, StudyReport
from prereg.rules.wording import counted, listed, was

_MOST_NAMED = 4
_PARTS_OF_A_HYPOTHESIS = ("outcome", "test", "definition")
_PARTS_OF_THE_PLAN = {"exclude": "the exclusion rules were", "design": "the planned sample was"}

# The declared findings that put the order or the record in doubt, the gravest first.
_DOUBTS: Mapping[str, str] = {
    "history-rewritten": (
        "history was rewritten, so the order of events until then is the author's word"
    ),
    NOT_DATA: "it is the author's word that there are no data in {paths}, from before the freeze",
    "blinding-broken": "the blinding was broken before the seal",
    "run-unrecorded": "the outcomes are not those of the runs on record",
    "too-many-runs": "there were more runs than were registered",
    "allocation-differs": "the data do not follow the registered allocation",
    "environment-changed": "the analysis's environment changed after outcomes existed",
    "ledger-forked": "a rival record of this study exists on another branch",
    "path-opaque": "nothing behind the link or submodule at {paths} was checked",
}
MAYBE_EARLIER = ("outcome-existed-earlier", "outcome-dated-earlier", "outcome-on-other-branch")
_TOLD_WITH_THE_DATA = ("data-after-look", "sample-differs", *MAYBE_EARLIER)


class LateChange(NamedTuple):
    """A substantive change that was made after outcomes existed."""

    change: Amended
    when: str


def when(report: StudyReport, event: EventReport) -> str:
    """Return what the authors could know at an event that came after outcomes existed."""
    if event.follows_look:
        return "after the result was known"
    if event.follows_empty_runs:
        return event.timing_in_words
    earlier = [other.event for other in report.events[: report.events.index(event)]]
    if "unblind" in earlier:
        return "after the unblinding"
    if report.blinding and not report.blinding.broken:
        return "while blind, after outcomes existed"
    return "after the results were sealed" if "seal" in earlier else "after outcomes existed"


def late_changes(report: StudyReport) -> Iterator[LateChange]:
    """Yield the late, substantive changes. The latest come first, since more was known by then."""
    for event in reversed(report.amendments):
        for change in event.amended:
            if change.is_substantive and event.timing != "before-outcomes":
                yield LateChange(change, when(report, event))


def declared_paths(report: StudyReport, *codes: str) -> list[str]:
    """Return the paths of the declared findings that have one of these codes."""
    paths = set()
    for event in report.amendments:
        for declared in event.declares:
            if declared.code in codes:
                paths.add(declared.path)
    return sorted(paths)


def amended_hypotheses(report: StudyReport) -> dict[str, list[LateChange]]:
    """Return the late changes of each hypothesis that has any."""
    by_name: dict[str, list[LateChange]] = {}
    for late in late_changes(report):
        if late.change.topic == "hypothesis":
            by_name.setdefault(late.change.subject, []).append(late)
    return by_name


def changed_hypotheses(report: StudyReport) -> Iterator[str]:
    """Yield clauses such as "the test for H1 was changed after the result was known"."""
    groups: dict[tuple[tuple[str, ...], str, str], list[str]] = {}
    for name, changes in amended_hypotheses(report).items():
        distinct = dict.fromkeys(changes)
        # The results show the sum of all changes, and so cannot say which part changed when.
        parts = _changed_parts(report, name) if len(distinct) == 1 else ()
        for change, moment in distinct:
            verb = change.phrase.partition(" ")[0]
            groups.setdefault((parts, verb, moment), []).append(name)

    for (parts, verb, moment), names in groups.items():
        if parts:
            yield f"the {listed(parts)} for {listed(names)} {was(len(parts))} {verb} {moment}"
        else:
            yield f"{listed(names)} {was(len(names))} {verb} {moment}"


def _changed_parts(report: StudyReport, name: str) -> tuple[str, ...]:
    changed: set[str] = set()
    for result in report.results:
        if result.id.partition("/")[0] == name:
            changed.update(result.changed)
    parts = tuple(part for part in _PARTS_OF_A_HYPOTHESIS if part in changed)
    return () if parts == ("definition",) else parts


def changed_plan(report: StudyReport) -> Iterator[str]:
    """Yield a clause for each part of the plan that was changed, and that all results rest on."""
    told = {"design"} if is_resized(report) else set()
    for change, moment in late_changes(report):
        if change.topic == "plan" and change.subject not in told:
            told.add(change.subject)
            part = _PARTS_OF_THE_PLAN.get(change.subject, f"the plan's `{change.subject}` was")
            yield f"{part} changed {moment}"


def is_resized(report: StudyReport) -> bool:
    """Return True if the planned size is known to differ from the one before the outcomes."""
    sizes = {report.data.planned, report.data.planned_at_first}
    return None not in sizes and len(sizes) == 2


def declared_doubts(report: StudyReport) -> Iterator[str]:
    """Yield a clause for each kind of declared finding that leaves something unchecked."""
    for code, clause in _DOUBTS.items():
        paths = declared_paths(report, code)
        if paths:
            yield clause.format(paths=listed(paths, _MOST_NAMED))


def other_changes(report: StudyReport) -> Iterator[str]:
    """Yield the late changes that no other clause tells."""
    told = {*_DOUBTS, *_TOLD_WITH_THE_DATA}
    if report.data.changed_when:
        told.add("outcome-rewritten")
    by_moment: dict[str, list[str]] = {}
    for change, moment in late_changes(report):
        is_untold_finding = change.topic == "finding" and change.subject not in told
        if change.topic == "other" or is_untold_finding:
            by_moment.setdefault(moment, []).append(change.phrase)
    for moment, phrases in by_moment.items():
        yield f"{moment}, the authors {listed(list(dict.fromkeys(phrases)), _MOST_NAMED)}"


def made_in_time(report: StudyReport) -> Iterator[str]:
    """Yield the number of substantive amendments in a study that has no late one."""
    number = sum(event.weight == "substantive" for event in report.amendments)
    if number:
        yield f"{counted(number, 'amendment')} {was(number)} made before outcomes existed"
