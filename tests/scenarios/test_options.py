"""The command line: what it can be pointed at, its options, its exit codes, and the remedies outside git."""

import re
import shutil

import prereg
import pytest
from prereg.model.findings import KINDS
from tests.scenarios.builder import DATA, EDIT, FREEZE, FROZEN, ROWS, SEALED, STUDY, Lab, rows, store
from tests.scenarios.catalogue import follow_hints, summary
from tests.support.docs import commands
from tests.support.people import ROOT

CHANGED = ("failed", ["protocol-changed PROTOCOL.md"])


def sources(study, name):
    bundle, bare = study.path.parent / f"{name}.bundle", study.clone("--bare", name=f"{name}.git")
    study.git("bundle", "create", bundle, "--all")
    return [study.path, study.path / "analysis", study.path / ".git", bare.path, bundle, bare.path.as_uri()]


def test_every_kind_of_source_gives_the_same_answer(lab):
    study = lab("sealed")
    sound = [prereg.verify(source) for source in sources(study, "sound")]
    assert summary(sound[0]) == ("verified", []) and all(one == sound[0] for one in sound)
    with study.on("side", FROZEN + "~"):
        study.collect("id,score\n1,2\n")
    for source in sources(study, "faulty"):
        assert summary(prereg.verify(source)) == ("incomplete", [f"outcome-on-other-branch {DATA}"])
    assert not list((study.person.home / "tmp").iterdir())


def test_a_bundle_without_a_head_needs_rev_only_if_it_has_several_branches(lab):
    study = lab("collected")
    study.git("branch", "-m", "trunk")
    study.git("bundle", "create", "../one.bundle", "--branches", "--tags")
    assert prereg.verify(study.path.parent / "one.bundle").verdict == "verified"
    study.git("branch", "old", "HEAD~")
    study.git("bundle", "create", "../two.bundle", "--branches", "--tags")
    assert "--rev" in study.prereg("verify", "../two.bundle", code=2).stderr
    study.prereg("verify", "../two.bundle", "--rev", "trunk")


def test_the_verdict_sets_the_exit_code_and_strict_fails_a_deviation(lab):
    study = lab("collected")
    assert study.json("verify", "--strict")["verdict"] == "verified"
    study.commit(EDIT)
    (found,) = study.json("verify", code=1)["studies"][0]["findings"]
    assert (found["code"], found["path"], found["commit"]) == ("protocol-changed", "PROTOCOL.md", study.oid("HEAD"))
    latest = study.amend(reason="Two-sided after all")
    (report,) = study.json("verify")["studies"]
    assert (report["verdict"], report["stage"], report["findings"]) == ("deviated", "frozen", [])
    assert (report["fingerprint"], report["latest"]) == (study.fingerprint(FROZEN), latest)
    assert [(one["tag"], one["timing"], one["reason"]) for one in report["amendments"]] == [
        ("s1-amendment-1", "after-outcomes", "Two-sided after all")
    ]
    assert "--strict" in study.prereg("verify", "--strict", code=1).stdout
    assert study.json("verify", "--rev", "HEAD~2", code=3)["verdict"] == "incomplete"


def test_the_report_counts_what_was_examined(lab):
    study = lab("collected")
    study.commit({"results/more.csv": rows(20, 40), "notes.md": "Notes\n"})
    assert "5 commits, 2 outcome files, 0 analysis runs" in study.prereg("verify").stdout


def test_studies_over_the_same_outcomes_name_each_other(lab):
    study = lab("frozen")
    study.commit({"s2.prereg.toml": STUDY + 'report = "report-2/"\n'})
    study.freeze("s2")
    study.collect()
    assert [one.overlaps for one in prereg.verify(study.path).studies] == [("s2",), ("s1",)]


def test_uncommitted_work_changes_no_answer(lab):
    study = lab("sealed")
    study.stage(EDIT | {DATA: None})
    assert summary(prereg.verify(study.path)) == ("verified", [])


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"expect": "abc123"}, "whole fingerprint"),
        ({"rev": "nowhere"}, "no revision"),
        ({"rev": "--all"}, "not a revision"),
        ({"rev": "^HEAD"}, "no revision"),
        ({"rev": "HEAD:PROTOCOL.md"}, "not a commit"),
        ({"rev": "main"}, "refs/heads/main and refs/tags/main"),
        ({"study": "s2"}, "no study 's2'"),
        ({"signers": ROOT / "pyproject.toml"}, "no public key"),
    ],
)
def test_an_option_that_makes_no_sense_is_refused(lab, options, says):
    study = lab("collected")
    study.git("tag", "main", "HEAD~")
    with pytest.raises(prereg.UsageError, match=says):
        prereg.verify(study.path, **options)


def test_a_tag_named_head_does_not_replace_the_revision(lab):
    study = lab("collected")
    study.git("update-ref", "refs/tags/HEAD", "HEAD")
    study.commit(EDIT)
    assert summary(prereg.verify(study.path)) == CHANGED


def test_an_empty_repository_is_not_verified(me, tmp_path):
    me.run("git", "init", tmp_path / "empty")
    assert summary(prereg.verify(tmp_path / "empty")) == ("incomplete", ["not-frozen"])


