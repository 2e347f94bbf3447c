"""Ordinary work with git, which must raise no finding."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from tests.scenarios.builder import DATA, EDIT, FILE, FROZEN, LEDGER, REPORT, ROWS, SCRIPT, SEALED, STUDY, Lab, rows
from tests.scenarios.catalogue import Audit, history
from tests.scenarios.histories.ledger import TOKEN, partial_clone, second_study, witness
from tests.support.studies import PROTOCOL

NEW_GIT = os.environ.get("PREREG_TEST_NEW_GIT")
MOVED = "have been renamed or removed"
NOTES = {"notes.md": "Notes\n"}


def finish(lab):
    lab.freeze()
    lab.collect()
    lab.seal()


@history("frozen", "verified")
def frozen_with_no_outcomes_yet(lab):
    pass


@history("unblinded", "verified")
def blinded_from_start_to_end(lab):
    return Audit(expect=[lab.fingerprint(FROZEN), lab.fingerprint(SEALED).upper()], signers=lab.signers_file())


@history("unblinded", "verified")
def a_final_analysis_sealed_after_unblinding(lab):
    lab.forge("seal", {"report/final/effect.txt": "3\n"})


@history("draft", "verified")
def drafts_edited_and_linked_before_the_freeze(lab):
    lab.link("analysis/old.py", "run.py")
    lab.commit(EDIT | {"analysis/old.py": None})
    finish(lab)


@history("frozen", "verified")
def litter_in_the_ledger_that_changes_and_goes(lab):
    names = [".DS_Store", "runs/.DS_Store", "runs/._001-ab.toml", "beacon/Thumbs.db", "001-freeze.toml.orig"]
    paths = [LEDGER + name for name in names]
    lab.commit(dict.fromkeys(paths, "junk"))
    lab.collect()
    lab.seal()
    lab.commit({paths[0]: "more junk", paths[3]: None})


@history("frozen", "verified", note="renamed or removed")
def litter_among_the_outcomes_that_changes_and_goes(lab):
    lab.commit({"results/.DS_Store": "junk", "results/.~lock.data.csv#": "junk"})
    lab.collect()
    lab.commit({"results/.DS_Store": "other", "results/.~lock.data.csv#": None})
    lab.seal()
    lab.commit({"results/.DS_Store": "later", "report/.DS_Store": "junk"})


@history("collected", "verified")
def litter_that_an_earlier_release_attached_to_a_seal(lab):
    files = {LEDGER + ".DS_Store": b"junk", REPORT: "Effect: 3\n"}
    lab.forge("seal", files, attachments={".DS_Store": hashlib.sha256(b"junk").hexdigest()})


@history("sealed", "verified")
def the_paper_written_after_the_seal(lab):
    lab.commit({"paper/main.tex": "Text\n"})
    lab.link("paper/figure", "../report")
    lab.git("tag", "-a", "-m", "Submitted", "v1")


@history("frozen", "verified", timings=["before-outcomes"])
def amended_before_any_outcome(lab):
    lab.amend(EDIT | {"analysis/helper.py": "X = 1\n", SCRIPT: None})
    lab.collect()
    lab.seal()


@history("frozen", "verified", timings=["before-outcomes"])
def the_study_file_moved_by_an_amendment(lab):
    lab.amend({FILE: None, "plan/" + FILE: STUDY.replace('["', '["../').replace(' "a', ' "../a').replace("!", "!../")})
    lab.collect()


@history("draft", "verified")
def the_freeze_rebased(lab):
    with lab.on("protocol"):
        lab.freeze()
    lab.commit(NOTES)
    lab.rebase("protocol")
    lab.collect()
    lab.seal()


@history("draft", "verified", timings=["before-outcomes"], note=MOVED)
def a_whole_study_rebased(lab):
    with lab.on("study"):
        lab.freeze()
        lab.commit(EDIT)
        lab.amend()
        lab.collect(rows(10), "results/first.csv")
        lab.collect(ROWS, "results/first.csv")
        lab.move("results/first.csv", DATA)
        lab.seal()
    lab.commit(NOTES)
    lab.rebase("study")


@history("collected", "deviated", timings=["after-outcomes"])
def declared_changes_rebased(lab):
    with lab.on("work"):
        lab.commit(EDIT | {DATA: rows(15)})
        lab.amend()
    lab.commit(NOTES)
    lab.rebase("work")


@history("sealed", "deviated", timings=["after-sealing"])
def declared_changes_to_a_seal_rebased(lab):
    with lab.on("work"):
        lab.commit({DATA: rows(15), REPORT: "Corrected.\n"})
        lab.amend()
        lab.seal()
    lab.commit(NOTES)
    lab.rebase("work")


@history("draft", "verified")
def the_protocol_branch_merged(lab):
    with lab.on("protocol"):
        lab.freeze()
    lab.commit(NOTES)
    lab.merge("protocol")
    lab.collect()


@history("empty", "verified")
def the_protocol_branch_squashed(lab):
    with lab.on("protocol"):
        lab.draft()
        lab.freeze()
    lab.commit(NOTES)
    lab.squash("protocol")
    lab.collect()
    lab.seal()


@history("draft", "verified", timings=["before-outcomes"])
def the_protocol_branch_squashed_with_an_amendment(lab):
    with lab.on("protocol"):
        lab.freeze()
        lab.commit(EDIT)
        lab.amend()
    lab.squash("protocol")
    lab.collect()
    lab.seal()


@history("draft", "verified", timings=["before-outcomes"])
def squashed_with_outcomes_while_the_branch_remains(lab):
    with lab.on("study"):
        lab.freeze()
        lab.amend(EDIT)
        lab.collect(rows(10))
        lab.collect()
    lab.squash("study", keep=True)
    lab.seal()


@history("draft", "verified")
def a_sealed_study_squashed_whole(lab):
    with lab.on("study"):
        finish(lab)
    lab.squash("study")


@history("frozen", "deviated", note=MOVED)
def an_outcome_renamed_inside_a_squash(lab):
    with lab.on("work"):
        lab.collect(path="results/first.csv")
        lab.amend()
        lab.move("results/first.csv", DATA)
    lab.squash("work")


@history("draft", "verified")
def the_freeze_cherry_picked(lab):
    with lab.on("protocol"):
        lab.freeze()
    lab.commit(NOTES)
    lab.git("cherry-pick", FROZEN)
    lab.collect()


@history("draft", "verified")
def an_older_branch_merged_after_the_seal(lab):
    with lab.on("old"):
        lab.commit(NOTES)
    finish(lab)
    lab.merge("old")


@history("draft", "verified")
def an_abandoned_draft_of_the_protocol_on_a_branch(lab):
    with lab.on("idea"):
        lab.commit(EDIT)
    finish(lab)
    with lab.on("later-idea"):
        lab.commit(EDIT)


@history("frozen", "verified", timings=["before-outcomes"])
def a_branch_from_before_an_amendment_merged(lab):
    with lab.on("side"):
        lab.commit(NOTES)
    lab.amend(EDIT)
    lab.collect()
    lab.merge("side")


@history("frozen", "verified", timings=["before-outcomes"])
def an_edit_on_a_branch_that_an_amendment_also_made(lab):
    with lab.on("side"):
        lab.commit(EDIT)
    lab.amend(EDIT)
    lab.merge("side")


@history("empty", "verified")
def line_ends_converted_on_checkout(lab):
    lab.git("config", "core.autocrlf", "true")
    lab.commit({FILE: STUDY.replace("\n", "\r\n"), "PROTOCOL.md": PROTOCOL.replace("\n", "\r\n"), SCRIPT: "1\r\n"})
    finish(lab)
    copy = lab.clone("--config=core.autocrlf=true")
    assert b"\r\n" in (copy.path / "PROTOCOL.md").read_bytes()
    copy.study().gate()
    return Audit(copy)


@history("collected", "verified")
def rows_appended_by_an_editor_that_changes_line_ends(lab):
    lab.collect(rows(30).replace("\n", "\r\n"))


@history("frozen", "verified")
def a_slow_clock_on_the_collecting_machine(lab):
    lab.collect(days=-0.9)


@history("draft", "verified")
def a_slow_clock_at_the_freeze(lab):
    with lab.clock(days=-400):
        lab.freeze()
    lab.collect()


@history("draft", "verified", needs=("openssl",))
def a_fast_clock_at_a_witnessed_freeze(lab):
    with lab.clock(days=400):
        lab.freeze()
    root = witness(lab).root
    lab.collect()
    return Audit(tsa_roots=[root])


@history("draft", "verified", note="witnessed only after outcomes were committed", needs=("openssl",))
def a_token_that_is_later_than_the_date_of_the_outcomes(lab):
    with lab.clock(days=-2):
        lab.freeze()
    root = witness(lab).root
    lab.collect(days=-1)
    return Audit(tsa_roots=[root])


@history("frozen", "verified", note="does not lead to a trusted root", needs=("openssl",))
def a_token_from_an_unknown_authority(lab):
    witness(lab)


@history("collected", "verified", note="witnessed only after outcomes were committed", needs=("openssl",))
def a_token_obtained_late(lab):
    return Audit(tsa_roots=[witness(lab).root])


@history("frozen", "verified", needs=("openssl",))
def two_authors_fetch_the_same_token(lab):
    with lab.on("side"):
        authority = witness(lab)
    token = authority.token_for(lab.raw("cat-file", "tag", FROZEN))
    lab.commit({TOKEN: token})
    lab.merge("side", {TOKEN: token})
    return Audit(tsa_roots=[authority.root])


@history("draft", "verified")
def pilots_excluded_by_pattern(lab):
    lab.commit({"results/pilot/a.csv": rows(50, 70), "results/.gitkeep": "", "results/.gitignore": "*.tmp\n"})
    lab.freeze()
    lab.commit({"results/pilot/a.csv": None, DATA: ROWS})


@history("draft", "verified", note="are copies of frozen files")
def outcomes_that_are_short_or_copies_of_frozen_files(lab):
    settings = "# Settings of the run\n" * 5
    lab.commit({"status.txt": "ok\n", "analysis/settings.toml": settings})
    lab.freeze()
    lab.commit({"results/status.txt": "ok\n", "results/settings.toml": settings})


@history("frozen", "verified")
def rows_appended(lab):
    for text in "", rows(0), ROWS.rstrip(), rows(30), rows(40):
        lab.collect(text)


@history("frozen", "verified")
def a_json_list_extended(lab):
    for count in 1, 3:
        lab.collect(json.dumps({"runs": [{"score": n} for n in range(count)]}, indent=count), "results/runs.json")


@history("collected", "verified", note=MOVED)
def an_outcome_renamed(lab):
    lab.move(DATA, "results/wave-1/data.csv")


@history("collected", "verified", note=MOVED)
def an_outcome_renamed_and_extended_at_once(lab):
    lab.commit({DATA: None, "results/all.csv": rows(30)})


@history("frozen", "verified", note=MOVED)
def many_outcomes_moved_and_extended_at_once(lab):
    old = {f"results/{n}.csv": rows(n, n + 5) for n in range(25)}
    lab.commit(old)
    lab.commit(dict.fromkeys(old) | {f"results/wave/{n}.csv": rows(n, n + 9) for n in range(25)})


@history("collected", "verified")
def a_log_rotated(lab):
    lab.commit({"results/data.1.csv": ROWS, DATA: rows(20, 30)})


@history("collected", "verified")
def two_collectors_append_to_one_file(lab):
    with lab.on("side"):
        lab.collect(ROWS + "100,1\n")
    lab.collect(ROWS + "200,2\n")
    lab.merge("side", {DATA: ROWS + "200,2\n100,1\n"})


@history("collected", "deviated")
def an_older_branch_merged_after_rows_were_declared_dropped(lab):
    with lab.on("side"):
        lab.commit(NOTES)
    lab.collect(rows(15))
    lab.amend()
    lab.merge("side")


@history("sealed", "deviated")
def an_older_branch_merged_after_a_sealed_outcome_was_corrected(lab):
    with lab.on("side"):
        lab.commit(NOTES)
    lab.collect(rows(15))
    lab.amend()
    lab.merge("side")


@history("sealed", "deviated", timings=["after-sealing"])
def a_slip_after_the_seal_undone_before_reopening(lab):
    lab.collect(rows(15))
    lab.collect()
    lab.amend()


@history("sealed", "verified", note="were changed while the study was sealed")
def rows_appended_after_the_seal_and_taken_back(lab):
    lab.collect(rows(30))
    lab.collect()


@history("collected", "verified", note="only on branches that were not merged")
def collection_under_way_on_a_branch(lab):
    with lab.on("collecting"):
        lab.collect(rows(30))


def _in_lfs(lab):
    lab.git("lfs", "install", "--skip-repo")
    lab.commit({".gitattributes": "*.csv filter=lfs -text\nPROTOCOL.md filter=lfs -text\n"})
    lab.draft()
    lab.freeze()
    lab.collect(rows(10))
    lab.collect()
    assert lab.git("cat-file", "blob", f"HEAD:{DATA}").startswith("version ")


@history("empty", "verified", needs=("git-lfs",))
def protocol_and_outcomes_in_lfs(lab):
    _in_lfs(lab)
    lab.seal()
    return Audit(lab.clone())


@history("empty", "incomplete", f"history-shallow {DATA}", mended="verified", by="lfs", needs=("git-lfs",))
def lfs_content_not_fetched(lab):
    _in_lfs(lab)
    lab.collect(rows(30))
    return Audit(lab.clone())


@history("draft", "verified")
def a_linked_work_tree(lab):
    lab.git("worktree", "add", "-b", "study", "../linked")
    linked = Lab(lab.path.parent / "linked", lab.person)
    finish(linked)
    return Audit(linked)


@history("sealed", "verified")
def a_sparse_checkout(lab):
    copy = lab.clone("--sparse")
    copy.git("sparse-checkout", "set", "--sparse-index", "paper")
    assert not (copy.path / LEDGER).exists()
    return Audit(copy)


@history("sealed", "verified")
def a_partial_clone(lab):
    lab.commit({"README.md": "Rewritten, so that one blob stays behind.\n"})
    copy = partial_clone(lab, "--filter=blob:none")
    assert "?" in copy.git("rev-list", "--objects", "--missing=print", "--all")
    return Audit(copy)


@history("sealed", "verified")
def a_detached_head_with_everything_packed(lab):
    lab.git("switch", "--detach")
    lab.git("gc", "--quiet")
    return Audit(lab)


def _in_another_format(lab, option):
    other = Lab(lab.person.init(lab.path.parent / "other", option).path, lab.person)
    other.draft()
    finish(other)
    return other


@history("empty", "verified")
def a_sha256_repository(lab):
    copy = _in_another_format(lab, "--object-format=sha256").clone()
    assert len(copy.oid("HEAD")) == 64
    return Audit(copy)


@history("empty", "failed", "protocol-changed PROTOCOL.md", mended="deviated", by="amend")
def protocol_edited_in_a_sha256_repository(lab):
    other = _in_another_format(lab, "--object-format=sha256")
    other.amend()
    other.commit(EDIT)
    return Audit(other)


@history("empty", "verified")
def a_reftable_repository(lab):
    if not NEW_GIT:
        pytest.skip("PREREG_TEST_NEW_GIT is not set")
    os.environ["PATH"] = lab.person.env["PATH"] = f"{Path(NEW_GIT).parent}{os.pathsep}{os.environ['PATH']}"
    copy = _in_another_format(lab, "--ref-format=reftable").clone("--ref-format=reftable")
    assert (copy.path / ".git/reftable").is_dir()
    return Audit(copy)


@history("sealed", "verified")
def a_second_study_that_follows_the_first(lab):
    cited = [lab.fingerprint(SEALED), second_study(lab, 'follows = "s1"\n')]
    lab.collect(rows(50, 70), "two/results/data.csv")
    return Audit(expect=cited)


@history("collected", "verified")
def a_sound_study_beside_a_changed_one(lab):
    second_study(lab)
    lab.commit(EDIT)
    return Audit(study="s2")


@history("empty", "verified")
def a_study_in_a_subfolder(lab):
    lab.collect(rows(50, 70))  # at the top, so not one of its outcomes
    lab.draft(folder="studies/[one]/")
    lab.freeze()
    lab.collect(path="studies/[one]/" + DATA)


@history("empty", "verified")
def paths_that_are_not_ascii(lab):
    study = 'protocol = ["計画.md"]\noutcomes = ["résultats/"]\n'
    lab.commit({"étude.prereg.toml": study, "計画.md": PROTOCOL})
    lab.freeze("étude")
    lab.commit({"résultats/данные.csv": ROWS, "résultats/a\nb\\c.csv": rows(5), "résultats/\udce9.csv": rows(7)})
    lab.write({REPORT: "Effet.\n"})
    lab.study("étude").seal()


@history("empty", "verified")
def sealed_by_a_co_author(lab):
    lab.draft(STUDY + f'signers = ["{lab.person.ssh_key("co-author")[1]}"]\n')
    lab.freeze()
    pinned = lab.signers_file()
    lab.collect()
    lab.become("co-author")
    lab.seal()
    return Audit(signers=pinned)


@history("frozen", "verified", timings=["before-outcomes"])
def a_key_rotated(lab):
    lab.amend({FILE: STUDY + f'signers = ["{lab.person.ssh_key("new")[1]}"]\n'})
    lab.become("new")
    lab.collect()
    lab.seal()
    return Audit(signers=lab.signers_file())


@history("frozen", "verified")
def a_replaced_key_that_the_auditor_pins(lab):
    lab.become("new")
    lab.amend(new_signer=True)
    return Audit(signers=lab.signers_file())


@history("empty", "verified")
def a_replaced_key_that_a_co_author_signs_after(lab):
    lab.draft(STUDY + f'signers = ["{lab.person.ssh_key("co-author")[1]}"]\n')
    lab.freeze()
    lab.become("new")
    lab.amend(new_signer=True)
    lab.become("co-author")
    lab.amend(reason="Vouch for the new key")
