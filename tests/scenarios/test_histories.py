import pytest
from prereg.model.findings import KINDS
from prereg.rules import checklist
from tests.scenarios.catalogue import HISTORIES, commands_in, play
from tests.scenarios.histories import (  # noqa: F401 (they fill the catalogue)
    allocation,
    beacon,
    content,
    endings,
    honest,
    ledger,
    order,
    results,
    runs,
    seen,
    tables,
    weights,
)
from tests.support.people import needs

# For each rule, a history that nothing else catches.
DEPENDS_ON = {
    "evidence_is_whole": "a_clone_without_trees",
    "records_form_a_chain": "a_record_that_names_another_predecessor",
    "revision_holds_every_event": "an_amendment_kept_on_another_branch",
    "ledger_is_append_only": "a_record_edited",
    "fingerprints_are_the_expected_ones": "the_tail_cut_off",
    "tags_are_in_place": "the_tag_moved_to_a_tree",
    "tags_are_signed_by_listed_keys": "a_tag_signed_by_a_stranger",
    "tokens_are_for_their_tags": "a_token_that_is_junk",
    "tags_are_on_their_first_commits": "tags_kept_and_the_rewrite_not_declared",
    "no_data_follow_a_look": "rows_added_after_a_look",
    "environment_is_unchanged": "settings_changed_after_outcomes",
    "equal_inputs_give_equal_results": "two_looks_with_different_results",
    "reports_are_what_the_analysis_wrote": "an_unsealed_report_edited",
    "outcomes_follow_the_freeze": "outcomes_first",
    "runs_account_for_outcomes": "an_outcome_from_no_run",
    "outcomes_are_new": "outcomes_renamed_in",
    "paths_are_transparent": "outcomes_behind_a_link",
    "outcomes_are_only_added_to": "last_rows_dropped",
    "round_is_the_beacons": "a_beacon_of_the_authors_own",
    "assignments_follow_the_sequence": "a_place_taken_twice",
    "protocol_is_unchanged": "protocol_edited",
    "amendments_list_their_changes": "an_amendment_that_changes_more_than_it_lists",
    "sealed_content_is_unchanged": "report_changed_after_the_seal",
    "conditions_stayed_hidden": "the_mapping_outside_the_ledger",
    "mapping_is_the_committed_one": "another_mapping_revealed",
    "reveal_follows_a_seal": "unblinded_with_no_seal",
    "custodians_released_for_that_seal": "unblinded_without_the_custodian",
}


@pytest.mark.parametrize("name", [pytest.param(name, marks=needs(*case.needs)) for name, case in HISTORIES.items()])
def test_history(name, lab):
    play(HISTORIES[name], lab(HISTORIES[name].stage))


@pytest.mark.parametrize("rule", checklist.RULES, ids=lambda rule: rule.__name__)
def test_a_faulty_history_passes_without_the_rule(rule, lab, monkeypatch):
    case = HISTORIES[DEPENDS_ON[rule.__name__]]
    study = lab(case.stage)
    monkeypatch.setattr(checklist, "RULES", tuple(one for one in checklist.RULES if one is not rule))
    with pytest.raises(AssertionError, match=r"found \('(verified|deviated)', \[\]\)"):
        play(case, study)


def test_the_catalogue_is_large_and_mostly_faulty():
    assert len(HISTORIES) >= 100
    assert sum(bool(case.findings) for case in HISTORIES.values()) >= 70


def test_every_finding_whose_hint_has_a_command_is_mended_by_it_in_some_history():
    mended = {one.split()[0] for case in HISTORIES.values() if case.mended for one in case.findings}
    in_test_options = {"signer-changed", "external-changed"}
    in_other_folders = {"sample-differs", "too-many-runs"}
    with_commands = {code for code, kind in KINDS.items() if commands_in(kind.hint)}
    assert with_commands <= mended | in_test_options | in_other_folders
