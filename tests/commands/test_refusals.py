"""Each refusal has its finding and exit code, and changes nothing."""

import pytest
from tests.support.people import Checkout
from tests.support.studies import BLINDING, RAW, STUDY_FILE, draft_files

WRITING = [["blind"], ["freeze"], ["amend", "-m", "x"], ["analyze"], ["seal"], ["unblind", "--yes"], ["record"]]


@pytest.mark.parametrize("command", [*WRITING, ["init", "s1"], ["status"], ["gate"], ["verify"], ["hooks", "install"]])
def test_outside_a_repository(me, command):
    answer = Checkout(me.home, me).json(*command, code=2)
    assert "not in a git repository" in answer["error"]["message"]


def test_no_commits_yet(me, tmp_path):
    me.run("git", "init", "--quiet", tmp_path / "new")
    repo = Checkout(tmp_path / "new", me)
    repo.prereg("init", "s1")
    refusal = repo.refuses("freeze", finding="environment", code=2)["error"]
    assert "no commits" in refusal["message"]
    assert repo.json("verify", code=3)["studies"][0]["stage"] == "draft"
    repo.run("sh", "-c", refusal["hint"].split("`")[1])
    repo.prereg("freeze")


def test_no_identity(study_at):
    repo = study_at("draft")
    (repo.person.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert "who you are" in repo.refuses("freeze", finding="environment", code=2)["error"]["message"]
    assert not repo.person.secrets.exists()


@pytest.mark.parametrize("command", WRITING)
def test_detached_head(study_at, command):
    repo = study_at("frozen")
    repo.git("switch", "--quiet", "--detach")
    assert "detached" in repo.refuses(*command, finding="environment", code=2)["error"]["message"]
    repo.prereg("gate")


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_operation_in_progress(study_at, operation):
    repo = study_at("draft")
    repo.git("switch", "--quiet", "-c", "side")
    repo.commit({"README.md": "one"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"README.md": "two"})
    repo.git(operation, "side", code=1)
    assert f"a {operation} is in progress" in repo.refuses("freeze", finding="environment", code=2)["error"]["message"]


@pytest.mark.parametrize("id", ["a b", "-x", "a..b", "a/b", "a~1", "a.", "@{x}", "", "a:b", ".hidden"])
def test_an_id_that_is_no_tag_name(repo, id):
    before = repo.state()
    assert "tag names" in repo.prereg("init", "--", id, code=2).stderr
    assert repo.state() == before
    assert not (repo.path / ".git/hooks/pre-commit").exists()


def test_a_study_file_with_such_an_id(repo):
    repo.write(draft_files() | {"a b.prereg.toml": STUDY_FILE})
    repo.refuses("freeze", "--study", "a b", finding="study-file-invalid", code=2)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("protocol = [", "not valid TOML"),
        ('protocol = ["PROTOCOL.md"]', "`outcomes` is missing"),
        ('protocol = ["PROTOCOL.md"]\noutcome = ["r/"]', "`outcome` is not a known key"),
        ('protocol = ["absent.md"]\noutcomes = ["r/"]', "`protocol` holds 'absent.md'"),
        ('protocol = ["PROTOCOL.md"]\noutcomes = ["../r/"]', "`outcomes`"),
        ('protocol = ["*.md"]\noutcomes = ["READ*"]', "both `protocol` and `outcomes`"),
    ],
)
def test_a_malformed_study_file(study_at, text, named):
    repo = study_at("draft")
    repo.write({"s1.prereg.toml": text})
    assert named in repo.refuses("freeze", finding="study-file-invalid", code=2)["error"]["message"]


def _committed(repo):
    repo.commit({"results/a.csv": "1"})


def _deleted(repo):
    _committed(repo)
    repo.commit({"results/a.csv": None})


def _on_a_branch(repo):
    repo.git("switch", "--quiet", "-c", "side")
    _committed(repo)
    repo.git("switch", "--quiet", "main")


def _in_the_index(repo):
    repo.stage({"results/a.csv": "1"})
    repo.write({"results/a.csv": None})


def _in_an_old_stash(repo):
    for name in ("results/a.csv", "notes.txt"):
        repo.write({name: "1"})
        repo.git("stash", "--include-untracked")


def _ignored(repo):
    repo.write({".gitignore": "results/\n", "results/a.csv": "1"})


def _in_other_letter_case(repo):
    repo.write({"Results/A.csv": "1"})


def _in_another_work_tree(repo):
    repo.git("worktree", "add", "--quiet", "../linked")
    repo.write({"../linked/results/a.csv": "1"})


def _behind_an_ignored_link(repo):
    repo.write({".gitignore": "results\n", "../elsewhere/a.csv": "1"})
    (repo.path / "results").symlink_to("../elsewhere")


EARLY = [_committed, _deleted, _on_a_branch, _in_the_index, _in_an_old_stash, _ignored, _in_other_letter_case]


