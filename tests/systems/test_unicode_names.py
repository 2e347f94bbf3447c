"""Müller.csv is one file, whichever way the disk, git or the study file spells it."""

import os
import sys
import unicodedata

import prereg
import pytest
from prereg.git import spelling, worktree
from prereg.git.repository import Repository
from tests.support.studies import RAW, SCRIPT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the disk must keep both spellings apart")

NFC = "M\u00fcller"
NFD = unicodedata.normalize("NFD", NFC)
EITHER_WAY = pytest.mark.parametrize(("stored", "listed"), [(NFC, NFD), (NFD, NFC)], ids=["nfc", "nfd"])


def frozen(repo, name, keys="", folder=""):
    study_file = f"""{keys}
protocol = ["{name}.md", "run.py"]
outcomes = ["results/{name}*.csv"]
[analysis]
command = ["python3", "-S", "run.py"]
"""
    files = {"s1.prereg.toml": study_file, "run.py": SCRIPT}
    repo.write({folder + path: text for path, text in files.items()})
    study = prereg.Study(path=repo.path)
    study.freeze()
    return study


def respell(repo, pattern, stored, listed):
    (repo.path / pattern.format(stored)).rename(repo.path / pattern.format(listed))


def verdict(repo, **options):
    (report,) = prereg.verify(repo.path, **options).studies
    return report.verdict, [found.code for found in report.findings]


@pytest.mark.slow
@EITHER_WAY
def test_committed_files_count_under_the_other_spelling(repo, stored, listed):
    repo.write({f"{stored}.md": "Scores.\n"})
    study = frozen(repo, listed)
    repo.commit({f"results/{stored}.csv": RAW})
    respell(repo, "{}.md", stored, listed)
    respell(repo, "results/{}.csv", stored, listed)
    study.analyze()
    study.seal()
    assert repo.read("report/final/effect.txt") == "100.0000\n"
    assert verdict(repo) == ("verified", [])


@pytest.mark.slow
@pytest.mark.parametrize("is_twin", [False, True], ids=["edited", "twin"])
def test_other_rows_under_the_other_spelling_are_not_committed(repo, is_twin):
    repo.write({f"{NFC}.md": "Scores.\n"})
    study = frozen(repo, NFC)
    repo.commit({f"results/{NFC}.csv": RAW})
    if not is_twin:
        repo.write({f"results/{NFC}.csv": None})
    repo.write({f"results/{NFD}.csv": RAW + "200,control,1\n"})
    with pytest.raises(prereg.Refused, match="not committed"):
        study.analyze()


@pytest.mark.slow
def test_an_amendment_keeps_the_spelling_that_git_has(repo):
    repo.write({f"{NFC}/{NFC}.md": "Scores.\n"})
    frozen(repo, NFC, folder=f"{NFC}/")
    respell(repo, NFC + "/{}.md", NFC, NFD)
    respell(repo, "{}", NFC, NFD)
    prereg.require(path=repo.path)

    repo.write({f"{NFD}/{NFD}.md": "Other scores.\n"})
    with pytest.raises(prereg.Refused):
        prereg.require(path=repo.path)
    step = prereg.Study(path=repo.path).amend("Be clearer")
    assert step.files == (f"{NFC}/{NFC}.md",)
    assert repo.git("show", f"HEAD:{NFC}/{NFC}.md") == "Other scores."
    assert verdict(repo) == ("verified", [])


@pytest.mark.slow
@EITHER_WAY
def test_an_external_file_keeps_its_one_pointer(repo, stored, listed):
    repo.write({f"{NFC}.md": "Scores.\n", ".gitignore": "results/\n"})
    study = frozen(repo, NFC, 'external = ["results/"]')
    repo.write({f"results/{stored}.csv": RAW})
    study.record()
    respell(repo, "results/{}.csv", stored, listed)
    assert study.record().files == ()

    repo.write({f"results/{listed}.csv": RAW + "200,control,3\n"})
    assert study.record().files == (f"results/{stored}.csv",)
    study.analyze()
    study.seal()
    assert verdict(repo, reproduce=True) == ("verified", [])
    repo.write({f"results/{listed}.csv": RAW})
    assert "external-changed" in verdict(repo)[1]


def test_a_new_name_is_composed_where_the_disk_opens_both(tmp_path):
    (tmp_path / NFD).touch()
    assert spelling.respelled(tmp_path, [NFD]) == [NFD]
    os.link(tmp_path / NFD, tmp_path / NFC)  # as on macOS
    assert spelling.respelled(tmp_path, [NFD]) == [NFC]
    assert spelling.respelled(tmp_path, [NFD], known=[NFD]) == [NFD]


def test_a_name_that_mixes_both_spellings_is_found(tmp_path):
    file = tmp_path / NFD / (NFC + NFD)
    file.parent.mkdir()
    file.touch()
    assert spelling.file_at(tmp_path, f"{NFC}/{NFC}{NFC}") == file
    assert not spelling.file_at(tmp_path, f"{NFC}/{NFC}").exists()


def test_a_known_twin_does_not_stand_in_for_an_absent_file(tmp_path):
    (tmp_path / NFD).touch()
    assert spelling.spelled_otherwise(tmp_path, [NFC], known=[NFC]) == {NFC: NFD}
    assert spelling.spelled_otherwise(tmp_path, [NFC], known=[NFC, NFD]) == {}


def test_raw_input_is_ignored_under_the_name_that_git_on_macos_sees(repo):
    repo.write({f"{NFD}.csv": RAW, f"{NFC}.csv": RAW})
    worktree.exclude(Repository(repo.path), repo.path / f"{NFD}.csv")
    assert repo.git("status", "--porcelain") == ""
