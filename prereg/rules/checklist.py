"""Every rule, in the order in which its findings are shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from prereg.model.findings import Finding
from prereg.rules import (
    allocation,
    append_only,
    beacon,
    blindness,
    chain,
    corrections,
    environment,
    links,
    looks,
    novelty,
    order,
    protocol,
    recorded_runs,
    reports,
    reveal,
    seals,
    signatures,
)
from prereg.rules.case import Case

Rule = Callable[[Case], Iterable[Finding]]

RULES: tuple[Rule, ...] = (
    # The ledger is all there, and is one chain.
    chain.evidence_is_whole,
    chain.records_form_a_chain,
    chain.revision_holds_every_event,
    append_only.ledger_is_append_only,
    chain.fingerprints_are_the_expected_ones,
    # The study's own people signed it.
    signatures.tags_are_in_place,
    signatures.tags_are_signed_by_listed_keys,
    signatures.tokens_are_for_their_tags,
    signatures.tags_are_on_their_first_commits,
    # The outcomes came after the freeze, and none was lost.
    order.outcomes_follow_the_freeze,
    novelty.outcomes_are_new,
    links.paths_are_transparent,
    corrections.outcomes_are_only_added_to,
    # They are those of the runs and the assignments on record.
    beacon.round_is_the_beacons,
    recorded_runs.runs_account_for_outcomes,
    allocation.assignments_follow_the_sequence,
    # The results came from one look at all the data, and nothing unregistered steered them.
    looks.no_data_follow_a_look,
    environment.environment_is_unchanged,
    environment.equal_inputs_give_equal_results,
    reports.reports_are_what_the_analysis_wrote,
    # What was frozen or sealed stayed as it was.
    protocol.protocol_is_unchanged,
    protocol.amendments_list_their_changes,
    seals.sealed_content_is_unchanged,
    # The mapping and the true labels came out only after a seal.
    blindness.conditions_stayed_hidden,
    reveal.mapping_is_the_committed_one,
    reveal.reveal_follows_a_seal,
    reveal.custodians_released_for_that_seal,
)


def open_findings(case: Case) -> tuple[Finding, ...]:
    """Return what the rules find and no amendment has declared, each finding once."""
    findings: dict[Finding, None] = {}
    for rule in RULES:
        findings.update(dict.fromkeys(rule(case)))
    if case.lacks_a_record:  # it may be the amendment that declares them
        return tuple(finding for finding in findings if not finding.declarable)
    return tuple(finding for finding in findings if not case.declarations.cover(finding))
