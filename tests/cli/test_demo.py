import csv
import os
import re
import sys
import zipfile

import pytest
from tests.support.people import ROOT, Checkout

REAL_ENVIRONMENT = dict(os.environ)  # pip needs this machine's settings


def assert_a_blind_rerun_differs(me, folder, study, column):
    """Rerun the frozen script in a clone at the seal. Its rows must not line up with the sealed ones."""
    blind = Checkout(folder.with_name("blind"), me)
    me.run("git", "clone", "--quiet", "--branch", f"{study}-sealed", folder, blind.path)
    (table,) = blind.path.glob("results/*.csv")
    sealed = [row[column] for row in csv.DictReader(table.read_text().splitlines())]
    rerun = [row[column] for row in csv.DictReader(blind.run(sys.executable, "collect.py").stdout.splitlines())]
    assert sum(one == other for one, other in zip(sealed, rerun, strict=True)) < len(sealed) / 5


def test_the_bare_demo_needs_and_touches_nothing_of_the_users(me):
    (me.home / ".gitconfig").write_text(
        "[user]\nuseConfigOnly = true\nsigningkey = ~/absent\n[core]\nhooksPath = /dev/null\n"
    )
    said = Checkout(me.home, me).prereg("demo").stdout
    assert said.count("refused:") == 3
    assert all(text in said for text in ("synthetic", "$ prereg freeze", "quickstart: verified (unblinded)"))
    _, minutes = re.findall(r"minus control: (\S+) minutes", said)
    assert float(minutes) == pytest.approx(-6, abs=3)  # about six standard errors
    assert sorted(path.name for path in me.home.iterdir()) == [".gitconfig", "tmp"]
    (left,) = me.home.glob("tmp/*/quickstart")
    assert Checkout(left, me).json("verify")["verdict"] == "verified"
    assert_a_blind_rerun_differs(me, left, "quickstart", "minutes")


def play(me, folder, name, *expected):
    said = Checkout(me.home, me).prereg("demo", name, "--dir", folder).stdout
    assert [text for text in expected if text not in said] == []


def test_factorial(me, tmp_path):
    folder = tmp_path / "a folder"
    labels = ("| benefit |", "| harm |", "| null |")
    reproduced = "report of factorial-sealed-2, byte for byte"
    play(me, folder, "factorial", *labels, "11 checks passed", "256 in the data", reproduced)
    assert_a_blind_rerun_differs(me, folder, "factorial", "regret")


def test_phase_boundary(me, tmp_path):
    calibration = "before-outcomes: Calibration"
    expected = ("p02.5-preregistered", calibration, "1,350 in the data", "Decision: Pass", "p02.5: verified")
    play(me, tmp_path / "a folder", "phase-boundary", *expected)


def test_names_hidden(me, tmp_path):
    folder = tmp_path / "a folder"
    play(me, folder, "names-hidden", "Decision: A belief about the named models", "names-hidden: verified")

    # A true replay would pair each of a session's seven labels with one crew.
    blind = Checkout(tmp_path / "blind", me)
    me.run("git", "clone", "--quiet", "--branch", "names-hidden-sealed", folder, blind.path)
    sealed = csv.DictReader(blind.read("results/tasks.csv").splitlines())
    rerun = csv.DictReader(blind.run(sys.executable, "collect.py").stdout.splitlines())
    pairs = {(one["session"], one["crew"], other["crew"]) for one, other in zip(sealed, rerun, strict=True)}
    assert len(pairs) > 2 * 30 * 7


def test_it_never_writes_into_a_folder_in_use(repo):
    repo.refuses("demo", "--dir", ".", finding="usage", code=2)
    repo.refuses("demo", "no-such-example", finding="usage", code=2)


@pytest.mark.skipif(
    "PREREG_TEST_INSTALL" not in os.environ, reason="installs from the package index; set PREREG_TEST_INSTALL"
)
@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installed_copy_runs_the_demo(me, tmp_path, source):
    venv = tmp_path / "venv"
    me.run(sys.executable, "-m", "venv", venv)
    pip, package = [venv / "bin/pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        me.run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT, env=REAL_ENVIRONMENT)
        (package,) = tmp_path.glob("git_prereg-*.whl")
        assert "prereg/py.typed" in zipfile.ZipFile(package).namelist()
    me.run(*pip, "install", package, env=REAL_ENVIRONMENT)
    assert "quickstart: verified" in me.run(venv / "bin/prereg", "demo", env={"PATH": os.defpath}).stdout
    path = {"PATH": os.pathsep.join([str(venv / "bin"), me.env["PATH"]])}
    assert me.run("git", "prereg", "--version", env=path).stdout.startswith("prereg 0.")
    assert me.init(tmp_path / "repo").run("prereg", "init", "p1", "--template", "short", env=path).returncode == 0
