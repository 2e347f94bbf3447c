"""Outcomes that do not follow the freeze, however that is disguised."""

from tests.scenarios.builder import DATA, EDIT, FILE, FROZEN, ROWS, STUDY, declaration, rows, store
from tests.scenarios.catalogue import Audit, history

BEFORE, UNORDERED = f"outcome-before-freeze {DATA}", f"outcome-unordered {DATA}"
ASIDE, EARLIER = f"outcome-on-other-branch {DATA}", f"outcome-existed-earlier {DATA}"


@history("draft", "failed", BEFORE)
def outcomes_first(lab):
    lab.collect()
    lab.forge("freeze")


@history("draft", "failed", BEFORE)
def outcomes_first_with_a_back_dated_freeze(lab):
    lab.collect()
    lab.person.env |= {"GIT_AUTHOR_DATE": "2001-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2001-01-01T00:00:00Z"}
    lab.forge("freeze", time="2001-01-01T00:00:00Z")


@history("draft", "failed", BEFORE)
def outcomes_first_and_dated_in_the_future(lab):
    lab.collect(days=30)
    lab.forge("freeze")


@history("draft", "failed", BEFORE)
def outcomes_in_the_freeze_commit(lab):
    lab.forge("freeze", {DATA: ROWS})


@history("draft", "incomplete", "not-frozen")
def outcomes_on_disk_at_the_freeze(lab):
    lab.write({".gitignore": "results/\n", DATA: ROWS})
    lab.refuses("freeze", finding="outcome-before-freeze")
    lab.collect()


@history("draft", "failed", BEFORE)
def outcomes_committed_then_deleted_then_frozen(lab):
    lab.collect()
    lab.commit({DATA: None})
    lab.forge("freeze")


@history("empty", "failed", BEFORE)
def outcomes_in_the_root_commit(lab):
    lab.stage({DATA: ROWS})
    lab.git("commit", "--amend", "--no-edit")
    lab.draft()
    lab.forge("freeze")


@history("draft", "failed", BEFORE)
def outcomes_added_and_deleted_on_a_branch_merged_before_the_freeze(lab):
    with lab.on("side"):
        lab.collect()
        lab.commit({DATA: None})
    lab.merge("side")
    lab.git("branch", "-D", "side")
    lab.forge("freeze")


@history("draft", "failed", BEFORE)
def outcomes_slipped_into_a_merge_before_the_freeze(lab):
    with lab.on("side"):
        lab.commit({"notes.md": "Notes\n"})
    lab.merge("side", {DATA: ROWS})
    lab.commit({DATA: None})
    lab.forge("freeze")


@history("draft", "failed", "outcome-before-freeze RESULTS/Data.csv")
def outcomes_first_in_other_letter_case(lab):
    lab.collect(path="RESULTS/Data.csv")
    lab.forge("freeze")


@history("empty", "failed", "outcome-before-freeze re\u0301sultats/a.csv")
def outcomes_first_in_another_unicode_form(lab):
    lab.draft(STUDY.replace('"results/"', '"r\u00e9sultats/"'))
    lab.collect(path="re\u0301sultats/a.csv")
    lab.forge("freeze")


@history("draft", "failed", BEFORE)
def outcomes_first_then_patterns_narrowed(lab):
    lab.collect()
    lab.forge("freeze")
    lab.amend({FILE: STUDY.replace('"results/"', '"results/new/"')})


@history("draft", "failed", BEFORE)
def outcomes_first_and_declared_by_a_forged_amendment(lab):
    lab.collect()
    lab.forge("freeze")
    lab.forge("amendment", declares=[declaration("outcome-before-freeze", DATA, lab.oid(f"HEAD:{DATA}"))])


@history("draft", "failed", BEFORE)
def freeze_rebased_onto_outcomes(lab):
    with lab.on("protocol"):
        lab.freeze()
    lab.collect()
    lab.rebase("protocol")


@history("draft", "failed", BEFORE)
def freeze_squashed_onto_outcomes(lab):
    with lab.on("protocol"):
        lab.freeze()
    lab.collect()
    lab.squash("protocol")


@history("draft", "failed", BEFORE)
def outcomes_first_and_main_rebuilt_without_them(lab):
    start = lab.oid("HEAD")
    lab.collect()
    lab.forge("freeze")
    lab.reset(start)
    lab.git("cherry-pick", FROZEN)


@history("frozen", "failed", UNORDERED)
def outcomes_on_a_merged_side_branch(lab):
    with lab.on("side", "HEAD~"):
        lab.collect()
    lab.merge("side")


