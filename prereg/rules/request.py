"""Lists the content that the rules need, so that nothing else has to be read.

Each rule that looks inside files says here what it will ask about. To ask about anything else is
a fault in the rule, and raises KeyError.
"""

from __future__ import annotations

from prereg.model.evidence import ContentRequest
from prereg.model.rows import RowRequest
from prereg.rules import (
    append_only,
    continuity,
    corrections,
    looks,
    novelty,
    prose,
    protocol,
    reports,
    reveal,
    seals,
    signatures,
    weight,
)
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline


def content_request(timeline: Timeline) -> ContentRequest:
    """Return the objects to hash, the versions to compare, and the history to search."""
    comparisons = [
        *signatures.tagged_comparisons(timeline),
        *protocol.comparisons(timeline),
        *seals.comparisons(timeline),
    ]
    digests = set()
    for comparison in comparisons:
        digests.update(comparison.objects_to_hash())
    digests.update(append_only.objects_to_hash(timeline))
    digests.update(reveal.objects_to_hash(timeline))

    digests.update(reports.objects_to_hash(timeline))

    successions = continuity.successions_in(timeline)
    digests.update(continuity.objects_to_hash(timeline, successions))
    return ContentRequest(
        digests=frozenset(digests),
        versions=continuity.versions_to_compare(successions),
        sought=novelty.objects_to_seek(timeline),
        searches=novelty.searches(timeline),
        prose=frozenset(prose.objects_to_hash(timeline)),
        code=frozenset(prose.code_to_search(timeline)),
    )


def row_request(case: Case) -> RowRequest:
    """Return the questions about rows that the content has left open."""
    timeline = case.timeline
    if not case.history.whole:
        return RowRequest()
    has_results = bool(looks.true_runs(timeline)) or any(event.seals for event in timeline.events)
    earlier = {number: tables for number, tables in case.content.earlier_tables.items() if tables}
    before_freeze = earlier.pop(timeline.freeze.record.number, {}) if timeline.freeze else {}
    return RowRequest(
        replacements=corrections.replacements(case),
        final=timeline.analysed_among(timeline.final_files),
        looks=looks.other_data_seen(timeline),
        moved_looks=looks.moved_looks(timeline),
        shapes={**novelty.tables_to_outline(case), **weight.tables_to_outline(timeline)},
        earlier=before_freeze,
        before_amendments=earlier,
        is_complete=has_results,
    )