@pytest.mark.parametrize("place", [*EARLY, _in_another_work_tree, _behind_an_ignored_link])
def test_freeze_refuses_an_outcome_anywhere(study_at, place):
    repo = study_at("draft")
    place(repo)
    repo.refuses("freeze", finding="outcome-before-freeze")


def test_placeholders_pilots_and_litter_do_not_stop_a_freeze(study_at):
    repo = study_at("draft")
    repo.commit({"results/.gitkeep": "", "results/pilot/a.csv": "1"})
    repo.write({"results/.DS_Store": "", "analysis/__pycache__/run.pyc": ""})
    assert repo.json("freeze")["files"] == ["PROTOCOL.md", "analysis/run.py", "s1.prereg.toml"]
    repo.prereg("gate")


def test_an_id_is_frozen_once_even_if_its_traces_are_removed(study_at):
    repo = study_at("frozen")
    repo.refuses("freeze", finding="already-frozen")
    repo.git("tag", "--delete", "s1-preregistered")
    repo.git("rm", "-r", "--quiet", ".prereg")
    repo.commit({})
    repo.refuses("freeze", finding="already-frozen")


def test_freeze_leaves_a_tag_of_the_same_name_alone(study_at):
    repo = study_at("draft")
    repo.git("tag", "s1-preregistered")
    repo.refuses("freeze", finding="refused")


def test_freeze_needs_the_whole_history(study_at, tmp_path):
    repo = study_at("draft")
    repo.person.clone(repo.path.as_uri(), tmp_path / "cut", "--depth=1").refuses("freeze", finding="history-shallow")


def test_freeze_refuses_a_link_in_the_protocol(study_at):
    repo = study_at("draft")
    (repo.path / "analysis/helper.py").symlink_to("../README.md")
    repo.refuses("freeze", finding="path-opaque")


def test_freeze_refuses_a_command_whose_script_is_not_frozen(study_at):
    repo = study_at("draft")
    repo.write({"s1.prereg.toml": STUDY_FILE.replace(', "analysis/"', "")})
    assert "analysis/run.py" in repo.refuses("freeze", finding="study-file-invalid", code=2)["error"]["message"]


def test_freeze_needs_the_codes_of_this_design(study_at):
    repo = study_at("draft", blinded=True)
    repo.refuses("freeze", finding="not-blinded")
    repo.prereg("blind")
    repo.write({"s1.prereg.toml": STUDY_FILE + BLINDING.replace('"control"', '"placebo"')})
    repo.refuses("freeze", finding="not-blinded")


def test_freeze_refuses_codes_whose_vault_is_lost(study_at):
    repo = study_at("draft", blinded=True)
    repo.prereg("blind")
    next(repo.person.secrets.glob("vaults/*.key")).unlink()
    repo.refuses("freeze", finding="vault-missing")
    repo.prereg("blind", "--redraw")
    repo.prereg("freeze")


def test_a_raw_table_does_not_follow_its_masked_copy_into_git(study_at):
    repo = study_at("frozen", blinded=True)
    repo.write({"raw [1] .csv": RAW, "raw 1 .csv": "Another file"})
    for _ in range(2):
        repo.prereg("mask", "raw [1] .csv", "--out", "results/data.csv")
    repo.git("add", "--all")
    assert repo.git("diff", "--cached", "--name-only").splitlines() == ["raw 1 .csv", "results/data.csv"]
    assert repo.read(".git/info/exclude").count("raw") == 1


def test_secrets_never_lie_inside_the_repository(study_at):
    repo = study_at("draft")
    for inside in ("secrets", ".git/secrets"):
        repo.refuses("freeze", finding="environment", code=2, env={"PREREG_HOME": str(repo.path / inside)})
        assert not (repo.path / inside).exists()


def test_two_studies_need_a_choice_and_their_own_reports(study_at):
    repo = study_at("frozen")
    repo.write({"s2.prereg.toml": 'protocol = ["README.md"]\noutcomes = ["other/"]'})
    assert "s1, s2" in repo.refuses("gate", finding="no-study", code=2)["error"]["hint"]
    repo.refuses("gate", "--study", "s3", finding="no-study", code=2)
    repo.refuses("freeze", "--study", "s2", finding="study-file-invalid", code=2)
    assert [study["id"] for study in repo.json("status")["studies"]] == ["s1", "s2"]


@pytest.mark.parametrize("command", [["gate"], ["analyze"], ["seal"], ["unblind", "--yes"], ["amend", "-m", "x"]])
def test_nothing_runs_before_the_freeze(study_at, command):
    study_at("draft").refuses(*command, finding="not-frozen")


