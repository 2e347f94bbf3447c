"""Outcome tables are compared as rows."""

import json

from prereg import tables
from tests.scenarios.builder import DATA, FILE, KEYED, ROWS, WITH_PLAN, rows, sha256
from tests.scenarios.catalogue import history

REWRITTEN, NOTHING = f"outcome-rewritten {DATA}", (0, 0, 0)
HEADER, *LINES = ROWS.splitlines(keepends=True)
OTHER, SUMMARY, GONE = "results/other.csv", "results/summary.json", "renamed or removed"
TYPO = ROWS.replace("003,10", "003,19")
CLEANED = 'corrections = "expected"\n' + KEYED


@history("collected", "verified", data=NOTHING)
def rows_sorted(lab):
    lab.collect(HEADER + "".join(reversed(LINES)))


@history("frozen", "verified", data=NOTHING)
def blanks_filled_in_a_weekly_export(lab):
    lab.collect(ROWS.replace("003,10", "003,").replace("004,47", "004,NA"))
    lab.collect(rows(30))


@history("collected", "verified", data=NOTHING)
def a_column_added_and_the_others_swapped(lab):
    lab.collect("Score,site,ID\n" + "".join(f"{line[4:-1]},north,{line[:3]}\n" for line in LINES))


@history("frozen", "verified", data=NOTHING)
def saved_again_by_a_german_spreadsheet(lab):
    lab.collect("id,score,ok\na,1.50,true\nb,0.30000000000000004,false\nc,100000,true\n")
    lab.collect('\ufeffid;score;ok\r\n"a";1,5;TRUE\r\nb;0,3;FALSE\r\nc;1e+05;TRUE\r\n')


@history("collected", "verified", data=NOTHING, note=GONE)
def saved_in_two_other_formats(lab):
    table = tables.read(ROWS.encode(), DATA)
    lab.commit({DATA: None, "results/data.xlsx": tables.write(table, "a.xlsx")})
    lab.commit({"results/data.xlsx": None, "results/data.jsonl": tables.write(table, "a.jsonl")})


@history("empty", "verified", note=GONE)
def a_log_that_the_plan_never_read_given_another_suffix(lab):
    _frozen(lab, WITH_PLAN)
    lab.collect("Started.\n", "results/run.log")
    lab.commit({"results/run.log": None, "results/run.txt": "Started.\n"})


@history("collected", "verified", data=NOTHING)
def a_table_split(lab):
    lab.commit({DATA: rows(5), OTHER: rows(5, 20)})


@history("keyed", "verified", data=NOTHING, note=GONE)
def a_table_split_and_removed_only_afterwards(lab):
    lab.commit({"results/a.csv": rows(5), "results/b.csv": rows(5, 20)})
    lab.commit({DATA: None})


@history("collected", "verified", data=NOTHING, note=GONE)
def two_tables_merged(lab):
    lab.collect(rows(20, 30), OTHER)
    lab.commit({DATA: rows(30), OTHER: None})


@history("keyed", "verified", data=NOTHING)
def rows_that_a_retry_repeated_dropped(lab):
    lab.collect(ROWS + "".join(LINES[:3]))
    lab.collect(rows(25))


@history("frozen", "verified", data=NOTHING, note=GONE)
def an_unused_blank_sheet_removed(lab):
    lab.commit({DATA: ROWS, OTHER: HEADER})
    lab.commit({OTHER: None})


@history("plan-collected", "verified", data=NOTHING)
def rows_moved_between_the_tables_of_a_plan(lab):
    lab.collect(rows(20, 30), OTHER)
    lab.commit({DATA: rows(10), OTHER: rows(10, 30)})


@history("keyed", "incomplete", REWRITTEN, data=(0, 10, 0), mended="deviated")
def rows_moved_to_another_table_that_a_script_tells_apart(lab):
    lab.collect(rows(20, 30), OTHER)
    lab.commit({DATA: rows(10), OTHER: rows(10, 30)})


@history("keyed", "incomplete", REWRITTEN, data=(1, 2, 0), mended="deviated")
def a_cell_changed_and_rows_removed_under_cover_of_sorting(lab):
    lab.collect(HEADER + "".join(reversed(TYPO.splitlines(keepends=True)[1:-2])))


@history("collected", "incomplete", REWRITTEN, data=(0, 1, 0))
def a_cell_changed_in_rows_without_a_key(lab):
    lab.collect(TYPO)


@history("keyed", "incomplete", REWRITTEN, data=(1, 0, 0))
def a_cell_blanked(lab):
    lab.collect(ROWS.replace("003,10", "003,NA"))


@history("keyed", "incomplete", REWRITTEN, data=(1, 0, 0))
def leading_zeros_lost_from_an_id(lab):
    lab.collect(ROWS.replace("003,10", "3,10"))


@history("keyed", "incomplete", REWRITTEN, data=(20, 0, 0))
def a_column_dropped(lab):
    lab.collect("id,other\n" + "".join(f"{line[:3]},x\n" for line in LINES))


@history("keyed", "incomplete", REWRITTEN, data=(1, 0, 0))
def a_second_try_thrown_away(lab):
    lab.collect(TYPO)
    lab.collect(ROWS)


