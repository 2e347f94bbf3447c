"""A self-held mapping: drawing it, using it, losing it and keeping it out of sight."""

import json
import shutil
import subprocess

import prereg
import pytest
from tests.blinding.support import (
    PREREG,
    api,
    at_terminal,
    blinding_of,
    drafted,
    everything_visible,
    frozen,
    rows,
    secrets_in,
)
from tests.support.studies import BLINDING, EFFECT, RAW

MASK = ("mask", "-", "--out", "results/data.csv")
COLLECT = """\
import prereg
key = prereg.mapping()
assert key.condition(key.code("control")) == "control" and "control" not in repr(key)
print("condition,score")
print(key.code("control"), 1, sep=",")
print(key.code("treatment"), 5, sep=",")
"""


def vault_files(person):
    return sorted((person.secrets / "vaults").iterdir())


def test_codes_are_listed_sorted_and_a_second_blind_destroys_nothing(repo, me):
    drafted(repo)
    repo.refuses("blind", "--codes", finding="not-blinded")
    assert "nobody" in repo.prereg("blind", "--envelopes", me.home / "envelopes", code=2).stderr
    repo.prereg("blind")
    codes, before, files = repo.json("blind", "--codes")["codes"], repo.state(), vault_files(me)
    assert codes == sorted(codes) == repo.prereg("blind", "--codes").stdout.split() and len(set(codes)) == 2
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert "already" in repo.prereg("blind").stdout and repo.state() == before
    repo.write({"s1.prereg.toml": repo.read("s1.prereg.toml").replace('"control",', '"control", "sham",')})
    repo.refuses("blind", finding="already-blinded")
    repo.refuses(*MASK, stdin=RAW, finding="not-blinded")
    repo.prereg("blind", "--redraw")
    assert len(api(repo).codes()["condition"]) == 3 and set(files) < set(vault_files(me))
    shutil.rmtree(me.secrets)
    assert "not on this machine" in api(repo).blind().notes[0]
    api(repo).blind(redraw=True)
    api(repo).freeze()
    repo.refuses("blind", "--redraw", finding="already-frozen")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('codes = ["a"]', "one code for each"),
        ('codes = ["a", "Control"]', "appears twice"),
        ('per = "site"', "go together"),
        ('within = ["Condition"]', "is blinded"),
        ("threshold = 1", "between 1 and"),
        ('custodians = ["ssh-ed25519 AAAAC3Nz"]', "whole ssh-ed25519"),
        ('leak_patterns = ["("]', "no regular expression"),
        ('leak_patterns = ["gpt|"]', "even empty text"),
        ("custodian = []", "not a known key"),
    ],
)
def test_a_wrong_setting_is_named(more, words):
    with pytest.raises(prereg.StudyFileError, match=words):
        blinding_of(BLINDING + more)


@pytest.mark.parametrize(
    ("table", "finding", "words"),
    [
        (RAW.replace("condition", "arm"), "table-invalid", "no column 'condition'"),
        (RAW + "200,placebo,1\n", "table-invalid", "line 202: 'placebo'"),
        ("", "table-invalid", "is empty"),
    ],
)
def test_a_bad_table_is_refused_before_the_vault_opens(study_at, me, table, finding, words):
    repo = study_at("frozen", blinded=True)
    assert words in repo.refuses(*MASK, stdin=table, finding=finding)["findings"][0]["message"]
    assert not (me.secrets / "uses").exists()


def test_mask_drops_and_hides_and_loses_nothing(study_at):
    repo = study_at("frozen", blinded=True)
    table = "condition,dose,score\n" + "".join(f"{one['condition']},{one['condition'] < 'd'},1\n" for one in rows(RAW))
    repo.write({"raw.csv": table, "titled.csv": "A title\n" + RAW})
    said = repo.prereg("mask", "raw.csv", "--out", "results/a.csv").output
    assert "hid column 'dose'" in said and "raw.csv is not masked, so git now ignores it" in said
    notes = api(repo).mask(repo.path / "raw.csv", repo.path / "raw.csv", drop=["dose"]).notes
    repo.prereg("mask", "--resume", notes[-1].rpartition(" in ")[2], "--raw", "--out", "../whole.csv")
    assert repo.read("../whole.csv") == table
    assert list(rows(repo.read("raw.csv"))[0]) == ["condition", "score"]
    again = repo.prereg("mask", "raw.csv", "--out", "-").stdout
    assert sorted(again.splitlines()) == sorted(repo.read("raw.csv").splitlines())
    repo.prereg("mask", "titled.csv", "--out", "titled.csv")
    assert repo.read("titled.csv").startswith("A title\nid,condition,score\n")
    assert api(repo).report().blinding.vault_uses == 4


