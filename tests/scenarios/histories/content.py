"""Changes to what was frozen, collected or sealed."""

import json

from tests.scenarios.builder import (
    DATA,
    EDIT,
    FILE,
    FROZEN,
    LEDGER,
    REPORT,
    ROWS,
    SCRIPT,
    SEALED,
    STUDY,
    declaration,
    rows,
    sha256,
)
from tests.scenarios.catalogue import Audit, history
from tests.support.studies import PROTOCOL

CHANGED, REWRITTEN = "protocol-changed PROTOCOL.md", f"outcome-rewritten {DATA}"
UNSEALED = f"sealed-content-changed {DATA}"
REVERT = {"PROTOCOL.md": PROTOCOL}
OTHER = "results/other.csv"


@history("collected", "failed", CHANGED, mended="deviated")
def protocol_edited(lab):
    lab.commit(EDIT)


@history("frozen", "failed", CHANGED, mended="verified")
def protocol_edited_before_any_outcome(lab):
    lab.commit(EDIT)


@history("frozen", "failed", CHANGED, mended="deviated")
def protocol_edited_and_reverted(lab):
    lab.commit(EDIT)
    lab.collect()
    lab.commit(REVERT)


@history("collected", "failed", CHANGED)
def protocol_changed_only_in_white_space(lab):
    lab.commit({"PROTOCOL.md": PROTOCOL + " "})


@history("collected", "failed", CHANGED, mended="deviated")
def protocol_changed_by_a_merge_commit_itself(lab):
    with lab.on("side"):
        lab.commit({"notes.md": "Notes\n"})
    lab.merge("side", EDIT)


@history("collected", "failed", CHANGED)
def protocol_changed_by_merging_an_older_branch_with_theirs(lab):
    with lab.on("side", FROZEN + "~"):
        lab.commit(EDIT)
    lab.merge("side", {}, "-X", "theirs")


@history("collected", "failed", CHANGED)
def protocol_edited_and_reverted_on_a_merged_branch(lab):
    with lab.on("side"):
        lab.commit(EDIT)
        lab.commit(REVERT)
    lab.merge("side")
    lab.git("branch", "-D", "side")


@history("frozen", "failed", CHANGED)
def an_amendment_undone_by_a_merge(lab):
    with lab.on("side"):
        lab.commit({"notes.md": "Notes\n"})
    lab.amend(EDIT)
    lab.merge("side", REVERT)


@history("draft", "failed", CHANGED)
def freeze_rebased_onto_another_protocol(lab):
    with lab.on("protocol"):
        lab.freeze()
    lab.commit(EDIT)
    lab.rebase("protocol")


@history("collected", "failed", CHANGED)
def protocol_deleted(lab):
    lab.commit({"PROTOCOL.md": None})


@history("collected", "failed", CHANGED, "path-opaque PROTOCOL.md")
def protocol_replaced_by_a_link(lab):
    lab.commit({"PROTOCOL.md": None, "real.md": PROTOCOL})
    lab.link("PROTOCOL.md", "real.md")


@history("collected", "failed", f"protocol-changed {SCRIPT}")
def script_changed(lab):
    lab.commit({SCRIPT: "print('a better effect')\n"})


@history("collected", "failed", "protocol-changed analysis/helper.py", mended="deviated")
def script_added(lab):
    lab.commit({"analysis/helper.py": "DROP = [3]\n"})


@history("collected", "failed", f"protocol-changed {FILE}")
def study_file_edited_to_release_the_script(lab):
    lab.commit({FILE: STUDY.replace(', "analysis/"', "")})


@history("collected", "failed", f"protocol-changed {FILE}")
def study_file_deleted(lab):
    lab.commit({FILE: None})


@history("empty", "failed", "protocol-changed prior.csv")
def an_input_changed(lab):
    lab.commit({"prior.csv": ROWS})
    lab.draft(STUDY + 'inputs = ["prior.csv"]\n')
    lab.freeze()
    lab.commit({"prior.csv": rows(30)})


