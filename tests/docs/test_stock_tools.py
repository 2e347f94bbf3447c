"""The script in the ledger's page, which uses nothing of this package."""

import pytest
from tests.support.authority import Authority, serving
from tests.support.docs import blocks
from tests.support.people import needs

pytestmark = needs("sha256sum")


def check(repo, **options):
    script = repo.person.home / "check.sh"
    script.write_text(blocks("docs/ledger.md", "sh")[0])
    return repo.run("sh", script, "s1", "results", **options).output


def test_it_accepts_a_finished_study(study_at, other, tmp_path):
    repo = study_at("unblinded")
    said = check(other("auditor").clone(repo, tmp_path / "clone"))
    assert said.count('Good "git" signature') == 4
    assert repo.json("verify")["studies"][0]["latest"] in said


@needs("openssl")
def test_it_checks_timestamps_against_the_given_root(study_at, tmp_path):
    repo = study_at("draft")
    with serving(Authority(tmp_path / "authority")) as authority:
        repo.write({"s1.prereg.toml": f'witnesses = ["{authority.url}"]\n' + repo.read("s1.prereg.toml")})
        repo.prereg("freeze", env={"PREREG_OFFLINE": ""})
    assert "Verification: OK" in check(repo, env={"TSA_ROOTS": str(authority.root)})
    assert "Verification: FAILED" in check(repo, env={"TSA_ROOTS": str(Authority(tmp_path / "other").root)}, code=1)


def early_branch(repo):
    repo.git("switch", "--quiet", "-c", "early", "s1-preregistered^")
    repo.commit({"results/early.csv": "1"})
    repo.git("switch", "--quiet", "main")


def edit(path):
    return lambda repo: repo.commit({path: repo.read(path) + "\n"})


@pytest.mark.parametrize(
    ("alter", "said"),
    [
        (edit("PROTOCOL.md"), "PROTOCOL.md: FAILED"),
        (edit("results/data.csv"), "data.csv: FAILED"),
        (edit(".prereg/s1/002-seal.toml"), "FAILED: fingerprint"),
        (edit(".prereg/s1/mapping.json"), "FAILED: mapping"),
        (early_branch, "FAILED: outcomes follow"),
        (lambda repo: repo.git("tag", "-afm", "Unsigned", "s1-sealed", "s1-sealed^{}"), "no signature"),
    ],
)
def test_it_notices(study_at, alter, said):
    repo = study_at("unblinded")
    alter(repo)
    assert said in check(repo, code=1)
