"""A study whose script gives results, or prepares the plan's tables, from the freeze to `verify`."""

import json

import prereg
import pytest
from prereg.checkout.registered_plan import load_plan
from prereg.checkout.scripts import pilot
from prereg.git.repository import Repository
from prereg.studyfile.parse import parse_study
from tests.support.studies import BLINDING, RAW

pytestmark = pytest.mark.slow

FILE = "s1.prereg.toml"
DATA = "results/data.csv"
PATHS = 'protocol = ["run.py"]\noutcomes = ["results/"]\nkey = ["id"]\n'
EXPECTED = 'corrections = "expected"\n'
COMMAND = '[analysis]\ncommand = ["python3", "-S", "run.py"]\n'
CLAIM = '[plan.hypotheses.H1]\nstatement = "It helps."\ntest = "script"\nbenefit = "positive"\n'
SCRIPTED = PATHS + COMMAND + CLAIM
TABLE = """
[plan.columns]
id = "text"
condition = { levels = ["control", "treatment"] }
score = "number"
[plan.design]
unique = "id"
total = 200
[plan.hypotheses.H2]
statement = "It raises the score."
outcome = "score"
contrast = { condition = { treatment = 1, control = -1 } }
test = "t"
"""
PREPARED = PATHS + '[plan]\nprepare = ["python3", "-S", "run.py"]\n' + TABLE
READ = """\
import csv, glob, json, os
rows = [row for name in sorted(glob.glob("results/*.csv")) for row in csv.DictReader(open(name))]
"""
# Its p says whether the treatment's total is more than 9,000 above the control's.
SCRIPT = (
    READ
    + """\
gain = sum(float(row["score"]) * (1 if row["condition"] == "treatment" else -1) for row in rows)
p = 0.01 if gain > 9000 else 0.5
result = {"id": "H1", "estimate": gain, "low": -1e6, "high": 1e6, "p": p, "n": len(rows)}
json.dump([result], open(os.environ["PREREG_OUT"] + "/results.json", "w"))
"""
)
PREPARE = (
    READ
    + """\
with open(os.environ["PREREG_OUT"] + "/tidy.csv", "w") as out:
    print("id,condition,score", file=out)
    for row in rows:
        print(row["id"], row["condition"], 2 * float(row["score"]), sep=",", file=out)
"""
)


def frozen(repo, study, script):
    repo.commit({FILE: study, "run.py": script})
    study = prereg.Study("s1", repo.path)
    study.freeze()
    return study


def collected(repo, study, script, data=RAW):
    study = frozen(repo, study, script)
    repo.commit({DATA: data})
    return study


def verified(repo, **options):
    return prereg.verify(repo.path, **options).studies[0]


def finished(repo, study):
    study.analyze()
    study.seal()
    return verified(repo)


def codes(report):
    return {finding.code for finding in report.findings}


def test_a_scripts_result_is_labelled_and_said_not_to_be_recomputed(repo):
    report = finished(repo, collected(repo, SCRIPTED, SCRIPT))
    (result,) = report.results
    assert (report.verdict, report.data.rows) == ("verified", 200)
    assert (result.label, result.estimate, result.p, result.n) == ("benefit", 10000, 0.01, 200)
    assert "H1 are those of the study's script, and were not recomputed" in report.headline
    assert repo.json("verify", "--reproduce")["studies"][0]["results"][0]["source"] == "script"
    repo.prereg("verify", "--html", "../page.html")
    page = repo.read("../page.html")
    assert "p = 0.01" in page
    assert "computed again from the outcomes" not in page


def test_a_family_joins_a_scripts_result_and_a_computed_one(repo):
    family = '[plan.families.main]\nmethod = "bonferroni"\nmembers = ["H1", "H2"]\n'
    report = finished(repo, collected(repo, SCRIPTED + TABLE + family, SCRIPT))
    first, second = report.results
    assert (report.verdict, first.p, first.source) == ("verified", 0.02, "script")
    assert (second.estimate, second.source) == (100, "outcomes")


def test_a_design_without_columns_holds_the_script_to_its_sample(repo):
    study = collected(repo, SCRIPTED + "[plan.design]\ntotal = 201\n", SCRIPT)
    with pytest.raises(prereg.Refused, match="200 rows, where the plan has 201"):
        study.analyze()
    repo.commit({DATA: RAW + "200,control,0\n"})
    assert finished(repo, study).verdict == "verified"


