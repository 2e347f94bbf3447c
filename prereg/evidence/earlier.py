"""Searches the history before an event, at any path, for outcomes and for tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prereg.evidence.survey import Survey
from prereg.git.graph import read_times
from prereg.git.objects import BlobSearch
from prereg.model.evidence import ContentRequest, Evidence, Search
from prereg.model.ledger import FREEZE
from prereg.model.study_file import in_ledger, is_table


class Found(NamedTuple):
    """What the searches of a request found."""

    numbers: dict[str, int]  # for each sought object, the number of the first event it preceded
    paths: dict[str, set[str]]  # and where it lay
    tables: dict[str, str]  # each table from before the freeze, with a path of it
    absent: set[str]


def search_history(survey: Survey, evidence: Evidence, request: ContentRequest) -> Found:
    """Run the searches in order. No commit is searched twice."""
    found = Found({}, {}, {}, set())
    searched: set[str] = set()
    for search in request.searches:
        event = search.event
        for listing in _listings(survey, evidence, search, searched):
            files = listing.files()
            if files is None:
                found.absent.add(f"a tree before {event.name}")
            for oid, path in files or ():
                if oid in request.sought:
                    found.numbers.setdefault(oid, event.record.number)
                    found.paths.setdefault(oid, set()).add(path)
                if event.kind == FREEZE and is_table(path) and not in_ledger(path):
                    found.tables.setdefault(oid, path)
    return found


def _listings(
    survey: Survey, evidence: Evidence, search: Search, searched: set[str]
) -> Iterator[BlobSearch]:
    """Yield git's listings of the history before an event, and add its tips to `searched`."""
    event = search.event
    if event.kind == FREEZE and event.commit and evidence.id in survey.before_freeze:
        yield survey.before_freeze[evidence.id]
        searched.add(event.record.parent)

    tips = {survey.graph[commit].parents[position] for commit, position in search.boundary}
    if search.others_until is not None:
        tips.update(_dated_beside(survey, event.anchors, search.others_until))
    tips -= searched
    if tips:
        yield survey.objects.search_blobs(tips, without=searched)
        searched |= tips


def _dated_beside(survey: Survey, anchors: Iterable[str], until: int) -> list[str]:
    """Return the commits that are neither before nor after the anchors, and are dated early."""
    graph = survey.graph
    after = set(anchors)
    for name, node in graph.items():
        if not after.isdisjoint(node.parents):
            after.add(name)
    # What the revision holds is searched from the boundary, whatever its dates say.
    placed = {survey.revision, *anchors}
    for name in reversed(graph):
        if name in placed:
            placed.update(graph[name].parents)

    beside = [name for name in graph if name not in after and name not in placed]
    times = read_times(survey.objects, beside)
    return [name for name, authored, committed in times if min(authored, committed) <= until]
