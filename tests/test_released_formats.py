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


# What a later release might change, as a file of the package, a text in it, and what replaces that text.
LATER_RELEASE = [
    ("plan/spec/conventions.py", "ALGORITHM = ", "ALGORITHM = 5 + "),
    ("plan/spec/conventions.py", '"count-as-extreme"]', '"count-as-extreme", "later"]'),
    ("plan/spec/conventions.py", "CURRENT = Conventions(", 'CURRENT = Conventions(ties="later", '),
    ("plan/spec/hypothesis_choices.py", '"role": hypothesis.role', '"role": hypothesis.role, "later_key": 0'),
    ("plan/engine/analysis.py", "THESE NUMBERS MEAN NOTHING", "IGNORE THESE NUMBERS"),
    ("plan/engine/result.py", "note=self.note,", 'note="Reworded. " + self.note,'),
    ("plan/engine/result.py", "statement=self.hypothesis.statement,", "statement=self.hypothesis.statement.upper(),"),
    ("plan/report/result_schema.py", "    n_of: str", "    later_field: int = 0\n    n_of: str"),
    ("plan/report/report_json.py", "sort_keys=True", "sort_keys=False"),
    ("plan/report/markdown.py", "## Details", "## In detail"),
]


@pytest.mark.parametrize("name", LATEST)
def test_a_later_release_that_rewords_everything_still_reproduces(finished, tmp_path, name):
    package = shutil.copytree(ROOT / "prereg", tmp_path / "later/prereg", ignore=shutil.ignore_patterns("*.pyc"))
    for path, old, new in LATER_RELEASE:
        source = (package / path).read_text(encoding="utf-8")
        assert old in source
        (package / path).write_text(source.replace(old, new, 1), encoding="utf-8")
    repo, _ = finished(name)
    (study,) = repo.json("verify", "--reproduce", env={"PYTHONPATH": str(package.parent)})["studies"]
    assert sum("every number, label and decision" in note for note in study["notes"]) == 2
