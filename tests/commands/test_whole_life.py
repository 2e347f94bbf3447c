"""From draft to a verified clone, checked with stock programs."""

import hashlib
import tomllib

import prereg
import pytest
from tests.support.people import needs
from tests.support.studies import BLINDING, EFFECT, RAW, STUDY_FILE, draft_files

TAGS = ["s1-preregistered", "s1-sealed", "s1-unblinded", "s1-sealed-2"]


def test_a_fresh_clone_verifies_for_a_stranger(study_at, other, tmp_path):
    clone = other("auditor").clone(study_at("unblinded"), tmp_path / "clone")
    answer = clone.json("verify")
    (study,) = answer["studies"]
    assert (answer["format"], answer["verdict"], study["stage"], study["findings"]) == (1, "verified", "unblinded", [])
    assert [event["tag"] for event in study["events"]] == TAGS
    ledger = clone.path / ".prereg/s1"
    assert study["fingerprint"] == hashlib.sha256((ledger / "001-freeze.toml").read_bytes()).hexdigest()
    assert study["latest"] == hashlib.sha256((ledger / "004-seal.toml").read_bytes()).hexdigest()
    assert (study["analysis_runs"], study["outcomes"], study["blinding"]["custody"]) == (2, 1, "self-held")
    assert not clone.person.secrets.exists()


def test_only_the_final_run_shows_the_effect(study_at):
    repo = study_at("unblinded")
    assert float(repo.read("report/final/effect.txt")) == EFFECT
    assert abs(float(repo.read("report/blinded/effect.txt"))) < EFFECT / 2  # 7 standard errors


def test_stock_git_accepts_every_tag(study_at):
    repo = study_at("unblinded")
    repo.prereg("amend", "-m", "One more tag")
    signers = repo.person.home / "allowed"
    signers.write_text("researcher " + repo.prereg("key", "show").stdout)
    for tag in [*TAGS, "s1-amendment-1"]:
        checked = repo.run("git", "-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-tag", tag)
        assert 'Good "git" signature for researcher' in checked.output
    assert "error" not in repo.run("git", "fsck", "--strict").output


@needs("sha256sum")
def test_sha256sum_accepts_every_manifest_with_awkward_names(repo):
    repo.write(draft_files() | {"analysis/a b\\c\nd é.txt": "x", "analysis/\udcff.txt": "y"})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW, "results/\udcfe.txt": "not UTF-8"})
    repo.commit({"results/\udcfe.txt": "rewritten"})
    repo.prereg("amend", "-m", "A name that is not UTF-8, and a backslash-u: \\udc80")
    repo.prereg("analyze")
    repo.prereg("seal")
    for name, files in (("001-freeze", 5), ("003-seal", 8)):
        assert repo.run("sha256sum", "--strict", "-c", f".prereg/s1/{name}.sha256").stdout.count(": OK") == files
    assert repo.json("verify")["verdict"] == "deviated"


def test_the_python_interface_does_it_all(repo, tmp_path):
    repo.write(draft_files(blinded=True))
    study = prereg.Study(path=repo.path)
    with pytest.raises(prereg.Refused) as refusal:
        prereg.require("s1", repo.path)
    assert refusal.value.code == "not-frozen"
    assert not prereg.verify(repo.path)
    study.blind()
    frozen = study.freeze()
    assert prereg.require("s1", repo.path).fingerprint == frozen.fingerprint
    (tmp_path / "raw.csv").write_text(RAW)
    study.mask(tmp_path / "raw.csv", repo.path / "results/data.csv")
    repo.git("add", "results")
    repo.commit({})
    assert study.analyze().files == ("report/blinded/effect.txt",)
    assert (study.seal().tag, study.unblind().tag) == ("s1-sealed", "s1-sealed-2")
    assert prereg.verify(repo.path, expect=frozen.fingerprint).verdict == "verified"
    with pytest.raises(prereg.SetupError):
        prereg.Study(path=tmp_path / "nowhere")


def test_status_names_each_next_step(repo):
    def expect(step, stage, todo=""):
        (study,) = repo.json("status")["studies"]
        assert (study["next"], study["stage"]) == (step, stage) and study["todo"].startswith(todo)
        return study

    repo.write(draft_files(blinded=True))
    assert expect("prereg blind", "draft")["undoable"]
    repo.prereg("blind")
    assert not expect("prereg freeze", "draft")["undoable"]
    repo.prereg("freeze")
    owed = " ".join(expect("", "frozen", "collect the outcomes")["owed"])
    assert all(command in owed for command in ("prereg hooks install", "prereg push", "prereg key export"))
    repo.prereg("mask", "-", "--out", "results/data.csv", stdin=RAW)
    expect("", "frozen", "commit the outcomes")
    repo.git("add", "results")
    repo.commit({})
    expect("prereg analyze", "frozen")
    repo.prereg("analyze")
    expect("prereg seal", "frozen")
    repo.prereg("seal")
    expect("prereg unblind --yes", "sealed")
    repo.prereg("unblind", "--yes")
    expect("", "unblinded")


def test_status_owes_nothing_once_all_is_done(repo, tmp_path):
    repo.git("switch", "--quiet", "-c", "protocol")
    repo.write(draft_files())
    repo.prereg("freeze")
    assert "merge the freeze into main" in repo.prereg("status").stdout
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "protocol")
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.git("push", "--quiet", "origin", "main")
    assert "push s1-preregistered" in repo.prereg("status").stdout
    repo.git("push", "--quiet", "--tags", "origin")
    repo.prereg("hooks", "install")
    repo.prereg("key", "export", "--out", tmp_path / "backup", "--recipient", repo.person.ssh_key()[1])
    assert repo.json("status")["studies"][0]["owed"] == []


