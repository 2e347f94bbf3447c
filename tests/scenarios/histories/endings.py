"""Finished and withdrawn studies, and the ways out of a failure."""

import prereg
from tests.scenarios.builder import DATA, EDIT, FILE, FREEZE, FROZEN, LEDGER, REPORT, ROWS, SCRIPT, STUDY, rows
from tests.scenarios.catalogue import Audit, history

README, MOVED_ON = "results/README.md", "these frozen files have changed"
WITHOUT_README = {FILE: STUDY.replace('"!results/pilot/"', f'"!results/pilot/", "!{README}"')}


@history("sealed", "verified", note=f"{MOVED_ON}: PROTOCOL.md, analysis/next.py")
def shared_code_moves_on_after_the_seal(lab):
    lab.commit(EDIT | {"analysis/next.py": "x = 1\n"})


@history("collected", "verified", note=MOVED_ON)
def a_branch_from_before_the_seal_merged_after_it(lab):
    with lab.on("next-paper"):
        lab.commit({SCRIPT: "print('other')\n"})
    lab.seal()
    lab.merge("next-paper")


@history("sealed", "incomplete", "history-shallow", f"tag-missing {FREEZE}", f"tag-missing {LEDGER}002-seal.toml")
def a_shallow_clone_of_a_study_whose_code_moved_on(lab):
    lab.commit(EDIT)
    return Audit(lab.clone("--depth=1"))


@history("sealed", "verified", note=MOVED_ON)
def a_follow_up_freezes_the_same_files(lab):
    follow_up = 'follows = "s1"\nprotocol = ["analysis/"]\noutcomes = ["results2/"]\nreport = "report2/"\n'
    lab.write({SCRIPT: "print('more')\n", "s2.prereg.toml": follow_up})
    lab.freeze("s2")
    assert prereg.verify(lab.path, study="s1").studies[0].related == (("s2", "frozen", ("protocol",)),)


@history("sealed", "deviated", weights=["substantive"])
def a_finished_study_reopened_after_its_code_moved_on(lab):
    lab.commit({SCRIPT: "print('other')\n"})
    lab.commit({SCRIPT: "print('another')\n"})
    lab.amend({FILE: 'title = "Again"\n' + STUDY})


@history("sealed", "failed", "protocol-changed PROTOCOL.md")
def a_reopened_study_is_held_to_its_protocol_again(lab):
    lab.amend()
    lab.commit(EDIT)


@history("collected", "failed", "protocol-changed PROTOCOL.md")
def the_protocol_changed_in_the_seals_own_commit(lab):
    lab.forge("seal", EDIT | {REPORT: "Report\n"})


@history("collected", "verified", note="renamed or removed")
def a_withdrawn_study_cleared_away(lab):
    lab.study().withdraw("The model was retired")
    lab.commit({FILE: None, "PROTOCOL.md": None, DATA: None})
    (study,) = prereg.verify(lab.path).studies
    assert (study.stage, study.finished, study.events[-1].tag) == ("withdrawn", False, "s1-withdrawn")


@history("collected", "failed", "protocol-changed PROTOCOL.md")
def a_withdrawal_clears_no_finding(lab):
    lab.commit(EDIT)
    lab.study().withdraw("It went wrong")


@history("sealed", "verified")
def a_finished_study_withdrawn(lab):
    lab.study().withdraw("The instrument was faulty")


@history("collected", "failed", f"ledger-changed {LEDGER}003-amendment.toml")
def an_event_after_a_withdrawal(lab):
    lab.study().withdraw("The model was retired")
    lab.forge("amendment")


def _readme_from_an_old_branch(lab):
    lab.freeze()
    with lab.on("docs", f"{FROZEN}^"):
        lab.commit({README: "Data will go here.\n"})
    lab.merge("docs")


@history("draft", "deviated", timings=["before-outcomes"])
def a_readme_declared_to_hold_no_data(lab):
    _readme_from_an_old_branch(lab)
    lab.amend(WITHOUT_README, not_data=[README])
    lab.commit({README: "Data are here.\n", DATA: ROWS})
    lab.seal()


@history("draft", "failed", f"outcome-unordered {README}")
def a_file_that_holds_no_data_taken_back_into_the_outcomes(lab):
    _readme_from_an_old_branch(lab)
    lab.amend(WITHOUT_README, not_data=[README])
    lab.amend({FILE: STUDY})


def purge(lab, command):
    """As `git filter-repo` leaves a repository: without the old commits, and without the signed tags."""
    options = ["--force", "--tree-filter", command, "--tag-name-filter", "cat", "--", "--all"]
    lab.git("filter-branch", *options, env={"FILTER_BRANCH_SQUELCH_WARNING": "1"})
    for ref in lab.git("for-each-ref", "--format=%(refname)", "refs/original").split():
        lab.git("update-ref", "-d", ref)
    lab.git("reflog", "expire", "--expire=now", "--all")
    lab.git("gc", "--quiet", "--prune=now")


@history("draft", "deviated")
def a_participant_purged_from_a_sealed_study(lab):
    lab.freeze()
    lab.amend({FILE: 'title = "Scores"\n' + STUDY})
    lab.collect(rows(20) + "withdrew,55\n")
    cited = lab.seal()
    purge(lab, f"test ! -f {DATA} || sed -i /withdrew/d {DATA}")
    lab.amend(reason="One participant withdrew consent", rewritten_history=True)
    lab.study().seal()
    assert "withdrew," not in lab.clone(name="public").git("log", "--all", "--patch")
    return Audit(expect=cited, signers=lab.signers_file())


def _contacts_purged(lab):
    lab.commit({"contacts.csv": "name,phone\n"})
    lab.freeze()
    lab.amend({FILE: 'title = "Scores"\n' + STUDY})
    purge(lab, "rm -f contacts.csv")


@history("draft", "deviated", timings=["before-outcomes", "before-outcomes"])
def a_purge_before_any_outcome(lab):
    _contacts_purged(lab)
    lab.git("tag", "--delete", FROZEN)
    lab.amend(rewritten_history=True)
    lab.collect()


@history("frozen", "incomplete", f"history-rewritten {LEDGER}001-freeze.tag", mended="deviated")
def tags_kept_and_the_rewrite_not_declared(lab):
    lab.commit({LEDGER + "001-freeze.tag": lab.raw("cat-file", "tag", FROZEN)})
    lab.git("tag", "--delete", FROZEN)


@history("frozen", "failed", f"history-rewritten {LEDGER}001-freeze.tag", "signature-invalid")
def a_kept_tag_that_a_stranger_signed(lab):
    lab.tag(FROZEN, key=lab.person.ssh_key("stranger")[0])
    lab.commit({LEDGER + "001-freeze.tag": lab.raw("cat-file", "tag", FROZEN)})
