"""What was frozen stays as it was frozen, in every commit, until the study is amended or ends."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.model.history import Change, Files
from prereg.model.ledger import AMENDMENT
from prereg.rules.case import Case
from prereg.rules.comparison import Comparison, Difference, compare
from prereg.rules.once import once
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short


class _State(NamedTuple):
    """Some commits that have the same frozen files, under the same registration."""

    registration: Event
    comparison: Comparison
    commits: list[str]


class _Amended(NamedTuple):
    """An amendment's files, beside the registration that it replaces."""

    amendment: Event
    replaced: Event
    comparison: Comparison


def protocol_is_unchanged(case: Case) -> Iterator[Finding]:
    """Report each commit that brings in a departure from the registration then in force."""
    departures = departures_by_commit(case)
    names = {event.record.number: event.name for event in case.evidence.events}
    for name, commit in case.history.commits.items():
        if not departures.get(name):
            continue
        inherited = [departures.get(parent, set()) for parent in commit.parents]
        for number, (path, oid, how) in sorted(departures[name].difference(*inherited)):
            message = f"{path} is {how} in commit {short(name)}, compared with {names[number]}"
            yield finding("protocol-changed", message, name, path, content=oid, since=number)


def departures_by_commit(case: Case) -> dict[str, set[tuple[int, Difference]]]:
    """Return how each commit departs from the registration in force, with that one's number."""
    departures: dict[str, set[tuple[int, Difference]]] = {}
    for registration, comparison, commits in _states(case.timeline):
        number = registration.record.number
        differences = {(number, difference) for difference in comparison.differences(case.content)}
        departures.update(dict.fromkeys(commits, differences))
    return departures


def amendments_list_their_changes(case: Case) -> Iterator[Finding]:
    """Report all that each amendment changes. What it declares is then dropped, as for any rule.

    An amendment's commit matches its own manifest, so the rule above sees nothing there.
    """
    for amendment, replaced, comparison in _amendments(case.timeline):
        since = replaced.record.number
        for path, oid, how in comparison.differences(case.content):
            message = f"{path} is {how} in {amendment.name}, which does not declare it"
            yield finding(
                "protocol-changed", message, amendment.commit, path, content=oid, since=since
            )


def comparisons(timeline: Timeline) -> Iterator[Comparison]:
    """Yield the comparisons that these two rules make."""
    for state in _states(timeline):
        yield state.comparison
    for amended in _amendments(timeline):
        yield amended.comparison


def _amendments(timeline: Timeline) -> Iterator[_Amended]:
    files = timeline.evidence.files
    for previous, event in pairwise(timeline.events):
        if event.kind == AMENDMENT and event.commit in files:
            replaced = timeline.registration(previous)
            yield _Amended(event, replaced, compare(timeline, replaced, files[event.commit]))


@once
def _states(timeline: Timeline) -> list[_State]:
    """Group the commits from the freeze on, so that each state is compared only once."""
    in_force = {
        event.fingerprint: timeline.registration(event) for event in timeline.evidence.events
    }
    states: dict[tuple[str, int], _State] = {}
    frozen_files = _frozen_files(timeline)
    for name, files in frozen_files.items():
        last_event = timeline.last_event_in(name)
        if last_event is None or timeline.is_after_the_end(name):
            continue
        registration = in_force[last_event.fingerprint]
        key = (registration.fingerprint, id(files))
        if key not in states:
            states[key] = _State(registration, compare(timeline, registration, files), [])
        states[key].commits.append(name)
    return list(states.values())


def _frozen_files(timeline: Timeline) -> dict[str, Files]:
    """Return each commit's frozen files. Commits that change none share one and the same mapping.

    Without the whole history, only the revision's own files are known.
    """
    evidence = timeline.evidence
    frozen: dict[str, Files] = {}
    if timeline.history.whole:
        for name, commit in timeline.commits_in_scope():
            inherited = frozen[commit.parents[0]] if commit.parents else {}
            changes = [change for change in commit.changes[0] if evidence.is_frozen(change.path)]
            frozen[name] = _changed(inherited, changes) if changes else inherited
    may_be_later_work = timeline.standing.has_ended and not timeline.history.whole
    if evidence.revision in evidence.files and not may_be_later_work:
        frozen[evidence.revision] = evidence.current
    return frozen


def _changed(files: Files, changes: list[Change]) -> Files:
    changed = dict(files)
    for path, _, new in changes:
        if new:
            changed[path] = new
        else:
            changed.pop(path, None)
    return changed
