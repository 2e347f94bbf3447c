"""What a release wrote must verify, reproduce and unblind in every later one. These values never change."""

import shutil

import pytest
from tests.support.people import ROOT

FORMAT_1 = ROOT / "tests/fixtures/format-1"
LATEST = {
    "self-held": "03557cee48fafb3d08dc988013fc738122a2b1a0eec513604d1f040fd45399f8",
    "custodians": "17d4532289d60dbf38f6eaee386f101ed70a340e6b97cc50032d7da5f22aad25",
}


@pytest.fixture
def finished(me, tmp_path):
    def checkout(name):
        kept = shutil.copytree(FORMAT_1 / name, tmp_path / "kept")
        for file in kept.rglob("*"):
            file.chmod(0o700 if file.is_dir() else 0o600)
        shutil.copytree(kept / "secrets", me.secrets)
        return me.clone(kept / "study.bundle", tmp_path / "repo"), kept

    return checkout


def back_to_the_seal(repo, study):
    """Gives the final report as the release wrote it."""
    report = repo.git("rev-parse", "HEAD:report/final")
    repo.git("remote", "remove", "origin")
    repo.git("reset", "--hard", f"{study}-unblinded^")
    repo.git("tag", "--delete", f"{study}-unblinded", f"{study}-sealed-2")
    return report


def test_a_self_held_study(finished):
    repo, kept = finished("self-held")
    options = ["--strict", "--reproduce", "--expect", LATEST["self-held"], "--tsa-root", kept / "authority.pem"]
    repo.write({"results/private/log.txt": "A synthetic log.\n"})
    (study,) = repo.json("verify", *options)["studies"]
    assert [event["time_source"] for event in study["events"]] == ["witnessed"] * 5
    assert sum("byte for byte" in note for note in study["notes"]) == 2
    report = back_to_the_seal(repo, "factorial")
    repo.prereg("unblind", "--yes")
    assert repo.git("rev-parse", "HEAD:report/final") == report


def test_a_study_with_custodians(finished):
    repo, kept = finished("custodians")
    (study,) = repo.json("verify", "--strict", "--reproduce", "--expect", LATEST["custodians"])["studies"]
    assert len(study["blinding"]["released_by"]) == sum("byte for byte" in note for note in study["notes"]) == 2
    report = back_to_the_seal(repo, "names-hidden")
    answer = kept / "second.release"
    repo.prereg(
        "release", ".", "--envelope", kept / "second.age", "--identity", kept / "second.key", "--out", answer, "--yes"
    )
    repo.prereg("unblind", "--yes", "--release", kept / "first.release", "--release", answer)
    assert repo.git("rev-parse", "HEAD:report/final") == report
