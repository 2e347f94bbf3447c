"""What `amend`, `withdraw` and `gate` say and refuse. The verdicts that follow are in tests/scenarios."""

import os
import pty
import shutil
import subprocess
import sys

import prereg
import pytest
from tests.scenarios.catalogue import commands_in
from tests.support.studies import RAW, STUDY_FILE

EDIT = {"PROTOCOL.md": "Another protocol.\n"}


def at_a_terminal(repo, answer, *args):
    """Gives the exit status, and all that the terminal showed."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer.encode())
    command = [sys.executable, "-P", "-m", "prereg", *args]
    done = subprocess.run(command, cwd=repo.path, env=repo.person.env, stdin=terminal, stdout=terminal, stderr=terminal)
    shown = os.read(keyboard, 2**16).decode()
    os.close(keyboard)
    os.close(terminal)
    return done.returncode, shown


@pytest.mark.slow
def test_on_a_terminal_amend_shows_what_it_will_declare_and_asks(study_at):
    repo = study_at("collected")
    repo.write(EDIT)
    before = repo.state()
    code, shown = at_a_terminal(repo, "n\n", "amend", "-m", "Why")
    assert (code, repo.state()) == (1, before)
    assert shown.index("after outcomes") < shown.index("PROTOCOL.md") < shown.index("Sign this amendment?")
    code, shown = at_a_terminal(repo, "\n", "amend", "-m", "Why")
    assert code == 0 and "s1-amendment-1, after outcomes; substantive" in shown


def test_changed_data_stop_the_analysis_and_not_the_collection(study_at):
    repo = study_at("collected")
    repo.commit({"results/data.csv": RAW.replace("003,treatment,101", "003,treatment,102")})
    assert "had 1 row removed" in repo.prereg("gate").output
    study = prereg.Study(path=repo.path)
    for refused in (study.analyze, study.seal):
        with pytest.raises(prereg.Refused, match="does not verify"):
            refused()
    study.amend("A typo")
    study.analyze()


def test_the_gate_of_a_finished_study_names_the_way_back_to_its_code(study_at):
    repo = study_at("sealed")
    repo.commit(EDIT)
    with pytest.raises(prereg.Refused) as refusal:
        prereg.require(path=repo.path)
    (command,) = commands_in(refusal.value.findings[0].hint)
    repo.run("sh", "-c", command)
    assert prereg.require(path=repo.path).finished


def test_nothing_follows_a_withdrawal(study_at):
    repo = study_at("collected")
    study = prereg.Study(path=repo.path)
    with pytest.raises(prereg.UsageError, match="needs a reason"):
        study.withdraw(" ")
    assert repo.json("withdraw", "-m", "The model was retired")["tag"] == "s1-withdrawn"
    for command in (study.gate, study.analyze, study.seal, lambda: study.amend("Why"), lambda: study.withdraw("Why")):
        with pytest.raises(prereg.Refused, match="was withdrawn"):
            command()
    assert (study.status().study.stage, study.status().next) == ("withdrawn", "")


def test_a_file_must_leave_the_outcomes_to_hold_no_data(study_at):
    repo = study_at("frozen")
    repo.commit({"results/README.md": "Data will go here.\n"})
    study = prereg.Study(path=repo.path / "results")
    for stranger in ("NOTES.md", repo.path.parent / "README.md"):
        with pytest.raises(prereg.UsageError, match="never committed"):
            study.amend("Why", not_data=[stranger])
    with pytest.raises(prereg.Refused, match=r'add "!results/README\.md" to `outcomes`'):
        study.amend("Why", not_data=["README.md"])
    repo.write({"s1.prereg.toml": STUDY_FILE.replace('"results/",', '"results/", "!results/README.md",')})
    assert "reviewers are shown it" in study.amend("Why", not_data=["../results/README.md"]).notes[0]


@pytest.mark.slow
def test_tags_that_a_purge_destroyed_come_back_from_a_copy(study_at, me, tmp_path):
    repo = study_at("collected")
    copy = me.clone(repo.path.as_uri(), tmp_path / "copy")
    options = ["--force", "--index-filter", "git rm -q --cached README.md", "--tag-name-filter", "cat", "--", "--all"]
    repo.git("filter-branch", *options, env={"FILTER_BRANCH_SQUELCH_WARNING": "1"})
    purged = me.clone(repo.path.as_uri(), tmp_path / "purged")
    shutil.rmtree(me.secrets / "tags")

    study = prereg.Study(path=purged.path)
    with pytest.raises(prereg.Refused, match="no longer on this machine") as refusal:
        study.amend("A purge", rewritten_history=True)
    fetch, collect_garbage = commands_in(refusal.value.hint)
    purged.run("sh", "-c", fetch.replace("COPY", str(copy.path)))
    assert study.amend(dry_run=True, rewritten_history=True).files
    study.amend("A purge", rewritten_history=True)
    purged.run("sh", "-c", collect_garbage)
    assert prereg.verify(purged.path).verdict == "deviated"
    assert "README.md" not in purged.git("rev-list", "--objects", "--all")
