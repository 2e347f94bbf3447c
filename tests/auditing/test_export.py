import csv
import re

import prereg
import pytest
from tests.support.studies import PROTOCOL, RAW, STUDY_FILE, draft_files


def on_branch(repo, name, start, files):
    repo.git("switch", "--quiet", "--create", name, start)
    commit = repo.commit(files)
    repo.git("switch", "--quiet", "main")
    return commit


def test_the_deposit_checks_out_on_another_machine(study_at, other, tmp_path):
    repo, out = study_at("unblinded"), tmp_path / "deposit"
    on_branch(repo, "diary", "main", {"diary.md": "Private.\n"})
    repo.write({"README.md": "Stashed.\n"})
    repo.git("stash")
    before, said = repo.state(), repo.prereg("export", "--out", out).stdout
    assert repo.state() == before
    assert "history of main and of the tags s1-preregistered" in said and re.search("left out.*: diary", said)
    assert sorted(file.name for file in out.iterdir()) == [
        "deviations.csv",
        "methods.txt",
        "protocol",
        "report",
        "review.html",
        "study.bundle",
    ]
    report, methods = prereg.verify(repo.path).studies[0], (out / "methods.txt").read_text()
    assert report.fingerprint in methods and report.latest in methods and "author-stated" in methods
    reviewer = other("reviewer")
    assert "s1: verified" in reviewer.run("sh", "-c", methods.partition("run: ")[2], cwd=out).stdout
    clone = reviewer.clone(out / "study.bundle", tmp_path / "clone")
    assert clone.read("PROTOCOL.md") == PROTOCOL
    assert not re.search(r"Private\.|Stashed\.", clone.git("cat-file", "--batch-all-objects", "--batch"))
    with pytest.raises(prereg.UsageError, match="not an empty folder"):
        prereg.export(out, path=repo.path)


def test_no_branch_that_bears_on_the_verdict_is_hidden(study_at, me, tmp_path):
    origin = study_at("sealed")
    on_branch(origin, "pilot", "s1-preregistered~", {"results/early.csv": "a\n"})
    later = on_branch(origin, "rerun", "main", {"results/again.csv": "b\n"})
    repo = me.clone(origin, tmp_path / "checkout")
    repo.git("switch", "--quiet", "--detach")
    step = prereg.export(tmp_path / "out", path=repo.path)
    assert "s1 is incomplete" in step.summary
    clone = me.clone(tmp_path / "out/study.bundle", tmp_path / "clone")
    assert [one.code for one in prereg.verify(clone.path).studies[0].findings] == ["outcome-on-other-branch"]
    assert clone.git("branch", "--remotes", "--contains", later)
    assert "outcome-on-other-branch" in (tmp_path / "out/deviations.csv").read_text()
    assert "As registered" not in (tmp_path / "out/methods.txt").read_text()


def test_the_deviations_table_holds_no_formula(study_at, tmp_path):
    repo = study_at("collected")
    repo.write({"PROTOCOL.md": PROTOCOL + "More.\n"})
    prereg.Study(path=repo.path).amend('=1+1;\n@SUM(A1), "été"')
    prereg.export(tmp_path / "out", path=repo.path)
    with (tmp_path / "out/deviations.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    assert not [cell for row in rows for cell in row.values() if re.search(r'(^|;)[\s"]*[=+@-]', cell)]
    (row,) = [row for row in rows if row["kind"] == "amendment"]
    assert row["reason"] == "'=1+1;' @SUM(A1), \"été\""
    assert (row["timing"], row["files"]) == ("after-outcomes", "PROTOCOL.md (addition only +1 -0)")


def test_a_deleted_key_or_a_vault_is_not_published(study_at, me, tmp_path):
    repo = study_at("frozen", blinded=True)
    vault = next(me.secrets.rglob("*.age"))
    for content, named in ((me.ssh_key()[0].read_text(), "a private key"), (vault.read_bytes(), "a vault")):
        repo.commit({"oops": content})
        repo.commit({"oops": None})
        with pytest.raises(prereg.Refused, match=f"holds {named}.*, in oops"):
            prereg.export(tmp_path / "out", path=repo.path)
        assert not (tmp_path / "out").exists()
        repo.git("reset", "--quiet", "--hard", "HEAD~2")
    assert "s1 is in order so far" in prereg.export(tmp_path / "out", path=repo.path).summary


def test_external_data_stays_out(me, tmp_path):
    repo = me.init(tmp_path / "repo", "--object-format=sha256")
    repo.commit(draft_files() | {"s1.prereg.toml": 'external = ["results/private/"]\n' + STUDY_FILE})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.write({"results/private/people.csv": RAW})
    study.record()
    assert any("only as digests" in note for note in prereg.export(tmp_path / "out", path=repo.path).notes)
    clone = me.clone(tmp_path / "out/study.bundle", tmp_path / "clone")
    assert RAW[:60] not in clone.git("cat-file", "--batch-all-objects", "--batch")

    repo.write({"results/private/people.csv": RAW.replace("100", "900")})
    with pytest.raises(prereg.Refused, match="incomplete here, but would be verified"):
        prereg.export(tmp_path / "again", path=repo.path)
    repo.write({"results/private/people.csv": RAW})
    repo.commit({"backup.csv": RAW})
    with pytest.raises(prereg.Refused, match="external data, in backup"):
        prereg.export(tmp_path / "again", path=repo.path)


def test_a_shallow_clone_is_refused(study_at, me, tmp_path):
    shallow = me.clone(study_at("sealed").path.as_uri(), tmp_path / "shallow", "--depth=1")
    with pytest.raises(prereg.Refused, match="--unshallow"):
        prereg.export(tmp_path / "out", path=shallow.path)