@history("collected", "failed", CHANGED)
def protocol_edited_again_after_an_amendment(lab):
    lab.amend(EDIT)
    lab.commit({"PROTOCOL.md": "Something else.\n"})


@history("collected", "failed", CHANGED)
def an_amendment_that_lists_another_path(lab):
    lab.commit(EDIT)
    lab.forge("amendment", declares=[declaration("protocol-changed", SCRIPT)])


@history("collected", "failed", f"protocol-changed {SCRIPT}", mended="deviated")
def an_amendment_that_changes_more_than_it_lists(lab):
    files = EDIT | {SCRIPT: "print('a better effect')\n"}
    lab.forge("amendment", files, reason="A typo", declares=[declaration("protocol-changed", "PROTOCOL.md")])


@history("frozen", "incomplete", REWRITTEN)
def an_amendment_that_declares_in_advance(lab):
    blob = lab.git("hash-object", "--stdin", stdin=ROWS)
    lab.forge("amendment", declares=[declaration("outcome-rewritten", DATA, blob)])
    lab.collect()
    lab.collect(rows(10))


@history("frozen", "failed", CHANGED)
def protocol_deleted_on_a_branch_beside_an_amendment(lab):
    with lab.on("side"):
        lab.commit({"PROTOCOL.md": None})
    lab.amend(EDIT)
    lab.merge("side", EDIT)


@history("collected", "failed", CHANGED)
def a_seal_that_declares(lab):
    lab.forge("seal", EDIT, declares=[declaration("protocol-changed", "PROTOCOL.md")])


@history("collected", "incomplete", REWRITTEN, mended="deviated")
def last_rows_dropped(lab):
    lab.collect(rows(15))


@history("collected", "incomplete", REWRITTEN)
def a_row_dropped_while_others_are_appended(lab):
    lab.collect(rows(30).replace("003,10\n", ""))


@history("collected", "incomplete", REWRITTEN)
def a_value_changed(lab):
    lab.collect(ROWS.replace("003,10", "003,90"))


@history("frozen", "incomplete", REWRITTEN)
def the_last_value_lengthened(lab):
    lab.collect(ROWS.rstrip())
    lab.collect(ROWS.rstrip() + "00\n")


@history("collected", "incomplete", REWRITTEN, mended="deviated")
def an_outcome_deleted(lab):
    lab.commit({DATA: None})


@history("collected", "verified", data=(0, 0, 0))
def rows_dropped_and_put_back(lab):
    lab.collect(rows(15))
    lab.collect()


@history("collected", "incomplete", REWRITTEN)
def rows_dropped_during_a_rename(lab):
    lab.commit({DATA: None, OTHER: rows(15)})


@history("collected", "incomplete", REWRITTEN)
def an_outcome_moved_among_the_pilots(lab):
    lab.move(DATA, "results/pilot/data.csv")


@history("frozen", "incomplete", REWRITTEN, mended="deviated")
def an_outcome_moved_to_where_only_an_earlier_study_file_looked(lab):
    lab.amend({FILE: STUDY.replace('"results/"', '"results/*.csv"')})
    lab.collect()
    lab.move(DATA, "results/unused/data.csv")


@history("collected", "incomplete", REWRITTEN, f"outcome-rewritten {OTHER}")
def two_outcomes_swapped(lab):
    lab.collect(rows(20, 40), OTHER)
    lab.commit({DATA: rows(20, 40), OTHER: ROWS})


@history("collected", "incomplete", f"outcome-rewritten {OTHER}")
def two_equal_outcomes_renamed_to_one(lab):
    lab.collect(path=OTHER)
    lab.commit({DATA: None, OTHER: None, "results/one.csv": ROWS})


@history("collected", "incomplete", REWRITTEN, f"path-opaque {DATA}")
def an_outcome_replaced_by_a_link(lab):
    lab.write({DATA: None})
    lab.link(DATA, "../README.md")


