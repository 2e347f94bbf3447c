"""The commands and settings of the manual, taken from its pages, and the example study."""

import json
import shutil

import pytest
from prereg.ledger.manifests import sha256
from tests.blinding.support import (
    Custody,
    api,
    at_terminal,
    blinding_of,
    custody,
    drafted,
    frozen,
    rows,
    seal,
    with_codes,
)
from tests.plan.support import FIXED_SEED, collected, results, study
from tests.support.docs import blocks, commands
from tests.support.people import Checkout, needs
from tests.support.studies import EFFECT, RAW, SCRIPT

PAGE = "docs/blinding.md"
CUSTODY = "docs/custody.md"
RECOVERY = "docs/recovery.md"


def follow(checkout, heading, page=PAGE, **options):
    return "".join(checkout.run("sh", "-c", line, **options).stdout for line in commands(page, heading))


def test_a_self_held_study(repo):
    drafted(repo, blocks(PAGE, "toml", "Blinding")[0])
    repo.write({"../raw.csv": RAW})
    follow(repo, "Blinding")
    assert float(repo.read("report/final/effect.txt")) == EFFECT
    assert sorted(repo.read("../labelled/results/day1.csv").splitlines()) == sorted(RAW.splitlines())
    assert len(blinding_of(blocks(PAGE, "toml", "Richer mappings")[0]).columns) == 2
    assert "restored 3" in follow(repo, "Backups", RECOVERY, env={"PREREG_PASSPHRASE": "open sesame"})


def test_collecting_with_the_mapping(repo):
    frozen(repo, files={"analysis/collect.py": blocks(PAGE, "python", "Collecting while blind")[0]})
    follow(repo, "Collecting while blind")
    assert len({row["condition"] for row in rows(repo.read("results/day2.csv"))}) == 2


@needs("age")
def test_kept_input(study_at):
    repo = study_at("frozen", blinded=True)
    repo.write({"../raw.csv": RAW})
    assert "prereg mask --resume" in follow(repo, "Input from a pipe is kept", "docs/masking.md")
    assert len(rows(repo.read("results/day2.csv"))) == 200
    repo.prereg("mask", "-", stdin=RAW, code=2)
    assert follow(repo, "Kept input", RECOVERY) == RAW


def test_a_follow_up_adds_a_condition(study_at):
    repo = study_at("sealed", blinded=True)
    more = "id,condition,score\n" + "".join(
        f"n{row},{name},{len(name)}.{row % 2}\n" for row, name in enumerate(["control", "treatment", "booster"] * 2)
    )
    repo.write({"s2.prereg.toml": blocks(PAGE, "toml", "Adding a condition")[0], "../more.csv": more})
    repo.write({"FOLLOW-UP.md": "A booster.\n", "follow-up/run.py": SCRIPT.replace("results/", "follow-up/results/")})
    for line in commands(PAGE, "Blinding"):
        line = line.replace("../raw.csv", "../more.csv").replace("results", "follow-up/results")
        repo.run("sh", "-c", f"{line} --study s2" if line.startswith("prereg") else line)
    assert float(repo.read("follow-up/report/final/effect.txt")) == 2
    assert [(one["stage"], one["verdict"]) for one in repo.json("verify")["studies"]] == [
        ("sealed", "verified"),
        ("unblinded", "verified"),
    ]


def test_cryptography_alone_reads_row_codes_and_hidden_cells(study_at):
    (script,) = blocks(RECOVERY, "python", "Row codes and hidden cells")
    printed = study_at("unblinded").run("python3", "-c", script).stdout
    assert sorted(printed.splitlines()) == RAW.splitlines()[1:]