def test_a_missing_damaged_or_foreign_vault_and_key_are_told_apart(study_at, me, tmp_path):
    repo = study_at("sealed", blinded=True)
    vault, key = vault_files(me)
    drafted(me.init(tmp_path / "another")).blind()
    other_vault, other_key = (file.read_bytes() for file in vault_files(me) if file not in (vault, key))
    good = {file: file.read_bytes() for file in (vault, key)}
    for changes, finding, words in [
        ({vault: None}, "vault-missing", "the vault is missing"),
        ({key: None}, "vault-missing", "key is missing"),
        ({vault: good[vault][:-5]}, "vault-unreadable", ".age is damaged"),
        ({key: b"junk"}, "vault-unreadable", ".key is damaged"),
        ({key: other_key}, "wrong-key", "another key"),
        ({key: other_key, vault: other_vault}, "mapping-mismatch", "another mapping"),
    ]:
        repo.write(good)
        repo.write(changes)
        answer = repo.refuses("unblind", "--yes", finding=finding)
        assert words in answer["findings"][0]["message"] and "SECRET" not in str(answer)
    repo.refuses(*MASK, stdin=RAW, finding="mapping-mismatch")


def test_nothing_shows_the_mapping_before_the_unblinding_even_after_failures(repo, me):
    drafted(repo, files={"analysis/collect.py": COLLECT})
    said = [repo.prereg("blind", "--json"), repo.prereg("freeze"), repo.prereg(*MASK, "--json", stdin=RAW)]
    said.append(repo.prereg("mask", "-", "--out", "PROTOCOL.md/no.csv", stdin=RAW, code=2))
    said.append(repo.prereg("with-mapping", "--", "no-such-program", "analysis/collect.py", code=2))
    said.append(repo.prereg("with-mapping", "--", "python3", "analysis/collect.py"))
    repo.commit({"results/data.csv": repo.read("results/data.csv")})
    said += [repo.prereg(word, "--json") for word in ("analyze", "seal", "status")]
    assert abs(float(repo.read("report/blinded/effect.txt"))) < EFFECT / 2
    said.append(repo.prereg("unblind", code=2))
    (me.secrets / "signing-key").chmod(0o644)  # which ssh-keygen refuses, after the vault has been opened
    said.append(repo.prereg("unblind", "--yes", code=2))
    (me.secrets / "signing-key").chmod(0o600)
    (repo.path / ".git/index.lock").touch()
    said.append(repo.prereg("unblind", "--yes", code=2))
    (repo.path / ".git/index.lock").unlink()
    assert not list((me.home / "tmp").iterdir())
    visible = everything_visible(repo, me.secrets / "uses") + "".join(done.output for done in said)

    repo.prereg("unblind", "--yes")
    assert secrets_in(visible, repo.read(".prereg/s1/mapping.json")) == []
    assert float(repo.read("report/final/effect.txt")) == EFFECT
    uses = api(repo).report().blinding.vault_uses
    repo.prereg("mask", "-", "--out", "-", stdin=RAW)  # the mapping is public now
    assert uses == api(repo).report().blinding.vault_uses == 4


def test_the_mapping_goes_only_to_a_frozen_script(repo):
    files = {"analysis/collect.py": COLLECT, "analysis/fail.sh": "echo noise; exit 7\n", "loose.py": "#!/bin/sh\n"}
    study = drafted(repo, files=files)
    study.blind()
    repo.refuses("with-mapping", "python3", "analysis/collect.py", finding="not-frozen")
    study.freeze()
    for command in ("python3 loose.py", "./loose.py", "python3 -c pass", "python3 -Bcpass", "sh -ec true"):
        with pytest.raises(prereg.Refused, match="frozen script"):
            study.with_mapping([*command.split(), "analysis/collect.py"])
    assert study.report().blinding.vault_uses == 0
    table = repo.prereg("with-mapping", "--", "python3", "-u", "collect.py", cwd=repo.path / "analysis").stdout
    failed = repo.prereg("with-mapping", "--json", "--", "sh", "analysis/fail.sh", code=7)
    assert json.loads(failed.stdout)["exit_status"] == 7
    with pytest.raises(prereg.UsageError, match="no mapping was handed"):
        prereg.mapping()
    repo.commit({"results/data.csv": table})
    study.analyze(), study.seal(), study.unblind()
    assert (float(repo.read("report/final/effect.txt")), study.report().blinding.vault_uses) == (4, 2)


