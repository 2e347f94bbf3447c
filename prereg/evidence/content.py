"""Reads the content that the rules ask about, and nothing else."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

from prereg.evidence.growth import compare_versions
from prereg.evidence.ledger_files import read_pointers
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.model.evidence import (
    EXTERNAL,
    MIN_TELLING_BYTES,
    UNKNOWN,
    Content,
    ContentRequest,
    Evidence,
)
from prereg.model.history import Files
from prereg.model.ledger import FREEZE


def read_content(survey: Survey, evidence: Evidence, request: ContentRequest) -> Content:
    """Return the answer to the rules' request."""
    objects = survey.objects

    # 1. Search the history before each event for the content of the outcomes.
    preceded, absent = _search(survey, evidence, request)

    # 2. Read the pointers of earlier versions of external outcomes.
    named = {*request.digests, *chain.from_iterable(request.versions)}
    older = read_pointers(objects, sorted(named - evidence.pointers.keys()))
    pointers = {**evidence.pointers, **older.values}

    # 3. Hash the files that a manifest binds, and those that the search found.
    stored = {oid for oid in (*request.digests, *preceded) if not oid.startswith(EXTERNAL)}
    hashed = objects.digests(sorted(stored))
    absent.update(stored - hashed.keys())
    digests: dict[str, str] = dict.fromkeys(request.digests, UNKNOWN)
    digests.update({oid: content.sha256 for oid, content in hashed.items()})
    digests.update({oid: pointer.sha256 for oid, pointer in pointers.items()})

    # 4. Compare the versions of each outcome that changed.
    growth = compare_versions(objects, request.versions, pointers)

    earlier = {}
    for oid, number in preceded.items():
        if oid in hashed and hashed[oid].size >= MIN_TELLING_BYTES:
            earlier[oid] = number
    return Content(
        digests=digests,
        growth=growth,
        earlier=earlier,
        pointers=pointers,
        defects=tuple(older.defects),
        absent=frozenset(absent),
    )


def digests_of(objects: Objects, content: Content, files: Files) -> dict[str, str]:
    """Return the SHA-256 of each file, or UNKNOWN if it was not fetched. Links have none.

    What `content` has already is not hashed again.
    """
    oids = {path: entry.oid for path, entry in files.items() if not entry.is_link}
    unread = set(oids.values()) - content.digests.keys()
    hashed = objects.digests(oid for oid in unread if not oid.startswith(EXTERNAL))
    digests = {}
    for path, oid in oids.items():
        digests[path] = hashed[oid].sha256 if oid in hashed else content.digests.get(oid, UNKNOWN)
    return digests


def _search(
    survey: Survey, evidence: Evidence, request: ContentRequest
) -> tuple[Mapping[str, int], set[str]]:
    """Return the number of the first event that each sought object preceded, and what is absent."""
    preceded: dict[str, int] = {}
    absent = set()
    searched: set[str] = set()
    for event, boundary in request.searches:
        searches = []
        if event.kind == FREEZE and event.commit and evidence.id in survey.before_freeze:
            searches.append(survey.before_freeze[evidence.id])
            searched.add(event.record.parent)
        tips = {survey.graph[commit].parents[position] for commit, position in boundary} - searched
        if tips:
            searches.append(survey.objects.search_blobs(tips, without=searched))
            searched |= tips

        for search in searches:
            found = search.among(request.sought)
            if found is None:
                absent.add(f"a tree before {event.name}")
            for oid in found or ():
                preceded.setdefault(oid, event.record.number)
    return preceded, absent