@pytest.mark.parametrize(
    ("study", "script", "path", "old", "new"),
    [
        (SCRIPTED, SCRIPT, "results.json", "0.01", "0.001"),
        (SCRIPTED, SCRIPT, "report.json", "benefit", "harm"),
        (PREPARED, PREPARE, "prepared/tidy.csv", "200.0", "900.0"),
    ],
    ids=["results", "report", "table"],
)
def test_an_edited_output_differs(repo, study, script, path, old, new):
    study = collected(repo, study, script)
    study.analyze()
    path = f"report/final/{path}"
    repo.commit({path: repo.read(path).replace(old, new)})
    assert codes(verified(repo)) == {"report-differs"}
    assert finished(repo, study).verdict == "verified"


def test_a_wrong_results_file_changes_nothing(repo):
    study = collected(repo, SCRIPTED, SCRIPT.replace('"H1"', '"h1"'))
    before = repo.state()
    with pytest.raises(prereg.AnalysisFailed, match="no result for H1, and a result for 'h1'"):
        study.analyze()
    assert repo.state() == before


@pytest.mark.parametrize(
    ("first", "label", "p"),
    [(SCRIPT.replace("9000", "20000"), "null", 0.5), ("raise SystemExit(1)", "not estimable", None)],
    ids=["other", "failing"],
)
def test_the_registered_scripts_result_stands_beside_the_amended_one(repo, first, label, p):
    study = collected(repo, SCRIPTED, first)
    repo.write({"run.py": SCRIPT})
    study.amend("Another model")
    report = finished(repo, study)
    (result,) = report.results
    assert (report.verdict, result.label) == ("deviated", "benefit")
    assert (result.as_registered.label, result.as_registered.p) == (label, p)


def test_the_registered_alpha_is_applied_to_an_unchanged_script(repo):
    study = collected(repo, SCRIPTED + "alpha = 0.005\n", SCRIPT)
    repo.write({FILE: SCRIPTED})
    study.amend("A kinder alpha")
    (result,) = finished(repo, study).results
    assert (result.label, result.as_registered.label) == ("benefit", "null")


def test_harmless_corrections_are_shown_to_be_harmless(repo):
    study = collected(repo, EXPECTED + SCRIPTED, SCRIPT, RAW.replace("000,control,0", "000,control,5"))
    repo.commit({DATA: RAW + "900,control,7\n901,control,3\n"})
    repo.commit({DATA: RAW + "901,control,3\n", "results/test.csv": "id,condition,score\n9,control,40\n"})
    repo.git("rm", "-q", "results/test.csv")
    repo.commit({})
    report = finished(repo, study)
    (result,) = report.results
    assert (report.verdict, result.estimate, result.n) == ("verified", 9997, 201)
    assert (result.before_corrections.estimate, result.before_corrections.n) == (9945, 203)


@pytest.mark.parametrize(("study", "script"), [(SCRIPTED, SCRIPT), (PREPARED, PREPARE)], ids=["script", "prepare"])
def test_corrections_that_change_a_label_are_a_finding(repo, study, script):
    study = collected(repo, EXPECTED + study, script, RAW.replace("000,control,0", "000,control,9999"))
    repo.commit({DATA: RAW})
    study.analyze()
    (found,) = verified(repo).findings
    assert found.code == "outcome-rewritten"
    assert 'from "null" to' in found.message


def test_the_plan_is_recomputed_from_prepared_tables(repo):
    study = collected(repo, PREPARED, PREPARE, RAW.rsplit("199,", 1)[0])
    with pytest.raises(prereg.Refused, match="199 rows, where the plan has 200"):
        study.analyze()
    assert not (repo.path / "report").exists()
    repo.commit({DATA: RAW})
    assert "prereg analyze" in repo.prereg("status").output
    report = finished(repo, study)
    assert (report.verdict, report.results[0].estimate) == ("verified", 200)
    assert "tables are those that the study's script made" in report.headline
    assert verified(repo, reproduce=True).verdict == "verified"


def test_the_registered_preparation_is_run_too(repo):
    study = collected(repo, PREPARED, PREPARE)
    repo.write({"run.py": PREPARE.replace("2 *", "3 *")})
    study.amend("Another scale")
    (result,) = finished(repo, study).results
    assert (result.estimate, result.as_registered.estimate) == (300, 200)


def test_raw_outcomes_are_watched_as_for_a_script(repo):
    study = collected(repo, PREPARED, PREPARE)
    study.analyze()
    repo.commit({"results/late.txt": "One more transcript, which only the script could read.\n"})
    assert codes(verified(repo)) == {"data-after-look"}


def test_tables_made_of_external_outcomes_stay_out_of_git(repo):
    study = frozen(repo, 'external = ["results/"]\n' + PREPARED, PREPARE)
    repo.write({DATA: RAW})
    repo.prereg("record")
    report = finished(repo, study)
    assert (report.verdict, report.results_are_stated) == ("verified", True)
    assert repo.git("ls-files", "report/final/prepared").split() == ["report/final/prepared/SHA256SUMS"]
    assert "treatment,200" not in repo.git("log", "--all", "-p")
    assert codes(verified(repo, reproduce=True)) == {"not-reproduced"}


