"""Amendments after outcomes: those that cannot have affected a result, and those that can."""

from tests.scenarios.builder import (
    DATA,
    EDIT,
    FILE,
    KEYED,
    REPORT,
    SCRIPT,
    STUDY,
    WITH_PLAN,
    WITH_SCRIPT,
    declaration,
    rows,
)
from tests.scenarios.catalogue import history
from tests.support.studies import PROTOCOL

EXPLORATORY = '[plan.hypotheses.H2]\nstatement = "More."\noutcome = "twice"\ntest = "t"\nrole = "exploratory"\n'
DERIVED = '[plan.derived]\ntwice = "2 * score"\n'
TITLED = {FILE: 'title = "A better title"\n' + STUDY}


def housekeeping(stage, **expected):
    return history(stage, "verified", weights=["housekeeping"], **expected)


def substantive(stage, **expected):
    return history(stage, "deviated", weights=["substantive"], **expected)


@housekeeping("collected")
def a_co_authors_key_added(lab):
    lab.amend({FILE: f'signers = ["{lab.person.ssh_key("co-author")[1]}"]\n' + STUDY})


@housekeeping("collected")
def a_title_and_a_registry_id_added(lab):
    lab.amend({FILE: 'title = "Scores"\nregistry = "NCT00000000"\n' + STUDY})


@housekeeping("collected")
def a_comment_added_to_the_study_file(lab):
    lab.amend({FILE: STUDY + "# Pilot data stay out.\n"})


@housekeeping("collected")
def prose_wrapped_again(lab):
    lab.amend({"PROTOCOL.md": PROTOCOL.replace(" raises ", "\nraises  ")})


def _rewrapped(lab, path, code):
    lab.draft(STUDY.replace('"analysis/"', f'"analysis/", "{path}"'))
    lab.commit({path: "p4 p8\n", SCRIPT: code})
    lab.freeze()
    lab.collect()
    lab.amend({path: "p4\np8\n"})


@substantive("empty")
def a_list_that_the_script_reads_wrapped_again(lab):
    _rewrapped(lab, "excluded.txt", 'skip = open("excluded.txt").read().splitlines()\n')


@substantive("empty")
def a_prompt_that_the_script_finds_by_a_pattern_wrapped_again(lab):
    _rewrapped(lab, "prompts/a.md", 'text = open(f"prompts/{name}.md").read()\n')


@substantive("empty")
def a_prompt_in_a_folder_that_the_script_lists_wrapped_again(lab):
    _rewrapped(lab, "prompts/a.md", 'prompts = os.listdir("prompts")\n')


@housekeeping("empty")
def prose_that_the_script_only_cites_wrapped_again(lab):
    _rewrapped(lab, "docs/design.md", '# See docs/design.md for why.\nprint("*", "report.md", "/")\n')


@history("keyed-frozen", "deviated", weights=["substantive"])
def an_amendment_after_the_rows_were_committed_elsewhere(lab):
    header, *lines = rows(20).splitlines(keepends=True)
    lab.commit({"raw/export.csv": header + "".join(reversed(lines))})
    lab.amend(EDIT)
    lab.collect()


@history("keyed-frozen", "verified", weights=["substantive"])
def an_amendment_after_another_table_was_committed(lab):
    lab.commit({"raw/export.csv": rows(50, 70)})
    lab.amend(EDIT)
    lab.collect()


@history("keyed-frozen", "deviated", weights=["substantive"])
def an_input_that_an_amendment_adds_copied_into_the_outcomes(lab):
    lab.amend({FILE: 'inputs = ["prior.tsv"]\n' + KEYED, "prior.tsv": rows(20).replace(",", "\t")})
    lab.collect()


def _exported(day, text=None):
    header, *lines = (text or rows(20)).splitlines()
    return f"{header},exported\n" + "".join(f"{line},{day}\n" for line in lines)


@housekeeping("plan-frozen")
def a_column_that_the_plan_ignores_stamped_again(lab):
    lab.collect(_exported("Monday"))
    lab.collect(_exported("Friday"))
    lab.amend()


