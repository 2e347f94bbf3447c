"""Looks, and whatever else could steer an analysis or misstate it."""

import tomli_w
from tests.scenarios.builder import DATA, FILE, LEDGER, ROWS, WITH_SCRIPT, rows, sha256
from tests.scenarios.catalogue import Audit, history

HEADER, *LINES = ROWS.splitlines(keepends=True)
MEAN, FIRST, SECOND = "report/final/mean.txt", LEDGER + "runs/001.toml", LEDGER + "runs/002.toml"
AFTER_LOOK, SETTINGS = f"data-after-look {FIRST}", "environment-changed settings.txt"


def look(lab, number=1, result="1\n", **fields):
    """A look as `analyze` records it, under a name that does not vary."""
    paths = lab.git("ls-files", "results", "analysis", "PROTOCOL.md", FILE).split()
    manifest = "".join(f"{sha256(lab.read(path))}  {path}\n" for path in paths)
    receipt = {
        "format": 1, "number": number, "time": "2026-01-01T00:00:00Z", "commit": lab.oid("HEAD"), "labels": "open",
        "seed": "", "inputs": sha256(manifest),
        "outputs": {MEAN: sha256(result)},
    }  # fmt: skip
    lab.commit({f"{LEDGER}runs/{number:03}.toml": tomli_w.dumps(receipt | fields), MEAN: result})


@history("script-collected", "incomplete", AFTER_LOOK, mended="deviated")
def rows_added_after_a_look(lab):
    look(lab)
    lab.collect(rows(30))


@history("script-frozen", "incomplete", AFTER_LOOK)
def a_blank_filled_after_a_look(lab):
    lab.collect(ROWS.replace("003,10", "003,"))
    look(lab)
    lab.collect()


@history("script-collected", "incomplete", AFTER_LOOK)
def a_file_that_is_no_table_added_after_a_look(lab):
    look(lab)
    lab.collect("0.93\n", "results/run2.txt")


@history("script-collected", "incomplete", AFTER_LOOK)
def a_look_on_a_branch_that_was_never_merged(lab):
    with lab.on("peek"):
        look(lab)
    lab.collect(rows(30))


@history("script-collected", "incomplete", AFTER_LOOK, "outcome-rewritten results/more.csv")
def a_batch_removed_after_a_look_on_a_branch(lab):
    lab.collect(rows(20, 30), "results/more.csv")
    with lab.on("peek"):
        look(lab)
    lab.commit({"results/more.csv": None})


@history("script-collected", "incomplete", f"environment-changed {SECOND}")
def looks_with_different_results_on_two_branches(lab):
    with lab.on("peek"):
        look(lab)
    look(lab, 2, "2\n")


@history("script-collected", "verified", note="only on branches")
def a_look_on_a_branch_that_is_further_on(lab):
    with lab.on("more"):
        lab.collect(rows(30))
        look(lab)
    lab.commit({"notes.md": "Other work\n", "report/draft.md": "An outline\n"})


@history("script-collected", "incomplete", AFTER_LOOK)
def two_looks_and_the_data_between_them_squashed(lab):
    with lab.on("work"):
        lab.collect(rows(25))
        look(lab)
        lab.collect(rows(30))
        look(lab, 2, "2\n")
    lab.squash("work")


@history("script-frozen", "incomplete", AFTER_LOOK)
def a_look_rebased_onto_a_co_authors_rows(lab):
    with lab.on("work"):
        lab.collect()
        look(lab)
    lab.collect(rows(20, 30), "results/other.csv")
    lab.rebase("work")


@history("script-frozen", "verified")
def a_look_squashed_with_its_own_data(lab):
    with lab.on("work"):
        lab.collect()
        lab.analyze()
    lab.squash("work")


@history("script-collected", "incomplete", AFTER_LOOK)
def a_look_that_calls_its_labels_dummy_in_an_open_study(lab):
    look(lab, labels="dummy")
    lab.collect(rows(30))


@history("script-collected", "incomplete", AFTER_LOOK, weights=["housekeeping"])
def housekeeping_does_not_answer_for_data_after_a_look(lab):
    look(lab)
    lab.amend({FILE: 'title = "New"\n' + WITH_SCRIPT})
    lab.collect(rows(30))


@history("script-collected", "deviated")
def more_data_announced_after_a_look(lab):
    look(lab)
    lab.amend(reason="The reviewers ask for ten more")
    lab.collect(rows(30))


@history("script-collected", "incomplete", f"data-after-look {SECOND}")
def one_amendment_does_not_answer_for_later_looks(lab):
    look(lab)
    lab.amend()
    lab.collect(rows(30))
    look(lab, 2)
    lab.collect(rows(40))


