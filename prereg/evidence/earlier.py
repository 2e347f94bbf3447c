"""Searches the history before an event, at any path, for outcomes and for tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prereg.evidence.listings import Listing
from prereg.evidence.seen_rows import may_hold_rows
from prereg.evidence.survey import Survey
from prereg.git.graph import read_times
from prereg.model.evidence import ContentRequest, Event, Evidence, Search
from prereg.model.ledger import FREEZE
from prereg.model.study_file import in_ledger


class Found(NamedTuple):
    """What the searches of a request found."""

    numbers: dict[str, int]  # for each sought object, the number of the first event it preceded
    paths: dict[str, set[str]]  # and where it lay
    # By an event's number, each table that first came before that event, with a path of it.
    tables: dict[int, dict[str, str]]
    absent: set[str]


def search_history(survey: Survey, evidence: Evidence, request: ContentRequest) -> Found:
    """Run the searches in order. No commit is searched twice."""
    found = Found({}, {}, {}, set())
    searched: set[str] = set()
    for search in request.searches:
        event = search.event
        tables = found.tables.setdefault(event.record.number, {})
        for listing in _listings(survey, evidence, search, searched):
            files = listing.files()
            if files is None:
                found.absent.add(f"a tree before {event.name}")
            for oid, path in files or ():
                if oid in request.sought:
                    found.numbers.setdefault(oid, event.record.number)
                    found.paths.setdefault(oid, set()).add(path)
                if may_hold_rows(path) and not in_ledger(path):
                    tables.setdefault(oid, path)
        if event.kind != FREEZE:
            tables.update(_tables_registered_by(evidence, event))
    return found


def _tables_registered_by(evidence: Evidence, event: Event) -> Iterator[tuple[str, str]]:
    """Yield the object and path of each table that an event freezes, perhaps in its own commit."""
    for path, entry in evidence.files.get(event.commit, {}).items():
        if path in (event.manifest or ()) and may_hold_rows(path):
            yield entry.oid, path


def _listings(
    survey: Survey, evidence: Evidence, search: Search, searched: set[str]
) -> Iterator[Listing]:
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
        yield survey.search_blobs(tips, without=searched)
        searched |= tips


def _dated_beside(survey: Survey, anchors: Iterable[str], until: int) -> list[str]:
    """Return the commits that are neither before nor after the anchors, and are dated early."""
    graph = survey.graph
    if next(reversed(graph)) == survey.revision:  # Any commit that it lacks would come after it.
        return []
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
