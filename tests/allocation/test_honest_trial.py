"""An honest trial is told what is left to do, and is never accused on the way."""

import sys

import prereg
import pytest
from tests.allocation.test_trial import refusal
from tests.allocation.trials import Trial, study_file
from tests.support.docs import blocks, commands

pytestmark = pytest.mark.slow


def short_trial(repo, *, more=""):
    """A blind trial that has allocated all 8 units, and has rows for 7."""
    trial = Trial.frozen(repo, study_file(blinding="", total=8, more=more))
    trial.enrol(8)
    trial.collect({unit: arm for unit, arm in trial.arms.items() if unit != "P8"})
    return trial


def assert_only_out_of_date(trial):
    report = trial.audit()
    assert (report.verdict, report.findings) == ("verified", ())
    status = trial.checkout.prereg("status").output
    assert "prereg analyze" in status and "edited" not in status
    assert refusal(trial.study.seal).code == "analysis-stale"
    assert trial.study.analyze().next == "prereg seal"
    trial.study.seal()
    trial.study.unblind()
    assert trial.audit().verdict == "verified"


def test_a_unit_without_a_row_is_named_and_its_loss_outdates_the_analysis(repo):
    trial = short_trial(repo)
    step = trial.study.analyze()
    assert step.next == ""
    for said in (repo.prereg("status").output, step.notes[0]):
        assert "P8" in said and "--lost" in said and "`total`" not in said
    trial.study.record_loss("P8", "moved abroad")
    assert_only_out_of_date(trial)


def test_an_analysis_that_was_rebased_past_a_loss_is_out_of_date(repo):
    trial = short_trial(repo)
    repo.git("switch", "--create", "site")
    trial.study.record_loss("P8", "moved abroad")
    repo.git("switch", "main")
    trial.study.analyze()
    repo.git("rebase", "site")
    assert_only_out_of_date(trial)


def test_a_row_that_came_and_went_outdates_the_analysis(repo):
    trial = short_trial(repo, more='corrections = "expected"\n')
    trial.study.analyze()
    trial.collect()
    trial.collect({unit: arm for unit, arm in trial.arms.items() if unit != "P8"})
    assert trial.audit().findings == ()
    trial.study.record_loss("P8", "withdrew")
    assert_only_out_of_date(trial)


def test_a_new_assignment_that_changes_what_a_loss_counts_for_outdates_the_analysis(repo):
    trial = short_trial(repo)
    trial.study.record_loss("P8", "moved abroad")
    trial.study.analyze()
    trial.enrol(1, start=9)
    assert trial.audit().findings == ()


def test_half_a_sample_is_not_sent_to_the_seal(repo):
    trial = Trial.frozen(repo, study_file(blinding="", total=12))
    trial.enrol(6)
    trial.collect()
    step = trial.study.analyze()
    assert step.next == "" and "6 of 12 rows; keep collecting" in step.notes[0]


def test_status_names_a_unit_without_a_row_in_a_study_with_no_plan(repo):
    trial = Trial.frozen(repo)
    trial.enrol(2)
    trial.collect({"P1": trial.arms["P1"]})
    assert "lost: P2" in repo.prereg("status").output


def test_status_says_that_git_ignores_the_outcomes(repo):
    Trial.frozen(repo, files={".gitignore": "/results/\n"})
    repo.write({"results/data.csv": "id,arm\n"})
    assert "git ignores the outcomes results/data.csv" in repo.prereg("status").output


@pytest.mark.parametrize("second_id", ["L001", "l001"])
def test_a_code_break_gives_the_kit_of_each_arm_when_two_sites_used_one_id(repo, me, tmp_path, second_id):
    leeds = Trial.frozen(repo, study_file(blinding=""))
    york = Trial(me.clone(repo, tmp_path / "york"))
    kits = {}
    for site, trial, unit in (("leeds", leeds, "L001"), ("york", york, second_id)):
        trial.study.kit_list(1, tmp_path / f"{site}.csv", stratum={"site": site})
        kits[site] = (tmp_path / f"{site}.csv").read_text().splitlines()[1].split(",")
        trial.study.allocate(unit, {"site": site})
    york.study.allocate("Y002", {"site": "york"})
    assert "git pull" in refusal(leeds.study.break_code, "Y002", "rash").hint
    alone = leeds.study.break_code("L001", "rash")
    assert alone.condition == kits["leeds"][2] and f"kit {kits['leeds'][0]} (site=leeds)" in alone.notes[0]

    repo.git("pull", "--no-edit", "--no-rebase", york.checkout.path, "main")
    both = leeds.study.break_code("L001", "rash")
    assert "allocated 2 times" in both.notes[0]
    for site, (kit, _, arm, *_) in kits.items():
        (part,) = [part for part in both.condition.split("; ") if f"kit {kit} (site={site}" in part]
        assert part.startswith(f"{arm} for ")


def test_a_code_break_names_the_rows_of_each_condition(repo, tmp_path):
    text = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\nkey = ["id", "period"]\n'
    trial = Trial.frozen(repo, text + '[blinding]\ncolumn = "arm"\nconditions = ["placebo", "drug"]\n')
    rows = "a,1,drug\na,2,placebo\nb,1,placebo\nb,2,drug\nc,1,drug\nc,2,placebo\n"
    (tmp_path / "raw.csv").write_text("id,period,arm\n" + rows)
    repo.prereg("mask", tmp_path / "raw.csv", "--out", "results/data.csv")
    parts = sorted(trial.study.break_code("b", "rash").condition.split("; "))
    assert [(part.split(" for row ")[0], part.split(" of ")[1]) for part in parts] == [
        ("drug", "results/data.csv (period=2)"),
        ("placebo", "results/data.csv (period=1)"),
    ]


@pytest.mark.parametrize("stops_early", [False, True])
def test_the_manuals_route_for_a_monitoring_committee(repo, me, tmp_path, stops_early):
    page = ("docs/custody.md", "A monitoring committee")
    private, public = me.ssh_key("operator")
    (repo.path.parent / "operator-key").write_bytes(private.read_bytes())
    text = study_file(blinding=f"operator = {public!r}\n", total=12)
    text = text.replace('"PROTOCOL.md"', '"PROTOCOL.md", "committee.py"')
    text = text.replace("[plan.columns]", "[plan]\nalpha = 0.049\n[plan.columns]")
    me.run("git", "init", "--quiet", "--bare", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    trial = Trial.frozen(repo, text, {"committee.py": blocks(page[0], "python", page[1])[0]})
    trial.study.kit_list(6, tmp_path / "kits.csv", stratum={"site": "leeds"})
    trial.enrol(6)
    trial.collect()
    uses = trial.audit().blinding.vault_uses

    for command in commands(*page):
        repo.run("sh", "-c", command.replace("python3", sys.executable))
    seen = (repo.path.parent / "closed-report.csv").read_text().splitlines()[1:]
    kits = (tmp_path / "kits.csv").read_text().splitlines()[1:]
    assert [line.split(",")[2] for line in seen] == [line.split(",")[2] for line in kits]
    assert prereg.verify(tmp_path / "remote.git").studies[0].blinding.vault_uses == uses + 1

    if stops_early:
        repo.write({"t.prereg.toml": text.replace("total = 12", "total = 6")})
        trial.study.amend("The committee advised us to stop")
    else:
        trial.enrol(6, start=7)
        trial.collect()
    trial.study.analyze()
    trial.study.seal()
    trial.study.unblind()
    report = trial.audit()
    assert (report.verdict, report.findings) == ("deviated" if stops_early else "verified", ())
