"""`next` is one command that can be run, or nothing, and to follow it always comes to an end."""

import shlex

import prereg
import pytest
from tests.support.hooked import EDIT, bare_remote
from tests.support.studies import RAW, STUDY_FILE, draft_files

pytestmark = pytest.mark.slow

DATA = "results/data.csv"
AMEND = 'prereg amend -m "REASON"'
PLAN = """\
protocol = ["PROTOCOL.md"]
outcomes = ["results/"]

[plan.columns]
id = "text"
arm = ["control", "treatment"]
score = { min = 0, max = 100 }

[plan.design]
unique = "id"
total = 200

[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.arm = { treatment = 1, control = -1 }
test = "t"
benefit = "positive"
"""
LOOKS = '\n[plan.looks]\nat = [100]\nspending = "obrien-fleming"\n'


def rows(count, effect=0):
    lines = [
        f"p{row},{('control', 'treatment')[row % 2]},{row // 2 % 9 + effect * (row % 2)}\n" for row in range(count)
    ]
    return "id,arm,score\n" + "".join(lines)


def status(checkout):
    return prereg.Study("s1", checkout.path).status()


def followed(checkout):
    """Runs each `next` without a shell, until there is none. Gives the commands."""
    commands = []
    while command := status(checkout).next:
        before = checkout.state()
        checkout.run(*shlex.split(command))
        assert checkout.state() != before and len(commands) < 8, commands
        commands.append(command)
    return commands


def planned(repo, plan=PLAN):
    repo.commit({"s1.prereg.toml": plan, "PROTOCOL.md": "Two arms, one test.\n"})
    prereg.Study("s1", repo.path).freeze()
    return repo


@pytest.mark.parametrize("blinded", [False, True])
def test_from_a_draft_to_the_end(study_at, blinded):
    study = study_at("draft", blinded=blinded)
    assert followed(study) == (["prereg blind", "prereg freeze"] if blinded else ["prereg freeze"])
    study.write({DATA: study.prereg("mask", "-", "--out", "-", stdin=RAW).stdout if blinded else RAW})
    assert followed(study) == [] and status(study).todo == f"commit the outcomes: {DATA}"
    study.git("add", DATA)
    study.commit({})
    assert ("first look" in status(study).todo) != blinded
    assert followed(study) == ["prereg analyze", "prereg seal", *(["prereg unblind --yes"] if blinded else [])]
    assert status(study).study.finished and status(study).todo == ""


@pytest.mark.parametrize(
    ("stage", "files", "commands"),
    [
        ("draft", {DATA: RAW}, []),
        ("collected", EDIT, [AMEND, "prereg analyze", "prereg seal"]),
        ("collected", {DATA: RAW.replace("000,control,0", "000,control,1")}, [AMEND, "prereg analyze", "prereg seal"]),
        ("analysed", {DATA: RAW + "200,control,1\n"}, [AMEND, "prereg analyze", "prereg seal"]),
        ("analysed", {"report/final/effect.txt": "9\n"}, ["prereg analyze", "prereg seal"]),
        ("collected", {".prereg/s1/001-freeze.toml": None}, []),
        ("sealed", {"results/late.csv": RAW}, []),
    ],
)
def test_from_a_finding(study_at, stage, files, commands):
    study = study_at(stage)
    study.commit(files)
    assert followed(study) == commands
    assert status(study).study.finished if commands else status(study).todo


def test_a_withdrawn_study_has_no_next(study_at):
    study = study_at("collected")
    prereg.Study("s1", study.path).withdraw("Given up")
    assert (status(study).next, status(study).todo) == ("", "")


@pytest.mark.parametrize("option", ["--no-tags", "--depth=1"])
def test_a_clone_fetches_what_it_lacks_and_leaves_signing_to_a_signer(study_at, other, tmp_path, option):
    study = study_at("collected")
    clone = other("colleague").clone(study.path.as_uri(), tmp_path / "clone", option)
    commands = []
    while command := clone.json("status")["studies"][0]["next"]:
        clone.run(*shlex.split(command))
        assert command not in commands
        commands.append(command)
    assert commands[0].startswith("git fetch") and commands[-1] == "prereg analyze"
    assert "a signer of the study must run `prereg seal`" in clone.prereg("status").stdout


def test_a_tag_that_was_never_pushed_gives_no_command(study_at, me, tmp_path):
    study = study_at("frozen")
    remote = bare_remote(study)
    study.git("push", "origin", "main")
    clone = me.clone(remote, tmp_path / "clone")
    assert followed(clone) == [] and "prereg push" in status(clone).todo


def test_a_branch_that_is_behind_catches_up(study_at):
    study = study_at("analysed")
    prereg.Study("s1", study.path).seal()
    study.git("switch", "--quiet", "-c", "behind", "HEAD^")
    assert followed(study) == [f"git merge --ff-only {study.git('rev-parse', 'main')}"]


def test_among_several_studies_next_names_its_own(study_at):
    study = study_at("collected")
    study.commit({"s2.prereg.toml": 'protocol = ["README.md"]\noutcomes = ["other/"]\nreport = "r2/"\n'})
    assert study.json("analyze", "--study", "s1")["next"] == "prereg seal --study s1"
    assert followed(study) == ["prereg seal --study s1"]


def test_nothing_is_urged_while_the_sample_is_outside_the_plan(repo):
    study = planned(repo)
    study.commit({DATA: rows(40)})
    assert followed(study) == [] and status(study).todo.startswith("40 of 200 rows; keep collecting")
    study.commit({DATA: rows(60).replace("p0,control,0", "p0,control,1")})
    assert [found.code for found in status(study).study.findings] == ["outcome-rewritten"]
    assert followed(study) == [] and status(study).todo.startswith("60 of 200 rows; keep collecting")
    full = study.commit({DATA: rows(200).replace("p0,control,0", "p0,control,1")})
    study.commit({"results/more.csv": "id,arm,score\nq1,control,1\n"})
    assert followed(study) == [] and status(study).todo.startswith("201 of 200 rows; set `total`")
    study.git("reset", "--quiet", "--hard", full)
    assert followed(study) == [AMEND, "prereg analyze", "prereg seal"]


@pytest.mark.parametrize(("effect", "then"), [(0, []), (50, ["prereg seal"])])
def test_an_interim_look_is_announced_once(repo, effect, then):
    study = planned(repo, PLAN + LOOKS)
    study.commit({DATA: rows(100, effect)})
    assert status(study).todo == "100 of 200 rows; the registered interim look 1 is due; a look cannot be undone"
    assert followed(study) == ["prereg analyze", *then]
    if not then:
        study.commit({DATA: rows(120)})
        assert followed(study) == [] and status(study).todo.startswith("120 of 200 rows; keep collecting")


def test_outcomes_that_match_nothing_are_pointed_out(repo):
    repo.commit(draft_files() | {"s1.prereg.toml": STUDY_FILE.replace('["results/"', '["result/"'), DATA: RAW})
    prereg.Study("s1", repo.path).freeze()
    assert followed(repo) == []
    assert f"no committed file matches result/ yet; if the data are in {DATA}" in status(repo).todo


def test_a_new_study_is_filled_in_before_any_command(repo):
    assert repo.json("init", "s1")["next"] == ""