@pytest.mark.parametrize("edit", [{"PROTOCOL.md": "Changed"}, {"analysis/new.py": ""}, {"analysis/run.py": None}])
@pytest.mark.parametrize("command", ["gate", "analyze", "seal"])
def test_the_work_trees_protocol_must_be_the_registered_one(study_at, command, edit):
    repo = study_at("analysed")
    repo.write(edit)
    repo.refuses(command, finding="protocol-changed")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_the_index_cannot_hide_an_edit_from_the_gate(study_at, flag):
    repo = study_at("frozen")
    repo.git("update-index", flag, "PROTOCOL.md")
    repo.write({"PROTOCOL.md": "Changed"})
    repo.refuses("gate", finding="protocol-changed")


def test_an_amendment_cannot_excuse_an_unordered_outcome(study_at):
    repo = study_at("frozen")
    repo.git("switch", "--quiet", "-c", "side", "HEAD~")
    repo.commit({"results/data.csv": RAW})
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--no-verify", "side")
    repo.prereg("amend", "-m", "Please")
    repo.refuses("analyze", finding="outcome-unordered")


def test_an_amendment_needs_a_reason_and_keeps_the_blinding(study_at):
    repo = study_at("frozen", blinded=True)
    repo.refuses("amend", "-m", " ", finding="usage", code=2)
    repo.write({"s1.prereg.toml": STUDY_FILE})
    repo.refuses("amend", "-m", "No blinding", finding="study-file-invalid", code=2)


def test_a_stranger_cannot_sign(study_at, other, tmp_path):
    clone = other("stranger").clone(study_at("analysed"), tmp_path / "clone")
    clone.refuses("seal", finding="signer-unlisted", code=2)
    clone.prereg("key", "show")
    clone.refuses("amend", "-m", "Mine now", finding="signer-unlisted", code=2)


@pytest.mark.parametrize(
    "files",
    [
        {"results/data.csv": RAW + "900,control,1\n"},
        {"results/new.csv": RAW},
        {".gitignore": "*.log", "results/a.log": ""},
    ],
)
@pytest.mark.parametrize("command", ["analyze", "seal"])
def test_outcomes_must_be_committed(study_at, command, files):
    repo = study_at("analysed")
    repo.write(files)
    repo.refuses(command, finding="outcomes-uncommitted")


def test_analysis_needs_outcomes(study_at):
    study_at("frozen").refuses("analyze", finding="no-outcomes")


def test_seal_needs_the_report_that_the_last_run_wrote(study_at):
    repo = study_at("collected")
    repo.refuses("seal", finding="no-report")
    repo.write({"report/notes.md": "By hand"})
    repo.refuses("seal", finding="analysis-stale")
    repo.prereg("analyze")
    repo.write({"report/final/effect.txt": "999\n"})
    repo.refuses("seal", finding="analysis-stale")
    repo.refuses("analyze", finding="refused")


def test_seal_needs_every_outcomes_pattern_to_match(study_at):
    repo = study_at("collected")
    repo.write({"s1.prereg.toml": STUDY_FILE.replace('["results/",', '["results/", "logs/",')})
    repo.prereg("amend", "-m", "Logs too")
    repo.prereg("analyze")
    assert "'logs/'" in repo.refuses("seal", finding="no-outcomes")["error"]["message"]


def test_unblinding_needs_a_seal_that_still_matches_and_a_yes(study_at):
    repo = study_at("analysed", blinded=True)
    repo.refuses("unblind", "--yes", finding="unblinded-before-seal")
    repo.prereg("seal")
    repo.refuses("unblind", finding="usage", code=2)
    repo.write({"report/blinded/effect.txt": "1\n"})
    repo.refuses("unblind", "--yes", finding="sealed-content-changed")
    repo.commit({"report/blinded/effect.txt": "1\n"})
    repo.refuses("unblind", "--yes", finding="sealed-content-changed")
    repo.prereg("amend", "-m", "Reopened")
    repo.refuses("unblind", "--yes", finding="report-differs")
    repo.prereg("analyze")
    repo.refuses("unblind", "--yes", finding="unblinded-before-seal")


def test_unblinding_waits_for_other_studies_of_the_same_outcomes(study_at):
    repo = study_at("frozen", blinded=True)
    repo.write({"s2.prereg.toml": 'protocol = ["README.md"]\noutcomes = ["results/"]\nreport = "r2"', "r2/a.md": "A"})
    repo.prereg("freeze", "--study", "s2")
    repo.commit({"results/data.csv": repo.prereg("mask", "-", "--out", "-", "--study", "s1", stdin=RAW).stdout})
    for command in ("analyze", "seal"):
        repo.prereg(command, "--study", "s1")
    repo.refuses("unblind", "--yes", "--study", "s1", finding="overlap-unsealed")
    assert repo.json("verify")["studies"][0]["overlaps"] == ["s2"]
    repo.prereg("seal", "--study", "s2")
    repo.prereg("unblind", "--yes", "--study", "s1")
