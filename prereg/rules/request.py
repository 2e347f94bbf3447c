"""Lists the content that the rules need, so that nothing else has to be read.

Each rule that looks inside files says here what it will ask about. To ask about anything else is
a fault in the rule, and raises KeyError.
"""

from __future__ import annotations

from prereg.model.evidence import ContentRequest
from prereg.rules import append_only, continuity, novelty, protocol, reveal, seals, signatures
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

    successions = continuity.successions_in(timeline)
    digests.update(continuity.objects_to_hash(timeline, successions))
    return ContentRequest(
        digests=frozenset(digests),
        versions=continuity.versions_to_compare(successions),
        sought=novelty.objects_to_seek(timeline),
        searches=novelty.searches(timeline),
    )