@history("frozen", "incomplete", REWRITTEN, data=(0, 10, 0))
def ten_of_thirty_equal_failures_dropped(lab):
    lab.collect("passed\n" + "0\n" * 30 + "1\n" * 30)
    lab.collect("passed\n" + "1\n" * 30 + "0\n" * 20)


@history("keyed-frozen", "incomplete", f"outcome-rewritten {OTHER}", data=(0, 3, 0))
def a_file_of_replicates_removed_whose_rows_another_has_too(lab):
    lab.commit({DATA: "id,score\n" + "a,0\n" * 5, OTHER: "id,score\n" + "a,0\n" * 3})
    lab.commit({OTHER: None})


@history("collected", "incomplete", REWRITTEN, data=(0, 20, 0))
def a_batch_renamed_to_bak(lab):
    lab.move(DATA, DATA + ".bak")


@history("plan-collected", "incomplete", REWRITTEN, data=(0, 20, 0))
def a_batch_renamed_out_of_the_plan(lab):
    lab.move(DATA, DATA + ".bak")


@history("frozen", "incomplete", REWRITTEN)
def a_table_of_one_line_changed(lab):
    lab.collect("accuracy,0.71\n")
    lab.collect("accuracy,0.93\n")


@history("frozen", "incomplete", f"outcome-rewritten {SUMMARY}")
def a_value_beside_the_rows_changed(lab):
    lab.collect(json.dumps({"model": "a", "rows": [{"x": 1}, {"x": 2}]}), SUMMARY)
    lab.collect(json.dumps({"model": "b", "rows": [{"x": 2}, {"x": 1}]}), SUMMARY)


@history("keyed", "deviated", data=(1, 0, 0))
def a_correction_declared_and_then_merged(lab):
    with lab.on("more"):
        lab.collect(rows(20, 30), OTHER)
    lab.collect(TYPO)
    lab.amend()
    lab.git("switch", "--quiet", "more")
    lab.merge("main")
    lab.git("switch", "--quiet", "--force-create", "main")


@history("sealed", "deviated", data=(0, 1, 0), weights=["substantive"], note="while the study was sealed")
def a_correction_under_the_seal_is_counted(lab):
    lab.collect(TYPO)
    lab.amend()


def _frozen(lab, study):
    lab.draft(study)
    lab.freeze()


@history("empty", "verified", data=(1, 1, 0))
def corrections_that_were_expected(lab):
    _frozen(lab, CLEANED)
    lab.collect()
    lab.collect(TYPO.removesuffix(LINES[-1]))


@history("empty", "deviated", data=(1, 0, 0))
def an_expected_correction_that_comes_after_the_seal(lab):
    _frozen(lab, CLEANED)
    lab.collect()
    lab.seal()
    lab.amend()
    lab.collect(TYPO)


@history("empty", "incomplete", "outcome-rewritten results/log.txt")
def expected_corrections_do_not_cover_what_cannot_be_counted(lab):
    _frozen(lab, CLEANED)
    lab.collect("one\n", "results/log.txt")
    lab.collect("two\n", "results/log.txt")


@history("empty", "verified", data=NOTHING)
def a_byproduct_written_again_on_each_run(lab):
    _frozen(lab, f'byproducts = ["{SUMMARY}"]\n' + KEYED)
    for count in (10, 20):
        lab.commit({DATA: rows(count), SUMMARY: json.dumps({"n": count})})


@history("empty", "failed", "outcome-before-freeze summary.json")
def a_byproduct_before_the_freeze(lab):
    lab.commit({"summary.json": "{}"})
    lab.draft('byproducts = ["summary.json"]\n' + KEYED)
    lab.forge("freeze")


@history("empty", "incomplete", REWRITTEN, data=(0, 20, 0))
def data_renamed_into_a_byproduct(lab):
    _frozen(lab, 'byproducts = ["results/old/"]\n' + KEYED)
    lab.collect()
    lab.move(DATA, "results/old/data.csv")


@history("plan-collected", "verified", weights=["housekeeping"])
def a_summary_that_the_plan_never_read_made_a_byproduct(lab):
    for count in (10, 20):
        lab.collect(json.dumps({"n": count}), SUMMARY)
    lab.amend({FILE: f'byproducts = ["{SUMMARY}"]\n' + WITH_PLAN})
    lab.collect(json.dumps({"n": 30}), SUMMARY)


@history("plan-collected", "deviated", weights=["substantive"])
def a_batch_of_the_plan_made_a_byproduct(lab):
    lab.collect(rows(20, 30), OTHER)
    lab.amend({FILE: f'byproducts = ["{OTHER}"]\n' + WITH_PLAN})


@history("frozen", "verified", data=NOTHING)
def a_json_list_that_grows_an_item_at_a_time(lab):
    for count in range(1, 5):
        lab.collect(json.dumps([{"id": row} for row in range(count)], indent=1) + "\n", "results/all.json")


def _in_lfs(text):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(text)}\nsize {len(text)}\n"


@history("collected", "incomplete", f"history-shallow {DATA}")
def a_table_sorted_in_lfs_whose_content_is_not_here(lab):
    lab.collect(_in_lfs(ROWS))
    lab.collect(_in_lfs(HEADER + "".join(reversed(LINES))))