@substantive("plan-frozen")
def a_score_changed_along_with_such_a_column(lab):
    lab.collect(_exported("Monday"))
    lab.collect(_exported("Friday", rows(20).replace("003,10", "003,99")))
    lab.amend()


@substantive("script-frozen")
def a_column_stamped_again_that_a_script_could_read(lab):
    lab.collect(_exported("Monday"))
    lab.collect(_exported("Friday"))
    lab.amend()


@history("empty", "deviated")
def a_column_changed_and_then_taken_out_of_the_plan(lab):
    lab.draft(WITH_PLAN.replace('id = "text"', 'id = "text"\nexported = "text"'))
    lab.freeze()
    lab.collect(_exported("Monday"))
    lab.collect(_exported("Friday"))
    lab.amend({FILE: WITH_PLAN})


@substantive("collected")
def code_indented_again(lab):
    lab.amend({SCRIPT: "  print('effect')\n"})


@substantive("collected")
def a_word_of_the_prose_changed(lab):
    lab.amend({"PROTOCOL.md": PROTOCOL.replace("raises", "lowers")})


@substantive("collected")
def a_reason_with_no_change(lab):
    lab.amend(reason="Two sessions were held in another room")


@housekeeping("script-collected", note="renamed or removed")
def every_folder_moved(lab):
    lab.git("mv", "analysis", "code")
    lab.git("mv", "results", "data")
    lab.write({FILE: WITH_SCRIPT.replace("analysis/", "code/").replace("results/", "data/")})
    lab.git("add", "--all")
    lab.commit({}, "Move")
    lab.amend()


@history("frozen", "deviated", weights=["substantive", "substantive"])
def one_module_moved_out_of_its_package(lab):
    lab.amend({"analysis/lib/a.py": "a\n", "analysis/lib/b.py": "b\n"})
    lab.collect()
    lab.amend({"analysis/lib/b.py": None, "analysis/attic/b.py": "b\n"})


@substantive("collected")
def a_script_made_an_input(lab):
    lab.amend({FILE: 'inputs = ["analysis/"]\n' + STUDY.replace(', "analysis/"', "")})


@substantive("script-collected")
def the_command_given_an_option(lab):
    lab.amend({FILE: WITH_SCRIPT.replace('run.py"]', 'run.py", "--one-sided"]')})


@substantive("script-collected")
def the_command_run_in_another_way(lab):
    lab.amend({FILE: WITH_SCRIPT.replace('"-S"', '"-O"')})


@substantive("collected")
def corrections_expected_only_afterwards(lab):
    lab.amend({FILE: 'corrections = "expected"\n' + STUDY})


@substantive("collected")
def outcomes_narrowed_before_the_batch_that_they_leave_out(lab):
    lab.amend({FILE: STUDY.replace('"!results/pilot/"', '"!results/pilot/", "!results/late/"')})
    lab.collect(rows(20, 30), "results/late/data.csv")


@substantive("collected")
def outcomes_widened_over_a_file_that_was_none(lab):
    lab.collect(rows(20, 30), "spare/data.csv")
    lab.amend({FILE: STUDY.replace('"results/",', '"results/", "spare/",')})


@housekeeping("collected")
def an_edit_taken_back_before_anything_used_it(lab):
    lab.commit(EDIT)
    lab.commit({"PROTOCOL.md": PROTOCOL})
    lab.collect(rows(30))
    lab.amend()


@substantive("collected")
def an_edit_taken_back_in_the_commit_of_its_data(lab):
    lab.commit(EDIT)
    lab.commit({"PROTOCOL.md": PROTOCOL, DATA: rows(30)})
    lab.amend()


@history("frozen", "deviated")
def an_edit_used_on_a_branch_that_is_merged_after_another_amendment(lab):
    with lab.on("theirs"):
        lab.commit(EDIT)
        lab.collect()
        lab.commit({"PROTOCOL.md": PROTOCOL})
    lab.amend(TITLED)
    lab.merge("theirs")
    lab.amend({FILE: 'title = "A third title"\n' + STUDY})