def test_commands_commit_only_their_own_paths(repo):
    repo.write(draft_files(blinded=True) | {"untracked.txt": "mine"})
    repo.stage({"staged.txt": "staged"})
    repo.write({"README.md": "edited"})
    expected = {"M README.md", "A  staged.txt", "?? untracked.txt"}
    repo.prereg("blind")
    repo.prereg("freeze")
    repo.prereg("mask", "-", "--out", "results/data.csv", stdin=RAW)
    repo.git("add", "results")
    repo.git("commit", "-m", "Data", "--", "results")
    for command in (["amend", "-m", "Why not"], ["analyze"], ["seal"], ["unblind", "--yes"]):
        repo.prereg(*command)
        assert set(repo.git("status", "--porcelain").splitlines()) == expected
    repo.git("diff-files", "--quiet", "--", ".prereg", "report", "PROTOCOL.md")


def test_an_amendment_reopens_a_sealed_study(study_at):
    repo = study_at("sealed")
    repo.refuses("analyze", finding="sealed")
    repo.refuses("seal", finding="sealed")
    repo.prereg("amend", "-m", "More data arrived")
    repo.commit({"results/late.csv": "id,condition,score\n900,control,3\n"})
    repo.refuses("seal", finding="analysis-stale")
    repo.prereg("analyze")
    assert repo.json("seal")["tag"] == "s1-sealed-2"
    (study,) = repo.json("verify")["studies"]
    assert (study["verdict"], study["amendments"][0]["timing"]) == ("deviated", "after-sealing")
    repo.prereg("verify", "--strict", code=1)


def test_a_dry_run_lists_and_writes_nothing(study_at):
    repo = study_at("collected")
    repo.commit({"results/data.csv": "id,condition,score\n"})
    repo.write({"PROTOCOL.md": "Changed.\n"})
    before = repo.state()
    declared = {(one["code"], one["path"]) for one in repo.json("amend", "--dry-run")["declared"]}
    assert declared == {("outcome-rewritten", "results/data.csv"), ("protocol-changed", "PROTOCOL.md")}
    assert repo.state() == before


def test_a_final_analysis_that_fails_is_resumed(repo, tmp_path):
    files = draft_files(blinded=True)
    files["analysis/run.py"] += (
        f"assert 'blinded' in os.environ['PREREG_OUT'] or os.path.exists({str(tmp_path / 'ok')!r})\n"
    )
    repo.write(files)
    repo.prereg("blind")
    repo.prereg("freeze")
    repo.commit({"results/data.csv": repo.prereg("mask", "-", "--out", "-", stdin=RAW).stdout})
    repo.prereg("analyze")
    repo.prereg("seal")
    with pytest.raises(prereg.AnalysisFailed, match="on record"):
        prereg.Study(path=repo.path).unblind()
    assert repo.json("verify")["studies"][0]["stage"] == "unblinded"
    (tmp_path / "ok").touch()
    repo.prereg("unblind", "--yes")
    assert float(repo.read("report/final/effect.txt")) == EFFECT
    assert repo.json("verify")["verdict"] == "verified"


def test_a_study_without_an_analysis_seals_a_written_report(repo):
    repo.write(draft_files() | {"s1.prereg.toml": STUDY_FILE.split("[analysis]")[0] + BLINDING})
    repo.prereg("blind")
    repo.prereg("freeze")
    repo.commit({"results/data.csv": repo.prereg("mask", "-", "--out", "-", stdin=RAW).stdout})
    repo.refuses("analyze", finding="usage", code=2)
    repo.refuses("seal", finding="no-report")
    repo.write({"report/findings.md": "Written blind.\n"})
    repo.prereg("seal")
    assert repo.json("unblind", "--yes")["tag"] == "s1-unblinded"
    assert repo.json("verify")["verdict"] == "verified"


def test_a_study_in_a_subfolder_with_crlf_checkouts(repo, other, tmp_path):
    repo.git("config", "core.autocrlf", "true")
    repo.write({f"études/un [a]/{name}": text.replace("\n", "\r\n") for name, text in draft_files().items()})
    repo.prereg("freeze")
    repo.commit({"études/un [a]/results/data.csv": RAW.replace("\n", "\r\n")})
    repo.prereg("analyze", cwd=repo.path / "études")
    repo.prereg("seal")
    assert float(repo.read("études/un [a]/report/final/effect.txt")) == EFFECT
    for setting in ("true", "false"):
        clone = other("auditor").clone(repo, tmp_path / setting, "-c", f"core.autocrlf={setting}")
        clone.prereg("gate")
        assert tomllib.loads(clone.read(".prereg/s1/001-freeze.toml"))["study_file"] == "études/un [a]/s1.prereg.toml"
        assert b"\r" not in (clone.path / ".prereg/s1/001-freeze.toml").read_bytes()


def test_a_study_can_move_by_amendment(study_at):
    repo = study_at("frozen")
    (repo.path / "moved").mkdir()
    repo.git("mv", "s1.prereg.toml", "PROTOCOL.md", "analysis", "moved")
    repo.prereg("amend", "-m", "Moved")
    assert repo.git("status", "--porcelain") == ""
    repo.commit({"moved/results/data.csv": RAW})
    repo.prereg("analyze")
    assert repo.json("verify")["verdict"] == "verified"


def test_a_linked_work_tree_can_do_it_all(repo, tmp_path):
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    linked = type(repo)(tmp_path / "linked", repo.person)
    linked.write(draft_files())
    linked.prereg("freeze")
    linked.commit({"results/data.csv": RAW})
    linked.prereg("analyze")
    linked.prereg("seal")
    assert linked.json("verify")["verdict"] == "verified"
    assert repo.git("status", "--porcelain") == linked.git("status", "--porcelain") == ""
