"""Finds the commits, on any ref, that were made while a study's conditions had to stay hidden."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prereg.evidence.survey import Survey
from prereg.git.graph import Node, read_times
from prereg.model.evidence import Event, Evidence
from prereg.model.ledger import UNBLIND, ledger_path


class BlindPeriod(NamedTuple):
    """The commits between the draw of the codes and the end of the secrecy."""

    commits: list[str]  # parents come first
    after_freeze: set[str]  # those of them that came after the freeze


def blind_period(survey: Survey, evidence: Evidence, end: Event | None) -> BlindPeriod:
    """Return the period that ends with this event, or has not ended.

    Ancestry places a commit where it can. One that is beside an event is placed by its date.
    """
    graph = survey.graph
    freeze = evidence.events[0]
    outside = _at_or_before(graph, _parents_of_the_ledger(survey, evidence))
    for event in evidence.events:
        if event.kind == UNBLIND:  # a squash may have put it into one commit with the seal
            outside |= event.anchors
    if end:
        outside |= _later(survey, end)
    commits = [name for name in graph if name not in outside]
    return BlindPeriod(commits, _later(survey, freeze).intersection(commits))


def _parents_of_the_ledger(survey: Survey, evidence: Evidence) -> list[str]:
    """Return the last commits before the study had a ledger. No mapping existed yet."""
    folder = ledger_path(evidence.id)
    writing = []
    for name, commit in evidence.history.commits.items():
        if any(change.path.startswith(folder) for change in commit.changes[0]):
            writing.append(name)
    parents: list[str] = []
    for name in evidence.history.first_of(writing):
        parents += survey.graph[name].parents
    return parents


def _later(survey: Survey, event: Event) -> set[str]:
    """Return the descendants of an event, and the commits beside it that are dated after it."""
    graph = survey.graph
    reached = set(event.anchors)
    for name, node in graph.items():
        if not reached.isdisjoint(node.parents):
            reached.add(name)
    later = reached - event.anchors
    beside = graph.keys() - later - _at_or_before(graph, event.anchors)
    for name, authored, committed in read_times(survey.objects, beside):
        if min(authored, committed) > event.record.time:
            later.add(name)
    return later


def _at_or_before(graph: Mapping[str, Node], tips: Iterable[str]) -> set[str]:
    reached = set(tips)
    for name in reversed(list(graph)):
        if name in reached:
            reached.update(graph[name].parents)
    return reached
