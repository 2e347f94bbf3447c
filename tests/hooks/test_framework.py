"""The real pre-commit framework: running our hook from .pre-commit-hooks.yaml, and beside `prereg hooks install`."""

import configparser
import os
import shutil
import subprocess
import sys

import prereg
import pytest
from prereg.git.repository import Repository
from prereg.guards.installation import are_installed
from tests.support.docs import blocks, commands
from tests.support.hooked import EDIT, NOTES, OUTCOME, bare_remote, blocked, committed, on_branch, script, typed
from tests.support.people import ROOT, needs

pytestmark = needs("pre-commit")
REAL = dict(os.environ)  # before the fixtures clear it
TRIVIAL = "repos:\n- repo: local\n  hooks:\n  - {id: trivial, name: trivial, entry: 'true', language: system}\n"


def lend_pip_settings(person):
    """The framework installs prereg with pip, which has to reach the same packages as this machine's."""
    listing = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], env=REAL, text=True)
    settings = configparser.ConfigParser(interpolation=None)
    for name, _, value in (line.partition("=") for line in listing.splitlines() if line.startswith("global.")):
        settings.read_dict({"global": {name.removeprefix("global."): value.strip("'").replace("\\n", "\n")}})
    with (person.home / "pip.conf").open("w") as file:
        settings.write(file)
    lent = {name: value for name, value in REAL.items() if name.upper().startswith("PIP_") or "PROXY" in name.upper()}
    return lent | {"PIP_CONFIG_FILE": str(person.home / "pip.conf"), "PIP_NO_COMPILE": "0"}


def test_the_framework_installs_prereg_and_checks_commits_and_merges(study_at, me, tmp_path):
    study, source = study_at("frozen"), me.init(tmp_path / "prereg-source")
    prereg.uninstall_hooks(study.path)
    for folder in ("prereg", "hooks", "examples"):
        shutil.copytree(ROOT / folder, source.path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    source.git("add", ".")
    revision = source.commit(
        {name: (ROOT / name).read_bytes() for name in ("pyproject.toml", ".pre-commit-hooks.yaml")}
    )
    (config,) = blocks("docs/hooks.md", "yaml", "The pre-commit framework")
    config = config.replace("PREREG_URL", str(source.path)).replace("PREREG_COMMIT", revision)
    study.commit({".pre-commit-config.yaml": config})
    assert not are_installed(Repository(study.path))
    typed(study, commands("docs/hooks.md", "The pre-commit framework"))
    study.run("pre-commit", "install-hooks", env=lend_pip_settings(me))
    assert are_installed(Repository(study.path))

    committed(study, OUTCOME)
    assert "prereg amend" in committed(study, {"results/run1.csv": "id,score\n"})
    study.write(EDIT)
    blocked(study, "protocol-changed", "commit", "-am", "Work")
    study.git("restore", *EDIT)
    study.git("rm", "--quiet", "PROTOCOL.md")  # the framework passes no deleted file to a hook
    blocked(study, "protocol-changed")
    study.git("reset", "--quiet", "--hard")
    on_branch(study, "early", "s1-preregistered^", {"results/early.csv": "1\n"})
    blocked(study, "outcome-unordered", "merge", "early")
    blocked(study, "outcome-unordered")
    study.git("merge", "--abort")
    on_branch(study, "honest", "s1-preregistered", {"results/later.csv": "2\n"})
    study.git("merge", "honest")


@pytest.mark.parametrize("order", ["framework prereg framework", "prereg framework prereg"])
def test_every_hook_runs_once_whichever_is_installed_first(study_at, order):
    study = study_at("frozen")
    prereg.uninstall_hooks(study.path)
    study.commit({".pre-commit-config.yaml": TRIVIAL})
    script(study.path / ".git/hooks/pre-commit", "echo mine ran")
    for name in order.split():
        if name == "prereg":
            prereg.install_hooks(study.path)
        else:
            study.run("pre-commit", "install", "-t", "pre-commit", "-t", "pre-push")
    assert are_installed(Repository(study.path))
    said = committed(study, NOTES)
    assert said.count("mine ran") == said.count("trivial") == 1
    study.stage(EDIT)
    assert blocked(study, "protocol-changed").count("protocol-changed") == 1
    study.git("reset", "--quiet", "--hard")
    bare_remote(study)
    prereg.Study("s1", study.path).push()
    blocked(study, "tag-moved", "push", "origin", "--delete", "s1-preregistered")
    prereg.uninstall_hooks(study.path)
    said = committed(study, EDIT)
    assert "mine ran" in said and "trivial" in said