@history("frozen", "failed", UNORDERED)
def outcomes_added_and_deleted_on_a_merged_side_branch(lab):
    with lab.on("side", "HEAD~"):
        lab.collect()
        lab.commit({DATA: None})
    lab.merge("side")
    lab.git("branch", "-D", "side")


@history("frozen", "failed", UNORDERED, f"outcome-rewritten {DATA}")
def outcomes_on_a_side_branch_merged_with_ours(lab):
    with lab.on("side", "HEAD~"):
        lab.collect()
    lab.merge("side", {}, "--strategy=ours")


@history("frozen", "failed", UNORDERED)
def outcomes_in_an_unrelated_history(lab):
    lab.git("switch", "--orphan", "data")
    lab.collect()
    lab.git("switch", "main")
    lab.merge("data", {}, "--allow-unrelated-histories")


@history("frozen", "failed", UNORDERED)
def outcomes_on_the_third_parent_of_an_octopus(lab):
    with lab.on("one"):
        lab.commit({"notes.md": "Notes\n"})
    with lab.on("two", "HEAD~"):
        lab.collect()
    lab.git("merge", "--no-ff", "-m", "Octopus", "one", "two")


@history("frozen", "incomplete", ASIDE, mended="deviated")
def outcomes_on_a_branch_never_merged(lab):
    with lab.on("side", "HEAD~"):
        lab.collect()


@history("frozen", "incomplete", ASIDE)
def outcomes_that_only_a_tag_leads_to(lab):
    with lab.on("side", "HEAD~"):
        lab.collect()
        lab.git("tag", "-a", "-m", "Old", "old")
    lab.git("branch", "-D", "side")


@history("frozen", "failed", UNORDERED)
def a_declared_branch_merged_after_all(lab):
    with lab.on("side", "HEAD~"):
        lab.collect()
    lab.amend()
    lab.merge("side")


@history("frozen", "incomplete", ASIDE)
def more_outcomes_on_a_declared_branch(lab):
    with lab.on("side", "HEAD~"):
        lab.collect()
    lab.amend()
    with lab.on("more", "side"):
        lab.collect(rows(30))


@history("draft", "incomplete", EARLIER, mended="deviated")
def outcomes_renamed_in(lab):
    lab.collect(path="scratch/run.csv")
    lab.freeze()
    lab.move("scratch/run.csv", DATA)


@history("draft", "incomplete", EARLIER)
def a_pilot_copied_in(lab):
    lab.collect(path="results/pilot/a.csv")
    lab.freeze()
    lab.collect()


@history("draft", "incomplete", EARLIER)
def outcomes_brought_back_from_a_deleted_path(lab):
    lab.collect(path="scratch/run.csv")
    lab.commit({"scratch/run.csv": None})
    lab.freeze()
    lab.collect()


@history("frozen", "incomplete", EARLIER)
def outcomes_renamed_in_from_a_branch_without_the_freeze(lab):
    with lab.on("side", "HEAD~"):
        lab.collect(path="scratch/run.csv")
    lab.merge("side")
    lab.move("scratch/run.csv", DATA)


@history("draft", "incomplete", EARLIER)
def outcomes_renamed_in_after_the_freeze_was_rebased(lab):
    with lab.on("protocol"):
        lab.freeze()
    lab.collect(path="scratch/run.csv")
    lab.rebase("protocol")
    lab.move("scratch/run.csv", DATA)


@history("draft", "incomplete", "outcome-existed-earlier data/old.csv", mended="deviated")
def patterns_widened_over_earlier_data(lab):
    lab.collect(path="data/old.csv")
    lab.freeze()
    widened = {FILE: STUDY.replace('"results/"', '"results/", "data/"')}
    lab.forge("amendment", widened, declares=[declaration("protocol-changed", FILE)])


@history("draft", "incomplete", f"outcome-dated-earlier {DATA}")
def outcomes_of_an_hour_ago_rebased_to_after_the_freeze(lab):
    start = lab.oid("HEAD")
    lab.freeze()
    with lab.on("data", start):
        lab.collect(days=-1 / 24)
    lab.rebase("data")


@history("draft", "verified")
def a_study_squashed_onto_another_branch_as_well(lab):
    start = lab.oid("HEAD")
    lab.freeze()
    lab.collect()
    with lab.on("release", start):
        lab.squash("main", keep=True)


@history("draft", "incomplete", f"outcome-dated-earlier {DATA}", mended="deviated")
def outcomes_rebased_to_after_the_freeze(lab):
    start = lab.oid("HEAD")
    lab.freeze()
    with lab.on("data", start):
        lab.collect(days=-9)
    lab.rebase("data")


