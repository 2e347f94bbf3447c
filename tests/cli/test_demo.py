import os
import sys
import zipfile

import pytest
from tests.support.people import ROOT, Checkout

REAL_ENVIRONMENT = dict(os.environ)  # pip needs this machine's settings


def test_the_bare_demo_needs_and_touches_nothing_of_the_users(me):
    (me.home / ".gitconfig").write_text(
        "[user]\nuseConfigOnly = true\nsigningkey = ~/absent\n[core]\nhooksPath = /dev/null\n"
    )
    said = Checkout(me.home, me).prereg("demo").stdout
    assert said.count("refused:") == 3
    assert all(
        text in said for text in ("synthetic", "$ prereg freeze", "quickstart: verified (unblinded)", "-6.07 minutes")
    )
    assert sorted(path.name for path in me.home.iterdir()) == [".gitconfig", "tmp"]
    (left,) = me.home.glob("tmp/*/quickstart")
    assert Checkout(left, me).json("verify")["verdict"] == "verified"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "factorial",
            ["| benefit |", "| harm |", "| null |", "256 collected", "report of factorial-sealed-2, byte for byte"],
        ),
        ("phase-boundary", ["p02.5-preregistered", "before-outcomes: Calibration", "960 collected", "p02.5: verified"]),
    ],
)
def test_the_reference_studies(me, tmp_path, name, expected):
    said = Checkout(me.home, me).prereg("demo", name, "--dir", tmp_path / "a folder").stdout
    assert [text for text in expected if text not in said] == []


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
    path = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.defpath}"}
    assert me.run("git", "prereg", "--version", env=path).stdout.startswith("prereg 0.")
    assert me.init(tmp_path / "repo").run("prereg", "init", "p1", "--template", "short", env=path).returncode == 0