def test_a_new_key_is_accepted_in_either_way_that_the_hint_names(lab):
    study = lab("frozen")
    study.become("new")
    study.amend(new_signer=True)
    (found,) = study.json("verify", code=3)["findings"]
    option, setting = re.findall(r"`([^`]+)`", found["hint"])
    study.prereg("verify", option, study.signers_file())
    study.run(*setting.split(), study.signers_file())
    study.prereg("verify")


def test_a_new_clone_mends_a_damaged_pack(lab):
    study = lab("collected")
    copy = study.clone()
    (pack,) = (copy.path / ".git/objects/pack").glob("*.pack")
    pack.chmod(0o644)
    pack.write_bytes(pack.read_bytes()[:200].ljust(pack.stat().st_size - 20, b"\xff") + pack.read_bytes()[-20:])
    assert copy.prereg("verify", code=None).returncode in (1, 2, 3)
    assert prereg.verify(copy.git("remote", "get-url", "origin")).ok


def test_a_new_clone_mends_an_altered_object(lab):
    study = lab("collected")
    copy = Lab(study.person.clone(study, study.path.parent / "copy", "--no-hardlinks").path, study.person)
    store(copy.path / ".git", "blob", b"Other rows\n", copy.oid(f"HEAD:{DATA}"))
    assert summary(prereg.verify(copy.path)) == ("failed", ["object-altered"])
    assert prereg.verify(study.path.as_uri()).ok


def test_recording_mends_an_external_outcome_that_grew(lab):
    study = lab("empty")
    study.draft(STUDY + 'external = ["private/"]\n')
    study.freeze()
    study.write({"private/a.csv": ROWS})
    study.study().record()
    study.write({"private/a.csv": rows(30)})
    result = prereg.verify(study.path)
    assert summary(result) == ("incomplete", ["external-changed private/a.csv"])
    follow_hints(study, result)
    assert summary(prereg.verify(study.path)) == ("verified", [])


def test_an_openpgp_signature_is_unchecked_without_gpgv(lab, tmp_path, monkeypatch):
    study = lab("draft")
    key = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----"
    study.forge("freeze", signers=[key], key=None)
    signature = b"-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"
    study.tag(FROZEN, key=None, edit=lambda data: data + signature)
    if shutil.which("gpgv"):
        assert summary(prereg.verify(study.path)) == ("failed", ["signature-invalid"])
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert summary(prereg.verify(study.path)) == ("incomplete", ["signature-unchecked"])


def test_mending_a_shallow_clone_brings_the_other_branches(lab):
    study = lab("collected")
    with study.on("side", FROZEN + "~"):
        study.collect("id,score\n1,2\n")
    copy = study.clone("--depth=1")
    follow_hints(copy, prereg.verify(copy.path), by="fetch")
    assert summary(prereg.verify(copy.path)) == ("incomplete", [f"outcome-on-other-branch {DATA}"])


def test_what_one_study_lacks_does_not_count_against_another(lab):
    study = lab("collected")
    study.commit({"z/z.prereg.toml": 'protocol = ["P.md"]\noutcomes = ["out/"]\n', "z/P.md": "Z\n"})
    study.freeze("z")
    study.commit({"analysis/run.py": "2\n"})
    lost = study.oid("HEAD:analysis/run.py")
    (study.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert [one.verdict for one in prereg.verify(study.path).studies] == ["incomplete", "verified"]


def test_a_dry_run_lists_what_an_amendment_then_declares(lab):
    study = lab("collected")
    study.commit({DATA: rows(15), "analysis/helper.py": "1\n"})
    study.write(EDIT)
    before = study.state()
    listed = study.json("amend", "--dry-run")["declared"]
    assert study.state() == before
    assert sorted((one["code"], one["path"]) for one in listed) == [
        ("outcome-rewritten", DATA),
        ("protocol-changed", "PROTOCOL.md"),
        ("protocol-changed", "analysis/helper.py"),
    ]
    study.prereg("amend", "-m", " ", code=2)
    assert study.json("amend", "-m", "Why")["declared"] == listed
    assert summary(prereg.verify(study.path)) == ("deviated", [])


def test_an_amendment_is_refused_on_a_broken_chain(lab):
    study = lab("collected")
    study.commit({FREEZE: None})
    study.refuses("amend", "-m", "Why", finding="ledger-changed")


def test_the_manual_has_every_finding_with_its_verdict_and_remedy():
    table = dict(re.findall(r"^\| `([a-z-]+)` \|(.+)$", (ROOT / "docs/findings.md").read_text(), re.MULTILINE))
    for code, kind in KINDS.items():
        assert f" {kind.verdict} |" in table[code], code
        assert ("amend" in table[code].split("|")[-2].lower()) == kind.declarable, code


def test_the_commands_in_the_manual_run(lab):
    study = lab("sealed")
    fingerprint, signers = study.fingerprint(SEALED), study.signers_file()
    copy = study.clone("--depth=1")
    for line in commands("docs/findings.md") + commands("docs/threat-model.md"):
        copy.run("sh", "-c", line.replace("FINGERPRINT", fingerprint).replace("authors.pub", str(signers)))
    assert prereg.verify(copy.path).ok