@history("empty", "failed", BEFORE)
def outcomes_first_recorded_by_another_study(lab):
    lab.commit({"s0.prereg.toml": 'protocol = ["README.md"]\noutcomes = ["x/"]\nexternal = ["results/"]\n'})
    lab.freeze("s0")
    lab.write({DATA: ROWS})
    lab.study("s0").record()
    lab.draft()
    lab.forge("freeze")


def _squashed_with_outcomes(lab):
    with lab.on("study"):
        lab.freeze()
        lab.collect()
    lab.git("update-ref", "refs/pull/1/head", "study")
    lab.squash("study")


@history("draft", "incomplete", f"order-lost {DATA}", mended="verified")
def freeze_and_outcomes_squashed_together(lab):
    _squashed_with_outcomes(lab)
    return Audit(lab.clone())


@history("draft", "incomplete", f"order-lost {DATA}")
def a_squashed_outcome_moved_away_and_back(lab):
    _squashed_with_outcomes(lab)
    lab.move(DATA, "results/other.csv")
    lab.move("results/other.csv", DATA)


@history("draft", "incomplete", f"order-lost {DATA}")
def a_squash_with_other_outcomes_than_its_branch_shows(lab):
    with lab.on("study"):
        lab.freeze()
        lab.collect()
    lab.git("merge", "--squash", "study")
    lab.collect(rows(5, 25))


@history("frozen", "incomplete", "path-opaque results", mended="deviated")
def outcomes_behind_a_link(lab):
    lab.collect(path="elsewhere/data.csv")
    lab.link("results", "elsewhere")


@history("frozen", "incomplete", "path-opaque results", mended="deviated")
def outcomes_in_a_submodule_that_git_is_told_to_ignore(lab):
    lab.commit({".gitmodules": '[submodule "r"]\npath = results\nurl = ./none\nignore = all\n'})
    lab.submodule("results")


@history("frozen", "incomplete", "path-opaque results/raw", mended="deviated")
def a_declared_submodule_of_outcomes_moved_on(lab):
    lab.submodule("results/raw")
    lab.amend()
    lab.submodule("results/raw", "2")


@history("draft", "incomplete", "path-opaque results")
def a_link_to_outcomes_removed_before_the_freeze(lab):
    lab.link("results", "/data")
    lab.commit({"results": None})
    lab.forge("freeze")


@history("frozen", "incomplete", "path-opaque analysis/helper.py", mended="verified")
def a_script_added_as_a_link(lab):
    lab.link("analysis/helper.py", "../README.md")


@history("draft", "incomplete", "path-opaque analysis/helper.py")
def a_link_frozen_and_then_removed(lab):
    lab.link("analysis/helper.py", "../README.md")
    lab.forge("freeze")
    lab.commit({"analysis/helper.py": None})


def _hidden_outcomes(lab):
    """Gives the commits just after and just before the one that holds them."""
    start = lab.oid("HEAD")
    lab.collect()
    lab.commit({DATA: None})
    lab.forge("freeze")
    return lab.oid("HEAD~"), start


@history("draft", "failed", BEFORE)
def outcomes_hidden_by_a_replace_ref(lab):
    lab.git("replace", "--graft", *_hidden_outcomes(lab))
    assert not lab.git("log", "--all", "--full-history", "--", DATA)
    return Audit(lab)


@history("draft", "failed", BEFORE)
def outcomes_hidden_by_a_graft(lab):
    lab.write({".git/info/grafts": " ".join(_hidden_outcomes(lab)) + "\n"})
    assert not lab.git("log", "--all", "--full-history", "--", DATA)
    return Audit(lab)


@history("draft", "failed", BEFORE)
def outcomes_hidden_by_a_false_shallow_file(lab):
    lab.write({".git/shallow": _hidden_outcomes(lab)[0] + "\n"})
    assert not lab.git("log", "--all", "--full-history", "--", DATA)
    return Audit(lab)


@history("empty", "failed", BEFORE)
def outcomes_hidden_by_a_log_setting(lab):
    lab.stage({DATA: ROWS})
    lab.git("commit", "--amend", "--no-edit")
    lab.git("config", "log.showRoot", "false")
    lab.draft()
    lab.forge("freeze")
    assert DATA not in lab.git("log", "--name-only")
    return Audit(lab)


@history("draft", "failed", "object-altered")
def outcomes_hidden_by_an_altered_commit(lab):
    deletion, start = _hidden_outcomes(lab)
    text = lab.raw("cat-file", "commit", deletion).replace(lab.oid(deletion + "~").encode(), start.encode())
    store(lab.path / ".git", "commit", text, deletion)
    return Audit(lab)