@housekeeping("plan-analysed")
def an_exploratory_hypothesis_added(lab):
    lab.amend({FILE: WITH_PLAN + EXPLORATORY + DERIVED})
    lab.analyze()


@substantive("plan-collected")
def a_confirmatory_hypothesis_added(lab):
    lab.amend({FILE: WITH_PLAN + EXPLORATORY.replace("exploratory", "confirmatory") + DERIVED})


@substantive("plan-collected")
def a_hypothesis_dropped_for_another(lab):
    lab.amend({FILE: WITH_PLAN.replace("H1", "H3")})


@substantive("plan-collected")
def a_test_made_one_sided(lab):
    lab.amend({FILE: WITH_PLAN + 'alternative = "greater"\n'})


@substantive("plan-collected")
def the_sample_size_changed(lab):
    lab.amend({FILE: WITH_PLAN.replace("max = 80", "max = 90")})


@housekeeping("plan-collected")
def the_plans_files_spelt_out(lab):
    lab.amend({FILE: WITH_PLAN.replace("[plan.columns]", '[plan]\nfiles = ["results/*.csv"]\n[plan.columns]')})


@housekeeping("sealed")
def a_title_added_after_the_seal(lab):
    lab.amend(TITLED)
    lab.study().seal()


@substantive("sealed")
def a_new_title_as_cover_for_a_new_report(lab):
    lab.amend(TITLED)
    lab.write({REPORT: "The effect is 30.\n"})
    lab.study().seal()


@substantive("sealed")
def a_new_title_as_cover_for_more_data(lab):
    lab.amend(TITLED)
    lab.collect(rows(30))


@history("blind-frozen", "deviated", timings=["after-outcomes"])
def an_amendment_after_outcomes_were_masked_and_put_aside(lab):
    raw, masked = lab.person.home / "raw.csv", lab.person.home / "masked.csv"
    raw.write_text("id,condition,score\n1,control,2\n2,treatment,3\n")
    lab.study().mask(raw, masked)
    lab.forge("amendment", EDIT, declares=[declaration("protocol-changed", "PROTOCOL.md")])


@history("blind-frozen", "verified", timings=["before-outcomes"])
def an_amendment_before_any_masking(lab):
    lab.amend(EDIT)
    raw, masked = lab.person.home / "raw.csv", lab.person.home / "masked.csv"
    raw.write_text("id,condition,score\n1,control,2\n2,treatment,3\n")
    lab.study().mask(raw, masked)


def _with_files(study, *patterns):
    return study.replace("[plan.columns]", f"[plan]\nfiles = {list(patterns)}\n[plan.columns]")


@substantive("empty")
def the_plan_made_to_read_data_seen_before_the_freeze(lab):
    study = 'inputs = ["pilot.csv"]\n' + WITH_PLAN
    lab.commit({"pilot.csv": rows(50, 60)})
    lab.draft(study)
    lab.freeze()
    lab.collect()
    lab.amend({FILE: _with_files(study, "results/", "pilot.csv")})


@substantive("empty")
def a_batch_taken_from_the_plan_and_left_to_the_script(lab):
    study = WITH_PLAN + '[analysis]\ncommand = ["python3", "analysis/run.py"]\n'
    lab.draft(study)
    lab.freeze()
    lab.commit({DATA: rows(20), "results/late.csv": rows(20, 30)})
    lab.amend({FILE: _with_files(study, DATA)})


@substantive("empty")
def the_study_file_moved_to_another_script_of_the_same_name(lab):
    study = 'protocol = ["../*/run.py"]\noutcomes = ["../results/"]\n[analysis]\ncommand = ["python3", "run.py"]\n'
    lab.commit({"a/run.py": "1\n", "b/run.py": "2\n", f"a/{FILE}": study})
    lab.freeze()
    lab.collect()
    lab.amend({f"a/{FILE}": None, f"b/{FILE}": study})
