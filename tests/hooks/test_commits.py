"""What pre-commit and pre-merge-commit block, and what they must let through."""

import os
from pathlib import Path

import prereg
import pytest
from tests.allocation.trials import Trial
from tests.support.hooked import EDIT, NOTES, OUTCOME, blocked, committed, on_branch
from tests.support.people import Checkout
from tests.support.studies import PROTOCOL, RAW, STUDY_FILE, draft_files

NEW_GIT = os.environ.get("PREREG_TEST_NEW_GIT")
RECORD = ".prereg/s1/001-freeze.toml"
BEFORE_FREEZE = "s1-preregistered^"


def all_blocked(study, cases):
    for files, finding in cases:
        study.stage(files)
        blocked(study, finding)
        study.git("reset", "--quiet", "--hard")


def test_a_draft_takes_anything_but_an_outcome(study_at):
    study = study_at("draft")
    assert committed(study, NOTES | EDIT | {"results/pilot/a.csv": "1\n", "results/.gitkeep": ""}) == ""
    all_blocked(study, [(files, "outcome-before-freeze") for files in (OUTCOME, {"RESULTS/é 1.csv": "1\n"})])
    study.git("mv", "notes.txt", "results/notes.txt")
    blocked(study, "outcome-before-freeze")


def test_a_study_file_counts_before_any_commit(me, tmp_path):
    me.run("git", "init", "--quiet", tmp_path / "new")
    study = Checkout(tmp_path / "new", me)
    study.write(draft_files())
    prereg.install_hooks(study.path)
    study.stage(OUTCOME)
    blocked(study, "outcome-before-freeze")
    study.git("rm", "--quiet", "--cached", *OUTCOME)
    assert committed(study, NOTES) == ""
    study.write({"s1.prereg.toml": STUDY_FILE.replace("outcomes", "outcome")})
    study.stage(OUTCOME)
    assert "s1.prereg.toml: " in committed(study, {}, code=1)


def test_a_frozen_study_keeps_its_protocol_and_ledger(study_at):
    study = study_at("frozen")
    protocol = [EDIT, {"PROTOCOL.md": None}, {"analysis/helper.py": "1\n"}, {"s1.prereg.toml": None}]
    ledger = [{RECORD: study.read(RECORD) + "# x\n"}, {RECORD: None}, {".prereg/s1/runs/9.toml": "x = 1\n"}]
    ledger.append({".prereg/s2/mapping.json": "{}\n"})
    all_blocked(study, [(one, "protocol-changed") for one in protocol] + [(one, "ledger-changed") for one in ledger])


def test_honest_work_on_a_frozen_study_passes_in_silence(study_at):
    study = study_at("frozen")
    for files in (OUTCOME, NOTES, {"results/run1.csv": "id,score\n1,2\n2,3\n"}, {"report/paper.md": "Text.\n"}):
        assert committed(study, files) == ""
    study.git("mv", "results/run1.csv", "results/first.csv")
    assert committed(study, {}) == ""
    assert committed(study, {"results/second.csv": "id,score\n7,7\n"}, "--amend") == ""
    assert prereg.verify(study.path).verdict == "verified"
    assert "prereg amend" in committed(study, {"results/first.csv": "id,score\n"})


def test_a_sealed_study_keeps_outcomes_and_report_until_it_is_amended(study_at):
    study = study_at("sealed")
    changes = [OUTCOME, {"results/data.csv": None}, {"report/final/effect.txt": "9\n"}]
    all_blocked(study, [(files, "sealed-content-changed") for files in changes])
    assert committed(study, NOTES) == ""
    prereg.Study("s1", study.path).amend("More data")
    assert committed(study, OUTCOME) == ""


@pytest.mark.parametrize("git", ["git", pytest.param(NEW_GIT, marks=pytest.mark.skipif(not NEW_GIT, reason="one git"))])
def test_every_way_of_committing_is_checked(study_at, me, git):
    study = study_at("frozen")
    if git != "git":
        me.env["PATH"] = f"{Path(git).parent}{os.pathsep}{me.env['PATH']}"
    study.git("config", "alias.again", "commit --amend --no-edit")
    study.stage(OUTCOME)
    blocked(study, "order-lost", "again")
    assert committed(study, {}) == ""
    study.write(EDIT)
    for way in (["-a"], ["PROTOCOL.md"], ["--include", "PROTOCOL.md"], ["--amend", "-a"]):
        blocked(study, "protocol-changed", "commit", "-m", "Work", *way)
    blocked(study, "protocol-changed", "--literal-pathspecs", "-C", "analysis", "commit", "-m", "W", "../PROTOCOL.md")
    study.stage(EDIT | NOTES)
    assert committed(study, {}, "notes.txt") == ""  # the staged edit is not part of this commit


