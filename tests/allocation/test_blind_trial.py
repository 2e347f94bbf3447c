"""Assignments as codes, kit lists, and the emergency code break."""

import tomllib

import prereg
import pytest
from filelock import FileLock
from prereg.model.allocation import ArmFlow
from tests.allocation.test_trial import refusal
from tests.allocation.trials import Trial, messages, study_file

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("codes", ["", 'codes = ["X", "Y"]\n'])
def test_codes_go_into_the_outcomes_and_the_ledger_groups_nobody(repo, tmp_path, codes):
    trial = Trial.frozen(repo, study_file(blinding=codes, total=8))
    trial.study.kit_list(8, tmp_path / "kits.csv", stratum={"site": "leeds"})
    kits = [line.split(",") for line in (tmp_path / "kits.csv").read_text("utf-8-sig").splitlines()[1:]]
    trial.enrol(8)
    assert len(set(trial.arms.values())) == (2 if codes else 8)
    assert trial.study.allocate("P5")[1::3] == (trial.arms["P5"], kits[4][0])
    recorded = [tomllib.loads(file.read_text())["assigned"][0]["arm"] for file in trial.ledger("assignments")]
    assert len(set(recorded)) == 8

    del trial.arms["P8"]
    trial.study.record_loss("P8", "thought it was the Placebo")
    assert trial.study.break_code("P2", "overdose").condition == kits[1][2]
    trial.collect()
    trial.study.analyze()
    trial.study.seal()
    blind = trial.audit()
    assert blind.allocation.flow == (ArmFlow("", 8, 1, None, None),)
    assert blind.allocation.lost[0][1::2] == ("thought it was the [...]", "")
    for file in [*trial.ledger("uses"), *trial.ledger("kit-lists"), *trial.ledger("assignments")]:
        assert "drug" not in file.read_text() and "placebo" not in file.read_text()

    trial.study.unblind()
    report = trial.audit()
    assert (report.verdict, report.findings, report.allocation.is_recomputed) == ("verified", (), True)
    assert {flow.arm: flow.allocated for flow in report.allocation.flow} == {
        arm: [kit[2] for kit in kits].count(arm) for arm in ("placebo", "drug")
    }
    assert [note[:2] for note in report.code_breaks] == [("P2", "overdose")]
    assert "the code was broken for 1 unit" in report.headline
    assert (report.allocation.kit_lists, report.blinding.vault_uses) == (1, 10)


def test_a_shared_code_that_was_swapped_shows_at_the_unblinding(repo):
    trial = Trial.frozen(repo, study_file(blinding='codes = ["X", "Y"]\n'))
    trial.enrol(2)
    trial.arms["P1"] = "X" if trial.arms["P1"] == "Y" else "Y"
    trial.collect()
    trial.seal()
    assert "another arm" in " ".join(trial.study.unblind().notes)
    assert "another arm than was allocated: P1" in messages(trial.audit().findings)

    trial.study.amend("P1 got the wrong box, and one more is enrolled")
    trial.enrol(1, start=3)
    trial.collect()
    trial.seal()
    report = trial.audit()
    assert (report.verdict, report.findings, report.allocation.is_recomputed) == ("deviated", (), True)


def test_another_units_code_is_refused_while_blind(repo):
    trial = Trial.frozen(repo, study_file(blinding=""))
    trial.enrol(2)
    trial.collect({"P1": trial.arms["P2"], "P2": trial.arms["P2"]})
    assert "another unit's code: P1" in messages(refusal(trial.seal).findings)


def test_custodians_need_an_operator_who_then_allocates_and_breaks_codes(repo, me, other, tmp_path):
    keys = [other(name).ssh_key()[1] for name in ("ann", "bob")]
    custody = f"custodians = {keys!r}\nthreshold = 2\n"
    repo.commit({"t.prereg.toml": study_file(blinding=custody), "PROTOCOL.md": "A trial.\n"})
    study = prereg.Study(path=repo.path)
    assert ["operator" in problem.hint for problem in study.check() if problem.severity == "error"] == [True]

    private, public = me.ssh_key("operator")
    repo.commit({"t.prereg.toml": study_file(blinding=f"{custody}operator = {public!r}\n")})
    study.blind(envelopes=tmp_path / "envelopes")
    study.freeze()
    assert refusal(study.allocate, "P1", {"site": "a"}, kind=prereg.VaultError).code == "wrong-key"
    assert study.allocate("P1", {"site": "a"}, identity=private).assignment.startswith("R")
    assert study.break_code("P1", "rash", identity=private).condition in ("placebo", "drug")


