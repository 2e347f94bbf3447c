"""An input that is frozen by its digest alone."""

import hashlib

import pytest

pytestmark = pytest.mark.slow

KEY = "item,answer\n" + "".join(f"q{item},secret-{item * 37 % 11}\n" for item in range(30))
STUDY = """\
protocol = ["PROTOCOL.md", "grade.py"]
inputs = ["keys/"]
external = ["keys/"]
outcomes = ["results/"]

[analysis]
command = ["python3", "-S", "grade.py"]
"""
GRADE = """\
import os
key = set(open("keys/answers.csv").readlines()[1:])
right = sum(line in key for line in open("results/replies.csv"))
open(os.environ["PREREG_OUT"] + "/right.txt", "w").write(str(right))
"""
REPLIES = "item,reply\nq0,secret-0\nq1,secret-4\nq2,no idea\n"


@pytest.fixture
def frozen(repo):
    repo.write({"s.prereg.toml": STUDY, "PROTOCOL.md": "# Protocol\n", "grade.py": GRADE, "keys/answers.csv": KEY})
    repo.prereg("freeze")
    return repo


def test_the_key_reaches_the_script_and_never_git(frozen, other, tmp_path):
    assert f"{hashlib.sha256(KEY.encode()).hexdigest()}  keys/answers.csv" in frozen.read(".prereg/s/001-freeze.sha256")
    frozen.prereg("hooks", "install")
    frozen.git("add", "keys")
    assert "is an external input" in frozen.run("git", "commit", "-m", "Oops", code=1).output
    frozen.git("reset")
    frozen.commit({"results/replies.csv": REPLIES})

    frozen.write({"keys/answers.csv": None})
    assert "keys/answers.csv is not on this machine" in frozen.prereg("analyze", code=1).output
    frozen.write({"keys/answers.csv": KEY.replace("secret-4", "secret-5")})
    frozen.refuses("analyze", finding="protocol-changed")
    frozen.write({"keys/answers.csv": KEY})
    frozen.prereg("analyze")
    assert frozen.read("report/final/right.txt") == "2"
    frozen.prereg("seal")

    assert "secret-8" not in frozen.git("log", "--all", "-p")
    clone = other("reader").clone(frozen, tmp_path / "clone")
    assert clone.json("verify")["verdict"] == "verified"
    clone.write({"keys/answers.csv": KEY + "q30,other\n"})
    assert clone.json("verify", code=1)["findings"][0]["code"] == "external-changed"


def test_another_key_is_an_amendment_and_no_run_gets_the_wrong_one(frozen):
    frozen.commit({"results/replies.csv": REPLIES})
    frozen.write({"keys/answers.csv": KEY + "q2,no idea\n"})
    assert frozen.json("status")["studies"][0]["next"].startswith("prereg amend")
    assert "keys/answers.csv: not comparable as text" in frozen.prereg("diff").output
    frozen.refuses("record", finding="protocol-changed")
    assert "substantive" in frozen.prereg("amend", "-m", "A second right answer").output
    frozen.prereg("analyze")
    assert frozen.read("report/final/right.txt") == "3"
    assert not (frozen.path / "report/final/as-registered/right.txt").exists()
    frozen.prereg("seal")
    assert frozen.json("verify", code=None)["verdict"] == "deviated"


def test_a_pointer_that_is_changed_by_hand_is_a_changed_protocol(frozen):
    pointer = ".prereg/s/external/keys/answers.csv.digest"
    digest = hashlib.sha256(KEY.encode()).hexdigest()
    frozen.commit({pointer: frozen.read(pointer).replace(digest, "0" * 64)})
    frozen.write({"keys/answers.csv": None})
    assert [found["code"] for found in frozen.json("verify", code=1)["findings"]] == ["protocol-changed"]


def test_an_amendment_without_the_key_keeps_it_bound(frozen):
    frozen.write({"keys/answers.csv": None, "s.prereg.toml": 'title = "Quiz"\n' + STUDY})
    assert "housekeeping" in frozen.prereg("amend", "-m", "A title").output
    assert "keys/answers.csv" in frozen.read(".prereg/s/002-amendment.sha256")


def test_an_input_leaves_git_and_comes_back_without_being_deleted(repo):
    in_git = STUDY.replace('external = ["keys/"]\n', "")
    repo.write({"s.prereg.toml": in_git, "PROTOCOL.md": "# Protocol\n", "grade.py": GRADE, "keys/answers.csv": KEY})
    repo.prereg("freeze")
    repo.write({"s.prereg.toml": STUDY})
    assert "the earlier commits still hold it" in repo.prereg("amend", "-m", "Hide the key").output
    assert repo.git("ls-files", "keys") == ""
    assert repo.read("keys/answers.csv") == KEY
    repo.write({"s.prereg.toml": in_git})
    repo.prereg("amend", "-m", "Show the key")
    assert repo.git("ls-files", "keys", ".prereg/s/external") == "keys/answers.csv"
    assert repo.json("verify")["verdict"] == "verified"


def test_a_copy_of_an_external_input_is_no_new_outcome(frozen):
    frozen.commit({"results/replies.csv": KEY})
    frozen.prereg("analyze")
    frozen.prereg("seal", code=None)
    assert "outcome-existed-earlier" in {found["code"] for found in frozen.json("verify", code=3)["findings"]}


def test_a_plan_reads_an_external_input_beside_external_outcomes(repo, other, tmp_path):
    study = """\
protocol = ["PROTOCOL.md"]
inputs = ["private/earlier.csv"]
external = ["private/"]
outcomes = ["private/new.csv"]
[plan]
files = ["private/"]
[plan.columns]
id = "text"
arm = ["a", "b"]
score = "number"
[plan.design]
unique = "id"
total = 20
[plan.hypotheses.H1]
statement = "The arms differ."
outcome = "score"
contrast.arm = { b = 1, a = -1 }
test = "t"
benefit = "positive"
"""

    def rows(numbers):
        return "id,arm,score\n" + "".join(f"p{n},{'ab'[n % 2]},{n * 7 % 5}\n" for n in numbers)

    repo.write({"s.prereg.toml": study, "PROTOCOL.md": "# Protocol\n", "private/earlier.csv": rows(range(8))})
    repo.prereg("freeze")
    repo.write({"private/new.csv": rows(range(8, 20))})
    assert "recorded 1 external" in repo.prereg("record", "--forget-absent").output
    repo.prereg("analyze")
    repo.prereg("seal")
    assert repo.json("verify")["studies"][0]["data"]["seen_before_freeze"] == 8
    assert other("reader").clone(repo, tmp_path / "clone").json("verify")["verdict"] == "verified"