def test_every_use_by_parallel_jobs_is_counted(study_at, me):
    repo = study_at("frozen", blinded=True)
    (me.home / "raw.csv").write_text(RAW)
    names = [f"results/{job}.csv" for job in range(4)]
    jobs = [subprocess.Popen([*PREREG, "mask", me.home / "raw.csv", "--out", name], cwd=repo.path) for name in names]
    assert [job.wait() for job in jobs] == [0] * 4
    assert api(repo).report().blinding.vault_uses == 4
    repo.commit({name: repo.read(name) for name in names})
    repo.git("switch", "--quiet", "--detach")  # where no commit can be made, the next one takes the use
    repo.prereg("mask", "-", "--out", "-", stdin=RAW)
    repo.git("switch", "--quiet", "main")
    api(repo).analyze(), api(repo).seal()
    repo.prereg("mask", "-", "--out", "-", stdin=RAW)
    api(repo).unblind()
    (report,) = api(repo).verify().studies
    assert (report.verdict, report.blinding.vault_uses, repo.git("status", "--porcelain")) == ("verified", 6, "")


def test_a_backup_restores_a_lost_laptop(study_at, me, other, tmp_path):
    repo, backup, laptop = study_at("sealed", blinded=True), tmp_path / "backup.age", other("new-laptop")
    assert "inside the repository" in repo.prereg("key", "export", "--out", "backup.age", code=2).stderr
    assert "no terminal" in repo.prereg("key", "export", "--out", backup, code=2).stderr
    with pytest.raises(prereg.Refused, match="would be inside it"):
        prereg.export_keys(backup, recipient=prereg.public_key(repo.path))
    assert at_terminal(me, f"prereg key export --out {backup}", ["one", "two"])[0] == 2
    repo.prereg("key", "export", "--out", backup, env={"PREREG_PASSPHRASE": "open sesame"})
    with pytest.raises(prereg.Refused, match="exists"):
        prereg.export_keys(backup, passphrase="again")
    assert b"KEY" not in backup.read_bytes() and not any("back up" in one for one in api(repo).status().owed)
    shutil.rmtree(me.secrets)

    clone = laptop.clone(repo, tmp_path / "clone")
    newer = clone.prereg("key", "show").stdout
    assert "passphrase is wrong" in clone.prereg("key", "import", backup, env={"PREREG_PASSPHRASE": "x"}, code=1).stderr
    assert at_terminal(laptop, f"prereg key import {backup}", ["open sesame"])[0] == 0
    clone.prereg("unblind", "--yes")
    assert clone.json("verify")["verdict"] == "verified"
    kept = [laptop.run("ssh-keygen", "-yf", file).stdout for file in laptop.secrets.glob("signing-key*")]
    assert len(kept) == 2 and any(newer.strip() in key for key in kept)


def test_a_study_need_not_be_frozen_to_mask_a_pilot(repo):
    drafted(repo).blind()
    repo.prereg("mask", "-", "--out", "results/pilot/a.csv", stdin=RAW)
    api(repo).freeze()
    assert api(repo).report().blinding.vault_uses == 1


def test_a_study_without_blinding_says_so(repo):
    frozen(repo, "")
    for words in (("blind",), MASK, ("leakcheck",), ("unblind", "--yes"), ("with-mapping", "true")):
        assert "blind" in repo.prereg(*words, stdin=RAW, code=2).stderr


def test_a_study_that_drops_its_blinding_before_the_freeze_is_not_blinded(repo):
    drafted(repo).blind()
    study = frozen(repo, blinding="")
    assert study.status().todo == "collect the outcomes; no committed file matches results/ yet"
    assert "is not blinded" in repo.prereg(*MASK, stdin=RAW, code=2).stderr
    repo.commit({"results/data.csv": RAW})
    study.analyze()
    study.seal()

    page = repo.path.parent / "page.html"
    (report,) = prereg.verify(repo.path, html=page).studies
    assert (report.verdict, report.blinding) == ("verified", None)
    assert "still blind" not in page.read_text()
    assert f"{EFFECT}.0000" in page.read_text()
    assert study.status().next == ""
    log = repo.prereg("log").stdout
    assert "dummy" not in log and "blind" not in log.lower()
