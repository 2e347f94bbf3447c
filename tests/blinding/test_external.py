"""Outcomes whose bytes never enter git."""

import hashlib
import os
import tracemalloc

import prereg
import pytest
from prereg.checkout.outside_git import external
from tests.blinding.support import api, drafted, everything_visible, frozen
from tests.support.studies import BLINDING, EFFECT, RAW, SCRIPT, STUDY_FILE

EXTERNAL = 'external = ["results/"]\n'
DATA = "results/data.csv"
LINKED = SCRIPT + 'open(os.environ["PREREG_OUT"] + "/link.txt", "w").write(str(os.path.islink(name)))\n'


@pytest.fixture
def study(repo):
    study = frozen(repo, "", {"analysis/run.py": LINKED, ".gitignore": "/results\n"}, EXTERNAL)
    repo.write({DATA: RAW})
    return study


def codes(study):
    return [one.code for one in study.verify().studies[0].findings]


def test_recorded_analysed_and_verified_with_and_without_the_bytes(study, repo, other, tmp_path):
    prereg.install_hooks(repo.path)
    repo.git("add", "--force", DATA)
    assert "stay out of git" in repo.run("git", "commit", "-m", "Data", code=1).output
    repo.git("reset", "--quiet")
    repo.refuses("analyze", finding="outcomes-uncommitted")
    commit = repo.json("record")["commit"]
    assert "already" in study.record().summary
    study.analyze(), study.seal()
    assert (float(repo.read("report/final/effect.txt")), repo.read("report/final/link.txt")) == (EFFECT, "True")
    assert study.report().first_outcome_commit == commit

    clone = other("auditor").clone(repo, tmp_path / "clone", "--no-local")
    assert "001,treatment" not in everything_visible(clone)
    assert hashlib.sha256(RAW.encode()).hexdigest() in clone.read(f".prereg/s1/external/{DATA}.digest")
    assert "bound, not checked here" in clone.prereg("verify").stdout
    assert "not checked here" not in clone.prereg("verify", env={"PREREG_EXTERNAL": str(repo.path)}).stdout
    clone.write({DATA: RAW.replace("001,treatment,100", "001,treatment,101")})
    clone.refuses("verify", finding="external-changed")
    repo.write({"results/late.csv": RAW})
    repo.refuses("record", finding="sealed")


def test_a_file_may_grow_or_move_but_a_change_must_be_declared(study, repo):
    study.record()
    for more in ("200,control,1\n", "201,control,1"):
        repo.write({DATA: repo.read(DATA) + more})
        assert codes(study) == ["external-changed"]
        with pytest.raises(prereg.Refused, match="not the recorded ones"):
            study.analyze()
        assert not study.record().notes and codes(study) == []
    moved = (repo.path / DATA).rename(repo.path / "results/moved.csv")
    assert not study.record().notes and codes(study) == []
    moved.write_text(moved.read_text() + "5\n")  # the last score was 1, and is now 15
    assert study.record().notes and codes(study) == ["outcome-rewritten"]
    study.amend("A score was cut short.")
    assert study.verify().verdict == "deviated"


def test_an_absent_file_stays_recorded_and_stops_the_analysis(study, repo):
    study.record()
    repo.write({DATA: None, "results/second.csv": "id,condition,score\n200,control,1\n"})
    study.record()
    assert study.report().outcomes == 2 and codes(study) == []
    repo.refuses("analyze", finding="data-unavailable")
    assert study.record(forget_absent=True).notes and codes(study) == ["outcome-rewritten"]


@pytest.mark.parametrize("linked", [False, True])
def test_blinded_data_on_a_scratch_disk(repo, me, tmp_path, monkeypatch, linked):
    study, scratch = drafted(repo, BLINDING, {".gitignore": "/results\n"}, EXTERNAL), tmp_path / "scratch"
    study.blind()
    repo.write({scratch / DATA: RAW})
    if linked:
        (repo.path / "results").symlink_to(scratch / "results")
    else:
        monkeypatch.setenv("PREREG_EXTERNAL", str(scratch))
    with pytest.raises(prereg.Refused, match="outcomes exist"):
        study.freeze()
    (scratch / DATA).rename(me.home / "raw.csv")
    study.freeze()
    with pytest.raises(prereg.Refused, match="no file matches"):
        study.record()
    study.mask(me.home / "raw.csv", scratch / DATA)
    masked = (scratch / DATA).read_bytes()
    repo.write({scratch / "results/run.log": "control"})
    with pytest.raises(prereg.Refused, match="could be read"):
        study.leakcheck()
    repo.write({scratch / "results/run.log": "done"})
    study.record(), study.analyze(), study.seal()
    scratch.rename(tmp_path / "away")
    with pytest.raises(prereg.Refused, match="final analysis needs"):
        study.unblind()
    (tmp_path / "away").rename(scratch)
    study.unblind()
    assert float(repo.read("report/final/effect.txt")) == EFFECT and (scratch / DATA).read_bytes() == masked
    assert study.verify().verdict == "verified"


def test_hashing_is_right_reports_progress_and_takes_constant_memory(tmp_path):
    files = {"empty": b"", "small": b"a\nb", "large": os.urandom(2**20) * 48}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    calls = []
    tracemalloc.start()
    hashed = external.hash_files(tmp_path, dict.fromkeys(files, ()), lambda *call: calls.append(call))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {name: one.sha256 for name, one in hashed.items()} == {
        name: hashlib.sha256(data).hexdigest() for name, data in files.items()
    }
    assert max(calls) == (48 * 2**20 + 3,) * 2 and len(calls) > 10 and peak < 2**24


@pytest.mark.parametrize("early", [False, True])
def test_dvc_pointer_files_are_ordinary_outcomes(repo, early):
    study_file = 'external = ["results/*.csv"]\n' + STUDY_FILE
    files = {
        DATA + ".dvc": f"outs:\n- md5: {hashlib.md5(RAW.encode()).hexdigest()}\n  size: {len(RAW)}\n  path: data.csv\n",
        "results/.gitignore": "/data.csv\n",
    }
    study = drafted(repo, files={"s1.prereg.toml": study_file} | (files if early else {}))
    if early:
        repo.refuses("freeze", finding="outcome-before-freeze")
        return
    study.freeze()
    repo.commit(files)
    repo.write({DATA: RAW})
    study.record(), study.analyze(), study.seal()
    assert float(repo.read("report/final/effect.txt")) == EFFECT and api(repo).verify().verdict == "verified"
    repo.commit({DATA + ".dvc": "outs: []\n"})
    assert "sealed-content-changed" in codes(study)
