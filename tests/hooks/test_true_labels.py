"""While a study is blind, the hooks keep true labels out of commits, messages and pushes."""

import pytest
from prereg.blinding.exposing import Examiner
from prereg.studyfile.parse import parse_study
from tests.blinding.support import with_codes
from tests.blinding.test_broken import ALLOCATION, GRID
from tests.support.studies import BLINDING, RAW, STUDY_FILE

TELLING = [
    "Add control",
    "Add the treatment runs",
    "treatment: batch 2",
    "Results for control",
    "p7 was in treatment",
    "Week 2 (control)",
    "Week 2\n\na.csv is control, b.csv is treatment.",
    "Collect arm=treatment",
    "Rerun With-Memory once more",
]
HONEST = [
    "Add control and treatment data",
    "Add data for control, treatment and with_memory",
    "Add data after quality control",
    "Put the results under version control",
    "Fix the treatment of blank rows",
    "Add controller logs",
    "Take control again and add week 2",
]


def tells(message, adds_outcomes=True):
    text = STUDY_FILE + BLINDING.replace('"control",', '"control", "with_memory",')
    examiner = Examiner(parse_study("s1.prereg.toml", text.encode()), codes=["XB7KD2"])
    return examiner.message_tells(message, adds_outcomes=adds_outcomes)


@pytest.mark.parametrize("message", TELLING)
def test_a_message_that_names_the_arm_of_its_outcomes_tells(message):
    assert tells(message)
    assert not tells(message, adds_outcomes=False)


@pytest.mark.parametrize("message", HONEST)
def test_an_honest_message_does_not(message):
    assert not tells(message)


def test_a_message_can_tell_of_other_commits():
    assert tells("Note that results/a.csv is the control arm", adds_outcomes=False)
    assert tells("XB7KD2 is treatment", adds_outcomes=False)


@pytest.mark.slow
def test_the_hooks_refuse_messages_and_raw_tables(study_at, tmp_path):
    repo = study_at("frozen", blinded=True)
    repo.commit({"results/data.csv": with_codes(repo)})
    repo.stage({"NOTES.md": "Notes\n", "grid.csv": GRID})
    repo.git("commit", "-m", "Add version control notes for the control group")

    repo.stage({"results/b.txt": "1\n"})
    assert "names a condition" in repo.run("git", "commit", "-m", "Add control runs", code=1).output
    repo.git("commit", "-m", "Add runs\n\n")

    for path, table in {"notes/raw.CSV": RAW, "list.tsv": ALLOCATION.replace("condition", "group")}.items():
        repo.stage({path: table})
        assert "git rm --cached" in repo.run("git", "commit", "-m", "Work", code=1).output
        repo.git("rm", "--cached", path)
        assert repo.read(path) == table


@pytest.mark.slow
def test_a_push_of_true_labels_waits_for_an_amendment_and_a_pull_of_them_does_not(study_at, other, tmp_path):
    repo = study_at("collected", blinded=True)
    repo.git("init", "-q", "--bare", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", tmp_path / "origin.git")
    repo.prereg("push")
    clone = other("colleague").clone(tmp_path / "origin.git", tmp_path / "clone")
    clone.commit({"results/b.csv": "id,condition,score\n201,control,3\n"})
    clone.git("push")

    repo.commit({"results/c.txt": "1\n"}, "Add control runs")
    repo.git("pull", "origin", "main")
    said = repo.run("git", "push", "origin", "main", code=1).output
    assert "the message tells a condition" in said
    assert "results/b.csv" not in said
    repo.prereg("amend", "-m", "The blinding is broken")
    repo.prereg("push")