def test_a_custodian_who_has_never_used_git(repo, tmp_path):
    study = Custody(tmp_path)
    person, (make_key, release) = study.people[0], commands("docs/custodian.md")
    assert at_terminal(person, make_key, ["open sesame"] * 2, person.home)[0] == 0
    drafted(repo, custody([(person.home / "custodian-key.pub").read_text(), *study.keys()[1:]], 2))
    follow(repo, "Custodians", CUSTODY)
    api(repo).freeze()
    repo.commit({"results/data.csv": with_codes(repo)})
    seal(repo)
    follow(repo, "After the seal", CUSTODY)
    for file in (tmp_path / "study.bundle", min(study.envelopes.iterdir())):
        shutil.copy(file, person.home)
    (person.home / ".gitconfig").unlink()
    status, screen = at_terminal(person, release, ["open sesame", "y", "open sesame"], person.home)
    assert status == 0 and "report/reading.md" in screen, screen
    shutil.copy(person.home / "my.release", tmp_path / "first.release")
    study.release(2, out=tmp_path / "third.release")
    follow(repo, "With their releases", CUSTODY)
    assert api(repo).verify().verdict == "verified"


def test_the_laptop_is_lost_with_every_key_on_it(two_of_three, other, me, tmp_path):
    study, laptop = two_of_three("sealed"), other("new-laptop")
    repo = study.repo = laptop.clone(study.repo, tmp_path / "recovered")
    shutil.rmtree(me.secrets)
    follow(repo, "A lost key", "docs/signing.md")
    repo.prereg("analyze")
    repo.prereg("seal")
    assert "signed by a new key" in study.release(0, code=1).stderr
    repo.prereg("unblind", "--yes", *study.released(0, 2, signers=laptop.home / "signers"))
    assert abs(float(repo.read("report/final/effect.txt"))) == EFFECT and repo.json("verify")["verdict"] == "verified"


@needs("age")
def test_stock_age_opens_the_vault(study_at):
    repo = study_at("frozen", blinded=True)
    mapping_file = follow(repo, "With stock tools", RECOVERY)
    assert sha256(mapping_file.encode()) == api(repo).report().blinding.commitment
    assert sorted(json.loads(mapping_file)["table"]["condition"][""].values()) == ["control", "treatment"]


@needs("age")
def test_stock_tools_restore_the_mapping_from_two_envelopes(two_of_three, me):
    study, home = two_of_three("collected"), Checkout(me.home, me)
    for person, envelope in list(zip(study.people, sorted(study.envelopes.iterdir()), strict=True))[1:]:
        home.write({f"{person.home.name}.share": person.run("age", "-d", "-i", person.ssh_key()[0], envelope).stdout})
    home.run("python3", "-c", blocks(RECOVERY, "python", "From envelopes")[0])
    mapping_file = follow(home, "From envelopes", RECOVERY)
    assert sha256(mapping_file.encode()) == api(study.repo).report().blinding.commitment


def test_external_data(repo):
    page = "docs/external-data.md"
    analysis = '[analysis]\ncommand = ["python3", "analysis/run.py"]\n'
    frozen(repo, "", {"s1.prereg.toml": blocks(page, "toml")[0] + analysis, ".gitignore": "/results\n"})
    repo.write({"results/data.csv": RAW})
    assert "s1: verified" in follow(repo, None, page)


def test_the_names_hidden_example_equals_a_run_on_the_true_names(me, tmp_path):
    said = Checkout(me.home, me).prereg("demo", "names-hidden", "--dir", tmp_path / "a folder", env=FIXED_SEED).stdout
    assert "any 2 of 3 custodians" in said and said.count("byte for byte") == 4 and "opened 1 time" in said
    demo = Checkout(tmp_path / "a folder", me)
    final = {one["id"]: one for one in json.loads(demo.read("report/final/report.json"))["hypotheses"]}
    expected = results(study("names-hidden"), *collected("names-hidden"))
    by_label = [name for name in expected if name.startswith("label_")]  # These depend on the drawn mappings.
    assert sum(final.pop(name)["estimate"] for name in by_label) == pytest.approx(1)
    assert final == {name: result for name, result in expected.items() if name not in by_label}
    kinds = {"provider-skill", "provider-affinity", "cost-speed", "balance", "other"}
    assert {row["kind"] for row in rows(demo.read("report/reasons.csv"))} == kinds