@history("collected", "incomplete", REWRITTEN, mended="deviated")
def rows_dropped_by_a_merge(lab):
    with lab.on("side"):
        lab.collect(rows(30))
    lab.merge("side", {}, "--strategy=ours")


@history("collected", "incomplete", REWRITTEN)
def rows_dropped_by_merging_an_older_branch(lab):
    with lab.on("side"):
        lab.commit({"notes.md": "Notes\n"})
    lab.collect(rows(30))
    lab.merge("side", {DATA: ROWS})


@history("collected", "incomplete", REWRITTEN, mended="deviated")
def outcomes_rebased_away_under_an_amendment(lab):
    lab.amend()
    lab.git("rebase", "--quiet", "--onto", FROZEN, "HEAD~")


@history("collected", "incomplete", REWRITTEN)
def rows_dropped_again_after_an_amendment(lab):
    lab.collect(rows(15))
    lab.amend()
    lab.collect(rows(10))


@history("frozen", "incomplete", "outcome-rewritten results/runs.json")
def a_json_entry_dropped(lab):
    lab.collect(json.dumps([{"score": 1}, {"score": 2}]), "results/runs.json")
    lab.collect(json.dumps([{"score": 2}, {"score": 3}, {"score": 4}]), "results/runs.json")


def _lfs_pointer(text):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(text)}\nsize {len(text)}\n"


@history("frozen", "incomplete", f"history-shallow {DATA}")
def rows_dropped_behind_an_lfs_pointer(lab):
    lab.collect(_lfs_pointer(ROWS))
    lab.collect(_lfs_pointer(rows(15)))


@history("frozen", "deviated")
def rows_dropped_behind_an_lfs_pointer_and_declared(lab):
    lab.collect(_lfs_pointer(ROWS))
    lab.collect(_lfs_pointer(rows(15)))
    lab.forge("amendment", outcomes_existed=True, declares=[declaration("outcome-rewritten", DATA)])


@history("unblinded", "failed", "sealed-content-changed results/late.csv", mended="deviated")
def an_outcome_added_after_the_unblinding(lab):
    lab.collect(path="results/late.csv")


@history("frozen", "incomplete", f"history-shallow {DATA}")
def an_lfs_pointer_spoilt_by_appending(lab):
    lab.collect(_lfs_pointer(ROWS))
    lab.collect(_lfs_pointer(ROWS) + rows(5))


@history("frozen", "incomplete", REWRITTEN)
def an_external_outcome_that_forgets_an_earlier_version(lab):
    first, second = rows(20), rows(5, 30)
    for text, earlier in (first, ""), (second, first), (second + "999,1\n", second):
        extends = f"[extends]\n{sha256(earlier)} = {len(earlier)}\n" if earlier else ""
        pointer = f'format = 1\nsha256 = "{sha256(text)}"\nsize = {len(text)}\n{extends}'
        lab.commit({f"{LEDGER}external/{DATA}.digest": pointer})


@history("collected", "incomplete", REWRITTEN)
def rows_dropped_in_the_seal_commit(lab):
    lab.forge("seal", {DATA: rows(15), REPORT: "Effect.\n"})


@history("collected", "incomplete", f"outcome-rewritten {OTHER}", mended="deviated")
def outcomes_left_out_by_sealing_on_a_branch(lab):
    lab.collect(rows(20, 40), OTHER)
    with lab.on("chosen", "HEAD~"):
        lab.seal()
    lab.merge("chosen")
    lab.commit({OTHER: None})


@history("collected", "incomplete", REWRITTEN)
def rows_dropped_under_a_copy_of_a_later_seal(lab):
    with lab.on("chosen", FROZEN):
        lab.collect(rows(15))
        lab.seal()
    lab.git("cherry-pick", SEALED)
    lab.git("branch", "-D", "chosen")
    lab.collect(rows(15))


@history("sealed", "incomplete", REWRITTEN, mended="deviated")
def rows_dropped_on_a_branch_while_the_study_is_reopened(lab):
    with lab.on("side"):
        lab.collect(rows(15))
    lab.amend()
    lab.merge("side")