@history("draft", "failed", "object-altered")
def outcomes_hidden_by_an_altered_tree(lab):
    deletion, start = _hidden_outcomes(lab)
    store(lab.path / ".git", "tree", lab.raw("cat-file", "tree", start), lab.oid(deletion + "~^{tree}"))
    return Audit(lab)


@history("collected", "failed", "object-altered")
def an_altered_outcome_object(lab):
    store(lab.path / ".git", "blob", rows(10).encode(), lab.oid(f"HEAD:{DATA}"))
    assert lab.git("show", f"HEAD:{DATA}") == rows(10).strip()
    return Audit(lab)


@history("collected", "failed", "object-altered")
def an_altered_protocol_object(lab):
    store(lab.path / ".git", "blob", b"Another protocol.\n", lab.oid("HEAD:PROTOCOL.md"))
    return Audit(lab)


# When an amendment was made is computed, whatever its record says.

CHANGE = {"declares": [declaration("protocol-changed", "PROTOCOL.md")]}


@history("collected", "deviated", timings=["after-outcomes"])
def an_amendment_after_outcomes(lab):
    lab.amend(EDIT)


@history("collected", "deviated", timings=["after-outcomes"])
def an_amendment_that_denies_committed_outcomes(lab):
    lab.forge("amendment", EDIT, outcomes_existed=False, **CHANGE)


@history("frozen", "deviated", timings=["after-outcomes"])
def an_amendment_with_outcomes_in_its_own_commit(lab):
    lab.forge("amendment", EDIT | {DATA: ROWS}, **CHANGE)


@history("frozen", "deviated", timings=["after-outcomes"])
def an_amendment_with_ignored_outcomes_on_disk(lab):
    lab.amend(EDIT | {".gitignore": "results/\n", DATA: ROWS})
    lab.collect()


@history("frozen", "deviated", timings=["after-outcomes"])
def an_amendment_with_outcomes_in_a_stash(lab):
    lab.write({DATA: ROWS})
    lab.git("stash", "--include-untracked")
    lab.amend(EDIT)


@history("frozen", "deviated", timings=["after-outcomes"])
def an_amendment_with_outcomes_only_in_the_index(lab):
    lab.stage({DATA: ROWS})
    lab.amend(EDIT | {DATA: None})


@history("collected", "deviated", timings=["after-outcomes"])
def an_amendment_made_beside_the_outcomes(lab):
    with lab.on("change", FROZEN):
        lab.forge("amendment", EDIT, **CHANGE)
    lab.merge("change")


@history("draft", "deviated", timings=["after-outcomes"])
def older_outcomes_rebased_to_after_an_amendment(lab):
    with lab.clock(days=-10):
        lab.freeze()
    lab.amend(EDIT)
    with lab.on("data", FROZEN):
        lab.collect(days=-5)
    lab.rebase("data")


@history("frozen", "deviated", timings=["after-outcomes"])
def an_amendment_made_while_outcomes_were_parked_elsewhere(lab):
    lab.collect(path="scratch/run.csv")
    lab.amend(EDIT)
    lab.move("scratch/run.csv", DATA)


@history("frozen", "deviated", timings=["after-outcomes"])
def an_amendment_made_beside_parked_outcomes(lab):
    with lab.on("change"):
        lab.amend(EDIT)
    lab.collect(path="scratch/run.csv")
    lab.merge("change")
    lab.move("scratch/run.csv", DATA)


@history("frozen", "deviated", timings=["before-outcomes", "after-outcomes"])
def outcomes_parked_between_two_amendments(lab):
    lab.amend()
    lab.collect(path="scratch/run.csv")
    lab.amend(EDIT)
    lab.move("scratch/run.csv", DATA)


@history("frozen", "deviated", timings=["after-outcomes"], note="nothing behind it was checked")
def an_amendment_that_denies_outcomes_behind_a_link(lab):
    lab.link("results", "/data")
    lab.forge("amendment", declares=[declaration("path-opaque", "results")])


@history("frozen", "deviated", timings=["after-outcomes"])
def an_amendment_squashed_with_outcomes_whose_branch_is_gone(lab):
    with lab.on("work"):
        lab.amend(EDIT)
        lab.collect()
    lab.squash("work")


@history("sealed", "deviated", timings=["after-sealing"])
def an_amendment_after_the_seal(lab):
    lab.amend(EDIT)
    lab.seal()


@history("unblinded", "deviated", timings=["after-unblinding"])
def an_amendment_after_unblinding(lab):
    lab.amend(EDIT)
