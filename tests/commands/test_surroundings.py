"""Locales, signals, closed streams, rebases and other people's hooks."""

import subprocess
import sys
import time

import prereg
import pytest
from tests.support.studies import RAW, STUDY_FILE, draft_files

pytestmark = pytest.mark.slow

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_the_locale_hides_no_file(repo):
    files = {"s1.prereg.toml": STUDY_FILE.replace("results", "résultats"), "analysis/é.py": "", "résultats/a.csv": "1"}
    repo.write(draft_files() | files)
    repo.refuses("freeze", finding="outcome-before-freeze", env=ASCII_LOCALE)
    repo.write({"résultats/a.csv": None})
    assert "analysis/é.py" in repo.json("freeze", env=ASCII_LOCALE)["files"]
    repo.prereg("gate", env=ASCII_LOCALE)
    script = "import prereg\ntry: prereg.require()\nexcept prereg.SetupError as error: print(error.hint)"
    assert "PYTHONUTF8=1" in repo.run(sys.executable, "-c", script, env=ASCII_LOCALE).stdout


def test_output_that_cannot_be_written(study_at):
    repo = study_at("frozen")
    assert "could not be written" in repo.run("sh", "-c", "prereg verify --json >/dev/full", code=2).stderr
    assert repo.run("sh", "-c", "prereg verify >&-").stderr == ""


def test_a_terminated_analysis_leaves_no_copy_of_the_data(repo, tmp_path):
    command = f'["sh", "-c", "touch {tmp_path}/running; exec sleep 60"]'
    repo.write(
        {"s1.prereg.toml": f'protocol = ["README.md"]\noutcomes = ["results/"]\n[analysis]\ncommand = {command}'}
    )
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    with subprocess.Popen(["prereg", "analyze"], cwd=repo.path) as job:
        while not (tmp_path / "running").exists() and job.poll() is None:
            time.sleep(0.02)
        job.terminate()
    assert (job.returncode, list((repo.person.home / "tmp").iterdir())) == (130, [])


def test_mask_overwrites_nothing_that_is_frozen_or_exists_only_there(study_at):
    repo = study_at("frozen", blinded=True)
    repo.prereg("mask", "-", "--out", "results/data.csv", stdin=RAW)
    for out in ("results/data.csv", "PROTOCOL.md"):
        kept = repo.read(out)
        refusal = repo.prereg("mask", "-", "--out", out, stdin="id,condition,score\n900,control,1\n", code=1)
        assert "would overwrite it" in refusal.stderr
        assert repo.read(out) == kept
    repo.prereg("mask", "-", "--out", "results/data.csv", stdin=RAW + "900,control,1\n")
    assert repo.json("verify")["studies"][0]["blinding"]["vault_uses"] == 3  # comparing the rows took one


def test_a_pull_cannot_rebase_the_freeze_onto_outcomes(study_at, tmp_path):
    repo = study_at("draft")
    theirs = repo.person.clone(repo, tmp_path / "theirs")
    theirs.commit({"notes.md": "Harmless"})
    repo.prereg("freeze")
    repo.git("pull", "--rebase", theirs.path)
    theirs.commit({"results/data.csv": RAW})
    assert "outcome-before-freeze" in repo.run("git", "pull", "--rebase", theirs.path, code=None).output
    assert repo.json("verify")["verdict"] == "verified"


def test_outcomes_rebased_past_the_freeze_within_the_hour_are_in_doubt(study_at, tmp_path):
    repo = study_at("draft")
    theirs = repo.person.clone(repo, tmp_path / "theirs")
    earlier = f"{int(time.time()) - 600} +0000"
    theirs.commit({"results/data.csv": RAW}, env={"GIT_AUTHOR_DATE": earlier, "GIT_COMMITTER_DATE": earlier})
    repo.prereg("freeze")
    theirs.git("pull", "--rebase", "--tags")
    theirs.refuses("verify", finding="outcome-dated-earlier", code=3)


def test_a_hook_in_another_language_still_sees_its_own_name(repo):
    script = f"#!{sys.executable}\nimport os, sys\nsys.exit(os.path.basename(sys.argv[0]) == 'pre-commit' and 'mine')\n"
    repo.write({".git/hooks/pre-commit": script})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    repo.prereg("hooks", "install")
    assert "mine" in repo.run("git", "commit", "--allow-empty", "-m", "Work", code=1).output
    assert not list((repo.person.home / "tmp").iterdir())


def test_a_hooks_folder_in_the_work_tree_must_be_committed_to_reach_other_work_trees(study_at, tmp_path):
    repo = study_at("frozen")
    repo.git("config", "core.hooksPath", ".githooks")
    assert "commit it" in repo.prereg("hooks", "install").stdout
    repo.git("add", ".githooks")
    repo.commit({})
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    (tmp_path / "linked/PROTOCOL.md").write_text("Edited")
    assert "protocol-changed" in repo.run("git", "commit", "-am", "Edit", cwd=tmp_path / "linked", code=1).output


@pytest.mark.slow
def test_a_script_is_not_given_litter_which_may_change_freely(repo):
    script = "import os\nopen(os.environ['PREREG_OUT'] + '/seen.txt', 'w').write(str(os.listdir('results')))\n"
    top = 'protocol = ["run.py"]\noutcomes = ["results/"]\n[analysis]\ncommand = ["python3", "run.py"]\n'
    repo.commit({"s1.prereg.toml": top, "run.py": script})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/a.csv": "x\n1\n", "results/.DS_Store": "x\n2\n"})
    study.analyze()
    assert repo.read("report/final/seen.txt") == "['a.csv']"
