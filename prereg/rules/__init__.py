"""Evidence in, findings out. Nothing here touches git, a disk, a clock or the network.

Invariants:
- Order comes from ancestry. A date can raise a doubt, never settle one.
- A rule that lacks its evidence stays silent, and something else reports the lack, so the verdict is `incomplete`.
- An amendment clears only what it lists, and nothing that happens after it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from prereg.model.findings import Finding
from prereg.rules import chain, content, continuity, order, reveal, signatures
from prereg.rules.timeline import Timeline

RULES: tuple[Callable[[Timeline], Iterable[Finding]], ...] = (
    chain.evidence_is_whole,
    chain.records_form_a_chain,
    chain.revision_holds_every_event,
    chain.ledger_is_append_only,
    chain.fingerprints_are_the_expected_ones,
    signatures.tags_are_in_place,
    signatures.tags_are_signed_by_listed_keys,
    signatures.tokens_are_for_their_tags,
    order.outcomes_follow_the_freeze,
    order.outcomes_are_new,
    order.paths_are_transparent,
    continuity.outcomes_are_only_added_to,
    content.protocol_is_unchanged,
    content.amendments_list_their_changes,
    content.sealed_content_is_unchanged,
    reveal.mapping_is_the_committed_one,
    reveal.reveal_follows_a_seal,
    reveal.custodians_released_for_that_seal,
)


def open_findings(timeline: Timeline) -> tuple[Finding, ...]:
    found = dict.fromkeys(finding for rule in RULES for finding in rule(timeline))
    if timeline.evidence.lacks_a_record:  # it may be the amendment that declares them
        return tuple(finding for finding in found if not finding.declarable)
    return tuple(finding for finding in found if not timeline.is_declared(finding))