@history("script-analysed", "verified")
def a_table_sorted_after_a_look_and_analysed_again(lab):
    lab.collect(HEADER + "".join(reversed(LINES)))
    lab.analyze()
    assert lab.study().report().data.looks == 1


@history("keyed-frozen", "verified")
def a_batch_resumed_after_a_crash(lab):
    lines = '{"id": 1, "score": 4}\n{"id": 2, "score": 7}\n'
    lab.collect(lines[:-5], "results/run.jsonl")
    lab.collect(lines, "results/run.jsonl")


@history("keyed-frozen", "incomplete", "outcome-rewritten results/run.jsonl")
def a_row_changed_in_a_batch_that_crashed(lab):
    lines = '{"id": 1, "score": 4}\n{"id": 2, "score": 7}\n'
    lab.collect(lines[:-5], "results/run.jsonl")
    lab.collect(lines.replace("4", "9"), "results/run.jsonl")


@history("plan-analysed", "verified")
def a_log_and_a_column_that_the_plan_ignores_added_after_a_look(lab):
    lab.commit({"results/log.txt": "Done\n", DATA: "id,score,site\n" + "".join(f"{line[:-1]},a\n" for line in LINES)})
    lab.analyze()


@history("script-collected", "incomplete", f"history-shallow {FIRST}", f"history-shallow {DATA}")
def the_data_of_a_look_not_fetched(lab):
    look(lab)
    seen = lab.oid(f"HEAD:{DATA}")
    lab.collect(rows(30))
    (lab.path / ".git/objects" / seen[:2] / seen[2:]).unlink()
    return Audit(lab)


@history("script-collected", "incomplete", SETTINGS, mended="deviated")
def settings_changed_after_outcomes(lab):
    lab.commit({"settings.txt": "b\n"})


@history("script-frozen", "incomplete", SETTINGS, mended="deviated")
def settings_changed_in_the_commit_of_the_first_outcomes(lab):
    lab.commit({"settings.txt": "b\n", DATA: ROWS})


@history("script-frozen", "verified")
def settings_changed_before_outcomes(lab):
    lab.commit({"settings.txt": "b\n"})
    lab.collect()


@history("script-frozen", "incomplete", SETTINGS)
def settings_changed_on_a_branch_that_joins_the_outcomes(lab):
    with lab.on("settings"):
        lab.commit({"settings.txt": "b\n"})
    lab.collect()
    lab.merge("settings")


@history("script-collected", "deviated")
def settings_declared_on_a_branch_and_then_merged(lab):
    with lab.on("settings"):
        lab.commit({"settings.txt": "b\n"})
        lab.amend()
    lab.commit({"notes.md": "Other work\n"})
    lab.merge("settings")


@history("script-collected", "verified", note="uv.lock was changed")
def a_lock_file_changed_during_collection(lab):
    lab.commit({"uv.lock": "2\n"})


@history("script-analysed", "incomplete", "environment-changed uv.lock")
def a_lock_file_changed_after_a_look(lab):
    lab.commit({"uv.lock": "2\n"})


@history("script-analysed", "verified")
def the_environment_moves_on_after_the_study_is_finished(lab):
    lab.study().seal()
    lab.commit({"uv.lock": "2\n", "settings.txt": None})


@history("script-collected", "incomplete", f"environment-changed {SECOND}", mended="deviated")
def two_looks_with_different_results(lab):
    look(lab)
    look(lab, 2, "2\n")


@history("script-collected", "incomplete", f"environment-changed {SECOND}", weights=["housekeeping"])
def a_new_title_does_not_explain_another_result(lab):
    look(lab)
    lab.amend({FILE: 'title = "New"\n' + WITH_SCRIPT})
    look(lab, 2, "2\n")


@history("script-collected", "deviated")
def a_mended_script_explains_another_result(lab):
    look(lab)
    lab.amend({"analysis/run.py": "print(2)\n"})
    look(lab, 2, "2\n")


@history("script-collected", "verified")
def two_looks_that_differ_only_in_a_dated_document(lab):
    for number in (1, 2):
        lab.commit({"report/final/paper.pdf": f"Made at {number}\n"})
        look(lab, number, outputs={MEAN: sha256("1\n"), "report/final/paper.pdf": sha256(f"Made at {number}\n")})


@history("script-analysed", "failed", f"report-differs {MEAN}", mended="verified")
def an_unsealed_report_edited(lab):
    lab.commit({MEAN: "99\n"})


@history("script-analysed", "verified")
def an_unsealed_report_removed(lab):
    lab.commit({MEAN: None})


@history("script-analysed", "failed", f"report-differs {MEAN}")
def an_edited_report_sealed_by_hand(lab):
    lab.forge("seal", {MEAN: "99\n"})
