"""After a late change to the command, its registered version runs too."""

import tomllib

import prereg
import pytest
from tests.support.studies import RAW

pytestmark = pytest.mark.slow

STUDY = """protocol = ["run.sh", "PROTOCOL.md", "skip.txt"]
outcomes = ["results/"]
byproducts = ["results/summary.csv"]
[analysis]
command = ["sh", "run.sh"]
"""
BLINDING = '[blinding]\ncolumn = "condition"\nconditions = ["control", "treatment"]\n'
COUNT = 'cat results/* | grep -c -v -f skip.txt > "$PREREG_OUT/n"\n'
FIXED = 'echo fixed > "$PREREG_OUT/n"\n'
REGISTERED = "report/final/as-registered/"


def frozen(repo, script=COUNT, folder=""):
    files = {"s1.prereg.toml": STUDY, "run.sh": script, "PROTOCOL.md": "Count.", "skip.txt": "score\n"}
    repo.commit({folder + path: text for path, text in files.items()})
    study = prereg.Study("s1", repo.path)
    study.freeze()
    return study


def amended(repo, study, files):
    repo.write(files)
    study.amend("A change")


@pytest.mark.parametrize(
    ("change", "reported"),
    [
        ({"run.sh": FIXED}, "fixed\n"),
        ({"skip.txt": "score\ncontrol\n"}, "100\n"),
        ({"s1.prereg.toml": STUDY.replace('"sh", "run.sh"', '"sh", "-c", "echo 1 > $PREREG_OUT/n"')}, "1\n"),
    ],
)
def test_both_results_are_in_one_receipt(repo, change, reported):
    study = frozen(repo, "exit 1")
    amended(repo, study, {"run.sh": COUNT})  # This is the last one from before the outcomes.
    repo.commit({"results/data.csv": RAW, "results/summary.csv": "a byproduct\n"})
    amended(repo, study, change)
    assert study.analyze().notes[1:] == (f"the registered version was run too; see {REGISTERED}",)
    assert (repo.read("report/final/n"), repo.read(REGISTERED + "n")) == (reported, "200\n")
    (receipt,) = repo.path.glob(".prereg/s1/runs/*")
    assert set(tomllib.loads(receipt.read_text())["outputs"]) == {"report/final/n", REGISTERED + "n"}
    study.seal()
    assert repo.json("verify", code=None)["verdict"] == "deviated"


def test_a_change_that_the_command_cannot_see_runs_it_once(repo):
    study = frozen(repo)
    repo.commit({"results/data.csv": RAW})
    amended(repo, study, {"PROTOCOL.md": "Count the rows.", "s1.prereg.toml": 'title = "Rows"\n' + STUDY})
    assert study.analyze().files == ("report/final/n",)


def test_outcomes_that_an_amendment_left_out_reach_the_registered_version(repo):
    study = frozen(repo)
    repo.commit({"results/data.csv": RAW, "results/odd.csv": "id,condition,score\n900,control,1\n"})
    amended(repo, study, {"s1.prereg.toml": STUDY.replace('["results/"]', '["results/", "!results/odd.csv"]')})
    study.analyze()
    assert (repo.read("report/final/n"), repo.read(REGISTERED + "n")) == ("200\n", "201\n")


def test_it_finds_the_data_of_a_study_that_moved(repo):
    study = frozen(repo, folder="old/")
    repo.commit({"old/results/data.csv": RAW})
    repo.git("mv", "old", "new")
    repo.commit({"new/run.sh": FIXED})
    study = prereg.Study("s1", repo.path)
    study.amend("Moved and mended")
    study.analyze()
    assert repo.read(f"new/{REGISTERED}n") == "200\n"


def test_a_failure_is_recorded_and_the_run_goes_on(repo):
    study = frozen(repo, 'pwd | tee "$PREREG_OUT/half"; exit 3')
    repo.commit({"results/data.csv": RAW})
    amended(repo, study, {"run.sh": FIXED})
    assert set(study.analyze().files) == {"report/final/n", REGISTERED + "FAILED.txt"}
    assert repo.read(REGISTERED + "FAILED.txt") == (
        "The analysis that s1-preregistered registered was run on the final data, and gave no result:\n"
        "the analysis command failed with exit status 3.\n"
    )


def test_a_registered_version_without_a_seed_accuses_no_rerun(repo):
    study = frozen(repo, 'echo $$ > "$PREREG_OUT/n"')
    repo.commit({"results/data.csv": RAW})
    amended(repo, study, {"run.sh": FIXED})
    study.analyze()
    study.analyze()
    study.seal()
    assert repo.json("verify", code=None)["verdict"] == "deviated"


def test_the_command_cannot_write_the_registered_result_itself(repo):
    study = frozen(repo, 'mkdir "$PREREG_OUT/as-registered"; echo 1 > "$PREREG_OUT/as-registered/n"')
    repo.commit({"results/data.csv": RAW})
    with pytest.raises(prereg.AnalysisFailed, match="give it another name"):
        study.analyze()
    amended(repo, study, {"run.sh": FIXED})
    study.analyze()


def test_a_blinded_study_runs_it_on_true_labels_only_and_without_byproducts(repo):
    script = 'cat results/* > "$PREREG_OUT/rows"\n'
    repo.commit({"s1.prereg.toml": STUDY + BLINDING, "run.sh": script, "PROTOCOL.md": "Count.", "skip.txt": ""})
    repo.prereg("blind")
    repo.prereg("freeze")
    repo.prereg("mask", "-", "--out", "results/data.csv", stdin=RAW)
    repo.git("add", "--all")
    repo.commit({"results/summary.csv": "done\n1\n"})
    study = prereg.Study("s1", repo.path)
    amended(repo, study, {"run.sh": FIXED})
    assert study.analyze().files == ("report/blinded/n",)
    study.seal()
    repo.prereg("unblind", "--yes")
    assert sorted(repo.read(REGISTERED + "rows").splitlines()) == sorted(RAW.splitlines())