def test_a_linked_worktree_is_checked_on_its_own_branch(study_at, me, tmp_path):
    study = study_at("frozen")
    committed(study, NOTES)
    study.git("worktree", "add", "--quiet", "-b", "old", tmp_path / "linked tree", BEFORE_FREEZE)
    linked = Checkout(tmp_path / "linked tree", me)
    assert committed(linked, {"other.txt": "x\n"}) == ""
    linked.stage(OUTCOME)
    assert "git merge s1-preregistered" in blocked(linked, "outcome-unordered")
    linked.git("restore", "--staged", *OUTCOME)
    linked.git("merge", "s1-preregistered")
    assert committed(linked, OUTCOME) == ""
    linked.write(EDIT)
    blocked(linked, "protocol-changed", "commit", "-am", "Work")


def test_a_commit_that_restores_is_let_through(study_at):
    study = study_at("sealed")
    for files in ({RECORD: None}, {"results/data.csv": "gone\n"}, EDIT):
        study.commit(files)
        committed(study, {"notes.txt": str(files)})
        study.git("restore", "--source=s1-sealed", "--staged", "--worktree", "--", *files)
        committed(study, {})
    assert study.read("PROTOCOL.md") == PROTOCOL


def test_key_material_is_blocked_under_any_name(study_at, me):
    study = study_at("frozen", blinded=True)
    vault, key = sorted(me.secrets.glob("vaults/*"))
    text = key.read_text()
    secrets = [me.secrets / "signing-key", vault, key]
    all_blocked(study, [({"docs/x.bin": file.read_bytes()}, "key-material") for file in secrets])
    assert committed(study, {"docs/keys.md": "A key begins AGE-SECRET-KEY-1...\n", "key.pub": me.ssh_key()[1]}) == ""
    all_blocked(study, [({"docs/keys.md": f"\0A key begins {text}\n"}, "key-material")])


@pytest.mark.slow
def test_the_secret_behind_assignments_is_blocked_until_the_seal(repo, me):
    trial = Trial.frozen(repo)
    prereg.install_hooks(repo.path)
    (secret,) = [file.read_text().strip() for file in me.secrets.glob("vaults/*.key")]
    assert committed(repo, {"digests.txt": secret[::-1]}) == ""
    copies = [{"for-york.key": f"{secret}\r\n"}, {"notes.md": f"Send {secret} to York.\n"}]
    all_blocked(repo, [(copy, "key-material") for copy in copies])
    trial.enrol(1)
    repo.commit({"results/a.csv": f"id,site,arm\nP1,leeds,{trial.arms['P1']}\n", "report/paper.md": "Done.\n"})
    trial.study.seal()
    assert committed(repo, copies[0]) == ""


def test_litter_does_not_become_part_of_a_study(study_at):
    study = study_at("frozen")
    paths = ["results/~$data.xlsx", "results/.~lock.data.csv#", "analysis/__pycache__/run.pyc", "report/.DS_Store"]
    all_blocked(study, [({path: "junk"}, "litter-staged") for path in paths])
    assert committed(study, {"paper/.DS_Store": "junk"}) == ""


def test_a_mapping_is_a_secret_until_it_is_revealed(study_at):
    study = study_at("unblinded")
    copy = {"paper/mapping.json": study.read(".prereg/s1/mapping.json")}
    assert committed(study, copy) == ""
    study.git("switch", "--quiet", "-c", "blind", "s1-sealed")
    all_blocked(study, [(copy, "key-material")])


def test_a_blind_study_takes_no_condition_names(study_at):
    all_blocked(study_at("frozen", blinded=True), [({"results/raw.csv": RAW}, "blinding-leak")])


def test_an_external_outcome_stays_out(study_at):
    study = study_at("draft")
    study.write({"s1.prereg.toml": 'external = ["private/"]\n' + STUDY_FILE})
    prereg.Study("s1", study.path).freeze()
    all_blocked(study, [({"private/a.csv": "1\n"}, "external-staged")])