@pytest.mark.parametrize(
    ("study", "script", "estimate"),
    [(SCRIPTED, SCRIPT, 10000), (PREPARED, PREPARE, 200)],
    ids=["script", "prepare"],
)
def test_a_blind_study_shows_its_result_only_at_the_unblinding(repo, study, script, estimate):
    repo.commit({FILE: study + BLINDING, "run.py": script})
    repo.prereg("hooks", "install")
    repo.prereg("blind")
    repo.prereg("freeze")
    repo.commit({DATA: repo.prereg("mask", "-", "--out", "-", stdin=RAW).stdout})
    report = finished(repo, prereg.Study("s1", repo.path))
    assert (report.verdict, report.results) == ("verified", ())
    (dummy,) = json.loads(repo.read("report/blinded/report.json"))["hypotheses"]
    assert abs(dummy["estimate"]) < estimate / 2
    repo.prereg("unblind", "--yes")
    report = verified(repo, reproduce=True)
    assert (report.verdict, report.results[0].estimate) == ("verified", estimate)


def test_an_interim_look_counts_prepared_rows(repo):
    looks = '[plan.looks]\nat = [100]\nspending = "pocock"\n'
    study = collected(repo, PREPARED + looks, PREPARE, RAW.split("100,control")[0])
    study.analyze()
    repo.commit({DATA: RAW})
    report = finished(repo, study)
    assert (report.verdict, report.data.registered_looks) == ("verified", 1)


def test_prepared_tables_that_identify_people_stay_out_of_git(repo):
    script = PREPARE.replace('"id,condition,score"', '"id,condition,score,email"')
    script = script.replace(', sep=","', ', row["id"] + "@" + "uni.edu", sep=","')
    report = finished(repo, collected(repo, PREPARED, script))
    assert (report.verdict, report.results_are_stated) == ("verified", True)
    assert "@uni.edu" not in repo.git("log", "--all", "-p")


def test_corrections_do_not_pass_unchecked_behind_withheld_tables(repo):
    study = collected(repo, 'external = ["videos/"]\n' + EXPECTED + PREPARED, PREPARE)
    repo.commit({DATA: RAW.replace("000,control,0", "000,control,5")})
    study.analyze()
    (found,) = verified(repo).findings
    assert "the effect of the corrections cannot be computed" in found.message


def test_each_seal_of_external_outcomes_keeps_its_scripts_result(repo, other, tmp_path):
    study = frozen(repo, 'external = ["results/"]\n' + SCRIPTED, SCRIPT)
    repo.write({DATA: RAW})
    repo.prereg("record")
    finished(repo, study)
    study.amend("One more participant")
    repo.write({DATA: RAW + "200,control,2000\n"})
    repo.prereg("record")
    finished(repo, study)

    report = verified(other("reviewer").clone(repo.path, tmp_path / "clone"))
    (result,) = report.results
    assert (report.verdict, result.label) == ("deviated", "null")
    assert result.sealed_earlier[0].result.label == "benefit"


def test_a_look_shows_what_it_printed_only_once_it_is_on_record(repo):
    collected(repo, SCRIPTED, SCRIPT + 'print("gain", gain)\n')
    repo.write({"report/final/results.json": "Mine, so the run is refused its commit."})
    assert "gain 10000" not in repo.prereg("analyze", code=1).output
    repo.write({"report/final/results.json": None})
    assert "gain 10000" in repo.prereg("analyze").stderr


def test_a_run_that_fails_shows_its_error_and_not_its_result(repo):
    collected(repo, SCRIPTED, SCRIPT + 'print("gain", gain)\nraise SystemExit("no plot")\n')
    output = repo.prereg("analyze", code=1).output
    assert "no plot" in output
    assert "standard output is not shown" in output
    assert "gain 10000" not in output


def test_both_commands_can_be_tried_on_a_pilot(repo):
    def draft(text, script):
        repo.write({FILE: text, "run.py": script})
        study = parse_study(FILE, text.encode())
        outcomes = pilot.as_outcomes(study, {"pilot.csv": RAW.encode()})
        return Repository(repo.path), study, load_plan(study), outcomes

    assert pilot.script_on_pilot(*draft(SCRIPTED, SCRIPT)).sizes == {"H1": 200}
    (table,) = pilot.prepared_pilot(*draft(PREPARED, PREPARE))
    assert table.text("score")[1] == "200.0"
