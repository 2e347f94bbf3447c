"""What a study's own command sees, and what becomes of its output."""

import json
import tomllib

import pytest
from tests.support.people import needs
from tests.support.studies import RAW

pytestmark = pytest.mark.slow


@pytest.fixture
def study(repo):
    def registered(script, settings="", command=("sh", "run.sh"), files=None):
        text = (
            f'protocol = ["run.sh"]\noutcomes = ["results/"]\n{settings}\n[analysis]\ncommand = {json.dumps(command)}\n'
        )
        repo.commit({"s1.prereg.toml": text, "run.sh": script, **(files or {})})
        repo.prereg("freeze")
        repo.commit({"results/data.csv": RAW})
        return repo

    return registered


def test_it_sees_only_what_is_registered(study):
    files = {"helper.py": "", "uv.lock": "1", "earlier.csv": "1", ".gitignore": ".venv/"}
    settings = 'environment = ["uv.lock", ".venv/"]\ninputs = ["earlier.csv"]'
    repo = study('find -L . -type f | sort > "$PREREG_OUT/seen"', settings, files=files)
    repo.write({".venv/bin/tool": "", "untracked.py": ""})
    repo.prereg("analyze")
    seen = {".venv/bin/tool", "earlier.csv", "results/data.csv", "run.sh", "s1.prereg.toml", "uv.lock"}
    assert {line[2:] for line in repo.read("report/final/seen").split()} == seen
    assert (repo.path / ".venv/bin/tool").exists()
    assert not list((repo.person.home / "tmp").iterdir())


def test_the_environment_is_hashed_for_each_run_and_not_frozen(study):
    repo = study('cp uv.lock "$PREREG_OUT"', 'environment = ["uv.lock"]', files={"uv.lock": "1"})
    repo.prereg("analyze")
    repo.write({"uv.lock": "2"})
    repo.refuses("analyze", finding="refused")
    repo.commit({"uv.lock": "2"})
    repo.refuses("analyze", finding="environment-changed")
    repo.prereg("amend", "-m", "A package had a bug")
    repo.prereg("analyze")
    receipts = [tomllib.loads(file.read_text()) for file in sorted(repo.path.glob(".prereg/s1/runs/*"))]
    assert [receipt["number"] for receipt in receipts] == [1, 2]
    assert len({receipt["environment"]["uv.lock"] for receipt in receipts}) == 2
    (report,) = repo.json("verify", code=None)["studies"]
    assert (report["verdict"], report["analysis_runs"], repo.read("report/final/uv.lock")) == ("deviated", 2, "2")


def test_a_helper_cannot_come_in_through_pythonpath(study):
    repo = study('python3 -c "import helper" 2>/dev/null && touch "$PREREG_OUT/x"', files={"helper.py": ""})
    repo.refuses("analyze", finding="analysis-failed", env={"PYTHONPATH": str(repo.path)})


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ('touch "$PREREG_OUT/partial"; exit 3', ("sh", "run.sh")),
        ("true", ("sh", "run.sh")),
        ("", ("no-such-program",)),
        ('ln -s /etc/hostname "$PREREG_OUT/link"', ("sh", "run.sh")),
        ('touch "$PREREG_OUT/../../stray"', ("sh", "run.sh")),
    ],
)
def test_a_failing_command_changes_nothing(study, script, command):
    repo = study(script, command=command)
    repo.refuses("analyze", finding="analysis-failed")
    assert not list((repo.person.home / "tmp").iterdir())


def test_its_talk_stays_out_of_the_json(study):
    done = study('echo chatter; touch "$PREREG_OUT/x"').prereg("analyze", "--json")
    assert json.loads(done.stdout)["files"] == ["report/final/x"]
    assert "chatter" in done.stderr


def test_require_passes_inside_it(study):
    repo = study("""python3 -c "import prereg; print(prereg.require('s1').verdict)" > "$PREREG_OUT/gate" """)
    repo.prereg("analyze")
    assert repo.read("report/final/gate") == "verified\n"


def test_a_run_replaces_earlier_output_and_keeps_the_users_files(study):
    repo = study('touch "$PREREG_OUT/$(ls results | wc -l).txt"', files={".gitignore": "*.txt"})
    repo.prereg("analyze")
    repo.write({"report/final/mine.md": "Mine"})
    repo.commit({"results/more.csv": "1"})
    repo.prereg("amend", "-m", "A late batch")
    repo.prereg("analyze")
    assert sorted(file.name for file in (repo.path / "report/final").iterdir()) == ["2.txt", "mine.md"]
    assert repo.git("ls-files", "report") == "report/final/2.txt"


def test_work_committed_during_a_run_does_not_lose_it(study):
    repo = study('git -C "$PREREG_REPO" commit -q --allow-empty -m Meanwhile; touch "$PREREG_OUT/x"')
    repo.prereg("analyze")
    assert repo.git("log", "-2", "--format=%s").splitlines() == ["s1: analysis run 1", "Meanwhile"]
    repo.prereg("seal")


@needs("git-lfs", "sha256sum")
def test_lfs_files_are_bound_by_their_content(repo, study):
    repo.git("lfs", "install", "--local")
    study('cp results/data.csv "$PREREG_OUT/copy.csv"', files={".gitattributes": "*.csv filter=lfs -text\n"})
    repo.prereg("analyze")
    repo.prereg("seal")
    assert repo.git("show", "HEAD:report/final/copy.csv").startswith("version https://git-lfs")
    assert repo.read("report/final/copy.csv") == RAW
    repo.run("sha256sum", "-c", ".prereg/s1/002-seal.sha256")
    assert repo.json("verify")["verdict"] == "verified"