def test_a_merge_may_not_bring_early_outcomes_or_another_protocol(study_at):
    study = study_at("frozen")
    study.commit(NOTES)
    on_branch(study, "early", BEFORE_FREEZE, OUTCOME)
    on_branch(study, "edited", "s1-preregistered", EDIT)
    on_branch(study, "harmless", BEFORE_FREEZE, {"other.txt": "x\n"})
    study.git("branch", "hidden", on_branch(study, "deleted", "early", dict.fromkeys(OUTCOME)))
    for branches, finding in [
        (["early"], "outcome-unordered"),
        (["hidden"], "outcome-unordered"),
        (["harmless", "early"], "outcome-unordered"),
        (["edited"], "protocol-changed"),
    ]:
        assert "git merge --abort" in blocked(study, finding, "merge", *branches)
        blocked(study, finding)  # git suggests finishing it with `git commit`
        study.git("merge", "--abort")
    study.git("merge", "harmless")
    study.git("switch", "--quiet", "early")
    blocked(study, "outcome-unordered", "merge", "main")
    study.git("merge", "--abort")
    study.git("switch", "--quiet", "harmless")  # neither side has the freeze
    blocked(study, "outcome-unordered", "merge", "early")


def test_the_freeze_and_its_outcomes_merge_but_do_not_squash(study_at):
    study = study_at("collected")
    study.git("switch", "--quiet", "-c", "trunk", BEFORE_FREEZE)
    study.commit(NOTES)
    study.git("merge", "--squash", "main")
    assert "squash" in blocked(study, "outcome-unordered")
    study.git("reset", "--quiet", "--hard")
    for part in ("s1-preregistered", "main"):
        study.git("merge", "--squash", part)
        assert committed(study, {}) == ""
    assert prereg.verify(study.path).verdict == "verified"
    study.git("reset", "--quiet", "--hard", "HEAD~2")
    study.git("merge", "main")
    assert prereg.verify(study.path).verdict == "verified"


def test_an_amendment_merges_and_squashes(study_at):
    study = study_at("collected")
    study.git("switch", "--quiet", "-c", "amend")
    study.write(EDIT)
    prereg.Study("s1", study.path).amend("Clearer")
    study.git("switch", "--quiet", "main")
    start = study.commit(OUTCOME)
    study.git("merge", "amend")
    study.git("reset", "--quiet", "--hard", start)
    study.git("merge", "--squash", "amend")
    assert committed(study, {}) == ""
    assert prereg.verify(study.path).verdict == "deviated"


def test_a_pull_without_tags_is_not_blocked(study_at, other, tmp_path):
    study = study_at("collected")
    study.git("branch", "old", BEFORE_FREEZE)
    theirs = other("colleague").clone(study, tmp_path / "theirs", "--no-tags", "--branch=old", "--single-branch")
    prereg.install_hooks(theirs.path)
    committed(theirs, NOTES)
    assert "git fetch" in theirs.run("git", "pull", "--no-edit", "origin", "main").output
    assert committed(theirs, OUTCOME) == ""


def test_cherry_picks_are_checked_where_git_runs_the_hook(study_at):
    study = study_at("collected")
    edit = on_branch(study, "edited", "main", EDIT)
    study.git("cherry-pick", "--no-commit", edit)
    blocked(study, "protocol-changed")
    study.git("reset", "--quiet", "--hard")
    study.git("switch", "--quiet", "-c", "trunk", BEFORE_FREEZE)
    study.commit(NOTES)
    for commit in ("s1-preregistered", "main"):
        study.git("cherry-pick", "--no-commit", commit)
        assert committed(study, {}) == ""
    assert prereg.verify(study.path).verdict == "verified"


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--sparse", "--no-tags"])
def test_a_clone_that_lacks_something_is_checked(study_at, me, tmp_path, option):
    study = study_at("collected")
    study.git("config", "uploadpack.allowFilter", "true")
    clone = me.clone(study.path.as_uri(), tmp_path / "clone", option)
    if option == "--sparse":
        clone.git("sparse-checkout", "set", "--sparse-index", "results", ".prereg")
    prereg.install_hooks(clone.path)
    assert committed(clone, OUTCOME) == committed(clone, NOTES) == ""
    all_blocked(clone, [(EDIT, "protocol-changed"), ({RECORD: None}, "ledger-changed")])


@pytest.mark.skipif(not NEW_GIT, reason="needs a git that has reftable")
def test_sha256_and_reftable(me, tmp_path, monkeypatch):
    me.env["PATH"] = f"{Path(NEW_GIT).parent}{os.pathsep}{me.env['PATH']}"
    monkeypatch.setenv("PATH", me.env["PATH"])
    study = me.init(tmp_path / "modern", "--object-format=sha256", "--ref-format=reftable")
    study.write(draft_files())
    prereg.install_hooks(study.path)
    prereg.Study("s1", study.path).freeze()
    assert committed(study, OUTCOME) == committed(study, NOTES) == ""
    all_blocked(study, [(EDIT, "protocol-changed")])
    on_branch(study, "early", BEFORE_FREEZE, {"results/early.csv": "1\n"})
    blocked(study, "outcome-unordered", "merge", "early")