def test_a_code_break_needs_no_allocation_no_gate_and_no_lock(study_at):
    checkout = study_at("collected", blinded=True)
    checkout.write({"PROTOCOL.md": "Changed.\n"})
    with FileLock(checkout.path / ".git/prereg/s1.lock"):
        answer = checkout.json("unblind", "--unit", "017", "-m", "collapsed")
    assert (answer["condition"], len(answer["notes"])) == ("treatment", 1)
    assert checkout.prereg("unblind", "--unit", "018", "-m", "fever").stdout == "018: control\n"
    study = prereg.Study(path=checkout.path)
    assert sorted(note.unit for note in study.report().code_breaks) == ["017", "018"]
    assert "gives 999" in refusal(study.break_code, "999", "fever").message
    checkout.refuses("unblind", "--unit", "017", finding="usage", code=2)
    checkout.refuses("unblind", "--yes", "-m", "fever", finding="usage", code=2)


def test_a_kit_list_stays_outside_and_is_safe_for_a_spreadsheet(repo, tmp_path):
    trial = Trial.frozen(repo, study_file(blinding=""))
    out = tmp_path / "kits.csv"
    for wrong in (repo.path / "kits.csv", tmp_path / "absent/kits.csv", tmp_path / "kits.txt"):
        refusal(trial.study.kit_list, 2, wrong, stratum={"site": "a"}, kind=prereg.PreregError)
    assert not trial.ledger("kit-lists")
    trial.study.kit_list(2, out, stratum={"site": "=1+1"})
    assert ",'=1+1," in out.read_text() and out.stat().st_mode & 0o077 == 0
    refusal(trial.study.kit_list, 2, out, stratum={"site": "a"}, kind=prereg.UsageError)


@pytest.mark.parametrize("name", ["kits.csv", "kits.xlsx"])
def test_a_kit_list_in_git_breaks_the_blinding(repo, tmp_path, name):
    trial = Trial.frozen(repo, study_file(blinding=""))
    prereg.install_hooks(repo.path)
    trial.study.kit_list(4, tmp_path / name, stratum={"site": "leeds"})
    repo.stage({f"pharmacy/{name}": (tmp_path / name).read_bytes()})
    assert "blinding-broken" in repo.run("git", "commit", "-m", "All", code=1).output
    repo.git("commit", "--no-verify", "-m", "All")
    assert [found.code for found in trial.study.report().findings] == ["blinding-broken"]


def test_ids_that_mask_hides_are_checked_at_the_unblinding(repo, tmp_path):
    trial = Trial.frozen(repo, study_file(blinding="", more='key = ["id"]\n'))
    units = [f"drug-study-{number}" for number in range(1, 7)]
    trial.study.kit_list(6, tmp_path / "kits.csv", stratum={"site": "a"})
    arms = [line.split(",")[2] for line in (tmp_path / "kits.csv").read_text().splitlines()[1:]]
    for unit in units:
        trial.study.allocate(unit, {"site": "a"})
    rows = "".join(f"{unit},{arm},3\n" for unit, arm in zip(units[1:], arms[1:], strict=True))
    (tmp_path / "raw.csv").write_text("id,arm,score\n" + rows)
    repo.prereg("mask", tmp_path / "raw.csv", "--out", "results/data.csv")
    assert "drug" not in repo.read("results/data.csv")
    repo.git("add", "results")
    repo.commit({})
    assert trial.study.break_code(units[2], "rash").condition == arms[2]
    trial.seal()
    assert "ids are hidden" in str(trial.study.report().notes)
    trial.study.unblind()
    assert "not recorded as lost: drug-study-1 (1 unit)" in messages(trial.audit().findings)


def test_a_code_break_that_was_reset_away_is_pushed_all_the_same(repo, me, tmp_path):
    me.run("git", "init", "--quiet", "--bare", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    trial = Trial.frozen(repo, study_file(blinding=""))
    trial.enrol(1)
    trial.study.break_code("P1", "rash")
    repo.git("reset", "--hard", "HEAD~1")
    trial.study.push()
    assert len(prereg.verify(tmp_path / "remote.git").studies[0].code_breaks) == 1