@history("sealed", "incomplete", REWRITTEN)
def an_amendment_rebased_over_dropped_rows(lab):
    with lab.on("reopen"):
        lab.amend()
    lab.collect(rows(15))
    lab.rebase("reopen")


@history("sealed", "failed", UNSEALED, mended="deviated", by="amend")
def an_outcome_changed_after_the_seal(lab):
    lab.collect(rows(15))


@history("sealed", "failed", UNSEALED, mended="deviated", by="amend")
def an_outcome_deleted_after_the_seal(lab):
    lab.commit({DATA: None})


@history("sealed", "failed", UNSEALED, mended="deviated", by="amend")
def rows_appended_after_the_seal(lab):
    lab.collect(rows(30))


@history("sealed", "failed", "sealed-content-changed results/it's $(id) [1].csv", mended="deviated", by="amend")
def an_oddly_named_outcome_added_after_the_seal(lab):
    lab.collect(rows(20, 40), "results/it's $(id) [1].csv")


@history("empty", "failed", "sealed-content-changed results/it's $(id) [1].csv", mended="verified", by="restore")
def an_oddly_named_outcome_deleted_after_the_seal(lab):
    lab.draft(STUDY)
    lab.freeze()
    lab.collect()
    lab.collect(rows(20, 40), "results/it's $(id) [1].csv")
    lab.seal()
    lab.commit({"results/it's $(id) [1].csv": None})


@history("sealed", "failed", f"sealed-content-changed {REPORT}", mended="verified", by="restore")
def report_changed_after_the_seal(lab):
    lab.commit({REPORT: "The effect is 30.\n"})


@history("blind-sealed", "failed", CHANGED, "sealed-content-changed PROTOCOL.md", mended="deviated", by="amend")
def protocol_changed_after_the_blind_seal(lab):
    lab.commit(EDIT)


@history("empty", "failed", "sealed-content-changed private/a.csv", mended="verified", by="restore")
def an_external_outcome_forgotten_after_the_seal(lab):
    lab.draft(STUDY + 'external = ["private/"]\n')
    lab.freeze()
    lab.collect()
    lab.write({"private/a.csv": rows(20, 40)})
    lab.study().record()
    lab.seal()
    lab.commit({f"{LEDGER}external/private/a.csv.digest": None})


@history("sealed", "failed", f"sealed-content-changed {LEDGER}003-seal.toml", mended="deviated")
def resealed_without_an_amendment(lab):
    lab.forge("seal", {REPORT: "The effect is 30.\n"})


@history("sealed", "failed", f"sealed-content-changed {LEDGER}003-seal.toml", REWRITTEN, mended="deviated")
def resealed_with_fewer_rows(lab):
    lab.collect(rows(15))
    lab.forge("seal")


@history("sealed", "failed", f"sealed-content-changed {REPORT}", mended="deviated")
def reopened_without_declaring_the_changed_report(lab):
    lab.commit({REPORT: "The effect is 30.\n"})
    lab.forge("amendment")


@history("unblinded", "failed", f"sealed-content-changed {LEDGER}004-seal.toml")
def the_blind_report_rewritten_in_the_final_seal(lab):
    lab.forge("seal", {REPORT: "As we expected all along.\n", "report/final/effect.txt": "3\n"})


@history("unblinded", "failed", f"sealed-content-changed {LEDGER}004-seal.toml")
def outcomes_added_in_the_final_seal(lab):
    lab.forge("seal", {OTHER: ROWS})


@history("unblinded", "failed", f"sealed-content-changed {REPORT}")
def report_changed_after_unblinding(lab):
    lab.commit({REPORT: "As we expected all along.\n"})


@history("collected", "failed", CHANGED)
def a_change_on_the_branch_that_rev_names(lab):
    with lab.on("paper"):
        lab.commit(EDIT)
    return Audit(rev="origin/paper")
